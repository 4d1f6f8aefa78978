"""Whether a path is one that a guard names."""

import re
from functools import lru_cache

_PIECE = re.compile(r"\*\*+/|\*\*+|\{[^{}]*\}|.", re.DOTALL)
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}


@lru_cache(maxsize=16384)
def matches_globs(globs: tuple[str, ...], path: str) -> bool:
    return bool(globs) and _regex(globs).fullmatch(path) is not None


@lru_cache(maxsize=1024)
def _regex(globs: tuple[str, ...]) -> re.Pattern[str]:
    """As in `.gitignore`, a folder covers what is in it, a bare name matches at any depth, and `!` leaves out."""
    left_out = "".join(rf"(?!{_with_contents(glob[1:])}\Z)" for glob in globs if glob[0] == "!")
    wanted = "|".join(_with_contents(glob) for glob in globs if glob[0] != "!")
    return re.compile(f"{left_out}(?:{wanted or '.*'})", re.DOTALL)


def _with_contents(glob: str) -> str:
    start = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    return f"{start}{_translated(glob.removeprefix('./').strip('/'))}(?:/.*)?"


def _translated(glob: str) -> str:
    parts = []
    for piece in _PIECE.findall(glob):
        if piece.startswith("**"):
            parts.append("(?:.*/)?" if piece.endswith("/") else ".*")
        elif len(piece) > 1:
            parts.append(f"(?:{'|'.join(map(_translated, piece[1:-1].split(',')))})")
        else:
            parts.append(_WILDCARDS.get(piece) or re.escape(piece))
    return "".join(parts)
