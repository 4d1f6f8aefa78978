"""A person's verdicts on lessons. Each is one undoable change; none of them touches an instruction file."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from msgspec import structs

from pipeline import clock
from pipeline.errors import ForgeError
from pipeline.stages.lessons.merge import with_evidence
from pipeline.stages.mature.conflicts import contested
from pipeline.stages.mature.entries import crystallize, refreshed
from pipeline.stages.propose.proposals import propose_entry
from pipeline.stages.review.lookup import find, find_lesson
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.records import Entry, Observation, Proposal, Verdict

DEFAULT_SNOOZE_DAYS = 14


@dataclass(frozen=True)
class Outcome:
    message: str
    proposals: tuple[str, ...] = ()
    """Ids of proposals that now await the person."""


def deciding(base: KnowledgeBase, action: str) -> AbstractContextManager[Change]:
    """An undoable change to what is stored. In the wrong folder, it does not leave an empty knowledge base behind."""
    if not (base.state.seq or base.refresh().seq):
        raise ForgeError(f"Nothing has been read in {base.project.root}. Start with `insight-forge run`.")
    return base.change(action, undoable=True)


def accept_lesson(base: KnowledgeBase, lesson_id: str) -> Outcome:
    """Make a lesson a rule and propose it. Nothing is applied. An idea is only marked as adopted."""
    with deciding(base, "accept") as change:
        lesson = find_lesson(change.state, lesson_id)
        if lesson.is_idea:
            change.put(_decided(change, lesson, "accepted"))
            change.label = f"Adopted {lesson.id}"
            return Outcome(f"{change.label}.")
        require_uncontested(change.state, lesson)
        entry = endorse(change, lesson)
        proposals = propose_entry(change, entry)
        change.label = f"Accepted {lesson.id}"
    if not proposals:
        return Outcome(f"{change.label}; your instruction files already say it.")
    return with_diffs(change.label, proposals)


def with_diffs(done: str, proposals: Sequence[Proposal]) -> Outcome:
    """What was done, and which diffs wait because of it."""
    if not proposals:
        return Outcome(f"{done}.")
    files = " and ".join(dict.fromkeys(proposal.target for proposal in proposals))
    waiting = f"A diff to {files} awaits" if len(proposals) == 1 else f"{len(proposals)} diffs to {files} await"
    return Outcome(f"{done}. {waiting} your accept.", tuple(proposal.id for proposal in proposals))


def reject(base: KnowledgeBase, ids: Sequence[str]) -> Outcome:
    """Reject lessons, with their entries and proposals, or just the named proposals."""
    with deciding(base, "reject") as change:
        named = []
        for record in [find(change.state, typed) for typed in ids]:
            if isinstance(record, Proposal):
                require_pending(record)
                change.put(structs.replace(record, state="rejected", decided=clock.stamp()))
            else:
                withdraw(change, record := find_lesson(change.state, record.id))
            named.append(record.id)
        change.label = f"Rejected {', '.join(named)}"
    applied = _applied_targets(change, named)
    return Outcome(f"{change.label}." + (f" Its rule stays in {applied[0]} until you remove it." if applied else ""))


def snooze(base: KnowledgeBase, ids: Sequence[str], days: int = DEFAULT_SNOOZE_DAYS) -> Outcome:
    with deciding(base, "snooze") as change:
        lessons = [find_lesson(change.state, typed) for typed in ids]
        for lesson in lessons:
            change.put(structs.replace(lesson, snoozed_until=clock.day(days)))
        named = ", ".join(lesson.id for lesson in lessons)
        change.label = f"Snoozed {named} until {clock.day(days)}" if days else f"Woke {named}"
    return Outcome(f"{change.label}.")


def keep(base: KnowledgeBase, lesson_id: str) -> Outcome:
    """Leave a lesson, or put it back, in staging: undecided, awake and no longer stale."""
    with deciding(base, "keep") as change:
        lesson = find_lesson(change.state, lesson_id)
        revived = structs.replace(lesson, verdict="pending", hidden=False, snoozed_until="")
        change.put(structs.replace(revived, stale=False, kept_on=clock.day()))
        change.label = f"Kept {lesson.id}"
    return Outcome(f"{change.label}.")


def merge(base: KnowledgeBase, ids: Sequence[str]) -> Outcome:
    """Make several lessons one, under the first one's wording."""
    with deciding(base, "merge") as change:
        kept, *others = {(lesson := find_lesson(change.state, typed)).id: lesson for typed in ids}.values()
        if not others:
            raise ForgeError("Merging needs two or more different lessons.")
        for other in others:
            _drop_entry(change, other)
            change.put(structs.replace(other, merged_into=kept.id, promoted_to=None, crystallized_via=None))
        quotes = [cited for lesson in (kept, *others) for cited in lesson.evidence]
        best = {"score": max(o.score for o in (kept, *others)), "worthy": any(o.worthy for o in (kept, *others))}
        pinned = tuple(sorted({*kept.pinned, "rule"}))
        put_lesson(change, with_evidence(structs.replace(kept, pinned=pinned, **best), quotes))
        change.label = f"Merged {', '.join(other.id for other in others)} into {kept.id}"
    return Outcome(f"{change.label}.")


def drop_quote(base: KnowledgeBase, lesson_id: str, quote_key: str) -> Outcome:
    """Take a wrong quote, named by its `Evidence.key`, out of a lesson for good."""
    with deciding(base, "drop-quote") as change:
        lesson = find_lesson(change.state, lesson_id)
        if quote_key not in {cited.key for cited in lesson.evidence}:
            raise ForgeError(f"{lesson.id} no longer has that quote.")
        if len(lesson.evidence) == 1:
            raise ForgeError(f"That is the only quote of {lesson.id}. Reject the lesson instead.")
        put_lesson(
            change, with_evidence(structs.replace(lesson, dropped=(*lesson.dropped, quote_key)), lesson.evidence)
        )
        change.label = f"Dropped a quote from {lesson.id}"
    return Outcome(f"{change.label}.")


def endorse(change: Change, lesson: Observation) -> Entry:
    """Record the person's accept, which is itself a closure signal."""
    if lesson.needs_edit:
        cure = f"Edit its wording first: insight-forge edit {lesson.id}"
        raise ForgeError(f"{lesson.id} {why_unusable(lesson)}. {cure}")
    lesson = _decided(change, lesson, "accepted")
    if lesson.provenance == "ai-suggested":
        lesson = structs.replace(lesson, provenance="user-revised")
    entry = change.state.entry_of(lesson)
    if entry is None:
        return crystallize(change, lesson, "verbal-affirmation", "You accepted it in review.")
    change.put(lesson)
    return change.put(structs.replace(refreshed(entry, lesson), hidden=False))


def why_unusable(lesson: Observation) -> str:
    """What is wrong with a lesson that needs rewording, as the rest of a sentence about it."""
    if lesson.form == "failed-command":
        return "names a failure, but not what to do instead"
    return "is a quote that cannot stand alone as a rule"


def withdraw(change: Change, lesson: Observation) -> None:
    _drop_entry(change, lesson)
    change.put(structs.replace(_decided(change, lesson, "rejected"), promoted_to=None, crystallized_via=None))


def put_lesson(change: Change, lesson: Observation) -> None:
    change.put(lesson)
    if entry := change.state.entry_of(lesson):
        change.put(refreshed(entry, lesson))


def require_uncontested(state: State, lesson: Observation) -> None:
    if conflict := contested(state).get(lesson.id):
        raise ForgeError(f"{lesson.id} is one side of conflict {conflict.id}. Resolve that first.")


def require_pending(proposal: Proposal) -> None:
    if proposal.state != "pending":
        raise ForgeError(f"{proposal.id} is already {proposal.state}. `insight-forge undo` takes a verdict back.")


def _decided(change: Change, lesson: Observation, verdict: Verdict) -> Observation:
    return structs.replace(lesson, verdict=verdict, verdict_by=change.author, snoozed_until="", hidden=False)


def _drop_entry(change: Change, lesson: Observation) -> None:
    if entry := change.state.entry_of(lesson):
        change.drop(entry)
        for proposal in list(change.state.proposals.values()):
            if proposal.entry == entry.id and proposal.state == "pending":
                change.drop(proposal)


def _applied_targets(change: Change, lesson_ids: list[str]) -> list[str]:
    entries = {lesson.promoted_to for typed in lesson_ids if (lesson := change.base.observations.get(typed))}
    return [p.target for p in change.state.proposals.values() if p.entry in entries and p.state == "applied"]
