"""Which instruction files OpenCode loads."""

import os
from contextlib import suppress
from pathlib import Path

from pipeline.agents.named_files import NamedFiles
from pipeline.agents.opencode import OPENCODE
from pipeline.agents.settings_files import commented_json, read_settings, strings
from pipeline.instructions.loading import SHARED_NAME, InstructionFile, existing
from pipeline.project import Project


class _Instructions(NamedFiles):
    takes_first = True

    def names(self, project: Project) -> tuple[str, ...]:
        return (SHARED_NAME, "CLAUDE.md") if _falls_back() else (SHARED_NAME,)

    def others(self, project: Project) -> list[InstructionFile]:
        """The setting `instructions` lists further files of the project."""
        settings = (read_settings(project.root / name, commented_json) for name in ("opencode.json", "opencode.jsonc"))
        listed: list[Path] = []
        for glob in (glob for layer in settings for glob in strings(layer.get("instructions"))):
            if glob.isprintable() and glob.endswith((".md", ".mdc")) and ".." not in glob:
                with suppress(ValueError, NotImplementedError):  # an absolute or malformed pattern
                    listed += sorted(project.root.glob(glob))
        return existing([self.global_target(), *listed])

    def global_target(self) -> Path:
        own, fallback = OPENCODE.settings_folder() / SHARED_NAME, Path.home() / ".claude/CLAUDE.md"
        return fallback if not own.is_file() and fallback.is_file() and _falls_back() else own


def _falls_back() -> bool:
    """Before version 2, it reads Claude Code's files where it has none of its own."""
    if any(map(os.environ.get, ("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT"))):
        return False
    from pipeline.agents.opencode import database

    with suppress(OSError):
        return not any(database.is_second_generation(str(p)) for p in OPENCODE.transcript_folders() if p.is_file())
    return False


PART = _Instructions(OPENCODE)
