"""The model pass at the command line: the offer that `run` and `queue` end with, and the call."""

import sys
from typing import TYPE_CHECKING

from insight_forge_tui.cli.output import say, warn
from pipeline.agents.registry import AGENTS
from pipeline.caller import agent_variable
from pipeline.clients.finding import label_of
from pipeline.errors import ForgeError, explain
from pipeline.extras.model_pass.offer import (
    NO_CLIENT,
    Offer,
    clients_for,
    current_offer,
    find_client,
    is_wanted,
    other_vendor,
)
from pipeline.extras.model_pass.size import unread_size
from pipeline.store.base import KnowledgeBase

if TYPE_CHECKING:
    from pipeline.clients.client import Client
    from pipeline.stages.distill.steps import DistillPlan, Report


def end_with_offer(base: KnowledgeBase, *, may_send: bool = False, mention_clients: bool = False) -> None:
    """With `may_send`, standing consent is acted on. Nothing that goes wrong here fails the command."""
    try:
        if agent_variable():
            _offer_to_agent(base)
        elif (offer := current_offer(base)) is None:
            if mention_clients and is_wanted(base) and not clients_for(base):
                warn(NO_CLIENT)
        elif not (may_send and sys.stdin.isatty() and sys.stderr.isatty() and _send_unasked(base, offer)):
            _say(offer, f"--with {offer.client}")
    except (ForgeError, OSError) as error:
        warn(explain(error))


def call(base: KnowledgeBase, plan: "DistillPlan", client: "Client", *, quietly: bool = False) -> list["Report"]:
    from pipeline.extras.model_pass.sending import send

    warn(f"Sending {plan.summary()}, through {label_of(client.name)}. This can take a few minutes; ctrl+c stops it.")
    reports = send(base, plan, client, lambda report: tell(report, quietly=quietly))
    warn(client.cost())
    return reports


def tell(report: "Report", *, quietly: bool) -> None:
    for problem in report.problems:
        warn(problem)
    if not quietly:
        say(report.summary())


def _say(offer: Offer, how: str) -> None:
    sentences = [f"A model would find more in {offer.amount()}.", offer.remark, f"Next: insight-forge distill {how}"]
    warn(" ".join(filter(None, sentences)))


def _offer_to_agent(base: KnowledgeBase) -> None:
    """The agent that runs the skill answers the packet itself, so it needs no client."""
    if is_wanted(base) and (size := unread_size(base)).turns:
        agent = next((name for name, agent in AGENTS.items() if agent.shell_variable()), "")
        _say(Offer(agent, size, other_vendor(base, agent) if agent else ""), "--prepare")


def _send_unasked(base: KnowledgeBase, offer: Offer) -> bool:
    if offer.consent is None:
        return False
    from pipeline.extras.model_pass.sending import claim_daily_call
    from pipeline.stages.propose.patches import publish

    client = find_client(base, offer.client, offer.consent.model)
    if (plan := claim_daily_call(base)) is None:
        return False
    warn("You have allowed a daily model pass; `insight-forge distill --ask` withdraws that.")
    call(base, plan, client)
    publish(base)
    return True
