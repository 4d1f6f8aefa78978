import webbrowser

import click

from insight_forge_tui.cli.options import with_base
from insight_forge_tui.cli.output import say, warn
from pipeline.extras.evidence_page.page import write_page
from pipeline.store.base import KnowledgeBase


@click.command("evidence")
@click.argument("record_id", metavar="[ID]", required=False)
@click.option("--open", "in_browser", is_flag=True, help="Also open the page in your browser.")
@with_base
def command(base: KnowledgeBase, record_id: str | None, in_browser: bool) -> None:
    """Write an HTML page of the conversations behind a lesson.

    It prints the page's path. Without an ID, the page holds every rule and the short queue. It is one file, makes no
    request, and needs no transcript.

    \b
    Examples:
      insight-forge evidence H03 --open
      insight-forge evidence
    """
    path = write_page(base, record_id)
    say(str(path))
    if in_browser and not webbrowser.open(path.as_uri()):
        warn("No browser could be started. Open that file yourself.")
