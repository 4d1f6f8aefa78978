"""Lessons in the person's own words: stated rules, corrections, and requests repeated across sessions."""

from dataclasses import replace
from math import log2

from pipeline.route.candidate import Candidate
from pipeline.route.clauses import Clause
from pipeline.route.cues import RULE_LIKE, STANDING, weigh_in_context
from pipeline.route.grouping import Group, Mention, agreeing, by_helper, by_practice, by_shared_words, distinct
from pipeline.route.phrasing import phrased
from pipeline.route.rulebook import Rulebook
from pipeline.store.records import Form
from pipeline.text.literal import plural
from pipeline.text.stance import StanceIndex, stance


def statement_lessons(clauses: list[Clause], rules: Rulebook) -> list[Candidate]:
    said = [Mention(clause, clause.text, weigh_in_context(clause, rules)) for clause in clauses if clause.terms]
    lasting = [mention for mention in said if not mention.weight.passing]
    groups = []
    for found in (by_practice(lasting, rules), by_helper(lasting, rules), by_shared_words(lasting, rules)):
        agreed = (agreeing(group) for group in found if _strength(group) >= RULE_LIKE)
        groups += sorted((group for group in agreed if _strength(group) >= RULE_LIKE), key=_strength, reverse=True)
    groups = distinct(groups)
    cited = {id(mention.clause) for group in groups for mention in group.mentions}
    groups += _stated([mention for mention in said if mention.weight.value > 0 and id(mention.clause) not in cited])
    return [_candidate(group, rules) for group in groups]


def _strength(group: Group) -> float:
    """A clear cue or enough sessions makes a lesson; having both makes a stronger one."""
    cue = max(mention.weight.value for mention in group.mentions)
    cue += 0.5 * (len({m.clause.turn.text for m in group.mentions if m.weight.value >= RULE_LIKE}) > 1)
    recurrence = 1.4 * log2(max(group.sessions, 1)) + group.weight * (group.sessions > 1 or bool(group.rule and not group.name))
    return max(cue, recurrence) + 0.4 * max(min(cue, recurrence), 0)


def _stated(said: list[Mention]) -> list[Group]:
    """Each sentence that sounds like a rule, with its restatements. A turn mostly makes one point, in several ways."""
    index: StanceIndex[Group] = StanceIndex()
    groups, turns = [], set()
    for mention in sorted(said, key=lambda mention: -mention.weight.value):
        if same := index.repeating(mention.part):
            same[0].mentions.append(mention)
        elif mention.weight.value >= RULE_LIKE:
            if mention.clause.turn.id in turns and not mention.weight.explicit:
                mention = replace(mention, weight=replace(mention.weight, value=mention.weight.value - 1))
            turns.add(mention.clause.turn.id)
            groups.append(Group([mention]))
            index.add(mention.part, groups[-1])
    return groups


def _candidate(group: Group, rules: Rulebook) -> Candidate:
    source, rule, needs_edit = phrased(group, rules)
    strength = _strength(group)
    form: Form = "corrected" if source.clause.corrects else "stated"
    if source.weight.value < RULE_LIKE and group.sessions > 1:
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
        rule=rule,
        type="constraint" if stance(rule).banned and not stance(rule).wanted else "heuristic",
        form=form,
        provenance="user",
        evidence=tuple(clause.cite() for clause in clauses.values()),
        score=strength / (strength + STANDING),
        reasons=tuple(reasons),
        worthy=strength >= STANDING and group.sessions > 0,
        needs_edit=needs_edit,
    )
