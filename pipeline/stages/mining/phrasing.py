"""Chooses the words for a group of sentences that say one thing: a finished rule, or else a quote."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.stages.mining.clauses import parts
from pipeline.stages.mining.cues import RULE_LIKE, STANDING, SURE
from pipeline.stages.mining.grouping import REPEATED_IN, Group, most_typical
from pipeline.stages.mining.likeness import despite_slips, likeness, topic_of
from pipeline.stages.mining.mentions import Mention
from pipeline.stages.mining.model import model, score
from pipeline.stages.mining.readiness import is_ready
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import as_rule, is_dictated, lasts, with_occasion, without_particulars
from pipeline.text.lazy import regex
from pipeline.text.literal import code_span, one_line
from pipeline.text.stance import stance
from pipeline.text.words import terms

_LINK = regex(r"^(?:(?:and|then|but|so|et|puis|mais|und|y) )+")
_MEANS = regex(r"(?:Commit|Review|Test|Lint|Format|Build|Deploy|Install|Search) (?:with|via|using) [\w`-]+\.")
_STEP = regex(r"\b(commit|push|merge|release|(?:open|make|create) a (?:pr|pull request)),? $")
_DOUBTFUL_WAY, _CLEAR_WAY = -1.0, 2.5
"""Log-odds of being about the way of working: enough for a rule that is restated, and for one with no firm cue."""
_SURE_WITHOUT_A_CUE = 3.6
_CLEAR_FROM = 1.0
"""A session that asks for a habit with these log-odds counts twice towards making it ready."""
_TRIED = 5
_RESTATED_FROM = 0.7
_MOST_UNSHARED = 1


class Phrasing(NamedTuple):
    source: Mention
    rule: str
    needs_edit: bool


def phrased(group: Group, rules: Rulebook) -> Phrasing:
    """The first wording that is ready, or else the most telling quote."""
    typical = sorted(most_typical(group.mentions), key=lambda mention: mention.cited.weak)
    stated = [mention for mention in typical if mention.weight.stated]
    if stated:  # the whole of a rule goes before a half of it that was said more often
        half = stance(stated[0].sentence)
        whole = [m for m in stated if topic_of(m.sentence) > half.topic and stance(m.sentence).covers(half)]
        stated.sort(key=lambda m: m.cited.weak or m not in whole)
    said = (Phrasing(m, rule, False) for m in stated[:_TRIED] if (rule := _stated_rule(m, typical, rules)))
    explicit = any(m.weight.explicit and m.weight.value >= STANDING for m in stated)
    own = next(said, None) if explicit or group.said >= SURE else None
    is_a_habit = group.weight >= SURE and group.sessions + _clear(group, rules).sessions >= 2 * REPEATED_IN
    if is_a_habit and not (own and (own.source.weight.explicit or not group.rule)):
        own = next(_habit_rules(group, typical, rules), own)
    if own:
        return own
    source = (stated or typical)[0]
    request = not stated and group.sessions >= REPEATED_IN and len(source.topic) > 1
    return Phrasing(source, one_line(_LINK.sub("", source.part) if request else source.sentence), True)


def _clear(group: Group, rules: Rulebook) -> Group:
    """Without the mentions that may only name the topic of its habit."""
    habit = rules.by_id.get(group.rule)
    return Group("", [m for m in group.mentions if not habit or habit.odds(m.part) >= _CLEAR_FROM])


def _stated_rule(mention: Mention, group: list[Mention], rules: Rulebook) -> str:
    """The whole sentence, unless it may be about the product or the task in hand."""
    rule, needs_edit = as_rule(mention.sentence)
    dictated, weight = is_dictated(mention.sentence), mention.weight
    elsewhere = {text for m in group if m.cited.session != mention.cited.session for text in (m.part, m.sentence)}
    restated = any(likeness(topic_of(rule), topic_of(text)) >= _RESTATED_FROM for text in elsewhere)
    if needs_edit or not is_ready(rule, rules, dictated=dictated, restated=restated):
        return ""
    if dictated:
        return rule
    if restated and not weight.explicit and not _slips(group).isdisjoint(mention.topic):
        return ""
    firm = restated or any(cue.weight >= RULE_LIKE for cue in rules.fired("lesson", mention.sentence))
    way = score(model().way, rule)
    clear = way >= _CLEAR_WAY and (weight.reasons or weight.value >= _SURE_WITHOUT_A_CUE)
    if way < (_DOUBTFUL_WAY if restated else 0) or not (firm or clear):
        return ""
    said_to_last = weight.explicit and not rules.says("lesson", rule)  # by a lead-in such as "from now on"
    return rule if said_to_last or restated or lasts(parts(rule)[0]) or not mention.english else ""


def _habit_rules(group: Group, typical: list[Mention], rules: Rulebook) -> Iterator[Phrasing]:
    """A known habit's own line, or a request that the others share and that says when it holds."""
    advice = rules.by_id[group.rule].advice if group.rule else ""
    lead = typical[0]
    if (stance(lead.part).banned if lead.english else rules.says("lesson", lead.part)) and not stance(advice).banned:
        advice = ""  # they may keep asking for the opposite of the habit
    if advice and "{said}" not in advice:
        name, space, kind = group.name.partition(" ")
        yield Phrasing(typical[0], advice.replace("{what}", code_span(name) + space + kind).rstrip(".") + ".", False)
    shared = {term for term, count in Counter(t for m in typical for t in m.topic).items() if count > 1}
    slips = _slips(typical)
    for mention in (mention for mention in typical[:_TRIED] if slips.isdisjoint(mention.topic)):
        rule, needs_edit = as_rule(without_particulars(mention.part, shared))
        # One task's words must not be made to hold for every change, nor the opening of a list stand for all of it.
        if needs_edit or len(set(terms(rule)) - shared) > _MOST_UNSHARED or f"{mention.part}:" in mention.sentence:
            continue
        if is_ready(rule, rules, restated=True) and (rules.says("request", rule) or not mention.english):
            rule = with_occasion(rule, advice) if advice and mention.english else rule
            if advice or lasts(rule) or _MEANS.fullmatch(rule):
                yield Phrasing(mention, rule, False)
            elif step := _step_before(typical):
                yield Phrasing(mention, f"When you {step}, {rule[0].lower()}{rule[1:]}", False)


def _slips(mentions: list[Mention]) -> set[str]:
    """Of a name that is spelled in two ways, only a clearly commoner spelling can be trusted."""
    counts = Counter(term for mention in mentions for term in mention.topic)
    spellings = Counter(despite_slips(term) for term in counts.elements())
    return {term for term, count in counts.items() if 2 * count <= spellings[despite_slips(term)]}


def _step_before(mentions: list[Mention]) -> str:
    """The step of work that the request follows in most cases, such as "open a PR"."""
    before = (mention.sentence.partition(mention.part)[0].lower() for mention in mentions)
    ((step, times),) = Counter(found[1] if (found := _STEP.search(text)) else "" for text in before).most_common(1)
    return step.replace(" pr", " PR") if 2 * times > len(mentions) else ""
