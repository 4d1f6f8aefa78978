"""The offer of a model pass: through which client, how much, and whether it may go without asking."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.agents.registry import AGENTS, having, title_of
from pipeline.caller import agent_variable
from pipeline.clients.finding import COMMAND, installed_clients
from pipeline.config import config_path, load_config
from pipeline.extras.model_pass.consent import FEWEST_TURNS, Consent, called_today, consent_of
from pipeline.extras.model_pass.size import Size, sessions_by_agent, unread_size
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import identity
from pipeline.text.literal import plural

if TYPE_CHECKING:
    from pipeline.clients.client import Client

NOTHING_NEW = "Nothing new since the last answer. `insight-forge distill --again` sends the whole history once more."
NO_CLIENT = f"With `{'` or `'.join(having('call'))}` or a `model_command`, a model would find more."


@dataclass(frozen=True)
class Offer:
    client: str
    size: Size
    remark: str = ""
    """Says so if text would go to another vendor."""
    consent: Consent | None = None
    """Set if standing consent allows this call now, at a terminal."""

    def amount(self) -> str:
        turns = plural(self.size.turns, "turn")
        if self.size.exact:
            return f"{turns}, about {self.size.tokens:,} tokens"
        return f"about {turns} and {round(self.size.tokens, -3):,} tokens"


def clients_for(base: KnowledgeBase) -> list[str]:
    """The default first: the one consented to, then `model_command`, then the one that wrote most sessions."""
    used, chosen = sessions_by_agent(base), consent_of(base).client
    names = installed_clients(base.project) + ([COMMAND] if _has_model_command(base) else [])
    return sorted(names, key=lambda name: (name != chosen, name != COMMAND, -used[name]))


def find_client(base: KnowledgeBase, name: str, model: str = "", timeout: float | None = None) -> "Client":
    from pipeline.clients.client import DEFAULT_TIMEOUT, Client

    line = load_config().model_command if name == COMMAND else ""
    return Client.find(name, base.project, timeout=timeout or DEFAULT_TIMEOUT, model=model, line=line)


def is_wanted(base: KnowledgeBase) -> bool:
    return bool(base.ledger.progress()) and consent_of(base).choice != "never"


def current_offer(base: KnowledgeBase, *, exact_if_quick: bool = False) -> Offer | None:
    """None if there is no client or no new turn, or the person has turned the offer off."""
    if not is_wanted(base) or not (clients := clients_for(base)):
        return None
    if not (size := unread_size(base, exact_if_quick=exact_if_quick)).turns:
        return None
    consent = consent_of(base)
    allowed = consent.choice == "always" and consent.client == clients[0] and not agent_variable()
    due = allowed and size.turns >= FEWEST_TURNS and not called_today(base)
    return Offer(clients[0], size, other_vendor(base, clients[0]), consent if due else None)


def other_vendor(base: KnowledgeBase, client: str) -> str:
    """A sentence on the sessions that were held with another agent than this client, if there are any."""
    others = [title_of(agent) for agent, _ in sessions_by_agent(base).most_common() if agent != client]
    if not others or client == COMMAND:
        return ""
    vendor = AGENTS[client].vendor or f"that of {title_of(client)}"
    return f"Your {' and '.join(others)} sessions would go to another vendor, {vendor}."


def _has_model_command(base: KnowledgeBase) -> bool:
    """Cached, since reading the settings takes as long as a whole run with nothing new."""
    if (stamp := identity(config_path())) is None:
        return False
    known = base.private_cache.load("model-command", tuple[tuple[int, int], bool])
    if known is None or known[0] != stamp:
        known = stamp, bool(load_config().model_command.strip())
        if base.private.is_dir():
            base.private_cache.save("model-command", known)
    return known[1]
