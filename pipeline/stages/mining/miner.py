"""Finds the lessons of a set of sessions, and keeps them current as sessions come, grow and go.

Each session is digested by itself into rows under keys. Each later step reads the rows of one key and files rows in
the next table, so the result is the same in any order of arrival, and only keys that changed are worked out again.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pipeline import __version__
from pipeline.processes import Task
from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.clauses import clauses_in
from pipeline.stages.mining.failure_lessons import by_lesson, failure_lessons
from pipeline.stages.mining.failures import Failure, failures_in
from pipeline.stages.mining.grouping import Group
from pipeline.stages.mining.joining import Home, Outline, home_of, homes, outlines
from pipeline.stages.mining.markers import Marked, marker_lesson, markers_in
from pipeline.stages.mining.mentions import Mention, mentions_in
from pipeline.stages.mining.quotes import Quotes, Said
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.statements import groups_of, statement_lessons, strength
from pipeline.stages.mining.suggestions import suggested_lessons
from pipeline.stages.mining.tables import Database, StaleCache, Table

__all__ = ["Mined", "Miner", "StaleCache"]
_FORMAT = 20
"""Raise it when the same sessions would give other rows or other nodes of the tree."""
_Sentences = tuple[Said, list[tuple[str, Mention]]]
_Weighed = dict[str, _Sentences]
_Failures = dict[str, list[tuple[str, Failure]]]


class Mined(NamedTuple):
    changed: list[Candidate]
    """New or different, best first."""
    gone: list[str]
    """Their keys."""


class Miner:
    def __init__(self, folder: Path | None, rules: Rulebook, *, include_subagents: bool = False) -> None:
        """The cache is kept in `folder`, or only in memory."""
        self.rules, self._include_subagents = rules, include_subagents
        stamp = f"{__version__} {_FORMAT} {zlib.crc32(msgspec.json.encode(rules.rules))} {include_subagents}"
        self._database = Database(folder, stamp)
        self._open_tables()

    def _open_tables(self) -> None:
        self._tables: list[Table[Any]] = []
        self._mentions: Table[Mention] = self._table("mentions", Mention)
        self._groups: Table[Group] = self._table("groups", Group)
        self._outlines: Table[Outline] = self._table("outlines", Outline)
        self._homes: Table[Home] = self._table("homes", Home)
        self._placed: Table[Group] = self._table("placed", Group)
        self._failures: Table[Failure] = self._table("failures", Failure)
        self._causes: Table[Failure] = self._table("causes", Failure)
        self._markers: Table[Marked] = self._table("markers", Marked)
        self._lessons: Table[Candidate] = self._table("lessons", Candidate)
        self.quotes = Quotes(self._table, self.rules)

    def _table(self, name: str, row: Any) -> Table[Any]:
        self._tables.append(Table(self._database, name, row))
        return self._tables[-1]

    @property
    def position(self) -> str:
        """What `save` last stored. If it is empty, give the miner every session."""
        return self._database.position

    def clear(self) -> None:
        self._database.close()
        self._open_tables()

    def update(
        self, history: History, removed: Iterable[str] = (), offer: Callable[..., object] = lambda *tasks: None
    ) -> Mined:
        """Takes the whole of each session that is new or has changed. `offer` gets tasks that another core may do."""
        for table in self._tables:
            table.begin()
        self.quotes.begin()
        rules, lessons = self.rules, self._lessons
        sessions = {session: history.sessions.get(session, []) for session in (*removed, *history.sessions)}
        names = list(sessions)

        def weighed(some: list[str]) -> _Weighed:
            return {name: _weigh(sessions[name], rules) for name in some}

        weighing = Task(lambda: weighed(names[1::2]), _Weighed)
        diagnosing = Task(lambda: {name: list(failures_in(sessions[name], rules)) for name in names}, _Failures)
        offer(weighing, diagnosing)
        sentences = weighed(names[::2]) | weighing.result()
        for name, transcripts in sessions.items():
            said, mentions = sentences[name]
            self._markers.replace(name, markers_in(transcripts))
            lessons.replace(name, _keyed(suggested_lessons(transcripts, rules, self._include_subagents)))
            self.quotes.replace(name, transcripts, said)
            self._mentions.replace(name, mentions)
        self._group_statements()
        lessons.derive(self._placed, lambda key, placed: _keyed(statement_lessons(key, placed, rules)))
        for name, failures in diagnosing.result().items():
            self._failures.replace(name, failures)
        self._causes.derive(self._failures, by_lesson)
        lessons.derive(self._causes, lambda key, failures: _keyed(failure_lessons(key, failures, rules)))
        lessons.derive(self._markers, lambda key, marked: _keyed([marker_lesson(key, marked)]))
        return Mined(self.candidates(lessons.changed), sorted(key for key in lessons.changed if not lessons.rows(key)))

    def _group_statements(self) -> None:
        self._groups.derive(self._mentions, lambda key, said: ((g.key, g) for g in groups_of(key, said, self.rules)))
        self._outlines.derive(self._groups, lambda _, groups: outlines(groups[0], strength(groups[0])))
        self._homes.derive(self._outlines, homes)
        for key in self._groups.changed | self._homes.changed:
            self._placed.replace(key, [(home_of(g, self._homes.rows(key)), g) for g in self._groups.rows(key)])

    def candidates(self, keys: Iterable[str] | None = None) -> list[Candidate]:
        """Those of these keys, or all of them, best first."""
        keys = {key for key, _ in self._lessons.every_row()} if keys is None else keys
        found = [candidate for key in keys for candidate in self._lessons.rows(key)[:1]]
        self._database.check_unchanged()
        return sorted(found, key=lambda c: (-c.score, c.evidence[0].timestamp, c.evidence[0].line, c.key))

    def save(self, position: str) -> None:
        """Until it is called, the cache on disk is as it was. Store `position` with the update's results too."""
        if self._database.save(position, (value for table in self._tables for value in table.unsaved())):
            for table in self._tables:
                table.forget_saved()


def _weigh(transcripts: list[Transcript], rules: Rulebook) -> _Sentences:
    clauses = [clause for own in transcripts for clause in clauses_in(own, rules)]
    return Said.of(transcripts, clauses), list(mentions_in(clauses, rules))


def _keyed(candidates: Iterable[Candidate]) -> Iterator[tuple[str, Candidate]]:
    """Keys are stored elsewhere, so they must hold no words of a transcript."""
    for candidate in candidates:
        key = blake2b(candidate.key.encode(), digest_size=8).hexdigest()
        yield key, replace(candidate, key=key)
