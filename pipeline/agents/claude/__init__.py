"""Claude Code."""

from __future__ import annotations

import os

from pipeline.agents.protocol import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

_OLD_SHELL = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT")
_SHELL = ("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID")


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    vendor = "Anthropic"
    home_variable = "CLAUDE_CONFIG_DIR"
    default_home = "~/.claude"
    optional_parts = ("audit", "hooks", "skill", "permissions", "call", "recorder")
    transcript_start = ""  # they have no header, so it takes what no other agent does
    shell_variables = (*_SHELL, *_OLD_SHELL)
    session_variable = "CLAUDE_CODE_SESSION_ID"
    machine_openings = (
        "<task-notification>",
        '{"task_id":',
        "<local-command-",
        "<bash-std",
        "<teammate-message",
        "Another Claude session sent a message",
        "<user-prompt-submit-hook>",
        "[Request interrupted by user",
        "Stop hook feedback:",
        "Caveat: The messages below were generated",
        "This session is being continued from a previous conversation",
        "Base directory for this skill:",
        "Tool loaded.",
        "Unknown skill: ",
        "<scheduled-task",
        "<cross-session-message",
    )
    plan_openings = ("Implement the following plan:",)
    instruction_names = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
    private_names = ("CLAUDE.local.md",)
    project_folder = ".claude"
    rules_folder = ".claude/rules"
    follows_imports = True
    records_skills = True
    definitions = (
        ("skill", ".claude/skills/{}/SKILL.md"),
        ("command", ".claude/commands/{}.md"),
        ("agent", ".claude/agents/{}.md"),
    )

    def transcript_folders(self) -> list[Path]:
        return [self.home() / "projects"]

    def transcript_file(self, path: str) -> str:
        return super().transcript_file(path) or (path if ".jsonl.superseded-" in os.path.basename(path) else "")

    def shell_variable(self) -> str:
        # The IDE extensions set CLAUDECODE in the person's own terminal too, so alone it proves nothing.
        old_client = all(map(os.environ.get, _OLD_SHELL)) and not any(map(os.isatty, (0, 1, 2)))
        return next(filter(os.environ.get, _SHELL), _OLD_SHELL[-1] if old_client else "")


CLAUDE = Claude()
