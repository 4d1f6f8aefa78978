"""Rule edits worth trying, given the lessons on which the rules and the person disagree."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from msgspec import structs

from pipeline.stages.mining.rulebook import Rule, Rulebook, normal
from pipeline.store.records import Observation
from pipeline.text.words import terms

LEAST_FIXED = 2
"""One verdict is an anecdote, and a rejected lesson stays away without any rule."""
_WORD = re.compile(r"\b[^\W\d_]{3,}\b")
_WEIGHT_STEP = 1.0
_WORD_WEIGHTS = {False: -4.0, True: 2.0}


@dataclass(frozen=True)
class Edit:
    rule: Rule
    """It is added, or takes the place of the rule with its id."""
    summary: str

    @property
    def name(self) -> str:
        return f"{'-'.join(self.rule.id.split())}={self.rule.weight:g}"


def candidate_edits(rules: Rulebook, missed: list[Observation], judged: list[Observation]) -> list[Edit]:
    """Likeliest first, each kind of edit in turn. `missed` is the part of `judged` that the rules get wrong."""
    kinds = []
    for wanted in (False, True):
        wrong = [lesson for lesson in missed if (lesson.verdict == "accepted") == wanted]
        opposite = [lesson for lesson in judged if (lesson.verdict == "accepted") != wanted]
        kinds += [_telling_words(wrong, opposite, wanted), _reweighed(rules, wrong, wanted)]
    return [edit for edit in chain.from_iterable(zip_longest(*kinds)) if edit]


def _said(lesson: Observation) -> list[str]:
    return [cited.quote for cited in lesson.evidence if cited.source == "user"]


def _typical_words(lesson: Observation) -> set[str]:
    """The content words in at least half of a lesson's quotes."""
    said = _said(lesson)
    counts = Counter(word for quote in said for word in set(_WORD.findall(normal(quote))) if terms(word))
    return {word for word, count in counts.items() if 2 * count >= len(said)}


def _telling_words(wrong: list[Observation], opposite: list[Observation], wanted: bool) -> Iterator[Edit]:
    """Words typical of the misjudged lessons, and of no lesson with the other verdict."""
    elsewhere = {word for lesson in opposite for word in _typical_words(lesson)}
    counts = Counter(word for lesson in wrong for word in sorted(_typical_words(lesson) - elsewhere))
    for word, count in counts.most_common():
        if count >= LEAST_FIXED:
            # The examples are made from the word, so that no conversation gets into the file.
            rule = Rule(
                id=f"{'wanted' if wanted else 'unwanted'}-{word}",
                role="lesson",
                pattern=rf"\b{word}\b",
                must_fire_on=[word],
                must_not_fire_on=[f"x{word}x"],
                weight=_WORD_WEIGHTS[wanted],
            )
            yield Edit(rule, f"count “{word}” {'for' if wanted else 'against'} a lesson")


def _reweighed(rules: Rulebook, wrong: list[Observation], wanted: bool) -> Iterator[Edit]:
    by_id = {rule.id: rule for rule in rules.rules}
    fired = ({rule.id for quote in _said(lesson) for rule in rules.fired("lesson", quote)} for lesson in wrong)
    for rule_id, count in Counter(rule_id for ids in fired for rule_id in sorted(ids)).most_common():
        rule = by_id[rule_id]
        for steps in (1, 2) if count >= LEAST_FIXED else ():
            weight = round(rule.weight + steps * _WEIGHT_STEP * (1 if wanted else -1), 2)
            yield Edit(structs.replace(rule, weight=weight), f"weigh {rule.id} {weight:g} instead of {rule.weight:g}")
