"""What guards would have found and done in past sessions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, repeat
from mmap import mmap
from operator import attrgetter
from typing import NamedTuple, cast
from zlib import crc32

from msgspec import Struct

from pipeline.processes import SECOND_CORE_FROM_SESSIONS, beside
from pipeline.stages.guards.commands import pattern
from pipeline.stages.guards.evaluator import Evaluator, Outcome, in_order
from pipeline.stages.guards.replay_cache import BySession, Position, ReplayCache, Row
from pipeline.stages.guards.requests import brings_up
from pipeline.stages.guards.tasks import Tasks
from pipeline.stages.harvest.history import History, Transcript
from pipeline.store.base import KnowledgeBase
from pipeline.store.checks import Check, Guarded
from pipeline.store.events import Action, Call, Turn
from pipeline.store.records import Evidence
from pipeline.text.literal import plural

_TURNS_TO_COMPLAIN = 2
_FRONT, _BACK = 1, 2


class _Replayed(NamedTuple):
    rows: dict[int, dict[str, list[Row]]]
    """By the position of the session, and by guard."""
    files: dict[str, str]
    """The task files that they rest on."""


class Case(Struct, frozen=True):
    """One time that a guard applied, and where."""

    transcript: Transcript
    event: Call | Action
    outcome: Outcome
    acts: bool
    """An enforced guard would have refused the call, sent the agent back or given it the rule."""
    banned: str
    """Which of a `never` guard's commands it ran."""
    _check: Check
    _transcripts: list[Transcript]
    _words: tuple[Position, ...]

    @property
    def request(self) -> Evidence | None:
        """For `asked`: the person's words."""
        return next(self._said(), None) if self.outcome == "asked" else None

    @property
    def complaint(self) -> Evidence | None:
        """For `broken`: the words in which the person brought it up, in one of their next two turns."""
        return next(self._said(self._check), None) if self.outcome == "broken" else None

    def _said(self, about: Check | None = None) -> Iterator[Evidence]:
        for number, at in self._words:
            turn = cast(Turn, self._transcripts[number].events[at])
            if about is None or brings_up(turn.text, about):
                yield self._transcripts[number].cite(turn, turn.text, "user")

    @property
    def time(self) -> str:
        return self.event.time

    @property
    def session(self) -> str:
        return self.transcript.source.session

    def cite(self) -> Evidence:
        event = self.event
        return self.transcript.cite(event, event.command if isinstance(event, Call) else event.detail, "ai-executed")


@dataclass
class Replay:
    cases: list[Case] = field(default_factory=list)
    """Oldest first."""
    interventions: list[Evidence] = field(default_factory=list)
    """The times that our hook did speak for the guard."""

    @cached_property
    def _counts(self) -> Counter[Outcome]:
        return Counter(map(attrgetter("outcome"), self.cases))

    def having(self, *outcomes: Outcome) -> list[Case]:
        return [case for case in self.cases if case.outcome in outcomes]

    @property
    def kept(self) -> int:
        return self._counts["kept"]

    @property
    def broken(self) -> int:
        return self._counts["broken"]

    @property
    def unknown(self) -> int:
        return self._counts["unknown"]

    @property
    def opportunities(self) -> int:
        """What the person asked for, and what a hook stopped, are counted apart."""
        return self.kept + self.broken + self.unknown

    @property
    def stops(self) -> list[Case]:
        """Where enforcing it would have stepped in."""
        return [case for case in self.cases if case.acts]

    @property
    def rank(self) -> tuple[bool, float, int]:
        """Sorts the least kept first, and last those that never applied."""
        judged = self.kept + self.broken
        return not judged, self.kept / (judged or 1), -self.broken

    def since(self, time: str) -> "Replay":
        cases = [case for case in self.cases if case.time[:19] >= time[:19]]
        return Replay(cases, [cited for cited in self.interventions if cited.timestamp[:19] >= time[:19]])

    def summary(self) -> str:
        parts = [f"kept {self.kept} of {self.opportunities}" if self.opportunities else "no opportunity yet"]
        if self.unknown:
            parts.append(f"{self.unknown} unknown")
        if self.interventions:
            parts.append(f"stepped in {plural(len(self.interventions), 'time')}")
        return ", ".join(parts)


class _Session:
    def __init__(self, transcripts: list[Transcript]) -> None:
        self._transcripts = transcripts
        self.key = crc32(transcripts[0].source.session.encode(errors="replace"))
        read = [(own.size, len(own.events), sum(len(call.script) for call in own.calls)) for own in transcripts]
        self.stamp = crc32(repr(read).encode())

    def rows(self, guards: list[Guarded], root: str, tasks: Tasks) -> dict[str, list[Row]]:
        rows: dict[str, list[Row]] = {guard.id: [] for guard in guards}
        if not self._may_concern(guards):
            return rows
        places: dict[int, Position] = {}
        for number, transcript in enumerate(self._transcripts):
            places.update(zip(map(id, transcript.events), zip(repeat(number), count()), strict=False))
        evaluator, found = Evaluator(guards, root, tasks), []
        turns: list[Position] = []
        for event, source in in_order((own.source, own.events) for own in self._transcripts):
            if occasions := evaluator.feed(event, source):
                found.append((len(turns), occasions))
            if type(event) is Turn:
                turns.append(places[id(event)])
        for next_turn, occasions in [*found, (len(turns), evaluator.stop())]:
            later = tuple(turns[next_turn : next_turn + _TURNS_TO_COMPLAIN])
            for own in occasions:
                words = (places[id(own.request)],) if own.request else later if own.outcome == "broken" else ()
                rows[own.guard].append(Row(places[id(own.event)], own.outcome, own.acts, words, own.banned))
        return rows

    def _may_concern(self, guards: list[Guarded]) -> bool:
        checks = [guard.check for guard in guards]
        if any(check.kind == "after" or (check.kind == "never" and check.globs) for check in checks):
            return True
        said = "\n".join(f"{call.script}\n{call.error}" for own in self._transcripts for call in own.calls).lower()
        commands = (command for check in checks for command in check.on.command + check.instead.command)
        errors = (check.text.lower().split()[0] for check in checks if check.text)
        return any(pattern(command).may_be_in(said) for command in commands) or any(word in said for word in errors)

    def cases(self, rows: list[Row], check: Check) -> Iterator[Case]:
        for row in rows:
            transcript = self._transcripts[row.event[0]]
            event = cast("Call | Action", transcript.events[row.event[1]])
            banned = "" if row.banned is None else check.on.command[row.banned]
            yield Case(transcript, event, row.outcome, row.acts, banned, check, self._transcripts, row.words)

    @cached_property
    def notices(self) -> list[Evidence]:
        return [
            own.cite(event, event.detail, "ai-executed")
            for own in self._transcripts
            for event in own.events
            if type(event) is Action and event.kind == "notice"
        ]


class Replayer:
    """For one state of the history, so make another after a run. Many guards at once cost less than one by one."""

    def __init__(self, base: KnowledgeBase, history: History) -> None:
        self._root = str(base.project.root)
        self._tasks = Tasks(self._root, str(base.project.main))
        self._sessions = [_Session(transcripts) for transcripts in history.sessions.values()]
        self._cache = ReplayCache(base)
        self._known: dict[str, Replay] = {}

    def of(self, check: Check, rule: str = "") -> Replay:
        return self.all([Guarded(check.id, rule, check)])[check.id]

    def all(self, guards: Iterable[Guarded]) -> dict[str, Replay]:
        """By the guards' ids."""
        wanted = {guard.id: guard for guard in guards}
        fresh = {key: Replay() for key in wanted if key not in self._known}
        cached = {key: self._cache.of(wanted[key]) for key in fresh}
        self._bring_up_to_date([(wanted[key], own) for key, own in cached.items()])
        for session in self._sessions if fresh else ():
            for key, own in cached.items():
                if rows := own[session.key][1]:
                    fresh[key].cases += session.cases(rows, wanted[key].check)
            for cited in session.notices:
                for key in fresh.keys() & cited.quote.split(", "):
                    fresh[key].interventions.append(cited)
        for replay in fresh.values():
            replay.cases.sort(key=attrgetter("event.time"))
        self._known |= fresh
        return {key: self._known[key] for key in wanted}

    def _bring_up_to_date(self, cached: list[tuple[Guarded, BySession]]) -> None:
        due = []
        for session in self._sessions:
            if guards := [guard for guard, own in cached if own.get(session.key, (0,))[0] != session.stamp]:
                due.append((session, guards))
        if not due:
            return
        # Two processes work towards each other, so that they end together. If both take a session, no harm is done.
        taken, positions = mmap(-1, len(due)), range(len(due))

        def replay_from(end: int) -> _Replayed:
            rows = {}
            for at in positions if end == _FRONT else reversed(positions):
                if taken[at] not in (0, end):
                    break
                taken[at] = end
                rows[at] = due[at][0].rows(due[at][1], self._root, self._tasks)
            return _Replayed(rows, self._tasks.files)

        with beside(lambda: replay_from(_BACK), _Replayed, worthwhile=len(due) >= SECOND_CORE_FROM_SESSIONS) as rest:
            front, back = replay_from(_FRONT), rest()
            for at, by_guard in (front.rows | back.rows).items():
                session = due[at][0]
                for guard, own in cached:
                    if guard.id in by_guard:
                        own[session.key] = session.stamp, by_guard[guard.id]
            self._cache.save(front.files | back.files)
