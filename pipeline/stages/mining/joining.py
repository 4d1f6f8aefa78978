"""Makes one lesson of groups that say the same. Groups are compared only in pairs that share a term or a quote."""

import zlib
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct, structs

from pipeline.stages.mining.agreement import RELATED, SAME_REQUEST, fits, restates, swaps_a_value
from pipeline.stages.mining.clauses import parts
from pipeline.stages.mining.cues import STANDING
from pipeline.stages.mining.grouping import Group, most_typical
from pipeline.stages.mining.likeness import EVERYDAY, likeness
from pipeline.stages.mining.mentions import Mention
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.text.relation import relate

_KINDS = ("habit", "helper", "term", "said")
_MOST_COMPARED = 30
_FEW_TERMS = 2
_OVERLAP = 1 / 3

Rank = tuple[int, int, str]
"""The kind, the rough strength negated, and the key. A group can join only one that sorts before it."""
Outline = tuple[Rank, Mention | None]
"""Under a term, a group with its most typical mention. Under a quote, the group alone."""


class Home(Struct, frozen=True, array_like=True):
    """A group that another might join."""

    rank: Rank
    quote: str = ""
    """The one that they share. Without it, they say the same."""


def outlines(group: Group, strength: float) -> Iterator[tuple[str, Outline]]:
    # A habit that was hardly asked for must not lend its wording to a term that was.
    kind = "term" if group.rule and strength < STANDING else group.kind
    rank, lead = (_KINDS.index(kind), -round(2 * strength), group.key), most_typical(group.mentions)[0]
    for mention in group.mentions:
        # A sentence that stands alone meets only the groups that count its cue.
        # Two terms that keep sharing a sentence belong to one request.
        quotes = {"said": [], "term": [mention.part, "a term"]}.get(group.kind, list(parts(mention.part)))
        for quote in quotes + (["its cue"] if mention.weight.value else []):
            yield f"quote {_checksum(mention.cited.key)} {_checksum(quote)}", (rank, None)
    # Common words alone make only short requests alike, and would bring most groups under one key.
    telling = lead.topic - EVERYDAY
    for term in lead.topic if len(telling) <= _FEW_TERMS else telling:
        yield term, (rank, lead)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def homes(link: str, linked: list[Outline]) -> Iterator[tuple[str, Home]]:
    """For each group that has this term or quote, the better ones that it might join."""
    ranked = sorted(linked, key=lambda outline: outline[0])
    for at, (guest, own) in enumerate(ranked):
        kind = _KINDS[guest[0]]
        for host, other in ranked[: min(at, _MOST_COMPARED)] if kind in ("term", "said") else ():
            if own is None or other is None:
                if host != guest:
                    yield guest[2], Home(host, link.split()[1])
            elif _repeats(own, other, link, kind):
                yield guest[2], Home(host)
                break


def _repeats(own: Mention, other: Mention, term: str, kind: str) -> bool:
    common = own.topic & other.topic
    if min(common - EVERYDAY or common) != term or likeness(own.topic, other.topic) < RELATED:
        return False  # a pair is compared once, under the first term that it shares
    return restates(own, other) if kind == "said" else _same_request(own, other)


def _same_request(own: Mention, other: Mention) -> bool:
    alike = likeness(own.topic, other.topic) >= SAME_REQUEST
    return alike and relate(own.part, other.part) != "opposes" and not swaps_a_value(own, other)


def home_of(group: Group, offered: list[Home]) -> str:
    """The key of the best group that says the same or shares enough quotes, or else its own."""
    enough = 1 if group.kind == "said" else _OVERLAP * len(group.mentions)
    shared = Counter(home.rank for home in set(offered))
    fitting = [home.rank for home in offered if not home.quote or shared[home.rank] >= enough]
    return min(fitting)[2] if fitting else group.key


def joined(key: str, placed: list[Group], rules: Rulebook) -> list[Group]:
    """The group of this key with those that join it, then any of them that turn out to say something else."""
    ordered = sorted(placed, key=lambda group: (group.key != key, _KINDS.index(group.kind)))
    if ordered[0].key != key:  # it has joined another itself, and what repeats it adds nothing
        ordered = [group for group in ordered if group.kind == "said"]
    groups: list[Group] = []
    for group in ordered:
        alone = group.kind == "said"
        host = next((own for own in groups if not alone or fits(group.mentions[0], own, rules)), None)
        if host is None:
            groups.append(structs.replace(group, mentions=list(group.mentions)))
            continue
        held = {mention.cited for mention in host.mentions if mention.weight.value or not alone}
        centre = most_typical(host.mentions)[0]
        new = (m for m in group.mentions if m.cited not in held and (alone or _same_request(m, centre)))
        host.mentions += [mention for mention in new if fits(mention, host, rules)]
        host.weight = max(host.weight, group.weight)
    return groups
