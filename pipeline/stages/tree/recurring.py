"""A dead end for each failure that came up in several sessions. The miner has grouped them and found their remedies."""

import re

from msgspec import structs

from pipeline.stages.tree.session_nodes import DETAIL, TITLE
from pipeline.store.journal import State
from pipeline.store.nodes import RECURRING
from pipeline.store.records import NOT_EXPLORED, Evidence, Node, Observation
from pipeline.text.brief import brief_error
from pipeline.text.literal import code_span, one_line, plural


def failed_calls(lesson: Observation) -> list[Evidence]:
    calls = [cited for cited in lesson.evidence if cited.source == "ai-executed" and cited.event]
    return sorted(calls, key=lambda cited: (cited.timestamp, cited.event))


def recurring_failures(state: State) -> dict[str, Observation]:
    """The lessons about such failures, by the key of their node, which names the first failed call."""
    found: dict[str, Observation] = {}
    for lesson in state.observations.values():
        if lesson.failing and not lesson.merged_into and not lesson.hidden:
            calls = failed_calls(lesson)
            if len({cited.session for cited in calls}) > 1:
                found.setdefault(f"{RECURRING}{calls[0].event}", lesson)
    return found


def _subject(lesson: Observation, calls: list[Evidence]) -> str:
    """A model may give a path or an option as what is failing, so it counts only where it stands as a command."""
    program = re.escape(lesson.failing.partition(" ")[0])
    as_command = re.compile(rf"(?:^|[;&|(\n]|--|exec|run|=\S+) *(?:\S*/)?{program}(?<!/)(?!\S)")
    ran = [as_command.search(cited.quote) for cited in calls]
    if not any(ran):
        return "A command fails"
    return f"{code_span(lesson.failing)} {'fails' if all(ran) else 'and others fail'}"


def recurring_node(key: str, lesson: Observation) -> Node:
    """Without an id. It stands where the failure first came up."""
    calls = failed_calls(lesson)
    first, error = calls[0], lesson.context
    # Without a certain remedy, the miner's wording names the cause; with one, it leads with the cure.
    title = lesson.rule.rstrip(".") if lesson.needs_edit else f"{_subject(lesson, calls)}: {brief_error(error)}"
    node = Node(
        id="N0",
        key=key,
        type="dead_end",
        title=one_line(title, 2 * TITLE),
        provenance="ai-executed",
        timestamp=first.timestamp,
        session_id=first.session,
        file=first.file,
        line=first.line,
        status="unresolved",
        hypothesis=lesson.failing,
        failure_mode=error,
        result=f"failed {plural(len(calls), 'time')} in {len({cited.session for cited in calls})} sessions",
        could_have_worked_if=NOT_EXPLORED,
    )
    if lesson.remedies and not lesson.needs_edit:
        node = structs.replace(node, status="resolved", lesson=one_line(lesson.rule, DETAIL))
    return node
