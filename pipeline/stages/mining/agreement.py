"""Whether two mentions say the same, and which mentions of a group agree."""

from collections import defaultdict

from msgspec import structs

from pipeline.stages.mining.cues import RULE_LIKE
from pipeline.stages.mining.grouping import REPEATED_IN, Group, most_typical
from pipeline.stages.mining.likeness import EVERYDAY, likeness
from pipeline.stages.mining.mentions import Mention
from pipeline.stages.mining.model import model
from pipeline.stages.mining.rulebook import Rule, Rulebook
from pipeline.stages.mining.wording import as_rule
from pipeline.text.relation import are_twins, relate
from pipeline.text.stance import Stance, stance
from pipeline.text.words import terms

SAME_REQUEST = 0.5
RELATED = 0.33
_MOST_COMPARED = 12
_TELLS_THE_HABIT = 1.5


def agreeing(group: Group, rules: Rulebook) -> list[Group]:
    """The group without what says otherwise than its most typical mention, then any near twin that recurs in it."""
    typical = most_typical(group.mentions)
    lead = stance(typical[0].part)
    leader = next((mention for mention in typical if mention.weight.stated), typical[0])
    habit = _one_habit(group, rules)

    def agrees(mention: Mention) -> bool:
        own = stance(mention.part)
        if _differs(mention, leader, habit):
            return False
        if habit:
            # "I'll merge it" and "don't merge" ask for the same.
            return bool(stance(habit.advice).banned) or own.banned == lead.banned or not own.opposes(lead)
        return _same_side(own, lead) and not own.opposes(lead)

    kept = list(filter(agrees, group.mentions)) or [leader]
    wordings: defaultdict[frozenset[str], list[Mention]] = defaultdict(list)
    for mention in kept if not (habit or group.name) else ():
        wordings[mention.topic].append(mention)
    twins = [
        own
        for own in wordings.values()
        if len({mention.cited.session for mention in own}) >= REPEATED_IN and swaps_a_value(own[0], typical[0])
    ]
    apart = {id(mention) for own in twins for mention in own}
    keyed = {group.key: [m for m in kept if id(m) not in apart]} | {f"{group.key}; {own[0].part}": own for own in twins}
    return [structs.replace(group, key=key, mentions=own) for key, own in keyed.items() if own]


def _one_habit(group: Group, rules: Rulebook) -> Rule | None:
    """The group's habit, if that is one rule however it is put."""
    return rule if (rule := rules.by_id.get(group.rule)) and rule.one_lesson else None


def _rule(mention: Mention) -> str:
    rule = as_rule(mention.sentence if mention.weight.stated else mention.part)[0]
    return rule.removesuffix(" tool.") if rule.startswith("Use ") else rule  # "use the X tool" is "use X"


def _says_the_same(mention: Mention, other: Mention) -> bool:
    """Also if one of them adds only the alternative, as "use pnpm, never npm" does to "use pnpm"."""
    first, second = _rule(mention), _rule(other)
    if relate(first, second) == "same":
        return True
    shorter, longer = sorted((stance(first), stance(second)), key=lambda own: len(own.topic))
    return longer.covers(shorter) and bool(longer.wanted and longer.banned) and not (shorter.wanted and shorter.banned)


def _differs(mention: Mention, other: Mention, habit: Rule | None) -> bool:
    """Two outright rules are one only if they say the same. Looser words are, unless they clash or are near twins."""
    both_explicit = mention.weight.explicit and other.weight.explicit
    if not (other.weight.rule_like and (other.weight.explicit or mention.weight.rule_like)):
        return False
    if habit and (not both_explicit or (_is_just_the_habit(mention, habit) and _is_just_the_habit(other, habit))):
        return False
    if _says_the_same(mention, other):
        return False
    if not mention.weight.rule_like:
        return swaps_a_value(mention, other)
    return both_explicit or are_twins(_rule(mention), _rule(other)) or relate(_rule(mention), _rule(other)) == "opposes"


def _is_just_the_habit(mention: Mention, habit: Rule) -> bool:
    """It names nothing beyond a habit that has many wordings, as "never push to main" and "work on a branch" do."""
    known = (habit.advice, habit.phrases, *habit.must_fire_on)
    beyond = mention.topic - EVERYDAY.union(*map(terms, known))
    return all(habit.is_learned and model().weight(term, habit.id) >= _TELLS_THE_HABIT for term in beyond)


def swaps_a_value(mention: Mention, other: Mention) -> bool:
    """As "run the unit tests" and "run the browser tests" do."""
    return bool(mention.topic - other.topic and other.topic - mention.topic) and are_twins(mention.part, other.part)


def fits(mention: Mention, group: Group, rules: Rulebook) -> bool:
    stated = [other for other in group.mentions if other.weight.rule_like][:_MOST_COMPARED]
    return not any(_differs(mention, other, _one_habit(group, rules)) for other in stated)


def restates(mention: Mention, other: Mention) -> bool:
    """Two clear rules must be close to count as one. Within a session, people circle one point in looser words."""
    if _says_the_same(mention, other):
        return True
    alike = likeness(mention.topic, other.topic)
    if alike < RELATED or mention.weight.value < RULE_LIKE or mention.weight.explicit:
        return False
    own, theirs = stance(mention.part), stance(other.part)
    if own.opposes(theirs) or not _same_side(own, theirs) or are_twins(_rule(mention), _rule(other)):
        return False
    return alike >= SAME_REQUEST or mention.cited.session == other.cited.session


def _same_side(own: Stance, other: Stance) -> bool:
    common = own.topic & other.topic
    return not common or bool(common & own.wanted & other.wanted or common & own.banned & other.banned)
