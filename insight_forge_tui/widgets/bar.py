"""One line of clickable items: the tabs, the status line and the key bar."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events

from insight_forge_tui.drawing.lines import Line, spread, width_of
from insight_forge_tui.widgets.canvas import Canvas


class Chip(NamedTuple):
    line: Line
    action: str = ""


def key_chip(key: str, label: str, action: str = "") -> Chip:
    return Chip([(f" {key} ", "key"), (f"{label} ", "muted")], action)


class Bar(Canvas):
    _left: Sequence[Chip] = ()
    _right: Sequence[Chip] = ()

    def show(self, left: Sequence[Chip], right: Sequence[Chip] = ()) -> None:
        """Items on the left that do not fit are left out; the first is cut instead."""
        if (left, right) != (self._left, self._right):
            self._left, self._right = left, right
            self.refresh()

    def _placed(self) -> list[Chip]:
        room = self.size.width - sum(width_of(chip.line) for chip in self._right)
        placed = list(self._left)
        while len(placed) > 1 and sum(width_of(chip.line) for chip in placed) > room:
            placed.pop()
        return placed

    def line(self, y: int) -> Line:
        left, right = ([span for chip in side for span in chip.line] for side in (self._placed(), self._right))
        return spread(left, right, self.size.width)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset_capture(self).x
        right_edge = self.size.width - sum(width_of(chip.line) for chip in self._right)
        for start, chips in ((0, self._placed()), (right_edge, self._right)):
            for chip in chips:
                end = start + width_of(chip.line)
                if start <= at < end and chip.action:
                    self.app.call_later(self.app.run_action, chip.action, self.screen)
                start = end
