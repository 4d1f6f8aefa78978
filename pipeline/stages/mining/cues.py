"""Describes a sentence and its turn to the model, which weighs how much it sounds like a lasting rule."""

from bisect import bisect_left
from itertools import filterfalse, takewhile
from operator import attrgetter

from msgspec import Struct

from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.model import model, total
from pipeline.stages.mining.orders import is_an_order
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import is_english
from pipeline.store.events import Action, Reply, Turn
from pipeline.text.words import stems

STANDING = 3.0
"""From this weight a lesson is worth the queue. A cue of this weight says outright that a rule is meant to last."""
RULE_LIKE = 2.0
"""From this weight a sentence is staged."""
SURE = 3.3
"""Below this weight the model is too unsure to offer a line as finished, however well it reads."""
ALONE = ("@prompt", "@opens", "@closes", "@length 0")
"""The context of a short sentence that is a turn by itself."""

_MOST = 5.5
_LEAST_FOR_AN_ABSOLUTE, _LEAST_ABOUT_THE_PRODUCT = 2.55, 2.25
"""Whatever its other words, an order that opens with "always" or "never" is staged, and queued once it is restated."""
_ORDER_ABOUT_WORKING_FROM = -1.5
_ANSWER_EVENTS = 8
_LEAD_IN = frozenset(stems("no yes yeah ok okay also and but so then now please just wait oh hmm actually again"))
_MARKS = ('"', "`", "://", "#", "→")


class Weight(Struct, frozen=True, gc=False, array_like=True):
    value: float
    working: float = 0.0
    """The log-odds that it is about the way of working."""
    cue: float = 0.0
    """The weight of its strongest cue for a rule."""
    reasons: tuple[str, ...] = ()
    passing: bool = False
    """It is said to hold only for now."""
    order: bool = False
    """It is a plain order about the way of working, too weak by itself, which is a rule once given again."""

    @property
    def explicit(self) -> bool:
        """One of the cues says outright that it is meant to last."""
        return self.cue >= STANDING

    @property
    def rule_like(self) -> bool:
        return self.cue > 0 and self.value >= RULE_LIKE

    @property
    def stated(self) -> bool:
        """It is put as a rule, rather than being a request."""
        return self.cue > 0 and self.value >= (RULE_LIKE + 0.5 if self.explicit or self.order else STANDING)


def traits(sentence: str, rules: Rulebook) -> list[str]:
    """All that counts besides its words: how it opens, its length and marks, and the rules that fire on it."""
    own = stems(sentence)
    found = ["^", "^" + next(filterfalse(_LEAD_IN.__contains__, own), "^"), f"%length {min(len(own).bit_length(), 6)}"]
    found += ["%" + mark for mark in _MARKS if mark in sentence]
    if is_question(sentence):
        found.append("%question")
    if not is_english(sentence):
        found.append("%not English")
    elif rules.says("request", sentence):
        found.append("%request")
    for role, fired in rules.on_sentence(sentence).items():
        found += ["#" + role, *["#" + rule.id for rule in fired]]
    # One trait for each half point of the cues, the strongest in full and the others by half.
    if cues := [rules.built_in_weight(rule) for rule in rules.fired("lesson", sentence) if rule.weight > 0]:
        found += ["%cue"] * int(max(cues) + sum(cues))
    return found


def word_share(sentence: str) -> float:
    """What each word counts for, so that a long sentence gains little by its length."""
    return 8 / (len(stems(sentence)) + 6)


def context(clauses: list[Clause], rules: Rulebook) -> list[list[str]]:
    """For each sentence of one turn: its place, the turn's length, and what the agent did before and after."""
    turn, events = clauses[0].turn, clauses[0].transcript.events
    at = bisect_left(events, turn.line, key=attrgetter("line"))
    found = [f"@length {min((len(turn.text) // 60).bit_length(), 5)}", f"@{turn.kind}"]
    found.append(f"@after {type(events[at - 1]).__name__}" if at else "@first")
    if clauses[0].corrects:
        found.append("@corrects")
    for event in takewhile(lambda event: type(event) is not Turn, events[at + 1 : at + 1 + _ANSWER_EVENTS]):
        if isinstance(event, Reply | Action):
            text = event.text[:200] if isinstance(event, Reply) else event.detail
            found += ["#" + rule.id for rule in rules.fired("heeded", text)]
        if isinstance(event, Action):
            found.append(f"@then {event.kind}")
    each = [list(dict.fromkeys(found)) for _ in clauses]
    each[0].append("@opens")
    each[-1].append("@closes")
    return each


def weigh(sentence: str, rules: Rulebook, around: list[str] | tuple[str, ...] = ALONE) -> Weight:
    """The model's weight, and on top of it whatever the project's own rules add or take away."""
    own = [*traits(sentence, rules), *around]
    words, share = dict.fromkeys(stems(sentence)), word_share(sentence)
    value = min(total(model().rule, own) + share * total(model().rule, words), _MOST)
    working = total(model().working, own) + share * total(model().working, words)
    if ("^alway" in own or "^never" in own) and "#absolute" in own and "#one-off" not in own:
        value = max(value, _LEAST_ABOUT_THE_PRODUCT if "#product" in own else _LEAST_FOR_AN_ABSOLUTE)
    if order := value < STANDING and working >= _ORDER_ABOUT_WORKING_FROM and is_an_order(sentence, own):
        value = max(value, _LEAST_FOR_AN_ABSOLUTE)
    if added := rules.added_weight(own):
        value = (max(value, 0) if added > 0 else value) + added
    if not (fired := rules.fired("lesson", sentence)):
        return Weight(round(value, 2), round(working, 2), float(order), order=order)
    cues = sorted(fired, key=attrgetter("weight"), reverse=True)
    reasons = tuple(dict.fromkeys(rule.reason for rule in cues if rule.reason and rule.weight > 0))
    passing = cues[-1].weight <= -RULE_LIKE and value < STANDING
    return Weight(round(value, 2), round(working, 2), max(cues[0].weight, 0), reasons, passing, order)


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))
