import gc
import os
import signal
import sys
import threading
import time
from contextlib import nullcontext

import click

from insight_forge_tui.cli.options import with_project, with_selection
from insight_forge_tui.cli.output import say
from pipeline.config import load_config
from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase


@click.command("tui")
@click.option("--watch", is_flag=True, help="Keep following running agents and outside edits.")
@click.option("--demo", is_flag=True, help="Open a made-up project in a temporary folder.")
@with_project
@with_selection
def command(project: Project, selection: Selection, watch: bool, demo: bool) -> int:
    """Review lessons and diffs in the app. It reads new transcripts as it opens.

    \b
    Examples:
      insight-forge tui
      insight-forge tui --watch
      insight-forge tui --demo
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ForgeError("The app needs a terminal. Without one, use `insight-forge queue`.")
    gc.disable()  # start-up makes only objects that last; the app turns it back on once it has painted
    sys.setswitchinterval(0.0005)  # so that keys do not wait for a run in the background
    from insight_forge_tui.app import ForgeApp

    if demo:
        from insight_forge_tui.demo.project import demo_project

    with demo_project() if demo else nullcontext(project) as opened:
        app = ForgeApp(KnowledgeBase.open(opened), selection, load_config(), watch=watch, demo=demo)
        threading.Thread(target=_end_with_the_terminal, daemon=True).start()
        app.run()
        for line in app.backend.close():
            say(line)
    return app.return_code or 0


def _end_with_the_terminal() -> None:
    """A parent such as `make` does not pass a hang-up on, and Textual would then spin on the closed input for ever."""
    while os.isatty(0):
        time.sleep(2)
    signal.raise_signal(signal.SIGTERM)
