"""What `--rebuild` throws away before deriving it again."""

from collections.abc import Container

from pipeline.store.change import Change


def discard_derived(change: Change, only: Container[str] | None = None) -> None:
    """Drop what only the ledger shaped. Verdicts, edits, notes and hand-written records stay."""
    state = change.state
    referred = {side.observation for conflict in state.conflicts.values() for side in (conflict.old, conflict.new)}
    referred |= {observation.merged_into for observation in state.observations.values()}
    decided = {p.entry for p in state.proposals.values() if p.state != "pending" or p.pinned}
    for observation in list(state.observations.values()):
        entry = state.entries.get(observation.promoted_to or "")
        if (
            observation.untouched
            and (only is None or observation.id in only)
            and observation.id not in referred
            and not (entry and (entry.pinned or entry.id in decided))
        ):
            change.drop(observation)
            if entry:
                change.drop(entry)
