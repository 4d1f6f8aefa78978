"""The model pass in the app: the offer, the preview, consent, the call and what came of it."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from insight_forge_tui.backend import Backend, describe_failure
from insight_forge_tui.drawing.lines import safe, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.messages import (
    BannerChanged,
    Changed,
    ConfirmationRequested,
    Preview,
    ProblemFound,
    VerdictRequested,
)
from pipeline.clients.finding import label_of
from pipeline.errors import ForgeError
from pipeline.extras.model_pass.consent import Consent, set_consent
from pipeline.extras.model_pass.offer import (
    NO_CLIENT,
    NOTHING_NEW,
    Offer,
    clients_for,
    current_offer,
    find_client,
    is_wanted,
    other_vendor,
)
from pipeline.extras.model_pass.size import planned, unread_size
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import plural

if TYPE_CHECKING:
    from pipeline.clients.client import Client
    from pipeline.stages.distill.steps import DistillPlan, Report

_STORED = "a stored answer"


def show_offer(backend: Backend, *, may_send: bool = False, mention_clients: bool = False) -> None:
    """Runs in a thread, after transcripts were read. With `may_send`, standing consent is acted on."""
    base = backend.base
    if backend.client or backend.offer_put_off:
        return
    if backend.demo:
        if (size := unread_size(base, exact_if_quick=True)).turns:
            _post_offer(backend, Offer(_STORED, size, "In this demo the answer is stored, and nothing is sent."))
    elif offer := current_offer(base, exact_if_quick=True):
        if not (may_send and _send_unasked(backend, offer)):
            _post_offer(backend, offer)
    elif mention_clients and is_wanted(base) and not clients_for(base):
        backend.post(BannerChanged(with_code(NO_CLIENT, "muted")))


def distill(backend: Backend, *, always: bool = False) -> None:
    """Show what would be sent, and ask. With `always`, a yes also gives standing consent."""
    from insight_forge_tui.actions.models import ask_before_calling, through

    plan_once = cache(lambda: _plan(backend))

    def prepare(name: str) -> Preview:
        if not (plan := plan_once()).packets:
            return Preview(lambda page: page.text(NOTHING_NEW))
        consent = Consent("always", name) if always else None
        remark = other_vendor(backend.base, name) if name else ""

        def write(page: Page) -> None:
            page.text("A model reads what you typed, failed commands, names of usual work and your instruction files.")
            page.gap()
            route = "nothing: the demo has a stored answer" if backend.demo else through(name)
            page.fields({"Sends": [(plan.summary(), "strong")], "Through": route}, 9)
            page.gap()
            if not (name or backend.demo):
                page.warning(f"{NO_CLIENT} `insight-forge distill --prepare` writes a packet for any model.")
                return
            for warning in filter(None, [remark, consent.meaning() if consent else ""]):
                page.warning(warning)
                page.gap()
            page.text("Secrets are redacted. Every quote in the answer is checked, and only you can accept.", "muted")

        if backend.demo:
            from insight_forge_tui.demo.stored import StoredClient

            return Preview(write, "Use the stored answer", _call(backend, plan, StoredClient(_STORED, [], [])))
        if not name:
            return Preview(write)
        verb = "Allow, and send now" if always else "Send"
        return Preview(write, verb, _call(backend, plan, find_client(backend.base, name), consent))

    ask_before_calling(backend, "Distill", prepare)


def preview(backend: Backend) -> None:
    def prepare(_: str) -> Preview:
        from pipeline.stages.distill.packet import FENCE

        if not (packets := _plan(backend).packets):
            return Preview(lambda page: page.text(NOTHING_NEW))

        def write(page: Page) -> None:
            page.text("`space` and `b` turn the pages.", "muted")
            for number, packet in enumerate(packets, 1):
                # The person's own text comes first here, since that is what they want to check.
                task, _, rest = packet.text.partition(f"\n{FENCE}\n")
                record, _, schema = rest.rpartition(f"\n{FENCE}\n")
                call = f"call {number} of {len(packets)}" if len(packets) > 1 else ""
                for title, text in (("From your project", record), ("What the model is asked", task + schema)):
                    page.heading(title, call)
                    for line in text.strip().splitlines():
                        page.text([(safe(line), "strong" if line.startswith("#") else "")])

        return Preview(write)

    backend.post(ConfirmationRequested("What would be sent", prepare))


def show_dropped(backend: Backend, problems: list[str]) -> None:
    def write(page: Page) -> None:
        for problem in problems:
            page.warning(problem)

    backend.post(ConfirmationRequested("What the checks found", lambda _: Preview(write)))


def offer_to_undo(backend: Backend) -> None:
    """The key may have been meant for a verdict from before the answer arrived, so this asks."""
    from pipeline.stages.review.apply import undo

    text = "The latest change is the model's answer. To have it again would take another call: `distill --again`."

    def take_back() -> None:
        backend.post(VerdictRequested(undo, lambda _: backend.post(BannerChanged())))

    asked = Preview(lambda page: page.text(text), "Take it back", take_back)
    backend.post(ConfirmationRequested("Undo the answer?", lambda _: asked))


def turn_off(backend: Backend) -> None:
    """Runs in a thread."""
    set_consent(backend.base, never := Consent("never"))
    backend.post(BannerChanged())
    backend.post(Changed(f"{never.meaning()} `distill --ask` undoes that."))


def _post_offer(backend: Backend, offer: Offer) -> None:
    route = "" if backend.demo else f", through {label_of(offer.client)}"
    text = [("A model can find more lessons: ", "strong"), (f"{offer.amount()}{route}. ", "")]
    keys = {"distill": "Distill", "preview": "What is sent", "always": "Always", "later": "Later", "never": "Never"}
    if backend.demo:
        del keys["always"], keys["never"]
    backend.post(BannerChanged([*text, (offer.remark, "warn")], keys))


def _plan(backend: Backend) -> "DistillPlan":
    if not backend.base.state.sessions:
        raise ForgeError("No session has been read yet, so there is nothing to distill.")
    return planned(backend.base)[0]


def _send_unasked(backend: Backend, offer: Offer) -> bool:
    if offer.consent is None:
        return False
    from pipeline.extras.model_pass.sending import claim_daily_call

    client = find_client(backend.base, offer.client, offer.consent.model)
    if plan := claim_daily_call(backend.base):
        backend.post(Changed("You have allowed this daily call; `distill --ask` withdraws that."))
        _call(backend, plan, client)()
    return plan is not None


def _call(
    backend: Backend, plan: "DistillPlan", client: "Client", consent: Consent | None = None
) -> Callable[[], None]:
    """Returns what starts the call."""
    from insight_forge_tui.actions.models import calling
    from pipeline.extras.model_pass.sending import send

    def work(base: KnowledgeBase) -> str:
        reading = [(f"{label_of(client.name)} is reading {plan.summary()}. ", ""), ("You can review on.", "muted")]
        backend.post(BannerChanged(reading, {"distill": "Stop"}))
        try:
            if consent:
                set_consent(base, consent)
            reports = send(base, plan, client, lambda _: backend.post(Changed()))
        except Exception as error:
            cause = describe_failure(error)
            text = [("" if client.stop.is_set() else "▲ ", "warn"), *with_code(cause, "warn")]
            backend.post(BannerChanged(text, {"distill": "Try again", "later": "Close"}))
            if not isinstance(error, ForgeError):
                backend.post(ProblemFound(cause, failed=True))
            return "The call was stopped." if client.stop.is_set() else "The call failed; Staging says why."
        backend.post(_result(reports, client))
        return "The answer is in."

    return calling(backend, client, work)


def _result(reports: list["Report"], client: "Client") -> BannerChanged:
    problems = [problem for report in reports for problem in report.problems]
    keys = {"first": "Top of the queue"}
    if any(report.conflicts for report in reports):
        keys["conflicts"] = "Conflicts"
    if any(report.findings for report in reports):
        keys["audit"] = "Findings"
    if problems:
        keys["preview"] = plural(len(problems), "remark")
    text = [("✓ ", "good"), (" ".join(report.summary() for report in reports), ""), (f" {client.cost()}", "muted")]
    return BannerChanged(text, keys | {"later": "Close"}, problems)
