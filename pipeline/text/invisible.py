"""Characters that take no room on screen: a model reads them, and the person who reviews the text does not."""

import re
from collections.abc import Callable

from pipeline.text.lazy import regex
from pipeline.text.scan import searcher

# Unicode's default ignorable code points, with the annotation marks and non-characters next to them.
_INVISIBLE = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\ufffe\uffff\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_RUN = regex(f"{_INVISIBLE}{_INVISIBLE}*")  # `re` skips ahead to a set of characters, but not to one with a `+`
_EMOJI = "[©®‼⁉™ℹ\u2194-\u2bff〰〽㊗㊙\U0001f000-\U0001faff]"
_JOINING_SCRIPT = "[\u0620-\u0dff\u0f00-\u109f\u1780-\u17b3\u17b6-\u17ff\u1820-\u18af]"  # Arabic to Mongolian
_UNSPACED_SCRIPT = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17b3\u17b6-\u17ff]"  # Thai, Lao, Myanmar, Khmer
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in name) for name in ("gbeng", "gbsct", "gbwls"))
# Where such a character is part of the spelling. It is compiled only if a text needs it.
_SPELLING = "|".join(
    [
        f"(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|[\ufe0e\ufe0f])",
        "(?<=[#*0-9])\ufe0f(?=\u20e3)",  # a keycap
        f"(?<=\U0001f3f4)(?:{_FLAGS})\U000e007f",
        f"(?<={_JOINING_SCRIPT})[\u200c\u200d]|[\u200c\u200d](?={_JOINING_SCRIPT})",
        f"(?<={_UNSPACED_SCRIPT})\u200b(?={_UNSPACED_SCRIPT})",
        "(?<=[\u1820-\u18af])[\u180b-\u180f]",  # a form of a Mongolian letter
        "(?<=[\u3400-\u9fff\U00020000-\U0003ffff])[\ufe00-\ufe02\U000e0100-\U000e011f]",  # a form of an ideograph
    ]
)
_ASCII = bytes(range(128))


def replace_invisible(text: str, replacement: Callable[[str], str]) -> str:
    """Replace each run of invisible characters, except those that an emoji or a script is spelled with."""

    def replace(run: re.Match[str]) -> str:
        spelling = re.compile(_SPELLING).match(text, run.start())
        kept = spelling[0] if spelling else ""
        rest = run[0][len(kept) :]
        return kept + replacement(rest) if rest else kept

    return _RUN.sub(replace, text) if not text.isascii() and _runs_in(text.encode(errors="replace")) else text


def _runs_in(encoded: bytes) -> list[str]:
    """The pattern is slow, and most text is ASCII. Runs that only ASCII parts come out as one."""
    return _RUN.findall(encoded.translate(None, _ASCII).decode())


def without_invisible(text: str) -> str:
    return replace_invisible(text, lambda run: "")


def escaped_in_json(encoded: bytes) -> bytes:
    """The same JSON value with its invisible characters written as escapes, so that a quote stays verbatim."""
    return b"".join(escaped_pieces(encoded))


def escaped_pieces(encoded: bytes) -> list[bytes | memoryview]:
    """`escaped_in_json` without copying a large document: only the stretch between two quotes is ever decoded."""
    if encoded.isascii() or not (runs := _runs_in(encoded)):
        return [encoded]
    pieces: list[bytes | memoryview] = []
    end, whole = 0, memoryview(encoded)
    for _, at, _ in searcher([character.encode() for character in set("".join(runs))])(encoded):
        if at >= end:
            start, after = max(end, encoded.rfind(b'"', end, at)), encoded.find(b'"', at)
            pieces.append(whole[end:start])
            end = after if after >= 0 else len(encoded)
            pieces.append(replace_invisible(encoded[start:end].decode(), _json_escapes).encode())
    return [*pieces, whole[end:]]


def escaped_in_yaml(quoted: str) -> str:
    """The same for a double-quoted YAML scalar, which has no surrogate pairs."""
    return replace_invisible(quoted, lambda run: "".join(map(_yaml_escape, run)))


def _json_escapes(run: str) -> str:
    return "".join(f"\\u{unit}" for unit in run.encode("utf-16-be").hex(" ", 2).split())


def _yaml_escape(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
