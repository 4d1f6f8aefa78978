"""Larger histories made from a real one: new sessions with their own ids, dates and wording."""

import json
import re
import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ID_FIELDS = re.compile(
    rb'"(?:uuid|parentUuid|sessionId|session_id|id|tool_use_id|call_id|turn_id|parent_thread_id)": ?"'
)
_YEAR = re.compile(rb'(?<="timestamp":")\d{4}')
_LONG_WORD = re.compile(r"\b[a-z]{6,}\b")
_PROSE_FIELDS = ("text", "content", "message")


def _reworded(value: object, variant: int) -> object:
    """A third of the longer words, chosen anew for each variant, become other words."""

    def other(found: re.Match[str]) -> str:
        changed = zlib.crc32(found[0].encode(), variant) % 3 == 0
        return found[0] + "x" + chr(ord("a") + variant % 26) if changed else found[0]

    if isinstance(value, dict):
        return {
            key: _reworded(item, variant) if key in (*_PROSE_FIELDS, "payload") else item for key, item in value.items()
        }
    if isinstance(value, list):
        return [_reworded(item, variant) for item in value]
    return _LONG_WORD.sub(other, value) if isinstance(value, str) and not value.startswith("<") else value


def variant_lines(path: Path, variant: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        for line in file:
            if variant:
                line = _ID_FIELDS.sub(rb"\g<0>%d-" % variant, line)
                line = _YEAR.sub(lambda year: b"%d" % (int(year[0]) - variant), line)
                spoken = b'"role":"user"' in line or b'"user_message"' in line or b'"enqueue"' in line
                if spoken and b'"tool_use_id"' not in line:
                    row = _reworded(json.loads(line), variant)
                    line = json.dumps(row, separators=(",", ":")).encode() + b"\n"
            yield line if line.endswith(b"\n") else line + b"\n"


def multiply(corpus: Path, into: Path, times: int) -> Path:
    for variant in range(times):
        for path in corpus.rglob("*.jsonl"):
            name = _UUID.sub(str(uuid5(NAMESPACE_URL, f"{variant}{path.name}")), path.name) if variant else path.name
            (into / str(variant)).mkdir(parents=True, exist_ok=True)
            with (into / str(variant) / name).open("wb") as file:
                file.writelines(variant_lines(path, variant))
    return into


def one_long_transcript(corpus: Path, path: Path, size: int) -> Path:
    """The corpus's Claude Code sessions end to end, in as many variants as it takes."""
    sources = sorted(source for source in corpus.rglob("*.jsonl") if not source.name.startswith("rollout-"))
    with path.open("wb") as file:
        for variant in count():
            for source in sources:
                file.writelines(variant_lines(source, variant))
                if file.tell() >= size:
                    return path
    raise AssertionError
