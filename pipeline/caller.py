"""Whether an agent or the person started this process, judged by the variables that agents give their shells.

An agent could unset them, so this prevents accidents and no more.
"""

import os

from pipeline.agents.registry import AGENTS, OTHER_SHELL_VARIABLES

_SESSION = [agent.session_variable for agent in AGENTS.values() if agent.session_variable]
AGENT_VARIABLES = frozenset(_SESSION).union(OTHER_SHELL_VARIABLES, *(a.shell_variables for a in AGENTS.values()))


def agent_variable() -> str:
    """The variable which shows that this is an agent's shell; empty in the person's terminal and scripts."""
    shown = [agent.shell_variable() for agent in AGENTS.values()] + list(filter(os.environ.get, OTHER_SHELL_VARIABLES))
    return next(filter(None, shown), "")


def calling_session() -> str:
    """The session that this command runs in, if there is one and it says so."""
    return next(filter(None, map(os.environ.get, _SESSION)), "")
