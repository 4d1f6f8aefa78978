"""When each line of a file that we edit was first seen there. Our edit resets the file's time, which dated them."""

import os
from pathlib import Path
from zlib import crc32

from pipeline import clock
from pipeline.store.change import Change
from pipeline.store.journal import State


def line_key(line: str) -> int:
    return crc32(line.strip("\ufeff \t\r\n").encode(errors="replace"))


def first_seen(state: State, root: Path, path: Path) -> dict[int, int]:
    """By `line_key`, in seconds."""
    return state.line_dates.get(_name(root, path), {})


def keep_line_dates(change: Change) -> None:
    """For the change's edits. Removed lines keep their dates until the next edit, which may be an undo."""
    now, root = int(clock.now().timestamp()), change.project.root
    for edit in change.edits:
        known = first_seen(change.state, root, edit.path)
        changed = max(1, int(os.path.getmtime(edit.path))) if os.path.exists(edit.path) else now
        dates = {key: known.get(key, now) for key in _keys(edit.after)}
        dates |= {key: min(known.get(key, changed), changed) for key in _keys(edit.before)}
        change.state.line_dates[_name(root, edit.path)] = dates


def _name(root: Path, path: Path) -> str:
    """From the project's root if it is within it, so that the dates move with the project."""
    real = Path(os.path.realpath(path))
    return (real.relative_to(root) if real.is_relative_to(root) else real).as_posix()


def _keys(content: bytes | None) -> list[int]:
    """Of the redacted lines: the journal may be shared, and a short secret can be guessed from its line's key."""
    from pipeline.text.redact import redact

    return [line_key(line) for line in redact((content or b"").decode(errors="replace")).split("\n")]
