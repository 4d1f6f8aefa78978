"""A list of any length with a cursor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from textual import events
from textual.geometry import Size
from textual.message import Message

from insight_forge_tui.drawing.lines import Line, fit, ruled
from insight_forge_tui.widgets.canvas import Viewport

_TALLEST_STACKED = 24
_ROOMY = 26
"""From this height on, a gap stands before each section."""


class Identified(Protocol):
    @property
    def id(self) -> str: ...


Item = TypeVar("Item", bound=Identified)


@dataclass
class RowClicked(Message):
    index: int
    again: bool


class Rows(Viewport, Generic[Item]):
    """Items differ in height, and only those in sight are drawn. So it scrolls by items."""

    def __init__(self, draw: Callable[[Item, int], list[Line]], section: Callable[[Item], Line]) -> None:
        super().__init__()
        self._draw, self._section = draw, section
        self._drawn: dict[tuple[int, int], tuple[list[Line], list[Line]]] = {}
        self._owners: list[int | None] = []
        """The item on each line in sight."""
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self._views: tuple[list[str], int, int] = ([], 0, 0)

    @property
    def current(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    @property
    def total(self) -> int:
        return len(self.items)

    def show(self, items: Sequence[Item], cursor: int) -> None:
        """Replace the items, keeping the cursor at the same place on the screen where possible."""
        resized = min(len(items), _TALLEST_STACKED) != min(len(self.items), _TALLEST_STACKED)
        cursor = max(0, min(cursor, len(items) - 1))
        if self.top or cursor >= self.page_size:  # otherwise a new best item would arrive out of sight
            self.top = max(0, self.top + cursor - self.cursor)
        self.items, self.cursor, self._drawn = items, cursor, {}
        self.refresh(layout=resized and bool(self.styles.height and self.styles.height.is_auto))

    def name_views(self, names: list[str], active: int) -> None:
        """List the views in the frame, starting late enough for the active one to fit."""
        room = self.outer_size.width - 12
        if names and self._views != (names, active, room):
            self._views = names, active, room
            first = next((n for n in range(active) if len(" · ".join(names[n : active + 1])) <= room), active)
            shown = [
                f"[b $text-primary]{name}[/]" if index == active else f"[@click=screen.view({index})]{name}[/]"
                for index, name in enumerate(names)
            ]
            self.border_title = " · ".join(["…", *shown[first:]] if first else shown)

    def move(self, cursor: int) -> None:
        self.cursor = max(0, min(cursor, self.total - 1))
        width, height = self.size
        margin = 1 if self.page_size > 4 else 0
        self.top = max(0, min(self.top, self.cursor - margin))
        if height and self.items:
            lowest = self._top_for(min(self.cursor + margin, self.total - 1), self.top, width - 1, height)
            self.top = min(lowest, self.cursor)
        self.refresh()

    def _parts(self, index: int, width: int) -> tuple[list[Line], list[Line]]:
        """The heading of the section that an item begins, if it does, and its own lines."""
        if (index, width) not in self._drawn:
            section = self._section(self.items[index])
            begins = section and (not index or section != self._section(self.items[index - 1]))
            heading = [ruled(section, width - 2)] if begins else []
            if heading and index and self.size.height >= _ROOMY and self._draw(self.items[index - 1], width - 2)[-1]:
                heading.insert(0, [])
            lines = self._draw(self.items[index], width - 2)
            self._drawn[index, width] = heading, [line and fit(line, width - 2) for line in lines]
        return self._drawn[index, width]

    def _top_for(self, last: int, least: int, width: int, height: int) -> int:
        """The first item, from `least` on, with which `last` is wholly in sight."""
        for index in range(last, least - 1, -1):
            height -= sum(map(len, self._parts(index, width)))
            if height < 0:
                return min(index + 1, last)
        return least

    def in_sight(self, width: int, height: int) -> tuple[list[Line], int]:
        if self.top and self.top + height > self.total:
            self.top = min(self.top, self._top_for(self.total - 1, 0, width, height)) if self.items else 0
        lines: list[Line] = []
        self._owners, whole = [], 0
        for index in range(self.top, self.total):
            if len(lines) >= height:
                break
            heading, own = self._parts(index, width)
            lines += ([(" ", ""), *line] for line in heading)
            lines += (_marked(line) if line and index == self.cursor else [(" ", ""), *line] for line in own)
            self._owners += [None] * len(heading) + [index] * len(own)
            whole += len(lines) <= height
        return lines[:height], whole + max(0, height - len(lines))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """For a list above its detail, whose items have one line each."""
        sections = {tuple(self._section(item)) for item in self.items[:_TALLEST_STACKED]} - {()}
        return max(1, min(self.total, _TALLEST_STACKED) + len(sections))

    def on_resize(self) -> None:
        self._drawn = {}
        self.name_views(*self._views[:2])
        self.move(self.cursor)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at and at.x < self.size.width - 1:
            for index in self._owners[at.y : at.y + 1]:
                if index is not None:
                    self.post_message(RowClicked(index, event.chain > 1))


def _marked(line: Line) -> Line:
    return [("▌", "cursor accent"), *((text, f"cursor {style}") for text, style in line), (" ", "cursor")]
