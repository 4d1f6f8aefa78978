"""Instruction loading for clients that look for a few file names in each folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.agents.parts import Instructions
from pipeline.agents.protocol import Agent
from pipeline.instructions.loading import SHARED_NAME, InstructionFile, existing, file_identity, label
from pipeline.project import Project
from pipeline.store.change import FileEdit


class NamedFiles(Instructions):
    takes_first = False
    """Of the names, it loads only the first that a folder has."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def names(self, project: Project) -> tuple[str, ...]:
        """What it looks for in a folder, with the best place for a rule first."""
        raise NotImplementedError

    def others(self, project: Project) -> list[InstructionFile]:
        """What it loads besides: personal files, and folders of rules."""
        return existing(filter(None, [self.global_target()]))

    def loaded(self, project: Project) -> list[InstructionFile]:
        return self._expanded(project, self.others(project) + existing(self.chosen(project, project.root)))

    def loaded_in(self, project: Project, folder: Path) -> list[InstructionFile]:
        return self._expanded(project, existing(self.chosen(project, folder)))

    def chosen(self, project: Project, folder: Path) -> list[Path]:
        paths = [folder / name for name in self.names(project) if os.path.isfile(folder / name)]
        return paths[:1] if self.takes_first else paths

    def target(self, project: Project) -> Path:
        from pipeline.instructions.pointers import behind_pointers

        names = self.names(project)
        new = project.root / (SHARED_NAME if SHARED_NAME in names else names[0])
        return behind_pointers(project.root, next(iter(self.chosen(project, project.root)), new))

    def would_load(self, project: Project, path: Path) -> bool:
        """Not if that would hide the file which it loads now."""
        hides = self.takes_first and self.chosen(project, project.root) not in ([], [path])
        return label(project, path) in self.names(project) and not hides

    def warnings(self, project: Project, edit: FileEdit) -> list[str]:
        names, name = self.names(project), edit.path.name
        if not self.takes_first or name not in names or not edit.path.is_relative_to(project.root):
            return []
        hidden = [path for path in self.chosen(project, edit.path.parent) if names.index(path.name) > names.index(name)]
        return [f"Once {name} exists, {self.agent.title} no longer loads {label(project, path)}." for path in hidden]

    def _expanded(self, project: Project, files: list[InstructionFile]) -> list[InstructionFile]:
        found = (loaded for file in files for loaded in self.with_imports(project, file))
        return list({file_identity(file.path): file for file in found}.values())

    def with_imports(self, project: Project, file: InstructionFile) -> list[InstructionFile]:
        within = project.root if file.path.is_relative_to(project.root) else file.path.parent
        return list(_imported(file, within, set())) if self.agent.follows_imports else [file]


def _imported(file: InstructionFile, within: Path, seen: set[object], hops: int = 5) -> Iterator[InstructionFile]:
    seen.add(file_identity(file.path))
    yield file
    names = [name for name in file.outline.imports if name.isprintable()] if hops and "@" in file.text else []
    for imported in existing(path for path in map(file.imported, names) if path.is_relative_to(within)):
        if file_identity(imported.path) not in seen:
            yield from _imported(imported, within, seen, hops - 1)
