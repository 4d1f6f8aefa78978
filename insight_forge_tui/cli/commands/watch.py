from contextlib import closing, suppress

import click

from insight_forge_tui.cli.listing import say_lesson_line
from insight_forge_tui.cli.options import with_project, with_selection
from insight_forge_tui.cli.output import say, warn
from pipeline import clock
from pipeline.errors import ForgeError, explain
from pipeline.project import Project
from pipeline.run import RunOptions, run
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.review.queue import short_queue
from pipeline.store.base import KnowledgeBase


@click.command("watch")
@with_project
@with_selection
def command(project: Project, selection: Selection) -> None:
    """Follow running agents and print each new lesson. Ctrl+C stops.

    It never edits an instruction file.

    \b
    Examples:
      insight-forge watch
      insight-forge watch --agent codex
    """
    from pipeline.extras.watch.watcher import Watcher

    base = KnowledgeBase.open(project)
    listed = {lesson.id for lesson in short_queue(base.state, base.author)}
    warned: list[str] = []
    options = RunOptions(selection)
    warn(f"Watching {project.root}. Ctrl+C stops.")
    with suppress(KeyboardInterrupt), closing(Watcher(base, selection)) as watcher:
        for _ in watcher.changes():
            try:
                report = run(base, options)
            except (ForgeError, OSError) as error:
                notices = [explain(error)]
            else:
                options = RunOptions(selection, following=True)
                notices = report.notices + base.problems
                if report.staged or report.crystallized or report.conflicts or report.proposals:
                    say(f"{clock.now().astimezone():%H:%M:%S} {report.summary()}", dim=True)
            for notice in notices:
                if notice not in warned:
                    warn(notice)
            warned = notices
            for lesson in short_queue(base.state, base.author):
                if lesson.id not in listed:
                    listed.add(lesson.id)
                    say_lesson_line(lesson)
