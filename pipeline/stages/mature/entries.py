"""Entries: making one from an observation, keeping it current, and judging how well examined it is."""

from typing import Literal

from msgspec import structs

from pipeline import clock
from pipeline.stages.mature.counter import counter_clause, is_hedge
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.change import Change
from pipeline.store.records import ENTRY_PREFIX, NOT_EXPLORED, Entry, EntryKind, Observation, Signal, derive
from pipeline.text.literal import one_line

Quadrant = Literal["anchored", "foggy", "unexamined"]
ENTRY_KIND: dict[str, EntryKind] = {kind: kind for kind in ENTRY_PREFIX}
ENTRY_KIND |= {"architecture": "claim", "unknown": "heuristic"}
_MOST_PROOFS = 5


def crystallize(change: Change, observation: Observation, signal: Signal, note: str) -> Entry:
    kind = ENTRY_KIND[observation.type]
    entry = Entry(
        id=change.new_id(ENTRY_PREFIX[kind]),
        kind=kind,
        rule=observation.rule,
        crystallized_via=signal,
        from_staging=observation.id,
        timestamp=clock.stamp(),
    )
    observation = structs.replace(observation, promoted_to=entry.id, crystallized_via=signal, signal_note=note)
    return change.put(refreshed(entry, change.put(observation)))


def refreshed(entry: Entry, source: Observation) -> Entry:
    """The entry with everything that follows from its observation's evidence."""
    entry = derive(entry, title=one_line(entry.rule, 60), provenance=source.provenance)
    if not source.evidence:
        return entry
    entry = derive(
        entry,
        counter=counter_clause(source),
        sessions=source.sessions,
        proof=tuple(f"{cited.file}:{cited.line}" for cited in source.evidence[-_MOST_PROOFS:]),
        rationale="; ".join(source.reasons),
    )
    if entry.kind == "dead_end" and source.failing:
        hypothesis = one_line(source.evidence[0].quote, 120)
        return derive(entry, hypothesis=hypothesis, failure_mode=source.context, avoid_signal=source.failing)
    return entry


def refute(change: Change, claim: Entry) -> None:
    """A refuted claim becomes a dead end, so that nobody tries it again."""
    source = change.state.observations.get(claim.from_staging)
    if source is None or source.promoted_to != claim.id:
        return
    dead_end = Entry(
        id=change.new_id("D"),
        kind="dead_end",
        rule=f"Do not assume: {claim.rule}",
        hypothesis=claim.rule,
        failure_mode=claim.counter,
        crystallized_via=claim.crystallized_via,
        from_staging=source.id,
        timestamp=clock.stamp(),
    )
    source = change.put(structs.replace(source, promoted_to=dead_end.id, type="dead_end", rule=dead_end.rule))
    change.put(refreshed(dead_end, source))


def quadrant(entry: Entry | None, rules: Rulebook) -> Quadrant:
    """`None` stands for an observation that is still staged."""
    if entry is None:
        return "foggy"
    if entry.counter == NOT_EXPLORED or is_hedge(entry.counter, rules) or entry.crystallized_via == "topic-abandonment":
        return "unexamined"
    return "anchored" if entry.proof and entry.proof != ("pending",) and entry.status != "hypothesis" else "foggy"
