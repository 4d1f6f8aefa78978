import click

from insight_forge_tui.cli.options import with_base
from insight_forge_tui.cli.output import say
from pipeline.stages.review.verdicts import DEFAULT_SNOOZE_DAYS, snooze
from pipeline.store.base import KnowledgeBase


@click.command("snooze")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option(
    "--days", type=click.IntRange(0, 3650), default=DEFAULT_SNOOZE_DAYS, show_default=True, help="0 wakes it."
)
@with_base
def command(base: KnowledgeBase, ids: tuple[str, ...], days: int) -> None:
    """Take lessons out of the queue for a while.

    \b
    Examples:
      insight-forge snooze O05
      insight-forge snooze O05 --days 30
    """
    say(snooze(base, ids, days).message)
