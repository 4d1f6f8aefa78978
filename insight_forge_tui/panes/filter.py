"""The line in which a filter is typed."""

from typing import Any

from textual.binding import Binding
from textual.widgets import Input

from insight_forge_tui.panes.pane import Pane
from insight_forge_tui.widgets.typed import typed_in


class FilterInput(Input):
    BINDINGS = [  # noqa: RUF012
        Binding("enter", "leave(True)", priority=True),
        Binding("escape", "leave(False)", priority=True),
        Binding("down", "step(1)"),
        Binding("up", "step(-1)"),
    ]

    def __init__(self, pane: Pane[Any]) -> None:
        super().__init__(
            pane.search,
            placeholder=pane.PROMPT,
            compact=True,
            select_on_focus=False,
        )
        self.cursor_blink = False
        self._pane = pane

    def on_input_changed(self) -> None:
        if self.screen.focused is self and self.value.strip() != self._pane.search:
            self._pane.search = self.value.strip()
            self._pane.relist()

    def on_blur(self) -> None:
        if self.screen.focused is not self:
            self.remove()

    async def action_leave(self, keep: bool) -> None:
        await typed_in(self)
        self.on_input_changed()
        self.screen.set_focus(self._pane)
        if not keep:
            self._pane.search = ""
            self._pane.load(self._pane.lists)

    def action_step(self, rows: int) -> None:
        self._pane.step(rows, rows)
