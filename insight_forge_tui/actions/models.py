"""What all calls to a model share, and the council. Each call shows its size and asks first."""

import threading
import time
from collections.abc import Callable
from itertools import count

from insight_forge_tui.backend import Backend
from insight_forge_tui.drawing.lesson import draw_rule
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.messages import Changed, ConfirmationRequested, JobRequested, Preview, ProblemFound, Progressed
from pipeline.agents.registry import having
from pipeline.clients.client import Client
from pipeline.clients.finding import COMMAND, label_of
from pipeline.errors import ForgeError
from pipeline.extras.model_pass.offer import clients_for, find_client
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Entry

_JOB = "model"
_NO_CLIENT = f"There is no `{'` or `'.join(having('call'))}` to ask here."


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
                backend.post(Changed(f"Council: {next(answers)} of {len(ATTACKERS)} attacks in…"))

            return f"Council on {entry.id}: {hold_council(base, planned, client, on_attack).headline}"

        def save_prompts(base: KnowledgeBase) -> str:
            return f"Wrote six prompts to {backend.label(write_prompts(base, planned))}; see README.md there."

        def write(page: Page) -> None:
            draw_rule(page, entry.rule)
            page.text("Five attackers and a prosecutor examine it. Their verdict changes nothing.", "muted")
            page.gap()
            if name:
                page.fields({"Sends": [(planned.summary(), "strong")], "Through": through(name)}, 9)
            else:
                page.text(f"{_NO_CLIENT} The prompts can be written out for any model.")
            if recent:
                page.gap()
                page.warning(f"{entry.id} has had a council in the last {REST_DAYS} days.")

        if name:
            client = find_client(backend.base, name)
            start = calling(backend, client, lambda base: hold(base, client))
            return Preview(write, "Send anyway" if recent else "Send", start)
        return Preview(write, "Write the prompts", lambda: backend.post(JobRequested("Writing…", save_prompts)))

    ask_before_calling(backend, f"Council on {entry.id}", prepare)


def offer_to_stop(backend: Backend, verb: str, then: Callable[[], object]) -> None:
    text = "A model is still answering. If you stop it, what has already arrived is kept."
    backend.post(ConfirmationRequested("Stop the call?", lambda _: Preview(lambda page: page.text(text), verb, then)))


def ask_before_calling(backend: Backend, title: str, prepare: Callable[[str], Preview]) -> None:
    if backend.client:
        offer_to_stop(backend, "Stop it", backend.client.stop.set)
        return
    try:
        clients = [] if backend.demo else clients_for(backend.base)
    except ForgeError as error:
        backend.post(ProblemFound(str(error)))
    else:
        backend.post(ConfirmationRequested(title, prepare, clients))


def through(name: str) -> str:
    return "your `model_command`" if name == COMMAND else name and f"your own `{name}`, on your account"


def calling(backend: Backend, client: Client, work: Callable[[KnowledgeBase], str]) -> Callable[[], None]:
    """Returns what starts the work, from any thread. The status line shows how long it has taken."""
    name, ended = label_of(client.name), threading.Event()

    def tick() -> None:
        began = time.monotonic()
        while not ended.wait(1):
            minutes, seconds = divmod(round(time.monotonic() - began), 60)
            backend.post(Progressed(_JOB, f"{name} {minutes}:{seconds:02}"))

    def call(base: KnowledgeBase) -> str:
        with backend.client_lock:
            (timer := threading.Thread(target=tick, daemon=True)).start()
            try:
                return work(base)
            except ForgeError as error:
                if client.stop.is_set():
                    return str(error)
                raise
            finally:
                ended.set()
                timer.join()
                backend.client = None

    def start() -> None:
        if backend.client is None:  # standing consent may have begun a call while the dialog was open
            backend.client = client
            backend.post(JobRequested(f"{name} 0:00", call, _JOB))

    return start
