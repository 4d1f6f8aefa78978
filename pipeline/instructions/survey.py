"""Every instruction file that an agent loads at some point, or that was written for it."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from pipeline.instructions.loading import (
    CLAUDE_NAMES,
    CODEX_NAMES,
    InstructionFile,
    claude_later_files,
    codex_chain,
    file_identity,
    label,
    loaded_files,
    read_instructions,
)
from pipeline.instructions.tree import FileTree
from pipeline.project import Project
from pipeline.store.events import Agent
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
    readers: dict[Agent, int | None] = field(default_factory=dict)
    """Each agent in use that loads it, with the number of lines that it reads if not all."""

    @cached_property
    def identity(self) -> Hashable:
        return file_identity(self.file.path)


@dataclass(frozen=True)
class Survey:
    project: Project
    tree: FileTree
    agents: list[Agent]
    files: list[Surveyed]
    """A file that has several names, through links, is listed once."""

    def at(self, path: Path) -> Surveyed | None:
        identity = file_identity(path)
        return next((own for own in self.files if own.identity == identity), None)


def survey(project: Project, state: State, *, shared_only: bool = False) -> Survey:
    tree = FileTree(project.root)
    agents = sorted({session.agent for session in state.sessions.values()}) or _agents_written_for(project, tree)
    found: dict[Hashable, Surveyed] = {}

    def add(file: InstructionFile, agent: Agent | None, folder: str = "") -> None:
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
    paths = _own(tree, "CLAUDE.md", "CLAUDE.local.md", *CODEX_NAMES)
    folders = dict.fromkeys(f"/{path}".rpartition("/")[0].removesuffix("/.claude")[1:] for path in paths)
    for folder in filter(None, folders):
        for file in claude_later_files(project, project.root / folder) if "claude" in agents else []:
            add(file, "claude", folder)
        for file in codex_chain(project, project.root / folder) if "codex" in agents else []:
            if file.path.parent == project.root / folder:
                add(file, "codex", folder)
    for folder in folders:
        for name in (*CLAUDE_NAMES, *CODEX_NAMES):
            if (unread := read_instructions(project.root / folder / name)) and unread.text.strip():
                add(unread, None, folder)
    return Survey(project, tree, agents, [own for own in found.values() if own.audience == "team" or not shared_only])


def _own(tree: FileTree, *names: str) -> list[str]:
    return [path for path in tree.named(*names) if not tree.is_foreign(path)]


def _agents_written_for(project: Project, tree: FileTree) -> list[Agent]:
    """Without sessions, as in CI, the files tell which agents are in use."""
    claude = bool(_own(tree, "CLAUDE.md", "CLAUDE.local.md")) or (project.root / ".claude").is_dir()
    # Beside Claude's files, an AGENTS.md in a subfolder may be just a document about agents.
    codex = any(not claude or "/" not in path for path in _own(tree, *CODEX_NAMES))
    signs: dict[Agent, bool] = {"claude": claude, "codex": codex}
    return [agent for agent, used in signs.items() if used] or ["claude"]


def _audience(project: Project, path: Path) -> Audience:
    if not path.is_relative_to(project.root):
        return "global"
    return "local" if path.name == "CLAUDE.local.md" else "team"
