"""GitHub Copilot CLI."""

from __future__ import annotations

from pipeline.agents.protocol import SHARED_DEFINITIONS, Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    home_variable = "COPILOT_HOME"
    default_home = "~/.copilot"
    transcript_start = r'\{[^\n]*"type":\s*"session\.start"'
    shell_variables = ("COPILOT_CLI",)
    session_variable = "COPILOT_AGENT_SESSION_ID"
    machine_openings = ("<system_notification>", "<skill-context ")
    instruction_names = (".github/copilot-instructions.md",)
    rules_folder = ".github/instructions"
    follows_imports = True
    records_skills = True
    definitions = SHARED_DEFINITIONS

    def transcript_folders(self) -> list[Path]:
        return [self.home() / "session-state"]

    def searches(self, subfolder: tuple[str, ...]) -> bool:
        return len(subfolder) == 1


COPILOT = Copilot()
