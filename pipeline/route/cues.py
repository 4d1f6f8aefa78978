"""Weighs how much one sentence sounds like a lasting rule."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import attrgetter

from pipeline.route.clauses import Clause
from pipeline.route.model import about_working
from pipeline.route.rulebook import Rule, Rulebook
from pipeline.store.events import Action, Reply, Turn

STANDING = 3.0
"""The weight of a cue that makes a rule by itself, such as "always" before a verb. It is worth the queue."""
RULE_LIKE = 2.0
"""From this weight a sentence is staged."""

_PARTICULAR = re.compile(r"https?://|#\d|\bv?\d+\.\d+\.\d|\[Image")
_LONG_SENTENCE = 12
_ANSWER_EVENTS = 6
_BY_TURN_LENGTH = ((150, 0.5), (300, 0.0), (700, -0.5))
_IN_A_LONG_TURN = -1.0
_CORRECTING = 1.0
_MODEL_SHARE = 0.6
_NEUTRAL = -0.6
_MOST_WITHOUT_A_CUE = 1.5


@dataclass(frozen=True, slots=True)
class Weight:
    value: float
    cues: tuple[Rule, ...] = ()
    explicit: bool = False
    """One of the cues says outright that it is meant to last."""
    passing: bool = False
    """It is said to hold only for now."""


def weigh(sentence: str, rules: Rulebook) -> Weight:
    """By its words alone: cues for a rule count, more so about the way of working, and less about the product."""
    fired = rules.fired("lesson", sentence)
    value = sum(rule.weight for rule in fired if rule.weight < 0)
    passing = value <= -RULE_LIKE
    value += _MODEL_SHARE * (about_working(sentence, rules) - _NEUTRAL)
    for_it = sorted((rule for rule in fired if rule.weight > 0), key=lambda rule: -rule.weight)
    if not for_it:
        return Weight(min(value, _MOST_WITHOUT_A_CUE), passing=passing)
    value += for_it[0].weight + sum(rule.weight / 2 for rule in for_it[1:])
    process = min(sum(rule.weight for rule in rules.fired("process", sentence)), 1)
    value += process / 2 - sum(rule.weight for rule in rules.fired("product", sentence)) / (1 + process)
    value -= bool(_PARTICULAR.search(sentence)) + rules.says("tentative", sentence)
    if is_question(sentence):
        value -= 0.5 if rules.says("request", sentence) or sentence[:4].lower() == "why " else 2
    return Weight(value, tuple(for_it), for_it[0].weight >= STANDING, passing and value < 0)


def weigh_in_context(clause: Clause, rules: Rulebook) -> Weight:
    """A correction counts for more; a sentence of a long brief, which mostly specifies one task, for less."""
    weight = weigh(clause.text, rules)
    if not weight.cues and weight.value < 0:
        return weight
    shift = next((own for length, own in _BY_TURN_LENGTH if len(clause.turn.text) <= length), _IN_A_LONG_TURN)
    shift += _CORRECTING * clause.corrects + _heeded(clause, rules) - 0.5 * (len(clause.terms) // _LONG_SENTENCE)
    return replace(weight, value=weight.value + shift)


def _heeded(clause: Clause, rules: Rulebook) -> float:
    """Whether the agent took the turn as a lesson: it owned up, or wrote a memory file."""
    events = clause.transcript.events
    start = bisect_right(events, clause.turn.line, key=attrgetter("line"))
    answer = takewhile(lambda event: type(event) is not Turn, events[start : start + _ANSWER_EVENTS])
    texts = [e.text[:200] if isinstance(e, Reply) else e.detail for e in answer if isinstance(e, Reply | Action)]
    return max((rule.weight for text in texts for rule in rules.fired("heeded", text)), default=0)


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))
