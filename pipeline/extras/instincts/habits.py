"""Offers a habit that shows in several projects for the personal file, and lets one verdict settle it in all.

A project stores only how many others show the habit and whether it is decided: none of their names or words.
"""

import zlib

from msgspec import structs

from pipeline import clock
from pipeline.extras.instincts.library import Library, ProjectLessons
from pipeline.extras.instincts.registry import others_stamp
from pipeline.stages.propose.proposals import propose_entry
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import State
from pipeline.store.records import Observation


def offer_habits(base: KnowledgeBase) -> bool:
    """Marks this project's lessons by what the other projects hold now. Returns whether any changed."""
    state = base.state
    lessons = _open_lessons(state)
    if not lessons or base.private_cache.load("habits", str) == (stamp := _stamp(base, lessons)):
        return False
    library, offers = Library(base), _offers(state)
    marks = {lesson.id: _marks(library, lesson, offers, base.author) for lesson in lessons}
    changed = [lesson for lesson in lessons if marks[lesson.id] != (lesson.also_in, lesson.decided_elsewhere)]
    if not changed:
        base.private_cache.save("habits", stamp)
        return False
    with base.change("habits") as change:
        for lesson in changed:
            if change.state.observations.get(lesson.id) != lesson:  # a verdict came first
                continue
            also_in, decided = marks[lesson.id]
            change.put(structs.replace(lesson, also_in=also_in, decided_elsewhere=decided))
            entry = change.state.entry_of(lesson)
            own = [p for p in change.state.proposals.values() if p.entry == lesson.promoted_to]
            if entry and own and bool(also_in) != bool(lesson.also_in) and all(p.is_automatic for p in own):
                for proposal in own:
                    change.drop(proposal)
                propose_entry(change, entry)
    return True


def _is_said(lesson: Observation) -> bool:
    """A command that fails, or a chore that is often asked for, in two projects says nothing about a third."""
    if lesson.form == "repeated" and lesson.origin == "mined" and lesson.verdict == "pending":
        return False
    return not lesson.failing and any(cited.source == "user" and not cited.weak for cited in lesson.evidence)


def _open_lessons(state: State) -> list[Observation]:
    """Those that may be offered, and those whose marks may have to go."""
    return [
        lesson
        for lesson in state.observations.values()
        if lesson.alive and (lesson.also_in or lesson.decided_elsewhere or (lesson.worthy and _is_said(lesson)))
    ]


def _offers(state: State) -> dict[str | None, set[str]]:
    """For each entry, the states of its proposals for the personal file."""
    offers: dict[str | None, set[str]] = {}
    for proposal in state.proposals.values():
        if proposal.prompted_by == "promotion":
            offers.setdefault(proposal.entry, set()).add(proposal.state)
    return offers


def _stamp(base: KnowledgeBase, lessons: list[Observation]) -> str:
    own = [(o.id, o.rule, o.verdict, o.worthy, o.covered_by, o.also_in, o.decided_elsewhere) for o in lessons]
    return f"{clock.day()} {base.state.reviewed} {others_stamp(base)} {zlib.crc32(ascii(own).encode())}"


def _marks(library: Library, lesson: Observation, offers: dict[str | None, set[str]], author: str) -> tuple[int, bool]:
    """In how many other projects it shows, and whether it was decided in one of them."""
    rule = library.own.rule(lesson)
    if offers.get(lesson.promoted_to) == {"rejected"}:
        return 0, False
    if lesson.verdict != "pending":
        return lesson.also_in, False
    if library.rejected_as_habit(rule):
        return 0, True
    if lesson.id not in library.own.ids or lesson.covered_by or not _is_said(lesson) or library.is_opposed(rule):
        return 0, False
    # The same words, read by two knowledge bases, were said once.
    events = {cited.event for cited in lesson.evidence}
    alike = [
        (holder, other)
        for holder, other in library.alike(rule)
        if _is_said(other) and not events.issuperset(cited.event for cited in other.evidence)
        if not events.issubset(cited.event for cited in other.evidence)
    ]
    if any(_offers(holder.state).get(other.promoted_to) == {"rejected"} for holder, other in alike):
        return 0, False
    if any(_is_in_hand(holder, other, author) for holder, other in alike):
        return 0, True
    return len({holder.project.id for holder, _ in alike}), False


def _is_in_hand(holder: ProjectLessons, lesson: Observation, author: str) -> bool:
    """Snoozed as a habit, or accepted with its diff still waiting. Once that is written, the file itself says it."""
    accepted = lesson.verdict == "accepted" and lesson.verdict_by == author
    waits = accepted and "pending" in _offers(holder.state).get(lesson.promoted_to, ())
    return waits or bool(lesson.also_in and lesson.snoozed_until > clock.day())
