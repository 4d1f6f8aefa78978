"""Which instruction files Pi loads."""

import os
from pathlib import Path

from pipeline.agents.named_files import NamedFiles
from pipeline.agents.pi import PI
from pipeline.instructions.loading import SHARED_NAME, InstructionFile, existing
from pipeline.project import Project

_NAMES = ("AGENTS.override.md", SHARED_NAME, "CLAUDE.md")


class _Instructions(NamedFiles):
    takes_first = True

    def names(self, project: Project) -> tuple[str, ...]:
        return _NAMES

    def others(self, project: Project) -> list[InstructionFile]:
        above = [path for folder in reversed(project.root.parents) for path in self.chosen(project, folder)]
        return existing([self.global_target(), *above])

    def global_target(self) -> Path:
        return next(filter(os.path.isfile, (PI.home() / name for name in _NAMES)), PI.home() / SHARED_NAME)


PART = _Instructions(PI)
