"""Gathers the sentences that say one thing: by a known habit of work, a named helper, or shared words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, pairwise

from pipeline.route.clauses import Clause
from pipeline.route.cues import Weight
from pipeline.route.rulebook import Rule, Rulebook, normal
from pipeline.route.wording import is_english
from pipeline.text.stance import stance
from pipeline.text.words import overlap, terms

REPEATED_IN = 3
_RESENT_FROM = 200
_SAME_RULE = 0.6
_HABIT_FROM = 4.8
_SAMPLE = 12
_LONGEST_STEP = 36
_LINK = re.compile(r"^(?:(?:and|then|et|puis) )+")
_PATH = re.compile(r"\S*/\S*/\S*|^\(.*")
_JOINT = re.compile(
    r"[,;:，； ](?:(?:(?<=[,;:]) +|(?<=[，；])|(?<= )[-–—]+ +)(?![^(]*\))"
    r"|(?<= )(?=(?:and|then|but|so|since|because|et|puis|mais|und|y) ))"
)
_EVERYDAY = frozenset(
    terms(
        "add address ahead change check code commit continue create error fail file fix implement implementation "
        "investigate issue look main merge new open plan pr proceed pull push request review run start step task test "
        "update work branch conflict current state everything first left off onto rebase take try"
    )
)


@dataclass(frozen=True, slots=True)
class Mention:
    clause: Clause
    part: str
    """The words of the sentence that belong to the lesson."""
    weight: Weight

    @property
    def english(self) -> bool:
        return is_english(self.clause.text)

    def narrowed(self, own: Iterator[str]) -> "Mention":
        return Mention(self.clause, next(own, self.part), self.weight)


@dataclass(eq=False)
class Group:
    mentions: list[Mention]
    weight: float = 0.0
    """How much the recurrence looks like a way of working, and not like a topic that was talked about for a while."""
    rule: Rule | None = None
    """The habit or kind of helper that gathered it, and the `name` that this picked out."""
    name: str = ""
    routine: str = ""
    """The steps, when several are always asked for together."""

    @cached_property
    def centre(self) -> frozenset[str]:
        return _topic(most_typical(self.mentions)[0].part)

    @property
    def sessions(self) -> int:
        """Scripted and rewound turns do not count, nor does a long message that is sent again on the same day."""
        firm = [mention.clause for mention in self.mentions if not mention.clause.turn.weak]
        sent = {(c.turn.text, c.turn.time[:10]) if len(c.turn.text) > _RESENT_FROM else c.session: c for c in firm}
        return len({clause.session for clause in sent.values()})


@lru_cache(maxsize=16384)
def parts(sentence: str) -> tuple[str, ...]:
    """A sentence cut at its commas and conjunctions, so that the "how" on a go-ahead stands alone."""
    return tuple(part for part in _JOINT.split(sentence) if part)


def by_practice(said: list[Mention], rules: Rulebook) -> list[Group]:
    groups: dict[str, Group] = {}
    for mention in said:
        for rule in rules.fired("practice", mention.part):
            own = mention.narrowed(part for part in parts(mention.part) if rule in rules.fired("practice", part))
            groups.setdefault(rule.id, Group([], rule.weight, rule)).mentions.append(own)
    return list(groups.values())


def by_helper(said: list[Mention], rules: Rulebook) -> list[Group]:
    """Requests for one named agent, skill or server."""
    groups: dict[str, Group] = {}
    for mention in said:
        for rule in rules.fired("helper", mention.part):
            for found in rule.regex.finditer(normal(mention.part)):
                name = next((name for name in found.groupdict().values() if name), "")
                if not _EVERYDAY.issuperset(terms(name.partition(" ")[0])):
                    own = mention.narrowed(part for part in parts(mention.part) if name in normal(part))
                    name = name.replace("`", "")
                    groups.setdefault(name, Group([], rule.weight, rule, name)).mentions.append(own)
    return list(groups.values())


def by_shared_words(said: list[Mention], rules: Rulebook) -> Iterator[Group]:
    """Parts of sentences that share a pair of neighbouring words across sessions, in any language."""
    said = [mention for mention in said if "://" not in mention.part and not rules.says("product", mention.part)]
    counts = Counter(chain.from_iterable(pairwise(mention.clause.terms) for mention in said))
    common = {pair for pair, count in counts.items() if count >= REPEATED_IN and not _EVERYDAY.issuperset(pair)}
    by_pair: defaultdict[tuple[str, str], list[Mention]] = defaultdict(list)
    for mention in said:
        for pair in common.intersection(pairwise(mention.clause.terms)):
            by_pair[pair].append(mention)
    for pair, holding in sorted(by_pair.items()):
        if Group(holding).sessions < REPEATED_IN:
            continue
        mentions = [
            Mention(m.clause, part, m.weight)
            for m in holding
            for part in parts(m.part)
            if pair in pairwise(terms(_PATH.sub("", part) if "/" in part or part[0] == "(" else part))
        ]
        if (
            len(mentions) >= REPEATED_IN
            and (weight := _habit_weight(mentions[:: 1 + len(mentions) // _SAMPLE], rules)) > 0
        ):
            yield Group(mentions, weight)


def _habit_weight(mentions: list[Mention], rules: Rulebook) -> float:
    """A habit is asked for in much the same words, beside some other request, and not just on one day."""
    requests = {_topic(mention.part) for mention in mentions if rules.says("request", mention.part)}
    if not requests and all(mention.english for mention in mentions):
        return 0
    centre = Group(mentions).centre
    asked = total = 0.0
    for mention in mentions:
        likeness = overlap(centre, _topic(mention.part))
        riding = len(mention.clause.turn.text) > len(mention.part) + 3
        # Outside English no word list tells a request from bare driving, so only near copies that ride along count.
        asked += _topic(mention.part) in requests or (likeness > _SAME_RULE and riding and not mention.english)
        total += 2.5 * likeness + riding + rules.says("process", mention.clause.text)
    if 2 * asked < len(mentions):
        return 0
    days = len({mention.clause.turn.time[:10] for mention in mentions})
    return (total + 1.5 * asked) / len(mentions) + min(days, 3) / 3 - _HABIT_FROM


def most_typical(mentions: list[Mention]) -> list[Mention]:
    """Ordered by how many of their words the others share."""
    topics = [_topic(mention.part) for mention in mentions]
    shares = Counter(chain.from_iterable(topics)).__getitem__
    typicality = {own: (sum(map(shares, own)) - len(own)) / (len(own) + 2) for own in topics}
    return sorted(mentions, key=lambda mention: -typicality[_topic(mention.part)])


@lru_cache(maxsize=16384)
def _topic(part: str) -> frozenset[str]:
    return frozenset(terms(part))


def agreeing(group: Group) -> Group:
    """The group without the mentions that say the opposite of its most typical one, or state a rule of their own."""
    typical = most_typical(group.mentions)
    stated = [mention for mention in typical if mention.weight.explicit]
    lead = stance(typical[0].part)

    def agrees(mention: Mention) -> bool:
        own = stance(mention.part)
        if mention.weight.explicit and overlap(own.topic, stance(stated[0].part).topic) < _SAME_RULE:
            return False
        if group.rule and stance(group.rule.advice).banned:
            return True  # "I'll merge it" and "don't merge" ask for the same
        common = own.topic & lead.topic
        sides_with = not common or bool(common & own.wanted & lead.wanted or common & own.banned & lead.banned)
        return sides_with and not own.opposes(lead)

    return replace(group, mentions=list(filter(agrees, group.mentions)) or group.mentions)


def distinct(groups: list[Group]) -> list[Group]:
    """Fold each group into an earlier one that it mostly repeats, and join steps that are always asked for together."""
    taken: defaultdict[int, list[tuple[str, Group]]] = defaultdict(list)
    by_term: defaultdict[str, list[Group]] = defaultdict(list)
    by_turn: defaultdict[str, list[Group]] = defaultdict(list)

    def owner(mention: Mention) -> Group | None:
        return next((g for part, g in taken[id(mention.clause)] if mention.part in part or part in mention.part), None)

    kept = []
    for group in groups:
        owners = Counter(filter(None, map(owner, group.mentions)))
        near = (other for term in sorted(group.centre) for other in by_term[term][:_SAMPLE] if not group.rule)
        home = next((other for other in near if overlap(group.centre, other.centre) >= _SAME_RULE), None)
        if home or 2 * owners.total() >= len(group.mentions):
            home = home or owners.most_common(1)[0][0]
            new = [m for m in group.mentions if not owner(m) and overlap(home.centre, _topic(m.part)) >= 0.4]
            home.mentions += new
        elif home := _company(group, by_turn):
            _join(home, new := group.mentions)
        else:
            kept.append(home := group)
            new = group.mentions
            for term in group.centre:
                by_term[term].append(group)
        for mention in new:
            taken[id(mention.clause)].append((mention.part, home))
    return kept


def _company(group: Group, by_turn: defaultdict[str, list[Group]]) -> Group | None:
    """The earlier step that this one nearly always comes with. If there is none, the step is noted for later ones."""
    if (group.rule and not group.name) or len(most_typical(group.mentions)[0].part) > _LONGEST_STEP:
        return None
    turns = sorted({mention.clause.turn.id for mention in group.mentions})
    for other, together in Counter(other for turn in turns for other in by_turn[turn]).most_common(1):
        if together >= max(0.7 * len(turns), REPEATED_IN):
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
