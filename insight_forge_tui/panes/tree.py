"""Pane 2: the exploration graph."""

from collections import Counter
from collections.abc import Callable, Sequence

from insight_forge_tui.backend import Backend
from insight_forge_tui.drawing.lesson import PROVENANCE, humanize, state_mark
from insight_forge_tui.drawing.lines import Line, Span, dotted, spread, width_of
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.messages import ChoiceRequested
from insight_forge_tui.panes.fuzzy import fuzzy
from insight_forge_tui.panes.pane import Listing, Pane
from pipeline.stages.review.tree_outline import Branch, TreeOutline, source_of
from pipeline.store.journal import State
from pipeline.store.records import NOT_EXPLORED, Node, Session
from pipeline.text.literal import one_line, plural

MARKS: dict[str, Span] = {
    "question": ("?", "info"),
    "decision": ("◆", "accent"),
    "experiment": ("◎", "good"),
    "dead_end": ("✗", "bad"),
    "pivot": ("↷", "warn"),
}
_TYPES = ["", *MARKS]
_UNFOLDED_NODES = 40
"""The newest sessions start unfolded, until they show this many nodes."""


def _view(kind: str) -> Listing[Branch]:
    if kind:
        name = f"{humanize(kind)}s"
        return Listing(name.capitalize(), lambda _: (), f"No {name}\n{{next_view}} shows others.")
    return Listing("All", lambda _: (), "No story yet\nThe tree grows from your sessions. {harvest} reads them.")


def _mark(node: Node) -> Span:
    symbol, style = MARKS[node.type]
    return symbol, "bad" if node.type == "experiment" and node.status == "unresolved" else style


class TreePane(Pane[Branch]):
    TITLE = "Tree"
    views = tuple(map(_view, _TYPES))

    def __init__(self, backend: Backend, key: Callable[[str], str]) -> None:
        super().__init__(backend, key)
        self.session = ""
        self._folds: dict[str, bool] = {}
        self._narrowed_folds: dict[str, bool] = {}
        self._outlined: tuple[State, TreeOutline] | None = None

    @property
    def outline(self) -> TreeOutline:
        if self._outlined is None or self._outlined[0] is not self.lists.state:
            self._outlined = self.lists.state, (outline := TreeOutline(self.lists.state))
            shown = 0
            for key in outline.sessions:
                self._folds.setdefault(key, shown < _UNFOLDED_NODES)
                shown += sum(1 for _ in outline.below(key)) if shown < _UNFOLDED_NODES else 0
        return self._outlined[1]

    @property
    def folds(self) -> dict[str, bool]:
        """Whether each branch is unfolded. A narrowed tree starts with all its matches in sight."""
        return self._narrowed_folds if self.view or self.search or self.session else self._folds

    def listed(self) -> Sequence[Branch]:
        outline, folds, kind, matches = self.outline, self.folds, _TYPES[self.view], fuzzy(self.search)

        def wanted(node: Node) -> bool:
            return kind in ("", node.type) and self.session in ("", node.session_id) and matches(_words(node))

        return outline.branches(lambda key: folds.get(key, True), None if folds is self._folds else wanted)

    def relist(self) -> None:
        self._narrowed_folds = {}
        super().relist()

    def reveal(self, item_id: str) -> None:
        if not any(branch.id == item_id for branch in self.listed()):
            self.view, self.search, self.session = 0, "", ""
            self.folds.update(dict.fromkeys(self.outline.path(item_id)[1:], True))
        self.load(self.lists, select=item_id)

    def row(self, item: Branch, width: int) -> list[Line]:
        record = item.record
        if isinstance(record, Session):
            head = [("▾ " if item.unfolded else "▸ ", "muted"), (f"{self._date(item)} ", "heading")]
            title = record.summary or self.outline.children[item.id][0].title
            count = sum(1 for _ in self.outline.below(item.id))
            about = [(f" {record.agent if record.date else ''} {count:>3}", "faint")]
            rest = ("─" * (width - width_of(head + about)), "rule") if item.unfolded else (title, "muted")
            return [spread([*head, rest], about, width)]
        guides = "".join("  " if last else "│ " for last in item.lasts[:-1]) + ("└ " if item.lasts[-1] else "├ ")
        left = [(guides, "rule"), _mark(record), (f" {record.title}", "")]
        if record.result:
            left.append((f"  {record.result}", "bad" if record.status == "unresolved" else "muted"))
        notes = {
            (f" +{item.children}", "muted"): item.children and not item.unfolded,
            (f" {record.status}", "warn"): record.status != "resolved" and not record.result,
            (" ★", "accent"): item.id in self.lists.lessons_at,
            (f" ←{len(record.also_depends_on)}", "code"): record.also_depends_on,
            (f" →{len(self.outline.dependents[item.id])}", "code"): self.outline.dependents[item.id],
        }
        return [spread(left, [note for note, applies in notes.items() if applies], width)]

    def _date(self, branch: Branch) -> str:
        return self.outline.children[branch.id][0].timestamp[:10] or "undated"

    def caption(self, item: Branch) -> str:
        return item.id if isinstance(item.record, Node) else "Session"

    def remarks(self) -> list[str]:
        return super().remarks() + (["one session"] if self.session else [])

    def describe(self, page: Page, item: Branch) -> None:
        if isinstance(item.record, Session):
            self._describe_session(page, item, item.record)
            return
        node = item.record
        page.text(one_line(node.description or node.choice or node.to or node.title, 2000), "strong")
        symbol, style = _mark(node)
        about = [node.status, PROVENANCE[node.provenance], node.timestamp[:10]]
        page.text(dotted([(f"{symbol} {humanize(node.type)}", style), *((part, "muted") for part in about)]))
        page.gap()
        fields = {
            "Instead of": "; ".join(node.alternatives),
            "Result": node.result,
            "Tried": node.hypothesis,
            "Ended as": node.failure_mode,
            "Lesson": node.lesson,
            "Unless": node.could_have_worked_if.replace(NOT_EXPLORED, ""),
            "From": node.from_,
            "Trigger": node.trigger,
            "Evidence": "; ".join(node.evidence),
        }
        page.fields({label: one_line(value, 2000) for label, value in fields.items()})
        self._list_nodes(page, "← Builds on", node.also_depends_on)
        self._list_nodes(page, "→ Led to", self.outline.dependents[node.id])
        self._list_lessons(page, [node.id])
        self._list_nodes(page, "Steps", node.children, dated=False)
        if cited := source_of(self.lists, node):
            page.heading("In the session")
            draw_quotes(page, self.lists, [cited], in_context=True)
        elif node.file:
            page.gap()
            page.text(f"{node.file}:{node.line}", "faint")

    def _describe_session(self, page: Page, item: Branch, session: Session) -> None:
        nodes = list(self.outline.below(item.id))
        page.text(one_line(session.summary or nodes[0].title, 2000), "strong")
        about = [self._date(item), session.agent, plural(session.turn_count, "turn")] if session.date else []
        page.text(dotted((part, "muted") for part in about))
        page.gap()
        for kind, count in Counter(node.type for node in nodes).items():
            page.line([MARKS[kind], (f" {plural(count, humanize(kind))}", "")])
        page.gap()
        page.fields({"Folder": session.cwd, "Session": [(session.id, "faint")]})
        self._list_lessons(page, [node.id for node in nodes])
        self._list_nodes(page, "Requests", [node.id for node in self.outline.children[item.id]], dated=False)

    def _list_nodes(self, page: Page, title: str, ids: Sequence[str], *, dated: bool = True) -> None:
        nodes = [self.outline.nodes[key] for key in ids if key in self.outline.nodes]
        if nodes:
            page.heading(title)
        for node in nodes:
            date = [(f" {node.timestamp[:10]}", "faint")] if dated else []
            page.line(spread([_mark(node), (f" {node.title}", "")], date, page.width))

    def _list_lessons(self, page: Page, node_ids: list[str]) -> None:
        lessons = {lesson.id: lesson for key in node_ids for lesson in self.lists.lessons_at.get(key, ())}
        if lessons:
            page.heading("★ Lessons")
        for lesson in lessons.values():
            page.text(one_line(lesson.rule, 200), lead=[state_mark(self.lists, lesson), (" ", "")])

    def links(self, item: Branch) -> list[str]:
        earlier = item.record.also_depends_on if isinstance(item.record, Node) else ()
        lessons = [lesson.id for lesson in self.lists.lessons_at.get(item.id, ())]
        return [*earlier, *self.outline.dependents[item.id], *lessons]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (action == "back" and bool(self.session)) or super().check_action(action, parameters)

    def action_back(self) -> None:
        if self.session and not (self.expanded or self.search):
            self.session = ""
            self.reveal(self.current.id if self.current else "")
        else:
            super().action_back()

    def open_row(self) -> None:
        self.action_fold()

    def action_fold(self) -> None:
        if branch := self.current:
            key = branch.id if branch.children else self.outline.parent[branch.id]
            self.folds[key] = not self.folds.get(key, True)
            self.load(self.lists, select=key)

    def action_unfold(self) -> None:
        if self.selected.children:
            self.action_down() if self.selected.unfolded else self.action_fold()

    def action_fold_up(self) -> None:
        branch = self.selected
        if branch.children and branch.unfolded:
            self.action_fold()
        else:
            self.load(self.lists, select=self.outline.parent.get(branch.id, branch.id))

    def action_fold_all(self) -> None:
        unfold = not any(shown.children and shown.unfolded for shown in self.rows.items)
        self.folds.clear()
        self.folds.update(dict.fromkeys(self.outline.sessions, unfold))
        self.load(self.lists, select=self.outline.path(self.selected.id)[-1])

    def can(self, action: str, item: Branch) -> bool:
        return action != "bundle" or (isinstance(item.record, Node) and bool(item.record.file))

    def action_bundle(self) -> None:
        from insight_forge_tui.actions.exports import bundle

        if isinstance(node := self.selected.record, Node):
            bundle(self.backend, node)

    def action_session(self) -> None:
        def narrow(session_id: str) -> None:
            self.session = session_id
            self.relist()

        firsts = {session.id: self.outline.children[key][0] for key, session in self.outline.sessions.items()}
        choices = {"": "All sessions"} | {key: f"{n.timestamp[:10]}  {n.title}" for key, n in firsts.items() if key}
        here = self.outline.sessions.get(self.outline.path(self.selected.id)[-1])
        self.post(ChoiceRequested("Show which session?", choices, narrow, here.id if here else ""))


def _words(node: Node) -> str:
    return f"{node.id} {node.description or node.title} {node.result}"
