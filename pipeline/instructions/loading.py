"""Which instruction files each agent really loads."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.errors import ForgeError
from pipeline.instructions.markdown import Outline, Statement, outline
from pipeline.instructions.phrasing import sentences
from pipeline.places import claude_home, codex_home
from pipeline.project import Project
from pipeline.store.events import Agent
from pipeline.store.journal import State
from pipeline.text.redact import redact
from pipeline.text.stance import StanceIndex

SIZE_LIMIT = 4 << 20
CODEX_DEFAULT_BYTES = 32 << 10
CLAUDE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
CODEX_NAMES = ("AGENTS.override.md", "AGENTS.md")
_IMPORT_HOPS = 4


@dataclass(frozen=True)
class InstructionFile:
    path: Path
    text: str
    cut: int | None = None
    """The number of bytes that the agent loads, if it does not load them all."""

    @cached_property
    def outline(self) -> Outline:
        return outline(self.text)

    @property
    def scoped(self) -> bool:
        """Loaded only once a matching file is read."""
        return re.search(r"^paths\s*:", self.outline.front_matter, re.MULTILINE) is not None

    @cached_property
    def loaded_lines(self) -> int | None:
        return None if self.cut is None else encode(self.text)[: self.cut].count(b"\n")

    @cached_property
    def loaded_statements(self) -> list[Statement]:
        last = self.loaded_lines
        return [
            statement
            for statement in self.outline.statements
            if (last is None or statement.end <= last) and not statement.is_example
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


def agents_in_use(state: State) -> list[Agent]:
    return sorted({session.agent for session in state.sessions.values()}) or ["claude"]


def loaded_files(project: Project, agent: Agent) -> list[InstructionFile]:
    """What the agent loads when it starts in the project's root."""
    return _claude_files(project) if agent == "claude" else _codex_files(project)


def label(project: Project, path: Path) -> str:
    """How a file is named to the person and in proposals."""
    if path.is_relative_to(project.root):
        return path.relative_to(project.root).as_posix()
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else str(path)


def instructions_in_force(project: Project, agent: Agent) -> StanceIndex[Instruction]:
    index: StanceIndex[Instruction] = StanceIndex()
    for file in loaded_files(project, agent):
        name = label(project, file.path)
        for statement in file.loaded_statements:
            rule = Instruction(shown_text(statement), name, statement.start + 1, shown(statement.meaning))
            for text in dict.fromkeys([rule.meaning, *sentences(rule.meaning)]):
                index.add(text, rule)
    return index


def shown_text(statement: Statement) -> str:
    return shown(statement.text)


def shown(text: str) -> str:
    """A file's text as we may store and show it."""
    return redact(encode(text).decode(errors="replace"))


def codex_settings() -> dict[str, Any]:
    try:
        return tomllib.loads((codex_home() / "config.toml").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return {}


def codex_byte_limit() -> int:
    limit = codex_settings().get("project_doc_max_bytes")
    return limit if isinstance(limit, int) else CODEX_DEFAULT_BYTES


def _existing(paths: Iterable[Path]) -> list[InstructionFile]:
    return [file for path in paths if (file := read_instructions(path)) and file.text.strip()]


def _claude_files(project: Project) -> list[InstructionFile]:
    folders = [*reversed(project.root.parents), project.root]
    personal = _existing([claude_home() / "CLAUDE.md", *sorted((claude_home() / "rules").rglob("*.md"))])
    own = _existing(folder / name for folder in folders for name in CLAUDE_NAMES)
    own = [file for file in own if file.path != claude_home() / "CLAUDE.md"]
    own = own or _existing(folder / "AGENTS.md" for folder in folders)
    rules = _existing(sorted((project.root / ".claude" / "rules").rglob("*.md")))
    seen: set[str] = set()
    return [loaded for file in personal + own + rules for loaded in _with_imports(file, _IMPORT_HOPS, seen)]


def _with_imports(file: InstructionFile, hops: int, seen: set[str]) -> Iterator[InstructionFile]:
    real = os.path.realpath(file.path)
    if real in seen:
        return
    seen.add(real)
    yield file
    names = [name for name in file.outline.imports if name.isprintable()] if hops and "@" in file.text else []
    for imported in _existing(map(file.imported, names)):
        yield from _with_imports(imported, hops - 1, seen)


def claude_later_files(project: Project, folder: Path) -> list[InstructionFile]:
    """What Claude loads once it reads a file in this subfolder."""
    own = _existing(folder / name for name in CLAUDE_NAMES)
    if not own and not _existing(project.root / name for name in CLAUDE_NAMES):
        own = _existing([folder / "AGENTS.md"])
    rules = _existing(sorted((folder / ".claude" / "rules").rglob("*.md")))
    seen: set[str] = set()
    return [loaded for file in own + rules for loaded in _with_imports(file, _IMPORT_HOPS, seen)]


def _codex_files(project: Project) -> list[InstructionFile]:
    return _existing(codex_home() / name for name in CODEX_NAMES)[:1] + codex_chain(project, project.root)


def codex_chain(project: Project, start: Path) -> list[InstructionFile]:
    """One file for each folder from the root to where Codex starts. They share one limit."""
    fallbacks = codex_settings().get("project_doc_fallback_filenames")
    names = (
        [*CODEX_NAMES, *(name for name in fallbacks if isinstance(name, str))]
        if isinstance(fallbacks, list)
        else CODEX_NAMES
    )
    room, chain = codex_byte_limit(), []
    for folder in [*reversed(start.parents), start][len(project.root.parents) :]:
        for file in _existing(folder / name for name in names)[:1]:
            size = len(encode(file.text))
            chain.append(InstructionFile(file.path, file.text, room if size > room else None))
            room = max(0, room - size)
    return chain
