"""Which instruction files Claude Code loads."""

import json
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pipeline.agents.claude import CLAUDE
from pipeline.agents.parts import Instructions
from pipeline.agents.settings_files import read_settings, strings, value_of
from pipeline.instructions.loading import (
    InstructionFile,
    decode,
    existing,
    file_identity,
    label,
    rule_files,
)
from pipeline.instructions.markdown import imports_of, possible_imports
from pipeline.instructions.pointers import behind_pointers, is_generated
from pipeline.project import Project
from pipeline.store.change import FileEdit

_FALLBACK_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
_BESIDE_GENERATED = ".claude/rules/conventions.md"
_IMPORT_HOPS = 4


class _Instructions(Instructions):
    def loaded(self, project: Project) -> list[InstructionFile]:
        personal = existing([self.global_target(), *rule_files(CLAUDE.home() / "rules")])
        folders = [*reversed(project.root.parents), project.root]
        return _expanded(project, personal, _shared(folders, _reads_agents_md(project)))

    def loaded_in(self, project: Project, folder: Path) -> list[InstructionFile]:
        return _expanded(project, [], _shared([folder], _reads_agents_md(project, folder)))

    def target(self, project: Project) -> Path:
        root, loaded = project.root, [file.path for file in self.loaded(project)]
        names = ("CLAUDE.md", ".claude/CLAUDE.md", *_FALLBACK_NAMES)
        if main := next((root / name for name in names if root / name in loaded), None):
            path = behind_pointers(root, main)
            return root / _BESIDE_GENERATED if is_generated(path) else path
        return root / ("AGENTS.md" if _hidden_by_own_file(project) else "CLAUDE.md")

    def global_target(self) -> Path:
        return CLAUDE.home() / "CLAUDE.md"

    def would_load(self, project: Project, path: Path) -> bool:
        fallback = label(project, path) in _FALLBACK_NAMES
        return fallback and _reads_agents_md(project) and not loading(project.root).excluded(path)

    def preamble(self, project: Project, path: Path) -> list[str]:
        """It reads AGENTS.md only while it has no file of its own, unless that file imports it."""
        hidden = _hidden_by_own_file(project) if label(project, path) in CLAUDE.instruction_names else []
        return [f"@{Path(os.path.relpath(other, path.parent)).as_posix()}" for other in hidden]

    def with_imports(self, project: Project, file: InstructionFile) -> list[InstructionFile]:
        return _expanded(project, [], [file])

    def warnings(self, project: Project, edit: FileEdit) -> list[str]:
        from pipeline.git import git

        name = label(project, edit.path)
        if name not in CLAUDE.instruction_names or decode(edit.before or b"").strip() or not _falls_back(project):
            return []
        listed = (git(project.root, "ls-files", "--", "*/AGENTS.md") or "").splitlines()
        return [
            f"Once {name} exists, Claude Code no longer loads the AGENTS.md of subfolders, such as {path}."
            for path in listed
            if path not in _FALLBACK_NAMES
        ][:1]


def _shared(folders: list[Path], agents_md: bool) -> list[InstructionFile]:
    fallbacks = [folder / name for folder in folders for name in _FALLBACK_NAMES] if agents_md else []
    rules = [path for folder in folders for path in rule_files(folder / CLAUDE.rules_folder)]
    return _own_files(folders) + existing(fallbacks + rules)


def _falls_back(project: Project) -> bool:
    """It reads AGENTS.md only for want of a file of its own."""
    return loading(project.root).mode != "claude-md-and-agents-md" and _reads_agents_md(project)


def _own_files(folders: list[Path]) -> list[InstructionFile]:
    paths = (folder / name for folder in folders for name in CLAUDE.instruction_names)
    return existing(path for path in paths if path != CLAUDE.home() / "CLAUDE.md")


def _reads_agents_md(project: Project, *subfolders: Path) -> bool:
    mode = loading(project.root).mode
    if mode in ("claude-md", "claude-md-and-agents-md"):
        return mode != "claude-md"
    return not _own_files([*project.root.parents, project.root, *subfolders])


def _hidden_by_own_file(project: Project) -> list[Path]:
    """The files that Claude Code loads now, and would not once the project had a CLAUDE.md or CLAUDE.local.md."""
    if not _falls_back(project):
        return []
    folders = [*reversed(project.root.parents), project.root]
    return [file.path for file in existing(folder / name for folder in folders for name in _FALLBACK_NAMES)]


def _expanded(
    project: Project, personal: list[InstructionFile], shared: list[InstructionFile]
) -> list[InstructionFile]:
    """Each file once, followed by its imports. A project's file needs approval to import from outside it."""
    settings, seen = loading(project.root), set()

    def expand(file: InstructionFile, hops: int, trusted: bool) -> Iterator[InstructionFile]:
        if settings.excluded(file.path) or (identity := file_identity(file.path)) in seen:
            return
        seen.add(identity)
        yield file
        if not hops or not any(_files_named(file, possible_imports(file.text))):  # parsing is slow
            return
        for path in _files_named(file, imports_of(file.text)):
            if trusted or path.is_relative_to(project.root) or _allows_outside_imports(project.root):
                for imported in existing([path]):
                    yield from expand(imported, hops - 1, trusted)

    return [loaded for file in personal + shared for loaded in expand(file, _IMPORT_HOPS, file in personal)]


def _files_named(file: InstructionFile, names: list[str]) -> Iterator[Path]:
    return filter(os.path.isfile, (file.imported(name) for name in names if name.isprintable()))


class Loading(NamedTuple):
    mode: str
    """The value of `instructionFiles`."""
    excludes: list[str]

    def excluded(self, path: Path) -> bool:
        names = (path.as_posix(), Path(os.path.realpath(path)).as_posix())
        globs = [form for glob in self.excludes for form in (glob, glob.replace("/**/", "/"))]
        return any(fnmatchcase(name, glob) for name in names for glob in globs)


def loading(root: Path) -> Loading:
    paths = (CLAUDE.home() / "settings.json", root / ".claude/settings.json", root / ".claude/settings.local.json")
    layers = [read_settings(path, json.loads) for path in paths]
    # Claude Code takes this option from the person's settings only.
    mode = value_of(layers[0], "pluginConfigs", "agents-md@builtin", "options", "instructionFiles")
    excludes = [glob for layer in layers for glob in strings(layer.get("claudeMdExcludes"))]
    return Loading(str(mode or layers[0].get("instructionFiles", "")), excludes)


def _allows_outside_imports(root: Path) -> bool:
    folder = CLAUDE.home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    state = read_settings(folder / ".claude.json", json.loads)
    return value_of(state, "projects", root.as_posix(), "hasClaudeMdExternalIncludesApproved") is True


PART = _Instructions()
