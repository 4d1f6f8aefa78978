from pathlib import Path

import click

from insight_forge_tui.cli.asking import with_client
from insight_forge_tui.cli.offering import call, tell
from insight_forge_tui.cli.options import confirm, json_option, with_base
from insight_forge_tui.cli.output import pick, say, say_json, warn
from pipeline.clients.client import Client
from pipeline.clients.finding import label_of
from pipeline.errors import ForgeError
from pipeline.extras.model_pass.consent import Consent, set_consent
from pipeline.extras.model_pass.offer import NOTHING_NEW, clients_for, other_vendor
from pipeline.extras.model_pass.size import planned
from pipeline.stages.distill.steps import DistillPlan, take_answer_file, write_packet
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import plural


@click.command("distill")
@click.option("--prepare", is_flag=True, help="Write the packet and print its path and size. This is the default.")
@click.option("--answer", type=click.Path(path_type=Path), metavar="FILE", help="Check and stage a model's answer.")
@click.option("--again", is_flag=True, help="Include what earlier answers have covered.")
@click.option(
    "--always", is_flag=True, help="Allow one call a day without asking, when you open the app or type `run`."
)
@click.option("--ask", is_flag=True, help="Offer the call, and send nothing without asking. This is the default.")
@click.option("--never", is_flag=True, help="Stop offering the call.")
@click.option("--all-projects", is_flag=True, help="Apply --always, --ask or --never to every project.")
@json_option
@with_base
@with_client
def command(
    base: KnowledgeBase,
    prepare: bool,
    answer: Path | None,
    again: bool,
    always: bool,
    ask: bool,
    never: bool,
    all_projects: bool,
    as_json: bool,
    client: Client | None,
    yes: bool,
) -> None:
    """Have a model find and word lessons, mostly in one call.

    It reads a redacted packet of your turns, the failed commands, the names of usual commands and folders, and your
    instruction files. Every citation is checked, and its lessons wait in the queue like any other. --with sends it,
    after showing the size and asking.

    \b
    Examples:
      insight-forge distill --with claude
      insight-forge distill --always
      insight-forge distill --prepare
      insight-forge distill --answer answer.json
    """
    if prepare + bool(answer) + bool(client or always) + ask + never > 1:
        raise click.UsageError("Give only one of --prepare, --answer, --with, --always, --ask and --never.")
    if always or ask or never:
        consent = _allowing(base, client) if always else Consent("never" if never else "ask")
        _record(base, consent, all_projects, as_json)
        return
    if all_projects:
        raise click.UsageError("--all-projects goes with --always, --ask or --never.")
    if answer:
        reports = [take_answer_file(base, answer)]
        tell(reports[0], quietly=as_json)
        planned(base)  # so that the next offer counts exactly what is left
    elif client is None:
        _prepare(base, planned(base, afresh=again)[0], as_json)
        return
    elif (plan := planned(base, afresh=again)[0]).packets:
        question = f"Send {plan.summary()}, through {label_of(client.name)}?"
        confirm(f"{other_vendor(base, client.name)} {question}".strip(), yes)
        reports = call(base, plan, client, quietly=as_json)
    else:
        reports = []
        (warn if as_json else say)(NOTHING_NEW)
    if as_json:
        say_json(reports)


def _allowing(base: KnowledgeBase, client: Client | None) -> Consent:
    names = [client.name] if client else clients_for(base)
    if not names:
        raise ForgeError("There is no client to allow. Install one, or set `model_command`.")
    return Consent("always", names[0], click.get_current_context().params["model"])


def _record(base: KnowledgeBase, consent: Consent, everywhere: bool, as_json: bool) -> None:
    set_consent(base, consent, everywhere=everywhere)
    if as_json:
        say_json(pick(consent, "choice", "client", "model") | {"all_projects": everywhere})
        return
    say(consent.meaning(everywhere=everywhere))
    if consent.choice == "always" and (remark := other_vendor(base, consent.client)):
        say(remark)
    if consent.choice != "ask":
        warn(f"To take this back: insight-forge distill --ask{' --all-projects' if everywhere else ''}")


def _prepare(base: KnowledgeBase, plan: DistillPlan, as_json: bool) -> None:
    packet = plan.packets[0] if plan.packets else None
    path = str(write_packet(base, packet)) if packet else None
    if as_json:
        say_json({"path": path, "tokens": packet.tokens if packet else 0, "parts": len(plan.packets)})
    elif packet and path:
        say(path)
        held = f"{plural(packet.turns, 'turn')} and {plural(packet.failures, 'failed command')}"
        say(f"About {packet.tokens:,} tokens: {held} from {plural(packet.sessions, 'session')}.")
        warn("Give it to a model, save the JSON that it returns, and run: insight-forge distill --answer FILE")
        if len(plan.packets) > 1:
            warn(f"This is the first of {len(plan.packets)} parts. Prepare the next once it is answered.")
    else:
        say(NOTHING_NEW)
