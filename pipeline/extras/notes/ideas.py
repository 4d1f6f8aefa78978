"""Lists, adopts, drops and keeps ideas. An idea is not a rule, so adopting it proposes nothing."""

from typing import Literal

from pipeline.errors import ForgeError
from pipeline.stages.mature.advance import is_stale
from pipeline.stages.review import verdicts
from pipeline.stages.review.lookup import find_lesson
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import State
from pipeline.store.records import Observation

Stage = Literal["open", "stale", "resurfaced", "adopted", "dropped"]


def stage_of(idea: Observation, stale_from: str) -> Stage:
    """`stale_from` is the project's `stale_day`."""
    if not idea.alive:
        return "dropped"
    if idea.verdict == "accepted":
        return "adopted"
    if is_stale(idea, stale_from):
        return "stale"
    # Old enough to be stale, but noted, kept or mentioned again since.
    return "resurfaced" if "" < idea.timestamp[:10] <= stale_from else "open"


def ideas(state: State) -> list[Observation]:
    """Every idea, oldest first."""
    found = (o for o in state.observations.values() if o.is_idea and not o.merged_into)
    return sorted(found, key=lambda idea: idea.timestamp)


def adopt(base: KnowledgeBase, idea_id: str) -> verdicts.Outcome:
    return verdicts.accept_lesson(base, _find(base.state, idea_id).id)


def drop(base: KnowledgeBase, idea_id: str) -> verdicts.Outcome:
    return verdicts.reject(base, [_find(base.state, idea_id).id])


def keep(base: KnowledgeBase, idea_id: str) -> verdicts.Outcome:
    return verdicts.keep(base, _find(base.state, idea_id).id)


def _find(state: State, typed: str) -> Observation:
    found = find_lesson(state, typed)
    if not found.is_idea:
        raise ForgeError(f"{found.id} is not an idea. `insight-forge ideas` lists those.")
    return found
