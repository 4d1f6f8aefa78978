import sys
from typing import get_args

import click

from insight_forge_tui.cli.options import with_base
from insight_forge_tui.cli.output import say
from pipeline.extras.notes.recording import Kind, record_note
from pipeline.store.base import KnowledgeBase


@click.command("note")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(get_args(Kind)), default="insight", show_default=True)
@with_base
def command(base: KnowledgeBase, words: tuple[str, ...], kind: Kind) -> None:
    """Write down a rule, an insight or an idea.

    It counts as your word only when you type it at a terminal; otherwise it is ai-suggested.

    \b
    Examples:
      insight-forge note "The admin pages still use the old auth module"
      insight-forge note --kind imperative "Never edit generated migrations"
      insight-forge note --kind idea "Try a read replica for the reports"
    """
    lesson, new = record_note(base, " ".join(words), kind, at_terminal=sys.stdin.isatty() and sys.stdout.isatty())
    if new:
        say(f"Noted {lesson.id} as an {kind} ({lesson.provenance}).")
    else:
        say(f"{lesson.id} says so already{'' if lesson.alive else ', and stays rejected'}: {lesson.rule}")
