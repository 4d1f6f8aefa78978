"""Lessons in the person's own words: stated rules, corrections, and requests repeated across sessions."""

from math import log2

from pipeline.route.candidate import Candidate
from pipeline.route.clauses import Clause
from pipeline.route.cues import STANDING, weigh_in_context
from pipeline.route.grouping import Group, Mention, by_helper, by_practice, by_shared_words, distinct, most_typical
from pipeline.route.rulebook import Rulebook
from pipeline.route.wording import as_rule, is_english, with_occasion
from pipeline.store.records import Form
from pipeline.text.literal import one_line, plural
from pipeline.text.stance import StanceIndex, stance
from pipeline.text.words import terms

STAGED_FROM = 2.0
WORTHY_FROM = 3.0
_ONE_OFF_BELOW = -2.0
_WORDINGS_TRIED = 20


def statement_lessons(clauses: list[Clause], rules: Rulebook) -> list[Candidate]:
    said = [Mention(clause, clause.text, weigh_in_context(clause, rules)) for clause in clauses if clause.terms]
    lasting = [mention for mention in said if mention.weight.value > _ONE_OFF_BELOW]
    groups = []
    for found in (by_practice(lasting, rules), by_helper(lasting, rules), by_shared_words(lasting, rules)):
        groups += sorted((group for group in found if _strength(group) >= STAGED_FROM), key=_strength, reverse=True)
    groups = distinct(groups)
    cited = {id(mention.clause) for group in groups for mention in group.mentions}
    groups += _stated([mention for mention in said if mention.weight.value > 0 and id(mention.clause) not in cited])
    return [_candidate(group, rules) for group in groups]


def _strength(group: Group) -> float:
    """A clear cue or enough sessions makes a lesson; having both makes a stronger one."""
    cue = max(mention.weight.value for mention in group.mentions)
    recurrence = 1.4 * log2(max(group.sessions, 1)) + group.weight
    return max(cue, recurrence) + 0.4 * max(min(cue, recurrence), 0)


def _stated(said: list[Mention]) -> list[Group]:
    """Each sentence that sounds like a rule, with its restatements."""
    index: StanceIndex[Group] = StanceIndex()
    groups = []
    for mention in sorted(said, key=lambda mention: -mention.weight.value):
        if same := index.repeating(mention.part):
            same[0].mentions.append(mention)
        elif mention.weight.value >= STAGED_FROM:
            groups.append(Group([mention]))
            index.add(mention.part, groups[-1])
    return groups


def _wording(mention: Mention, rules: Rulebook) -> tuple[str, bool]:
    """A stated rule keeps its whole sentence. A part of a request must be an instruction with an object."""
    if mention.weight.value >= STANDING:
        return as_rule(mention.clause.text)
    rule, needs_edit = as_rule(mention.part)
    instructs = rules.says("request", rule) or not is_english(rule) or mention.weight.value >= STAGED_FROM
    if needs_edit or not instructs or rule.count("(") != rule.count(")"):
        return one_line(mention.clause.text), True
    return rule, False


def _worded(group: Group, rules: Rulebook) -> tuple[Mention, str, bool]:
    typical = most_typical(group.mentions)
    stated = [mention for mention in typical if mention.weight.value >= STANDING]
    options = [(mention, *_wording(mention, rules)) for mention in (stated + typical)[:_WORDINGS_TRIED]]
    best, rule, needs_edit = min(options, key=lambda o: (o[0].clause.turn.weak, o[2], len(terms(o[1])) < 2))
    if group.routine:
        return best, *as_rule(group.routine)
    return best, with_occasion(rule, group.practice.advice) if group.practice and not needs_edit else rule, needs_edit


def _candidate(group: Group, rules: Rulebook) -> Candidate:
    best, rule, needs_edit = _worded(group, rules)
    strength = _strength(group)
    form: Form = "corrected" if best.clause.corrects else "stated"
    if best.weight.value < STAGED_FROM and group.sessions > 1:
        form = "repeated"
    reasons = [
        f"said in {plural(group.sessions, 'session')}" if group.sessions else "only in scripted or rewound turns"
    ]
    reasons += ["corrected the agent"] * best.clause.corrects + [f"cue: {cue}" for cue in best.weight.cues]
    reasons += [f"habit: {group.practice.id}"] if group.practice else []
    clauses = {id(mention.clause): mention.clause for mention in group.mentions}
    return Candidate(
        rule=rule,
        type="constraint" if stance(rule).banned and not stance(rule).wanted else "heuristic",
        form=form,
        provenance="user",
        evidence=tuple(clause.cite() for clause in clauses.values()),
        score=strength / (strength + WORTHY_FROM),
        reasons=tuple(reasons),
        worthy=strength >= WORTHY_FROM and group.sessions > 0,
        needs_edit=needs_edit,
    )
