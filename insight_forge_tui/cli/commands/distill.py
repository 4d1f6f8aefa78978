from pathlib import Path

import click

from insight_forge_tui.cli.asking import with_client
from insight_forge_tui.cli.options import confirm, json_option, with_base
from insight_forge_tui.cli.output import say, say_json, warn
from pipeline.clients.client import Client
from pipeline.stages.distill.steps import (
    DistillPlan,
    Report,
    distill_with,
    plan_distill,
    take_answer_file,
    write_packet,
)
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import plural

_NOTHING_NEW = "Nothing new since the last answer. --again sends the whole history once more."


@click.command("distill")
@click.option("--prepare", is_flag=True, help="Write the packet and print its path and size. This is the default.")
@click.option("--answer", type=click.Path(path_type=Path), metavar="FILE", help="Check and stage a model's answer.")
@click.option("--again", is_flag=True, help="Include what earlier answers have covered.")
@json_option
@with_base
@with_client
def command(
    base: KnowledgeBase,
    prepare: bool,
    answer: Path | None,
    again: bool,
    as_json: bool,
    client: Client | None,
    yes: bool,
) -> None:
    """Have a model find and word lessons, in one call for most projects.

    It reads a redacted packet of your turns and the failed commands. Every citation is checked, and its lessons wait
    in the queue like any other. Only --with sends anything, after showing the size and asking.

    \b
    Examples:
      insight-forge distill --with claude
      insight-forge distill --prepare
      insight-forge distill --answer answer.json
    """
    if prepare + bool(answer) + bool(client) > 1:
        raise click.UsageError("Give only one of --prepare, --answer and --with.")

    def tell(report: Report) -> None:
        for problem in report.problems:
            warn(problem)
        if not as_json:
            say(report.summary())

    if answer:
        reports = [take_answer_file(base, answer)]
        tell(reports[0])
    elif client is None:
        _prepare(base, plan_distill(base, afresh=again), as_json)
        return
    elif (plan := plan_distill(base, afresh=again)).packets:
        confirm(f"Send {plan.summary()}, through {client.name}?", yes)
        warn(f"Sending {plan.summary()}, through {client.name}. This can take a few minutes.")
        reports = distill_with(base, plan, client, tell)
    else:
        reports = []
        (warn if as_json else say)(_NOTHING_NEW)
    if as_json:
        say_json(reports)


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
        say(_NOTHING_NEW)
