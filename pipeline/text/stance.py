"""What a sentence asks for and what it forbids, so that two rules can be found to agree or to clash."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Generic, TypeVar

from pipeline.text.words import overlap, terms

Item = TypeVar("Item")

_PART = re.compile(
    r"([,;:]\s|\.\s|\s[-–—]+\s|\s\(|\)\s|\s(?=(?:but|mais|because|so|and (?:always|use))\s))", re.IGNORECASE
)
_NEGATION = re.compile(
    r"(?<![\w-])(?:never|do(?:es)?n['’]?t|not|no|avoid|stop(?! and)|without|instead of|rather than|cannot"
    r"|(?:should|must|can)n?['’]t|jamais|pas|sans|évite[rz]?|au lieu de)(?![\w-])"
    r"(?!\s+(?:forget|hesitate|only|just|matter|oublie))|不要|禁止",
    re.IGNORECASE,
)
_PREFERENCE = re.compile(r"\b((?:prefer|favou?r)\b.{1,80}?)\bover\b", re.IGNORECASE)
_FORBIDDEN = re.compile(r"\s(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|not allowed)\b", re.IGNORECASE)
_PRECONDITION = re.compile(r"\b(?:without|before|until|sans)\b", re.IGNORECASE)
_LAST_OF_LIST = re.compile(r"\b(?:or|nor|ou|ni)\b", re.IGNORECASE)
_CONTRAST = re.compile(r"\b(?:use|always|prefer|just|only|instead|but|run|ask|utilise)\b", re.IGNORECASE)
_SCOPED = re.compile(r"\b(?:unless|except|only (?:in|for|when|if)|sauf)\b", re.IGNORECASE)
_AREAS = frozenset(
    terms("frontend backend python rust java javascript typescript ruby yaml makefile markdown macos linux production")
)
_GO = re.compile(r"(?<=\w )Go\b|^Go$")
# Most sentences hold no word that the patterns here look for, and one pass over them shows that.
_QUALIFIED = re.compile(
    r"\b(?:no|never|avoid|stop|without|instead|rather|cannot|(?:do|does|should|must|can)n?['’]?t\b|over|forbidden"
    r"|prohibited|banned|unless|except|only|before|after|jamais|pas\b|sans|évite|lieu|sauf)|不要|禁止"
)
_ORDER = re.compile(r"\b(?:before|after)\b", re.IGNORECASE)
# Words that one wording of a rule has and another leaves out.
_FILLER = frozenset(
    terms(
        "add branch change code codebase critical directly execute file full important new project repo repository run "
        "straight suite whole work write"
    )
)
# Choosing one member of a family excludes the others, for the job that they share.
_RIVALS = {
    frozenset(terms(family)): frozenset(terms(job))
    for family, job in {
        "npm pnpm yarn bun": "install package dependency dependencies deps manager manage management script command",
        "pip poetry uv pipenv": "install package dependency dependencies deps manager manage management python",
        "tabs spaces": "indent indentation 2 4 two four",
        "single double": "quote string literal",
        "jest vitest mocha": "test unit runner framework",
        "pytest unittest": "test unit runner framework",
    }.items()
}
_MOST_COMPARED = 50


@dataclass(frozen=True)
class Stance:
    wanted: frozenset[str]
    banned: frozenset[str]
    scoped: bool
    topic: frozenset[str]
    areas: frozenset[str] = frozenset()
    """Languages, platforms and parts of a system that it names. Rules for different ones are unrelated."""
    order: tuple[frozenset[str], frozenset[str]] = (frozenset(), frozenset())
    """What must come first, and what after it."""
    gated: bool = False
    """It gives that order as a ban, as in "never push before testing"."""

    @cached_property
    def core(self) -> frozenset[str]:
        """The topic without the words that change nothing."""
        return self.topic - _FILLER or self.topic

    @property
    def rivals(self) -> frozenset[str]:
        return frozenset().union(*(family for family in _RIVALS if family & self.wanted)) - self.wanted

    @property
    def excluded(self) -> frozenset[str]:
        """The rivals of a tool that it chooses outright, as "Use pnpm" does."""
        chosen = (f for f, job in _RIVALS.items() if f & self.wanted and self.wanted <= f | job | _FILLER)
        return frozenset().union(*chosen) - self.wanted

    def opposes(self, other: "Stance") -> bool:
        if self.scoped or other.scoped or self._is_apart_from(other):
            return False
        if self._reverses(other):
            # A thing can be done both before and after, unless one of the two forbids that.
            return self.gated != other.gated and self.core == other.core
        return self._bans(other) or other._bans(self) or self._picks_a_rival(other)

    def repeats(self, other: "Stance") -> bool:
        """The same rule, perhaps in other words."""
        alike = overlap(self.topic, other.topic) >= 0.7 or (len(self.core) > 1 and self.core == other.core)
        return alike and self._sides_with(other)

    def covers(self, other: "Stance") -> bool:
        """This already says everything that `other` says."""
        contained = len(other.topic) >= 2 and len(other.topic & self.topic) >= 0.85 * len(other.topic)
        return self.repeats(other) or (contained and self._sides_with(other))

    def _is_apart_from(self, other: "Stance") -> bool:
        return bool(self.areas and other.areas and not self.areas & other.areas)

    def _reverses(self, other: "Stance") -> bool:
        (first, then), (other_first, other_then) = self.order, other.order
        return bool(first & other_then and then & other_first) and not (first & other_first or then & other_then)

    def _sides_with(self, other: "Stance") -> bool:
        crossed = self.wanted & (other.banned - other.wanted) or other.wanted & (self.banned - self.wanted)
        return not (crossed or self._is_apart_from(other) or self._reverses(other) or self._picks_a_rival(other))

    def _bans(self, other: "Stance") -> bool:
        banned, asked = self.banned - self.wanted, other.wanted - self.wanted
        return not banned & other.banned and (_same_matter(banned, asked) or _same_matter(banned, other.wanted))

    def _picks_a_rival(self, other: "Stance") -> bool:
        for family, job in _RIVALS.items():
            mine, theirs = self.wanted & family, other.wanted & family
            if mine and theirs and not mine & theirs:
                rest, other_rest = (wanted - family - job - _FILLER for wanted in (self.wanted, other.wanted))
                if rest == other_rest or _same_matter(rest, other_rest):
                    return True
        return False


def _same_matter(first: frozenset[str], second: frozenset[str]) -> bool:
    """Nearly the same terms, and no term swapped for another, as in "unit tests" and "integration tests"."""
    if not first & second:
        return False
    first, second = first - _FILLER or first, second - _FILLER or second
    return (first <= second or second <= first) and overlap(first, second) >= 0.75


def polarities(sentence: str) -> Iterator[tuple[str, str]]:
    """Each part of a sentence, as what it asks for and what it forbids."""
    pieces = _PART.split(_PREFERENCE.sub(r"\1 not", sentence))
    at = 0
    while at < len(pieces):
        if passive := _FORBIDDEN.search(pieces[at]):
            yield "", pieces[at][: passive.start()]
        else:
            asked, *rest = _NEGATION.split(pieces[at], maxsplit=1)
            last = _end_of_list(pieces, at) if rest else at
            yield asked, "".join(rest + pieces[at + 1 : last + 1])
            at = last
        at += 2


def _end_of_list(pieces: list[str], start: int) -> int:
    """A negation reaches over commas to the end of "never a, b or c"."""
    for at in range(start + 2, min(len(pieces), start + 20), 2):
        if pieces[at - 1][0] != "," or _CONTRAST.search(pieces[at]) or _NEGATION.search(pieces[at]):
            break
        if _LAST_OF_LIST.search(pieces[at]):
            return at
    return start


@lru_cache(maxsize=65536)
def stance(sentence: str) -> Stance:
    said = frozenset(terms(sentence))
    areas = said & _AREAS | {"go"} if "Go" in sentence and _GO.search(sentence) else said & _AREAS
    if not _QUALIFIED.search(sentence.lower()):
        return Stance(said, frozenset(), False, said, areas)
    wanted: set[str] = set()
    banned: set[str] = set()
    gated: set[str] = set()
    for asked, forbidden in polarities(sentence):
        wanted.update(terms(asked))
        # "Never push without testing" asks for testing, and is not against pushing.
        action, *condition = _PRECONDITION.split(forbidden, maxsplit=1)
        (gated if condition else banned).update(terms(action))
        wanted.update(*map(terms, condition))
    return Stance(
        frozenset(wanted),
        frozenset(banned),
        bool(_SCOPED.search(sentence)),
        frozenset(wanted | banned | gated),
        areas,
        _order(sentence, negated=bool(gated)),
        bool(gated),
    )


def _order(sentence: str, *, negated: bool) -> tuple[frozenset[str], frozenset[str]]:
    found = (_PRECONDITION if negated else _ORDER).search(sentence)
    if found is None:
        return frozenset(), frozenset()
    action, event = sentence[: found.start()], sentence[found.end() :]
    if not terms(action):  # "Before you push, test."
        event, _, action = event.partition(",")
    first, then = (event, action) if negated or found[0].lower() == "after" else (action, event)
    return frozenset(terms(first)) - _FILLER, frozenset(terms(then)) - _FILLER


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

    def near(self, sentence: str) -> list[Item]:
        """Whatever shares a term with the sentence, for callers with a comparison of their own."""
        return [item for _, _, item in self._near(sentence)]

    def _near(self, sentence: str) -> Iterator[tuple[Stance, Stance, Item]]:
        own = stance(sentence)
        wanted = own.topic | own.rivals
        found = {i for term in wanted for i in islice(reversed(self._by_term.get(term, [])), _MOST_COMPARED)}
        return ((own, *self._items[i]) for i in sorted(found))
