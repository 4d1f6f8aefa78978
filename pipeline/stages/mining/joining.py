"""Makes one lesson of the groups and sentences that say the same, and keeps apart those that do not."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from pipeline.stages.mining.cues import RULE_LIKE
from pipeline.stages.mining.grouping import REPEATED_IN, Group, Mention, most_typical
from pipeline.stages.mining.likeness import EVERYDAY, Likeness
from pipeline.stages.mining.wording import as_rule, is_english
from pipeline.text.relation import are_twins, relate
from pipeline.text.stance import Stance, StanceIndex, stance
from pipeline.text.words import terms

_SAME_REQUEST = 0.5
_RELATED = 0.33
_ECHO = 1.0
_MOST_COMPARED = 12
_LEAST_TOGETHER = 3
_LONGEST_STEP = 36
_ESCAPE = re.compile(r"\\.")
_LINK = re.compile(r"^(?:(?:and|then|et|puis) )+")


def agreeing(group: Group) -> list[Group]:
    """The group without what says otherwise than its most typical mention, then any near twin that recurs in it."""
    typical = most_typical(group.mentions)
    lead = stance(typical[0].part)
    leader = next((mention for mention in typical if mention.weight.stated), typical[0])
    one_habit = bool(group.rule and group.rule.one_lesson)

    def agrees(mention: Mention) -> bool:
        own = stance(mention.part)
        if _differs(mention, leader, group):
            return False
        if group.rule and one_habit:
            # "I'll merge it" and "don't merge" ask for the same.
            return bool(stance(group.rule.advice).banned) or not own.opposes(lead)
        return _same_side(own, lead) and not own.opposes(lead)

    kept = list(filter(agrees, group.mentions)) or [leader]
    wordings: defaultdict[frozenset[str], list[Mention]] = defaultdict(list)
    for mention in kept if not (one_habit or group.name) else ():
        wordings[mention.topic].append(mention)
    twins = [
        own
        for own in wordings.values()
        if len({mention.clause.session for mention in own}) >= REPEATED_IN and _swaps_a_value(own[0], typical[0])
    ]
    apart = {id(mention) for own in twins for mention in own}
    return [replace(group, mentions=own) for own in ([m for m in kept if id(m) not in apart], *twins) if own]


def _rule(mention: Mention) -> str:
    return as_rule(mention.clause.text if mention.weight.stated else mention.part)[0]


def _says_the_same(mention: Mention, other: Mention) -> bool:
    """Also if one of them adds only the alternative, as "use pnpm, never npm" does to "use pnpm"."""
    first, second = _rule(mention), _rule(other)
    if relate(first, second) == "same":
        return True
    shorter, longer = sorted((stance(first), stance(second)), key=lambda own: len(own.topic))
    return longer.covers(shorter) and bool(longer.wanted and longer.banned) and not (shorter.wanted and shorter.banned)


def _differs(mention: Mention, other: Mention, group: Group) -> bool:
    """Two outright rules are one only if they say the same. Looser words are, unless they clash or are near twins."""
    if not other.weight.rule_like or _says_the_same(mention, other):
        return False
    one_habit = _is_just_the_habit(mention, group) and _is_just_the_habit(other, group)
    if not mention.weight.rule_like:
        return other.weight.explicit and not one_habit and _swaps_a_value(mention, other)
    if mention.weight.explicit and other.weight.explicit and not one_habit:
        return True
    return are_twins(_rule(mention), _rule(other)) or relate(_rule(mention), _rule(other)) == "opposes"


def _is_just_the_habit(mention: Mention, group: Group) -> bool:
    """It names nothing beyond a habit that has many wordings, as "never push to main" and "work on a branch" do."""
    habit = group.rule
    if not (habit and habit.one_lesson):
        return False
    known = (habit.advice, habit.phrases, _ESCAPE.sub(" ", habit.pattern), *habit.must_fire_on)
    return mention.topic <= EVERYDAY.union(*map(terms, known))


def _swaps_a_value(mention: Mention, other: Mention) -> bool:
    """As "run the unit tests" and "run the browser tests" do."""
    return bool(mention.topic - other.topic and other.topic - mention.topic) and are_twins(mention.part, other.part)


def _fits(mention: Mention, group: Group) -> bool:
    rules = [other for other in group.mentions if other.weight.rule_like][:_MOST_COMPARED]
    return not any(_differs(mention, other, group) for other in rules)


def distinct(groups: list[Group], likeness: Likeness) -> list[Group]:
    """Fold each group into an earlier one that it mostly repeats, and join steps that are always asked for together."""
    taken: defaultdict[int, list[tuple[str, Group]]] = defaultdict(list)
    by_term: defaultdict[str, list[Group]] = defaultdict(list)
    by_turn: defaultdict[str, list[Group]] = defaultdict(list)

    def owner(mention: Mention) -> Group | None:
        return next((g for part, g in taken[id(mention.clause)] if mention.part in part or part in mention.part), None)

    kept = []
    for group in groups:
        owners = Counter(filter(None, map(owner, group.mentions)))
        near = (other for term in sorted(group.centre) for other in by_term[term][:_MOST_COMPARED] if not group.rule)
        home = next((other for other in near if _same_request(group, other, likeness)), None)
        if home or (2 if group.rule else 3) * owners.total() >= len(group.mentions):
            home = home or owners.most_common(1)[0][0]
            new = [m for m in group.mentions if not owner(m) and likeness(home.centre, m.topic) >= _RELATED]
            new = [mention for mention in new if _fits(mention, home)]
            home.mentions += new
        elif home := _company(group, by_turn):
            _join(home, new := group.mentions)
        else:
            kept.append(home := group)
            new = group.mentions
            if 2 * sum(bool(taken[id(mention.clause)]) for mention in new) > len(new):
                group.weight -= _ECHO  # most of its sentences are in the queue already, for something else
            for term in group.centre:
                by_term[term].append(group)
        for mention in new:
            taken[id(mention.clause)].append((mention.part, home))
    return kept


def _same_request(group: Group, other: Group, likeness: Likeness) -> bool:
    if likeness(group.centre, other.centre) < _SAME_REQUEST:
        return False
    first, second = group.mentions[0], other.mentions[0]
    return relate(first.part, second.part) != "opposes" and not _swaps_a_value(first, second) and _fits(first, other)


def with_stated(groups: list[Group], said: list[Mention], likeness: Likeness) -> list[Group]:
    """Adds each sentence that sounds like a rule: to a group that says the same, or as a lesson of its own."""
    index: StanceIndex[tuple[Mention, Group]] = StanceIndex()
    for group in groups:
        for mention in most_typical(group.mentions)[:2]:
            index.add(mention.part, (mention, group))
    groups, turns = list(groups), set()
    for mention in sorted(said, key=lambda mention: -mention.weight.value):
        homes = (group for other, group in index.near(mention.part) if _restates(mention, other, likeness))
        if home := next((group for group in homes if _fits(mention, group)), None):
            home.mentions.append(mention)
        elif mention.weight.value >= RULE_LIKE:
            if mention.clause.turn.id in turns and not mention.weight.explicit:  # a turn mostly makes one point
                mention = Mention(mention.clause, mention.part, mention.weight.plus(-_ECHO))
            turns.add(mention.clause.turn.id)
            groups.append(Group([mention]))
            index.add(mention.part, (mention, groups[-1]))
    return groups


def _restates(mention: Mention, other: Mention, likeness: Likeness) -> bool:
    """Two clear rules must be close to count as one. Within a session, people circle one point in looser words."""
    if _says_the_same(mention, other):
        return True
    alike = likeness(mention.topic, other.topic)
    if alike < _RELATED or mention.weight.value < RULE_LIKE or mention.weight.explicit:
        return False
    own, theirs = stance(mention.part), stance(other.part)
    if own.opposes(theirs) or not _same_side(own, theirs) or are_twins(_rule(mention), _rule(other)):
        return False
    return alike >= _SAME_REQUEST or mention.clause.session == other.clause.session


def _same_side(own: Stance, other: Stance) -> bool:
    common = own.topic & other.topic
    return not common or bool(common & own.wanted & other.wanted or common & own.banned & other.banned)


def _company(group: Group, by_turn: defaultdict[str, list[Group]]) -> Group | None:
    """The earlier step that this one nearly always comes with. If there is none, the step is noted for later ones."""
    if (group.rule and not group.name) or len(most_typical(group.mentions)[0].part) > _LONGEST_STEP:
        return None
    turns = sorted({mention.clause.turn.id for mention in group.mentions})
    for other, together in Counter(other for turn in turns for other in by_turn[turn]).most_common(1):
        if together >= max(0.7 * len(turns), _LEAST_TOGETHER):
            return other
    for turn in turns:
        by_turn[turn].append(group)
    return None


def _join(routine: Group, step: list[Mention]) -> None:
    routine.mentions += step
    by_turn: defaultdict[str, set[str]] = defaultdict(set)
    for mention in routine.mentions:
        by_turn[mention.clause.turn.text].add(mention.part.rstrip("."))
    text = max(by_turn, key=lambda text: (len({terms(part)[:2] for part in by_turn[text]}), -len(text)))
    steps = [_LINK.sub("", part) for part in sorted(by_turn[text], key=text.find)]
    routine.routine = ("; " if is_english(steps[0]) else "，" if "，" in text else ", ").join(steps).replace(":;", ":")
