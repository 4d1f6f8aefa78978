import click

from insight_forge_tui.cli.changed_diffs import showing_changed_diffs
from insight_forge_tui.cli.options import with_base
from insight_forge_tui.cli.output import say
from pipeline.stages.review.apply import undo
from pipeline.store.base import KnowledgeBase


@click.command("undo")
@with_base
def command(base: KnowledgeBase) -> None:
    """Take back your latest verdict or edit. Repeat it to go further back.

    Later edits to the instruction file are kept.

    \b
    Examples:
      insight-forge undo
    """
    with showing_changed_diffs(base):
        say(undo(base).message)
