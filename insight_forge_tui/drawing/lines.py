"""Lines of styled text. `fit` and `wrap` make text safe, and every line passes through `fit` on its way out."""

import re
from collections.abc import Iterable
from itertools import pairwise

from rich._wrap import divide_line
from rich.cells import cell_len, set_cell_size

from pipeline.text.literal import visible

Span = tuple[str, str]
"""Text, and the names of its styles, separated by spaces."""
Line = list[Span]

_CODE = re.compile(r"(`[^`\n]+`)")


def safe(text: str) -> str:
    return text if text.isprintable() else visible(text).replace("\t", "    ").replace("\n", " ")


def width_of(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def fit(line: Line, width: int, fill: str = "") -> Line:
    """Exactly `width` cells: cut with an ellipsis, or padded in the style `fill`."""
    fitted: Line = []
    room = width
    for text, style in line:
        text = safe(text[: 8 * width])
        size = cell_len(text)
        if size > room:
            while not room and fitted:
                text, style = fitted.pop()
                room = cell_len(text)
            return [*fitted, (set_cell_size(text, room - 1) + "…", style)] if room > 0 else []
        fitted.append((text, style))
        room -= size
    return [*fitted, (" " * room, fill)] if room > 0 else fitted


def spread(left: Line, right: Line, width: int) -> Line:
    """`right` at the right edge, and as much of `left` as fits."""
    return fit(left, max(0, width - width_of(right))) + right


def wrap(line: Line, width: int) -> list[Line]:
    """Break at spaces, or anywhere within a word that is too long."""
    spans = [(safe(text), style) for text, style in line]
    plain = "".join(text for text, _ in spans)
    width = max(2, width)
    if cell_len(plain) <= width:
        return [spans]
    cuts = [0, *divide_line(plain, width), len(plain)]
    lines = []
    for start, end in pairwise(cuts):
        end = start + len(plain[start:end].rstrip(" "))
        pieces, at = [], 0
        for text, style in spans:
            if at < end and at + len(text) > start:
                pieces.append((text[max(0, start - at) : end - at], style))
            at += len(text)
        lines.append(pieces)
    return lines


def with_code(text: str, style: str = "") -> Line:
    """Code spans in their own style."""
    parts = _CODE.split(text)
    return [(part, f"{style} code" if index % 2 else style) for index, part in enumerate(parts) if part]


def dotted(spans: Iterable[Span]) -> Line:
    """The spans that have text, with dots between them."""
    return [piece for span in spans if span[0] for piece in ((" · ", "faint"), span)][1:]
