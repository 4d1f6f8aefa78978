"""Weighs how much one sentence sounds like a lasting rule."""

import re
from dataclasses import dataclass

from pipeline.route.clauses import Clause
from pipeline.route.rulebook import Rulebook

STANDING = 3.0
"""The weight of a cue that makes a rule by itself, such as "always" before a verb."""

_PARTICULAR = re.compile(r"https?://|#\d|\bv?\d+\.\d+\.\d|\[Image")
_LONG_SENTENCE = 14
_LONG_TURN = 700


@dataclass(frozen=True, slots=True)
class Weight:
    value: float
    cues: tuple[str, ...] = ()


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
    value -= is_question(sentence) + bool(_PARTICULAR.search(sentence)) + rules.says("tentative", sentence)
    return Weight(value, tuple(rule.id for rule in for_it))


def weigh_in_context(clause: Clause, rules: Rulebook) -> Weight:
    """A correction counts for more; a sentence of a long brief, which mostly specifies one task, for less."""
    weight = weigh(clause.text, rules)
    if not weight.cues:
        return weight
    shift = 0.5 * clause.corrects - 0.5 * (len(clause.terms) > _LONG_SENTENCE) - (len(clause.turn.text) > _LONG_TURN)
    return Weight(weight.value + shift, weight.cues)


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))
