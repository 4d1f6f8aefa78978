"""Weighs how much one sentence sounds like a lasting rule."""

import re
from bisect import bisect_right
from itertools import takewhile
from operator import attrgetter

from msgspec import Struct

from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.model import about_working
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Action, Reply, Turn

STANDING = 3.0
"""The weight of a cue that makes a rule by itself, such as "always" before a verb. It is worth the queue."""
RULE_LIKE = 2.0
"""From this weight a sentence is staged."""

_PARTICULAR = re.compile(r"https?://|#\d|\bv?\d+\.\d+\.\d|\[Image")
_TO_THE_AGENT = re.compile(
    r"\b(?:why (?:did|are|would|have|do|didn't|aren't)|shouldn't|aren't) you\b|\bdid you just\b|\bhow many times\b",
    re.IGNORECASE,
)
_LONG_SENTENCE = 12
_ANSWER_EVENTS = 8
_BY_TURN_LENGTH = ((150, 0.5), (300, 0.0), (700, -0.5))
_IN_A_LONG_TURN = -1.0
_WORTH_A_LOOK = 1.0
_CLEAR_CUE = 1.5
_CORRECTING = 1.0
_MODEL_SHARE = 0.6
_NEUTRAL = -0.6
_MOST_FROM_THE_MODEL = 1.5


class Weight(Struct, frozen=True, gc=False, array_like=True):
    value: float
    cue: float = 0.0
    """The weight of its strongest cue for a rule."""
    reasons: tuple[str, ...] = ()
    passing: bool = False
    """It is said to hold only for now."""

    @property
    def explicit(self) -> bool:
        """One of the cues says outright that it is meant to last."""
        return self.cue >= STANDING

    @property
    def rule_like(self) -> bool:
        return self.cue > 0 and self.value >= RULE_LIKE

    @property
    def stated(self) -> bool:
        """It is put as a rule, rather than being a request in which faint cues add up."""
        return self.value >= STANDING and self.cue >= _CLEAR_CUE

    def plus(self, shift: float) -> "Weight":
        return Weight(self.value + shift, self.cue, self.reasons, self.passing)


_NOTHING = Weight(0)


def weigh(sentence: str, rules: Rulebook) -> Weight:
    """By its words alone: cues for a rule count, more so about the way of working, and less about the product."""
    value = min(_MODEL_SHARE * (about_working(sentence, rules) - _NEUTRAL), _MOST_FROM_THE_MODEL)
    fired = rules.on_sentence(sentence)
    if "lesson" not in fired:
        return Weight(value)
    against = sum(rule.weight for rule in fired["lesson"] if rule.weight < 0)
    for_it = sorted([rule for rule in fired["lesson"] if rule.weight > 0], key=attrgetter("weight"), reverse=True)
    if not for_it:
        return Weight(value + against, passing=against <= -RULE_LIKE)
    value += against + for_it[0].weight + sum(rule.weight / 2 for rule in for_it[1:])
    process = min(sum(rule.weight for rule in fired.get("process", ())), 1)
    value += process / 2 - sum(rule.weight for rule in fired.get("product", ())) / (1 + process)
    if value > 0:
        value -= bool(_PARTICULAR.search(sentence)) + rules.says("tentative", sentence)
    if value > 0 and is_question(sentence):
        value -= 0.5 if rules.says("request", sentence) or _TO_THE_AGENT.search(sentence) else 3
    reasons = tuple(dict.fromkeys(rule.reason for rule in for_it if rule.reason))
    return Weight(value, for_it[0].weight, reasons, against <= -RULE_LIKE and value < 0)


def weigh_in_context(clause: Clause, rules: Rulebook) -> Weight:
    """A correction counts for more; a sentence of a long brief, which mostly specifies one task, for less."""
    fired = rules.fired("lesson", clause.text)
    if not clause.corrects and sum(abs(rule.weight) for rule in fired) < 1:
        return _NOTHING  # most sentences end here
    weight = weigh(clause.text, rules)
    if weight.value <= 0:
        return weight
    shift = next((own for length, own in _BY_TURN_LENGTH if len(clause.turn.text) <= length), _IN_A_LONG_TURN)
    shift += _CORRECTING * clause.corrects - 0.5 * (len(clause.terms) // _LONG_SENTENCE)
    if weight.value + shift >= _WORTH_A_LOOK:
        shift += _heeded(clause, rules)
    return weight.plus(shift)


def _heeded(clause: Clause, rules: Rulebook) -> float:
    """Whether the agent took the turn as a lesson: it owned up, or wrote a memory file."""
    events = clause.transcript.events
    start = bisect_right(events, clause.turn.line, key=attrgetter("line"))
    answer = takewhile(lambda event: type(event) is not Turn, events[start : start + _ANSWER_EVENTS])
    texts = [e.text[:200] if isinstance(e, Reply) else e.detail for e in answer if isinstance(e, Reply | Action)]
    return max((rule.weight for text in texts for rule in rules.fired("heeded", text)), default=0)


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))
