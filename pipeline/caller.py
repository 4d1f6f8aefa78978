"""Whether an agent or the person started this process, judged by the variables that agents give their shells.

An agent could unset them, so this prevents accidents and no more.
"""

import os

_CLAUDE_SHELL = ("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID")
_OLD_CLAUDE_SHELL = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT")
_CODEX_SHELL = ("CODEX_TOOL_CALL_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
_OTHER_SHELLS = ("AI_AGENT", "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE", "COPILOT_CLI", "PI_CODING_AGENT")
_SESSION = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
AGENT_VARIABLES = frozenset({*_CLAUDE_SHELL, *_OLD_CLAUDE_SHELL, *_CODEX_SHELL, *_OTHER_SHELLS, *_SESSION})


def agent_variable() -> str:
    """The variable which shows that this is an agent's shell; empty in the person's terminal and scripts."""
    return _claude_variable() or _codex_variable() or _first_set(_OTHER_SHELLS)


def calling_session() -> str:
    """The session that this command runs in, if there is one and it says so."""
    return os.environ.get(_first_set(_SESSION), "")


def _claude_variable() -> str:
    # The IDE extensions set CLAUDECODE in the person's own terminal too, so alone it proves nothing.
    old_client = all(map(os.environ.get, _OLD_CLAUDE_SHELL)) and not any(map(os.isatty, (0, 1, 2)))
    return _first_set(_CLAUDE_SHELL) or (_OLD_CLAUDE_SHELL[-1] if old_client else "")


def _codex_variable() -> str:
    # The person's `!command` has the session's id, and none of these.
    return _first_set(_CODEX_SHELL)


def _first_set(names: tuple[str, ...]) -> str:
    return next((name for name in names if os.environ.get(name)), "")
