from datetime import datetime

import click

from insight_forge_tui.cli.options import moment, with_base
from insight_forge_tui.cli.output import say, warn
from pipeline import clock
from pipeline.stages.review.summary import summarize
from pipeline.store.base import KnowledgeBase


@click.command("summary")
@click.option("--since", type=moment, metavar="DATE", help="Default: since each file's last commit.")
@with_base
def command(base: KnowledgeBase, since: datetime | None) -> None:
    """Print the rules that you accepted, and why, for a commit message or pull request.

    It is Markdown, and holds no quote from a session and nothing from a personal file.

    \b
    Examples:
      insight-forge summary | git commit -F - CLAUDE.md
      insight-forge summary --since 2027-01-31
    """
    if text := summarize(base.project, base.state, clock.stamp(since) if since else None):
        say(text)
    elif since:
        warn("No diff to a shared file has been accepted since then.")
    else:
        warn("No accepted diff to a shared file awaits a commit. --since DATE includes committed ones.")
