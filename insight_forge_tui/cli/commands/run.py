import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from insight_forge_tui.cli.offering import end_with_offer
from insight_forge_tui.cli.options import confirm, with_project, with_selection, yes_option
from insight_forge_tui.cli.output import say, warn
from pipeline.hooks.unhooked import unhooked_notices
from pipeline.project import Project
from pipeline.run import RunOptions, run
from pipeline.stages.harvest.collect import ReportProgress
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase


@click.command("run")
@click.option("--active-grace", type=click.FloatRange(0), default=60, metavar="SECONDS", show_default=True,
              help="Leave transcripts that an agent holds open and wrote this recently for later.")  # fmt: skip
@click.option("--also", multiple=True, type=click.Path(path_type=Path), metavar="DIR",
              help="Also read sessions started in DIR, such as a removed worktree. Repeatable.")  # fmt: skip
@click.option("--include-subagents", is_flag=True, help="Also stage rules from subagents' prose, as ai-suggested.")
@click.option("--challenge", is_flag=True, help="Then search later sessions for evidence against each rule.")
@click.option("--rebuild", is_flag=True, help="Read and derive everything again. Verdicts and edits are kept.")
@click.option("--all-projects", is_flag=True, help="Do this in every project that has a knowledge base.")
@yes_option
@with_project
@with_selection
def command(
    project: Project,
    selection: Selection,
    active_grace: float,
    also: tuple[Path, ...],
    include_subagents: bool,
    challenge: bool,
    rebuild: bool,
    all_projects: bool,
    yes: bool,
) -> int:
    """Read new transcripts and find lessons.

    It never edits an instruction file.

    \b
    Examples:
      insight-forge run
      insight-forge run --since 2027-01-01 --agent codex
      insight-forge run --all-projects
      insight-forge run --from ~/exported-sessions
    """
    if all_projects:
        given = click.get_current_context().params
        if selection.folders or selection.fuzzy_cwd or also or challenge or given["project"] or given["forge_dir"]:
            raise click.UsageError(
                "--all-projects does not go with --from, --also, --fuzzy-cwd, --challenge, --project or --forge-dir."
            )
        if rebuild:
            confirm("Derive every knowledge base again? Verdicts and edits are kept, and backups are made.", yes)
        return _run_all(RunOptions(replace(selection, active_grace=active_grace), rebuild, include_subagents))
    if rebuild:
        confirm("Derive the knowledge base again? Verdicts and edits are kept, and a backup is made.", yes)
    base = KnowledgeBase(project)
    selection = replace(selection, active_grace=active_grace, also=also)
    with _progress_bar() as progress:
        report = run(base, RunOptions(selection, rebuild, include_subagents), progress)
    for notice in report.notices + unhooked_notices(project) + base.problems:
        warn(notice)
    say(report.summary() + (f" {report.waiting} to review: insight-forge tui" if report.waiting else ""))
    if challenge:
        from insight_forge_tui.cli.commands.challenge import say_challenges
        from pipeline.stages.propose.patches import publish

        if say_challenges(base, ()):
            publish(base)
    end_with_offer(base, may_send=True, mention_clients=bool(report.sessions))
    return 1 if base.problems else 0


def _run_all(options: RunOptions) -> int:
    from pipeline.extras.projects.updating import run_all

    results = run_all(options)
    for result in results:
        for notice in result.report.notices + result.problems:
            warn(f"{result.root}: {notice}")
        waiting = f" {result.report.waiting} to review." if result.report.waiting else ""
        say(f"{result.root}: {'Failed.' if result.failed else result.report.summary() + waiting}")
    if not results:
        warn("No project has a knowledge base yet. `insight-forge projects` lists those with transcripts.")
    return 1 if any(result.problems for result in results) else 0


@contextmanager
def _progress_bar() -> Iterator[ReportProgress]:
    with ExitStack() as stack:
        bars: list[Any] = []

        def progress(done: int, total: int) -> None:
            if not bars and sys.stderr.isatty():
                bars.append(stack.enter_context(click.progressbar(length=total, label="Reading", file=sys.stderr)))
            for bar in bars:
                bar.update(done - bar.pos)

        yield progress
