"""Pane 2: what was tried, what failed and what was decided, by thread or by session."""

from collections.abc import Sequence

from insight_forge_tui.backend import Backend
from insight_forge_tui.drawing.lines import Line
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.tree import TreeDrawing
from insight_forge_tui.messages import ChoiceRequested
from insight_forge_tui.panes.fuzzy import fuzzy
from insight_forge_tui.panes.pane import Listing, Pane
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.thread_graph import lane_rows, thread_rows
from pipeline.stages.review.threads import Step, Thread, threads_of
from pipeline.stages.review.tree_outline import Branch, TreeOutline
from pipeline.stages.review.wording import kind_name
from pipeline.store.records import Node, Session

_THREADS, _SESSIONS, _GRAPH = range(3)
_MEANINGS = {
    "decision": "A decision is a choice that you made, or a plan that you approved.",
    "dead_end": "A dead end is a recurring failure, or work that was refused or taken back.",
    "pivot": "A pivot is a turn in which you sent the agent another way.",
    "experiment": "An experiment is a run of the tests, a linter or a build.",
    "question": "A request is anything that you asked for.",
}
_TYPES = dict(enumerate(_MEANINGS, start=3))
_SECTIONS = {"failure": "What kept failing", "decision": "What you settled again", "file": "What changed most"}
NO_FAILURE = "No failure recurred"
_NO_THREADS = (
    f"No threads yet\n{NO_FAILURE}. A failure, decision or file becomes one when it comes up in several sessions. "
    "{next_view} shows other views."
)


def _view(name: str, empty: str) -> Listing[Branch]:
    return Listing(name.capitalize(), lambda _: (), empty)


class TreePane(Pane[Branch]):
    TITLE = "Tree"
    views = (
        _view("threads", _NO_THREADS),
        _view("sessions", "No sessions yet\nThe tree grows from your sessions. {harvest} reads them."),
        _view("graph", _NO_THREADS),
        *(_view(f"{kind_name(kind)}s", f"No {kind_name(kind)}s\n{text}") for kind, text in _MEANINGS.items()),
    )

    def __init__(self, backend: Backend, remapped: dict[str, str]) -> None:
        super().__init__(backend, remapped)
        self.session = ""
        self._folds: dict[str, bool] = {}
        self._narrowed_folds: dict[str, bool] = {}
        self._outlined: tuple[ReviewLists, TreeOutline, list[Thread]] | None = None
        self._view_chosen = False

    def _current_tree(self) -> tuple[ReviewLists, TreeOutline, list[Thread]]:
        if self._outlined is None or self._outlined[0] is not self.lists:
            self._outlined = self.lists, (outline := TreeOutline(self.lists.state)), threads_of(self.lists)
            for position, key in enumerate(outline.sessions):
                self._folds.setdefault(key, position == 0)
        return self._outlined

    @property
    def outline(self) -> TreeOutline:
        return self._current_tree()[1]

    @property
    def threads(self) -> list[Thread]:
        return self._current_tree()[2]

    @property
    def narrowed(self) -> bool:
        return self.view in _TYPES or (self.view == _SESSIONS and bool(self.search or self.session))

    @property
    def folds(self) -> dict[str, bool]:
        """Whether each branch is unfolded. A narrowed tree starts with all its matches in sight."""
        return self._narrowed_folds if self.narrowed else self._folds

    def _unfolded(self, key: str) -> bool:
        return self.folds.get(key, self.narrowed or key in self.outline.nodes)

    def load(self, lists: ReviewLists, *, asked: bool = True, select: str = "") -> None:
        """Opens on the threads, or on the sessions if there are none. Files' threads wait for the ledger."""
        if not self._view_chosen:
            self.lists, before = lists, self.view
            self.view = _THREADS if self.threads else _SESSIONS
            self._view_chosen = bool(self.threads or select or self.search or (lists.history and self.outline.nodes))
            if self.view != before:
                self.rows.show((), 0)
        super().load(lists, asked=asked, select=select)

    def move_to(self, index: int) -> None:
        self._view_chosen = True
        super().move_to(index)

    def listed(self) -> Sequence[Branch]:
        matches = fuzzy(self.search)
        if self.view in (_THREADS, _GRAPH):
            threads = [own for own in self.threads if matches(f"{own.title} {own.node.lesson if own.node else ''}")]
            threads = [own for own in threads if not self.session or self.session in own.sessions]
            if self.view == _GRAPH:
                return list(lane_rows(self.lists, threads))
            return [row for own in threads for row in thread_rows(self.lists, own, unfolded=self._unfolded(own.id))]

        def wanted(node: Node) -> bool:
            chosen = _TYPES.get(self.view, node.type) == node.type and self.session in ("", node.session_id)
            return chosen and matches(f"{node.id} {node.description or node.title} {node.result}")

        return self.outline.branches(self._unfolded, wanted if self.narrowed else None)

    def relist(self) -> None:
        self._narrowed_folds, self._view_chosen = {}, True
        super().relist()
        if kind := _TYPES.get(self.view):  # past the session and the request that it stands under
            self.move_to(next((at for at, own in enumerate(self.rows.items) if own.node and own.node.type == kind), 0))

    def reveal(self, item_id: str) -> None:
        self._view_chosen = True
        if not any(branch.id == item_id for branch in self.listed()):
            self.search, self.session = "", ""
            if item_id.startswith("thread:"):
                self.view = _THREADS
            else:
                self.view = _SESSIONS
                self.folds.update(dict.fromkeys(self.outline.path(item_id)[1:], True))
        self.load(self.lists, select=item_id)

    def row(self, item: Branch, width: int) -> list[Line]:
        drawing = TreeDrawing(*self._current_tree())
        if self.view != _THREADS:
            return [drawing.row(item, width)]
        ends_a_failure = item.is_outcome and item.graph == "╰─"
        return [*drawing.rows(item, width), *([[]] if ends_a_failure and self.wide else [])]

    def section(self, item: Branch) -> Line:
        if not item.thread or self.view != _THREADS:
            return []
        heading: Line = [(f"{_SECTIONS[item.thread.kind]} ", "heading")]
        if item.thread.kind == self.threads[0].kind != "failure":
            return [(f"{NO_FAILURE} ", "good"), ("· ", "faint"), *heading]
        return heading

    def describe(self, page: Page, item: Branch) -> None:
        page.compact = self.low
        TreeDrawing(*self._current_tree()).describe(page, item)

    def caption(self, item: Branch) -> str:
        return item.node.id if item.node else type(item.record).__name__

    def remarks(self) -> list[str]:
        return super().remarks() + (["one session"] if self.session else [])

    def links(self, item: Branch) -> list[str]:
        node, thread = item.node, item.thread or next((t for t in self.threads if t.node is item.record), None)
        if thread:
            return [record.id for record in (thread.lesson, node) if record and record.id != item.id]
        if node is None:
            return []
        lessons = [lesson.id for lesson in self.lists.lessons_at.get(node.id, ())]
        return [*node.also_depends_on, *self.outline.dependents[node.id], *lessons]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (action == "back" and bool(self.session)) or super().check_action(action, parameters)

    def action_back(self) -> None:
        if self.session and not (self.expanded or self.search):
            self.session = ""
            self.reveal(self.current.id if self.current else "")
        else:
            super().action_back()

    def open_row(self) -> None:
        self.set_expanded(True) if self.view == _GRAPH else self.action_fold()

    def _above(self, branch: Branch) -> str:
        return branch.thread.id if branch.thread else self.outline.parent.get(branch.id, branch.id)

    def action_fold(self) -> None:
        if branch := self.current:
            key = branch.id if branch.children else self._above(branch)
            self.folds[key] = not self._unfolded(key)
            self.load(self.lists, select=key)

    def action_unfold(self) -> None:
        if self.selected.children:
            self.action_down() if self.selected.unfolded else self.action_fold()

    def action_fold_up(self) -> None:
        branch = self.selected
        if branch.children and branch.unfolded:
            self.action_fold()
        else:
            self.load(self.lists, select=self._above(branch))

    def action_fold_all(self) -> None:
        unfold = not any(shown.children and shown.unfolded for shown in self.rows.items)
        tops = (
            [own.id for own in self.threads] if self.view == _THREADS else [*self.outline.sessions, *self.outline.runs]
        )
        self.folds.update(dict.fromkeys(tops, unfold))
        self.load(self.lists, select=self.outline.path(self._above(self.selected))[-1])

    def can(self, action: str, item: Branch) -> bool:
        if action == "make_lesson":
            return bool(item.node or isinstance(item.record, Step))
        if action == "bundle":
            return bool(item.node and item.node.file)
        return self.view != _GRAPH or action not in ("fold", "unfold", "fold_up", "fold_all")

    def action_make_lesson(self) -> None:
        from insight_forge_tui.actions.lessons import lesson_from_node, lesson_from_quote

        if node := self.selected.node:
            lesson_from_node(self.backend, node)
        elif isinstance(step := self.selected.record, Step) and step.cited:
            lesson_from_quote(self.backend, step.cited)

    def action_bundle(self) -> None:
        from insight_forge_tui.actions.exports import bundle

        if node := self.selected.node:
            bundle(self.backend, node)

    def action_session(self) -> None:
        def narrow(session_id: str) -> None:
            self.session = session_id
            if session_id and self.view not in _TYPES:
                self.view = _SESSIONS
            self.relist()

        outline, record, node = self.outline, self.selected.record, self.selected.node
        dates = {session.id: outline.children[key][0].timestamp[:10] for key, session in outline.sessions.items()}
        choices = {"": "All sessions"} | {key: f"{date}  {outline.title(key)}" for key, date in dates.items() if key}
        here = record.id if isinstance(record, Session) else node.session_id if node else ""
        self.post(ChoiceRequested("Show which session?", choices, narrow, here if here in choices else ""))
