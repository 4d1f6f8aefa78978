"""Escapes transcript text for the terminal and for Markdown, and formats counts."""

import re

from pipeline.text.invisible import replace_invisible, without_invisible
from pipeline.text.lazy import regex

_CONTROLS = regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CODE_SPAN = regex(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)")
# An import, a tag or comment, a link or image, an entity, or a glob that would turn into emphasis.
_ACTIVE = regex(
    r"(?<!\w)@[^\s,;)]*[^\s,;).:!?]|<[A-Za-z/!?][^<>]*>?|!?\[[^\[\]]*\][(\[:]\S*|\]\(\S*|&#?\w+;"
    r"|(?:(?<!\S)\S*)?\*[^\s,;]*"
)
_MAY_BE_ACTIVE = regex(r"[@<\]&*]")
_BLOCK_START = regex(r"(?:#+|[-+]|\d+[.)])(?=\s|$)|>\S*|~~~+|[-=_]{3,}")


def _stand_in(found: re.Match[str]) -> str:
    code = ord(found[0])
    return chr(0x2400 + code) if code < 0x20 else f"‹U+{code:04X}›"


def _run_stand_in(run: str) -> str:
    if run == "\ufeff":  # a byte order mark hides nothing
        return ""
    return f"‹U+{ord(run[0]):04X}›" if len(run) == 1 else f"‹{len(run)} invisible characters›"


def visible(text: str) -> str:
    """Control and invisible characters, except newline and tab, become visible stand-ins."""
    return replace_invisible(_CONTROLS.sub(_stand_in, text.replace("\r\n", "\n")), _run_stand_in)


def one_line(text: str, limit: int | None = None) -> str:
    """Text to store or write: control characters become stand-ins, and invisible ones are left out."""
    line = " ".join(text.split())
    if not line.isprintable():
        line = _CONTROLS.sub(_stand_in, line)
    if not line.isascii():
        line = " ".join(without_invisible(line).split())
    return line if limit is None or len(line) <= limit else without_invisible(line[: limit - 1]).rstrip() + "…"


def markdown_literal(text: str) -> str:
    """One line of Markdown in which whatever would import, link, hide or start a block sits in a code span."""
    line = one_line(text)
    parts, position = [], 0
    if start := _BLOCK_START.match(line):
        line = f"`{start[0].replace('`', '')}` {line[start.end() :].lstrip()}"
    for span in _CODE_SPAN.finditer(line):
        parts += [_quote_active(line[position : span.start()]), span[0]]
        position = span.end()
    parts.append(_quote_active(line[position:]))
    joined = ""
    for part in parts:
        # Touching spans would fuse into one longer run of backticks.
        joined += " " + part if joined.endswith("`") and part.startswith("`") else part
    return joined


def _quote_active(prose: str) -> str:
    # A stray backtick would pair up with one of ours.
    prose = prose.replace("`", "'")
    return _ACTIVE.sub(r"`\g<0>`", prose).replace("``", "") if _MAY_BE_ACTIVE.search(prose) else prose


def code_span(text: str) -> str:
    line = one_line(text)
    return f"`` {line} ``" if "`" in line else f"`{line}`"


def estimate_tokens(text: str) -> int:
    """About four bytes to a token, which also holds roughly for non-Latin scripts."""
    return (len(text.encode(errors="replace")) + 3) // 4


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def tally(counts: dict[str, int]) -> str:
    """As in "2 lessons, 1 diff". A count of zero is left out."""
    return ", ".join(plural(count, noun) for noun, count in counts.items() if count)
