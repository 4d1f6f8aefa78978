"""Options and output that `hooks` and `skill` share."""

from collections.abc import Callable

import click

from insight_forge_tui.cli.options import Callback
from insight_forge_tui.cli.output import say
from pipeline.agents.registry import having
from pipeline.hooks.setup import SetupStep

global_option = click.option("--global", "everywhere", is_flag=True, help="In the agent's home, for every project.")


def agent_option(part: str) -> Callable[[Callback], Callback]:
    note = "Default: each one that is in use. Repeatable."
    return click.option("--agent", "agents", type=click.Choice(having(part)), multiple=True, help=note)


def say_steps(steps: list[SetupStep]) -> None:
    for step in steps:
        say(f"{step.agent:<6}  {step.path}: {step.outcome}")
