"""The agents that we know."""

from pipeline.agents.claude import CLAUDE
from pipeline.agents.codex import CODEX
from pipeline.agents.copilot import COPILOT
from pipeline.agents.cursor import CURSOR
from pipeline.agents.gemini import GEMINI
from pipeline.agents.opencode import OPENCODE
from pipeline.agents.pi import PI
from pipeline.agents.protocol import Agent

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (CLAUDE, CODEX, CURSOR, OPENCODE, GEMINI, COPILOT, PI)}
"""A file given to `--from` is offered to the last one first."""
DEFAULT = CLAUDE.name
"""Assumed where nothing shows which agent is in use."""
OTHER_SHELL_VARIABLES = ("AI_AGENT",)
"""These mark the shells of agents that have no package."""


def having(part: str) -> list[str]:
    """The names of the agents with this optional part."""
    return [name for name, agent in AGENTS.items() if part in agent.optional_parts]


def title_of(name: str) -> str:
    """A record that a later version wrote may name an agent that is not here."""
    return AGENTS[name].title if name in AGENTS else name
