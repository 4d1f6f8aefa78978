"""Stages the markers of a running session without a whole run, and tells what a session has captured."""

from pipeline.errors import ForgeError
from pipeline.stages.harvest.collect import collect
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.harvest.history import History
from pipeline.stages.lessons.merge import stage_added, with_more_evidence
from pipeline.stages.mining.markers import NOTE, is_marker, marker_lessons
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import State
from pipeline.store.records import Observation
from pipeline.text.literal import one_line


def capture(base: KnowledgeBase, selection: Selection) -> None:
    """Read what is new and stage its markers. Everything else in it waits in the ledger for the next run."""
    base.refresh()
    candidates = marker_lessons(History(collect(base, selection, lambda done, total: None).batches))
    if not candidates:
        return
    with base.change("capture") as change:
        known = dict(change.state.observations)
        for candidate, staged in zip(candidates, stage_added(change, candidates, "mined"), strict=True):
            # Only a run sees all of a known lesson's evidence, so here it may gain a quote and no more;
            # and not even that if the agent merely echoes the person's rule.
            lesson = known.setdefault(staged.observation.id, staged.observation)
            known[lesson.id] = change.put(with_more_evidence(lesson, candidate.evidence) if lesson.category else lesson)
    base.write_views()


def catch_up(base: KnowledgeBase, prefix: str) -> str:
    """Capture what is new, and return the id of the session that starts with `prefix`; for "", the latest one."""
    capture(base, Selection())
    read = base.ledger.progress().values()
    own = [known for known in read if known.source.session.startswith(prefix)]
    sessions = {known.source.session for known in own}
    if prefix and len(sessions) != 1:
        count = f"{len(sessions)} sessions of this project start" if own else "No session of this project starts"
        raise ForgeError(f"{count} with {one_line(prefix, 60)}. Give --session a full id.")
    return max(own, key=lambda known: known.source.ended).source.session if own else ""


def captured(state: State, session: str | None) -> list[Observation]:
    """The markers and notes of one session, or of all for None."""
    return [
        lesson
        for lesson in state.observations.values()
        if (is_marker(lesson) or lesson.origin == NOTE)
        and not lesson.merged_into
        and (session is None or (session and session in (lesson.session_id, *lesson.sessions)))
    ]
