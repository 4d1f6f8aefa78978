"""Which instruction files Copilot CLI loads."""

import re
from pathlib import Path

from pipeline.agents.copilot import COPILOT
from pipeline.agents.named_files import NamedFiles
from pipeline.instructions.loading import SHARED_NAME, InstructionFile, existing, rule_files
from pipeline.project import Project

_APPLIES_TO_ALL = re.compile(r"""^applyTo\s*:\s*["']?\*\*(?:/\*)?["']?\s*$""", re.MULTILINE)


class _ForPaths(InstructionFile):
    @property
    def scoped(self) -> bool:
        front_matter = self.outline.front_matter
        return "applyTo" in front_matter and not _APPLIES_TO_ALL.search(front_matter)


class _Instructions(NamedFiles):
    def names(self, project: Project) -> tuple[str, ...]:
        return SHARED_NAME, *COPILOT.instruction_names, "CLAUDE.md", "GEMINI.md"

    def others(self, project: Project) -> list[InstructionFile]:
        folders = (COPILOT.home() / "instructions", project.root / COPILOT.rules_folder)
        paths = [path for folder in folders for path in rule_files(folder) if path.name.endswith(".instructions.md")]
        own: list[InstructionFile] = [_ForPaths(file.path, file.text) for file in existing(paths)]
        return super().others(project) + own + existing(rule_files(project.root / ".claude/rules"))

    def global_target(self) -> Path:
        return COPILOT.home() / "copilot-instructions.md"


PART = _Instructions(COPILOT)
