"""What a sentence asks for and what it forbids, as sets of terms, and an index of rules by their terms.

This is the quick, loose reading, for grouping and searching. `claims` has the exact one, for comparing two rules.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

from pipeline.text.claims import CHOICES, FORBIDDEN, LAST_OF_LIST, NEGATION, NEW_CLAIM, PRECONDITION, PREFERENCE
from pipeline.text.lazy import regex
from pipeline.text.relation import Judgements, Relation, keywords, opposes, relate, says_all
from pipeline.text.words import terms

Item = TypeVar("Item")

_PART = regex(r"([,;:]\s|\.\s|\s[-–—]+\s|\s\(|\)\s|\s(?=(?:but|mais|because|so|and (?:always|use))\s))", re.IGNORECASE)
_SCOPED = regex(r"\b(?:unless|except|only (?:in|for|when|if)|sauf)\b", re.IGNORECASE)
_AREAS = frozenset(
    terms("frontend backend python rust java javascript typescript ruby yaml makefile markdown macos linux production")
)
_GO = regex(r"(?<=\w )Go\b|^Go$")
# Most sentences hold no word that the patterns here look for, and one pass over them shows that.
_QUALIFIED = regex(
    r"\b(?:no|never|avoid|stop|without|instead|rather|cannot|(?:do|does|should|must|can)n?['’]?t\b|over|forbidden"
    r"|prohibited|banned|unless|except|only|jamais|pas\b|sans|évite|lieu|sauf)|不要|禁止"
)
# Words that one wording of a rule has and another leaves out.
_FILLER = frozenset(
    terms(
        "add branch change code codebase critical directly execute file full important new project repo repository run "
        "straight suite whole work write"
    )
)
# Choosing one member of a family excludes the others, for the job that they share.
_RIVALS = {
    frozenset(terms(family)): frozenset(terms(f"{job} dependencies deps script command quote unit 2 4 two four"))
    for family, job in CHOICES.items()
}
_MOST_COMPARED = 50


@dataclass(frozen=True)
class Stance:
    text: str
    wanted: frozenset[str]
    banned: frozenset[str]
    scoped: bool
    topic: frozenset[str]
    areas: frozenset[str] = frozenset()
    """Languages, platforms and parts of a system that it names. Rules for different ones are unrelated."""

    @cached_property
    def core(self) -> frozenset[str]:
        """The topic without the words that change nothing."""
        return self.topic - _FILLER or self.topic

    @property
    def only_forbids(self) -> bool:
        return bool(self.banned and not self.wanted)

    @property
    def rivals(self) -> frozenset[str]:
        return frozenset().union(*(family for family in _RIVALS if family & self.wanted)) - self.wanted

    @cached_property
    def excluded(self) -> frozenset[str]:
        """The rivals of a tool that it chooses outright, as "Use pnpm" does."""
        chosen = (f for f, job in _RIVALS.items() if f & self.wanted and self.wanted <= f | job | _FILLER)
        return frozenset().union(*chosen) - self.wanted

    def opposes(self, other: "Stance") -> bool:
        return opposes(self.text, other.text)

    def covers(self, other: "Stance") -> bool:
        """This already says everything that `other` says."""
        return says_all(self.text, other.text)


def polarities(sentence: str) -> Iterator[tuple[str, str]]:
    """Each part of a sentence, as what it asks for and what it forbids."""
    pieces = _PART.split(PREFERENCE.sub(r"\1 not", sentence))
    at = 0
    while at < len(pieces):
        if passive := FORBIDDEN.search(pieces[at]):
            yield "", pieces[at][: passive.start()]
        else:
            asked, *rest = NEGATION.split(pieces[at], maxsplit=1)
            last = _end_of_list(pieces, at) if rest else at
            yield asked, "".join(rest + pieces[at + 1 : last + 1])
            at = last
        at += 2


def _end_of_list(pieces: list[str], start: int) -> int:
    """The index of the last piece that a negation applies to, as "c" in "never a, b or c"."""
    for at in range(start + 2, min(len(pieces), start + 20), 2):
        if pieces[at - 1][0] != "," or NEW_CLAIM.search(pieces[at]) or NEGATION.search(pieces[at]):
            break
        if LAST_OF_LIST.search(pieces[at]):
            return at
    return start


@lru_cache(maxsize=65536)
def stance(sentence: str) -> Stance:
    said = frozenset(terms(sentence))
    areas = said & _AREAS | {"go"} if "Go" in sentence and _GO.search(sentence) else said & _AREAS
    if not _QUALIFIED.search(sentence.lower()):
        return Stance(sentence, said, frozenset(), False, said, areas)
    wanted: set[str] = set()
    banned: set[str] = set()
    gated: set[str] = set()
    for asked, forbidden in polarities(sentence):
        wanted.update(terms(asked))
        # "Never push without testing" asks for testing, and is not against pushing.
        action, *condition = PRECONDITION.split(forbidden, maxsplit=1)
        (gated if condition else banned).update(terms(action))
        wanted.update(*map(terms, condition))
    scoped = bool(_SCOPED.search(sentence))
    return Stance(sentence, frozenset(wanted), frozenset(banned), scoped, frozenset(wanted | banned | gated), areas)


class StanceIndex(Generic[Item]):
    """Finds how rules relate to a given one without comparing all pairs."""

    def __init__(self, judgements: Judgements | None = None) -> None:
        self._items: list[tuple[str, Item]] = []
        self._by_term: defaultdict[str, list[int]] = defaultdict(list)
        self._by_text: defaultdict[str, list[int]] = defaultdict(list)
        self.judge(judgements or {})

    def judge(self, judgements: Judgements) -> None:
        """From now on, these outrank the reading of words."""
        self._judgements = judgements
        self._judged_with: defaultdict[str, set[str]] = defaultdict(set)
        for first, second in self._judgements:
            self._judged_with[first].add(second)
            self._judged_with[second].add(first)

    def add(self, sentence: str, item: Item) -> None:
        for term in keywords(sentence):
            self._by_term[term].append(len(self._items))
        self._by_text[sentence].append(len(self._items))
        self._items.append((sentence, item))

    def repeating(self, sentence: str) -> list[Item]:
        return self.relating(sentence, "same")

    def covering(self, sentence: str) -> list[Item]:
        return self.relating(sentence, "same", "covers")

    def opposing(self, sentence: str) -> list[Item]:
        return self.relating(sentence, "opposes")

    def relating(self, sentence: str, *relations: Relation) -> list[Item]:
        """The items whose rule stands in one of these relations to the sentence."""
        near = self._near(sentence, saying_all=set(relations) <= {"same", "covers"})
        return [item for text, item in near if relate(text, sentence, self._judgements) in relations]

    def near(self, sentence: str) -> list[Item]:
        """Whatever shares a term with the sentence."""
        return [item for _, item in self._near(sentence)]

    def _near(self, sentence: str, *, saying_all: bool = False) -> list[tuple[str, Item]]:
        if not self._items:
            return []
        holders = sorted((self._by_term.get(term, []) for term in keywords(sentence)), key=len)
        if saying_all and holders and len(holders[0]) <= _MOST_COMPARED:
            del holders[1:]  # a rule that says all of it has each of its keywords, the rarest too
        found = {i for own in holders for i in own[-_MOST_COMPARED:]}
        for text in (sentence, *self._judged_with.get(sentence, ())):
            found.update(self._by_text.get(text, ())[-_MOST_COMPARED:])
        return [self._items[i] for i in sorted(found)]
