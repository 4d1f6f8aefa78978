"""Which instruction files each agent really loads."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.agents.protocol import Agent
from pipeline.agents.registry import AGENTS, DEFAULT
from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.store.journal import State
from pipeline.text.redact import redact

if TYPE_CHECKING:  # a run with nothing new lists the files, and neither parses nor compares them
    from pipeline.instructions.markdown import Outline, Statement
    from pipeline.text.stance import StanceIndex

SIZE_LIMIT = 4 << 20
SHARED_NAME = "AGENTS.md"
"""The instruction file that most agents load."""
INSTRUCTION_NAMES = tuple(dict.fromkeys(name for agent in AGENTS.values() for name in agent.instruction_names))
PRIVATE_NAMES = tuple(name.rpartition("/")[2] for agent in AGENTS.values() for name in agent.private_names)
RULES_FOLDERS = tuple(agent.rules_folder for agent in AGENTS.values() if agent.rules_folder)
_MOST_RULE_FOLDERS = 2000
_PATHS = re.compile(r"^paths\s*:(.*(?:\n[ \t-].*)*)", re.MULTILINE)


@dataclass(frozen=True)
class InstructionFile:
    path: Path
    text: str
    cut: int | None = None
    """The number of bytes that the agent loads, if it does not load them all."""

    @cached_property
    def outline(self) -> "Outline":
        from pipeline.instructions.markdown import outline

        return outline(self.text)

    @property
    def scoped(self) -> bool:
        """Loaded only once a matching file is read. Only a file in a `rules` folder can be."""
        listed = _PATHS.search(self.outline.front_matter) if "rules" in self.path.parts[:-1] else None
        return listed is not None and not set(re.findall(r"""[^\s"',\[\]]+""", listed[1])) <= {"-", "**"}

    @cached_property
    def loaded_lines(self) -> int | None:
        return None if self.cut is None else encode(self.text)[: self.cut].count(b"\n")

    @cached_property
    def loaded_statements(self) -> "list[Statement]":
        last = self.loaded_lines
        return [
            statement
            for statement in self.outline.statements
            if (last is None or statement.end <= last) and statement.in_force
        ]

    def imported(self, name: str) -> Path:
        return Path(os.path.normpath(self.path.parent / os.path.expanduser(name)))


@dataclass(frozen=True)
class Instruction:
    """A rule in force. `file` is in the form of a proposal's target, and `line` counts from 1."""

    text: str
    file: str
    line: int
    meaning: str
    """The text with the ban of its lead-in or heading folded in. Compare this; `text` finds the line."""


Parsed = dict[str, list[Instruction]]
"""The rules in force, by agent."""


def decode(content: bytes) -> str:
    """Text that encodes back to the same bytes, whatever they were."""
    return content.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_instructions(path: Path) -> InstructionFile | None:
    if not os.path.isfile(path):
        return None
    if path.stat().st_size > SIZE_LIMIT:
        raise ForgeError(f"{path} is larger than {SIZE_LIMIT >> 20} MB, the limit for an instruction file. Split it.")
    return InstructionFile(path, decode(path.read_bytes()))


def agents_with_sessions(state: State) -> list[str]:
    used = {session.agent for session in state.sessions.values()}
    return [name for name in AGENTS if name in used]


def agents_in_use(state: State) -> list[str]:
    return agents_with_sessions(state) or [DEFAULT]


def agents_concerned(path: Path) -> list[Agent]:
    """Those that are installed, or that the file is named for. The others' code is never loaded."""
    return [a for a in AGENTS.values() if a.name == DEFAULT or a.is_own_file(path.as_posix()) or a.home().is_dir()]


def loaded_files(project: Project, agent: str) -> list[InstructionFile]:
    """What the agent loads when it starts in the project's root."""
    return AGENTS[agent].instructions.loaded(project)


def files_in_play(project: Project, named: Iterable[str]) -> list[InstructionFile]:
    """What the named agents and the installed ones load, for a caller that has not opened the journal."""
    shared = project.root / SHARED_NAME
    names = {*named, *(agent.name for agent in agents_concerned(shared if shared.exists() else project.root))}
    return [file for name in AGENTS if name in names for file in loaded_files(project, name)]


def with_imports(project: Project, path: Path, text: str) -> list[InstructionFile]:
    """The file with this text, and all that an agent loads through its imports."""
    file = InstructionFile(path, text)
    found = (agent.instructions.with_imports(project, file) for agent in agents_concerned(path))
    return max([[file], *found], key=len)


def newly_imported(project: Project, path: Path, before: str, after: str) -> list[InstructionFile]:
    """The files that an agent would start to load through this edit's imports."""
    old, new = InstructionFile(path, before), InstructionFile(path, after)
    if "@" not in after or set(new.outline.imports) <= set(old.outline.imports):
        return []
    importers = [agent.name for agent in agents_concerned(path) if agent.follows_imports]
    known = with_imports(project, path, before) + [file for name in importers for file in loaded_files(project, name)]
    identities = {file_identity(file.path) for file in known}
    return [file for file in with_imports(project, path, after) if file_identity(file.path) not in identities]


def label(project: Project, path: Path) -> str:
    """How a file is named to the person and in proposals."""
    if path.is_relative_to(project.root):
        return path.relative_to(project.root).as_posix()
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else str(path)


def instructions_in_force(project: Project, agent: str, parsed: Parsed | None = None) -> "StanceIndex[Instruction]":
    """An agent's files are parsed unless `parsed` has their rules already; it has them afterwards."""
    from pipeline.instructions.phrasing import sentences
    from pipeline.text.stance import StanceIndex

    parsed = {} if parsed is None else parsed
    if agent not in parsed:
        parsed[agent] = [
            Instruction(shown_text(statement), name, statement.start + 1, shown(statement.meaning))
            for file in loaded_files(project, agent)
            for name in [label(project, file.path)]
            for statement in file.loaded_statements
        ]
    index: StanceIndex[Instruction] = StanceIndex()
    for rule in parsed[agent]:
        for text in dict.fromkeys([rule.meaning, *sentences(rule.meaning)]):
            index.add(text, rule)
    return index


def shown_text(statement: "Statement") -> str:
    return shown(statement.text)


def shown(text: str) -> str:
    """A file's text as we may store and show it."""
    return redact(encode(text).decode(errors="replace"))


def file_identity(path: Path) -> tuple[int, int] | str:
    """The same for all names of one file, through symbolic and hard links."""
    if os.path.exists(path) and (status := path.stat()).st_ino:
        return status.st_dev, status.st_ino
    return os.path.realpath(path)


def existing(paths: Iterable[Path]) -> list[InstructionFile]:
    return [file for path in paths if (file := read_instructions(path)) and file.text.strip()]


def rule_files(folder: Path, *suffixes: str) -> list[Path]:
    """The Markdown files in a folder, and in the folders that it links to."""
    found, seen = [], {os.path.realpath(folder)}
    for parent, folders, names in islice(os.walk(folder, followlinks=True), _MOST_RULE_FOLDERS):
        real = {os.path.realpath(Path(parent, name)): name for name in sorted(folders)}
        folders[:] = [name for path, name in real.items() if path not in seen]
        seen.update(real)
        found += [Path(parent, name) for name in names if name.endswith(suffixes or ".md")]
    return sorted(found)
