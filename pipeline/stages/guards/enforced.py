"""The guards that this person enforces in a project. The file is outside the repository, so no clone can bring one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from pipeline.stages.guards.commands import pattern
from pipeline.stages.guards.hints import literal_in
from pipeline.state_folder import BY_INODE, guards_file
from pipeline.store.checks import Check, Guarded


class Enforced(msgspec.Struct, frozen=True):
    rule: str
    check: Check
    since: str
    file: str = ""
    """The instruction file that holds the rule, if one does."""
    checksum: int = 0
    """Of that file, when the rule was last found in it."""

    @property
    def id(self) -> str:
        return self.check.id

    @property
    def guarded(self) -> Guarded:
        return Guarded(self.id, self.rule, self.check)


class _File(msgspec.Struct):
    root: str
    guards: list[Enforced]
    hints: list[tuple[str, list[list[str]], list[str], str]] = []
    """For each guard, what the hook looks at first: its kind, the words of its commands and paths, and its text."""


def enforced_path(main: Path) -> str:
    """A list that a deleted folder has left under this name is removed, and one that has moved learns its new place."""
    path = guards_file(str(main))
    if _is_left_over(path, main):
        Path(path).unlink(missing_ok=True)
    elif (file := _read(path)) and file.root != str(main):
        if guards_file(file.root) == path:  # this is a copy that has no token of its own yet
            return os.path.join(os.path.dirname(path), f"{BY_INODE}{main.stat().st_ino}")
        with suppress(OSError), changing_enforced(path, main):
            pass
    return path


def is_another_projects(path: str, main: Path) -> bool:
    """A copy of a repository has its token, and so finds its list. Unlike a move, it makes a new folder."""
    file = _read(path)
    if file is None or file.root == str(main):
        return _is_left_over(path, main)
    return guards_file(file.root) == path or _is_older_than(path, main)


def _is_left_over(path: str, main: Path) -> bool:
    """The folder only has the inode of the one that the list was made for."""
    return os.path.basename(path).startswith(BY_INODE) and os.path.isfile(path) and _is_older_than(path, main)


def _is_older_than(path: str, folder: Path) -> bool:
    from pipeline.store.repository import birth_time

    return birth_time(folder) > os.stat(path).st_mtime_ns


def read_enforced(path: str) -> dict[str, Enforced]:
    return {guard.id: guard for guard in file.guards} if (file := _read(path)) else {}


def _read(path: str) -> _File | None:
    """A damaged file enforces nothing, as the hook cannot read it either."""
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=_File)
    except (FileNotFoundError, IsADirectoryError, ValueError):
        return None


@contextmanager
def changing_enforced(path: str, main: Path) -> Iterator[dict[str, Enforced]]:
    from filelock import FileLock

    from pipeline.store.files import write_whole

    Path(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{path}.lock", timeout=5):
        guards = read_enforced(path)
        yield guards
        if guards:
            content = _File(str(main), list(guards.values()), [_hints(guard.check) for guard in guards.values()])
            write_whole(Path(path), msgspec.json.encode(content), durable=True)
        else:
            Path(path).unlink(missing_ok=True)


def _hints(check: Check) -> tuple[str, list[list[str]], list[str], str]:
    paths = [] if check.kind == "before" else [literal_in(glob) for glob in check.on.edit if glob[0] != "!"]
    if check.on.edit and check.kind != "before" and not paths:
        paths = [""]
    return check.kind, [list(pattern(own).needles) for own in check.on.command], paths, check.text.lower()
