"""Weighs how much one sentence sounds like a lasting rule."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter

from pipeline.route.clauses import Clause
from pipeline.route.rulebook import Rule, Rulebook
from pipeline.store.events import Action, Reply, Turn

STANDING = 3.0
"""The weight of a cue that makes a rule by itself, such as "always" before a verb. It is worth the queue."""
RULE_LIKE = 2.0
"""From this weight a sentence is staged."""

_PARTICULAR = re.compile(r"https?://|#\d|\bv?\d+\.\d+\.\d|\[Image")
_LONG_SENTENCE = 12
_ANSWER_EVENTS = 6
_LONG_TURN = 700
_CORRECTING = 1.0


@dataclass(frozen=True, slots=True)
class Weight:
    value: float
    cues: tuple[Rule, ...] = ()
    explicit: bool = False
    """One of the cues says outright that it is meant to last."""


_NOTHING = Weight(0)


def weigh(sentence: str, rules: Rulebook) -> Weight:
    """By its words alone: cues for a rule count, more so about the way of working, and less about the product."""
    fired = rules.fired("lesson", sentence)
    for_it = sorted((rule for rule in fired if rule.weight > 0), key=lambda rule: -rule.weight)
    if not for_it:
        return Weight(sum(rule.weight for rule in fired)) if fired else _NOTHING
    value = for_it[0].weight + sum(rule.weight / 2 for rule in for_it[1:])
    value += sum(rule.weight for rule in fired if rule.weight < 0)
    value += min(sum(rule.weight for rule in rules.fired("process", sentence)), 1)
    value -= sum(rule.weight for rule in rules.fired("product", sentence))
    value -= bool(_PARTICULAR.search(sentence)) + rules.says("tentative", sentence)
    if is_question(sentence):
        value -= 0.5 if rules.says("request", sentence) or sentence[:4].lower() == "why " else 2
    return Weight(value, tuple(for_it), for_it[0].weight >= STANDING)


def weigh_in_context(clause: Clause, rules: Rulebook) -> Weight:
    """A correction counts for more; a sentence of a long brief, which mostly specifies one task, for less."""
    weight = weigh(clause.text, rules)
    if not weight.cues:
        return weight
    shift = _CORRECTING * clause.corrects + _heeded(clause, rules)
    shift -= 0.5 * (len(clause.terms) // _LONG_SENTENCE) + (len(clause.turn.text) > _LONG_TURN)
    return Weight(weight.value + shift, weight.cues, weight.explicit)


def _heeded(clause: Clause, rules: Rulebook) -> float:
    """Whether the agent took the turn as a lesson: it owned up, or wrote a memory file."""
    events = clause.transcript.events
    start = bisect_right(events, clause.turn.line, key=attrgetter("line"))
    answer = takewhile(lambda event: type(event) is not Turn, events[start : start + _ANSWER_EVENTS])
    texts = [e.text[:200] if isinstance(e, Reply) else e.detail for e in answer if isinstance(e, Reply | Action)]
    return max((rule.weight for text in texts for rule in rules.fired("heeded", text)), default=0)


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))
