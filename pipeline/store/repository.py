"""Marks that distinguish a repository, or plain folder, from a later one at the same path."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.state_folder import TOKEN_FILE, repository_around
from pipeline.store.files import write_whole


@dataclass(frozen=True)
class Repository:
    git_dir: Path | None

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        git_dir = repository_around(str(folder))[1]
        return cls(Path(git_dir) if git_dir else None)

    def token(self) -> str:
        """A random id in git's own folder, where it moves along, is never cloned and outlasts `git clean`."""
        if self.git_dir is None or not os.path.isfile(path := self.git_dir / TOKEN_FILE) or path.is_symlink():
            return ""
        return path.read_text(encoding="ascii", errors="replace").strip()

    def new_token(self) -> str:
        """Empty if there is no repository, or we may not write to it."""
        if self.git_dir:
            with suppress(OSError):
                write_whole(self.git_dir / TOKEN_FILE, os.urandom(16).hex().encode(), durable=True)
        return self.token()

    def relative(self, path: Path) -> str:
        """A name for `path` that stays the same when the repository moves."""
        inside = self.git_dir is not None and path.is_relative_to(self.git_dir.parent)
        return os.path.relpath(path, self.git_dir) if inside else str(path)


def creation_time(folder: Path) -> int:
    """When the repository in `folder`, or else the folder, was made, in nanoseconds; 0 if unknown."""
    with suppress(OSError):
        return (folder / ".git" / "description").stat().st_mtime_ns  # git writes it once
    return birth_time(folder)


def folder_fingerprint(folder: Path) -> str:
    """Differs for a folder that was deleted and made again, though it often gets the same inode."""
    return f"{folder.stat().st_ino}:{birth_time(folder)}"


def birth_time(folder: Path) -> int:
    with suppress(OSError, AttributeError):
        if sys.platform != "linux":
            return int(folder.stat().st_birthtime * 1e9)
        import ctypes
        import struct

        # Python does not expose statx(2), the only call that gives a birth time on Linux.
        current_folder, wanted, answer = -100, 0x800, ctypes.create_string_buffer(256)
        ctypes.CDLL(None).statx(current_folder, bytes(folder), 0, wanted, answer)
        seconds, nanoseconds = struct.unpack_from("qI", answer, 80)
        return int(seconds * 10**9 + nanoseconds)
    return 0
