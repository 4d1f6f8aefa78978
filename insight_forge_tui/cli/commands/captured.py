import click

from insight_forge_tui.cli.listing import lesson_json
from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say, say_json
from pipeline.caller import calling_session
from pipeline.hooks.capture import captured, catch_up
from pipeline.stages.review.status import MarkerStatuses
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line


@click.command("captured")
@click.option("--session", metavar="ID", help="Default: the session that runs this command, else the latest.")
@click.option("--all", "everything", is_flag=True, help="List those of every session that has been read.")
@json_option
@with_base
def command(base: KnowledgeBase, session: str | None, everything: bool, as_json: bool) -> None:
    """Capture a session's markers, and list them with its notes.

    \b
    Examples:
      insight-forge captured
      insight-forge captured --all --json
    """
    chosen = None if everything else catch_up(base, session or calling_session())
    lessons = captured(base.state, chosen)
    statuses = MarkerStatuses(base.state)
    if as_json:
        say_json([lesson_json(o) | {"category": o.category, "status": statuses.of(o)} for o in lessons])
        return
    lines = [f"{o.id:<5} {statuses.of(o):<8} {o.category:<11} {one_line(o.rule)}" for o in lessons]
    where = "" if everything else " in that session. --all lists those of every session"
    say("\n".join(lines) or f"No marker or note has been captured{where}.")
