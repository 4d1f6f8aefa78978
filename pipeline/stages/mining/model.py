"""Logistic regressions over the words of a sentence, which `python -m benchmarks.train` makes."""

import struct
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from itertools import count, filterfalse, pairwise
from math import sqrt
from pathlib import Path

import msgspec

from pipeline.text.words import stems

FILE = Path(__file__).with_name("model.msgpack")
STEPS = 24
"""Weights are stored in this many steps to one unit of log-odds."""
ZERO = 128
"""The byte that stands for a weight of 0."""
Weights = dict[str, float]

_LEAD_IN = frozenset(stems("yes yeah ok okay also and but so then now please just wait oh hmm actually again"))
_MARKS = frozenset(""",:"`(/@#=|→—""")
_SUM = struct.Struct("<h")
_PREFIX = 5
_MOST_WORDS = 60


class Odds(msgspec.Struct, frozen=True, gc=False):
    """The log-odds of each label for one text. Most texts are asked about only one."""

    columns: dict[str, tuple[int, float]]
    step: float
    sums: bytes
    """A signed 16-bit number for each label."""

    def __getitem__(self, label: str) -> float:
        column, prior = self.columns[label]
        own: int = _SUM.unpack_from(self.sums, 2 * column)[0]
        return prior + self.step * own

    def above(self, least: float) -> list[str]:
        both = zip(self.columns.items(), _SUM.iter_unpack(self.sums), strict=True)
        return [label for (label, (_, prior)), (own,) in both if prior + self.step * own > least]


class Model(msgspec.Struct, dict=True):
    priors: Weights
    """The log-odds of each label before any word is read. docs/lessons.md says what the labels mean."""
    features: list[str]
    weights: bytes
    """For each feature in turn, a byte for each label."""
    jargon: list[str]
    """Words that are spelled right, though the dictionary lacks them."""
    rule: Weights
    """For what is known of a sentence: it is a lesson even if said only once. Scaled so that 3 is worth the queue."""
    recurrence: Weights
    """For sentences that recur: together they are a lesson. Scaled as `rule` is."""

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.features, count(0, len(self.priors))))

    @cached_property
    def _columns(self) -> dict[str, tuple[int, float]]:
        return {label: (column, prior) for column, (label, prior) in enumerate(self.priors.items())}

    @cached_property
    def odds(self) -> Callable[[str], Odds]:
        """A feature's weights lie side by side in one integer, 16 bits each, so one addition serves all labels."""
        rows, columns, size = self._rows, self._columns, len(self.priors)
        ones = int.from_bytes(b"\1\0" * size, "little")
        zero, middle = ZERO * ones, 0x8000 * ones

        @cache
        def packed(feature: str) -> int:
            start = rows[feature]
            # As UTF-16, each byte is followed by a zero.
            wide = self.weights[start : start + size].decode("latin-1").encode("utf-16-le")
            return int.from_bytes(wide, "little") - zero

        @lru_cache(maxsize=8192)
        def odds(text: str) -> Odds:
            features, share = described(text)
            # From the middle of its range, no label's sum borrows from the next one's.
            added = sum(map(packed, rows.keys() & features), middle) ^ middle
            return Odds(columns, share / STEPS, added.to_bytes(2 * size, "little"))

        return odds

    def weight(self, feature: str, label: str) -> float:
        row = self._rows.get(feature)
        return 0 if row is None else (self.weights[row + self._columns[label][0]] - ZERO) / STEPS


@cache
def model() -> Model:
    return msgspec.msgpack.decode(FILE.read_bytes(), type=Model)


def odds(text: str) -> Odds:
    return model().odds(text)


def described(text: str) -> tuple[list[str], float]:
    """Its shape, words, their beginnings and near pairs; and what each counts for, so that length gains little."""
    own = stems(text)[:_MOST_WORDS]
    opening = next(filterfalse(_LEAD_IN.__contains__, own), "^")
    features = [f"^{opening}", f"%{len(own).bit_length()}", "%question" if is_question(text) else "%statement", *own]
    features += _MARKS.intersection(text)
    features += [word[:_PREFIX] + "*" for word in own if len(word) >= _PREFIX]
    features += map(" ".join, pairwise(own))
    for gap in (2, 3, 4):
        features += map("…".join, zip(own, own[gap:], strict=False))
    return features, sqrt(14 / (len(own) + 6))


def total(weights: Weights, amounts: Weights) -> float:
    return sum([weights.get(name, 0) * amount for name, amount in amounts.items()])


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))
