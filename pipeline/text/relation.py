"""How two rules relate. Every stage asks here. When in doubt, two rules are not the same and do not clash."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from pipeline.text.claims import CHOICES, SCOPE, Claim, ParsedRule, Words, read, without_job, word
from pipeline.text.lazy import regex
from pipeline.text.wording import OPPOSITES
from pipeline.text.words import common_ends, overlap, terms

Relation = Literal["same", "covers", "opposes", "related", "unrelated"]
Judgements = Mapping[tuple[str, str], Relation]
"""What a model said of pairs of rules, by their texts."""


def _set(text: str) -> frozenset[str]:
    return frozenset(map(word, text.split()))


# One member of a family excludes the others, when all else is equal.
_FAMILIES = [
    *map(_set, CHOICES),
    *(_set(pair.replace("/", " ")) for pair in OPPOSITES),
    _set("camelCase PascalCase snake_case kebab-case"),
    _set("squash rebase merge"),
    _set("english french german spanish portuguese italian dutch russian chinese japanese korean"),
    _set("british american"),
    _set("lf crlf"),
    _set("true false"),
    _set("on off"),
    _set("ssh https"),
]
_FAMILY_OF = {own: f"family {number}" for number, family in enumerate(_FAMILIES[: len(CHOICES)]) for own in family}
_NUMBER = regex(r"[v<>=~^]*\d[\d.]*(?:[a-z%+]{0,3}|-\w+)")
# With these verbs two values can both hold, as in "support Python 3.11" and "support Python 3.12".
_ADDITIVE = _set("support test check include add allow read expose cover document update mention verify see review")
# Words of a frame that has room for one value, and the words that lead to that value.
_ONE_VALUE = [
    (_set("PR MR branch rebase"), _set("against onto to from off on target")),
    (_set("put place store save keep live belong go"), _set("in under to")),
    (_set("target"), _set("target")),
    (_set("default set name"), _set("to as")),
]
# These exclude each other as what is used for a job, though both can be run or tested against.
_TOOLS = [
    _set("black ruff yapf autopep8"),
    _set("prettier biome"),
    _set("postgres postgresql mysql sqlite mongodb"),
    _set("requests httpx aiohttp"),
    _set("axios fetch"),
    _set("webpack vite"),
    _set("docker podman"),
    _set("bash zsh fish"),
]
_LINKS = _set("in to with of by from at as and or not when")
_INSERTING = _set("put add include")
# A number after one of these tells which case is meant, and sets no value.
_PICKS_A_CASE = _set("step phase stage level tier issue migration exit status when if")
_DIGITS = regex(r"\d[\d.]*")
_ORDERING = _set("before after")
_RUN = word("run")
_RELATED_FROM = 0.5
_LONGEST_VALUE = 3
_MOST_DIFFERING = 4
_MOST_REMEMBERED = 65536


def relate(first: str, second: str, judgements: Judgements | None = None) -> Relation:
    """`covers` means that the first says all that the second says, and more. The others hold both ways.

    A stored judgement outranks the reading of words.
    """
    if first == second:
        return "same"
    if judgements and (judged := judgements.get((first, second))):
        return judged
    if judgements and (judged := judgements.get((second, first))):
        return "related" if judged == "covers" else judged
    shared = keywords(first) & keywords(second)
    if not shared:
        return "unrelated"
    if contained := _contained(first, second):
        return contained
    if _clash(read(first), read(second)):
        return "opposes"
    alike = len(shared) > 1 and overlap(keywords(first), keywords(second)) >= _RELATED_FROM
    return "related" if alike or _claims(first) & _claims(second) or are_twins(first, second) else "unrelated"


def says_all(first: str, second: str) -> bool:
    """Whether the first rule says everything that the second does."""
    return first == second or (_contained(first, second) is not None and relate(first, second) in ("same", "covers"))


def opposes(first: str, second: str) -> bool:
    """As `relate` finds, but sooner for the many pairs that do not."""
    return _clash(read(first), read(second)) and relate(first, second) == "opposes"


def _contained(first: str, second: str) -> Relation | None:
    """The relation, if the first rule makes all the claims of the second."""
    mine, theirs = _claims(first), _claims(second)
    if not theirs or not theirs <= mine:
        return None
    a, b = read(first), read(second)
    if not (a.code <= b.code or b.code <= a.code):
        return None
    return "covers" if mine != theirs else "same" if _in_order(a) == _in_order(b) else "related"


@lru_cache(maxsize=65536)
def _claims(rule: str) -> frozenset[Claim]:
    return frozenset(read(rule).claims)


def are_twins(first: str, second: str) -> bool:
    """Whether two rules are worded alike but differ in a value, name, scope or order, and so must stay apart."""
    a, b = read(first), read(second)
    mine, theirs = _claims(first), _claims(second)
    if mine == theirs:
        return relate(first, second) == "related" if a.code <= b.code or b.code <= a.code else True
    return any(_share_a_frame(x, y) for x in mine - theirs for y in theirs - mine)


class _Keywords(dict[str, frozenset[str]]):
    def __missing__(self, rule: str) -> frozenset[str]:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        said = {own for claim in read(rule).claims for own in claim.words} - _LINKS
        parts = {part for own in said if not own.isalpha() for part in terms(_DIGITS.sub(" ", own))}
        self[rule] = found = frozenset(said | parts | {_FAMILY_OF[own] for own in said if own in _FAMILY_OF})
        return found


KNOWN_KEYWORDS = _Keywords()
"""By rule. A run leaves those of the lessons to the next, which then need not parse every rule."""
keywords = KNOWN_KEYWORDS.__getitem__
"""Two rules that relate at all have one of these in common."""


def _in_order(reading: ParsedRule) -> list[Claim]:
    """What is asked for may be a sequence of steps. Bans hold in any order."""
    return list(dict.fromkeys(claim for claim in reading.claims if not claim.banned))


def _difference(first: Words, second: Words) -> tuple[Words, Words, Words, Words]:
    """The common start, what each has in the middle, and the common end."""
    start, end = common_ends(first, second)
    return first[:start], first[start : len(first) - end], second[start : len(second) - end], first[len(first) - end :]


def _share_a_frame(first: Claim, second: Claim) -> bool:
    if first.banned != second.banned:
        return False
    start, mine, theirs, end = _difference(first.words, second.words)
    if sorted(mine) == sorted(theirs):
        return True
    frame = len(set(start + end) - _LINKS)
    adds_a_scope = not (mine and theirs) and not end and not SCOPE.isdisjoint(mine + theirs)
    return frame > 0 and (adds_a_scope or max(len(mine), len(theirs)) <= min(frame + 1, _LONGEST_VALUE))


def _clash(a: ParsedRule, b: ParsedRule) -> bool:
    if a.ranks and b.ranks:  # "a over b" and "b over c" make a ranking
        return _forbids(a, b) and _forbids(b, a)
    mine = [claim.words for claim in a.claims if not claim.banned and claim not in b.claims]
    theirs = [claim.words for claim in b.claims if not claim.banned and claim not in a.claims]
    return _forbids(a, b) or _forbids(b, a) or any(_exclude_each_other(x, y) for x in mine for y in theirs)


def _forbids(a: ParsedRule, b: ParsedRule) -> bool:
    """The first bans what the second asks for, outright or as in "deploy to staging, not production"."""
    banned = {without_job(claim.words) for claim in a.claims if claim.banned and claim not in b.claims}
    if not banned:
        return False
    own = [claim.words for claim in a.claims if not claim.banned]
    asked = [claim.words for claim in b.claims if not claim.banned and claim.words not in own]
    asked += [words[1:] for words in asked if words[0] in _INSERTING]
    return any(words in banned or any(_difference(mine, words)[2] in banned for mine in own) for words in asked)


def _exclude_each_other(first: Words, second: Words) -> bool:
    if len(set(first) ^ set(second)) > _MOST_DIFFERING:
        return False
    for link in _ORDERING:
        if link in first and (steps := _steps(first, link)) and steps[::-1] == _steps(second, link):
            return True
    only_mine, only_theirs = _surplus(first, second), _surplus(second, first)
    start, mine, theirs, end = _difference(first, second)
    if not only_mine or not only_theirs:
        return False
    is_additive = not _ADDITIVE.isdisjoint(start[:1])
    names = [[own for own in only if not _NUMBER.fullmatch(own)] for only in (only_mine, only_theirs)]
    if not any(names):
        return len(only_mine) == 1 and not is_additive and _PICKS_A_CASE.isdisjoint(start)
    if len(names[0]) == len(names[1]) == 1 and any({*names[0], *names[1]} <= family for family in _FAMILIES):
        return not is_additive
    if len(mine) != 1 or len(theirs) != 1 or is_additive or (end and end[0] not in _LINKS):
        return False
    if not start:
        versions = "/" not in mine[0] and _DIGITS.sub("0", mine[0]) == _DIGITS.sub("0", theirs[0])
        return versions or end[:1] == ("as",) or any({*mine, *theirs} <= tools for tools in _TOOLS)
    is_place = any(start[-1] in leads and not frame.isdisjoint(start) for frame, leads in _ONE_VALUE)
    # After "in", a plain word may say where the rule holds, and not where the thing goes.
    return is_place and (start[-1] != "in" or all("/" in value for value in mine + theirs) or word("rebase") in start)


def _surplus(first: Words, second: Words) -> list[str]:
    return [own for own in dict.fromkeys(first) if first.count(own) > second.count(own)]


def _steps(words: Words, link: str) -> tuple[Words, ...]:
    """What stands on each side of the link, for a claim that orders two things."""
    words = tuple(own for own in words if own != _RUN)
    if link not in words:
        return ()
    return words[: words.index(link)], words[words.index(link) + 1 :]
