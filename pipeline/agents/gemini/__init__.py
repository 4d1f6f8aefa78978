"""Gemini CLI."""

from __future__ import annotations

import os

from pipeline.agents.protocol import SHARED_DEFINITIONS, Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    home_variable = "GEMINI_CLI_HOME"
    default_home = "~"
    optional_parts = ("audit",)
    transcript_start = r'\{\s*"sessionId":\s*"[^"]*",\s*"projectHash"'
    shell_variables = ("GEMINI_CLI",)
    machine_openings = ("<session_context>", "<loaded_context>", "<state_snapshot>")
    instruction_names = ("GEMINI.md",)
    follows_imports = True
    records_skills = True
    definitions = SHARED_DEFINITIONS

    def home(self) -> Path:
        return super().home() / ".gemini"

    def transcript_folders(self) -> list[Path]:
        sandboxed = self.home().parent / ".cache/.gemini/tmp"  # under the sandbox of macOS
        return [self.home() / "tmp", *([sandboxed] if os.path.isdir(sandboxed) else [])]

    def searches(self, subfolder: tuple[str, ...]) -> bool:
        return subfolder[1:2] in ((), ("chats",))

    def recognizes(self, file: str, start: str) -> bool:
        """A second client deletes the file of a session that has no prompt yet, which then goes on with no header."""
        from pathlib import Path

        named = "chats" in file and Path(file).match("chats/session-*-*-*T*.jsonl")
        return named or super().recognizes(file, start)

    def transcript_file(self, path: str) -> str:
        older = path.endswith(".json") and os.path.basename(path).startswith("session-")
        return path if older or path.endswith(".jsonl") else ""


GEMINI = Gemini()
