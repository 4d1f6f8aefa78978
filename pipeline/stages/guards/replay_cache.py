"""Remembers each guard's outcomes in each session, as positions and no text, so that a replay costs what is new."""

from functools import cached_property
from zlib import crc32

from msgspec import Struct

from pipeline import __version__
from pipeline.stages.guards.evaluator import Outcome
from pipeline.stages.guards.tasks import stamp
from pipeline.store.base import KnowledgeBase
from pipeline.store.checks import Guarded

_NAME = "replays"
_MOST_GUARDS = 200


class Row(Struct, array_like=True, gc=False):
    event: int
    """Its position among the events of the session's transcripts."""
    outcome: Outcome
    acts: bool
    words: tuple[int, ...]
    """The turn that asked for the exception, or those that followed the lapse."""
    banned: int | None


class Remembered(Struct):
    """For one guard, by the sessions' keys."""

    stamps: dict[int, int] = {}
    rows: dict[int, list[Row]] = {}

    def update(self, stamps: dict[int, int], rows: dict[int, list[Row]]) -> None:
        self.rows = {key: own for key, own in self.rows.items() if stamps.get(key) in (None, self.stamps[key])} | rows
        self.stamps |= stamps


class _Saved(Struct):
    made_for: str
    files: dict[str, str]
    """The stamps of the task files and git hooks that the outcomes rest on."""
    guards: dict[str, Remembered]


class ReplayCache:
    def __init__(self, base: KnowledgeBase) -> None:
        self._cache, self._made_for = base.private_cache, f"{__version__} {base.project.root}"

    @cached_property
    def _saved(self) -> _Saved:
        saved = self._cache.load(_NAME, _Saved)
        if saved and saved.made_for == self._made_for and all(stamp(path) == own for path, own in saved.files.items()):
            return saved
        return _Saved(self._made_for, {}, {})

    def of(self, guard: Guarded) -> Remembered:
        """To be changed in place. The rule's words count too, as they decide what waives it."""
        key, guards = f"{guard.id} {crc32(guard.rule.encode(errors='replace'))}", self._saved.guards
        guards[key] = guards.pop(key, Remembered())
        return guards[key]

    def save(self, files: dict[str, str]) -> None:
        latest = dict(list(self._saved.guards.items())[-_MOST_GUARDS:])
        self._cache.save(_NAME, _Saved(self._made_for, self._saved.files | files, latest))
