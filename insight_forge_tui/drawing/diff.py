"""Draws a unified patch, side by side where there is room."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from insight_forge_tui.drawing.lines import Line, fit, wrap
from insight_forge_tui.drawing.page import Page

SPLIT_FROM = 115
"""What a terminal of 120 columns leaves inside the frame."""
_FILE = re.compile(r"^--- (.*)\n\+\+\+ (?:b/)?(.*)\n(?=@@ )", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_WORDS = re.compile(r"[A-Za-z0-9_À-ӿ]+|\s+|.")
_LONGEST_COMPARED = 2000
_LONGEST_CONTEXT = 600
_STYLE = {"-": "removed", "+": "added", " ": ""}
_SIGN_STYLE = {"-": "removed bad", "+": "added good", " ": "faint"}


@dataclass
class _Row:
    sign: str
    text: str
    old: int
    new: int
    spans: Line = field(default_factory=list)


def removes_lines(patch: str) -> bool:
    """Otherwise two sides would only repeat each other."""
    return "\n-" in _FILE.sub("", patch)


def draw_diff(page: Page, patch: str, outside: Sequence[str] = ()) -> None:
    """`outside` are absolute paths, which a patch gives without their first slash."""
    parts = _FILE.split(patch)[1:]
    for before, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        name = f"/{name}" if f"/{name}" in outside else name
        page.heading(name, "new file" if before == "/dev/null" else "")
        two_sided = removes_lines(body)
        for index, rows in enumerate(_hunks(body)):
            if index:
                page.line([("   ⋮", "faint")])
            digits = max(3, len(str(max(rows[-1].old, rows[-1].new))))
            for removed, added in _blocks(rows):
                if page.width >= SPLIT_FROM and two_sided:
                    _side_by_side(page, removed, added, digits)
                    continue
                for row in removed if removed is added else removed + added:
                    numbers = f"{row.old if row.sign != '+' else '':>{digits}} "
                    numbers += f"{row.new if row.sign != '-' else '':>{digits}}"
                    page.lines += _cell(row, numbers, page.width, 1 if page.compact and row.sign == " " else None)


def _hunks(body: str) -> list[list[_Row]]:
    hunks: list[list[_Row]] = []
    old = new = 0
    for line in body.split("\n"):
        if start := _HUNK.match(line):
            old, new = max(1, int(start[1])), max(1, int(start[2]))
            hunks.append([])
        elif (sign := line[:1]) in _STYLE:
            hunks[-1].append(_Row(sign, line[1:].removesuffix("\r").removeprefix("\ufeff"), old, new))
            old, new = old + (sign != "+"), new + (sign != "-")
    return [rows for rows in hunks if rows]


def _blocks(rows: list[_Row]) -> Iterator[tuple[list[_Row], list[_Row]]]:
    """Runs of lines as they were and as they will be. Unchanged runs are the same list twice."""
    for unchanged, grouped in groupby(rows, key=lambda row: row.sign == " "):
        run = list(grouped)
        for row in run:
            cut = unchanged and len(row.text) > _LONGEST_CONTEXT
            row.spans = [(row.text[:_LONGEST_CONTEXT] + "…" if cut else row.text, _STYLE[row.sign] or "muted")]
        if unchanged:
            yield run, run
            continue
        removed, added = ([row for row in run if row.sign == sign] for sign in "-+")
        for old, new in zip(removed, added, strict=False):
            old.spans, new.spans = marked_words(old.text, new.text)
        yield removed, added


def marked_words(old: str, new: str) -> tuple[Line, Line]:
    """Both texts, with the words that differ standing out."""
    if max(len(old), len(new)) > _LONGEST_COMPARED:
        return [(old, "removed")], [(new, "added")]
    before, after = _WORDS.findall(old), _WORDS.findall(new)
    removed, added = [], []
    for tag, a, b, c, d in SequenceMatcher(str.isspace, before, after, autojunk=False).get_opcodes():
        suffix = "" if tag == "equal" else "-word"
        removed.append(("".join(before[a:b]), f"removed{suffix}"))
        added.append(("".join(after[c:d]), f"added{suffix}"))
    return removed, added


def _side_by_side(page: Page, removed: list[_Row], added: list[_Row], digits: int) -> None:
    half = (page.width - 1) // 2
    other = page.width - 1 - half
    for old, new in zip_longest(removed, added):
        left = _cell(old, f"{old.old:>{digits}}", half) if old else []
        right = _cell(new, f"{new.new:>{digits}}", other) if new else []
        for a, b in zip_longest(left, right):
            page.lines.append([*(a or _filler(old, half)), ("│", "rule"), *(b or _filler(new, other))])


def _filler(row: _Row | None, width: int) -> Line:
    return [(" " * width, _STYLE[row.sign])] if row else [("╱" * width, "rule")]


def _cell(row: _Row, numbers: str, width: int, most: int | None = None) -> list[Line]:
    gutter = f"{numbers} {row.sign} "
    return [
        fit([(" " * len(gutter) if index else gutter, _SIGN_STYLE[row.sign]), *line], width, _STYLE[row.sign])
        for index, line in enumerate(wrap(row.spans, width - len(gutter) - 1, most))
    ]
