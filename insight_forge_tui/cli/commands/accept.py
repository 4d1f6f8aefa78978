import click

from insight_forge_tui.cli.changed_diffs import showing_changed_diffs
from insight_forge_tui.cli.listing import offer_proposals, say_plan
from insight_forge_tui.cli.options import confirm, with_base, yes_option
from insight_forge_tui.cli.output import say
from pipeline.stages.propose.plan import plan
from pipeline.stages.review.apply import DiffChanged, apply_proposal
from pipeline.stages.review.lookup import find
from pipeline.stages.review.shown import changed_since_shown
from pipeline.stages.review.verdicts import accept_lesson, require_pending
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Proposal


@click.command("accept")
@click.argument("record_id", metavar="ID")
@yes_option
@with_base
def command(base: KnowledgeBase, record_id: str, yes: bool) -> None:
    """Accept a lesson, which proposes it, or a proposal, which applies it.

    It refuses a diff that has changed since it was shown, and asks first if the file lies outside the project.

    \b
    Examples:
      insight-forge accept O03    crystallize it and show its diff; nothing is written
      insight-forge accept P01    write that diff to the instruction file
    """
    record = find(base.state, record_id)
    if isinstance(record, Proposal):
        require_pending(record)
        planned = plan(base.project, base.state, record)
        changed = changed_since_shown(base, planned)
        say_plan(planned)
        if changed:
            cure = "Read the new diff, then accept again."
            raise DiffChanged(f"{record.id} has changed since it was shown, so nothing was written. {cure}")
        for path in planned.outside:
            confirm(f"Write to {path}, outside the project?", yes)
        with showing_changed_diffs(base):
            say(f"{apply_proposal(base, record.id, planned.seal).message} `insight-forge undo` takes it back.")
        return
    outcome = accept_lesson(base, record.id)
    say(outcome.message)
    offer_proposals(base, outcome.proposals)
