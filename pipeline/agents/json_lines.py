"""Reads what is new in a transcript that is only appended to, a line at a time."""

import codecs
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable
from typing import BinaryIO

import msgspec
from msgspec import Raw, structs

from pipeline.agents.line_files import LINE_LIMIT, buffered, first_lines
from pipeline.sampling import sample
from pipeline.stages.harvest.reader import Reader
from pipeline.store.events import READER_VERSION, Batch, Cursor, Progress, Source

DECOMPRESSED_LIMIT = 16 << 30
_MOST_COMPRESSED = 1000
_BUFFER = 1 << 18
_ATTEMPTS = 3
_MOST_ON_A_LINE = 8
# JavaScript cuts strings through the middle of an emoji, which leaves JSON that a strict decoder refuses.
_ESCAPE = re.compile(rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\\\|(\\u[dD][89a-fA-F]\w\w)")
_RECORD_START = re.compile(rb'(?<![:\[,])(?<![:,] )(?=\{"(?:timestamp|parentUuid)":)')


class JsonLines:
    def __init__(self, agent: str, reader: Callable[[Source, Raw], Reader]) -> None:
        self._agent, self._reader = agent, reader

    def blank_source(self, key: str) -> Source:
        name = os.path.basename(key)
        return Source(self._agent, name, session=name.partition(".jsonl")[0])

    def read_new(self, key: str, known: Progress | None) -> Batch:
        for _ in range(_ATTEMPTS):
            with open(key, "rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                before = _fingerprint(file, status.st_size)
                batch = self._read(key, file, status, known if known and _continues(key, file, known.cursor) else None)
                if _fingerprint(file, status.st_size) == before:
                    return batch
        raise OSError("it keeps being rewritten while we read")

    def _read(self, key: str, file: BinaryIO, status: os.stat_result, known: Progress | None) -> Batch:
        cursor = known.cursor if known else Cursor()
        try:
            reader = self._reader(structs.replace(known.source) if known else self.blank_source(key), cursor.carry)
        except msgspec.ValidationError:  # a ledger that was tampered with
            return self._read(key, file, status, None)
        offset, lines = _feed(reader, key, file, cursor)
        events = reader.finish()
        advanced = Cursor(
            offset=offset,
            lines=lines,
            size=status.st_size,
            mtime_ns=status.st_mtime_ns,
            fingerprint=_fingerprint(file, status.st_size if key.endswith(".zst") else offset),
            messages=cursor.messages + reader.messages,
            skipped=dict(Counter(cursor.skipped) + reader.skipped),
            carry=Raw(msgspec.json.encode(reader.carry)),
            reader=READER_VERSION,
        )
        return Batch(key, reader.source, advanced, events)

    def read_end(self, key: str, size: int) -> Reader:
        reader = self._reader(self.blank_source(key), Cursor().carry)
        with open(key, "rb", buffering=0) as file:
            start = max(0, os.fstat(file.fileno()).st_size - size)
            if start:  # the first lines say how to read the rest
                opened = self._identified(key)
                opened.carry.pending.clear()
                reader = self._reader(opened.source, Raw(msgspec.json.encode(opened.carry)))
                file.seek(start)
                start += file.read(size).find(b"\n") + 1
            _feed(reader, key, file, Cursor(offset=start))
        return reader

    def feed_all(self, key: str, reader: Reader) -> None:
        with open(key, "rb", buffering=0) as file:
            _feed(reader, key, file, Cursor())

    def was_rewritten(self, progress: Progress) -> bool:
        cursor = progress.cursor
        if not os.path.isfile(progress.path):  # a cloned ledger can name a pipe or a terminal
            return True
        try:
            with open(progress.path, "rb", buffering=0) as file:
                return (
                    _fingerprint(file, cursor.size if progress.path.endswith(".zst") else cursor.offset)
                    != cursor.fingerprint
                )
        except OSError:
            return True

    def header(self, key: str) -> Source:
        return self._identified(key).source

    def _identified(self, key: str) -> Reader:
        reader = self._reader(self.blank_source(key), Cursor().carry)
        for line in first_lines(key):
            feed_line(reader, line)
            if reader.source.cwd:
                break
        return reader


def _feed(reader: Reader, path: str, file: BinaryIO, cursor: Cursor) -> tuple[int, int]:
    """Returns the offset and the number of lines that have now been read."""
    file.seek(cursor.offset)
    limit = None
    if path.endswith(".zst"):
        limit = min(DECOMPRESSED_LIMIT, max(2 * LINE_LIMIT, _MOST_COMPRESSED * os.fstat(file.fileno()).st_size))
    with buffered(path, file, _BUFFER) as content:
        return _feed_lines(reader, content, cursor, limit)


def _feed_lines(reader: Reader, file: BinaryIO, cursor: Cursor, limit: int | None) -> tuple[int, int]:
    offset, lines = cursor.offset, cursor.lines
    read_line, feed = file.readline, reader.feed
    while line := read_line(LINE_LIMIT):
        reader.line = lines + 1
        size = len(line)
        if line[-1] == 10:
            try:
                feed(line)
            except (ValueError, RecursionError):
                if not line.isspace() and not _feed_damaged(reader, line):
                    reader.skipped["invalid line"] += 1
        elif size < LINE_LIMIT:
            # A last line without its newline counts only if it is whole; a torn one is left for later.
            return offset + size * feed_line(reader, repaired(line)), lines
        else:
            while not line.endswith(b"\n"):
                if not (line := read_line(_BUFFER)):
                    return offset, lines
                size += len(line)
                _check_size(offset + size, limit)
            reader.skipped[f"line over {LINE_LIMIT >> 20} MB"] += 1
        offset, lines = offset + size, lines + 1
        if limit:
            _check_size(offset, limit)
    return offset, lines


def _check_size(size: int, limit: int | None) -> None:
    if limit and size > limit:
        raise OSError(f"larger than {limit >> 20:,} MB once decompressed")


def feed_line(reader: Reader, line: bytes) -> bool:
    try:
        reader.feed(line)
    except (ValueError, RecursionError):
        return False
    return True


def _feed_damaged(reader: Reader, line: bytes) -> bool:
    """Whether all of it could be read. A client that was stopped in mid-line puts its next record on that line."""
    line = repaired(line)
    records = [record for record in _RECORD_START.split(line, _MOST_ON_A_LINE) if record]
    failed = [record for record in records if not feed_line(reader, record)]
    return not failed


def repaired(line: bytes) -> bytes:
    """Without a byte order mark or half of an emoji."""
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], line.removeprefix(codecs.BOM_UTF8))


def _continues(path: str, file: BinaryIO, cursor: Cursor) -> bool:
    return not path.endswith(".zst") and _fingerprint(file, cursor.offset) == cursor.fingerprint


def _fingerprint(file: BinaryIO, offset: int) -> int:
    return zlib.crc32(sample(file, offset))
