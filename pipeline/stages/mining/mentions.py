"""What one session's sentences may teach, each filed under the keys by which it meets those of other sessions."""

import zlib
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct, structs

from pipeline.stages.mining.clauses import Clause, declines, parts
from pipeline.stages.mining.cues import STANDING, Weight, context, weigh
from pipeline.stages.mining.likeness import EVERYDAY, Topic, despite_slips, topic_of
from pipeline.stages.mining.model import odds
from pipeline.stages.mining.rulebook import Rulebook, normal
from pipeline.stages.mining.wording import is_english
from pipeline.store.records import Evidence
from pipeline.text.words import terms

_RESTATES_FROM = 1.5
_PART_ASKS_FROM = -0.5
_SENTENCE_ASKS_FROM = -1.5
"""Below these log-odds of being a request, a sentence is not taken apart."""
_HABIT_FROM = 0.25
"""From these log-odds a sentence is filed under a habit."""
CLEAR_FROM = 2.5
"""From these it clearly asks for the habit."""
_CERTAIN = 3.0
_LIMITS_FROM = -1.0
"""From these log-odds a sentence is taken to limit the one beside it. About one typed sentence in 25 reaches them."""
_RESENT_FROM = 200
_BRIEF_SENTENCES = 6
_LONGEST_PART = 80


class Mention(Struct, frozen=True, gc=False, array_like=True):
    """A sentence, with all that later steps need to know of its turn and session."""

    cited: Evidence
    part: str
    """The words of the sentence that belong to the lesson."""
    weight: Weight
    corrects: bool
    turn_length: int
    turn_checksum: int
    in_a_brief: bool
    """The turn has many full sentences, as saved prompts do."""
    limited: bool
    """A sentence beside it seems to limit it, take it back, or make it someone else's words."""
    odds: float = 0
    """The log-odds that it asks for the habit under which it is filed."""
    stands_alone: bool = False
    """If no group takes it, it is still a lesson, or evidence for one."""

    @property
    def sentence(self) -> str:
        return self.cited.quote

    @property
    def english(self) -> bool:
        return is_english(self.sentence)

    @property
    def topic(self) -> Topic:
        return topic_of(self.part)

    @property
    def occasion(self) -> object:
        """The same for a long message that is sent again on the same day."""
        long = self.turn_length > _RESENT_FROM
        return (self.turn_checksum, self.cited.timestamp[:10]) if long else self.cited.session


def mentions_in(clauses: list[Clause], rules: Rulebook) -> Iterator[tuple[str, Mention]]:
    """A key is `habit ID`, `helper ID NAME`, `term TERM` or `said SENTENCE`. Scripts' prompts give none."""
    for turn in by_turn(clauses):
        for clause in turn:
            asks = odds(clause.text)["request"] >= _SENTENCE_ASKS_FROM
            if asks or rules.on_sentence(clause.text):
                yield from _mentions_of(clause, turn, rules, asks)


def _is_a_request(part: str) -> bool:
    return len(part) <= _LONGEST_PART and "://" not in part and odds(part)["request"] >= _PART_ASKS_FROM


def _mentions_of(clause: Clause, turn: list[Clause], rules: Rulebook, asks: bool) -> Iterator[tuple[str, Mention]]:
    requests = list(filter(_is_a_request, parts(clause.text))) if asks else []
    known = list(_known(clause.text, rules))
    if not (requests or known or rules.says("lesson", clause.text) or rules.says("process", clause.text)):
        return
    weight = weigh(clause.text, rules, context(clause, turn, rules))
    alone = weight.value >= _RESTATES_FROM if weight.reasons else _is_plainly_a_rule(clause, weight, rules)
    if weight.passing or not (known or alone or requests):
        return
    text, in_a_brief = clause.turn.text, sum(len(own.terms) > 3 for own in turn) >= _BRIEF_SENTENCES
    checksum, limited = zlib.crc32(text.encode()), _is_limited(clause, turn)
    whole = Mention(clause.cite(), clause.text, weight, clause.corrects, len(text), checksum, in_a_brief, limited)
    for key, part, sure in known or ([(f"said {clause.text}", clause.text, 0)] if alone else []):
        yield key, structs.replace(whole, part=part, odds=round(sure, 2), stands_alone=alone)
        alone = False
    yield from _by_term(whole, [part for part in requests if not any(part in taken for _, taken, _ in known)], rules)


def _is_limited(clause: Clause, turn: list[Clause]) -> bool:
    at = next(at for at, own in enumerate(turn) if own is clause)
    return any(odds(own.text)["limits"] >= _LIMITS_FROM for own in turn[max(at - 1, 0) : at + 2] if own is not clause)


def _is_plainly_a_rule(clause: Clause, weight: Weight, rules: Rulebook) -> bool:
    """For a sentence without a cue. In the words of any task, as "keep going" is, it must weigh more."""
    enough = weight.value >= STANDING if EVERYDAY.issuperset(clause.terms) else weight.stated
    return enough and not rules.says("tentative", clause.text)


def by_turn(clauses: list[Clause]) -> Iterator[list[Clause]]:
    said = (clause for clause in clauses if clause.terms and not clause.turn.scripted)
    return (list(own) for _, own in groupby(said, key=lambda clause: id(clause.turn)))


def _known(sentence: str, rules: Rulebook) -> Iterator[tuple[str, str, float]]:
    """The habits of work and the named agents, skills or servers that it asks for, each with the part that does."""
    named = set()
    for rule in rules.fired("helper", sentence):
        for found in rule.regex.finditer(normal(sentence)):
            name = next((name for name in found.groupdict().values() if name), "")
            if not EVERYDAY.issuperset(terms(name.partition(" ")[0])):
                part = next((part for part in parts(sentence) if name in normal(part)), sentence)
                named.add(part)
                yield f"helper {rule.id}\n{name.replace('`', '')}", part, _CERTAIN
    for rule in rules.fired("practice", sentence):
        part = next((part for part in parts(sentence) if rule in rules.fired("practice", part)), sentence)
        if part not in named:
            yield f"habit {rule.id}", part, _CERTAIN
    for sure, habit, part in sorted(_learned_habits(sentence, rules), reverse=True):
        if sure >= _HABIT_FROM and part not in named:
            named.add(part)
            yield f"habit {habit}", part, sure


def _learned_habits(sentence: str, rules: Rulebook) -> Iterator[tuple[float, str, str]]:
    """The log-odds of each habit that it might ask for, the habit, and the part that does."""
    whole = odds(sentence)
    for habit in filter(rules.learned.__contains__, whole.above(-_CERTAIN)):
        best, part = max((odds(part)[habit], part) for part in parts(sentence))
        # Talk of a habit's topic is told from asking for it also by how much it sounds like any request.
        sure = (whole[habit] + best) / 2 + 0.4 * min(whole["request"] - 1, 0)
        if sure >= CLEAR_FROM and declines(sentence[: sentence.find(part) + len(part)], rules):
            sure = CLEAR_FROM - 1  # they may want the opposite, so only their own words can become the rule
        yield sure, habit, part


def _by_term(whole: Mention, requests: list[str], rules: Rulebook) -> Iterator[tuple[str, Mention]]:
    """Each short request under each of its telling terms. Names meet in this way across languages."""
    seen = set(EVERYDAY)
    for part in requests:
        # A cue elsewhere in the sentence belongs to another lesson.
        has_the_cue = whole.weight.rule_like and (part == whole.sentence or weigh(part, rules).rule_like)
        weight = whole.weight if has_the_cue else Weight(0)
        mention = structs.replace(whole, part=part, weight=weight)
        for term in terms(part):
            if term not in seen and not term.isdigit():
                seen.add(term)
                yield f"term {despite_slips(term)}", mention
