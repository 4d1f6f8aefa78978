"""Separates what the person typed from what a client wrapped around it."""

import re

from pipeline.agents.registry import AGENTS
from pipeline.store.events import PASTE, TurnKind

# One client can import another's sessions, so every agent's wrappings count in every transcript.
_GENERATED = tuple(opening for agent in AGENTS.values() for opening in agent.machine_openings)
_PLANS = tuple(opening for agent in AGENTS.values() for opening in agent.plan_openings)
_PLAN_FEEDBACK = "User feedback on this plan:"
_WRAPPED = re.compile(r"<(system[-_]reminder|system[-_]instruction|ide_\w+)>(?>(?:[^<]++|<(?!/\1>))*)(?:</\1>|\Z)")
_PASTED = re.compile(r'\s{0,9}<pasted_content id="(\w+)">.*?(?:</pasted_content(?: id="\1")?>\s*|\Z)', re.DOTALL)
_IDE_REQUESTS = [re.compile(heading, re.MULTILINE) for agent in AGENTS.values() for heading in agent.request_headings]
_SCHEDULED_JOB = re.compile(r"Automation: .*\nAutomation ID: ")


def typed_words(text: str) -> tuple[TurnKind | None, str]:
    """The person's part of a message, or "". The kind is given when the wrapping reveals it."""
    if "<" in text:
        text = _WRAPPED.sub("", text)
    if "<pasted_content" in text:
        text = _PASTED.sub(f"\n{PASTE}\n", text)
    text = text.strip()
    if text.startswith(_GENERATED) or _SCHEDULED_JOB.match(text):
        return None, ""
    if text.startswith("<command-"):
        name = _between(text, "command-name") or _between(text, "command-message")
        return "slash", f"/{name.lstrip('/')} {_between(text, 'command-args')}".strip()
    if text.startswith("<bash-input>"):
        return "shell", "!" + _between(text, "bash-input")
    if is_plan(text):
        return "comment", text.rpartition(_PLAN_FEEDBACK)[2].strip() if _PLAN_FEEDBACK in text else ""
    for heading in _IDE_REQUESTS:
        text = heading.split(text)[-1]
    return None, text.strip()


def is_plan(text: str) -> bool:
    """An agent's own plan, handed back to it as a prompt once the person approved it."""
    return text.startswith(_PLANS)


def plan_title(plan: str) -> str:
    lines = (line.strip("# ") for line in plan[:2000].splitlines() if not is_plan(line))
    return next((line for line in lines if line), "")


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()
