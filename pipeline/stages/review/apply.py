"""The only code that edits an instruction file: accepting a shown diff, and undoing."""

import os
from pathlib import Path

from msgspec import structs

from pipeline import clock
from pipeline.errors import ForgeError
from pipeline.instructions.loading import decode
from pipeline.stages.propose.editor import read_target
from pipeline.stages.propose.plan import plan
from pipeline.stages.propose.proposals import lesson_of
from pipeline.stages.propose.splices import unsplice
from pipeline.stages.review.lookup import find
from pipeline.stages.review.verdicts import Outcome, endorse, require_pending, require_uncontested
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.journal import State, Transaction
from pipeline.store.line_dates import keep_line_dates
from pipeline.store.records import Proposal, Record
from pipeline.text.redact import unmasked


class DiffChanged(ForgeError):
    """The diff is no longer the one that the person saw."""


def apply_proposal(base: KnowledgeBase, proposal_id: str, seal: str) -> Outcome:
    """Apply a proposal, provided that it still gives the plan whose `seal` the person was shown."""
    with base.change("apply", undoable=True) as change:
        proposal = find(change.state, proposal_id)
        if not isinstance(proposal, Proposal):
            raise ForgeError(f"{proposal.id} is not a diff. `insight-forge proposals` lists those.")
        require_pending(proposal)
        planned = plan(change.project, change.state, proposal)
        if planned.seal != seal:
            raise DiffChanged(f"{proposal.target} or the rule has changed. Look at the new diff, then accept again.")
        lesson = lesson_of(change.state, proposal)
        if lesson and proposal.kind.endorses_lesson:
            require_uncontested(change.state, lesson)
            endorse(change, lesson)
        change.put(structs.replace(proposal, state="applied", decided=clock.stamp(), text=planned.rule))
        change.edits += planned.edits
        keep_line_dates(change)
        change.splices += planned.splices
        change.label = f"Applied {proposal.id} to {proposal.target}"
    return Outcome(f"{change.label}.")


def next_undo(state: State, author: str) -> tuple[int, Transaction] | None:
    """This person's latest verdict that still stands."""
    return next(((seq, done) for seq, done in reversed(state.undo_stack.items()) if done.by == author), None)


def undo(base: KnowledgeBase) -> Outcome:
    """Take back the latest verdict. What runs and editors have changed since is kept."""
    nothing = ForgeError("There is nothing to undo.")
    if not base.refresh().seq:  # a change would create the folder
        raise nothing
    with base.change("undo") as change:
        latest = next_undo(change.state, change.author)
        if latest is None:
            raise nothing
        change.undoes, done = latest
        _restore_records(change, done)
        left = _restore_files(base, change, done)
        keep_line_dates(change)
        change.label = f"Undid: {done.label}"
    if done.action == "enforce":
        from pipeline.hooks.enforcing import follow_records

        follow_records(base, [record.id for record in done.put])
    remark = f" {left[0]} has been edited there since, so it was left as it is." if left else ""
    return Outcome(f"{change.label}.{remark}")


def _restore_records(change: Change, done: Transaction) -> None:
    before: dict[tuple[type[Record], str], Record] = {(type(record), record.id): record for record in done.before}
    for after in done.put:
        old, current = before.pop((type(after), after.id), None), change.state.table(type(after)).get(after.id)
        if current is None:
            continue
        if old is None:
            change.drop(current)
        else:
            was, became = structs.asdict(old), structs.asdict(after)
            change.put(
                structs.replace(current, **{name: value for name, value in was.items() if value != became[name]})
            )
    for dropped in before.values():
        change.put(dropped)


def _restore_files(base: KnowledgeBase, change: Change, done: Transaction) -> list[str]:
    left = []
    for record in reversed(done.splices):
        path = base.identity.present_path(Path(record.path))
        ours = base.wrote(record) and Path(os.path.realpath(path)) == path
        content = read_target(path) if ours else None
        inserted = unmasked(record.inserted, decode(content or b""))  # the journal may have been scrubbed since
        if edit := unsplice(structs.replace(record, path=str(path), inserted=inserted), content):
            change.edits.append(edit)
        else:
            left.append(path.name)
    return left
