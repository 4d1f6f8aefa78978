import click

from insight_forge_tui.cli.changed_diffs import showing_changed_diffs
from insight_forge_tui.cli.listing import offer_proposals, say_plan
from insight_forge_tui.cli.options import confirm, with_base, yes_option
from insight_forge_tui.cli.output import say
from pipeline.stages.propose.plan import plan
from pipeline.stages.review.apply import DiffChanged, apply_proposal
from pipeline.stages.review.lookup import find, find_lesson, pending_diffs
from pipeline.stages.review.queue import is_undecided
from pipeline.stages.review.shown import changed_since_shown, was_shown
from pipeline.stages.review.verdicts import accept_lesson, require_pending
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Proposal


@click.command("accept")
@click.argument("record_id", metavar="ID")
@yes_option
@with_base
def command(base: KnowledgeBase, record_id: str, yes: bool) -> None:
    """Accept a lesson to see its diff, then again to write it.

    It refuses a diff that has changed since it was shown, and asks first if the file lies outside the project.

    \b
    Examples:
      insight-forge accept O03    make it a rule and show its diff; nothing is written
      insight-forge accept O03    again: write that diff to the instruction file
      insight-forge accept P01    write a diff by its own id
    """
    record = find(base.state, record_id)
    if diff := record if isinstance(record, Proposal) else _shown_diff(base, record.id):
        _write(base, diff, yes)
        return
    outcome = accept_lesson(base, record.id)
    say(outcome.message)
    offer_proposals(base, outcome.proposals)


def _shown_diff(base: KnowledgeBase, lesson_id: str) -> Proposal | None:
    """The only diff of a lesson, if the person has accepted the lesson and has seen the diff."""
    diffs = pending_diffs(base.state, lesson_id)
    if len(diffs) != 1 or is_undecided(find_lesson(base.state, lesson_id), base.author):
        return None
    return diffs[0] if was_shown(base, diffs[0]) else None


def _write(base: KnowledgeBase, diff: Proposal, yes: bool) -> None:
    require_pending(diff)
    planned = plan(base.project, base.state, diff)
    changed = changed_since_shown(base, planned)
    say_plan(planned)
    if changed:
        cure = "Read the new diff, then accept again."
        raise DiffChanged(f"{diff.id} has changed since it was shown, so nothing was written. {cure}")
    for path in planned.outside:
        confirm(f"Write to {path}, outside the project?", yes)
    with showing_changed_diffs(base):
        say(f"{apply_proposal(base, diff.id, planned.seal).message} `insight-forge undo` takes it back.")
