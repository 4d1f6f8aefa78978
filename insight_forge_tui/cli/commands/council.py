import click

from insight_forge_tui.cli.asking import with_client
from insight_forge_tui.cli.options import confirm, with_base
from insight_forge_tui.cli.output import say, warn
from pipeline.agents.registry import having
from pipeline.clients.client import Client
from pipeline.clients.finding import label_of
from pipeline.extras.council.steps import hold_council, plan_council, write_prompts
from pipeline.store.base import KnowledgeBase


@click.command("council")
@click.argument("entry_id", metavar="ID")
@click.option("--force", is_flag=True, help="Hold it although the rule had one in the last 30 days.")
@with_base
@with_client
def command(base: KnowledgeBase, entry_id: str, force: bool, client: Client | None, yes: bool) -> None:
    """Put one rule before five attackers and a prosecutor.

    It writes their six prompts with the rule's evidence. Only --with sends them, after showing the size and asking.
    The verdict shows beside the rule and changes nothing.

    \b
    Examples:
      insight-forge council H03
      insight-forge council H03 --with claude
    """
    council = plan_council(base, entry_id, force=force, resume=client is not None)
    if client is None:
        say(str(write_prompts(base, council)))
        clients = "|".join(having("call"))
        warn(f"Wrote six prompts. README.md there says how to run them by hand; --with {clients} does it for you.")
        return
    confirm(f"Send {council.summary()}, through {label_of(client.name)}?", yes)
    warn(f"Sending {council.summary()}, through {label_of(client.name)}.")
    verdict = hold_council(base, council, client, lambda title: warn(f"{title} has answered."))
    say(verdict.text)
    warn(f"The attacks and this verdict are in {verdict.path.parent}. The rule is unchanged.")
