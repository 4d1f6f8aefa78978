import sys
from typing import get_args

import click

from insight_forge_tui.cli.changed_diffs import showing_changed_diffs
from insight_forge_tui.cli.listing import say_conflict
from insight_forge_tui.cli.options import with_base
from insight_forge_tui.cli.output import say
from pipeline.errors import ForgeError
from pipeline.stages.review.lookup import find
from pipeline.stages.review.resolve import resolve
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Conflict, Resolution

_WAYS = click.Choice(get_args(Resolution))


@click.command("resolve")
@click.argument("conflict_id", metavar="ID")
@click.argument("how", type=_WAYS, required=False)
@click.option(
    "--old", "old_rule", default="", metavar="RULE", help="For scope-both: the old rule, saying when it holds."
)
@click.option(
    "--new", "new_rule", default="", metavar="RULE", help="For scope-both: the new rule, saying when it holds."
)
@with_base
def command(base: KnowledgeBase, conflict_id: str, how: Resolution | None, old_rule: str, new_rule: str) -> None:
    """Settle a conflict. Any change to a file waits as a diff.

    \b
    Examples:
      insight-forge resolve X01 take-new
      insight-forge resolve X01 scope-both --old "Use npm in docs/." --new "Use pnpm outside docs/."
    """
    if how is None:
        conflict = find(base.state, conflict_id)
        if not sys.stdin.isatty() or not isinstance(conflict, Conflict):
            raise ForgeError(f"Name a conflict and one of: {', '.join(get_args(Resolution))}.")
        say_conflict(base.state, conflict)
        how = click.prompt("Settle it", type=_WAYS)
        if how == "scope-both":
            old_rule, new_rule = (click.prompt(f"The {side} rule, saying when it holds") for side in ("old", "new"))
    with showing_changed_diffs(base):
        say(resolve(base, conflict_id, how, old_rule, new_rule).message)
