"""A list of any length with a cursor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from textual import events
from textual.geometry import Size
from textual.message import Message

from insight_forge_tui.drawing.lines import Line, fit
from insight_forge_tui.widgets.canvas import Viewport

_TALLEST_STACKED = 24


class Identified(Protocol):
    @property
    def id(self) -> str: ...


Item = TypeVar("Item", bound=Identified)


@dataclass
class RowClicked(Message):
    index: int
    again: bool


class Rows(Viewport, Generic[Item]):
    def __init__(self, draw: Callable[[Item, int], list[Line]], height: Callable[[], int]) -> None:
        super().__init__()
        self._draw = draw
        self._height = height
        self._drawn: dict[tuple[int, int], list[Line]] = {}
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self._views: tuple[list[str], int, int] = ([], 0, 0)

    @property
    def current(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    @property
    def total(self) -> int:
        return len(self.items) * self._height()

    @property
    def page_size(self) -> int:
        return max(1, self.size.height // self._height())

    def show(self, items: Sequence[Item], cursor: int) -> None:
        """Replace the items, keeping the cursor on the same line of the screen where possible."""
        resized = min(len(items), _TALLEST_STACKED) != min(len(self.items), _TALLEST_STACKED)
        cursor = max(0, min(cursor, len(items) - 1))
        if self.top or cursor >= self.page_size:  # otherwise a new best item would arrive out of sight
            self.top += (cursor - self.cursor) * self._height()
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
        self.cursor = max(0, min(cursor, len(self.items) - 1))
        height = self._height()
        margin = height if self.page_size > 4 else 0
        start = self.cursor * height
        self.top = max(0, min(self.top, start - margin), start + height + margin - (self.size.height or self.total))
        self.refresh()

    def content_line(self, index: int, width: int) -> Line:
        row, part = divmod(index, self._height())
        if (row, width) not in self._drawn:
            lines = self._draw(self.items[row], width - 2)
            self._drawn[row, width] = [line and fit(line, width - 2) for line in lines]
        line = self._drawn[row, width][part]
        if row != self.cursor or not line:
            return [(" ", ""), *line]
        return [("▌", "cursor accent"), *((text, f"cursor {style}") for text, style in line), (" ", "cursor")]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(1, min(self.total, _TALLEST_STACKED))

    def on_resize(self) -> None:
        self._drawn = {}
        self.name_views(*self._views[:2])
        self.move(self.cursor)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at and at.x < self.size.width - 1 and self.top + at.y < self.total:
            self.post_message(RowClicked((self.top + at.y) // self._height(), event.chain > 1))
