"""Describes a sentence and its turn to the model, which weighs how much it sounds like a lasting rule."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import takewhile
from operator import attrgetter

from msgspec import Struct

from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.model import Weights, model, odds, total
from pipeline.stages.mining.rulebook import Role, Rulebook
from pipeline.store.events import Action, Reply, Turn

STANDING = 3.0
"""From this weight a lesson is worth the queue. A cue of this weight says outright that a rule is meant to last."""
RULE_LIKE = 2.0
"""From this weight a sentence is staged."""
SURE = 3.3
"""The higher weight that is asked of a lesson with no firm cue, or with no known habit behind it."""
ALONE = ("@prompt", "@opens", "@closes", "@length 0")
"""The context of a short sentence that is a turn by itself."""

_STATED = 2.2
_MOST = 5.5
_DOUBT = 0.85
"""An outright "always" is staged whatever its other words, and queued once it is restated."""
_ANSWER_EVENTS = 8
_ROLES: tuple[Role, ...] = ("lesson", "process", "product")
_LABELS = ("lasting", "request", "way")
_CLEAREST = 4


class Weight(Struct, frozen=True, gc=False, array_like=True):
    value: float
    explicit: bool = False
    """One of its cues says outright that it is meant to last."""
    reasons: tuple[str, ...] = ()
    passing: bool = False
    """It is said to hold only for now."""

    @property
    def rule_like(self) -> bool:
        return self.value >= RULE_LIKE

    @property
    def stated(self) -> bool:
        """It is put as a rule, rather than being a request."""
        return self.value >= (RULE_LIKE if self.explicit else _STATED)


def cues_in(sentence: str, rules: Rulebook) -> list[str]:
    return [f"#{rule.id}" for role in _ROLES for rule in rules.fired(role, sentence)]


def strongest_cue(sentence: str, rules: Rulebook) -> float:
    return max([0, *(cue.weight for cue in rules.fired("lesson", sentence))])


def traits(sentence: str, rules: Rulebook, around: Sequence[str]) -> Weights:
    """All that is known of a sentence: its cues, its context, and what the model makes of its words."""
    cue = max((rules.built_in_weights.get(rule.id, 0) for rule in rules.fired("lesson", sentence)), default=0)
    kind = "explicit" if cue >= STANDING else "cued" if cue > 0 else f"plain {rules.says('request', sentence)}"
    found = odds(sentence)
    said = {label: max(-_CLEAREST, min(found[label], _CLEAREST)) for label in _LABELS}
    said[f"way {kind}"] = (said["way"] + _CLEAREST) / 2
    return dict.fromkeys(["^", kind, *cues_in(sentence, rules), *around], 1.0) | said


def context(clause: Clause, turn: list[Clause], rules: Rulebook) -> list[str]:
    """A sentence's place in its turn, the turn's length, and what the agent did before and after."""
    said, events = clause.turn, clause.transcript.events
    at = bisect_left(events, said.line, key=attrgetter("line"))
    found = [f"@length {min((len(said.text) // 60).bit_length(), 5)}", f"@{said.kind}"]
    found.append(f"@after {type(events[at - 1]).__name__}" if at else "@first")
    places = {"@corrects": clause.corrects, "@opens": clause is turn[0], "@closes": clause is turn[-1]}
    found += filter(places.get, places)
    for event in takewhile(lambda event: type(event) is not Turn, events[at + 1 : at + 1 + _ANSWER_EVENTS]):
        if isinstance(event, Reply | Action):
            text = event.text[:200] if isinstance(event, Reply) else event.detail
            found += ["#" + rule.id for rule in rules.fired("heeded", text)]
        if isinstance(event, Action):
            found.append(f"@then {event.kind}")
    return list(dict.fromkeys(found))


def weigh(sentence: str, rules: Rulebook, around: Sequence[str] = ALONE) -> Weight:
    """The model's weight, and on top of it whatever the project's own rules add or take away."""
    own = traits(sentence, rules, around)
    value = min(total(model().rule, own), _MOST)
    if added := rules.added_weight(own):
        value = (max(value, 0) if added > 0 else value) + added
    if not (fired := rules.fired("lesson", sentence)):
        return Weight(round(value, 2))
    cues = sorted(fired, key=attrgetter("weight"), reverse=True)
    if cues[0].weight >= STANDING and cues[-1].weight > 0:  # the model knows too few words to overrule these
        value = max(value, cues[0].weight - _DOUBT)
    reasons = tuple(dict.fromkeys(rule.reason for rule in cues if rule.reason and rule.weight > 0))
    passing = cues[-1].weight <= -RULE_LIKE and value < STANDING
    return Weight(round(value, 2), cues[0].weight >= STANDING, reasons, passing)
