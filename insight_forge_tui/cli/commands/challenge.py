import click

from insight_forge_tui.cli.listing import flags_json, say_flags
from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say, say_json, warn
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.challenge import Challenge, challenge, empty_axes, summary
from pipeline.store.base import KnowledgeBase


@click.command("challenge")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@json_option
@with_base
def command(base: KnowledgeBase, ids: tuple[str, ...], as_json: bool) -> None:
    """Search later sessions for evidence against your rules.

    It looks for complaints and failures that bear on a rule, and lists the rules for which it found any. No rule
    changes.

    \b
    Examples:
      insight-forge challenge
      insight-forge challenge H02 --json
    """
    if not as_json:
        say_challenges(base, ids)
        return
    say_json(
        [
            {"id": c.entry.id, "rule": c.entry.rule, "quadrant": c.quadrant, "sessions": c.sessions}
            | {"flags": flags_json(c.flags), "empty_axes": empty_axes(c.flags)}
            for c in challenge(base, Activity(base), ids)
        ]
    )


def say_challenges(base: KnowledgeBase, ids: tuple[str, ...]) -> list[Challenge]:
    results = challenge(base, Activity(base), ids)
    for result in results:
        if result.flags:
            say(f"{result.entry.id}  {result.entry.rule}", bold=True)
            say_flags(result.flags)
    if results:
        say(summary(results))
    else:
        warn("No rule to challenge. Accepting a lesson from `insight-forge queue` makes one.")
    return results
