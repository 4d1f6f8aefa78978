"""The redacted record of what was said and run. It outlives the transcripts."""

import msgspec

from pipeline.store.cache import Cache
from pipeline.store.events import Batch, Progress
from pipeline.store.log import Log, Position

_PIECE = 1 << 20
_LARGE = 32 << 20
_INDEX_LAG = 1 << 20
"""How far the saved index may be behind the ledger. Reading that much costs less than saving a large index."""
_BATCH = msgspec.json.Decoder(Batch)
_PROGRESS = msgspec.json.Decoder(Progress)


class _Index(msgspec.Struct):
    end: Position
    files: dict[str, Progress]
    saved: int = 0
    """The offset up to which the cache holds it."""


class Ledger:
    def __init__(self, log: Log, cache: Cache) -> None:
        self.log = log
        self._cache = cache
        self._index: _Index | None = None
        self._loaded: tuple[list[Batch], Position] = ([], Position())

    def progress(self) -> dict[str, Progress]:
        """How far each transcript, by path, has been read."""
        return self._current_index().files

    def end(self) -> Position:
        return self._current_index().end

    def batches(self) -> list[Batch]:
        known, end = self._loaded if self.log.holds(self._loaded[1]) else ([], Position())
        added, end = self.log.read(_BATCH, end)
        self._loaded = (known + added, end)
        return self._loaded[0]

    def unload_if_large(self) -> None:
        """Frees the batches that are kept in memory. They are read again if they are needed."""
        if self._loaded[1].offset >= _LARGE:
            from pipeline.processes import return_freed_memory

            self._loaded = ([], Position())
            return_freed_memory()

    def between(self, start: Position, end: Position) -> list[tuple[int, Batch]]:
        """The batches in this stretch, each with the offset of its line."""
        if start.offset == end.offset:
            return []
        offsets = [start.offset]
        with self.log.path.open("rb", buffering=_PIECE) as file:
            file.seek(start.offset)
            while len(offsets) < end.line - start.line and (piece := file.readline(_PIECE)):  # a line can be huge
                if piece.endswith(b"\n"):
                    offsets.append(file.tell())
        batches = self.log.read(_BATCH, start)[0] if start.offset else self.batches()
        return list(zip(filter(None, offsets), batches, strict=False))  # the line at 0 names the format

    def at(self, offsets: list[int]) -> list[Batch]:
        """The batches whose lines start there."""
        batches = []
        with self.log.path.open("rb") as file:
            for offset in offsets:
                file.seek(offset)
                batches.append(_BATCH.decode(file.readline()))
        return batches

    def append(self, batches: list[Batch], lines: list[bytes] | None = None) -> None:
        """Commit batches, whose JSON may be given as `lines`. The caller holds the lock."""
        index = self._current_index()
        end = self.log.append(lines or [msgspec.json.encode(batch) for batch in batches], index.end)
        if self._loaded[1] == index.end:
            self._loaded = (self._loaded[0] + batches, end)
        self._extend_index(index, batches, end)

    def rewrite(self, batches: list[Batch]) -> None:
        end = self.log.rewrite([msgspec.json.encode(batch) for batch in batches])
        self._loaded = (batches, end)
        self._extend_index(_Index(Position(), {}), batches, end)

    def _extend_index(self, index: _Index, batches: list[Batch], end: Position) -> None:
        files = index.files | {batch.path: Progress(batch.path, batch.source, batch.cursor) for batch in batches}
        due = not index.saved or end.offset - index.saved >= _INDEX_LAG
        self._index = _Index(end, files, end.offset if due else index.saved)
        if due:
            self._cache.save("cursors", self._index)

    def _current_index(self) -> _Index:
        index = self._index or self._cache.load("cursors", _Index)
        if index is None or not self.log.holds(index.end):
            index = _Index(Position(), {})
        added, end = self.log.read(_PROGRESS, index.end)
        files = index.files | {item.path: item for item in added} if added else index.files
        self._index = index = _Index(end, files, index.saved)
        return index
