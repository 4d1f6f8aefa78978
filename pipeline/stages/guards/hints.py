"""Cheap signs that a guard may apply. A hook looks for them before it loads anything, so this uses only `re`."""

import re

MAY_WRITE = r">(?!&| ?/(?:dev|tmp)/)|tee (?<!\wtee )|sed -(?!n )|perl -(?!n )|apply_patch|-content|out-file"
"""Found in every command line, in lower case, that surely writes a file. A literal opens each branch, for speed."""


def literal_in(glob: str) -> str:
    """Text, in lower case, that is in every path that the glob matches."""
    return "" if glob[0] == "!" else max(re.split(r"\{[^{}]*\}|[*?/]", glob.lower()), key=len)


def has_words(lowered: str, words: "list[str]") -> bool:
    """Whether all occur, and not merely inside longer words as `npm` does in `pnpm`."""
    if not all(word in lowered for word in words):
        return False
    return all(re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", lowered) for word in words)
