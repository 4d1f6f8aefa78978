"""Lines of styled text. `fit` and `wrap` make text safe, and every line passes through `fit` on its way out."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from rich.cells import cell_len, chop_cells, set_cell_size

from pipeline.text.literal import one_line, visible

Span = tuple[str, str]
"""Text, and the names of its styles, separated by spaces."""
Line = list[Span]

_CODE = re.compile(r"(`[^`\n]+`)")
_EMPHASIS_OR_LINK = re.compile(r"(`[^`\n]+`)|(?<!\S)\*\*([^\s*/][^*]*)\*\*|\[([^\]]+)\]\([^)\s]+\)")
_LAST_BREAK = re.compile(r" *\S.*(?:(?= )|[\u3001-\u9fff\uff01-\uff60](?=[^、。，．）」』！？：；ー]))")
"""At a space, or after a Chinese or Japanese character unless punctuation follows."""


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


def wrap(line: Line, width: int, most: int | None = None) -> list[Line]:
    """Break between words, or within one that is too long. The last of `most` lines is cut if need be."""
    spans = [(safe(text), style) for text, style in line]
    plain = "".join(text for text, _ in spans)
    width = max(2, width)
    if cell_len(plain) <= width:
        return [spans]
    lines: list[Line] = []
    for start, end in islice(_breaks(plain, width), most):
        last = len(lines) + 1 == most
        end = start + len(plain[start : None if last else end].rstrip(" "))
        pieces, at = [], 0
        for text, style in spans:
            if at < end and at + len(text) > start:
                pieces.append((text[max(0, start - at) : end - at], style))
            at += len(text)
        lines.append(fit(pieces, width) if last else pieces)
    return lines


def _breaks(text: str, width: int) -> Iterator[tuple[int, int]]:
    """Where each line starts and ends."""
    start = 0
    while start < len(text):
        ahead = text[start : start + 4 * width]
        end = start + (width if ahead.isascii() else len(chop_cells(ahead, width)[0]) or 1)
        if end < len(text) and (found := _LAST_BREAK.match(text, start, end + 1)):
            end = found.end()
        yield start, end
        start = end
        while text[start : start + 1] == " ":
            start += 1


def with_code(text: str, style: str = "") -> Line:
    """Code spans in their own style."""
    parts = _CODE.split(text)
    return [(part, f"{style} code" if index % 2 else style) for index, part in enumerate(parts) if part]


def rule_title(rule: str, style: str = "") -> Line:
    """A rule for a list, without the marks of bold text and links."""
    line = one_line(rule[:400])
    if "**" in line or "](" in line:
        line = _EMPHASIS_OR_LINK.sub(lambda found: found[found.lastindex or 0], line)
    return with_code(line, style)


def tall_row(lead: Line, title: Line, about: Line, width: int) -> list[Line]:
    """Up to two lines of the title and one about it, all to the right of `lead`, and then a gap."""
    indent = [(" " * width_of(lead), "")]
    first, *others = wrap(title, width - width_of(lead), 2)
    return [lead + first, *(indent + line for line in (*others, about)), []]


def ruled(title: Line, width: int) -> Line:
    """A heading, with a line from it to the right edge."""
    return fit([*title, ("─" * (width - width_of(title)), "rule")], width)


def dotted(spans: Iterable[Span]) -> Line:
    """The spans that have text, with dots between them."""
    return [piece for span in spans if span[0] for piece in ((" · ", "faint"), span)][1:]
