"""The rows and the detail of the Tree pane."""

from collections import Counter
from collections.abc import Sequence

from insight_forge_tui.drawing.lesson import PROVENANCE, state_mark
from insight_forge_tui.drawing.lines import Line, Span, dotted, spread, width_of, with_code, wrap
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.outcomes import STEPS_COMPARED, incidents, summary_of
from pipeline.stages.review.retries import FailureOutcome
from pipeline.stages.review.thread_graph import THREAD_MARKS, step_rows
from pipeline.stages.review.threads import Step, Thread
from pipeline.stages.review.tree_outline import Branch, Runs, TreeOutline, source_of
from pipeline.stages.review.wording import kind_name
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


def _mark(node: Node) -> Span:
    symbol, style = _MARKS[node.type]
    return symbol, "bad" if node.type == "experiment" and node.status == "unresolved" else style


def _thread_mark(thread: Thread) -> Span:
    return THREAD_MARKS[thread.kind], _GRAPH_STYLES[THREAD_MARKS[thread.kind]]


def _outcome(outcome: FailureOutcome | None, then: str = "", *, detailed: bool = True) -> Line:
    if outcome is None and not then:
        return [("○ no later command of that turn was seen to pass", "muted")]
    outcome = outcome or FailureOutcome("went on with", then)
    mark, style = ("✓ ", "good") if outcome.cure else ("→ ", "muted")
    detail = f": {outcome.detail}" if outcome.detail and detailed else ""
    return [(mark, style), *with_code(outcome.how, "good" if outcome.cure else ""), (detail, "muted")]


def _times(step: Step) -> Line:
    return [(f" ×{step.times}", "muted")] if step.times > 1 else []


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

    def rows(self, item: Branch, width: int) -> list[Line]:
        """A failure's title may take a second line, since its error comes last."""
        if not isinstance(item.record, Thread) or item.record.kind != "failure" or item.is_outcome or item.graph:
            return [self.row(item, width)]
        (mark, gap, *title), right = self._sides(item)
        first, *others = wrap(title, width - 2 - width_of(right) - 1, 2)
        return [spread([mark, gap, *first], right, width), *([("│ ", "faint"), *line] for line in others)]

    def _title(self, thread: Thread) -> Line:
        if thread.kind != "failure":
            return with_code(thread.title)
        subject, colon, error = summary_of(self._lists, thread).title.partition(": ")
        return [*with_code(subject, "strong"), (colon + error, "")]

    def _usual_outcome(self, thread: Thread) -> Line:
        """With an example, unless its words say what changed."""
        if self._lists.history is None:
            return [("…", "faint")]
        _, outcome, sessions, then = summary_of(self._lists, thread)
        if outcome is None:
            return _outcome(None, then)
        seen = plural(sessions, "session")
        if len(thread.steps) > STEPS_COMPARED:
            seen = f"{sessions} of the last {STEPS_COMPARED} sessions"
        line = _outcome(outcome, detailed=outcome.how in ("worked", "next passed", "next ran"))
        return [*line, (f" · seen in {seen}", "faint")]

    def _sides(self, item: Branch) -> tuple[Line, Line]:
        record, fold = item.record, ("▾" if item.unfolded else "▸") if item.children else ""
        match record:
            case Thread() if item.is_outcome:
                return self._usual_outcome(record), []
            case Thread():
                span = [(f" {len(record.sessions):>2} sessions {fold}".rstrip(), "muted")]
                return [_thread_mark(record), (" ", ""), *self._title(record)], span
            case Step() if item.thread and item.thread.kind == "failure":
                (incident,) = incidents(self._lists, item.thread, [record])
                if item.is_outcome:
                    return _outcome(incident.outcome, incident.then), []
                return [_thread_mark(item.thread), (f" {incident.command}", "")], _times(record)
            case Step():
                assert item.thread
                text = one_line(record.text)
                if item.thread.kind == "file" and text.endswith(self._outline.title(record.session)):
                    text = "edited"
                return [_thread_mark(item.thread), (f" {text}", "")], _times(record)
            case Runs():
                return [
                    (f"{fold} {self._date(self._outline.sessions[record.sessions[0]])} {record.title}", "muted")
                ], []
            case Session():
                title = self._outline.title(record.id), "strong" if item.unfolded else ""
                count = [(f" {sum(1 for _ in self._outline.below(item.id)):>3}", "faint")] if fold else []
                return [(f"{fold} {self._date(record)} ", "muted"), title], count
        if thread := self._thread_of(record):
            return self._sides(Branch(item.id, thread))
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

    def _thread_of(self, node: Node) -> Thread | None:
        return next((own for own in self._threads if own.node is node), None) if node.type == "dead_end" else None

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
                self._describe_step(page, record, item)
            case Session():
                self._describe_session(page, record)
            case Runs():
                page.text(record.title, "strong")
                page.gap()
                titles = Counter(self._outline.title(self._outline.sessions[key].id) for key in record.sessions)
                for title, count in titles.most_common():
                    page.line([(f"{count:>3} × ", "muted"), (title, "")])
            case Node():
                if thread := self._thread_of(record):
                    self._describe_thread(page, thread)
                else:
                    self._describe_node(page, record)

    def _describe_thread(self, page: Page, thread: Thread) -> None:
        symbol, style = _thread_mark(thread)
        page.text([(text, f"strong {own}") for text, own in self._title(thread)])
        count = f"{plural(sum(step.times for step in thread.steps), 'time')} in {len(thread.sessions)} sessions"
        page.text(dotted([(f"{symbol} {_THREAD_KINDS[thread.kind]}", style), (count, "muted")]))
        if thread.kind == "failure":
            page.gap()
            page.text(self._usual_outcome(thread))
        if thread.lesson and not thread.lesson.needs_edit and thread.lesson.rule != thread.title:
            page.text(one_line(thread.lesson.rule, _LONGEST_FIELD), lead=[("★ ", "accent")])
        page.heading("Session by session")
        for branch in step_rows(self._lists, thread, None if page.full else _STEPS_IN_BRIEF):
            page.line(self.row(branch, page.width))
        if not page.full and len(thread.steps) > _STEPS_IN_BRIEF:
            page.line([(f"┆ {len(thread.steps) - _STEPS_IN_BRIEF} earlier", "muted")])

    def _describe_step(self, page: Page, step: Step, item: Branch) -> None:
        page.line([(self._outline.title(step.session), "strong")])
        if item.thread and item.thread.kind == "failure":
            (incident,) = incidents(self._lists, item.thread, [step])
            page.text([(incident.error, "")], lead=[("✗ ", "bad")])
            page.text(_outcome(incident.outcome, incident.then))
        if cited := (item.is_outcome and step.remedy) or step.cited:
            page.heading("In the session")
            draw_quotes(page, self._lists, [cited], in_context=True)

    def _describe_node(self, page: Page, node: Node) -> None:
        page.text(one_line(node.description or node.choice or node.to or node.title, _LONGEST_FIELD), "strong")
        symbol, style = _mark(node)
        scripted = node.type == "question" and node.provenance == "ai-executed"
        about = [_status(node), "not typed by you" if scripted else PROVENANCE[node.provenance], node.timestamp[:10]]
        page.text(dotted([(f"{symbol} {kind_name(node.type)}", style), *((part, "muted") for part in about)]))
        page.gap()
        fields = {
            "Asked" if node.type == "decision" else "Error": "; ".join(node.evidence),
            "Instead of" if node.choice or node.status == "resolved" else "Between": "; ".join(node.alternatives),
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
        if about:
            page.text(dotted((part, "muted") for part in about))
        counts = Counter(node.type for node in nodes)
        page.text(dotted((plural(count, kind_name(kind)), _MARKS[kind][1]) for kind, count in counts.items()))
        if threads := [thread for thread in self._threads if session.id in thread.sessions]:
            page.heading("Threads")
        for thread in threads:
            page.line(self.row(Branch(thread.id, thread), page.width))
        lessons = (lesson for node in nodes for lesson in self._lists.lessons_at.get(node.id, ()))
        self._list_lessons(page, [lesson for lesson in lessons if not lesson.needs_edit])
        self._list_nodes(page, "Requests", [node.id for node in self._outline.children.get(key, ())], dated=False)
        page.gap()
        page.fields({"Folder": session.cwd, "Session": [(session.id, "faint")] if session.id else ""})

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
