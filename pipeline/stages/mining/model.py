"""Three small logistic regressions, which `python -m benchmarks.train` makes."""

from collections.abc import Iterable
from functools import cache
from itertools import repeat
from pathlib import Path

import msgspec

FILE = Path(__file__).with_name("model.json")
Weights = dict[str, float]


class Model(msgspec.Struct):
    rule: Weights
    """For a sentence: it is a lesson even if said only once. Scaled so that 3 is worth the queue."""
    working: Weights
    """For a sentence: it is about the way of working. In log-odds."""
    habit: Weights
    """For sentences that recur: together they are a lesson. Scaled as `rule` is."""


@cache
def model() -> Model:
    return msgspec.json.decode(FILE.read_bytes(), type=Model)


def total(weights: Weights, traits: Iterable[str]) -> float:
    return sum(map(weights.get, traits, repeat(0.0)))
