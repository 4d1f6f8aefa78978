"""Reads transcripts that change in place: the sessions of a database, and files that are rewritten."""

import os
import zlib
from collections.abc import Callable, Iterator

import msgspec
from msgspec import Raw

from pipeline.agents.json_lines import feed_line, repaired
from pipeline.agents.protocol import Agent, file_of, session_of
from pipeline.agents.tools import ToolReader
from pipeline.stages.harvest.reader import Carry, Reader
from pipeline.store.events import READER_VERSION, Batch, Cursor, Event, Progress, Source, Turn


class Remembering(ToolReader):
    """A reader that needs other files to tell what was typed. They may be gone when the transcript is next read."""

    def __init__(self, source: Source, carry: Raw) -> None:
        super().__init__(source)
        self.carry = Carry()
        self.untyped: dict[str, str] = {}
        """The ids of prompts that were found not to be typed, each with the name of the command that was, if any."""


class _Stored(msgspec.Struct, omit_defaults=True):
    """How many events were read, and a checksum of their ids; likewise of the whole of those before the last turn."""

    ids: tuple[int, int] = (0, 0)
    settled: tuple[int, int] = (0, 0)
    untyped: dict[str, str] = {}


class Snapshots:
    """Reads a changed transcript whole. While its earlier turns stay as they were, only the latest are stored again.

    A subclass says which files are its agent's, and gives their records.
    """

    def __init__(self, agent: Agent, reader: Callable[[Source, Raw], Reader]) -> None:
        self._agent, self._reader = agent, reader

    def records(self, key: str) -> Iterator[bytes]:
        """In order, as the reader is fed them. The position of each counts as its line."""
        raise NotImplementedError

    def blank_source(self, key: str) -> Source:
        name = os.path.basename(file_of(key))
        if key == file_of(key):
            return Source(self._agent.name, name, session=os.path.splitext(name)[0])
        return Source(self._agent.name, f"{name}#{session_of(key)}", session=session_of(key))

    def header(self, key: str) -> Source:
        reader = self._reader(self.blank_source(key), Cursor().carry)
        for _ in self._feed(key, reader):
            if reader.source.cwd:
                break
        return reader.source

    def feed_all(self, key: str, reader: Reader) -> None:
        sum(self._feed(key, reader))

    def read_new(self, key: str, known: Progress | None) -> Batch:
        size, changed = self._agent.stamp(key)  # first, so that a write during the reading brings another
        source = self.blank_source(key)
        if known and source.started:  # it was taken from the file's own time, which moves with every write
            source.started = source.ended = known.source.started or source.started
        before = _stored(known)
        reader = self._reader(source, Cursor().carry)
        untyped = dict(before.untyped)
        if isinstance(reader, Remembering):
            reader.untyped = untyped
        length = sum(self._feed(key, reader))
        events = reader.finish()
        count, seal = before.settled
        settled = max((at for at, event in enumerate(events) if type(event) is Turn), default=0)
        stored = _Stored((len(events), _seal(_ids(events))), (settled, _seal(events[:settled])), untyped)
        cursor = Cursor(
            offset=length,
            lines=reader.line,
            size=size,
            mtime_ns=changed,
            messages=reader.messages,
            skipped=dict(reader.skipped),
            carry=Raw(msgspec.json.encode(stored)),
            reader=READER_VERSION,
        )
        return Batch(key, reader.source, cursor, events[count:] if _seal(events[:count]) == seal else events)

    def was_rewritten(self, progress: Progress) -> bool:
        count, seal = _stored(progress).ids
        if not os.path.isfile(file_of(progress.path)):
            return True
        try:
            return _seal(_ids(self.read_new(progress.path, None).events[:count])) != seal
        except OSError:
            return True

    def _feed(self, key: str, reader: Reader) -> Iterator[int]:
        """Yields the length of each record once it has been read."""
        try:
            for record in self.records(key):
                reader.line += 1
                if not (feed_line(reader, record) or record.isspace() or feed_line(reader, repaired(record))):
                    reader.skipped["invalid line"] += 1
                yield len(record)
        except (ValueError, RecursionError):
            raise OSError("it is half-written or damaged") from None


def whole_lines(path: str) -> Iterator[bytes]:
    """All but a last line that is still being written."""
    with open(path, "rb") as file:
        for line in file:
            if not line.endswith(b"\n"):
                try:
                    msgspec.json.decode(repaired(line), type=Raw)
                except (ValueError, RecursionError):
                    return
            yield line


def _stored(known: Progress | None) -> _Stored:
    try:
        return msgspec.json.decode(known.cursor.carry, type=_Stored) if known else _Stored()
    except msgspec.ValidationError:  # a ledger that was tampered with
        return _Stored()


def _ids(events: list[Event]) -> list[str]:
    return [event.id for event in events]


def _seal(value: object) -> int:
    return zlib.crc32(msgspec.json.encode(value))
