"""The ledger as the later stages see it: every event once, in its session, with rewinds marked."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from msgspec import structs

from pipeline.store.events import Batch, Break, Call, Event, Source, Turn
from pipeline.store.records import QUOTE_LIMIT, Evidence, Provenance

_LONGEST_QUEUE = 50


@dataclass(eq=False)
class Transcript:
    source: Source
    size: int = 0
    events: list[Event] = field(default_factory=list)

    @cached_property
    def turns(self) -> list[Turn]:
        return [event for event in self.events if type(event) is Turn]

    @cached_property
    def calls(self) -> list[Call]:
        return [event for event in self.events if type(event) is Call]

    def cite(self, event: Event, quote: str, source: Provenance) -> Evidence:
        return Evidence(
            event=event.id,
            session=self.source.session,
            file=self.source.name,
            line=event.line,
            quote=quote[:QUOTE_LIMIT],
            source=source,
            timestamp=event.time,
            weak=isinstance(event, Turn) and event.weak,
        )


class Place(NamedTuple):
    transcript: Transcript
    position: int

    @property
    def event(self) -> Event:
        return self.transcript.events[self.position]


class History:
    def __init__(self, batches: list[Batch]) -> None:
        self.transcripts = _assemble(batches)
        """Oldest first."""

    @classmethod
    def of_turns(cls, batches: list[Batch]) -> "History":
        """With only what the person did, which is much quicker to put together."""
        own = (Turn, Break)
        return cls([structs.replace(b, events=[event for event in b.events if type(event) in own]) for b in batches])

    def updated(self, batches: list[Batch]) -> "History":
        """A new history, in which the sessions of these batches are as the batches have them."""
        history, sessions = History(batches), {batch.source.session for batch in batches}
        kept = [transcript for transcript in self.transcripts if transcript.source.session not in sessions]
        history.transcripts = sorted(kept + history.transcripts, key=_age)
        return history

    @cached_property
    def sessions(self) -> dict[str, list[Transcript]]:
        """Oldest first; a session's subagents follow its own transcripts."""
        sessions: dict[str, list[Transcript]] = {}
        for transcript in self.transcripts:
            sessions.setdefault(transcript.source.session, []).append(transcript)
        return {key: sorted(own, key=lambda t: t.source.subagent) for key, own in sessions.items()}

    @cached_property
    def places(self) -> dict[str, Place]:
        return {event.id: Place(t, index) for t in self.transcripts for index, event in enumerate(t.events)}

    def turns(self) -> Iterator[tuple[Transcript, Turn]]:
        return ((transcript, turn) for transcript in self.transcripts for turn in transcript.turns)

    def calls(self) -> Iterator[tuple[Transcript, Call]]:
        return ((transcript, call) for transcript in self.transcripts for call in transcript.calls)


def _assemble(batches: list[Batch]) -> list[Transcript]:
    merged: dict[tuple[str, str], tuple[Transcript, dict[str, Event]]] = {}
    # A file's first lines may not name its session yet, so its latest batch speaks for all of them.
    latest = {batch.path: batch.source for batch in batches}
    for batch in batches:
        source = batch.source if batch.source.cwd else latest[batch.path]
        key = (source.session, source.name.removesuffix(".zst"))
        transcript, events = merged.setdefault(key, (Transcript(source), {}))
        transcript.source, transcript.size = source, batch.cursor.offset
        events.update(zip(map(attrgetter("id"), batch.events), batch.events, strict=True))
    # Where neither transcript says that it is the copy, it is the one that was read later.
    originals_first = sorted(merged.values(), key=lambda pair: (pair[0].source.subagent, pair[0].source.forked))
    cuts = dict(transcript.source.rewinds for transcript, _ in originals_first if transcript.source.rewinds)
    turns_of = [[event for event in events.values() if type(event) is Turn] for _, events in originals_first]
    seen = _imported_copies(turns_of)
    for (transcript, events), turns in zip(originals_first, turns_of, strict=True):
        turns.sort(key=attrgetter("line"))
        dropped = {turn.id for turn in turns if not turn.text} | _twins([turn for turn in turns if turn.text])
        ordered = sorted(events.values(), key=attrgetter("line"))
        standing = [turn for turn in turns if turn.id not in dropped]
        if rewound := _rewound(standing, ordered, cuts.get(rollout_id(transcript.source))):
            ordered = [structs.replace(event, rewound=True) if event.id in rewound else event for event in ordered]
        dropped |= seen.intersection(events)
        transcript.events = [event for event in ordered if event.id not in dropped] if dropped else ordered
        seen.update(events)
    return sorted((t for t, _ in originals_first if t.events), key=_age)


def _age(transcript: Transcript) -> tuple[str, bool, bool, str, str]:
    source = transcript.source
    return source.started, source.subagent, source.forked, source.ended, source.name


def rollout_id(source: Source) -> str:
    """What `Source.rewinds` calls this transcript."""
    return source.name.partition(".jsonl")[0][-36:]


def _imported_copies(turns: list[list[Turn]]) -> set[str]:
    """The ids of imported turns whose original we have. An import keeps no id, so it is known by most of its lines."""
    imports = [copied for own in turns if (copied := [turn for turn in own if turn.imported])]
    if not imports:
        return set()
    originals = [typed_lines([turn for turn in own if not turn.imported]) for own in turns]
    copies: set[str] = set()
    for copied in sorted(imports, key=len, reverse=True):
        lines = typed_lines(copied)
        if any(2 * len(lines & original) > len(lines) for original in originals):
            copies.update(turn.id for turn in copied)
        else:
            originals.append(lines)
    return copies


def typed_lines(turns: list[Turn]) -> set[str]:
    return {line for turn in turns for line in turn.text.splitlines() if line.strip()}


def _twins(turns: list[Turn]) -> set[str]:
    """The queue's copy of a message that was then delivered, and a prompt that a migration gave a new id."""
    doubles: set[str] = set()
    waiting: list[Turn] = []
    by_moment: dict[tuple[str, str], Turn] = {}
    for turn in turns:
        if turn.kind == "enqueued":
            waiting = [*waiting[-_LONGEST_QUEUE:], turn]
            continue
        twin = by_moment.setdefault((turn.time, turn.text), turn)
        if twin is not turn and turn.kind == "prompt" and twin.id.rpartition(":")[0] != turn.id.rpartition(":")[0]:
            doubles.add(twin.id)
        if not waiting:
            continue
        delivered = [queued for queued in waiting if f"\n{queued.text}\n" in f"\n{turn.text}\n"]
        delivered = list({queued.text: queued for queued in reversed(delivered)}.values())
        doubles.update(queued.id for queued in delivered)
        # A fresh prompt means that the queue is empty: what still waits was delivered without a trace.
        fresh = turn.kind == "prompt" and not delivered
        waiting = [q for q in waiting if q.id not in doubles and not (fresh and q.time < turn.time)]
    return doubles


def _rewound(turns: list[Turn], events: list[Event], cut: int | None) -> set[str]:
    rewound = {turn_id for event in events if type(event) is Break for turn_id in event.turns}
    if cut is not None:
        rewound.update(turn.id for turn in turns if turn.ordinal >= cut)
    by_parent: dict[str, int] = {}
    for index, turn in enumerate(turns):
        if turn.parent is None:
            continue
        earlier = by_parent.get(turn.parent)
        if earlier is not None and (turn.parent or earlier == index - 1):
            rewound.update(abandoned.id for abandoned in turns[earlier:index])
        by_parent[turn.parent] = index
    return rewound & {turn.id for turn in turns}
