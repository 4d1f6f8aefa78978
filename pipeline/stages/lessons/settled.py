"""Which candidates a run can leave where the last one placed them."""

from collections import Counter
from collections.abc import Iterable

from pipeline.stages.lessons.matching import WordingIndex, wordings_of
from pipeline.stages.mining.candidate import Candidate
from pipeline.store.journal import State
from pipeline.store.records import Observation


def settled_homes(
    state: State, candidates: list[Candidate], changed: set[str], reviewed: set[str], homes: dict[str, str]
) -> dict[str, str]:
    """The candidates that stay with their lesson: nothing in it has changed, and nothing like it."""
    members = Counter(homes.values())
    alone = [c for c in candidates if c.key in changed and members[homes.get(c.key, "")] == 1]
    moved = changed.difference(c.key for c in alone if _stands_as(state, homes[c.key], c))
    wordings, decided = WordingIndex(), WordingIndex()
    for candidate in candidates:
        if candidate.key in moved and candidate.worthy and not candidate.failing:
            wordings.add(candidate.rule, candidate.key)
    for text, key in decided_wordings(state):
        decided.add(text, key)
    for c in candidates:
        if not c.failing and (wordings.repeating(c.rule) or set(decided.repeating(c.rule)) - {homes.get(c.key)}):
            moved.add(c.key)
    if reviewed:
        versions = (state.observations, state.as_digested().observations)
        events = quoted_events(own[key] for own in versions for key in reviewed & own.keys())
        moved.update(may_quote(state, events, candidates, homes))
    unsettled = reviewed.union(homes[key] for key in moved if key in homes)
    return {key: home for key, home in homes.items() if home not in unsettled and home in state.observations}


def decided_wordings(state: State) -> set[tuple[str, str]]:
    return {(text, o.id) for o in state.observations.values() if not o.untouched for text in wordings_of(o)}


def may_quote(state: State, events: set[str], candidates: list[Candidate], homes: dict[str, str]) -> list[str]:
    """The keys of the candidates that may quote these events, as far as their lessons tell."""
    lessons = state.observations.values()
    others = {
        o.id: o for o in lessons if o.origin == "mined" and not o.dropped and events.isdisjoint(quoted_events([o]))
    }
    return [c.key for c in candidates if not (home := others.get(homes.get(c.key, ""))) or _is_echo(c, home)]


def _is_echo(candidate: Candidate, lesson: Observation) -> bool:
    """An agent's marker or note that repeats a rule. The lesson does not hold its quotes."""
    return bool(candidate.category) and (candidate.category, candidate.provenance) != (
        lesson.category,
        lesson.provenance,
    )


def quoted_events(lessons: Iterable[Candidate | Observation]) -> set[str]:
    return {cited.event for lesson in lessons for cited in lesson.evidence}


def _stands_as(state: State, home: str, candidate: Candidate) -> bool:
    lesson = state.observations.get(home)
    return (
        lesson is not None and lesson.untouched and (lesson.rule, lesson.worthy) == (candidate.rule, candidate.worthy)
    )
