"""Finds what an agent marked as worth keeping: `LEARNED:` and its kin, and `★ Insight` blocks."""

import re

SHORTEST = 11
LONGEST = 10_000
MOST_PER_MESSAGE = 100
TRUNCATED = "... [truncated]"

_HINTS = ("pattern:", "learned:", "decision:", "insight:", "★")
_MARKER = re.compile(r"\s*(?:\*\*)?(pattern|antipattern|learned|decision|insight):(?:\*\*)?(.*)", re.IGNORECASE)
_BLOCK_OPENS = re.compile(r"\s*`?★ Insight[\s─—-]*`?\s*$")
_BLOCK_CLOSES = re.compile(r"\s*`?[─—]{3,}`?\s*$")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")


def find_markers(text: str) -> list[tuple[str, str]]:
    """Each marker's category and text. It runs to the next marker, a code fence or the end of the message."""
    lowered = text.lower()
    if not any(hint in lowered for hint in _HINTS):
        return []
    found: list[tuple[str, list[str]]] = []
    lines: list[str] = []
    fence = ""
    for line in text.split("\n"):
        opened = _FENCE.match(line)
        if fence:
            fence = "" if opened and opened[1].startswith(fence) else fence
        elif opened:
            fence, lines = opened[1], []
        elif marker := _MARKER.match(line):
            found.append((marker[1].lower(), lines := [marker[2]]))
        elif _BLOCK_OPENS.match(line):
            found.append(("insight", lines := []))
        elif _BLOCK_CLOSES.match(line):
            lines = []
        else:
            lines.append(line)
    contents = ((category, "\n".join(own).strip()) for category, own in found)
    return [(category, content) for category, content in contents if len(content) >= SHORTEST][:MOST_PER_MESSAGE]
