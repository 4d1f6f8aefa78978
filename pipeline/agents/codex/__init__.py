"""Codex."""

from __future__ import annotations

import os

from pipeline.agents.protocol import SHARED_DEFINITIONS, Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


class Codex(Agent):
    name = "codex"
    title = "Codex"
    vendor = "OpenAI"
    home_variable = "CODEX_HOME"
    default_home = "~/.codex"
    optional_parts = ("audit", "hooks", "skill", "call", "recorder")
    # The person's `!command` has the session's id, and none of these.
    shell_variables = ("CODEX_TOOL_CALL_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
    session_variable = "CODEX_THREAD_ID"
    keeps_files_open = True
    uses_powershell = True
    machine_openings = (
        "# AGENTS.md instructions",
        "<user_instructions>",
        "<environment_context>",
        "<skill>",
        "<user_shell_command>",
        "<hook_prompt",
        "<turn_aborted>",
        "<subagent_notification>",
        "<codex_delegation>",
        "<codex_internal_context",
        "<goal_context>",
        "<heartbeat>",
        "<user_action>",
        "## Code review guidelines:",
    )
    plan_openings = ("PLEASE IMPLEMENT THIS PLAN:",)
    request_headings = ("## My request for Codex:", "## My request:(?<=^## My request:)")  # a literal start is fast
    instruction_names = ("AGENTS.override.md", "AGENTS.md")
    definitions = SHARED_DEFINITIONS

    def writable_folders(self) -> list[Path]:
        from pathlib import Path

        return [self.home(), Path.home() / ".agents"]

    def transcript_folders(self) -> list[Path]:
        return [self.home() / "sessions", self.home() / "archived_sessions"]

    def recognizes(self, file: str, start: str) -> bool:
        from pipeline.agents.codex.rows import holds_a_rollout

        return os.path.basename(file).startswith("rollout-") or holds_a_rollout(file)


CODEX = Codex()
