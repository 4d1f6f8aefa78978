"""The conversation around a quote, from the ledger."""

from typing import Literal, NamedTuple

from pipeline.stages.harvest.history import History
from pipeline.store.events import Action, Break, Call, Event, Marker, Reply, Turn
from pipeline.store.records import Evidence


class Moment(NamedTuple):
    speaker: Literal["you", "agent", "command", "action"]
    text: str
    detail: str = ""
    """A command's outcome and error."""
    cited: bool = False


def moment(event: Event, *, cited: bool = False) -> Moment:
    match event:
        case Turn():
            return Moment("you", event.text, f"asked: {event.question}" if event.question else "", cited)
        case Reply() | Marker():
            return Moment("agent", event.text, "", cited)
        case Call():
            return Moment(
                "command", event.command, f"{event.status}: {event.error}" if event.error else event.status, cited
            )
        case Action():
            return Moment("action", f"{event.kind} {event.detail}", "declined" if event.declined else "", cited)
        case Break():
            return Moment("action", "you interrupted" if event.kind == "interrupt" else "you rewound", "", cited)


def conversation(history: History, quote: Evidence, before: int = 2, after: int = 1) -> list[Moment]:
    """Empty if the quote has no ledger event, as with a note."""
    place = history.places.get(quote.event)
    if place is None:
        return []
    events = place.transcript.events[max(0, place.position - before) : place.position + 1 + after]
    return [moment(event, cited=event.id == quote.event) for event in events]
