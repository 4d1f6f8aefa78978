"""Which instruction files Codex loads."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.agents.codex import CODEX
from pipeline.agents.parts import Instructions
from pipeline.agents.settings_files import read_settings, strings, value_of
from pipeline.instructions.loading import (
    InstructionFile,
    encode,
    existing,
    label,
)
from pipeline.instructions.pointers import behind_pointers
from pipeline.project import Project
from pipeline.store.change import FileEdit

_DEFAULT_BYTES = 32 << 10


class _Instructions(Instructions):
    def loaded(self, project: Project) -> list[InstructionFile]:
        personal = existing(CODEX.home() / name for name in CODEX.instruction_names)
        return personal[:1] + chain(project, project.root)

    def loaded_in(self, project: Project, folder: Path) -> list[InstructionFile]:
        return [file for file in chain(project, folder) if file.path.parent == folder]

    def target(self, project: Project) -> Path:
        chosen = _choice(project, project.root)
        return behind_pointers(project.root, chosen[0]) if chosen else project.root / "AGENTS.md"

    def global_target(self) -> Path:
        override = CODEX.home() / "AGENTS.override.md"
        return override if override.is_file() and override.read_bytes().strip() else CODEX.home() / "AGENTS.md"

    def byte_limit(self, project: Project, path: Path) -> int | None:
        own = path.name.startswith("AGENTS") or path in map(Path.resolve, _choice(project, project.root))
        return loading(project.root).byte_limit if own and path.is_relative_to(project.root) else None

    def warnings(self, project: Project, edit: FileEdit) -> list[str]:
        name, limit = label(project, edit.path), loading(project.root).byte_limit
        if name != "AGENTS.md" or len(edit.after or b"") <= max(len(edit.before or b""), limit):
            return []
        return [f"Codex loads only the first {limit:,} bytes of {name}, and this pushes other text past them."]


def _choice(project: Project, folder: Path) -> list[Path]:
    """The one file of a folder that Codex takes, even if it is blank; or none."""
    paths = (folder / name for name in (*CODEX.instruction_names, *loading(project.root).fallback_names))
    return [path for path in paths if path.parent == folder and os.path.isfile(path)][:1]


def chain(project: Project, start: Path) -> list[InstructionFile]:
    """One file for each folder from the root to where Codex starts. They share one limit."""
    settings, files = loading(project.root), []
    room = settings.byte_limit
    for folder in [] if settings.untrusted else [*reversed(start.parents), start][len(project.root.parents) :]:
        for file in existing(_choice(project, folder)):
            size = len(encode(file.text))
            files.append(InstructionFile(file.path, file.text, room if size > room else None))
            room = max(0, room - size)
    return files


class Loading(NamedTuple):
    untrusted: bool
    fallback_names: list[str]
    byte_limit: int


def user_settings() -> dict[str, Any]:
    return read_settings(CODEX.home() / "config.toml", tomllib.loads)


def loading(root: Path) -> Loading:
    settings = user_settings()
    projects = settings.get("projects")
    names = [name for name in projects if _same_folder(name, root)] if isinstance(projects, dict) else []
    trust = value_of(projects, names[0], "trust_level") if names else None
    if trust == "trusted":
        settings |= read_settings(root / ".codex/config.toml", tomllib.loads)
    limit = settings.get("project_doc_max_bytes")
    return Loading(
        trust == "untrusted",
        [name for name in strings(settings.get("project_doc_fallback_filenames")) if name.isprintable()],
        limit if isinstance(limit, int) and limit >= 0 else _DEFAULT_BYTES,
    )


def _same_folder(name: str, root: Path) -> bool:
    return os.path.normcase(os.path.normpath(name.removeprefix("\\\\?\\"))) == os.path.normcase(root)


PART = _Instructions()
