"""What the panes share: a list in several views, and a detail that follows the cursor."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from insight_forge_tui import keys
from insight_forge_tui.drawing.lines import Line, safe, width_of, with_code, wrap
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.widgets.canvas import PageView, backdrop
from insight_forge_tui.widgets.rows import Item, RowClicked, Rows
from pipeline.errors import ForgeError, explain
from pipeline.stages.review.lists import ReviewLists

if TYPE_CHECKING:
    from insight_forge_tui.screens.review import ReviewScreen

WIDE_FROM = 120
_FAR = 1 << 30


@dataclass(frozen=True)
class Listing(Generic[Item]):
    name: str
    items: Callable[[ReviewLists], Sequence[Item]]
    empty: str
    """Why it may be empty and what to do, after a headline of its own. `{id}` stands for a binding's key."""


def fuzzy(query: str) -> Callable[[str], bool]:
    """Each word of the query must have its letters, in order, within one word of the text."""
    patterns = [
        re.compile(first + "".join(rf"[^\s{letter}]{{0,20}}+{letter}" for letter in rest), re.IGNORECASE)
        for first, *rest in (map(re.escape, word) for word in query.split())
    ]
    return lambda text: all(pattern.search(text) for pattern in patterns)


class Pane(Widget, Generic[Item], can_focus=True):
    TITLE: ClassVar[str]
    KEYS: ClassVar[list[Binding]]
    BINDINGS = [*keys.LISTS]  # noqa: RUF012
    views: Sequence[Listing[Item]]

    def __init__(self, review: "ReviewScreen") -> None:
        super().__init__()
        self.review = review
        self.backend = review.backend
        self.lists = review.backend.lists
        self.view = 0
        self.search = ""
        self.expanded = False
        self.agenda: tuple[str, ...] = ()
        """In a flow, the items that it began with, so that its end does not move."""
        self.rows: Rows[Item] = Rows(self.row, self.row_height)
        self.sheet = PageView(self._write, f"{review.key('detail_down')}/{review.key('detail_up')} scroll")
        self._lingering = ""
        """An item that something else took off the list, and that stays until the cursor leaves it."""

    def row(self, item: Item, width: int) -> list[Line]:
        raise NotImplementedError

    def row_height(self) -> int:
        return 1

    def describe(self, page: Page, item: Item) -> None:
        raise NotImplementedError

    def searchable(self, item: Item) -> str:
        raise NotImplementedError

    def links(self, item: Item) -> list[str]:
        """Ids of the records that the item leads to."""
        return []

    def can(self, action: str, item: Item) -> bool:
        """Whether to offer one of the pane's own actions."""
        return True

    def caption(self, item: Item) -> str:
        return item.id

    def listed(self) -> Sequence[Item]:
        items = self.views[self.view].items(self.lists)
        matches = fuzzy(self.search)
        return [item for item in items if matches(f"{item.id} {self.searchable(item)}")] if self.search else items

    @property
    def current(self) -> Item | None:
        return self.rows.current

    @property
    def wide(self) -> bool:
        return self.app.size.width >= WIDE_FROM

    @property
    def low(self) -> bool:
        """Whether the detail has so few lines that it should save them."""
        return self.sheet.size.height < 16 and not self.expanded

    def watch_has_focus(self, _has_focus: bool) -> None:
        """No style depends on focus, so changing panes need not restyle them."""

    def render_lines(self, crop: Region) -> list[Strip]:
        return backdrop(self, crop)

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.sheet

    def load(self, lists: ReviewLists, *, asked: bool = True, select: str = "") -> None:
        """Show new lists. A change that the person has not `asked` for leaves the cursor on its item."""
        self.lists, held = lists, self.current
        items = self.listed()
        wanted = select or (held.id if held else "")
        cursor = next((index for index, item in enumerate(items) if item.id == wanted), None) if wanted else 0
        self._lingering = ""
        if cursor is None:
            cursor = min(self.rows.cursor, len(items))
            if held and not asked:
                items, self._lingering = [*items[:cursor], held, *items[cursor:]], held.id
        self.rows.show(items, cursor)
        if asked:
            self.rows.move(cursor)
        self.set_class(not items and not self.agenda, "-empty")
        if not items:
            self.set_expanded(False)
        self._follow_cursor(moved=held is None or self.current is None or held.id != self.current.id)

    def studied(self) -> None:
        """Something that was asked of `backend.analyses` has a new answer."""
        self.sheet.rewrite()

    def reveal(self, item_id: str) -> None:
        """Put the cursor on an item, in whichever view has it."""
        if not any(item.id == item_id for item in self.listed()):
            self.search = ""
            having = (n for n, view in enumerate(self.views) if any(i.id == item_id for i in view.items(self.lists)))
            self.view = next(having, self.view)
        self.load(self.lists, select=item_id)

    def begin(self, agenda: tuple[str, ...]) -> None:
        """Start a flow over these items."""
        if agenda:
            self.agenda = agenda
            self.relist()

    def relist(self) -> None:
        self.rows.show((), 0)
        self.load(self.lists)

    def set_expanded(self, expanded: bool) -> None:
        if expanded != self.expanded:
            self.expanded = expanded
            self.set_class(expanded, "-expanded")
            self.sheet.rewrite(from_top=True)
            self.review.update_bars()

    def move_to(self, index: int) -> None:
        before = self.rows.cursor
        self.rows.move(index)
        if self.rows.cursor != before:
            self._follow_cursor(moved=True)
            if self._lingering:
                self.load(self.lists)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        item = self.current
        if action == "back":
            return bool(self.expanded or self.search or self.review.trail)
        if action in ("next_view", "previous_view"):
            return len(self.views) > 1 and not self.expanded
        if action == "filter":
            return not self.expanded and bool(item or self.search)
        if action == "follow":
            return item is not None and bool(self.links(item))
        if action == "expand":
            return item is not None and not self.expanded
        return action == "view" or (item is not None and self.can(action, item))

    def step(self, rows: int, lines: int) -> None:
        if self.expanded:
            self.sheet.scroll_lines(lines)
        else:
            self.move_to(self.rows.cursor + rows)

    def action_down(self) -> None:
        self.step(1, 1)

    def action_up(self) -> None:
        self.step(-1, -1)

    def action_page_down(self) -> None:
        self.step(self.rows.page_size, self.sheet.size.height)

    def action_page_up(self) -> None:
        self.step(-self.rows.page_size, -self.sheet.size.height)

    def action_first(self) -> None:
        self.step(-_FAR, -_FAR)

    def action_last(self) -> None:
        self.step(_FAR, _FAR)

    def action_detail_down(self) -> None:
        self.sheet.scroll_lines(self.sheet.size.height // 2)

    def action_detail_up(self) -> None:
        self.sheet.scroll_lines(-(self.sheet.size.height // 2))

    def action_expand(self) -> None:
        self.set_expanded(True)

    async def action_back(self) -> None:
        if self.expanded:
            self.set_expanded(False)
        elif self.search:
            self.search = ""
            self.load(self.lists)
        else:
            await self.review.go_back()

    def action_view(self, index: int) -> None:
        self.view = index % len(self.views)
        self.relist()

    def action_next_view(self) -> None:
        self.action_view(self.view + 1)

    def action_previous_view(self) -> None:
        self.action_view(self.view - 1)

    async def action_filter(self) -> None:
        await self.review.ask_filter()

    async def action_follow(self) -> None:
        if self.current:
            await self.review.follow(self.links(self.current))

    def on_row_clicked(self, click: RowClicked) -> None:
        self.move_to(click.index)
        if click.again:
            self.open_row()

    def open_row(self) -> None:
        self.set_expanded(True)

    def _follow_cursor(self, *, moved: bool) -> None:
        item, rows = self.current, self.rows
        rows.name_views([view.name for view in self.views], self.view)
        place = f"{rows.cursor + 1} of {len(rows.items)}" if item else ""
        rows.border_subtitle = Content(" · ".join(filter(None, [*self.remarks(), place])))
        self.sheet.border_title = Content(safe(self.caption(item)) if item else "")
        self.sheet.rewrite(from_top=moved)
        self.review.update_bars()

    def remarks(self) -> list[str]:
        """What narrows the list, for its frame."""
        return [f"/{safe(self.search)}"] if self.search else []

    def empty_text(self) -> str:
        if self.search:
            return "Nothing matches\nPress {back} to clear the filter."
        if self.backend.reading and not self.lists.state.seq:
            return "Reading your transcripts…\nNothing leaves this machine, and no instruction file is touched."
        return self.views[self.view].empty

    def _write(self, page: Page) -> None:
        page.full = self.expanded
        if self.current is None:
            self._write_empty(page)
            return
        if self._lingering:
            page.warning("This has just left the list. It stays until you move on.")
        try:
            self.describe(page, self.current)
        except (ForgeError, OSError) as error:
            page.gap()
            page.warning(explain(error))

    def _write_empty(self, page: Page) -> None:
        text = re.sub(r"{(\w+)}", lambda found: f"`{self.review.key(found[1])}`", self.empty_text())
        headline, *advice = text.split("\n")
        if not self.lists.state.sessions and not self.search:
            advice += self.backend.notices
        lines: list[Line] = [[(headline, "strong")]]
        for paragraph in advice:
            spans = [(t.strip("`"), "key" if "code" in ink else ink) for t, ink in with_code(paragraph, "muted")]
            lines += [[], *wrap(spans, min(page.width, 64))]
        page.lines += [[]] * max(0, (self.sheet.size.height - len(lines)) * 2 // 5)
        page.lines += [[(" " * ((page.width - width_of(line)) // 2), ""), *line] for line in lines]
