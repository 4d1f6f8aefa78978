import sys
from contextlib import nullcontext

import click

from insight_forge_tui.cli.options import with_project, with_selection
from pipeline.errors import ForgeError
from pipeline.harvest.discover import Selection
from pipeline.project import Project
from pipeline.run import RunOptions
from pipeline.store.base import KnowledgeBase


@click.command("tui")
@click.option("--demo", is_flag=True, help="Open a made-up project in a temporary folder.")
@with_project
@with_selection
def command(project: Project, selection: Selection, demo: bool) -> None:
    """Review lessons and diffs in the app. It reads new transcripts as it opens.

    \b
    Examples:
      insight-forge tui
      insight-forge tui --demo
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ForgeError("The app needs a terminal. Without one, use `insight-forge queue`.")
    from insight_forge_tui.app import ForgeApp
    from insight_forge_tui.demo.project import demo_project

    with demo_project() if demo else nullcontext(project) as opened:
        ForgeApp(KnowledgeBase.open(opened), RunOptions(selection)).run()
