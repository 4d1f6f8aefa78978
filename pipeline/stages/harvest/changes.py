"""Finds the part of the ledger that new batches bear on, so that a `History` of it alone is right."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain
from zlib import crc32

from msgspec import Struct

from pipeline.processes import Task
from pipeline.stages.harvest.history import rollout_id, typed_lines
from pipeline.store.events import Batch, Turn
from pipeline.store.ledger import Ledger
from pipeline.store.log import Position
from pipeline.text.scan import searcher


class LedgerIndex(Struct, frozen=True):
    """For each line of the ledger up to `end`, its offset and the hashes of all that can tie it to another."""

    end: Position = Position()
    offsets: list[int] = []
    ties: list[bytes] = []

    def advanced(self, ledger: Ledger) -> "tuple[Task[LedgerIndex], list[Batch]]":
        """The index of the whole ledger, and the new batches after all older ones that they are tied to."""
        end = ledger.end()
        added = ledger.between(self.end, end)
        new = [batch for _, batch in added]
        older: dict[int, Batch] = {}
        found = new if self.offsets else []
        asked: set[int] = set()
        while wanted := {tie for batch in found for tie in _hashes(batch, asking=True)} - asked:
            asked |= wanted
            tied = [at for at in self._holding(wanted) if at not in older]
            found = ledger.at(tied)
            older.update(zip(tied, found, strict=True))

        def index() -> LedgerIndex:
            ties = [array("I", _hashes(batch, asking=False)).tobytes() for batch in new]
            return LedgerIndex(end, self.offsets + [at for at, _ in added], self.ties + ties)

        return Task(index, LedgerIndex), [older[at] for at in sorted(older)] + new

    def _holding(self, hashes: set[int]) -> list[int]:
        """The offsets of the lines that have any of these."""
        ends = list(accumulate(map(len, self.ties)))
        found = searcher([array("I", [own]).tobytes() for own in hashes], dfa=len(hashes) < 1000)(b"".join(self.ties))
        return sorted({self.offsets[bisect_right(ends, start)] for _, start, _ in found if start % 4 == 0})


def _hashes(batch: Batch, *, asking: bool) -> Iterator[int]:
    """Batches are tied by a file, session, rewind or event; or by a line that one of them has imported."""
    source = batch.source
    names = [batch.path, source.session, rollout_id(source), *(source.rewinds or ())[:1]]
    names += [event.id for event in batch.events]
    turns = [event for event in batch.events if type(event) is Turn]
    every, imported = ("imported", "typed") if asking else ("typed", "imported")
    # Turn by turn, since all lines of a huge transcript at once take much memory.
    lines = (
        f"{kind} {line}"
        for turn in turns
        for kind in ([every, imported] if turn.imported else [every])
        for line in typed_lines([turn])
    )
    return chain(map(crc32, map(str.encode, names)), set(map(crc32, map(str.encode, lines))))
