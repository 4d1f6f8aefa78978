"""A quick look at a transcript's new lines: is there a marker, and how much work was done?

It only decides whether the real readers are worth loading, so it uses nothing that is slow to import.
"""

from __future__ import annotations

import json
import zlib

from pipeline.hooks.bookmark import Bookmark
from pipeline.sampling import sample
from pipeline.text.markers import find_markers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LINE_LIMIT = 16 << 20
_NOTE = b"insight-forge note "
_QUOTED_NOTE = (b"insight-forge' note ", b'insight-forge.exe\\" note ', b"insight-forge.exe note ")
_CODEX_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_WORK = (b'"user"', b'"user_message"', b'"UserMessage"', b'"tool_use"', b'_call"')


def scan_new_lines(path: str, bookmark: Bookmark) -> None:
    """Move the bookmark to the last whole line."""
    with open(path, "rb", buffering=1 << 18) as file:
        if zlib.crc32(sample(file, bookmark.offset)) != bookmark.seal:  # rewritten, or continued in another file
            bookmark.offset = bookmark.tool_turns = bookmark.user_messages = 0
        file.seek(bookmark.offset)
        while line := file.readline(_LINE_LIMIT):
            counting = not (bookmark.captured or bookmark.substantial)
            torn = not line.endswith(b"\n") and len(line) < _LINE_LIMIT
            wanted = b'"assistant"' in line or (not bookmark.captured and b"insight-forge" in line)
            if torn or wanted or (counting and any(sign in line for sign in _WORK)):
                try:
                    _take(json.loads(line), line, bookmark)
                except (ValueError, RecursionError, AttributeError, TypeError):
                    if torn:
                        break
            bookmark.offset += len(line)
        bookmark.seal = zlib.crc32(sample(file, bookmark.offset))


def _take(row: dict[str, Any], line: bytes, bookmark: Bookmark) -> None:
    kind = row.get("type")
    if kind == "progress":  # some versions of Claude Code nest a subagent's rows
        row = row["data"].get("message") if "data" in row else {}
        kind = "assistant" if row.get("type") == "assistant" else ""
    message = row.get("message") or row.get("payload") or {}
    content = message.get("content") or []
    blocks = [{"text": content}] if isinstance(content, str) else content
    if kind == "assistant" or (kind == "response_item" and message.get("role") == "assistant"):
        if any(find_markers(block.get("text") or "") for block in blocks):
            bookmark.captured = bookmark.unstored = True
        called = any(block.get("type") == "tool_use" for block in blocks)
    elif kind == "event_msg":
        item = (message.get("item") or message).get("type")
        bookmark.user_messages += item in ("user_message", "UserMessage")
        return
    else:
        bookmark.user_messages += kind == "user" and _is_typed(row, blocks)
        called = kind == "response_item" and message.get("type") in _CODEX_CALLS
    if called:
        bookmark.tool_turns += 1
        bookmark.captured |= any(sign in line for sign in (_NOTE, *_QUOTED_NOTE))


def _is_typed(row: dict[str, Any], blocks: list[dict[str, Any]]) -> bool:
    if row.get("isMeta") or row.get("isSidechain") or row.get("isCompactSummary"):
        return False
    if (row.get("origin") or {}).get("kind", "human") != "human":
        return False
    return any(block.get("text") and not block["text"].startswith(("<", "[Request interrupted")) for block in blocks)
