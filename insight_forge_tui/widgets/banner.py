"""A few lines above the queue, with keys of their own. It never takes the focus, so verdict keys go to the list."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

from insight_forge_tui.drawing.lines import Line
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.widgets.bar import Bar, Chip
from insight_forge_tui.widgets.canvas import PageView


class _Text(PageView):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self.area = Size(width, viewport.height)
        return min(self.total, max(1, viewport.height // 4))


class Banner(Widget):
    def __init__(self) -> None:
        super().__init__()
        self._paragraph: Line = []
        self._text, self._keys = _Text(self._write), Bar()

    def compose(self) -> ComposeResult:
        yield from (self._text, self._keys)

    def show(self, paragraph: Line, chips: Sequence[Chip]) -> None:
        self._paragraph = paragraph
        self._text.rewrite(from_top=True)
        self._text.refresh(layout=True)
        self._keys.show(chips)
        self._keys.display = bool(chips)

    def _write(self, page: Page) -> None:
        page.text(self._paragraph)
