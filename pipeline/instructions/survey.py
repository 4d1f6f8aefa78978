"""Every instruction file that an agent loads at some point, or that was written for it."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from pipeline.agents.registry import AGENTS, DEFAULT
from pipeline.instructions.loading import (
    INSTRUCTION_NAMES,
    PRIVATE_NAMES,
    RULES_FOLDERS,
    InstructionFile,
    agents_with_sessions,
    existing,
    file_identity,
    label,
    loaded_files,
    read_instructions,
    rule_files,
)
from pipeline.instructions.tree import FileTree
from pipeline.project import Project
from pipeline.store.journal import State

Audience = Literal["team", "local", "global"]
"""Who reads a file: all who work on the project, one person here, or one person in many projects."""


@dataclass(eq=False)
class Surveyed:
    file: InstructionFile
    name: str
    audience: Audience
    scope: str = ""
    """The folder or the globs for which it is loaded; empty if it always is."""
    readers: dict[str, int | None] = field(default_factory=dict)
    """Each agent in use that loads it, with the number of lines that it reads if not all."""

    @cached_property
    def identity(self) -> Hashable:
        return file_identity(self.file.path)


@dataclass(frozen=True)
class Survey:
    project: Project
    tree: FileTree
    agents: list[str]
    files: list[Surveyed]
    """A file that has several names, through links, is listed once."""

    def at(self, path: Path) -> Surveyed | None:
        identity = file_identity(path)
        return next((own for own in self.files if own.identity == identity), None)


def survey(project: Project, state: State, *, shared_only: bool = False) -> Survey:
    tree = FileTree(project.root)
    agents = agents_with_sessions(state) or _agents_written_for(project, tree)
    found: dict[Hashable, Surveyed] = {}

    def add(file: InstructionFile, agent: str | None, folder: str = "") -> None:
        real = Path(os.path.realpath(file.path))
        # A linked file goes by its real name, if that is in the project too.
        name = label(project, real if real.is_relative_to(project.root) else file.path)
        scope = file.outline.front_matter if file.scoped else folder
        own = found.setdefault(file_identity(real), Surveyed(file, name, _audience(project, file.path), scope))
        if agent:
            own.readers.setdefault(agent, file.loaded_lines)

    for agent in agents:
        for file in loaded_files(project, agent):
            add(file, agent)
    found_names = [(path, name) for name in INSTRUCTION_NAMES for path in own_files(tree, name)]
    # Of `.tool/RULES.md` and `RULES.md`, the longer name tells the folder that the file is for.
    named = dict(sorted(found_names, key=lambda pair: (pair[0], len(pair[1]))))
    folders = dict.fromkeys(path.removesuffix(name).rstrip("/") for path, name in named.items())
    for folder in filter(None, folders):
        for agent in agents:
            for file in AGENTS[agent].instructions.loaded_in(project, project.root / folder):
                add(file, agent, folder)
    for folder in folders:
        for name in INSTRUCTION_NAMES:
            if (unread := read_instructions(project.root / folder / name)) and unread.text.strip():
                add(unread, None, folder)
    for unread in existing(path for name in RULES_FOLDERS for path in rule_files(project.root / name, ".md", ".mdc")):
        add(unread, None)
    return Survey(project, tree, agents, [own for own in found.values() if own.audience == "team" or not shared_only])


def own_files(tree: FileTree, *names: str) -> list[str]:
    """The project's own files with one of these names, which may include a folder."""
    found = {p for name in names for p in tree.named(name.rpartition("/")[2]) if f"/{p}".endswith(f"/{name}")}
    return sorted(path for path in found if not tree.is_foreign(path))


def _agents_written_for(project: Project, tree: FileTree) -> list[str]:
    """Without sessions, as in CI, the files tell which agents are in use."""
    used: list[str] = []
    for name, agent in AGENTS.items():
        paths = own_files(tree, *agent.instruction_names)
        # Beside another agent's files, one in a subfolder may be just a document about agents.
        shown = any(not used or path in agent.instruction_names for path in paths)
        if shown or (agent.project_folder and (project.root / agent.project_folder).is_dir()):
            used.append(name)
    return used or [DEFAULT]


def _audience(project: Project, path: Path) -> Audience:
    if not path.is_relative_to(project.root):
        return "global"
    return "local" if path.name in PRIVATE_NAMES else "team"
