"""Makes groups of the mentions under one key: a habit of work, a named helper, a phrase or one sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from msgspec import Struct, structs

from pipeline.stages.mining.likeness import Topic, likeness
from pipeline.stages.mining.mentions import Mention, asks
from pipeline.stages.mining.model import about_working
from pipeline.stages.mining.rulebook import Rulebook

REPEATED_IN = 3
_ALIKE = 0.45
_HABIT_FROM = 2.5
_SAMPLE = 5
_VERBATIM = 0.99
_MOST_CENTRES = 12


class Group(Struct):
    key: str
    mentions: list[Mention]
    weight: float = 0.0
    """How much the recurrence looks like a way of working, and not like a topic that was talked about for a while."""
    rule: str = ""
    """The id of the habit or kind of helper that gathered it, and the `name` that this picked out."""
    name: str = ""
    routine: str = ""
    """The steps, when several are always asked for together."""

    @property
    def kind(self) -> str:
        return self.key.partition(" ")[0]

    @property
    def sessions(self) -> int:
        """Rewound turns do not count, nor does a long message that is sent again on the same day."""
        return len(set({m.occasion: m.cited.session for m in self.mentions if not m.cited.weak}.values()))


def typed(mentions: list[Mention]) -> list[Mention]:
    """Oldest first, without sentences that briefs of several sessions hold word for word: a saved prompt wrote them."""
    briefs = Counter(sentence for sentence, _ in {(m.sentence, m.cited.session) for m in mentions if m.in_a_brief})
    kept = [m for m in mentions if m.weight.explicit or not m.in_a_brief or briefs[m.sentence] < 2]
    return sorted(kept, key=lambda mention: mention.cited.timestamp)


def recurring(key: str, mentions: list[Mention], rules: Rulebook) -> Iterator[Group]:
    kind, _, rest = key.partition(" ")
    if kind == "phrase":
        yield from _alike(key, mentions, rules)
    elif kind != "said" and mentions:
        rule, _, name = rest.partition("\n")
        loose = 0 if name else sum(0.2 * (not m.rides) + 0.5 * (not asks(m, rules)) for m in mentions)
        yield Group(key, mentions, rules.by_id[rule].weight - loose / len(mentions), rule, name)


def single_sentences(mentions: list[Mention]) -> list[Group]:
    """A group for each sentence, with all the times that it was said."""
    groups: dict[str, Group] = {}
    for mention in mentions:
        group = groups.setdefault(mention.sentence, Group(f"said {mention.sentence}", []))
        group.mentions.append(structs.replace(mention, part=mention.sentence))
    return list(groups.values())


def _alike(key: str, mentions: list[Mention], rules: Rulebook) -> Iterator[Group]:
    """Requests that come back in much the same words, in any language."""
    asked: defaultdict[Topic, list[Mention]] = defaultdict(list)
    for mention in mentions:
        asked[mention.topic].append(mention)
    for topic in sorted(asked, key=lambda topic: (-len(asked[topic]), len(topic)))[:_MOST_CENTRES]:
        near = {other: alike for other in asked if (alike := likeness(topic, other)) >= _ALIKE}
        own = [mention for mention in mentions if mention.topic in near]
        if topic in asked and (group := Group(f"{key}: {own[0].part}", own)).sessions >= REPEATED_IN:
            sample = own[:: 1 + len(own) // _SAMPLE]
            days = len({mention.cited.timestamp[:10] for mention in own})
            group.weight = sum(_habit_weight(m, near[m.topic], rules) for m in sample) / len(sample) + min(days, 3) / 3
            yield group
            for other in near:
                del asked[other]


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
