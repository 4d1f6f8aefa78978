"""An append-only file of JSON lines, mirrored in the private backup. A line counts once its newline is written."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from pipeline.errors import BrokenFile, ForgeError
from pipeline.sampling import sample
from pipeline.store.files import write_whole
from pipeline.text.invisible import escaped_pieces

FORMAT = 2
_LONGEST_HEADER = 256
Line = TypeVar("Line")


class Header(msgspec.Struct):
    format: int
    id: str = ""


class Position(msgspec.Struct, frozen=True):
    """A place in a log. `seal` tells whether the log is still the one that was read."""

    offset: int = 0
    line: int = 0
    seal: bytes = b""


class Log:
    def __init__(self, path: Path, backup: Path) -> None:
        self.path = path
        self.backup = backup
        self.set_aside: Path | None = None
        """Where a backup that held something else has been moved."""

    @property
    def lost(self) -> bool:
        return not (self.path.exists() and self.path.stat().st_size) and self.backup.exists()

    def holds(self, position: Position) -> bool:
        """Whether everything up to `position` is as it was when read."""
        if not self.path.exists():
            return position.offset == 0
        with self.path.open("rb") as file:
            return sample(file, position.offset) == position.seal

    def read(
        self, decoder: msgspec.json.Decoder[Line] | Callable[[bytes], Line], start: Position
    ) -> tuple[list[Line], Position]:
        decode = decoder if callable(decoder) else decoder.decode
        if not self.path.exists():
            return [], start
        items, offset, number = [], start.offset, start.line
        with self.path.open("rb", buffering=1 << 20) as file:
            if not offset and len(file.readline(_LONGEST_HEADER)) == _LONGEST_HEADER:
                raise BrokenFile(self.path, 1, "the line that names the format is missing")
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                offset, number = offset + len(line), number + 1
                try:
                    if number == 1:
                        self._check_format(line)
                    else:
                        items.append(decode(line))
                except (ValueError, RecursionError) as error:
                    cause = "git conflict marker" if line.startswith(b"<<<<<<<") else str(error)
                    cure = f"{cause} (if you delete this file, the next run restores it from {self.backup})"
                    raise BrokenFile(self.path, number, cure) from None
            return items, Position(offset, number, sample(file, offset))

    def append(self, lines: list[bytes], end: Position) -> Position:
        """Write after `end`, the end of the last whole line; a torn line left by a crash is dropped."""
        if end.offset == 0:
            return self.rewrite(lines, keep_backup=True)
        with self.path.open("r+b") as file:
            file.truncate(end.offset)
            file.seek(end.offset)
            file.writelines(_terminated(lines))
            file.flush()
            os.fsync(file.fileno())
            offset = file.tell()
            position = Position(offset, end.line + len(lines), sample(file, offset))
        self.back_up()
        return position

    def rewrite(self, lines: list[bytes], *, keep_backup: bool = False, header_id: str = "") -> Position:
        header = msgspec.json.encode(Header(FORMAT, header_id or os.urandom(8).hex()))
        write_whole(self.path, *_terminated([header, *lines]), durable=True)
        if not keep_backup:
            self.backup.unlink(missing_ok=True)
        self.back_up()
        with self.path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            return Position(size, len(lines) + 1, sample(file, size))

    def back_up(self) -> None:
        """Bring the backup level. One that holds something else is set aside, never overwritten."""
        with self.path.open("rb") as file:
            size = self.backup.stat().st_size if self.backup.exists() else 0
            if size:
                with self.backup.open("rb") as copy:
                    diverged = sample(copy, size) != sample(file, size)
                if diverged:
                    self.set_aside = self.backup.replace(self.backup.with_suffix(f".{os.urandom(4).hex()}.set-aside"))
                    size = 0
            file.seek(size)
            with self.backup.open("ab") as copy:
                shutil.copyfileobj(file, copy, 1 << 20)

    def restore(self) -> bool:
        if not self.lost:
            return False
        write_whole(self.path, self.backup.read_bytes(), durable=True)
        return True

    def _check_format(self, line: bytes) -> None:
        found = msgspec.json.decode(line, type=Header).format
        if found > FORMAT:
            raise ForgeError(f"{self.path} has format {found}, newer than this version reads. Upgrade Insight Forge.")


def header_of(path: Path) -> Header:
    """A log that is missing or damaged counts as current here; reading it reports the damage."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        return msgspec.json.decode(file.readline(_LONGEST_HEADER), type=Header)
    return Header(FORMAT)


def _terminated(lines: Iterable[bytes]) -> Iterator[bytes | memoryview]:
    for line in lines:
        yield from escaped_pieces(line)
        yield b"\n"
