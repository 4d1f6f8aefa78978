"""Counts, and an account of what was and was not read."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from pipeline.agents.protocol import file_of
from pipeline.instructions.loading import InstructionFile, agents_in_use, loaded_files
from pipeline.stages.harvest.collect import has_drifted
from pipeline.stages.harvest.discover import Found, Selection, discover, search_folders
from pipeline.stages.mature.advance import is_stale, stale_day
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.stages.mining.markers import is_marker
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review import queue
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import State
from pipeline.store.records import Observation

MarkerStatus = Literal["pending", "applied", "rejected", "archived"]


def counts(base: KnowledgeBase) -> dict[str, int]:
    state = base.state
    return {
        "sessions": len(state.sessions),
        "nodes": len(state.nodes),
        "observations": sum(not o.merged_into for o in state.observations.values()),
        "queue": len(queue.short_queue(state, base.author)),
        "stale": len(queue.stale_queue(state, base.author)),
        "snoozed": len(queue.snoozed(state)),
        "rejected": len(queue.rejected(state)),
        "entries": sum(not entry.hidden for entry in state.entries.values()),
        "conflicts": len(open_conflicts(state)),
        "proposals": len(pending_proposals(state)),
        "applied": sum(proposal.state == "applied" for proposal in state.proposals.values()),
    }


class MarkerStatuses:
    """What became of each marker or note."""

    def __init__(self, state: State) -> None:
        self._applied = {p.entry for p in state.proposals.values() if p.state == "applied" and p.kind.writes_text}
        self._proposed = {proposal.entry for proposal in pending_proposals(state)}
        self._stale_from = stale_day(state)

    def of(self, lesson: Observation) -> MarkerStatus:
        if lesson.verdict == "rejected":
            return "rejected"
        if lesson.covered_by or lesson.promoted_to in self._applied:
            return "applied"
        undecided = lesson.alive and lesson.verdict == "pending" and not is_stale(lesson, self._stale_from)
        return "pending" if undecided or lesson.promoted_to in self._proposed else "archived"


def marker_counts(state: State) -> dict[MarkerStatus, int]:
    statuses = MarkerStatuses(state)
    found = Counter(statuses.of(lesson) for lesson in state.observations.values() if is_marker(lesson))
    return {status: found[status] for status in get_args(MarkerStatus)}


@dataclass(frozen=True)
class Diagnosis:
    folders: list[Path]
    found: Found
    read: int
    unread: list[str]
    gone: int
    """Transcripts that now exist only in the ledger."""
    skipped: dict[str, Counter[str]]
    """For each reason, the lines skipped in each file."""
    drifted: list[str]
    instructions: dict[str, list[InstructionFile]]


def diagnose(base: KnowledgeBase, selection: Selection) -> Diagnosis:
    found, progress = discover(base, selection), base.ledger.progress()
    skipped: dict[str, Counter[str]] = {}
    for known in progress.values():
        for reason, count in known.cursor.skipped.items():
            skipped.setdefault(reason, Counter())[known.source.name] += count
    return Diagnosis(
        folders=search_folders(selection),
        found=found,
        read=len(progress),
        unread=[path for path in found.paths if path not in progress],
        gone=sum(not Path(file_of(path)).exists() for path in progress),
        skipped=skipped,
        drifted=[path for path, known in progress.items() if has_drifted(known)],
        instructions={agent: loaded_files(base.project, agent) for agent in agents_in_use(base.state)},
    )
