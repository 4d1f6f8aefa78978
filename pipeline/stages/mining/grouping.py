"""Makes groups of the mentions under one key: a habit of work, a named helper, a term or one sentence."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, combinations
from math import log2

from msgspec import Struct, structs

from pipeline.stages.mining.cues import SURE
from pipeline.stages.mining.likeness import despite_slips, likeness
from pipeline.stages.mining.mentions import Mention
from pipeline.stages.mining.model import model
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.text.words import stems

REPEATED_IN = 3
_ALIKE = 0.4
_RESTATED = 0.8
_SAMPLE = 8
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
        """The weight of its best sentence that has a cue or corrects the agent; more if it was said again."""
        firm = [mention for mention in self.mentions if not mention.cited.weak] or self.mentions
        # Rules that merely share a term do not restate one another.
        rules = {(m.topic if self.kind == "term" else None, m.occasion) for m in firm if m.weight.rule_like}
        restated = len(rules) > len({topic for topic, _ in rules})
        best = max((mention.weight.value for mention in firm if mention.weight.cue or mention.corrects), default=0)
        return best + _RESTATED if restated else best


def typed(mentions: list[Mention]) -> list[Mention]:
    """Oldest first, without sentences that briefs of several sessions hold word for word: a saved prompt wrote them."""
    briefs = Counter(sentence for sentence, _ in {(m.sentence, m.cited.session) for m in mentions if m.in_a_brief})
    kept = [m for m in mentions if m.weight.explicit or not m.in_a_brief or briefs[m.sentence] < 2]
    return sorted(kept, key=lambda mention: mention.cited.timestamp)


def gathered(key: str, mentions: list[Mention]) -> Group:
    """Under a term, only the mentions that are not far from the most typical one."""
    kind, _, rest = key.partition(" ")
    if kind != "term" or not mentions:
        rule, _, name = rest.partition("\n")
        return Group(key, mentions, rule=rule, name=name)
    spelled = {topic: frozenset(map(despite_slips, topic)) for topic in {mention.topic for mention in mentions}}
    centre = spelled[most_typical(mentions)[0].topic]
    return Group(key, [mention for mention in mentions if likeness(centre, spelled[mention.topic]) >= _ALIKE])


def recurs(group: Group) -> bool:
    return group.sessions >= (2 if group.rule else REPEATED_IN)


def features(group: Group, rules: Rulebook) -> dict[str, float]:
    """What tells a habit from a topic that was talked about for a while."""
    mentions, sessions = group.mentions, group.sessions
    sample = mentions[:: 1 + len(mentions) // _SAMPLE]
    return {
        group.kind: 1,
        "any": 1,
        "sessions": log2(sessions),
        "three sessions": sessions >= REPEATED_IN,
        "days": log2(len({mention.cited.timestamp[:10] for mention in mentions})),
        "times a session": log2(len(mentions) / sessions),
        "working": fmean(min(mention.weight.working, 2) for mention in mentions),
        "alike": fmean(likeness(a.topic, b.topic) for a, b in combinations(sample, 2)),
        "wordings": len({mention.sentence for mention in mentions}) / len(mentions),
        "length": fmean(log2(1 + len(mention.topic)) for mention in sample),
        "sentence length": fmean(log2(1 + len(stems(mention.sentence))) for mention in sample),
        "rides": fmean(mention.rides for mention in sample),
        "requests": fmean(rules.says("request", mention.part) for mention in sample),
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
    value = sum(model().habit.get(name, 0) * amount for name, amount in features(group, rules).items())
    if _is_a_routine(group, rules):
        value = max(value, SURE)
    return round(value + rules.added_weight(["#" + group.rule]), 2)


def _is_a_routine(group: Group, rules: Rulebook) -> bool:
    """One request that follows different tasks in three sessions, whatever the model makes of its words."""
    last = group.mentions[-1]
    following = [m for m in group.mentions if m.topic == last.topic and not m.sentence.startswith(m.part)]
    if min(Group("", following).sessions, len({mention.sentence for mention in following})) < REPEATED_IN:
        return False
    return rules.says("request", last.part) and not rules.says("product", last.part)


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
