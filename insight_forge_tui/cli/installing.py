"""Options and output that `hooks` and `skill` share."""

import click

from insight_forge_tui.cli.output import say
from pipeline.hooks.setup import AGENTS, Step

agent_option = click.option(
    "--agent", "agents", type=click.Choice(AGENTS), multiple=True, help="Default: each one that is in use. Repeatable."
)
global_option = click.option("--global", "everywhere", is_flag=True, help="In the agent's home, for every project.")


def say_steps(steps: list[Step]) -> None:
    for step in steps:
        say(f"{step.agent:<6}  {step.path}: {step.outcome}")
