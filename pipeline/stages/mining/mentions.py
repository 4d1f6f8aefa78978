"""What one session's sentences may teach, each filed under the keys by which it meets those of other sessions."""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from msgspec import Struct, structs

from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.cues import RULE_LIKE, Weight, context, weigh
from pipeline.stages.mining.likeness import EVERYDAY, Topic, despite_slips, topic_of
from pipeline.stages.mining.rulebook import Rulebook, normal
from pipeline.stages.mining.wording import is_english
from pipeline.store.records import Evidence
from pipeline.text.lazy import regex
from pipeline.text.words import terms

_RESTATES_FROM = 1.5
_WORKING_FROM = -1.5
_RESENT_FROM = 200
_BRIEF_SENTENCES = 6
_LONGEST_PART = 10
_VERB_AND_NAME = 2
_ENDS_ON_A_TOOL = regex(r" run \S+$")
_JOINT = regex(
    r"[,;:，；、 ](?:(?:(?<=[,;:]) +|(?<=[，；、])|(?<= )[-–—]+ +)(?![^(]*\))"
    r"|(?<= )(?=(?:and|then|but|so|since|because|et|puis|mais|und|y) ))"
)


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
    def rides(self) -> bool:
        """The turn holds something besides."""
        return self.turn_length > len(self.part) + 3

    @property
    def occasion(self) -> object:
        """The same for a long message that is sent again on the same day."""
        long = self.turn_length > _RESENT_FROM
        return (self.turn_checksum, self.cited.timestamp[:10]) if long else self.cited.session


@lru_cache(maxsize=16384)
def parts(sentence: str) -> tuple[str, ...]:
    """A sentence cut at its commas and conjunctions, so that the "how" on a go-ahead stands alone."""
    return tuple(part for part in _JOINT.split(sentence) if part)


def mentions_in(clauses: list[Clause], rules: Rulebook) -> Iterator[tuple[str, Mention]]:
    """A key is `habit ID`, `helper ID NAME`, `term TERM` or `said SENTENCE`. Scripts' prompts give none."""
    for turn in by_turn(clauses):
        text, in_a_brief = turn[0].turn.text, sum(len(clause.terms) > 3 for clause in turn) >= _BRIEF_SENTENCES
        checksum = zlib.crc32(text.encode())
        for clause, around in zip(turn, context(turn, rules), strict=True):
            weight, known = weigh(clause.text, rules, around), list(_known(clause.text, rules))
            alone = weight.value >= _RESTATES_FROM if weight.cue else clause.corrects and weight.value >= RULE_LIKE
            telling = known or alone or weight.working >= _WORKING_FROM - 1 or _ENDS_ON_A_TOOL.search(clause.text)
            if weight.passing or not telling:
                continue
            whole = Mention(clause.cite(), clause.text, weight, clause.corrects, len(text), checksum, in_a_brief)
            for key, part in known or ([(f"said {clause.text}", clause.text)] if alone else []):
                yield key, structs.replace(whole, part=part, stands_alone=alone)
                alone = False
            yield from _by_term(whole, [part for _, part in known], around, rules)


def by_turn(clauses: list[Clause]) -> Iterator[list[Clause]]:
    said = (clause for clause in clauses if clause.terms and not clause.turn.scripted)
    return (list(own) for _, own in groupby(said, key=lambda clause: id(clause.turn)))


def _known(sentence: str, rules: Rulebook) -> Iterator[tuple[str, str]]:
    """The habits of work and the named agents, skills or servers that it asks for, each with the part that does."""
    for rule in rules.fired("practice", sentence):
        yield f"habit {rule.id}", next((p for p in parts(sentence) if rule in rules.fired("practice", p)), sentence)
    for rule in rules.fired("helper", sentence):
        for found in rule.regex.finditer(normal(sentence)):
            name = next((name for name in found.groupdict().values() if name), "")
            if not EVERYDAY.issuperset(terms(name.partition(" ")[0])):
                part = next((part for part in parts(sentence) if name in normal(part)), sentence)
                yield f"helper {rule.id}\n{name.replace('`', '')}", part


def _by_term(whole: Mention, taken: list[str], around: list[str], rules: Rulebook) -> Iterator[tuple[str, Mention]]:
    """Each short part of a sentence under each of its telling terms. Names meet in this way across languages."""
    seen = set(EVERYDAY)
    for part in parts(whole.sentence):
        longest = _LONGEST_PART * (1 if part.isascii() else 3)  # other scripts may give a term for each letter
        if len(terms(part)) > longest or "://" in part or any(part in other for other in taken):
            continue
        working = whole.weight.working
        if not whole.sentence.startswith(part) and working < 0 and rules.says("request", part):
            working = max(working, weigh(part, rules, around).working)  # the task that it rides on hides it
            if len(terms(part)) == _VERB_AND_NAME:  # the model knows few names of tools
                working = max(working, _WORKING_FROM)
        if working < _WORKING_FROM:
            continue
        # A cue elsewhere in the sentence belongs to another lesson.
        weight = whole.weight if whole.weight.cue and rules.says("lesson", part) else Weight(0, working)
        mention = structs.replace(whole, part=part, weight=weight)
        for term in terms(part):
            if term not in seen and not term.isdigit():
                seen.add(term)
                yield f"term {despite_slips(term)}", mention
