"""What guards would have found and done in past sessions."""

from collections.abc import Iterable
from itertools import count
from mmap import mmap
from operator import attrgetter
from typing import Any, NamedTuple
from zlib import crc32

from pipeline.processes import SECOND_CORE_FROM_SESSIONS, beside
from pipeline.stages.guards.commands import pattern
from pipeline.stages.guards.evaluator import Evaluator, in_order
from pipeline.stages.guards.outcomes import Case, Replay
from pipeline.stages.guards.replay_cache import Remembered, ReplayCache, Row
from pipeline.stages.guards.tasks import Tasks
from pipeline.stages.harvest.history import History, Transcript
from pipeline.store.base import KnowledgeBase
from pipeline.store.checks import Check, Guarded
from pipeline.store.events import Action, Turn

_TURNS_TO_COMPLAIN = 2
_FRONT, _BACK = 1, 2


class _Replayed(NamedTuple):
    rows: dict[int, dict[str, list[Row]]]
    """By the session's key, and by guard."""
    files: dict[str, str]
    """The task files that they rest on."""


class _Session:
    def __init__(self, transcripts: list[Transcript]) -> None:
        self._transcripts = transcripts
        self.key = crc32(transcripts[0].source.session.encode(errors="replace"))
        read = [(own.size, len(own.events), sum([len(call.script) for call in own.calls])) for own in transcripts]
        self.stamp = crc32(repr(read).encode())
        self._events: list[Any] = []
        self._owners: list[Transcript] = []
        for own in transcripts:
            self._events += own.events
            self._owners += [own] * len(own.events)

    def rows(self, guards: list[Guarded], root: str, tasks: Tasks) -> dict[str, list[Row]]:
        """By the ids of the guards that applied."""
        rows: dict[str, list[Row]] = {}
        if not self._may_concern(guards):
            return rows
        places = dict(zip(map(id, self._events), count(), strict=False))
        evaluator, found = Evaluator(guards, root, tasks), []
        turns: list[int] = []
        for event, source in in_order((own.source, own.events) for own in self._transcripts):
            if occasions := evaluator.feed(event, source):
                found.append((len(turns), occasions))
            if type(event) is Turn:
                turns.append(places[id(event)])
        for next_turn, occasions in [*found, (len(turns), evaluator.stop())]:
            later = tuple(turns[next_turn : next_turn + _TURNS_TO_COMPLAIN])
            for own in occasions:
                words = (places[id(own.request)],) if own.request else later if own.outcome == "broken" else ()
                row = Row(places[id(own.event)], own.outcome, own.acts, words, own.banned)
                rows.setdefault(own.guard, []).append(row)
        return rows

    def _may_concern(self, guards: list[Guarded]) -> bool:
        checks = [guard.check for guard in guards]
        if any(check.kind == "after" or (check.kind == "never" and check.globs) for check in checks):
            return True
        said = "\n".join(f"{call.script}\n{call.error}" for own in self._transcripts for call in own.calls).lower()
        commands = (command for check in checks for command in check.on.command + check.instead.command)
        errors = (check.text.lower().split()[0] for check in checks if check.text)
        return any(pattern(command).may_be_in(said) for command in commands) or any(word in said for word in errors)

    def cases(self, rows: list[Row], check: Check) -> list[Case]:
        owners, events, cases = self._owners, self._events, []
        for row in rows:
            banned = "" if row.banned is None else check.on.command[row.banned]
            words = [(owners[at], events[at]) for at in row.words] if row.words else ()
            cases.append(Case(owners[row.event], events[row.event], row.outcome, row.acts, banned, check, words))
        return cases


class Replayer:
    """For one state of the history, so make another after a run. Many guards at once cost less than one by one."""

    def __init__(self, base: KnowledgeBase, history: History) -> None:
        self._root = str(base.project.root)
        self._tasks = Tasks(self._root, str(base.project.main))
        self._sessions = list(map(_Session, history.sessions.values()))
        self._notices = [
            own.cite(event, event.detail, "ai-executed")
            for own in history.transcripts
            for event in own.events
            if type(event) is Action and event.kind == "notice"
        ]
        self._cache = ReplayCache(base)
        self._known: dict[str, Replay] = {}

    def of(self, check: Check, rule: str = "") -> Replay:
        return self.all([Guarded(check.id, rule, check)])[check.id]

    def all(self, guards: Iterable[Guarded]) -> dict[str, Replay]:
        """By the guards' ids."""
        wanted = {guard.id: guard for guard in guards}
        fresh = [(guard, self._cache.of(guard)) for guard in wanted.values() if guard.id not in self._known]
        self._bring_up_to_date(fresh)
        for guard, remembered in fresh:
            cases: list[Case] = []
            for session in self._sessions:
                if session.key in remembered.rows:
                    cases += session.cases(remembered.rows[session.key], guard.check)
            cases.sort(key=attrgetter("event.time"))
            notices = [cited for cited in self._notices if guard.id in cited.quote.split(", ")]
            self._known[guard.id] = Replay(cases, notices, guard.check)
        return {key: self._known[key] for key in wanted}

    def _bring_up_to_date(self, cached: list[tuple[Guarded, Remembered]]) -> None:
        due = []
        for session in self._sessions:
            if guards := [guard for guard, own in cached if own.stamps.get(session.key) != session.stamp]:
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
                session, guards = due[at]
                rows[session.key] = session.rows(guards, self._root, self._tasks)
            return _Replayed(rows, self._tasks.files)

        with beside(lambda: replay_from(_BACK), _Replayed, worthwhile=len(due) >= SECOND_CORE_FROM_SESSIONS) as rest:
            front, back = replay_from(_FRONT), rest()
            rows, stamps = front.rows | back.rows, {session.key: session.stamp for session, _ in due}
            for guard, own in cached:
                own.update(stamps, {key: found[guard.id] for key, found in rows.items() if guard.id in found})
            self._cache.save(front.files | back.files)
