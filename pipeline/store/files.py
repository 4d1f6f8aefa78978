"""Atomic writes, size-limited reads, and paths that no symbolic link can redirect."""

import os
import stat
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import ForgeError

if TYPE_CHECKING:
    from filelock import BaseFileLock

FILE_LIMIT = 512 << 20
_FIRST_LINE = 120
_COMPARED_AT_ONCE = 1 << 20
Pieces = list[bytes | bytearray | memoryview]
"""A content that may be too large to join cheaply."""


def lock_on(path: Path, wait: float = -1) -> "BaseFileLock":
    from filelock import FileLock  # slow to import, and a command that only reads takes no lock

    return FileLock(path, timeout=wait)


def inside(folder: Path, name: str) -> Path:
    """A path in `folder` that no link, as a cloned repository might bring, leads elsewhere."""
    path = folder / name
    if Path(os.path.realpath(path)) != path:
        raise ForgeError(f"{path} is, or lies behind, a symbolic link. Remove the link; we write only in {folder}.")
    if os.path.exists(path) and not (path.is_file() or path.is_dir()):  # opening a pipe would wait for ever
        raise ForgeError(f"{path} is not a regular file. Remove it.")
    return path


def identity(path: Path | str) -> tuple[int, int] | None:
    """Changes when the file does; None if it is missing."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns ^ status.st_ino, status.st_size


def read_if_present(path: Path) -> bytes | None:
    try:
        with _open_within_limit(path) as file:
            return file.read()
    except FileNotFoundError:
        return None


def first_line_and_rest(path: Path) -> tuple[bytes, bytes]:
    """Both are empty if the file is missing. A long first line is cut short."""
    try:
        with _open_within_limit(path) as file:
            first = b"".join(file.read(_FIRST_LINE).partition(b"\n")[:2])
            file.seek(len(first))
            return first, file.read()
    except FileNotFoundError:
        return b"", b""


def _open_within_limit(path: Path) -> FileIO:
    if path.stat().st_size > FILE_LIMIT:
        raise ForgeError(f"{path} is larger than {FILE_LIMIT >> 20} MB, the limit for such a file. Move it away.")
    return path.open("rb", buffering=0)


def checksum(content: Pieces) -> int:
    value = 0
    for piece in content:
        value = zlib.crc32(piece, value)
    return value


def draft_of(path: Path) -> Path:
    """Where `write_whole` prepares a file. Only a crash leaves it behind."""
    return path.with_name(f".{path.name}.forge-draft")


def write_whole(
    path: Path,
    *content: bytes | bytearray | memoryview,
    durable: bool = False,
    replacing: Iterable[bytes] | None = None,
) -> bool:
    """Replace a file in one step, keeping its mode. False if, at the last moment, it does not hold `replacing`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            file.writelines(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if replacing is not None and not _holds(path, replacing):
            return False
        os.replace(draft, path)
        return True
    finally:
        draft.unlink(missing_ok=True)


def _holds(path: Path, content: Iterable[bytes]) -> bool:
    """Piece by piece, since the file may be large. A missing file counts as empty."""
    pieces = (own[at : at + _COMPARED_AT_ONCE] for own in content for at in range(0, len(own), _COMPARED_AT_ONCE))
    try:
        with path.open("rb") as file:
            return all(file.read(len(piece)) == piece for piece in pieces) and not file.read(1)
    except FileNotFoundError:
        return not any(content)


def require_replaceable(path: Path, is_ours: Callable[[Path], object], kind: str) -> None:
    """An export may replace an empty file or an earlier export. `is_ours` may say no by raising ForgeError."""
    with suppress(ForgeError):
        if not path.exists() or (path.is_file() and (not path.stat().st_size or is_ours(path))):
            return
    raise ForgeError(f"{path} exists and is not {kind}. Choose another name.")


def write_if_changed(path: Path, content: bytes) -> None:
    if read_if_present(path) != content:
        write_whole(path, content)
