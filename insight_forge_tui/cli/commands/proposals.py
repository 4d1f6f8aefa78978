import click

from insight_forge_tui.cli.listing import backtest_json, say_plan
from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say, say_json, warn
from pipeline.errors import ForgeError
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.backtest import backtest_proposal
from pipeline.stages.propose.plan import plan
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.shown import remember_shown
from pipeline.store.base import KnowledgeBase


@click.command("proposals")
@json_option
@with_base
def command(base: KnowledgeBase, as_json: bool) -> None:
    """Show the diffs that await your accept.

    \b
    Examples:
      insight-forge proposals
      insight-forge proposals --json
    """
    plans = []
    for proposal in pending_proposals(base.state):
        try:
            plans.append(plan(base.project, base.state, proposal))
        except ForgeError as error:
            warn(f"{proposal.id}: {error}")
    activity = Activity(base)
    tested = {p.proposal.id: backtest_proposal(base.state, p.proposal, activity) for p in plans}
    if as_json:
        for planned in plans:
            remember_shown(base, planned)
        say_json(
            [
                {"id": p.proposal.id, "entry": p.proposal.entry, "target": p.proposal.target, "diff": p.diff()}
                | {"action": p.proposal.action, "tokens": p.token_cost, "file_tokens": p.file_tokens}
                | {"reason": p.proposal.reason, "backtest": backtest_json(tested[p.proposal.id])}
                | {"warnings": p.warnings}
                for p in plans
            ]
        )
        return
    for planned in plans:
        say_plan(planned, tested[planned.proposal.id])
        say()
    if not plans:
        warn("No diffs are waiting. Accepting a lesson from `insight-forge queue` makes one.")
