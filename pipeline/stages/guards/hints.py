"""Cheap signs that a guard may apply. A hook looks for them before it loads anything, so this uses only `re`."""

import re

_REDIRECT = re.compile(r">(?!&| ?/(?:dev|tmp)/)")
_OPTION = re.compile(r"-(?:(?<=sed -)(?!n )|(?<=perl -)(?!n )|content|(?<=out-)file)")  # from the dash, for speed


def may_write(lowered: str) -> bool:
    """True of every command line that surely writes a file."""
    if (">" in lowered and _REDIRECT.search(lowered)) or _OPTION.search(lowered):
        return True
    return "apply_patch" in lowered or ("tee " in lowered and bool(re.search(r"\btee ", lowered)))


def literal_in(glob: str) -> str:
    """Text, in lower case, that is in every path that the glob matches."""
    return "" if glob[0] == "!" else max(re.split(r"\{[^{}]*\}|[*?/]", glob.lower().removeprefix("./")), key=len)


def has_words(lowered: str, words: "list[str]") -> bool:
    """Whether all occur, and not merely inside longer words as `npm` does in `pnpm`."""
    if not all(word in lowered for word in words):
        return False
    return all(re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", lowered) for word in words)
