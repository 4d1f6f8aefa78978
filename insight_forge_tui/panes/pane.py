"""The base class of the panes: a list in several views, and a detail that follows the cursor."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import ClassVar, Generic, TypeVarTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from insight_forge_tui import keys
from insight_forge_tui.backend import Backend
from insight_forge_tui.drawing.lines import Line, safe, width_of, with_code, wrap
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.messages import (
    BackRequested,
    BarsRequested,
    DiffsRequested,
    FilterRequested,
    LinkRequested,
    Then,
    VerdictRequested,
)
from insight_forge_tui.panes.fuzzy import fuzzy
from insight_forge_tui.widgets.canvas import PageView, backdrop
from insight_forge_tui.widgets.rows import Item, RowClicked, Rows
from pipeline.errors import ForgeError, explain
from pipeline.stages.review import editing
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase

Arguments = TypeVarTuple("Arguments")
WIDE_FROM = 120
_FAR = 1 << 30


@dataclass(frozen=True)
class Listing(Generic[Item]):
    name: str
    items: Callable[[ReviewLists], Sequence[Item]]
    empty: str
    """Why it may be empty and what to do, after a headline of its own. `{id}` stands for a binding's key."""


def rewording(record_id: str) -> Callable[[KnowledgeBase, str], Outcome]:
    """Saves a form's text as the record's rule."""
    return lambda base, rule: editing.edit(base, record_id, rule=rule)


class Pane(Widget, Generic[Item], can_focus=True):
    TITLE: ClassVar[str]
    """Also the name of its group in `keys.GROUPS`."""
    KEYS: ClassVar[list[Binding]]
    PROMPT = "Type to filter; enter keeps it, esc clears it"
    BINDINGS = [*keys.LISTS]  # noqa: RUF012
    views: Sequence[Listing[Item]]

    def __init_subclass__(cls) -> None:
        if "TITLE" in vars(cls):
            cls.KEYS = keys.GROUPS[cls.TITLE]
            cls.BINDINGS = [*cls.KEYS]
        super().__init_subclass__()

    def __init__(self, backend: Backend, remapped: dict[str, str]) -> None:
        super().__init__()
        self.backend, self.post, self.lists = backend, backend.post, backend.lists
        self.remapped = remapped
        self.can_go_back = False
        self.view = 0
        self.search = ""
        self.expanded = False
        self.step_ids: tuple[str, ...] = ()
        """The ids that stale triage or the diff step began with; later arrivals do not join them."""
        self.rows: Rows[Item] = Rows(self.row, self.section)
        self.detail = PageView(self._write, f"{self.key('detail_down')}/{self.key('detail_up')} scroll")
        self._removed_id = ""
        """An item that something else took off the list, and that stays until the cursor leaves it."""

    def key(self, name: str) -> str:
        """The first key of a binding, as a person would write it."""
        return keys.key_names(name, self.remapped)[0]

    def row(self, item: Item, width: int) -> list[Line]:
        raise NotImplementedError

    def section(self, item: Item) -> Line:
        """The heading that the item stands under, if any."""
        return []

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

    def label(self, binding: Binding) -> str:
        """What the key bar calls a binding here."""
        return binding.description

    def caption(self, item: Item) -> str:
        return item.id

    def unfiltered(self) -> Sequence[Item]:
        return self.views[self.view].items(self.lists)

    def listed(self) -> Sequence[Item]:
        items = self.unfiltered()
        if step_ids := set(self.step_ids):
            return [item for item in items if item.id in step_ids]
        matches = fuzzy(self.search)
        return [item for item in items if matches(f"{item.id} {self.searchable(item)}")] if self.search else items

    @property
    def current(self) -> Item | None:
        return self.rows.current

    @property
    def selected(self) -> Item:
        """The current item, for actions: `check_action` lets none run on an empty list."""
        return self.rows.items[self.rows.cursor]

    @property
    def wide(self) -> bool:
        return self.app.size.width >= WIDE_FROM

    @property
    def low(self) -> bool:
        """Whether the detail has so few lines that it should save them."""
        return self.detail.size.height < 18 and not self.expanded

    def watch_has_focus(self, _has_focus: bool) -> None:
        """No style depends on focus, so changing panes need not restyle them."""

    def render_lines(self, crop: Region) -> list[Strip]:
        return backdrop(self, crop)

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.detail

    def load(self, lists: ReviewLists, *, asked: bool = True, select: str = "") -> None:
        """Show new lists. A change that the person has not `asked` for leaves the cursor on its item."""
        self.lists, held = lists, self.current
        items = self.listed()
        wanted = select or (held.id if held else "")
        cursor = next((index for index, item in enumerate(items) if item.id == wanted), None) if wanted else 0
        self._removed_id = ""
        if cursor is None:
            cursor = min(self.rows.cursor, len(items))
            if held and not asked:
                items, self._removed_id = [*items[:cursor], held, *items[cursor:]], held.id
        self.rows.show(items, cursor)
        if asked:
            self.rows.move(cursor)
        self.set_class(not items and not self.step_ids, "-empty")
        if not items:
            self.set_expanded(False)
        self._follow_cursor(moved=held is None or self.current is None or held.id != self.current.id)

    def analysis_changed(self) -> None:
        """Something that was asked of `backend.analyses` has a new answer."""
        self.detail.rewrite()

    def reveal(self, item_id: str) -> None:
        """Put the cursor on an item, in whichever view has it."""
        if not any(item.id == item_id for item in self.listed()):
            self.search = ""
            having = (n for n, view in enumerate(self.views) if any(i.id == item_id for i in view.items(self.lists)))
            self.view = next(having, self.view)
        self.load(self.lists, select=item_id)

    def relist(self) -> None:
        self.rows.show((), 0)
        self.load(self.lists)

    def set_expanded(self, expanded: bool) -> None:
        if expanded != self.expanded:
            self.expanded = expanded
            self.set_class(expanded, "-expanded")
            self.detail.rewrite(from_top=True)
            self.post(BarsRequested())

    def move_to(self, index: int) -> None:
        before = self.rows.cursor
        self.rows.move(index)
        if self.rows.cursor != before:
            self._follow_cursor(moved=True)
            if self._removed_id:
                self.load(self.lists)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        item = self.current
        if keys.gives_way(action, self.remapped):
            return False
        if action == "back":
            return bool(self.expanded or self.search or self.can_go_back)
        if action in ("next_view", "previous_view"):
            return len(self.views) > 1 and not self.expanded
        if action == "filter":
            return not (self.expanded or self.step_ids) and bool(item or self.search)
        if action == "follow":
            return item is not None and bool(self.links(item))
        if action == "expand":
            return item is not None and not self.expanded
        return action == "view" or (item is not None and self.can(action, item))

    def step(self, rows: int, lines: int) -> None:
        if self.expanded:
            self.detail.scroll_lines(lines)
        else:
            self.move_to(self.rows.cursor + rows)

    action_down = partialmethod(step, 1, 1)
    action_up = partialmethod(step, -1, -1)
    action_first = partialmethod(step, -_FAR, -_FAR)
    action_last = partialmethod(step, _FAR, _FAR)

    def action_page_down(self) -> None:
        self.step(self.rows.page_size, self.detail.size.height)

    def action_page_up(self) -> None:
        self.step(-self.rows.page_size, -self.detail.size.height)

    def action_detail_down(self) -> None:
        self.detail.scroll_lines(self.detail.size.height // 2)

    def action_detail_up(self) -> None:
        self.detail.scroll_lines(-(self.detail.size.height // 2))

    def action_expand(self) -> None:
        self.set_expanded(True)

    def action_back(self) -> None:
        if self.expanded:
            self.set_expanded(False)
        elif self.search:
            self.search = ""
            self.load(self.lists)
        else:
            self.post(BackRequested())

    def action_view(self, index: int) -> None:
        self.view = index % len(self.views)
        self.relist()

    def action_next_view(self) -> None:
        self.action_view(self.view + 1)

    def action_previous_view(self) -> None:
        self.action_view(self.view - 1)

    def action_filter(self) -> None:
        self.post(FilterRequested())

    def action_follow(self) -> None:
        self.post(LinkRequested(self.links(self.selected)))

    def action_evidence_page(self) -> None:
        from insight_forge_tui.actions.exports import evidence_page

        evidence_page(self.backend, self.selected.id)

    def decide(
        self, verdict: Callable[[KnowledgeBase, *Arguments], Outcome], *arguments: *Arguments, then: Then | None = None
    ) -> None:
        self.post(VerdictRequested(lambda base: verdict(base, *arguments), then))

    def show_diffs(self, outcome: Outcome) -> None:
        self.post(DiffsRequested(outcome.proposals))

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
        self.detail.border_title = Content(safe(self.caption(item)) if item else "")
        self.detail.rewrite(from_top=moved)
        self.post(BarsRequested())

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
        if self._removed_id:
            page.warning("This has just left the list. It stays until you move on.")
        try:
            self.describe(page, self.current)
        except (ForgeError, OSError) as error:
            page.gap()
            page.warning(explain(error))

    def _write_empty(self, page: Page) -> None:
        text = re.sub(r"{(\w+)}", lambda found: f"`{self.key(found[1])}`", self.empty_text())
        headline, *advice = text.split("\n")
        if not self.lists.state.sessions and not self.search:
            advice += self.backend.notices
        lines: list[Line] = [[(headline, "strong")]]
        for paragraph in advice:
            spans = [(t.strip("`"), "key" if "code" in style else style) for t, style in with_code(paragraph, "muted")]
            lines += [[], *wrap(spans, min(page.width, 64))]
        page.lines += [[]] * max(0, (self.detail.size.height - len(lines)) * 2 // 5)
        page.lines += [[(" " * ((page.width - width_of(line)) // 2), ""), *line] for line in lines]
