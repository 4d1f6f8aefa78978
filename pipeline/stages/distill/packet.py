"""Writes the packet: instructions, what is known already, numbered turns and failure groups."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from pipeline.clients.answers import without_mentions
from pipeline.stages.distill.form import SCHEMA, PacketKey
from pipeline.stages.distill.material import Material, name_of
from pipeline.stages.distill.turns import Typed
from pipeline.stages.distill.usual import usual_lines
from pipeline.stages.distill.written import WrittenFiles
from pipeline.stages.harvest.history import Place
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import State
from pipeline.store.records import Observation
from pipeline.text.literal import estimate_tokens, one_line, plural
from pipeline.text.redact import redact

_TURN_TOKENS = 27_000
_FAILURE_TOKENS = 3_500
_KNOWN_TOKENS = 3_500
_HEADING_TOKENS = 8
_MOST_FAILURES = 1_500
_RULE_LENGTH = 200
FENCE = "====="


@dataclass(frozen=True)
class Packet:
    text: str
    key: PacketKey
    sessions: int
    turns: int
    failures: int
    forgotten: int
    """How many sessions had been forgotten when its history was read."""

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)


def split_into_parts(material: Material, places: list[Place]) -> list[list[Place]]:
    """Runs of places that each fit one packet."""
    parts: list[list[Place]] = []
    shown: set[object] = set()
    tokens = failures = 0
    last = None
    for place in places:
        line = (place.transcript, place.event.line)
        # What has been seen is kept by line, so a part never ends within one.
        if not parts or ((tokens >= _TURN_TOKENS or failures >= _MOST_FAILURES) and line != last):
            parts.append([])
            shown, tokens, failures = set(), 0, 0
        parts[-1].append(place)
        last = line
        if (typed := material.typed.get(place.event.id)) is None:
            failures += 1
        elif (text := typed.text.casefold()) not in shown:
            tokens += estimate_tokens(_turn_line("T000", [typed])) + _HEADING_TOKENS * (place.transcript not in shown)
            shown |= {text, place.transcript}
    return parts


def build_packet(base: KnowledgeBase, material: Material, places: list[Place], *, afresh: bool) -> Packet:
    typed = [material.typed[place.event.id] for place in places if place.event.id in material.typed]
    events: dict[str, list[str]] = {}
    turns = _turn_lines(typed, events)
    failures = _failure_lines(material, places, events, _FAILURE_TOKENS)
    known = _known_lines(base.state, events, {place.event.id for place in places})
    instructions = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")
    seen = () if afresh else {review.version for review in base.state.file_reviews.values()}
    written, files = WrittenFiles(base.project, base.state).section(seen, "\n".join(turns + failures))
    record = _section("Instruction files", written) + _section("Known lessons", known.values())
    record += _section("The agent's usual work", usual_lines(base.project, material.history))
    record += _section("Turns", turns) + _section("Failed commands", failures)
    packet_id = sha256(json.dumps([record, events, afresh]).encode()).hexdigest()[:8]
    closing = f'Answer with one JSON object and nothing else. Set `packet` to "{packet_id}". Its schema:'
    schema = json.dumps(SCHEMA, separators=(",", ":"))
    read_to = {name_of(place.transcript): place.event.line for place in places}
    return Packet(
        text="\n".join([instructions, FENCE, *record, FENCE, "", closing, "", schema, ""]),
        key=PacketKey(packet_id, events, list(known), read_to, afresh, files),
        sessions=len({place.transcript.source.session for place in places}),
        turns=len(typed),
        failures=sum(len(ids) for ref, ids in events.items() if ref.startswith("F")),
        forgotten=material.forgotten,
    )


def _section(title: str, lines: Iterable[str]) -> list[str]:
    # The ledger is redacted already; this covers text that was typed into the knowledge base by hand.
    return ["", f"## {title}", *(without_mentions(redact(line)) for line in list(lines) or ["(none)"])]


def _within(lines: Iterable[str], tokens: int) -> list[str]:
    kept = []
    for line in lines:
        tokens -= estimate_tokens(without_mentions(line) + "\n")
        if tokens < 0:
            break
        kept.append(line)
    return kept


def _turn_lines(typed: list[Typed], events: dict[str, list[str]]) -> list[str]:
    copies: dict[str, list[Typed]] = {}
    for turn in sorted(typed, key=lambda turn: turn.transcript.source.started):
        copies.setdefault(turn.text.casefold(), []).append(turn)
    lines: list[str] = []
    sessions: dict[str, int] = {}
    current = None
    for count, same in enumerate(copies.values(), 1):
        if (session := same[0].transcript.source.session) != current:
            number = sessions.setdefault(session, len(sessions) + 1)
            lines.append(f"### Session {number}, {one_line(same[0].turn.time[:10])}")
            current = session
        events[f"T{count}"] = [turn.turn.id for turn in same]
        lines.append(_turn_line(f"T{count}", same))
    return lines


def _turn_line(ref: str, same: list[Typed]) -> str:
    sessions = len({turn.transcript.source.session for turn in same})
    notes = [f"{len(same)} times in {plural(sessions, 'session')}"] * (len(same) > 1)
    notes += ["scripted or taken back"] * all(turn.turn.weak for turn in same)
    notes += [same[0].context.replace("{", "(").replace("}", ")")] * bool(same[0].context)
    return f"{ref} {{{'; '.join(notes)}}} {same[0].text}" if notes else f"{ref} {same[0].text}"


def _failure_lines(material: Material, places: list[Place], events: dict[str, list[str]], tokens: int) -> list[str]:
    new = {place.event.id for place in places}
    groups = [group for group in material.failures if any(shown.call.id in new for shown in group.failures)]
    blocks = _within(("\n".join(group.lines(number)) for number, group in enumerate(groups, 1)), tokens)
    for number, group in enumerate(groups[: len(blocks)], 1):
        events[f"F{number}"] = [shown.call.id for shown in group.failures]
        if cures := group.cures:
            events[f"W{number}"] = list(dict.fromkeys(shown.call.id for shown in cures))
    return blocks


def _known_lines(state: State, events: dict[str, list[str]], covered: set[str]) -> dict[str, str]:
    refs = {event: ref for ref, ids in events.items() for event in ids}
    labelled = [(o, label) for o in state.observations.values() if (label := _label(o, covered))]
    labelled.sort(key=lambda pair: (pair[1] != "rejected", not pair[0].worthy, -pair[0].score))
    lines = {}
    for observation, label in labelled:
        cited = list(dict.fromkeys(refs[c.event] for c in observation.evidence if c.event in refs))[:3]
        source = f" (from {', '.join(cited)})" if cited else ""
        lines[observation.id] = f"{observation.id} {label}: {one_line(observation.rule, _RULE_LENGTH)}{source}"
    return dict(zip(lines, _within(lines.values(), _KNOWN_TOKENS), strict=False))


def _label(observation: Observation, covered: set[str]) -> str:
    """Empty for a lesson that the model need not know of."""
    if observation.merged_into or observation.hidden:
        return ""
    if observation.verdict != "pending":
        return observation.verdict
    if not observation.untouched:
        return "waiting" if observation.worthy else "unsure" if observation.unsure else ""
    # The model can judge any other guess from the packet, and does better without being led.
    straddles = {cited.event in covered for cited in observation.evidence} == {True, False}
    return "guess" if observation.worthy and straddles else ""
