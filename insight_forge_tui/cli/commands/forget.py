import click

from insight_forge_tui.cli.options import confirm, with_base, yes_option
from insight_forge_tui.cli.output import say
from pipeline.extras.forget.sessions import forget, matching_sessions
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import plural


@click.command("forget")
@click.argument("session", required=False)
@click.option("--all", "everything", is_flag=True, help="Every session read so far.")
@yes_option
@with_base
def command(base: KnowledgeBase, session: str | None, everything: bool, yes: bool) -> None:
    """Erase a session's text, and never read it again.

    SESSION is its id, or the start of it. This cannot be undone. The transcript itself, and rules that you have
    applied to instruction files, stay.

    \b
    Examples:
      insight-forge forget 9518a665
      insight-forge forget --all --yes
    """
    if everything == (session is not None):
        raise click.UsageError("Give either a SESSION or --all.")
    sessions = matching_sessions(base, session)
    if everything:
        confirm(f"Erase all {plural(len(sessions), 'session')} for good?", yes)
    if sessions:
        forget(base, sessions)
    say(f"Forgot {plural(len(sessions), 'session')}.")
