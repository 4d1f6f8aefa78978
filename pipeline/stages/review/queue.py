"""The lists that a person reviews."""

import heapq

from pipeline import clock
from pipeline.store.journal import State
from pipeline.store.records import Observation, number

SHORT_QUEUE = 20
_SHORT_QUEUE_OF_A_MODEL = 30


def is_undecided(observation: Observation, author: str) -> bool:
    """Somebody else's accept, as arrives by clone, decides nothing for this person."""
    return observation.alive and (observation.verdict == "pending" or observation.verdict_by != author)


def is_snoozed(observation: Observation, today: str) -> bool:
    return observation.snoozed_until > today


def shown_rule(lesson: Observation) -> str:
    """A lead in the person's words is shown as the quote that it is."""
    return f"“{lesson.rule}”" if lesson.needs_edit and lesson.provenance == "user" else lesson.rule


def _rank(observation: Observation) -> tuple[bool, float, int]:
    return observation.needs_edit, -observation.score, number(observation.id)


def undecided(state: State, author: str) -> list[Observation]:
    """Every lesson without a verdict, best first."""
    return sorted((o for o in state.observations.values() if is_undecided(o, author)), key=_rank)


def _worthy(state: State, author: str, *, or_unsure: bool = False) -> list[Observation]:
    today = clock.day()
    return [
        observation
        for observation in state.observations.values()
        if (observation.worthy or (or_unsure and observation.unsure))
        and not (observation.covered_by or observation.outdated or observation.decided_elsewhere)
        and is_undecided(observation, author)
        and not is_snoozed(observation, today)
    ]


def short_queue(state: State, author: str) -> list[Observation]:
    """The undecided lessons that are worth a person's time, best first."""
    best = heapq.nsmallest(_SHORT_QUEUE_OF_A_MODEL, _worthy(state, author), key=_rank)
    return best[:SHORT_QUEUE] + [lesson for lesson in best[SHORT_QUEUE:] if lesson.origin == "distilled"]


def second_tier(state: State, author: str) -> list[Observation]:
    """A model's lessons that it was unsure of, or that the short queue has no room for. They are shown folded."""
    shown = {lesson.id for lesson in short_queue(state, author)}
    lessons = _worthy(state, author, or_unsure=True)
    return sorted((o for o in lessons if o.origin == "distilled" and o.id not in shown), key=_rank)


def stale_queue(state: State, author: str) -> list[Observation]:
    """Stale lessons that were ever worth the queue; a first run over old history offers no others."""
    return sorted((o for o in _worthy(state, author) if o.stale and not o.promoted), key=_rank)


def snoozed(state: State) -> list[Observation]:
    today = clock.day()
    return sorted((o for o in state.observations.values() if o.alive and is_snoozed(o, today)), key=_rank)


def rejected(state: State) -> list[Observation]:
    return sorted((o for o in state.observations.values() if o.verdict == "rejected"), key=_rank)
