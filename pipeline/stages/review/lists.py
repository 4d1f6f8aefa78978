"""The lists that the app shows, for one immutable state. Each is computed once."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline import clock
from pipeline.project import Project
from pipeline.stages.mature.conflicts import contested, open_conflicts
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review import queue
from pipeline.store.journal import State
from pipeline.store.records import Conflict, Entry, Observation, Proposal

if TYPE_CHECKING:
    from pipeline.stages.harvest.history import History
    from pipeline.stages.mining.rulebook import Rulebook


@dataclass(frozen=True, eq=False)
class ReviewLists:
    project: Project
    state: State
    author: str
    history: "History | None" = None
    """None until the ledger has been read."""

    @cached_property
    def queue(self) -> list[Observation]:
        return queue.short_queue(self.state, self.author)

    @cached_property
    def second_tier(self) -> list[Observation]:
        return queue.second_tier(self.state, self.author)

    @cached_property
    def stale(self) -> list[Observation]:
        return queue.stale_queue(self.state, self.author)

    @cached_property
    def snoozed(self) -> list[Observation]:
        return queue.snoozed(self.state)

    @cached_property
    def rejected(self) -> list[Observation]:
        return queue.rejected(self.state)

    @cached_property
    def lessons(self) -> list[Observation]:
        """Every lesson, decided or not, best first."""
        listed = [o for o in self.state.observations.values() if not o.merged_into and not o.hidden]
        return sorted(listed, key=lambda lesson: -lesson.score)

    @cached_property
    def notes(self) -> list[Observation]:
        """Notes, ideas and the agents' markers, newest first."""
        noted = [lesson for lesson in self.lessons if lesson.category and lesson.alive]
        return sorted(noted, key=lambda lesson: lesson.timestamp, reverse=True)

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for entry in self.state.entries.values() if not entry.hidden]

    @cached_property
    def conflicts(self) -> list[Conflict]:
        return open_conflicts(self.state)

    @cached_property
    def contested(self) -> dict[str, Conflict]:
        return contested(self.state)

    @cached_property
    def proposals(self) -> list[Proposal]:
        return pending_proposals(self.state)

    @cached_property
    def lessons_at(self) -> dict[str, list[Observation]]:
        """The lessons bound to each node."""
        bound = defaultdict(list)
        for lesson in self.lessons:
            for node in lesson.bound_to:
                bound[node].append(lesson)
        return dict(bound)

    @cached_property
    def lessons_quoting(self) -> dict[str, list[Observation]]:
        """The lessons that quote each event, without the miner's weak finds."""
        quoting = defaultdict(list)
        for lesson in (lesson for lesson in self.lessons if lesson.worthy or not lesson.untouched):
            for event in {cited.event for cited in lesson.evidence}:
                quoting[event].append(lesson)
        return dict(quoting)

    @cached_property
    def ages(self) -> tuple[int, int]:
        """Of the newest and the oldest session, in days."""
        dates = [session.date for session in self.state.sessions.values() if session.date] or [""]
        return clock.days_since(max(dates)), clock.days_since(min(dates))

    @cached_property
    def rules(self) -> "Rulebook":
        from pipeline.stages.mining.rulebook import Rulebook

        return Rulebook.load(self.project.forge)
