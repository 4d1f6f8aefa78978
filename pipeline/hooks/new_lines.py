"""A quick look at a transcript's new lines: is there a marker, and how much work was done?

It only decides whether the real readers are worth loading, so it uses nothing that is slow to import.
"""

import json
import os
import zlib

from pipeline.agents.hooks import Hooks
from pipeline.hooks.bookmark import Bookmark
from pipeline.sampling import sample
from pipeline.text.markers import find_markers

_LINE_LIMIT = 16 << 20
_MOST_SCANNED = 8 << 20
_NOTE = b"insight-forge note "
_QUOTED_NOTE = (b"insight-forge' note ", b'insight-forge.exe\\" note ', b"insight-forge.exe note ")


def scan_new_lines(hooks: Hooks, path: str, bookmark: Bookmark) -> None:
    """Move the bookmark to the last whole line. Of a long stretch only the end is read; a run finds the rest."""
    with open(path, "rb", buffering=1 << 18) as file:
        if zlib.crc32(sample(file, bookmark.offset)) != bookmark.seal:  # rewritten, or continued in another file
            bookmark.offset = bookmark.tool_turns = bookmark.user_messages = 0
        if (start := file.seek(0, os.SEEK_END) - _MOST_SCANNED) > bookmark.offset:
            bookmark.offset = start  # perhaps within a line, which then does not parse
        file.seek(bookmark.offset)
        while line := file.readline(_LINE_LIMIT):
            counting = not (bookmark.captured or bookmark.substantial)
            torn = not line.endswith(b"\n") and len(line) < _LINE_LIMIT
            wanted = b'"assistant"' in line or (not bookmark.captured and b"insight-forge" in line)
            if torn or wanted or (counting and any(sign in line for sign in hooks.work_signs)):
                try:
                    _take(hooks, line, bookmark)
                except (ValueError, RecursionError, AttributeError, TypeError):
                    if torn:
                        break
            bookmark.offset += len(line)
        bookmark.seal = zlib.crc32(sample(file, bookmark.offset))


def _take(hooks: Hooks, line: bytes, bookmark: Bookmark) -> None:
    said, called, typed = hooks.read_row(json.loads(line))
    bookmark.user_messages += typed
    if any(map(find_markers, said)):
        bookmark.captured = bookmark.unstored = True
    if called:
        bookmark.tool_turns += 1
        bookmark.captured |= any(sign in line for sign in (_NOTE, *_QUOTED_NOTE))
