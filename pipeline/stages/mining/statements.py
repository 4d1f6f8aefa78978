"""Lessons in the person's own words: stated rules, corrections, and requests repeated across sessions."""

from collections.abc import Iterator
from math import exp

from pipeline.stages.mining.agreement import agreeing
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.clauses import parts
from pipeline.stages.mining.cues import RULE_LIKE, STANDING, SURE, cues_in, strongest_cue
from pipeline.stages.mining.grouping import REPEATED_IN, Group, gathered, recurrence, single_sentences, typed
from pipeline.stages.mining.joining import joined
from pipeline.stages.mining.mentions import Mention
from pipeline.stages.mining.model import odds
from pipeline.stages.mining.phrasing import phrased
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.records import Form
from pipeline.text.literal import plural
from pipeline.text.stance import stance

_UNCUED_LEAD_FROM = 3.0
"""From these log-odds of being about the way of working, a sentence needs no cue to be a lead."""


def groups_of(key: str, mentions: list[Mention], rules: Rulebook) -> list[Group]:
    """What recurs under a key, and the sentences that this leaves over."""
    by_term = key.startswith("term ")
    if by_term and len(mentions) < REPEATED_IN:
        return []  # most keys end here
    mentions, groups = typed(mentions), []
    if by_term and any(m.weight.stated for m in mentions):
        # A remark that only shares a word with a rule is no evidence for it.
        mentions = [m for m in mentions if m.weight.reasons or not m.english or rules.says("request", m.part)]
    whole = gathered(key, mentions)
    # Checking who agrees is the slow part, and seldom raises the weight by much.
    if mentions and whole.kind != "said" and (not by_term or recurrence(whole, rules) >= STANDING - 0.2):
        for group in agreeing(whole, rules):
            group.weight = recurrence(group, rules)
            if group.weight >= STANDING if by_term else strength(group) >= RULE_LIKE:
                groups.append(group)
    taken = {mention.cited for group in groups for mention in group.mentions}
    return groups + single_sentences([m for m in mentions if m.stands_alone and m.cited not in taken])


def statement_lessons(key: str, placed: list[Group], rules: Rulebook) -> Iterator[Candidate]:
    return (_candidate(group, rules) for group in joined(key, placed, rules) if strength(group) >= RULE_LIKE)


def strength(group: Group) -> float:
    """That of its best sentence or of its recurrence, whichever is more."""
    return max(group.said, group.weight)


def _is_a_good_lead(group: Group, rules: Rulebook) -> bool:
    """A lead costs the person more than a finished rule. One that was said once is seldom wanted without a cue."""
    has_projects_cue = any(rules.added_weight(cues_in(mention.sentence, rules)) > 0 for mention in group.mentions)
    once_is_enough = any(
        _is_cued(mention, rules) or _is_about_the_way_of_working(mention) for mention in group.mentions
    )
    least_sessions = 1 if has_projects_cue or once_is_enough else 2
    least = STANDING if has_projects_cue or group.rule else SURE
    return strength(group) >= least and group.sessions >= least_sessions


def _is_about_the_way_of_working(mention: Mention) -> bool:
    return mention.weight.value >= SURE and not mention.limited and odds(mention.sentence)["way"] >= _UNCUED_LEAD_FROM


def _is_cued(mention: Mention, rules: Rulebook) -> bool:
    """A weak cue tells only in an order, or in what "we" do."""
    if strongest_cue(mention.sentence, rules) >= RULE_LIKE:
        return True
    orders = any(rules.says("request", part) for part in parts(mention.sentence))
    return bool(mention.weight.reasons) and (orders or mention.sentence.lower().startswith("we "))


def _candidate(group: Group, rules: Rulebook) -> Candidate:
    value = strength(group)
    source, rule, needs_edit = phrased(group, rules)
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
        score=1 / (1 + exp(0.6 * (STANDING - value) - 0.1 * min(group.sessions, 8))),
        reasons=tuple(reasons),
        worthy=_is_a_good_lead(group, rules) if needs_edit else group.sessions > 0,
        needs_edit=needs_edit,
    )
