"""What one session's sentences may teach, each filed under the keys by which it meets those of other sessions."""

import zlib
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct, structs

from pipeline.stages.mining.clauses import Clause, parts
from pipeline.stages.mining.cues import Weight, context, weigh
from pipeline.stages.mining.likeness import EVERYDAY, Topic, despite_slips, topic_of
from pipeline.stages.mining.model import model, score
from pipeline.stages.mining.rulebook import Rulebook, normal
from pipeline.stages.mining.wording import is_english
from pipeline.store.records import Evidence
from pipeline.text.words import terms

_RESTATES_FROM = 1.5
_REQUEST_FROM = -1.25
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
    led_to_edits: bool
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
            requests = list(filter(_is_a_request, parts(clause.text)))
            known = list(_known(clause.text, rules))
            if requests or known or rules.says("lesson", clause.text) or rules.says("process", clause.text):
                yield from _mentions_of(clause, turn, known, requests, rules)


def _is_a_request(part: str) -> bool:
    return len(part) <= _LONGEST_PART and "://" not in part and score(model().request, part) >= _REQUEST_FROM


def _mentions_of(
    clause: Clause, turn: list[Clause], known: list[tuple[str, str]], requests: list[str], rules: Rulebook
) -> Iterator[tuple[str, Mention]]:
    around = context(clause, turn, rules)
    weight = weigh(clause.text, rules, around)
    # Without a cue, "keep going" sounds like a rule.
    alone = weight.value >= _RESTATES_FROM if weight.reasons else weight.stated and not set(clause.terms) <= EVERYDAY
    if weight.passing or not (known or alone or requests):
        return
    text, in_a_brief = clause.turn.text, sum(len(own.terms) > 3 for own in turn) >= _BRIEF_SENTENCES
    checksum = zlib.crc32(text.encode())
    whole = Mention(
        clause.cite(), clause.text, weight, clause.corrects, len(text), checksum, in_a_brief, "@then edit" in around
    )
    for key, part in known or ([(f"said {clause.text}", clause.text)] if alone else []):
        yield key, structs.replace(whole, part=part, stands_alone=alone)
        alone = False
    yield from _by_term(whole, [part for part in requests if not any(part in taken for _, taken in known)], rules)


def by_turn(clauses: list[Clause]) -> Iterator[list[Clause]]:
    said = (clause for clause in clauses if clause.terms and not clause.turn.scripted)
    return (list(own) for _, own in groupby(said, key=lambda clause: id(clause.turn)))


def _known(sentence: str, rules: Rulebook) -> Iterator[tuple[str, str]]:
    """The habits of work and the named agents, skills or servers that it asks for, each with the part that does."""
    named = set()
    for rule in rules.fired("helper", sentence):
        for found in rule.regex.finditer(normal(sentence)):
            name = next((name for name in found.groupdict().values() if name), "")
            if not EVERYDAY.issuperset(terms(name.partition(" ")[0])):
                part = next((part for part in parts(sentence) if name in normal(part)), sentence)
                named.add(part)
                yield f"helper {rule.id}\n{name.replace('`', '')}", part
    for rule in rules.fired("practice", sentence):
        on_topic = [part for part in parts(sentence) if rule in rules.fired("practice", part)] or [sentence]
        odds, part = max((rule.odds(part), part) for part in on_topic)
        if odds > 0 and part not in named:
            yield f"habit {rule.id}", part


def _by_term(whole: Mention, requests: list[str], rules: Rulebook) -> Iterator[tuple[str, Mention]]:
    """Each short request under each of its telling terms. Names meet in this way across languages."""
    seen = set(EVERYDAY)
    for part in requests:
        # A cue elsewhere in the sentence belongs to another lesson.
        has_the_cue = whole.weight.rule_like and (part == whole.sentence or weigh(part, rules).rule_like)
        mention = structs.replace(whole, part=part, weight=whole.weight if has_the_cue else Weight(0))
        for term in terms(part):
            if term not in seen and not term.isdigit():
                seen.add(term)
                yield f"term {despite_slips(term)}", mention
