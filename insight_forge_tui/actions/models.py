"""Distill and council: the only actions that call a model. Each shows the size and asks first."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import TYPE_CHECKING

from insight_forge_tui.backend import Backend
from insight_forge_tui.drawing.lesson import draw_rule
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.messages import Changed, ConfirmationRequested, JobRequested, Preview, ProblemFound, Progressed
from pipeline.agents.registry import having
from pipeline.clients.client import Client, installed_clients
from pipeline.errors import ForgeError
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Entry

if TYPE_CHECKING:
    from pipeline.stages.distill.steps import DistillPlan, Report

_JOB = "model"
_NO_CLIENT = f"There is no `{'` or `'.join(having('call'))}` to ask here."


def distill(backend: Backend) -> None:
    @cache
    def planned() -> "DistillPlan":
        from pipeline.stages.distill.steps import plan_distill

        if not backend.base.state.sessions:
            raise ForgeError("No session has been read yet, so there is nothing to distill.")
        return plan_distill(backend.base)

    def send(base: KnowledgeBase, client: Client) -> str:
        from pipeline.stages.distill.steps import distill_with

        def on_part(report: "Report") -> None:
            backend.post(Changed(report.summary()))
            if problems := report.problems:
                more = f" And {len(problems) - 2} more." if len(problems) > 2 else ""
                backend.post(ProblemFound(" ".join(problems[:2]) + more))

        return " ".join(report.summary() for report in distill_with(base, planned(), client, on_part))

    def prepare(name: str) -> Preview:
        if not (plan := planned()).packets:
            again = "`insight-forge distill --again` sends the whole history once more."
            return Preview(lambda page: page.text(f"Nothing is new since the last answer. {again}"))

        def write(page: Page) -> None:
            page.text("A model reads your turns and the failed commands, and finds and words the lessons in them.")
            page.gap()
            page.fields({"Sends": [(plan.summary(), "strong")], "Through": _through(name)}, 9)
            page.gap()
            if name:
                page.text("Secrets are redacted. Every citation is checked, and its lessons join the queue.", "muted")
            else:
                page.warning(f"{_NO_CLIENT} `insight-forge distill --prepare` writes a packet for any model.")

        return Preview(write, "Send", _calling(backend, name, "Distilling", send) if name else None)

    _ask(backend, "Distill", prepare)


def council(backend: Backend, entry: Entry) -> None:
    def prepare(name: str) -> Preview:
        from pipeline.extras.council.prompts import ATTACKERS
        from pipeline.extras.council.steps import REST_DAYS, hold_council, plan_council, write_prompts

        try:
            planned, recent = plan_council(backend.base, entry.id, resume=bool(name)), False
        except ForgeError:
            planned, recent = plan_council(backend.base, entry.id, force=True), True

        def hold(base: KnowledgeBase, client: Client) -> str:
            answers = count(len(ATTACKERS) - len(planned.waiting) + 1)

            def on_attack(_: str) -> None:
                backend.post(Progressed(_JOB, f"Council: {next(answers)} of {len(ATTACKERS)} attacks in…"))

            return f"Council on {entry.id}: {hold_council(base, planned, client, on_attack).headline}"

        def save_prompts(base: KnowledgeBase) -> str:
            return f"Wrote six prompts to {backend.label(write_prompts(base, planned))}; see README.md there."

        def write(page: Page) -> None:
            draw_rule(page, entry.rule)
            page.text("Five attackers and a prosecutor examine it. Their verdict changes nothing.", "muted")
            page.gap()
            if name:
                page.fields({"Sends": [(planned.summary(), "strong")], "Through": _through(name)}, 9)
            else:
                page.text(f"{_NO_CLIENT} The prompts can be written out for any model.")
            if recent:
                page.gap()
                page.warning(f"{entry.id} has had a council in the last {REST_DAYS} days.")

        if name:
            return Preview(write, "Send anyway" if recent else "Send", _calling(backend, name, "Council", hold))
        return Preview(write, "Write the prompts", lambda: backend.post(JobRequested("Writing…", save_prompts)))

    _ask(backend, f"Council on {entry.id}", prepare)


def offer_to_stop(backend: Backend, verb: str, then: Callable[[], object]) -> None:
    text = "A model is still answering. If you stop it, what has already arrived is kept."
    backend.post(ConfirmationRequested("Stop the call?", lambda _: Preview(lambda page: page.text(text), verb, then)))


def _ask(backend: Backend, title: str, prepare: Callable[[str], Preview]) -> None:
    if backend.client:
        offer_to_stop(backend, "Stop it", backend.client.stop.set)
        return
    used = Counter(str(session.agent) for session in backend.lists.state.sessions.values())
    # In the demo, the clients would find no login: their homes are temporary.
    clients = [] if backend.demo else installed_clients(backend.base.project)
    backend.post(ConfirmationRequested(title, prepare, sorted(clients, key=lambda name: -used[name])))


def _through(name: str) -> str:
    return name and f"your own `{name}`, on your account"


def _calling(
    backend: Backend, name: str, activity: str, work: Callable[[KnowledgeBase, Client], str]
) -> Callable[[], None]:
    client = Client.find(name, backend.base.project)

    def call(base: KnowledgeBase) -> str:
        with backend.client_lock:
            try:
                return work(base, client)
            except ForgeError as error:
                if client.stop.is_set():
                    return str(error)
                raise
            finally:
                backend.client = None

    def start() -> None:
        backend.client = client
        backend.post(JobRequested(f"{activity} through {name}…", call, _JOB))

    return start
