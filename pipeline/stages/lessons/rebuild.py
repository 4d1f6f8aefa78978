"""What `--rebuild` throws away before deriving it again."""

from collections.abc import Container

from pipeline.stages.lessons.merge import open_lessons, without_entry
from pipeline.store.change import Change


def discard_derived(change: Change, only: Container[str] | None = None) -> None:
    """Drop what only the ledger shaped. Verdicts, edits, notes and hand-written records stay."""
    state = change.state
    referred = {side.observation for conflict in state.conflicts.values() for side in (conflict.old, conflict.new)}
    referred |= {observation.merged_into for observation in state.observations.values()}
    for key in open_lessons(state) - referred:
        if state.observations[key].untouched and (only is None or key in only):
            change.drop(without_entry(change, state.observations[key]))
