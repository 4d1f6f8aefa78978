"""A small linear model: how much a sentence is about the way of working. `python -m benchmarks.train` makes it."""

from functools import cache
from itertools import filterfalse, repeat
from pathlib import Path

import msgspec

from pipeline.stages.mining.rulebook import Rulebook
from pipeline.text.words import stems

WEIGHTS = Path(__file__).with_name("model.json")

_LEAD_IN = frozenset(stems("no yes yeah ok okay also and but so then now please just wait oh hmm actually again"))
_MARKS = ("?", '"', "://")


def traits(sentence: str, rules: Rulebook) -> list[str]:
    """All that counts besides its words: how it opens, telling punctuation, and the rules that fire on it."""
    found = ["^", "^" + next(filterfalse(_LEAD_IN.__contains__, stems(sentence)), "^")]
    found += [mark for mark in _MARKS if mark in sentence]
    for role, fired in rules.on_sentence(sentence).items():
        found += ["#" + role, *["#" + rule.id for rule in fired]]
    return found


def word_share(sentence: str) -> float:
    """Words are averaged, so that a long sentence gains nothing by its length."""
    return 8 / (len(stems(sentence)) + 2)


@cache
def weights() -> dict[str, float]:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=dict[str, float])


def about_working(sentence: str, rules: Rulebook) -> float:
    """In log-odds: about -2 for an ordinary request, and above 0 for a likely lesson."""
    weight = weights().get
    by_words = word_share(sentence) * sum(map(weight, stems(sentence), repeat(0.0)))
    return by_words + sum(map(weight, traits(sentence, rules), repeat(0.0)))
