"""Small logistic regressions over the words of a sentence, which `python -m benchmarks.train` makes."""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import filterfalse, pairwise, repeat
from pathlib import Path

import msgspec

from pipeline.text.words import stems

FILE = Path(__file__).with_name("model.json")
Weights = dict[str, float]

_LEAD_IN = frozenset(stems("yes yeah ok okay also and but so then now please just wait oh hmm actually again"))


class Model(msgspec.Struct):
    way: Weights
    """For an order: it is about the way of working, and not about the product. In log-odds."""
    request: Weights
    """For a part of a sentence: it says how to work, and not what to do next. In log-odds."""
    habits: dict[str, Weights]
    """For a part of a sentence: it asks for the habit of this `practice` rule. In log-odds."""
    rule: Weights
    """For a sentence: it is a lesson even if said only once. Scaled so that 3 is worth the queue."""
    recurrence: Weights
    """For sentences that recur: together they are a lesson. Scaled as `rule` is."""


@cache
def model() -> Model:
    return msgspec.json.decode(FILE.read_bytes(), type=Model)


@lru_cache(maxsize=256)
def described(text: str) -> tuple[tuple[str, ...], float, tuple[str, ...]]:
    """Its words and pairs of words; what each counts for, so that length gains little; and its opening and shape."""
    own = stems(text)
    shape = (
        "^",
        opening(text),
        f"%length {min(len(own).bit_length(), 6)}",
        "%question" if is_question(text) else "%statement",
    )
    return (*own, *map(" ".join, pairwise(own))), 8 / (len(own) + 6), shape


def opening(text: str) -> str:
    return "^" + next(filterfalse(_LEAD_IN.__contains__, stems(text)), "^")


def score(weights: Weights, text: str) -> float:
    words, share, shape = described(text)
    return share * total(weights, words) + total(weights, shape)


def total(weights: Weights, traits: Iterable[str]) -> float:
    return sum(map(weights.get, traits, repeat(0.0)))


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))
