"""Finds a record by the id that a person typed."""

import re

from pipeline.errors import ForgeError
from pipeline.stages.lessons.matching import survivor
from pipeline.store.journal import State
from pipeline.store.records import Conflict, Entry, Node, Observation, Proposal
from pipeline.text.literal import one_line

Found = Observation | Entry | Proposal | Conflict | Node
_LISTINGS = {
    "P": "`insight-forge proposals` lists the proposals",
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
    return state.entries.get(find_lesson(state, typed).promoted_to or "")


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
