import click

from insight_forge_tui.cli.installing import agent_option, global_option, say_steps
from insight_forge_tui.cli.options import json_option, with_base, with_project
from insight_forge_tui.cli.output import say, say_json
from pipeline.agents.registry import having
from pipeline.hooks import settings
from pipeline.hooks.setup import agents_present, left_to_do
from pipeline.project import Project
from pipeline.store.base import KnowledgeBase


@click.group("hooks", no_args_is_help=False)
def command() -> None:
    """Have the agents brief you, capture markers and reflect.

    \b
    Examples:
      insight-forge hooks install
      insight-forge hooks status
      insight-forge hooks uninstall
    """


@command.command()
@agent_option("hooks")
@global_option
@with_base
def install(base: KnowledgeBase, agents: tuple[str, ...], everywhere: bool) -> None:
    """Add the hooks to the agents' settings, leaving the rest as it is.

    \b
    Examples:
      insight-forge hooks install
      insight-forge hooks install --global --agent codex
    """
    steps = settings.install(base, agents or agents_present("hooks"), everywhere=everywhere)
    say_steps(steps)
    if everywhere:
        say("They brief and capture in each project where insight-forge has been run.")
    else:
        say("The hooks name a path on this machine, so keep them out of version control.")
    for note in left_to_do(steps):
        say(note)


@command.command()
@agent_option("hooks")
@global_option
@with_project
def uninstall(project: Project, agents: tuple[str, ...], everywhere: bool) -> None:
    """Take the hooks out again, keeping whatever else has changed since.

    \b
    Examples:
      insight-forge hooks uninstall
    """
    say_steps(settings.uninstall(project, agents or having("hooks"), everywhere=everywhere))


@command.command()
@json_option
@with_project
def status(project: Project, as_json: bool) -> None:
    """Show where the hooks are installed, and whether they can run.

    \b
    Examples:
      insight-forge hooks status --json
    """
    steps = settings.status(project)
    if as_json:
        say_json([{"agent": step.agent, "file": str(step.path), "state": step.outcome} for step in steps])
    else:
        say_steps(steps)
