"""Makes the call, once, and loses nothing that was paid for."""

from collections.abc import Callable

from pipeline import clock
from pipeline.clients.client import Client
from pipeline.errors import ForgeError, explain
from pipeline.extras.model_pass.consent import FEWEST_TURNS, called_today, note_call
from pipeline.extras.model_pass.size import planned
from pipeline.stages.distill.steps import DistillPlan, Report, distill_with
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import write_whole
from pipeline.text.invisible import without_invisible
from pipeline.text.redact import redact


def claim_daily_call(base: KnowledgeBase) -> DistillPlan | None:
    """The one call that standing consent allows, unless it proves too small or another process has just made it."""
    plan, size = planned(base)
    with base.locked():
        if size.turns < FEWEST_TURNS or called_today(base):
            return None
        note_call(base)
    return plan.first_call()


def send(base: KnowledgeBase, plan: DistillPlan, client: Client, on_part: Callable[[Report], object]) -> list[Report]:
    """A failure says what was spent, and where an answer that could not be used is kept."""
    forgotten, taken = len(base.state.forgotten), []

    def took(report: Report) -> None:
        taken.append(report)
        on_part(report)

    with base.locked():
        note_call(base)
    try:
        distill_with(base, plan, client, took)
    except (ForgeError, OSError) as error:
        said = [explain(error)]
        unused = [exchange.answer for exchange in client.exchanges[len(taken) :] if exchange.answer.strip()]
        if unused and len(base.state.forgotten) == forgotten:
            path = base.path(f"distill/answer-{clock.stamp().replace(':', '')}.txt")
            write_whole(path, redact(without_invisible(unused[-1])).encode(errors="replace"))
            said.append(f"The answer is kept in {path}; `distill --answer` takes it once it is corrected.")
        if any(exchange.tokens for exchange in client.exchanges):
            said.append(client.cost())
        raise ForgeError(" ".join(said)) from None
    planned(base)  # or the next offer, being an estimate, could count turns that no packet would hold
    return taken
