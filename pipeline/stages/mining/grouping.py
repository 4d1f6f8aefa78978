"""Gathers the sentences that say one thing: by a known habit of work, a named helper, or likeness."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, filterfalse, pairwise

from msgspec import Struct

from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.cues import Weight, is_question
from pipeline.stages.mining.likeness import EVERYDAY, Likeness, Topic, topic_of
from pipeline.stages.mining.model import about_working
from pipeline.stages.mining.rulebook import Rule, Rulebook, normal
from pipeline.stages.mining.wording import is_english
from pipeline.text.words import terms

REPEATED_IN = 3
_RESENT_FROM = 200
_ALIKE = 0.45
_HABIT_FROM = 2.5
_SAMPLE = 5
_NEARLY_THE_SAME = 0.6
_VERBATIM = 0.99
_MOST_COMPARED = 12
_JOINT = re.compile(
    r"[,;:，；、 ](?:(?:(?<=[,;:]) +|(?<=[，；、])|(?<= )[-–—]+ +)(?![^(]*\))"
    r"|(?<= )(?=(?:and|then|but|so|since|because|et|puis|mais|und|y) ))"
)


class Mention(Struct, frozen=True, gc=False):
    clause: Clause
    part: str
    """The words of the sentence that belong to the lesson."""
    weight: Weight

    @property
    def english(self) -> bool:
        return is_english(self.clause.text)

    @property
    def topic(self) -> Topic:
        return topic_of(self.part)

    @property
    def rides(self) -> bool:
        """The turn holds something besides."""
        return len(self.clause.turn.text) > len(self.part) + 3

    def asks(self, rules: Rulebook) -> bool:
        """It tells the agent what to do, rather than reporting something."""
        if self.weight.rule_like or is_question(self.clause.text) or not self.english:
            return True
        return any(rules.says("request", part) for part in parts(self.clause.text))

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
    def centre(self) -> Topic:
        return most_typical(self.mentions)[0].topic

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
    for group in groups.values():
        loose = sum(0.2 * (not mention.rides) + 0.5 * (not mention.asks(rules)) for mention in group.mentions)
        group.weight -= loose / len(group.mentions)
    return list(groups.values())


def by_helper(said: list[Mention], rules: Rulebook) -> list[Group]:
    """Requests for one named agent, skill or server."""
    groups: dict[str, Group] = {}
    for mention in said:
        for rule in rules.fired("helper", mention.part):
            for found in rule.regex.finditer(normal(mention.part)):
                name = next((name for name in found.groupdict().values() if name), "")
                if not EVERYDAY.issuperset(terms(name.partition(" ")[0])):
                    own = mention.narrowed(part for part in parts(mention.part) if name in normal(part))
                    name = name.replace("`", "")
                    groups.setdefault(name, Group([], rule.weight, rule, name)).mentions.append(own)
    return list(groups.values())


def by_likeness(said: list[Mention], likeness: Likeness, rules: Rulebook) -> Iterator[Group]:
    """Requests that come back in much the same words, in any language."""
    asked = _recurring_requests(said, rules)
    holding: defaultdict[str, list[Topic]] = defaultdict(list)
    commonest = sorted(asked, key=lambda topic: (-len(asked[topic]), len(topic)))
    for topic in commonest:
        for term in topic - EVERYDAY:
            holding[term].append(topic)
    grouped: set[Topic] = set()
    for topic in filterfalse(grouped.__contains__, commonest):
        others = dict.fromkeys(other for term in sorted(topic - EVERYDAY) for other in holding[term][:_MOST_COMPARED])
        near = {other: alike for other in others if (alike := likeness(topic, other)) >= _ALIKE}
        group = Group([mention for other in near for mention in asked[other]])
        if len(group.mentions) >= REPEATED_IN and group.sessions >= REPEATED_IN:
            grouped.update(other for other, alike in near.items() if alike >= _NEARLY_THE_SAME)
            sample = group.mentions[:: 1 + len(group.mentions) // _SAMPLE]
            days = len({mention.clause.turn.time[:10] for mention in group.mentions})
            group.weight = sum(_habit_weight(m, near[m.topic], rules) for m in sample) / len(sample) + min(days, 3) / 3
            yield group


def _recurring_requests(said: list[Mention], rules: Rulebook) -> dict[Topic, list[Mention]]:
    """The parts of sentences that ask for something, and hold a pair of neighbouring words that others hold too."""
    said = [mention for mention in said if not rules.says("product", mention.part)]
    counts = Counter(chain.from_iterable([pairwise(mention.clause.terms) for mention in said]))
    common = {pair for pair, count in counts.items() if count >= REPEATED_IN and not EVERYDAY.issuperset(pair)}
    asked = defaultdict(list)
    for mention in said:
        if common.isdisjoint(pairwise(mention.clause.terms)):
            continue
        for part in parts(mention.part):
            own = Mention(mention.clause, part, mention.weight)
            # Outside English no word list tells a request from bare driving, so it has to ride on something else.
            asks = rules.says("request", part) or (not own.english and own.rides)
            if asks and "://" not in part and not common.isdisjoint(pairwise(terms(part))):
                # A cue elsewhere in the sentence belongs to another lesson.
                cued = own.weight.cues and rules.says("lesson", part)
                asked[own.topic].append(own if cued else Mention(own.clause, part, Weight(0)))
    return asked


def _habit_weight(mention: Mention, alike: float, rules: Rulebook) -> float:
    """A habit is about the way of working, and is asked for in much the same words, beside some other request."""
    # Words that the model has never seen score low, but the very same request on three days speaks for itself.
    working = max(about_working(mention.part, rules), -1 if alike > _VERBATIM else -3)
    return 0.7 * working + 2 * alike + mention.rides - _HABIT_FROM


def most_typical(mentions: list[Mention]) -> list[Mention]:
    """Ordered by how many of their words the others share."""
    topics = [mention.topic for mention in mentions]
    shares = Counter(chain.from_iterable(topics)).__getitem__
    typicality = {own: (sum(map(shares, own)) - len(own)) / (len(own) + 2) for own in topics}
    return sorted(mentions, key=lambda mention: -typicality[mention.topic])
