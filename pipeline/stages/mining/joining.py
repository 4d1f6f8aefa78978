"""Makes one lesson of groups that say the same. Groups are compared only in pairs that share a term or a turn."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, structs

from pipeline.stages.mining.agreement import RELATED, SAME_REQUEST, fits, restates, swaps_a_value
from pipeline.stages.mining.grouping import Group, most_typical
from pipeline.stages.mining.likeness import EVERYDAY, likeness
from pipeline.stages.mining.mentions import Mention
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import is_english
from pipeline.text.relation import relate
from pipeline.text.words import terms

_KINDS = ("habit", "helper", "phrase", "said")
_MOST_COMPARED = 30
_FEW_TERMS = 2
_LEAST_TOGETHER = 3
_LONGEST_STEP = 36
_LINK = re.compile(r"^(?:(?:and|then|et|puis) )+")

Rank = tuple[int, float, str]
"""The kind, the strength negated, and the key. A group can join only one that sorts before it."""


class Outline(Struct, frozen=True, array_like=True):
    """As much of a group as is needed to compare it with others."""

    rank: Rank
    lead: Mention
    weighed: frozenset[int]
    """Checksums of the sentences whose cues it counts."""
    asked: frozenset[int]
    """If a phrase gathered it: checksums of its requests."""
    turns: frozenset[int]
    """If it is a short step that may belong to a routine: checksums of the turns that ask for it."""


class Home(Struct, frozen=True, array_like=True, order=True):
    """The group that another should join."""

    as_a_step: bool
    rank: Rank


def outlines(group: Group, strength: float) -> Iterator[tuple[str, Outline]]:
    lead = most_typical(group.mentions)[0]
    weighed = [f"{m.cited.event} {m.sentence}" for m in group.mentions if m.weight.value > 0]
    asked = [f"{m.cited.event} {m.part}" for m in group.mentions if group.kind == "phrase"]
    is_step = group.kind in ("helper", "phrase") and len(lead.part) <= _LONGEST_STEP
    turns = [_checksum(mention.cited.event) for mention in group.mentions if is_step]
    rank = _KINDS.index(group.kind), -strength, group.key
    outline = Outline(
        rank, lead, frozenset(map(_checksum, weighed)), frozenset(map(_checksum, asked)), frozenset(turns)
    )
    # Common words alone make only short requests alike, and would bring most groups under one key.
    telling = lead.topic - EVERYDAY
    for link in (
        *(lead.topic if len(telling) <= _FEW_TERMS else telling),
        *(f"turn {turn}" for turn in turns[:_LEAST_TOGETHER]),
    ):
        yield link, outline


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def homes(link: str, linked: list[Outline]) -> Iterator[tuple[str, Home]]:
    """For each group that has this term or turn, the best of the others that it should join."""
    ranked = sorted(linked, key=lambda outline: outline.rank)
    as_a_step = link.startswith("turn ")
    for at, guest in enumerate(ranked):
        for host in ranked[: min(at, _MOST_COMPARED)]:
            if _comes_with(guest, host) if as_a_step else _repeats(guest, host, link):
                yield guest.rank[2], Home(as_a_step, host.rank)
                break


def _comes_with(step: Outline, other: Outline) -> bool:
    return step != other and len(step.turns & other.turns) >= max(0.7 * len(step.turns), _LEAST_TOGETHER)


def _repeats(guest: Outline, host: Outline, term: str) -> bool:
    own, other = guest.lead, host.lead
    common = own.topic & other.topic
    if min(common - EVERYDAY or common) != term:
        return False  # a pair is compared once, under the first term that it shares
    kind = _KINDS[guest.rank[0]]
    if guest.weighed & host.weighed if kind == "said" else 3 * len(guest.asked & host.asked) >= len(guest.asked) > 0:
        return True
    if kind in ("habit", "helper") or (alike := likeness(own.topic, other.topic)) < RELATED:
        return False
    if kind == "said":
        return restates(own, other)
    return alike >= SAME_REQUEST and relate(own.part, other.part) != "opposes" and not swaps_a_value(own, other)


def joined(key: str, placed: list[tuple[Home | None, Group]], rules: Rulebook) -> list[Group]:
    """The group of this key with those that join it, then any of them that turn out to say something else."""
    ordered = sorted(placed, key=lambda pair: (pair[1].key != key, _KINDS.index(pair[1].kind)))
    if ordered[0][1].key != key:  # it has joined another itself, and what repeats it adds nothing
        ordered = [(home, group) for home, group in ordered if group.kind == "said"]
    groups: list[Group] = []
    for home, group in ordered:
        host = next((own for own in groups if fits(group.mentions[0], own, rules)), None)
        if groups and group.kind == "phrase":
            host = groups[0]
        if host is None:
            groups.append(structs.replace(group, mentions=list(group.mentions)))
        elif home and home.as_a_step:
            _add_step(host, group.mentions)
        else:
            held = {mention.cited for mention in host.mentions if mention.weight.value or group.kind != "said"}
            new = [mention for mention in group.mentions if mention.cited not in held]
            centre = most_typical(host.mentions)[0].topic
            near = (m for m in new if group.kind == "said" or likeness(centre, m.topic) >= RELATED)
            host.mentions += [mention for mention in near if fits(mention, host, rules)]
    return groups


def _add_step(routine: Group, step: list[Mention]) -> None:
    """The routine is worded as in the shortest turn that has the most steps."""
    routine.mentions += step
    by_turn: defaultdict[str, list[Mention]] = defaultdict(list)
    for mention in routine.mentions:
        by_turn[mention.cited.event].append(mention)
    best = max(by_turn.values(), key=lambda own: (len({terms(m.part)[:2] for m in own}), -own[0].turn_length))
    best.sort(key=lambda mention: (mention.number, mention.sentence.find(mention.part)))
    steps = list(dict.fromkeys(_LINK.sub("", mention.part.rstrip(".")) for mention in best))
    separator = "; " if is_english(steps[0]) else "，" if "，" in best[0].sentence else ", "
    routine.routine = separator.join(steps).replace(":;", ":")
