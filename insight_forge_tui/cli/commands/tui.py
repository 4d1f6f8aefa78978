import gc
import os
import signal
import sys
import threading
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click

from insight_forge_tui.cli.options import with_project, with_selection
from insight_forge_tui.cli.output import say
from pipeline.config import load_config
from pipeline.errors import ForgeError
from pipeline.project import Project, enclosing_checkout, real_path
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import visible


@click.command("tui")
@click.option("--watch", is_flag=True, help="Keep following running agents and outside edits.")
@click.option("--demo", is_flag=True, help="Open a made-up project in a temporary folder.")
@with_project
@with_selection
def command(project: Project, selection: Selection, watch: bool, demo: bool) -> int:
    """Review lessons and diffs in the app. It reads new transcripts as it opens.

    Outside any project, it first lists your projects.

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

    threading.Thread(target=_end_with_the_terminal, daemon=True).start()
    picked = not (demo or selection.folders) and _is_outside(project)
    if picked:
        if (first := _choose(project)) is None:
            return 0
        project, picked = first, first is not project
    config = load_config()  # before the demo hides the home folder
    with demo_project() if demo else nullcontext(project) as opened:
        while True:
            app = ForgeApp(KnowledgeBase.open(opened), selection, config, watch=watch, demo=demo)
            if picked:
                app.call_later(app.notify, f"Opened {visible(str(opened.root))}", timeout=3, markup=False)
            chosen = app.run()
            if chosen or picked:
                say(f"{opened.root}:", bold=True)
            for line in app.backend.close():
                say(line)
            if not chosen:
                return app.return_code or 0
            # --from and --fuzzy-cwd said which transcripts were the first project's.
            opened, selection = chosen.locate(), replace(selection, folders=(), fuzzy_cwd=False)
            watch, picked = app.was_watching, True


def _is_outside(project: Project) -> bool:
    given = click.get_current_context().params
    return not (given["project"] or given["forge_dir"] or project.forge.exists() or enclosing_checkout(project.root))


def _choose(here: Project) -> Project | None:
    """A plain folder with sessions of its own is a project, unless it is the home folder."""
    from insight_forge_tui.chooser import Chooser
    from pipeline.extras.projects.listing import list_projects

    projects = list_projects().projects
    paths = {listed.path for listed in projects}
    if paths <= {here.root} or (here.root in paths and here.root != real_path(Path.home())):
        return here
    chooser = Chooser(projects, load_config())
    chooser.run()
    return chooser.chosen.locate() if chooser.chosen else None


def _end_with_the_terminal() -> None:
    """A parent such as `make` does not pass a hang-up on, and Textual would then spin on the closed input for ever."""
    while os.isatty(0):
        time.sleep(2)
    signal.raise_signal(signal.SIGTERM)
