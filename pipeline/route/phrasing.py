"""Chooses the words for a group of sentences that say one thing."""

from collections import Counter
from typing import NamedTuple

from pipeline.route.grouping import Group, Mention, most_typical
from pipeline.route.rulebook import Rulebook
from pipeline.route.wording import (
    as_rule,
    is_dictated,
    names_an_occasion,
    states_a_fact,
    with_occasion,
    without_particulars,
)
from pipeline.text.literal import code_span, one_line
from pipeline.text.stance import stance
from pipeline.text.words import terms

_TRIED = 8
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
        options.append(_phrasing(mention, shared, rules))
        if not any(_flaws(options[-1])):
            break
    best = min(options, key=_flaws)
    advice = group.rule.advice if group.rule else ""
    if not advice or (not best.needs_edit and (best.source in stated or not best.source.english)):
        return best
    if stance(best.source.part).banned and not stance(advice).banned:
        return best  # they keep asking for the opposite of the habit
    if "{said}" in advice:
        return best if best.needs_edit else best._replace(rule=with_occasion(best.rule, advice))
    if not best.needs_edit and names_an_occasion(best.rule) and len(terms(best.rule)) > 1:
        return best
    return Phrasing(best.source, advice.replace("{what}", code_span(group.name)).rstrip(".") + ".", False)


def _flaws(option: Phrasing) -> tuple[bool, ...]:
    return option.source.clause.turn.weak, option.needs_edit, len(terms(option.rule)) < 2


def _phrasing(mention: Mention, shared: set[str], rules: Rulebook) -> Phrasing:
    """A stated rule keeps its whole sentence. Of a request, only the instruction that the others share is kept."""
    stated = mention.weight.stated or (mention.weight.rule_like and not shared)
    trimmed = not stated and bool(shared)
    said = mention.clause.text if stated else without_particulars(mention.part, shared) if trimmed else mention.part
    rule, needs_edit = as_rule(said)
    instructs = rules.says("request", rule) or not mention.english
    instructs = instructs or (stated and (states_a_fact(rule) or is_dictated(said)))
    particular = trimmed and len(set(terms(rule)) - shared) > _MOST_UNSHARED
    if needs_edit or particular or not instructs or rule.count("(") != rule.count(")"):
        return Phrasing(mention, one_line(mention.clause.text), True)
    return Phrasing(mention, rule, False)
