"""Lessons in the person's own words: stated rules, corrections, and requests repeated across sessions.

`strength` is the one place that scores a group, and `_candidate` the one that words it.
"""

from collections.abc import Iterator
from math import log2

from pipeline.stages.mining.agreement import agreeing
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.cues import RULE_LIKE, STANDING
from pipeline.stages.mining.grouping import Group, recurring, single_sentences, typed
from pipeline.stages.mining.joining import Home, joined
from pipeline.stages.mining.mentions import Mention
from pipeline.stages.mining.phrasing import phrased
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.records import Form
from pipeline.text.literal import plural
from pipeline.text.stance import stance

_TO_BE_EDITED = 0.5


def groups_of(key: str, mentions: list[Mention], rules: Rulebook) -> list[Group]:
    """What recurs under a key, and the sentences that this leaves over."""
    if len(mentions) == 1 and key.startswith("phrase "):
        return []  # most keys end here
    mentions = typed(mentions)
    found = (group for group in recurring(key, mentions, rules) if strength(group) >= RULE_LIKE)
    groups = [own for group in found for own in agreeing(group, rules) if strength(own) >= RULE_LIKE]
    taken = {mention.cited for group in groups for mention in group.mentions}
    return groups + single_sentences([m for m in mentions if m.stands_alone and m.cited not in taken])


def statement_lessons(key: str, placed: list[tuple[Home | None, Group]], rules: Rulebook) -> Iterator[Candidate]:
    for group in joined(key, placed, rules):
        if group.kind != "said" or any(mention.weight.value >= RULE_LIKE for mention in group.mentions):
            yield _candidate(group, rules)


def strength(group: Group) -> float:
    """A clear cue or enough sessions makes a lesson; having both makes a stronger one."""
    firm = [mention for mention in group.mentions if not mention.cited.weak] or group.mentions
    best = max((mention.weight for mention in firm), key=lambda weight: (weight.stated, weight.value))
    cue = best.value if best.explicit else min(best.value, (best.value + STANDING) / 2)
    cue += 0.5 * (len({m.turn_checksum for m in firm if m.weight.rule_like}) > 1)
    recurrence = 1.4 * log2(sessions) + group.weight if (sessions := group.sessions) > 1 else group.weight * best.stated
    return max(cue, recurrence) + (0.4 if best.stated else 0.15) * max(min(cue, recurrence), 0)


def _candidate(group: Group, rules: Rulebook) -> Candidate:
    source, rule, needs_edit = phrased(group, rules)
    value = strength(group)
    form: Form = "corrected" if source.corrects else "stated"
    if not source.weight.stated and group.sessions > (2 if source.weight.rule_like else 1):
        form = "repeated"
    reasons = [f"said in {plural(group.sessions, 'session')}" if group.sessions else "only in rewound turns"]
    if source.corrects:
        reasons.append("corrected the agent")
    reasons += source.weight.reasons
    if group.rule:
        reasons.append("asks for the same helper" if group.name else "about the way of working")
    return Candidate(
        key=group.key,
        rule=rule,
        type="constraint" if stance(rule).banned and not stance(rule).wanted else "heuristic",
        form=form,
        provenance="user",
        evidence=tuple(dict.fromkeys(mention.cited for mention in group.mentions)),
        score=(ranked := value - _TO_BE_EDITED * needs_edit) / (ranked + STANDING),
        reasons=tuple(reasons),
        worthy=value >= STANDING and group.sessions > 0,
        needs_edit=needs_edit,
    )
