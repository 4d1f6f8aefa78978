"""Finds what an agent marked as worth keeping: lines such as `LEARNED: …`, and `★ Insight` blocks."""

import re

SHORTEST = 11
LONGEST = 10_000
MOST_PER_CAPTURE = 100
TRUNCATED = "... [truncated]"
CODE_OMITTED = "[code omitted]"
"""Stands in a marker for a fenced block."""
WORDS = ("pattern", "antipattern", "learned", "decision", "insight")

# Left to `re` to compile on first use: a hook imports this module, and mostly finds nothing.
_HINT = r":(?i:(?<=pattern:|learned:|insight:)|(?<=decision:)|(?<=[ndt]\*\*:))"  # colon first, for a fast scan
_MARKER = rf"(?i)\s*([-*+]\s+|\d+[.)]\s+)?(?:\*\*)?({'|'.join(WORDS)})(?::\*\*(?!\S)|\*\*:|:(?!:))"
_BLOCK_OPENS = r"(?i)\s*`?★ Insight[\s─—-]*+`?\s*$"
_BLOCK_CLOSES = r"\s*`?[─—]{3,}`?\s*$"
_FENCE = r"\s*(?:[-*+]\s+|\d+[.)]\s+)?(`{3,}(?=[^`]*$)|~{3,})"


def find_markers(text: str) -> list[tuple[str, str]]:
    """Each marker's word, as written, and its text, which runs to the next marker or the end of the message."""
    if "★" not in text and not (":" in text and re.search(_HINT, text)):
        return []
    found: list[tuple[str, list[str]]] = []
    own: list[str] = []
    lines = _without_fenced_code(text)
    quoted = _in_code_spans(lines)
    for number, line in enumerate(lines):
        marker = re.match(_MARKER, line) if ":" in line and number not in quoted else None
        # "- Decision: …" is how any summary is written, so a list item counts only in capitals.
        if marker and (not marker[1] or marker[2].isupper()):
            found.append((marker[2], own := [line[marker.end() :]]))
        elif "★" in line and re.match(_BLOCK_OPENS, line):
            found.append(("Insight", own := []))
        elif ("─" in line or "—" in line) and re.match(_BLOCK_CLOSES, line):
            own = []
        else:
            own.append(line)
    contents = ((word, _trimmed(own)) for word, own in found)
    return [(word, content) for word, content in contents if len(content) >= SHORTEST][:MOST_PER_CAPTURE]


def _without_fenced_code(text: str) -> list[str]:
    lines, fence = [], ""
    for line in text.split("\n"):
        if fence:
            if line.lstrip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif ("```" in line or "~~~" in line) and (opened := re.match(_FENCE, line)):
            fence = opened[1]
            lines.append(CODE_OMITTED)
        else:
            lines.append(line)
    return lines


def _in_code_spans(lines: list[str]) -> set[int]:
    """The lines that begin inside inline code, which a later line of their paragraph closes."""
    inside: set[int] = set()
    ticks, opened_at = "", 0
    for number, line in enumerate(lines):
        if not line.strip():
            ticks = ""
        for run in re.findall("`+", line) if "`" in line else ():
            if not ticks:
                ticks, opened_at = run, number
            elif run == ticks:
                inside.update(range(opened_at + 1, number + 1))
                ticks = ""
    return inside


def _trimmed(lines: list[str]) -> str:
    worded = [number for number, line in enumerate(lines) if line.strip() and line != CODE_OMITTED]
    return "\n".join(lines[worded[0] : worded[-1] + 1]).strip() if worded else ""
