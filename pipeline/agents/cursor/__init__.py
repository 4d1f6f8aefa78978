"""Cursor, both the editor and its CLI."""

from __future__ import annotations

from pipeline.agents.protocol import SHARED_DEFINITIONS, Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


class Cursor(Agent):
    name = "cursor"
    title = "Cursor"
    home_variable = "CURSOR_DATA_DIR"
    default_home = "~/.cursor"
    optional_parts = ("audit",)
    transcript_start = r'\{\s*"role":\s*"\w+",\s*"message"'
    shell_variables = ("CURSOR_AGENT",)
    private_names = (".cursor/rules/personal.local.mdc",)
    project_folder = rules_folder = ".cursor/rules"
    definitions = SHARED_DEFINITIONS

    def transcript_folders(self) -> list[Path]:
        from pathlib import Path

        # The variable moves only the CLI's transcripts.
        return list(dict.fromkeys(home / "projects" for home in (self.home(), Path(self.default_home).expanduser())))

    def searches(self, subfolder: tuple[str, ...]) -> bool:
        return subfolder[1:2] in ((), ("agent-transcripts",))


CURSOR = Cursor()
