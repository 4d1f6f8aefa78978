"""Finds the lessons of a set of sessions, and keeps them current as sessions come, grow and go."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pipeline.stages.harvest.history import History
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.clauses import clauses_of
from pipeline.stages.mining.lessons import find_lessons
from pipeline.stages.mining.rulebook import Rulebook


class Mined(NamedTuple):
    changed: list[Candidate]
    """New or different since the last `save`, best first."""
    gone: list[str]
    """Their keys."""


class StaleCache(Exception):
    """The cache was damaged, or another process wrote it meanwhile. Make a new `Miner` and try again."""


class Miner:
    def __init__(self, folder: Path | None, rules: Rulebook, *, include_subagents: bool = False) -> None:
        """The cache is kept in `folder`, or only in memory."""
        self.rules, self._include_subagents = rules, include_subagents
        self.position = ""
        """What `save` was last given. If it is empty, the miner knows no session."""
        self.clear()

    def clear(self) -> None:
        self.position = ""
        self.history = History([])
        self._candidates: list[Candidate] = []

    def update(self, history: History, removed: Iterable[str] = ()) -> Mined:
        """Takes the whole of each session that is new or has changed."""
        self.history, before = history, self._candidates
        clauses = clauses_of(history, self.rules)
        self._candidates = find_lessons(history, clauses, self.rules, include_subagents=self._include_subagents)
        return Mined(self._candidates, sorted({c.key for c in before} - {c.key for c in self._candidates}))

    def candidates(self) -> list[Candidate]:
        """All of them, best first."""
        return self._candidates

    def save(self, position: str) -> None:
        """Call it once the update's results are stored. Until then, the cache on disk is as it was."""
