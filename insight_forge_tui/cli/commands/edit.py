import sys
from typing import get_args

import click

from insight_forge_tui.cli.changed_diffs import showing_changed_diffs
from insight_forge_tui.cli.options import with_base
from insight_forge_tui.cli.output import say
from pipeline.errors import ForgeError
from pipeline.stages.review.editing import edit, wording
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import EntryStatus


@click.command("edit")
@click.argument("record_id", metavar="ID")
@click.option("--rule", metavar="TEXT", help="The new wording.")
@click.option("--status", type=click.Choice(get_args(EntryStatus)), help="A rule's status.")
@click.option("--counter", metavar="TEXT", help="A concrete case in which the rule does not hold.")
@click.option("--target", metavar="FILE", help="The diff's file, or `personal`.")
@click.option("--paths", multiple=True, metavar="GLOB", help="Put the rule in a rules file for these paths.")
@click.option("--heading", metavar="TEXT", help="The heading for the rule. It is made if the file lacks it.")
@click.option("--lines", metavar="TEXT", help="The Markdown that the diff adds, exactly as it should be written.")
@with_base
def command(
    base: KnowledgeBase,
    record_id: str,
    rule: str | None,
    status: EntryStatus | None,
    counter: str | None,
    target: str | None,
    paths: tuple[str, ...],
    heading: str | None,
    lines: str | None,
) -> None:
    """Reword a lesson, or change its diff. With no option, it opens the rule in $EDITOR.

    \b
    Examples:
      insight-forge edit O03 --rule "Use pnpm, never npm."
      insight-forge edit H01 --counter "The docs folder still builds with npm."
      insight-forge edit O03 --target personal
      insight-forge edit P01 --heading Testing
      insight-forge edit P01 --paths "web/**"
    """
    if not paths and {rule, status, counter, target, heading, lines} == {None}:
        if not sys.stdin.isatty():
            raise ForgeError("There is no terminal for an editor. Pass --rule, --status, --counter or --target.")
        try:
            rule = click.edit(wording(base.state, record_id) + "\n")
        except click.ClickException as error:
            raise ForgeError(f"{error.message}. Check $EDITOR, or pass --rule.") from None
        if rule is None:
            say("Not changed.")
            return
    texts = {"rule": rule, "counter": counter, "target": target, "heading": heading, "lines": lines}
    with showing_changed_diffs(base):
        say(edit(base, record_id, status=status, paths=paths, **texts).message)
