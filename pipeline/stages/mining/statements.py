"""Lessons in the person's own words: stated rules, corrections, and requests repeated across sessions."""

from collections import Counter
from math import log2

from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.cues import RULE_LIKE, STANDING, weigh_in_context
from pipeline.stages.mining.grouping import Group, Mention, by_helper, by_likeness, by_practice
from pipeline.stages.mining.joining import agreeing, distinct, with_stated
from pipeline.stages.mining.likeness import Likeness
from pipeline.stages.mining.phrasing import phrased
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.records import Form
from pipeline.text.literal import plural
from pipeline.text.stance import stance

_RESTATES_FROM = 1.0
_TEMPLATE_FROM = 6
_SHORTEST_TEMPLATE = 250
_TO_BE_EDITED = 0.5


def statement_lessons(clauses: list[Clause], rules: Rulebook) -> list[Candidate]:
    said = [Mention(clause, clause.text, weigh_in_context(clause, rules)) for clause in clauses if clause.terms]
    templates = _templates(clauses)
    lasting = [m for m in said if not m.weight.passing and (m.weight.explicit or m.clause.turn.id not in templates)]
    likeness = Likeness(clauses)
    groups: list[Group] = []
    for found in (by_practice(lasting, rules), by_helper(lasting, rules), by_likeness(lasting, likeness, rules)):
        agreed = (own for group in found if _strength(group) >= RULE_LIKE for own in agreeing(group))
        strengths = {group: _strength(group) for group in agreed}
        groups += sorted((g for g in strengths if strengths[g] >= RULE_LIKE), key=strengths.__getitem__, reverse=True)
    groups = distinct(groups, likeness)
    cited = {id(mention.clause) for group in groups for mention in group.mentions if mention.weight.value}
    loose = [m for m in lasting if (m.weight.cues and m.weight.value >= _RESTATES_FROM) or m.weight.value >= RULE_LIKE]
    groups = with_stated(groups, [mention for mention in loose if id(mention.clause) not in cited], likeness)
    return [_candidate(group, rules) for group in groups]


def _templates(clauses: list[Clause]) -> set[str]:
    """Turns with many sentences that other sessions have too, word for word: a tool or a saved prompt wrote them."""
    full = [clause for clause in clauses if len(clause.turn.text) > _SHORTEST_TEMPLATE and len(clause.terms) > 3]
    first_in = {clause.text: clause.session for clause in reversed(full)}
    copied = {clause.text for clause in full if first_in[clause.text] != clause.session}
    counts = Counter(clause.turn.id for clause in full if clause.text in copied)
    return {turn for turn, count in counts.items() if count >= _TEMPLATE_FROM}


def _strength(group: Group) -> float:
    """A clear cue or enough sessions makes a lesson; having both makes a stronger one."""
    firm = [mention for mention in group.mentions if not mention.clause.turn.weak] or group.mentions
    best = max((mention.weight for mention in firm), key=lambda weight: (weight.stated, weight.value))
    cue = best.value if best.explicit else min(best.value, (best.value + STANDING) / 2)
    cue += 0.5 * (len({m.clause.turn.text for m in firm if m.weight.rule_like}) > 1)
    recurrence = 1.4 * log2(sessions) + group.weight if (sessions := group.sessions) > 1 else group.weight * best.stated
    return max(cue, recurrence) + (0.4 if best.stated else 0.15) * max(min(cue, recurrence), 0)


def _candidate(group: Group, rules: Rulebook) -> Candidate:
    source, rule, needs_edit = phrased(group, rules)
    strength = _strength(group)
    form: Form = "corrected" if source.clause.corrects else "stated"
    if not source.weight.stated and group.sessions > (2 if source.weight.rule_like else 1):
        form = "repeated"
    reasons = [
        f"said in {plural(group.sessions, 'session')}" if group.sessions else "only in scripted or rewound turns"
    ]
    reasons += ["corrected the agent"] * source.clause.corrects
    reasons += dict.fromkeys(cue.reason for cue in source.weight.cues if cue.reason)
    if group.rule:
        reasons.append("asks for the same helper" if group.name else "about the way of working")
    clauses = {id(mention.clause): mention.clause for mention in group.mentions}
    return Candidate(
        key=f"said {group.mentions[0].clause.turn.id} {group.mentions[0].part}",
        rule=rule,
        type="constraint" if stance(rule).banned and not stance(rule).wanted else "heuristic",
        form=form,
        provenance="user",
        evidence=tuple(clause.cite() for clause in clauses.values()),
        score=(ranked := strength - _TO_BE_EDITED * needs_edit) / (ranked + STANDING),
        reasons=tuple(reasons),
        worthy=strength >= STANDING and group.sessions > 0,
        needs_edit=needs_edit,
    )
