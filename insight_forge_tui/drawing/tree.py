"""The rows and the detail of the Tree pane."""

from collections import Counter
from collections.abc import Sequence

from insight_forge_tui.drawing.lesson import PROVENANCE, humanize, state_mark
from insight_forge_tui.drawing.lines import Line, Span, dotted, spread, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.outcomes import Outcome, error_at, outcome_at, outcome_of
from pipeline.stages.review.thread_graph import THREAD_MARKS, step_rows
from pipeline.stages.review.threads import Step, Thread
from pipeline.stages.review.tree_outline import Branch, Runs, TreeOutline, source_of
from pipeline.stages.tree.turns import asks
from pipeline.store.records import NOT_EXPLORED, Node, Observation, Session
from pipeline.text.literal import one_line, plural

_MARKS: dict[str, Span] = {
    "question": ("›", "info"),
    "decision": ("◆", "accent"),
    "experiment": ("◎", "good"),
    "dead_end": ("✗", "bad"),
    "pivot": ("↷", "warn"),
}
_GRAPH_STYLES = {"✗": "bad", "◆": "accent", "±": "info", "●": "muted"}
_THREAD_KINDS = {"failure": "recurring failure", "decision": "revisited decision", "file": "much-changed file"}
_STEPS_IN_BRIEF = 12
_LONGEST_FIELD = 2000


def type_name(node_type: str) -> str:
    return "request" if node_type == "question" else humanize(node_type)


def _mark(node: Node) -> Span:
    symbol, style = _MARKS[node.type]
    return symbol, "bad" if node.type == "experiment" and node.status == "unresolved" else style


def _thread_mark(thread: Thread) -> Span:
    return THREAD_MARKS[thread.kind], _GRAPH_STYLES[THREAD_MARKS[thread.kind]]


def _outcome(outcome: Outcome | None) -> Line:
    if outcome is None:
        return [("○ no cure was found", "muted")]
    return [("✓ ", "good"), *with_code(outcome.text)] if outcome.cure else [(f"→ {outcome.text}", "muted")]


def _status(node: Node) -> str:
    """Most requests without a reply were merely followed by the next, so only a question is called open."""
    unremarkable = node.status == "resolved" or (node.type == "question" and not asks(node.description or node.title))
    return "" if unremarkable else node.status


class TreeDrawing:
    def __init__(self, lists: ReviewLists, outline: TreeOutline, threads: list[Thread]) -> None:
        self._lists, self._outline, self._threads = lists, outline, threads

    def row(self, item: Branch, width: int) -> Line:
        left, right = self._sides(item)
        graph = [(symbol, _GRAPH_STYLES.get(symbol, "faint")) for symbol in item.graph]
        return spread(graph + left, right, width)

    def _sides(self, item: Branch) -> tuple[Line, Line]:
        record, fold = item.record, ("▾" if item.unfolded else "▸") if item.children else ""
        match record:
            case Thread() if item.is_outcome:
                return _outcome(outcome_of(self._lists, record)), []
            case Thread():
                span = [(f" {len(record.sessions)} sessions {fold}".rstrip(), "muted")]
                return [_thread_mark(record), (" ", ""), *with_code(record.title, "strong")], span
            case Step() if item.is_outcome:
                return _outcome(outcome_at(self._lists, record)), []
            case Step():
                assert item.thread
                times = [(f" ×{record.times}", "muted")] if record.times > 1 else []
                text = one_line(record.text)
                if item.thread.kind == "file" and text.endswith(self._outline.title(record.session)):
                    text = "edited"
                return [_thread_mark(item.thread), (f" {text}", "")], times
            case Runs():
                return [
                    (f"{fold} {self._date(self._outline.sessions[record.sessions[0]])} {record.title}", "muted")
                ], []
            case Session():
                title = self._outline.title(record.id), "strong" if item.unfolded else ""
                count = [(f" {sum(1 for _ in self._outline.below(item.id)):>3}", "faint")] if fold else []
                return [(f"{fold} {self._date(record)} ", "muted"), title], count
        left = [_mark(record), *with_code(f" {record.title}")]
        if record.result:
            left.append((f"  {record.result}", "bad" if record.status == "unresolved" else "muted"))
        notes = {
            (f" +{item.children}", "muted"): item.children and not item.unfolded,
            (f" {record.status}", "warn"): _status(record) and not record.result,
            (" ★", "accent"): item.id in self._lists.lessons_at,
            (f" ←{len(record.also_depends_on)}", "code"): record.also_depends_on,
            (f" →{len(self._outline.dependents[item.id])}", "code"): self._outline.dependents[item.id],
        }
        return left, [note for note, applies in notes.items() if applies]

    def _date(self, session: Session) -> str:
        first = self._outline.children.get(f"session:{session.id}")
        return (first[0].timestamp[:10] if first else session.date) or "undated"

    def describe(self, page: Page, item: Branch) -> None:
        match record := item.record:
            case Thread():
                self._describe_thread(page, record)
            case Step(node=Node() as node):
                self._describe_node(page, node)
            case Step():
                self._describe_step(page, record, item.is_outcome)
            case Session():
                self._describe_session(page, record)
            case Runs():
                page.text(record.title, "strong")
                page.gap()
                titles = Counter(self._outline.title(self._outline.sessions[key].id) for key in record.sessions)
                for title, count in titles.most_common():
                    page.line([(f"{count:>3} × ", "muted"), (title, "")])
            case Node():
                if thread := next((own for own in self._threads if own.node is record), None):
                    self._describe_thread(page, thread)
                else:
                    self._describe_node(page, record)

    def _describe_thread(self, page: Page, thread: Thread) -> None:
        node, (symbol, style) = thread.node, _thread_mark(thread)
        page.text(thread.title.partition(": ")[0] if node and node.lesson else thread.title, "strong")
        count = f"{plural(sum(step.times for step in thread.steps), 'time')} in {len(thread.sessions)} sessions"
        page.text(dotted([(f"{symbol} {_THREAD_KINDS[thread.kind]}", style), (count, "muted")]))
        if node:
            page.gap()
            page.fields(
                {
                    "Error": [(node.failure_mode, "")],
                    "Cure": node.lesson or [("none is certain; below is what happened next", "muted")],
                },
                7,
            )
        page.heading("Session by session")
        for branch in step_rows(self._lists, thread, None if page.full else _STEPS_IN_BRIEF):
            page.line(self.row(branch, page.width))
        if not page.full and len(thread.steps) > _STEPS_IN_BRIEF:
            page.line([(f"┆ {len(thread.steps) - _STEPS_IN_BRIEF} earlier", "muted")])
        self._list_lessons(page, [thread.lesson] if thread.lesson else [])

    def _describe_step(self, page: Page, step: Step, is_outcome: bool) -> None:
        page.line([(self._outline.title(step.session), "strong")])
        if error := error_at(self._lists, step):
            page.text(error, lead=[("✗ ", "bad")])
        if outcome := outcome_at(self._lists, step):
            page.text(_outcome(outcome))
        if cited := (is_outcome and step.remedy) or step.cited:
            page.heading("In the session")
            draw_quotes(page, self._lists, [cited], in_context=True)

    def _describe_node(self, page: Page, node: Node) -> None:
        page.text(one_line(node.description or node.choice or node.to or node.title, _LONGEST_FIELD), "strong")
        symbol, style = _mark(node)
        scripted = node.type == "question" and node.provenance == "ai-executed"
        about = [_status(node), "not typed by you" if scripted else PROVENANCE[node.provenance], node.timestamp[:10]]
        page.text(dotted([(f"{symbol} {type_name(node.type)}", style), *((part, "muted") for part in about)]))
        page.gap()
        fields = {
            "Asked" if node.type == "decision" else "Error": "; ".join(node.evidence),
            "Instead of": "; ".join(node.alternatives),
            "Result": node.result,
            "Tried": node.hypothesis,
            "Ended as": node.failure_mode,
            "Instead": node.lesson,
            "Unless": node.could_have_worked_if.replace(NOT_EXPLORED, ""),
            "From": node.from_,
            "Trigger": node.trigger,
        }
        page.fields({label: one_line(value, _LONGEST_FIELD) for label, value in fields.items()})
        self._list_nodes(page, "← Builds on", node.also_depends_on)
        self._list_nodes(page, "→ Led to", self._outline.dependents[node.id])
        self._list_lessons(page, self._lists.lessons_at.get(node.id, []))
        self._list_nodes(page, "Steps", node.children, dated=False)
        if cited := source_of(self._lists, node):
            page.heading("In the session")
            draw_quotes(page, self._lists, [cited], in_context=True)
        elif node.file:
            page.gap()
            page.text(f"{node.file}:{node.line}", "faint")

    def _describe_session(self, page: Page, session: Session) -> None:
        key = f"session:{session.id}"
        nodes = list(self._outline.below(key))
        page.text(self._outline.title(session.id), "strong")
        about = [self._date(session), session.agent, plural(session.turn_count, "turn")] if session.date else []
        page.text(dotted((part, "muted") for part in about))
        counts = Counter(node.type for node in nodes)
        page.text(dotted((plural(count, type_name(kind)), _MARKS[kind][1]) for kind, count in counts.items()))
        if threads := [thread for thread in self._threads if session.id in thread.sessions]:
            page.heading("Threads")
        for thread in threads:
            page.line(self.row(Branch(thread.id, thread), page.width))
        self._list_lessons(page, [lesson for node in nodes for lesson in self._lists.lessons_at.get(node.id, ())])
        self._list_nodes(page, "Requests", [node.id for node in self._outline.children.get(key, ())], dated=False)
        page.gap()
        page.fields({"Folder": session.cwd, "Session": [(session.id, "faint")]})

    def _list_nodes(self, page: Page, title: str, ids: Sequence[str], *, dated: bool = True) -> None:
        nodes = [self._outline.nodes[key] for key in ids if key in self._outline.nodes]
        if nodes:
            page.heading(title)
        for node in nodes:
            date = [(f" {node.timestamp[:10]}", "faint")] if dated else []
            page.line(spread([_mark(node), (f" {node.title}", "")], date, page.width))

    def _list_lessons(self, page: Page, lessons: list[Observation]) -> None:
        if lessons:
            page.heading("★ Lessons")
        for lesson in {lesson.id: lesson for lesson in lessons}.values():
            page.text(one_line(lesson.rule, 200), lead=[state_mark(self._lists, lesson), (" ", "")])
