"""Corrects the lessons after transcripts that an older reader took in have been read again."""

from msgspec import structs

from pipeline.stages.harvest.history import History
from pipeline.stages.lessons.rebuild import discard_derived
from pipeline.stages.mature.conflicts import drop_conflict
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.events import READER_VERSION, Turn
from pipeline.store.records import Evidence, Observation


def withdraw_misread(base: KnowledgeBase) -> int:
    """Quotes that prove not to be the person's become weak. Returns the number of lessons that rested on some."""
    progress = base.ledger.progress().values()
    stamp = f"{READER_VERSION} {sum(read.cursor.reader < READER_VERSION for read in progress)}"
    if base.state.facts.read == stamp:
        return 0
    files = {read.source.name for read in progress if read.cursor.reader == READER_VERSION}
    with base.change("run") as change:
        change.state.facts.read = stamp
        if not change.state.observations:
            return 0
        history = History(base.ledger.batches())
        misread = {}
        for lesson in change.state.observations.values():
            evidence = tuple(_checked(cited, history) if cited.file in files else cited for cited in lesson.evidence)
            if evidence != lesson.evidence:
                misread[lesson.id] = structs.replace(lesson, evidence=evidence)
        _correct(change, misread)
    return len(misread)


def _checked(cited: Evidence, history: History) -> Evidence:
    if cited.source != "user" or not cited.line:  # a note has no line
        return cited
    place = history.places.get(cited.event)
    typed = place is not None and not (isinstance(place.event, Turn) and place.event.scripted)
    return cited if typed else structs.replace(cited, weak=True)


def _correct(change: Change, misread: dict[str, Observation]) -> None:
    """A lesson that the person has not touched is dropped, and the run derives what is left of it afresh."""
    baseless = {key for key, lesson in misread.items() if all(cited.weak for cited in lesson.evidence)}
    for key, lesson in misread.items():
        unfounded = key in baseless and lesson.verdict == "pending" and not lesson.pinned
        change.put(structs.replace(lesson, worthy=False) if unfounded else lesson)
    for conflict in list(change.state.conflicts.values()):
        if conflict.resolution is None and baseless & {conflict.old.observation, conflict.new.observation}:
            drop_conflict(change, conflict, "one side was not in your words")
    discard_derived(change, misread)
