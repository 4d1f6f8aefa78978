"""The line in which a filter is typed."""

from typing import Any

from textual.binding import Binding
from textual.widgets import Input

from insight_forge_tui.panes.pane import Pane


class FilterInput(Input):
    BINDINGS = [Binding("escape", "clear"), Binding("down", "step(1)"), Binding("up", "step(-1)")]  # noqa: RUF012

    def __init__(self, pane: Pane[Any]) -> None:
        super().__init__(pane.search, placeholder="Type to filter; enter keeps it, esc clears it", compact=True)
        self.cursor_blink = False
        self._pane = pane

    def on_input_changed(self) -> None:
        if self.value.strip() != self._pane.search:
            self._pane.search = self.value.strip()
            self._pane.relist()

    def on_input_submitted(self) -> None:
        self.screen.set_focus(self._pane)

    def on_blur(self) -> None:
        if self.screen.focused is not self:
            self.remove()

    def action_clear(self) -> None:
        self._pane.search = ""
        self._pane.load(self._pane.board)
        self.screen.set_focus(self._pane)

    def action_step(self, rows: int) -> None:
        self._pane.step(rows, rows)
