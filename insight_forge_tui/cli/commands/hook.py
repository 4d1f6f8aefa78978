import click

from insight_forge_tui.entry import hook
from pipeline.agents.registry import having


@click.command("hook")
@click.option("--agent", default="", metavar="|".join(having("hooks")), help="The client that is calling.")
@click.option("--project", default="", metavar="DIR", help="Default: the git root of the session's folder.")
@click.option("--forge-dir", default="", metavar="DIR", help="Default: .insight-forge/ in the main checkout.")
@click.option("--guards", default="", metavar="DIR", help="Only enforce the guards that are listed in this folder.")
def command(agent: str, project: str, forge_dir: str, guards: str) -> None:
    """Answer an agent's hook call. `hooks install` sets this up.

    It reads the payload on stdin, always exits 0, and reports any trouble on stderr.

    \b
    Examples:
      insight-forge hook --agent claude < payload.json
    """
    hook(agent, project, forge_dir, guards)
