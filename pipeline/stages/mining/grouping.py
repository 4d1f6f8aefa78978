"""Makes groups of the mentions under one key: a habit of work, a named helper, a term or one sentence."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, combinations
from math import log2

from msgspec import Struct, structs

from pipeline.stages.mining.likeness import despite_slips, likeness
from pipeline.stages.mining.mentions import CLEAR_FROM, Mention
from pipeline.stages.mining.model import Weights, model, odds, total
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.text.words import stems

REPEATED_IN = 3
_ALIKE = 0.4
_RESTATED = 1.2
_SAMPLE = 8
_USUAL_TURN = 100
_MEANS = frozenset(stems("use using run with"))


class Group(Struct):
    key: str
    mentions: list[Mention]
    weight: float = 0.0
    """What its recurrence is worth; see `recurrence`."""
    rule: str = ""
    """The id of the habit or kind of helper that gathered it, and the `name` that this picked out."""
    name: str = ""

    @property
    def kind(self) -> str:
        return self.key.partition(" ")[0]

    @property
    def sessions(self) -> int:
        """Rewound turns do not count, nor does a long message that is sent again on the same day."""
        return len(set({m.occasion: m.cited.session for m in self.mentions if not m.cited.weak}.values()))

    @property
    def said(self) -> float:
        """The weight of its best sentence; more if it was said again."""
        firm = [mention for mention in self.mentions if not mention.cited.weak] or self.mentions
        # Rules that merely share a term do not restate one another.
        rules = {(m.topic if self.kind == "term" else None, m.occasion) for m in firm if m.weight.rule_like}
        restated = len(rules) > len({topic for topic, _ in rules})
        best = max(mention.weight.value for mention in firm)
        return best + _RESTATED if restated else best


def typed(mentions: list[Mention]) -> list[Mention]:
    """Oldest first, without sentences that briefs of several sessions hold word for word: a saved prompt wrote them."""
    briefs = Counter(sentence for sentence, _ in {(m.sentence, m.cited.session) for m in mentions if m.in_a_brief})
    kept = [m for m in mentions if m.weight.explicit or not m.in_a_brief or briefs[m.sentence] < 2]
    return sorted(kept, key=lambda mention: mention.cited.timestamp)


def gathered(key: str, mentions: list[Mention]) -> Group:
    """Under a term, only the mentions near the most typical one. Under a clear habit, no doubtful ones."""
    kind, _, rest = key.partition(" ")
    if kind != "term" or not mentions:
        rule, _, name = rest.partition("\n")
        if is_clear(mentions):
            mentions = [mention for mention in mentions if mention.odds >= CLEAR_FROM or mention.weight.stated]
        return Group(key, mentions, rule=rule, name=name)
    spelled = {topic: frozenset(map(despite_slips, topic)) for topic in {mention.topic for mention in mentions}}
    centre = spelled[most_typical(mentions)[0].topic]
    return Group(key, [mention for mention in mentions if likeness(centre, spelled[mention.topic]) >= _ALIKE])


def is_clear(mentions: list[Mention]) -> bool:
    """Whether enough sessions clearly ask for the habit."""
    return Group("", [mention for mention in mentions if mention.odds >= CLEAR_FROM]).sessions >= REPEATED_IN


def recurs(group: Group) -> bool:
    return group.sessions >= (2 if group.rule else REPEATED_IN)


def features(group: Group) -> Weights:
    """What tells a habit from a topic that was talked about for a while. A known habit needs fewer signs."""
    mentions, sessions = group.mentions, log2(group.sessions / REPEATED_IN)
    sample = mentions[:: 1 + len(mentions) // _SAMPLE]
    turn_length = fmean(log2(mention.turn_length / _USUAL_TURN) for mention in sample)
    if group.rule:
        return {"^": 1, "known": 1, "known sessions": sessions, "known turn length": turn_length}
    alike = fmean(likeness(a.topic, b.topic) for a, b in combinations(sample, 2))
    return {
        "^": 1,
        "term": 1,
        "sessions": sessions * alike,
        "alike": alike,
        "turn length": turn_length,
        "times a day": log2(len(mentions) / len({mention.cited.timestamp[:10] for mention in mentions})),
        "request": fmean(min(odds(mention.sentence)["request"], 3) for mention in sample),
        "names a means": fmean(not _MEANS.isdisjoint(stems(mention.part)) for mention in sample),
    }


def fmean(values: Iterable[float]) -> float:
    """That of `statistics` is slow to import and to run."""
    listed = list(values)
    return sum(listed) / len(listed)


def recurrence(group: Group, rules: Rulebook) -> float:
    """On the scale of a sentence's weight."""
    if not recurs(group):
        return 0
    value = total(model().recurrence, features(group))
    return round(value + rules.added_weight(["#" + group.rule]), 2)


def single_sentences(mentions: list[Mention]) -> list[Group]:
    """A group for each sentence, with all the times that it was said."""
    groups: dict[str, Group] = {}
    for mention in mentions:
        group = groups.setdefault(mention.sentence, Group(f"said {mention.sentence}", []))
        group.mentions.append(structs.replace(mention, part=mention.sentence))
    return list(groups.values())


def most_typical(mentions: list[Mention]) -> list[Mention]:
    """Ordered by how many of their words the others share."""
    topics = [mention.topic for mention in mentions]
    shares = Counter(chain.from_iterable(topics)).__getitem__
    typicality = {own: (sum(map(shares, own)) - len(own)) / (len(own) + 2) for own in topics}
    return sorted(mentions, key=lambda mention: -typicality[mention.topic])
