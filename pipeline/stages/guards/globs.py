"""Whether a path is one that a guard names."""

import re
from functools import lru_cache

_PIECE = re.compile(r"\*\*+/|\*\*+|\{[^{}]*\}|.", re.DOTALL)
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}


@lru_cache(maxsize=16384)
def matches_globs(globs: tuple[str, ...], path: str) -> bool:
    """As in `.gitignore`, a folder covers what is in it, a bare name matches at any depth, and `!` leaves out."""
    if any(_compiled(glob[1:]).fullmatch(path) for glob in globs if glob[0] == "!"):
        return False
    wanted = [glob for glob in globs if glob[0] != "!"]
    return any(_compiled(glob).fullmatch(path) for glob in wanted) if wanted else bool(globs)


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    start = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    return re.compile(f"{start}{_translated(glob.removeprefix('./').strip('/'))}(?:/.*)?", re.DOTALL)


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
