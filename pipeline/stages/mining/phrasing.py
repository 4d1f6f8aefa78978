"""Chooses the words for a group of sentences that say one thing: a finished rule, or else a quote."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.stages.mining.clauses import parts
from pipeline.stages.mining.cues import RULE_LIKE, STANDING, SURE, strongest_cue
from pipeline.stages.mining.grouping import REPEATED_IN, Group, is_clear, most_typical
from pipeline.stages.mining.likeness import despite_slips, likeness, topic_of
from pipeline.stages.mining.mentions import Mention
from pipeline.stages.mining.model import is_question, odds
from pipeline.stages.mining.readiness import is_ready
from pipeline.stages.mining.rulebook import Rule, Rulebook
from pipeline.stages.mining.wording import as_rule, is_dictated, lasts, with_occasion, without_particulars
from pipeline.text.lazy import regex
from pipeline.text.literal import code_span, one_line
from pipeline.text.stance import stance
from pipeline.text.words import terms

_LINK = regex(r"^(?:(?:and|then|but|so|et|puis|mais|und|y) )+")
_MEANS = regex(r"(?:Commit|Review|Test|Lint|Format|Build|Deploy|Install|Search) (?:with|via|using) [\w`-]+\.")
_FOR_ONE_THING = regex(r" (?:for|about|on|with) ")
_STEP = regex(r"\b(commit|push|merge|release|(?:open|make|create) a (?:pr|pull request)),? $")
_TRIED = 5
_RESTATED_FROM = 0.7
_MOST_UNSHARED = 1


class _Bar(NamedTuple):
    """What a stated rule needs to be ready: the sentence's weight, and the model's log-odds."""

    weight: float
    way: float
    whole: float


_IF_RESTATED = _Bar(RULE_LIKE, -0.1, -1)
_BY_CUE = {RULE_LIKE: _Bar(2.9, 0.7, -0.5), 1.5: _Bar(SURE, 1.3, 0), 0.5: _Bar(SURE, 1.8, 0.5)}
"""For a rule that is said once, from this weight of its strongest cue. Without a cue it may be an order for the day."""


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
    own = next(said, None)
    is_a_habit = (group.weight >= STANDING and is_clear(group.mentions)) if group.rule else group.weight >= SURE
    if is_a_habit and not (own and (own.source.weight.explicit or not group.rule)):
        own = next(_habit_rules(group, typical, rules), own)
    if own:
        return own
    source = stated[0] if stated else max(typical, key=lambda mention: (not mention.cited.weak, mention.odds))
    request = not stated and group.sessions >= REPEATED_IN and len(source.topic) > 1
    return Phrasing(source, one_line(_LINK.sub("", source.part) if request else source.sentence), True)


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
    if mention.limited and not restated:
        return ""
    if restated and not weight.explicit and not _slips(group).isdisjoint(mention.topic):
        return ""
    if not _convinces(rule, mention, rules, restated):
        return ""
    said_to_last = weight.explicit and not rules.says("lesson", rule)  # by a lead-in such as "from now on"
    return rule if said_to_last or restated or lasts(parts(rule)[0]) or not mention.english else ""


def _convinces(rule: str, mention: Mention, rules: Rulebook, restated: bool) -> bool:
    """Whether it is about the way of working, and needs no earlier talk. A reason after it may say "it"."""
    if is_question(mention.sentence) and not rules.says("request", rule):
        return False
    cue = strongest_cue(mention.sentence, rules)
    bar = _IF_RESTATED if restated else next((bar for least, bar in _BY_CUE.items() if cue >= least), None)
    said = odds(mention.sentence)
    way, whole = 0.7 * said["way"] + 0.3 * said["lasting"], max(said["whole"], odds(parts(rule)[0])["whole"])
    return bar is not None and mention.weight.value >= bar.weight and way >= bar.way and whole >= bar.whole


def _habit_rules(group: Group, typical: list[Mention], rules: Rulebook) -> Iterator[Phrasing]:
    """A known habit's own line, or a request that the others share and that says when it holds."""
    advice, usual = (habit.advice, habit.usual) if (habit := rules.by_id.get(group.rule)) else ("", "")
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
        # One task's words must not be made to hold for every change.
        if needs_edit or len(set(terms(rule)) - shared) > _MOST_UNSHARED or _is_cut_short(mention, rules):
            continue
        if habit and usual and not _beats_the_usual(rule, habit, typical):
            continue
        if is_ready(rule, rules, restated=True) and (rules.says("request", rule) or not mention.english):
            rule = with_occasion(rule, advice) if advice and mention.english else rule
            if advice or lasts(rule) or _MEANS.fullmatch(rule):
                yield Phrasing(mention, rule, False)
            elif step := _step_before(typical):
                yield Phrasing(mention, f"When you {step}, {rule[0].lower()}{rule[1:]}", False)
    if advice and usual:
        yield Phrasing(typical[0], with_occasion(usual, advice), False)


def _is_cut_short(mention: Mention, rules: Rulebook) -> bool:
    """Whether its part only opens a list, as "run the unit" does in "run the unit and browser tests"."""
    rest = mention.sentence.partition(mention.part)[2]
    return rest.startswith(":") or (rest.startswith(" and ") and not rules.says("request", rest))


def _beats_the_usual(rule: str, habit: Rule, mentions: list[Mention]) -> bool:
    """Whether it is an order that asks for the habit, in the words of most mentions, and for no one thing."""
    common = all(2 * sum(term in mention.topic for mention in mentions) >= len(mentions) for term in terms(rule))
    # "Test" and "lint" may be nouns. The usual verb is none, nor is a word before an article.
    verb, *rest = rule.split()
    orders = verb == habit.usual.split()[0] or rest[:1] in (["a"], ["an"], ["the"])
    return common and orders and habit.fires_on(rule) and not _FOR_ONE_THING.search(rule)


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
