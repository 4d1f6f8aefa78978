"""The parts of conversations that an evidence page shows for one lesson."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pipeline.agents.registry import title_of
from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.review.context import Moment, moment
from pipeline.store.events import Turn
from pipeline.store.records import Evidence, Observation

Role = Literal["evidence", "worked", "against"]
_BEFORE, _AFTER = 3, 2
_SPEAKERS: dict[str, Literal["you", "agent", "command"]] = {"ai-suggested": "agent", "ai-executed": "command"}


class Highlight(NamedTuple):
    quote: str
    role: Role


class PageMessage(NamedTuple):
    moment: Moment
    time: str
    line: int
    highlights: list[Highlight]
    skipped: int = 0
    """How many steps were left out just before it."""
    weak: bool = False


@dataclass
class Excerpt:
    title: str
    file: str
    messages: list[PageMessage] = field(default_factory=list)


def excerpts_for(history: History, lesson: Observation) -> list[Excerpt]:
    """One for each transcript that is quoted, oldest first."""
    roles: dict[Role, tuple[Evidence, ...]] = {
        "evidence": lesson.evidence,
        "worked": lesson.remedies,
        "against": lesson.all_against,
    }
    quoted: dict[Transcript, dict[int, list[Highlight]]] = {}
    found = []
    for role, quotes in roles.items():
        for cited in dict.fromkeys(quotes):
            highlight = Highlight(cited.quote, role)
            if place := history.places.get(cited.event):
                quoted.setdefault(place.transcript, {}).setdefault(place.position, []).append(highlight)
            else:
                alone = Moment(_SPEAKERS.get(cited.source, "you"), cited.quote)
                message = PageMessage(alone, cited.timestamp, cited.line, [highlight])
                found.append(Excerpt("Recorded without its conversation", cited.file, [message]))
    found += [_excerpt(transcript, highlights) for transcript, highlights in quoted.items()]
    return sorted(found, key=lambda excerpt: excerpt.messages[0].time)


def _excerpt(transcript: Transcript, highlights: dict[int, list[Highlight]]) -> Excerpt:
    events, source = transcript.events, transcript.source
    shown = {near for at in highlights for near in range(max(0, at - _BEFORE), min(len(events), at + _AFTER + 1))}
    request = None
    for position, event in enumerate(events[: max(highlights) + 1]):
        if position in highlights and request is not None:
            shown.add(request)  # what the agent was working on
        if isinstance(event, Turn):
            request = position
    agent = title_of(source.agent)
    excerpt = Excerpt(f"{agent} subagent" if source.subagent else agent, source.name)
    previous = -1
    for position in sorted(shown):
        event = events[position]
        weak = isinstance(event, Turn) and event.weak
        own = highlights.get(position, [])
        excerpt.messages.append(PageMessage(moment(event), event.time, event.line, own, position - previous - 1, weak))
        previous = position
    return excerpt
