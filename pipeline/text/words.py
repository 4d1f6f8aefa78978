"""Content words, for comparing sentences in any script."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import filterfalse

from pipeline.text.lazy import regex

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = regex(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+(?:'[a-z]+)?)")
# An apostrophe stays only in an English contraction; a French elision, as in "l'outil", parts two words.
_QUOTING = regex(r"'(?!(?<=\w')(?:t|s|d|m|ll|re|ve)\b)")
_ASCII_WORDS = bytes(ord(c.lower() if c.isalnum() or c == "'" else " ") for c in map(chr, range(128))).ljust(256)
_CODE_WORD = regex(r"`([a-z]+)`")
_SUFFIX = regex(r"(?<=\w{3})(?:ations?|ings?|ed|es|(?<!s)s|e)$")
_STOP_TEXT = """
a about actually after again all already also always am an and any anything are as at avoid be because been before
being both but by can can't cannot could did didn't do does doesn't doing don't done dont each else ensure etc even
ever every for from get go going good got great had has have here how i i'd i'll i'm i've if in instead into is isn't
it it's its just let let's lets like make may maybe md me might more must my need needs never next no not now of ok
okay on once one only or other our out over please pls prefer rather really relevant remember s same see should
shouldn't so some still stop such sure than thanks that that's the their them then there these they thing things think
this those time to too unprompted up us use used uses using very via want was we we'll we're we've well were what when
where which while why will with without would yeah yes yet you you're your
au aussi aux avec ce ces cette dans de des du en est et faut il jamais je l la le les mais ne non nous ou oui pas plus
pour que qui sur toujours tu un une utilise utiliser vous
"""
STOP_WORDS = frozenset(_STOP_TEXT.split())


@cache
def stem(word: str) -> str:
    root = _SUFFIX.sub("", word) if word.endswith(("s", "e", "ed", "ing", "ation")) else word
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


@lru_cache(maxsize=256)  # its strings are not shared, as stems are
def words(text: str) -> tuple[str, ...]:
    """Every word, in lower case. Scripts written without spaces give pairs of characters."""
    if text.isascii():
        spaced = text.encode().translate(_ASCII_WORDS).decode()
        return tuple((_QUOTING.sub(" ", spaced) if "'" in spaced else spaced).split())
    found: list[str] = []
    for run, word in _WORD.findall(_QUOTING.sub(" ", text.casefold().replace("’", "'"))):
        found += [run[i : i + 2] for i in range(max(1, len(run) - 1))] if run else [word]
    return tuple(found)


@lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    return tuple(map(stem, words(text)))


@lru_cache(maxsize=65536)
def terms(text: str) -> tuple[str, ...]:
    """Stemmed content words in order. A word set as code, such as `any`, is one whatever it spells."""
    dropped = STOP_WORDS.difference(_CODE_WORD.findall(text)) if "`" in text else STOP_WORDS
    return tuple(map(stem, filterfalse(dropped.__contains__, words(text))))


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the start, and how many of the rest at the end."""
    most, head, tail = min(len(old), len(new)), 0, 0
    while head < most and old[head] == new[head]:
        head += 1
    while head + tail < most and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    return head, tail


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """The Dice coefficient: 1 for the same terms, 0 for none in common."""
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0
