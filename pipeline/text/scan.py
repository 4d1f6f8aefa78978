"""Looks for many literal strings in one pass, ignoring ASCII case."""

from collections.abc import Sequence

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind


class Literals:
    def __init__(self, literals: Sequence[str]) -> None:
        """The literals are given in lower case."""
        patterns = [literal.encode() for literal in literals]
        self._any = BytesAhoCorasick(patterns, MatchKind.LeftmostFirst).find_matches_as_indexes
        self._all = BytesAhoCorasick(patterns, implementation=Implementation.DFA).find_matches_as_indexes

    def occur_in(self, text: str) -> bool:
        return bool(self._any(text.encode(errors="replace").lower()))

    def places(self, text: str) -> list[tuple[int, int, int]]:
        """The index, start and end of every occurrence of an ASCII literal, overlapping ones too."""
        return self._all(text.encode("ascii", "replace").lower(), True)
