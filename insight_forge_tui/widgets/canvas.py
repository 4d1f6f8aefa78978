"""Widgets that draw only their visible lines. They scroll by themselves, so a key never costs a layout pass."""

from collections.abc import Callable, Sequence

from textual import events
from textual.content import Content
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from insight_forge_tui.drawing.lines import Line, fit
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.palette import Palette

_WHEEL_LINES = 3


def backdrop(widget: Widget, crop: Region) -> list[Strip]:
    """The lines of a container that its children cover. Textual would style each one whenever the layout changes."""
    return [Strip.blank(crop.width, widget.visual_style.rich_style)] * crop.height


class Canvas(Widget):
    ALLOW_SELECT = False
    _palette: Palette | None = None
    area = Size()
    """The size while painting; Textual works `size` out anew each time."""

    def line(self, y: int) -> Line:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        return self._palette.strip(self.line(y), self.area.width) if self._palette else Strip.blank(0)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """The palette has the theme's own colours, so no line needs ANSI colours converted."""
        return [kept for kept in super().get_line_filters() if not isinstance(kept, ANSIToTruecolor)]

    def render_lines(self, crop: Region) -> list[Strip]:
        base, variables = self.visual_style, self.app.theme_variables
        if self._palette is None or (self._palette.base, self._palette.variables) != (base, variables):
            self._palette = Palette(base, variables)
        self.area = self.size
        return super().render_lines(crop)


class Viewport(Canvas):
    """A window on more than fits, which scrolls by lines or by items. Its last column is the scroll bar."""

    top = 0

    @property
    def total(self) -> int:
        raise NotImplementedError

    def in_sight(self, width: int, height: int) -> tuple[list[Line], int]:
        """The lines from `top` on, and how many of `total` there is room for. It keeps `top` within bounds."""
        raise NotImplementedError

    _sight: tuple[list[Line], int] = ([], 1)

    @property
    def page_size(self) -> int:
        return max(1, self._sight[1])

    def render_lines(self, crop: Region) -> list[Strip]:
        self.area = width, height = self.size
        self._sight = self.in_sight(width - 1, height)
        return super().render_lines(crop)

    def line(self, y: int) -> Line:
        (width, height), total, (lines, room) = self.area, self.total, self._sight
        line = lines[y] if y < len(lines) else []
        if total > room:
            thumb = max(1, height * room // total)
            if 0 <= y - round(self.top * (height - thumb) / (total - room)) < thumb:
                return [*fit(line, width - 1), ("▐", "faint")]
        return line

    def scroll_lines(self, lines: int) -> None:
        self.top = max(0, min(self.top + lines, self.total - 1))
        self._sight = self.in_sight(self.size.width - 1, self.size.height)
        self.refresh()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-_WHEEL_LINES)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (at := event.get_content_offset(self)) and at.x == self.size.width - 1:
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.app.mouse_captured is self:
            share = event.get_content_offset_capture(self).y / max(1, self.size.height - 1)
            self.scroll_lines(round(share * (self.total - self.page_size)) - self.top)

    def on_mouse_up(self) -> None:
        self.release_mouse()


class PageView(Viewport):
    """Shows a page, which is written when it is first painted and again whenever the width changes."""

    def __init__(self, write: Callable[[Page], None], scroll_hint: str = "") -> None:
        super().__init__()
        self._scroll_hint = scroll_hint
        self._hinted = False
        self._write = write
        self._page: Page | None = None

    @property
    def page(self) -> Page:
        width = max(10, self.area.width - 2)
        if self._page is None or self._page.width != width:
            self._page = Page(width)
            self._write(self._page)
            if self._scroll_hint and self._hinted != (len(self._page.lines) > self.area.height):
                self._hinted = not self._hinted
                self.call_later(setattr, self, "border_subtitle", Content(self._scroll_hint if self._hinted else ""))
        return self._page

    @property
    def total(self) -> int:
        return len(self.page.lines)

    def in_sight(self, width: int, height: int) -> tuple[list[Line], int]:
        self.top = max(0, min(self.top, self.total - height))
        return self.page.lines[self.top : self.top + height], height

    def rewrite(self, *, from_top: bool = False) -> None:
        self._page = None
        if from_top:
            self.top = 0
        self.refresh()
