"""How alike two requests are. The words of any task count for less."""

from functools import lru_cache
from math import sqrt

from pipeline.text.words import terms

Topic = frozenset[str]

EVERYDAY = frozenset(
    terms(
        "add address ahead change check code commit continue create error fail file fix implement implementation "
        "investigate issue look main merge new open plan pr proceed pull push request review run start step task test "
        "update work branch conflict current state everything first left off onto rebase take try ci feedback comment "
        "failure latest recent phase execute explain tell give show find remove keep help understand two last "
        "コミットして プッシュして マージして 作成して 修正して 確認して 実装して してください お願いします "
        "提交 推送 继续 繼續 修复 帮我 幫我 一下 커밋해줘 푸시해줘 수정해줘 확인해줘 진행해줘"
    )
)
"""The words of any task. A request made of these alone is no habit, however often it comes."""
_EVERYDAY_DISCOUNT = 0.4
_LONG_TERM = 7


@lru_cache(maxsize=16384)
def topic_of(text: str) -> Topic:
    return frozenset(terms(text))


def likeness(first: Topic, second: Topic) -> float:
    """From 0, for no term in common, to 1 for the same terms."""
    return _size(shared) / sqrt(_size(first) * _size(second)) if (shared := first & second) else 0.0


def _size(topic: Topic) -> float:
    return len(topic) - _EVERYDAY_DISCOUNT * len(topic & EVERYDAY)


def despite_slips(term: str) -> str:
    """The same for a long word with letters swapped, doubled or left single."""
    return term[0] + "".join(sorted(set(term[1:]))) if len(term) >= _LONG_TERM and term not in EVERYDAY else term
