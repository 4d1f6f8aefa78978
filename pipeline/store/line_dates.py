"""When each line of a file that we edit was first seen there. Our edit resets the file's time, which dated them."""

import os
from collections.abc import Iterable
from pathlib import Path
from zlib import crc32

from pipeline.store.cache import Cache
from pipeline.store.change import FileEdit

_NAME = "line-dates"
_Dates = dict[str, dict[int, float]]


def line_key(line: str) -> int:
    return crc32(line.strip("\ufeff \t\r\n").encode(errors="replace"))


def first_seen(cache: Cache, path: Path) -> dict[int, float]:
    """By `line_key`, in seconds."""
    return (cache.load(_NAME, _Dates) or {}).get(os.path.realpath(path), {})


def keep_line_dates(cache: Cache, edits: Iterable[FileEdit], now: float) -> None:
    """Call it before the edits are made. Removed lines keep their dates until the next edit, which may be an undo."""
    dates = cache.load(_NAME, _Dates) or {}
    for edit in edits:
        path = os.path.realpath(edit.path)
        known = dates.get(path, {})
        changed = os.path.getmtime(path) if os.path.exists(path) else now
        added = {key: known.get(key, now) for key in _keys(edit.after)}
        dates[path] = added | {key: min(known.get(key, changed), changed) for key in _keys(edit.before)}
    cache.save(_NAME, dates)


def _keys(content: bytes | None) -> Iterable[int]:
    return map(line_key, (content or b"").decode(errors="replace").split("\n"))
