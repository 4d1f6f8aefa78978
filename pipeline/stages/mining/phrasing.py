"""Chooses the words for a group of sentences that say one thing."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from pipeline.stages.mining.grouping import Group, most_typical
from pipeline.stages.mining.mentions import Mention, parts
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import (
    as_rule,
    describes,
    is_dictated,
    lifts_a_safeguard,
    names_an_occasion,
    states_a_fact,
    with_occasion,
    without_particulars,
)
from pipeline.text.literal import code_span, one_line
from pipeline.text.stance import stance
from pipeline.text.words import terms

_TRIED = 5
_MOST_UNSHARED = 3


class Phrasing(NamedTuple):
    source: Mention
    rule: str
    needs_edit: bool


def phrased(group: Group, rules: Rulebook) -> Phrasing:
    """The most typical sentence that stands alone as an instruction; failing that, a quote for the person to reword."""
    typical = most_typical(group.mentions)
    if group.routine:
        return Phrasing(typical[0], *as_rule(group.routine))
    counts = Counter(term for part in {mention.part for mention in typical} for term in set(terms(part)))
    shared = {term for term, count in counts.items() if count > 1}
    stated = [mention for mention in typical if mention.weight.stated]
    options = []
    for mention in stated[:_TRIED] + typical[:_TRIED]:
        options.append(option := _phrasing(mention, shared, rules))
        if not any(_flaws(option)) and (not group.rule or mention.weight.stated or _is_plain(option, shared)):
            break
    best = min(options, key=_flaws)
    advice = rules.by_id[group.rule].advice if group.rule else ""
    if not advice and not best.needs_edit and len(terms(best.rule)) <= 2 and not best.source.weight.stated:
        return best._replace(rule=_with_its_step(best.rule, typical, rules))
    complete = best.source in stated and (len(terms(best.rule)) > 2 or "{said}" not in advice)
    if not advice or (not best.needs_edit and (complete or not best.source.english)):
        return best
    if stance(best.source.part).banned and not stance(advice).banned:
        return best  # they keep asking for the opposite of the habit
    if "{said}" in advice:
        # One task's words must not be made to hold for every change.
        plain = [option for option in options if _is_plain(option, shared)]
        return plain[0]._replace(rule=with_occasion(plain[0].rule, advice)) if plain else _quoted(best.source)
    if not best.needs_edit and names_an_occasion(best.rule) and len(terms(best.rule)) > 1:
        return best
    name, space, kind = group.name.partition(" ")
    return Phrasing(best.source, advice.replace("{what}", code_span(name) + space + kind).rstrip(".") + ".", False)


def _with_its_step(rule: str, mentions: list[Mention], rules: Rulebook) -> str:
    """A short request that mostly follows one and the same step holds after that step."""
    steps = Counter(
        as_rule(before)
        for mention in mentions
        for before, part in pairwise(parts(mention.sentence))
        if part == mention.part and mention.english and rules.says("request", before)
    )
    for (step, needs_edit), count in steps.most_common(1):
        if not needs_edit and count > 2 and 3 * count >= len(mentions):
            return with_occasion(rule, f"When you {step[0].lower()}{step[1:-1]}, {{said}}")
    return rule


def _is_plain(option: Phrasing, shared: set[str]) -> bool:
    return not option.needs_edit and len(set(terms(option.rule)) - shared) < _MOST_UNSHARED


def _flaws(option: Phrasing) -> tuple[bool, ...]:
    return option.source.cited.weak, option.needs_edit, len(terms(option.rule)) < 2


def _phrasing(mention: Mention, shared: set[str], rules: Rulebook) -> Phrasing:
    """A stated rule keeps its whole sentence. Of a request, only the instruction that the others share is kept."""
    sentence, part = mention.sentence, mention.part
    stated = mention.weight.stated or (mention.weight.rule_like and not shared)
    if stated and (shared or _opens_with_the_rule(mention, rules)):
        rule, needs_edit = as_rule(sentence)
        instructs = states_a_fact(rule) or is_dictated(sentence) or _instructs(rule, mention, rules)
        if instructs and not needs_edit and _stands_alone(rule, rules):
            return Phrasing(mention, rule, False)
    if stated and part == sentence:
        return _quoted(mention)
    rule, needs_edit = as_rule(without_particulars(part, shared) if shared else part)
    particular = shared and len(set(terms(rule)) - shared) > _MOST_UNSHARED
    if needs_edit or particular or not (_instructs(rule, mention, rules) and _stands_alone(rule, rules)):
        return _quoted(mention)
    return Phrasing(mention, rule, False)


def _quoted(mention: Mention) -> Phrasing:
    return Phrasing(mention, one_line(mention.sentence), True)


def _opens_with_the_rule(mention: Mention, rules: Rulebook) -> bool:
    """Otherwise it opens with the task in hand, which does not belong in an instruction file."""
    opening = parts(as_rule(mention.sentence)[0])
    return mention.weight.explicit or len(opening) <= 2 or any(r.weight > 0 for r in rules.fired("lesson", opening[0]))


def _instructs(rule: str, mention: Mention, rules: Rulebook) -> bool:
    return rules.says("request", rule) if mention.english else not describes(rule)


def _stands_alone(rule: str, rules: Rulebook) -> bool:
    # "Use tabs" names a tool or a style. "Use pagination" leaves out where.
    thin = len(terms(rule)) < 2 and "`" not in rule and rule.startswith("Use ") and not rules.says("process", rule)
    return not (thin or rule.count("(") != rule.count(")") or lifts_a_safeguard(rule) or rules.says("tentative", rule))
