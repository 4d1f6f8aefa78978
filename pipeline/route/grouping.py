"""Gathers the sentences that say one thing: by a known habit of work, a named helper, or shared words."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from pipeline.route.clauses import Clause
from pipeline.route.cues import Weight
from pipeline.route.rulebook import Rule, Rulebook, normal
from pipeline.route.wording import is_english
from pipeline.text.words import overlap, terms

REPEATED_IN = 3
_RESENT_FROM = 200
_SAMPLE = 12
_LONGEST_STEP = 5
_JOINT = re.compile(
    r"(?:[,;]\s|:\s|[，；]|\s[-–—]+\s)\s*(?![^(]*\))|\s+(?=(?:and|then|but|so|since|because|et|puis|mais)\s)", re.I
)
_EVERYDAY = frozenset(
    terms(
        "add address ahead change check code commit continue create error fail file fix implement implementation "
        "investigate issue look main merge new open plan pr proceed pull push request review run start step task test "
        "update work"
    )
)


@dataclass(frozen=True, slots=True)
class Mention:
    clause: Clause
    part: str
    """The words of the sentence that belong to the lesson."""
    weight: Weight

    def narrowed(self, belongs: Callable[[str], bool]) -> "Mention":
        return Mention(self.clause, next(filter(belongs, parts(self.part)), self.part), self.weight)


@dataclass(eq=False)
class Group:
    mentions: list[Mention]
    weight: float = 0.0
    """How much the recurrence looks like a way of working, and not like a topic that was talked about for a while."""
    practice: Rule | None = None
    routine: str = ""
    """The steps, when several are always asked for together."""

    @cached_property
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
            own = mention.narrowed(lambda part: rule in rules.fired("practice", part))  # noqa: B023
            groups.setdefault(rule.id, Group([], rule.weight, rule)).mentions.append(own)
    return list(groups.values())


def by_helper(said: list[Mention], rules: Rulebook) -> list[Group]:
    """Requests for one named agent, skill or server."""
    groups: defaultdict[str, list[Mention]] = defaultdict(list)
    for mention in said:
        for rule in rules.fired("helper", mention.part):
            for found in rule.regex.finditer(normal(mention.part)):
                name = next((name for name in found.groupdict().values() if name), "")
                if not _EVERYDAY.issuperset(terms(name)):
                    groups[name].append(mention.narrowed(lambda part: name in normal(part)))  # noqa: B023
    return [Group(mentions, weight=1) for mentions in groups.values()]


def by_shared_words(said: list[Mention], rules: Rulebook) -> Iterator[Group]:
    """Parts of sentences that share a pair of neighbouring words across sessions, in any language."""
    counts = Counter(pair for mention in said for pair in set(pairwise(mention.clause.terms)))
    common = {pair for pair, count in counts.items() if count >= REPEATED_IN and not _EVERYDAY.issuperset(pair)}
    by_pair: defaultdict[tuple[str, str], list[Mention]] = defaultdict(list)
    for mention in said:
        for pair in common.intersection(pairwise(mention.clause.terms)):
            by_pair[pair].append(mention)
    seen = set()
    for pair, holding in sorted(by_pair.items()):
        if (members := tuple(map(id, holding))) in seen or Group(holding).sessions < REPEATED_IN:
            continue
        seen.add(members)
        mentions = [m.narrowed(lambda part: pair in pairwise(terms(part))) for m in holding]  # noqa: B023
        if (weight := _habit_weight(mentions[:: 1 + len(mentions) // _SAMPLE], rules)) > 0:
            yield Group(mentions, weight)


def _habit_weight(mentions: list[Mention], rules: Rulebook) -> float:
    """A habit is asked for in much the same words, beside some other request, and not just on one day."""
    centre = frozenset(terms(most_typical(mentions)[0].part))
    total = sum(
        2.5 * overlap(centre, frozenset(terms(mention.part)))
        + 1.5 * (rules.says("request", mention.part) or not is_english(mention.part))
        + rules.says("process", mention.clause.text)
        - 2 * rules.says("product", mention.clause.text)
        + (len(mention.clause.turn.text) > len(mention.part) + 15)
        for mention in mentions
    )
    days = len({mention.clause.turn.time[:10] for mention in mentions})
    return total / len(mentions) + min(days, 3) / 3 - 4.8


def most_typical(mentions: list[Mention]) -> list[Mention]:
    """Ordered by how many of their words the others share."""
    shares = Counter(term for mention in mentions for term in set(terms(mention.part)))

    def typicality(mention: Mention) -> float:
        own = set(terms(mention.part))
        return sum(shares[term] - 1 for term in own) / (len(own) + 2)

    return sorted(mentions, key=typicality, reverse=True)


def distinct(groups: list[Group]) -> list[Group]:
    """Drop each group that mostly repeats an earlier one, and join the steps that are always asked for together."""
    taken: defaultdict[int, list[str]] = defaultdict(list)
    by_turn: defaultdict[str, list[Group]] = defaultdict(list)
    kept = []
    for group in groups:
        repeats = sum(any(m.part in part or part in m.part for part in taken[id(m.clause)]) for m in group.mentions)
        if 2 * repeats >= len(group.mentions):
            continue
        for mention in group.mentions:
            taken[id(mention.clause)].append(mention.part)
        turns = {mention.clause.turn.id for mention in group.mentions}
        if _is_step(group):
            company = Counter(other for turn in turns for other in by_turn[turn]).most_common(1)
            if company and company[0][1] >= max(0.7 * len(turns), REPEATED_IN):
                _join(company[0][0], group)
                continue
            for turn in turns:
                by_turn[turn].append(group)
        kept.append(group)
    return kept


def _is_step(group: Group) -> bool:
    return group.practice is None and len(terms(most_typical(group.mentions)[0].part)) <= _LONGEST_STEP


def _join(routine: Group, step: Group) -> None:
    routine.mentions += step.mentions
    fullest = Counter(mention.clause.turn.id for mention in routine.mentions).most_common(1)[0][0]
    own = [mention for mention in routine.mentions if mention.clause.turn.id == fullest]
    text = own[0].clause.turn.text
    steps = sorted({mention.part.rstrip(".") for mention in own}, key=text.find)
    routine.routine = "; ".join(steps).replace(":;", ":")
