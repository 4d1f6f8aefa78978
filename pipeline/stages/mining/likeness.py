"""How alike two requests are. A word that the person uses all the time says little."""

from collections import Counter
from functools import cache, lru_cache
from itertools import chain
from math import fsum, log, sqrt

from pipeline.stages.mining.clauses import Clause
from pipeline.text.words import terms

Topic = frozenset[str]

EVERYDAY = frozenset(
    terms(
        "add address ahead change check code commit continue create error fail file fix implement implementation "
        "investigate issue look main merge new open plan pr proceed pull push request review run start step task test "
        "update work branch conflict current state everything first left off onto rebase take try ci feedback comment "
        "failure latest recent phase execute explain tell give show find remove keep help understand two last "
        "コミットして プッシュして マージして 作成して 修正して 確認して 実装して ください お願いします "
        "提交 推送 继续 繼續 修复 帮我 幫我 一下 커밋해줘 푸시해줘 수정해줘 확인해줘 진행해줘"
    )
)
"""The words of any task. A request made of these alone is no habit, however often it comes."""
_IMAGINED_CLAUSES = 200
"""Keeps a word from counting as common just because the history is short."""


@lru_cache(maxsize=16384)
def topic_of(text: str) -> Topic:
    return frozenset(terms(text))


class Likeness:
    def __init__(self, clauses: list[Clause]) -> None:
        uses = Counter(chain.from_iterable(clause.terms for clause in clauses))
        total = len(clauses) + _IMAGINED_CLAUSES
        self._rarity = cache(lambda term: log(1 + total / (uses[term] + 1)))
        self._size = cache(lambda topic: fsum(map(self._rarity, topic)))

    def __call__(self, first: Topic, second: Topic) -> float:
        """From 0, for no term in common, to 1 for the same terms."""
        shared = self._size(first & second)
        return shared / sqrt(self._size(first) * self._size(second)) if shared else 0.0
