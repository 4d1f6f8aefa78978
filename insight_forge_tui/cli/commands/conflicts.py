import click

from insight_forge_tui.cli.listing import say_conflict, side_json
from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say_json, warn
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.store.base import KnowledgeBase


@click.command("conflicts")
@json_option
@with_base
def command(base: KnowledgeBase, as_json: bool) -> None:
    """List the open contradictions.

    \b
    Examples:
      insight-forge conflicts
      insight-forge conflicts --json
    """
    state = base.state
    conflicts = open_conflicts(state)
    if as_json:
        say_json([{"id": c.id, "old": side_json(state, c.old), "new": side_json(state, c.new)} for c in conflicts])
        return
    for conflict in conflicts:
        say_conflict(state, conflict)
    if not conflicts:
        warn("No open conflicts.")
