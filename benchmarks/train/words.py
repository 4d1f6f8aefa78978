"""Fits the weights of words, for every label."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, NamedTuple

import numpy
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.train.sentences import RULES, Project, Sentence, lines_of, made_up
from benchmarks.train.word_vectors import word_vectors
from pipeline.stages.mining.model import STEPS, ZERO, Model, described
from pipeline.stages.mining.wording import english_words
from pipeline.text.words import stems, words

LEAST_PROJECTS = 3
_LEAST_STEPS, _LEAST_STEPS_OF_A_PAIR = 2, 6
"""A feature whose weights are all smaller is left out."""
_MADE_UP_COUNTS = 0.5
_VECTOR_SCALE = 1.5
_DIMENSIONS = 128

Array = Any


class Label(NamedTuple):
    holds: Callable[[Sentence], bool]
    counts: Callable[[Sentence], float]
    """How much a sentence counts; 0 if its labels do not tell."""
    freedom: float = 0.7
    by_meaning: bool = False
    """Every English word gets the weight of its vector too."""


def _way_counts(own: Sentence) -> float:
    """A sentence that teaches nothing may still be about the work, unless it is an order, so it counts for little."""
    if own.labels:
        return 6 if "topic" in own.labels else 2
    return 0 if own.lessons else 0.4 if RULES.says("lesson", own.text) else 0.1


def _request_counts(own: Sentence) -> float:
    return 0 if "topic" in own.labels else 1 if own.teaches or not own.lessons else 0.3


def lasting_counts(own: Sentence) -> float:
    return 0 if "topic" in own.labels else 1 if own.lasts or not own.may_last else 0.1


def _limits_counts(own: Sentence) -> float:
    """Few other sentences limit a rule, so each counts a little as one that does not."""
    return 4 if "neighbour" in own.labels else 0 if own.labels & {"topic", "passing"} else 0.15


def _counts(name: str, own: Sentence) -> float:
    """Neighbours were labelled for nothing but `limits`."""
    return 0 if "neighbour" in own.labels and name != "limits" else LABELS[name].counts(own)


def _habit(name: str) -> Label:
    untold = {"framed", "lasting", "topic"}  # these were not labelled for habits
    return Label(lambda own: name in own.labels, lambda own: 3 if name in own.labels else not own.labels & untold)


LABELS = {
    "request": Label(lambda own: own.teaches, _request_counts, 0.3),
    "way": Label(lambda own: bool(own.labels) and "product" not in own.labels, _way_counts, 0.15, by_meaning=True),
    "lasting": Label(lambda own: own.lasts, lasting_counts, 0.3),
    "whole": Label(
        lambda own: "rule" in own.labels,
        lambda own: bool(own.labels & {"rule", "lead", "request", "passing"}),
        0.3,
    ),
    "limits": Label(lambda own: "limits" in own.labels, _limits_counts, 1.5, by_meaning=True),
} | {rule.id: _habit(rule.id) for rule in RULES.rules if rule.is_learned}


@cache
def vectors() -> dict[str, Array]:
    invented = sorted({word for own in made_up() for word in words(own.text) if word.isascii() and word.isalpha()})
    found = word_vectors(sorted(english_words(), key=lambda word: (len(word), word)) + invented)
    axes = numpy.linalg.svd(numpy.array(list(found.values())), full_matrices=False)[2][:_DIMENSIONS]
    return {word: _VECTOR_SCALE * axes @ vector for word, vector in found.items()}


def _featured(own: Sentence) -> dict[str, float]:
    if "topic" in own.labels:
        return dict.fromkeys(stems(own.text), 1 / len(stems(own.text)))
    features, share = described(own.text)
    return dict.fromkeys(features, share)


def _jargon(projects: list[Project]) -> list[str]:
    """The words of three projects, and of the made-up lines that were written without slips of typing."""
    spread = Counter(word for project in projects for word in {w for own in project.distinct for w in words(own.text)})
    clean = {word for name in ("ways", "features", "topics") for line, _ in lines_of(name) for word in words(line)}
    found = clean.union(word for word, count in spread.items() if count >= LEAST_PROJECTS) - english_words()
    return sorted(word for word in found if word.isascii() and word.isalpha() and len(word) > 3)


class WordTable:
    """Every sentence's features, worked out once for all fits."""

    def __init__(self, projects: list[Project]) -> None:
        topics = [Sentence(text, {*kind, "topic"}, [], [], made_up=True) for text, kind in lines_of("topics")]
        neighbours = [
            Sentence(text, {*kind, "neighbour"}, [], [], at, made_up=True)
            for at, (text, kind) in enumerate(lines_of("neighbours"))
        ]
        self.sentences = [own for project in projects for own in project.distinct] + made_up() + topics + neighbours
        numbers = [at for at, project in enumerate(projects) for _ in project.distinct]
        self.project = numpy.array(numbers + [-1] * (len(self.sentences) - len(numbers)))
        """The number of each sentence's project, or -1 if it is made up."""
        self._jargon = _jargon(projects)
        columns = DictVectorizer()
        # The last row gives a column to the words that only have a vector.
        self._table = columns.fit_transform([*map(_featured, self.sentences), dict.fromkeys(vectors(), 1)])[:-1]
        self._names = numpy.array(columns.feature_names_, dtype=object)
        self._is_a_word = numpy.array([name in vectors() for name in self._names])
        self._is_a_pair = numpy.array([" " in name or "…" in name for name in self._names])
        self._meanings = numpy.array([vectors()[name] for name in self._names[self._is_a_word]])
        self._holds = {name: numpy.array(list(map(label.holds, self.sentences))) for name, label in LABELS.items()}
        weights = numpy.where(self.project < 0, _MADE_UP_COUNTS, 1)
        self._counts = {name: weights * [_counts(name, own) for own in self.sentences] for name in LABELS}

    def fitted(self, rows: Array, labels: Collection[str] = LABELS) -> Model:
        """From the sentences for which `rows` is true. Its `rule` and `recurrence` are empty."""
        present = self._table > 0
        spread = sum(present[rows & (self.project == at)].sum(0).A1 > 0 for at in range(self.project.max() + 1))
        known = (spread >= LEAST_PROJECTS) | (2 - self._is_a_word <= present[rows & (self.project < 0)].sum(0).A1)
        priors, weights = zip(*(self._fit(name, rows, known) for name in labels), strict=True)
        steps = numpy.round(STEPS * numpy.array(weights).T).clip(1 - ZERO, ZERO - 1)
        kept = abs(steps).max(axis=1) >= numpy.where(self._is_a_pair, _LEAST_STEPS_OF_A_PAIR, _LEAST_STEPS)
        table = (steps[kept] + ZERO).astype(numpy.uint8).tobytes()
        return Model(dict(zip(labels, priors, strict=True)), list(self._names[kept]), table, self._jargon, {}, {})

    def _fit(self, name: str, rows: Array, known: Array) -> tuple[float, Array]:
        label, rows = LABELS[name], rows & (self._counts[name] > 0)
        table, holds = self._table[rows], self._holds[name][rows]
        # A feature that is much commoner on one side is freer to get a large weight.
        own = table[:, known]
        on, off = ((own[side] > 0).sum(0).A1 / side.sum() + 0.1 / holds.sum() for side in (holds, ~holds))
        scale = numpy.ones(len(on)) if label.by_meaning else numpy.sqrt(abs(numpy.log(on / off)) / 2)
        own = own.multiply(scale)
        if label.by_meaning:
            own = sparse.hstack([own, table[:, self._is_a_word] @ self._meanings])
        own = sparse.csr_matrix(own)
        own.indices, own.indptr = own.indices.astype(numpy.int32), own.indptr.astype(numpy.int32)
        fit = LogisticRegression(C=label.freedom, solver="liblinear", intercept_scaling=10, tol=0.005)
        found = fit.fit(own, holds, sample_weight=self._counts[name][rows]).coef_[0]
        weights = numpy.zeros(len(known))
        weights[known] = scale * found[: len(scale)]
        if label.by_meaning:
            weights[self._is_a_word] += self._meanings @ found[len(scale) :]
        return round(float(fit.intercept_[0]), 2), weights
