import click

from insight_forge_tui.cli.options import with_base
from insight_forge_tui.cli.output import say
from pipeline.stages.review.verdicts import reject
from pipeline.store.base import KnowledgeBase


@click.command("reject")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@with_base
def command(base: KnowledgeBase, ids: tuple[str, ...]) -> None:
    """Reject lessons with their diffs, or just a diff.

    A rejected lesson does not come back in other words.

    \b
    Examples:
      insight-forge reject O04 O07
      insight-forge reject P02
    """
    say(reject(base, ids).message)
