import click

from insight_forge_tui.cli.installing import agent_option, global_option, say_steps
from insight_forge_tui.cli.options import with_project
from insight_forge_tui.cli.output import say
from pipeline.agents.registry import AGENTS, having
from pipeline.hooks import skill
from pipeline.hooks.setup import agents_present
from pipeline.project import Project

_force_option = click.option("--force", is_flag=True, help="Even if the skill has been edited.")


@click.group("skill", no_args_is_help=False)
def command() -> None:
    """Run Insight Forge from inside Claude Code or Codex.

    \b
    Examples:
      insight-forge skill install
      insight-forge skill uninstall
    """


@command.command()
@agent_option("skill")
@global_option
@_force_option
@with_project
def install(project: Project, agents: tuple[str, ...], everywhere: bool, force: bool) -> None:
    """Add or update the skill. Only you can invoke it, and it gives no verdicts.

    \b
    Examples:
      insight-forge skill install
      insight-forge skill install --global --agent claude
    """
    say_steps(skill.install(project, agents or agents_present("skill"), everywhere=everywhere, force=force))
    ways = (f"{AGENTS[agent].skill.invocation} in {AGENTS[agent].title}" for agent in having("skill"))
    say(f"In a new session, type {' or '.join(ways)}.")


@command.command()
@agent_option("skill")
@global_option
@_force_option
@with_project
def uninstall(project: Project, agents: tuple[str, ...], everywhere: bool, force: bool) -> None:
    """Remove the skill.

    \b
    Examples:
      insight-forge skill uninstall --global
    """
    say_steps(skill.uninstall(project, agents or having("skill"), everywhere=everywhere, force=force))
