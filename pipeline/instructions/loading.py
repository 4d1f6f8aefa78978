"""Which instruction files each agent really loads."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.instructions.markdown import Outline, Statement, outline
from pipeline.instructions.phrasing import sentences
from pipeline.instructions.settings import claude_allows_outside_imports, claude_loading, codex_loading
from pipeline.places import claude_home, codex_home
from pipeline.project import Project
from pipeline.store.events import Agent
from pipeline.store.journal import State
from pipeline.text.redact import redact
from pipeline.text.stance import StanceIndex

SIZE_LIMIT = 4 << 20
CLAUDE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
CODEX_NAMES = ("AGENTS.override.md", "AGENTS.md")
CLAUDE_FALLBACK_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
_IMPORT_HOPS = 4
_MOST_RULE_FOLDERS = 2000
_PATHS = re.compile(r"^paths\s*:(.*(?:\n[ \t-].*)*)", re.MULTILINE)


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
        """Loaded only once a matching file is read. Only a file in a `rules` folder can be."""
        listed = _PATHS.search(self.outline.front_matter) if "rules" in self.path.parts[:-1] else None
        return listed is not None and not set(re.findall(r"""[^\s"',\[\]]+""", listed[1])) <= {"-", "**"}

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


def codex_byte_limit(project: Project) -> int:
    return codex_loading(project.root).byte_limit


def file_identity(path: Path) -> tuple[int, int] | str:
    """The same for all names of one file, through symbolic and hard links."""
    if os.path.exists(path) and (status := path.stat()).st_ino:
        return status.st_dev, status.st_ino
    return os.path.realpath(path)


def _existing(paths: Iterable[Path]) -> list[InstructionFile]:
    return [file for path in paths if (file := read_instructions(path)) and file.text.strip()]


def _claude_files(project: Project) -> list[InstructionFile]:
    folders = [*reversed(project.root.parents), project.root]
    personal = _existing([claude_home() / "CLAUDE.md", *_rule_files(claude_home() / "rules")])
    own = _claude_own_files(folders)
    if claude_reads_agents_md(project):
        own += _existing(folder / name for folder in folders for name in CLAUDE_FALLBACK_NAMES)
    rules = _existing(path for folder in folders for path in _rule_files(folder / ".claude" / "rules"))
    return _claude_expanded(project, personal, own + rules)


def _claude_own_files(folders: list[Path]) -> list[InstructionFile]:
    paths = (folder / name for folder in folders for name in CLAUDE_NAMES)
    return _existing(path for path in paths if path != claude_home() / "CLAUDE.md")


def claude_reads_agents_md(project: Project, *subfolders: Path) -> bool:
    mode = claude_loading(project.root).mode
    if mode in ("claude-md", "claude-md-and-agents-md"):
        return mode != "claude-md"
    return not _claude_own_files([*project.root.parents, project.root, *subfolders])


def hidden_by_claude_md(project: Project) -> list[Path]:
    """The files that Claude Code loads now, and would not once the project had a CLAUDE.md or CLAUDE.local.md."""
    if claude_loading(project.root).mode == "claude-md-and-agents-md" or not claude_reads_agents_md(project):
        return []
    folders = [*reversed(project.root.parents), project.root]
    return [file.path for file in _existing(folder / name for folder in folders for name in CLAUDE_FALLBACK_NAMES)]


def claude_later_files(project: Project, folder: Path) -> list[InstructionFile]:
    """What Claude loads once it reads a file in this subfolder."""
    own = _claude_own_files([folder])
    if claude_reads_agents_md(project, folder):
        own += _existing(folder / name for name in CLAUDE_FALLBACK_NAMES)
    return _claude_expanded(project, [], own + _existing(_rule_files(folder / ".claude" / "rules")))


def claude_newly_imported(project: Project, path: Path, before: str, after: str) -> list[InstructionFile]:
    """The files that Claude Code would start to load through this edit's imports."""
    if "@" not in after or set(outline(after).imports) <= set(outline(before).imports):
        return []
    known = loaded_files(project, "claude") + _claude_expanded(project, [], [InstructionFile(path, before)])
    identities = {file_identity(file.path) for file in known}
    files = _claude_expanded(project, [], [InstructionFile(path, after)])
    return [file for file in files if file_identity(file.path) not in identities]


def _rule_files(folder: Path) -> list[Path]:
    """The Markdown files in a folder, and in the folders that it links to."""
    found, seen = [], {os.path.realpath(folder)}
    for parent, folders, names in islice(os.walk(folder, followlinks=True), _MOST_RULE_FOLDERS):
        real = {os.path.realpath(Path(parent, name)): name for name in sorted(folders)}
        folders[:] = [name for path, name in real.items() if path not in seen]
        seen.update(real)
        found += [Path(parent, name) for name in names if name.endswith(".md")]
    return sorted(found)


def _claude_expanded(
    project: Project, personal: list[InstructionFile], shared: list[InstructionFile]
) -> list[InstructionFile]:
    """Each file once, followed by its imports. A project's file needs approval to import from outside it."""
    settings, seen = claude_loading(project.root), set()

    def expand(file: InstructionFile, hops: int, trusted: bool) -> Iterator[InstructionFile]:
        if settings.excluded(file.path) or (identity := file_identity(file.path)) in seen:
            return
        seen.add(identity)
        yield file
        names = [name for name in file.outline.imports if name.isprintable()] if hops and "@" in file.text else []
        for path in filter(os.path.isfile, map(file.imported, names)):
            if trusted or path.is_relative_to(project.root) or claude_allows_outside_imports(project.root):
                for imported in _existing([path]):
                    yield from expand(imported, hops - 1, trusted)

    return [loaded for file in personal + shared for loaded in expand(file, _IMPORT_HOPS, file in personal)]


def _codex_files(project: Project) -> list[InstructionFile]:
    return _existing(codex_home() / name for name in CODEX_NAMES)[:1] + codex_chain(project, project.root)


def codex_choice(project: Project, folder: Path) -> list[Path]:
    """The one file of a folder that Codex takes, even if it is blank; or none."""
    paths = (folder / name for name in (*CODEX_NAMES, *codex_loading(project.root).fallback_names))
    return [path for path in paths if path.parent == folder and os.path.isfile(path)][:1]


def codex_chain(project: Project, start: Path) -> list[InstructionFile]:
    """One file for each folder from the root to where Codex starts. They share one limit."""
    settings, chain = codex_loading(project.root), []
    room = settings.byte_limit
    for folder in [] if settings.untrusted else [*reversed(start.parents), start][len(project.root.parents) :]:
        for file in _existing(codex_choice(project, folder)):
            size = len(encode(file.text))
            chain.append(InstructionFile(file.path, file.text, room if size > room else None))
            room = max(0, room - size)
    return chain
