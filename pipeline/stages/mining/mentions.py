"""What one session's sentences may teach, each filed under the keys by which it meets those of other sessions."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct, structs

from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.cues import RULE_LIKE, STANDING, Weight, is_question, weigh_in_context
from pipeline.stages.mining.likeness import EVERYDAY, Topic, topic_of
from pipeline.stages.mining.rulebook import Rulebook, normal
from pipeline.stages.mining.wording import is_english
from pipeline.store.records import Evidence
from pipeline.text.words import terms

_RESTATES_FROM = 1.0
_SIDE_POINT = 1.0
"""A turn mostly makes one point, so its other sentences weigh less."""
_RESENT_FROM = 200
_BRIEF_SENTENCES = 6
_LONGEST_PHRASE = 8
_JOINT = re.compile(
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
    number: int
    """Its place among the sentences of its session."""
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


def asks(mention: Mention, rules: Rulebook) -> bool:
    """It tells the agent what to do, rather than reporting something."""
    if mention.weight.rule_like or is_question(mention.sentence) or not mention.english:
        return True
    return any(rules.says("request", part) for part in parts(mention.sentence))


def mentions_in(clauses: list[Clause], rules: Rulebook) -> Iterator[tuple[str, Mention]]:
    """A key is `habit ID`, `helper ID NAME`, `phrase TERM TERM` or `said SENTENCE`. Scripts' prompts give none."""
    full = Counter(clause.turn.id for clause in clauses if len(clause.terms) > 3)
    said = [(own, weigh_in_context(own, rules)) for own in clauses if own.terms and not own.turn.scripted]
    points = [(own, weight) for own, weight in said if weight.value >= STANDING and not any(_known(own.text, rules))]
    points.sort(key=lambda pair: -pair[1].value)
    main_point = {own.turn.id: own for own, _ in reversed(points)}
    for number, (clause, weight) in enumerate(said):
        if weight.passing:
            continue
        known = list(_known(clause.text, rules))
        phrases = list(_phrases(clause, [part for _, part in known], rules))
        if not known and weight.value >= STANDING and not weight.explicit and main_point[clause.turn.id] is not clause:
            weight = weight.plus(-_SIDE_POINT)
        alone = weight.value >= (_RESTATES_FROM if weight.cue else RULE_LIKE)
        if not (known or phrases or alone):
            continue
        text, in_a_brief = clause.turn.text, full[clause.turn.id] >= _BRIEF_SENTENCES
        checksum = zlib.crc32(text.encode())
        whole = Mention(clause.cite(), clause.text, weight, clause.corrects, number, len(text), checksum, in_a_brief)
        for key, part in known or [(f"said {clause.text}", clause.text)] * alone:
            yield key, structs.replace(whole, part=part, stands_alone=alone)
            alone = False
        for pair, part in phrases:
            # A cue elsewhere in the sentence belongs to another lesson.
            own = weight if weight.cue and rules.says("lesson", part) else Weight(0)
            yield f"phrase {pair}", structs.replace(whole, part=part, weight=own)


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


def _phrases(clause: Clause, taken: list[str], rules: Rulebook) -> Iterator[tuple[str, str]]:
    """The pairs of neighbouring terms in each short request that is not about the product."""
    if EVERYDAY.issuperset(clause.terms) or rules.says("product", clause.text):
        return
    for part in parts(clause.text):
        longest = _LONGEST_PHRASE * (1 if part.isascii() else 3)  # other scripts may give a term for each letter
        if not 1 < len(own := terms(part)) <= longest or EVERYDAY.issuperset(own):
            continue
        # Outside English no word list tells a request from bare driving, so it has to ride on something else.
        request = rules.says("request", part) or (not is_english(clause.text) and len(clause.turn.text) > len(part) + 3)
        if request and "://" not in part and not any(part in other for other in taken):
            pairs = (pair for pair in dict.fromkeys(pairwise(own)) if not EVERYDAY.issuperset(pair))
            yield from ((" ".join(pair), part) for pair in pairs)
