"""The guards that this person enforces in a project. The file is outside the repository, so no clone can bring one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
    """A list that a deleted folder has left under this name is removed."""
    path = guards_file(str(main))
    if is_left_over(path, main):
        Path(path).unlink(missing_ok=True)
    return path


def is_left_over(path: str, main: Path) -> bool:
    """Whether the list is older than the folder, which then only has the inode of the one that it was made for."""
    if not (os.path.basename(path).startswith(BY_INODE) and os.path.isfile(path)):
        return False
    from pipeline.store.repository import birth_time

    return birth_time(main) > os.stat(path).st_mtime_ns


def read_enforced(path: str) -> dict[str, Enforced]:
    """A damaged file enforces nothing, as the hook cannot read it either."""
    try:
        return {guard.id: guard for guard in msgspec.json.decode(Path(path).read_bytes(), type=_File).guards}
    except (FileNotFoundError, ValueError):
        return {}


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
