"""What a sentence asks for and what it forbids, so that two rules can be found to agree or to clash."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Generic, TypeVar

from pipeline.text.words import overlap, terms

Item = TypeVar("Item")

_PART = re.compile(r"[,;:]\s|\.\s|\s[-–—]+\s|\s(?=(?:but|mais)\s)", re.IGNORECASE)
_NEGATION = re.compile(
    r"\b(?:never|don['’]?t|not|no|avoid|stop|without|instead of|rather than|(?:should|must|can)n?['’]t"
    r"|jamais|pas|sans|évite[rz]?|au lieu de)\b(?!\s+(?:forget|oublie))|不要|禁止",
    re.IGNORECASE,
)
_SCOPED = re.compile(r"\b(?:unless|except|only (?:in|for|when|if)|sauf)\b", re.IGNORECASE)
# Choosing one member of a family excludes the others.
_RIVALS = [
    frozenset(terms(family))
    for family in ("npm pnpm yarn bun", "pip poetry uv pipenv", "tabs spaces", "jest vitest mocha", "pytest unittest")
]
_MOST_COMPARED = 50


@dataclass(frozen=True)
class Stance:
    wanted: frozenset[str]
    banned: frozenset[str]
    scoped: bool
    topic: frozenset[str]

    def opposes(self, other: "Stance") -> bool:
        if self.scoped or other.scoped:
            return False
        return self._bans(other) or other._bans(self) or self._picks_a_rival(other)

    def repeats(self, other: "Stance") -> bool:
        """The same rule, perhaps in other words."""
        return overlap(self.topic, other.topic) >= 0.7 and self._sides_with(other)

    def covers(self, other: "Stance") -> bool:
        """This already says everything that `other` says."""
        contained = len(other.topic) >= 2 and len(other.topic & self.topic) >= 0.85 * len(other.topic)
        return self.repeats(other) or (contained and self._sides_with(other))

    def _sides_with(self, other: "Stance") -> bool:
        crossed = self.wanted & (other.banned - other.wanted) or other.wanted & (self.banned - self.wanted)
        return not crossed and not self._picks_a_rival(other)

    def _bans(self, other: "Stance") -> bool:
        banned = self.banned - self.wanted
        return not banned & other.banned and overlap(banned, other.wanted - self.wanted) >= 0.75

    def _picks_a_rival(self, other: "Stance") -> bool:
        for family in _RIVALS:
            mine, theirs = self.wanted & family, other.wanted & family
            if mine and theirs and not mine & theirs:
                rest, other_rest = self.wanted - family, other.wanted - family
                if not rest or not other_rest or overlap(rest, other_rest) >= 0.6:
                    return True
        return False


@lru_cache(maxsize=65536)
def stance(sentence: str) -> Stance:
    wanted: set[str] = set()
    banned: set[str] = set()
    for part in _PART.split(sentence):
        before, *after = _NEGATION.split(part, maxsplit=1)
        wanted.update(terms(before))
        banned.update(terms(" ".join(after)))
    return Stance(frozenset(wanted), frozenset(banned), bool(_SCOPED.search(sentence)), frozenset(wanted | banned))


class StanceIndex(Generic[Item]):
    """Finds sentences near a given one without comparing all pairs."""

    def __init__(self) -> None:
        self._items: list[tuple[Stance, Item]] = []
        self._by_term: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, sentence: str, item: Item) -> None:
        own = stance(sentence)
        for term in own.topic:
            self._by_term[term].append(len(self._items))
        self._items.append((own, item))

    def repeating(self, sentence: str) -> list[Item]:
        return [item for own, other, item in self._near(sentence) if other.repeats(own)]

    def covering(self, sentence: str) -> list[Item]:
        return [item for own, other, item in self._near(sentence) if other.covers(own)]

    def opposing(self, sentence: str) -> list[Item]:
        return [item for own, other, item in self._near(sentence) if other.opposes(own)]

    def _near(self, sentence: str) -> Iterator[tuple[Stance, Stance, Item]]:
        own = stance(sentence)
        wanted = own.topic.union(*(family for family in _RIVALS if family & own.wanted))
        found = {i for term in wanted for i in islice(reversed(self._by_term.get(term, [])), _MOST_COMPARED)}
        return ((own, *self._items[i]) for i in sorted(found))
