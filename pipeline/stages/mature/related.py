"""Links lessons that are close but not the same, so that the person sees one beside the other."""

from collections.abc import Container, Iterable

from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.records import Observation, derive
from pipeline.text.literal import one_line
from pipeline.text.relation import Relation
from pipeline.text.stance import StanceIndex

_MOST_LINKED = 5
_MOST_MOVED = 50
"""Beyond that, the index would miss some, and linking all costs little more."""
_CLOSE: tuple[Relation, ...] = ("same", "covers", "opposes", "related")


def near_any(state: State, lessons: Iterable[Observation], moved: set[str]) -> set[str]:
    """The ids of the moved lessons, and of those that relate to one or were linked to one."""
    if len(moved) > _MOST_MOVED:
        return set(state.observations)
    index: StanceIndex[str] = StanceIndex()
    for key in moved & state.observations.keys():
        for text in _texts(state.observations[key]):
            index.add(text, key)
    return moved | {o.id for o in lessons if moved.intersection(o.related) or index.relating(o.rule, *_CLOSE)}


def link_related(change: Change, only: Container[str] | None = None) -> None:
    """Among the lessons that reach the queue or have a verdict. Rejected ones come first."""
    observations = change.state.observations
    lessons = [o for o in observations.values() if (o.worthy or o.verdict != "pending") and not o.merged_into]
    lessons.sort(key=lambda o: (o.timestamp, o.rule))
    index: StanceIndex[Observation] = StanceIndex()
    rejected: StanceIndex[Observation] = StanceIndex()
    for lesson in lessons:
        if lesson.verdict == "rejected":
            for text in _texts(lesson):
                rejected.add(text, lesson)
        elif lesson.alive and not lesson.failing:
            index.add(lesson.rule, lesson)
    for lesson in (lesson for lesson in lessons if lesson.alive and (only is None or lesson.id in only)):
        indexes = (rejected,) if lesson.failing else (rejected, index)
        near = [o for own in indexes for o in own.relating(lesson.rule, *_CLOSE)]
        # Command lessons share one form of words, and are told apart by their command.
        ids = dict.fromkeys(o.id for o in near if o.id != lesson.id and o.failing == lesson.failing)
        if (related := tuple(ids)[:_MOST_LINKED]) != lesson.related:
            change.put(derive(lesson, related=related))


def _texts(lesson: Observation) -> list[str]:
    """A rejected lesson is known by what the person said too."""
    said = [cited.quote for cited in lesson.evidence[:5] if cited.source == "user" and lesson.verdict == "rejected"]
    return list(dict.fromkeys([lesson.rule, *said]))


def related_lessons(state: State, lesson: Observation) -> list[Observation]:
    return [state.observations[other] for other in lesson.related if other in state.observations]


def described(lesson: Observation) -> str:
    verdict = "" if lesson.verdict == "pending" else f" ({lesson.verdict})"
    return f"{lesson.id} “{one_line(lesson.rule, 120)}”{verdict}"
