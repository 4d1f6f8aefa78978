"""Looks for many literal strings at once.

`ahocorasick-rs` does it in one pass. It is installed only where it has a wheel; elsewhere each string gets a pass.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

Place = tuple[int, int, int]
"""A pattern's index, and the start and end of one occurrence."""


def searcher(
    patterns: Sequence[bytes], *, overlapping: bool = True, dfa: bool = False
) -> Callable[[bytes], list[Place]]:
    """Finds every occurrence, or without `overlapping` at least one. A `dfa` is slower to build and faster to run."""
    try:
        from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind
    except ModuleNotFoundError:
        return partial(_one_by_one, patterns)
    kind = MatchKind.Standard if overlapping else MatchKind.LeftmostFirst
    find = BytesAhoCorasick(patterns, kind, Implementation.DFA if dfa else None).find_matches_as_indexes
    return lambda content: find(content, overlapping)


def _one_by_one(patterns: Sequence[bytes], content: bytes) -> list[Place]:
    places = []
    for index, pattern in enumerate(patterns):
        start = -1
        while (start := content.find(pattern, start + 1)) >= 0:
            places.append((index, start, start + len(pattern)))
    return sorted(places, key=lambda place: (place[2], place[1]))


class Literals:
    """Searches text, ignoring ASCII case. The literals are given in lower case."""

    def __init__(self, literals: Sequence[str]) -> None:
        self._patterns = [literal.encode() for literal in literals]

    @cached_property
    def _any(self) -> Callable[[bytes], list[Place]]:
        return searcher(self._patterns, overlapping=False)

    @cached_property
    def _all(self) -> Callable[[bytes], list[Place]]:
        return searcher(self._patterns, dfa=True)

    def occur_in(self, text: str) -> bool:
        return bool(self._any(text.encode(errors="replace").lower()))

    def places(self, text: str) -> list[Place]:
        """Every occurrence of an ASCII literal, overlapping ones too."""
        return self._all(text.encode("ascii", "replace").lower())
