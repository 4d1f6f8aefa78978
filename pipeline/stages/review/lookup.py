"""Finds a record by the id that a person typed."""

import re

from pipeline.errors import ForgeError
from pipeline.stages.lessons.matching import survivor
from pipeline.store.journal import State
from pipeline.store.records import Conflict, Entry, Node, Observation, Proposal
from pipeline.text.literal import one_line

Found = Observation | Entry | Proposal | Conflict | Node
_LISTINGS = {
    "P": "`insight-forge proposals` lists the diffs",
    "X": "`insight-forge conflicts` lists the conflicts",
    "N": "The app's Tree pane shows the nodes",
}


def find(state: State, typed: str) -> Found:
    """`o7` finds O07."""
    parts = re.fullmatch(r"([A-Z])([0-9]{1,9})", typed.strip().upper())
    for record_id in (parts[0], f"{parts[1]}{int(parts[2]):02d}") if parts else ():
        for table in (state.observations, state.entries, state.proposals, state.conflicts, state.nodes):
            if record_id in table:
                return table[record_id]
    listing = _LISTINGS.get(parts[1] if parts else "", "`insight-forge queue --all` lists the lessons")
    raise ForgeError(f"Nothing has the id {one_line(typed, 40)}. {listing}.")


def find_entry(state: State, typed: str) -> Entry | None:
    """The entry behind the id of an entry, an observation or a proposal; None if the lesson is still staged."""
    if isinstance(found := find(state, typed), Entry):
        return found
    return state.entry_of(find_lesson(state, typed))


def pending_diffs(state: State, typed: str) -> list[Proposal]:
    """The diffs that await a verdict for the lesson with this id."""
    entry = find_entry(state, typed)
    return [p for p in state.proposals.values() if entry and p.entry == entry.id and p.state == "pending"]


def find_diff(state: State, typed: str) -> Proposal:
    """By its own id, or by that of a lesson which has just one."""
    if isinstance(found := find(state, typed), Proposal):
        return found
    diffs = pending_diffs(state, typed)
    if not diffs:
        raise ForgeError(f"{found.id} has no diff waiting. `insight-forge accept {found.id}` shows one.")
    if len(diffs) > 1:
        raise ForgeError(f"{found.id} has {len(diffs)} diffs. Name one: {', '.join(diff.id for diff in diffs)}.")
    return diffs[0]


def find_lesson(state: State, typed: str) -> Observation:
    """The observation behind the id of an observation, an entry or a proposal."""
    found: Found | None = find(state, typed)
    if isinstance(found, Proposal):
        found = state.entries.get(found.entry)
    if isinstance(found, Entry):
        found = state.observations.get(found.from_staging)
    if not isinstance(found, Observation):
        raise ForgeError(f"{one_line(typed)} is not a lesson. `insight-forge queue` lists those.")
    return survivor(state, found)
