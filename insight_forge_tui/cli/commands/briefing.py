import click

from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say, say_json
from pipeline.agents.registry import having
from pipeline.hooks.briefing import brief, model_context
from pipeline.store.base import KnowledgeBase


@click.command("briefing")
@click.option(
    "--for-model", "agent", type=click.Choice(having("hooks")), help="Show what the hook tells this agent instead."
)
@json_option
@with_base
def command(base: KnowledgeBase, agent: str | None, as_json: bool) -> None:
    """Show what awaits you and what has been open for long.

    \b
    Examples:
      insight-forge briefing
      insight-forge briefing --for-model claude
    """
    if agent and as_json:
        say_json({"context": model_context(base, agent)})
    elif agent:
        say(model_context(base, agent) or "Nothing: no accepted rule is missing from this agent's files.")
    elif as_json:
        say_json(brief(base))
    else:
        say(brief(base).text() or "Nothing awaits you. `insight-forge run` reads new sessions.")
