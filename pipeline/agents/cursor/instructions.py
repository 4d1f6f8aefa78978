"""Which instruction files Cursor loads."""

import re
from pathlib import Path

from pipeline.agents.cursor import CURSOR
from pipeline.agents.named_files import NamedFiles
from pipeline.instructions.loading import SHARED_NAME, InstructionFile, existing, rule_files
from pipeline.project import Project

_ALWAYS = re.compile(r"^alwaysApply\s*:\s*true\b", re.MULTILINE)


class _Rule(InstructionFile):
    @property
    def scoped(self) -> bool:
        return not _ALWAYS.search(self.outline.front_matter)


class _Instructions(NamedFiles):
    def names(self, project: Project) -> tuple[str, ...]:
        """Only the CLI is known to read CLAUDE.md, so a rule there may not reach the editor."""
        return (SHARED_NAME,)

    def others(self, project: Project) -> list[InstructionFile]:
        return [
            _Rule(file.path, file.text) for file in existing(rule_files(project.root / CURSOR.rules_folder, ".mdc"))
        ]

    def global_target(self) -> None:
        """Its user rules are kept in the person's account."""

    def preamble(self, project: Project, path: Path) -> list[str]:
        is_rule = path.suffix == ".mdc" and path.is_relative_to(project.root / CURSOR.rules_folder)
        return ["---", "alwaysApply: true", "---"] if is_rule else []


PART = _Instructions(CURSOR)
