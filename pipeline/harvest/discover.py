"""Finds the transcripts that belong to a project."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.places import claude_home, codex_home
from pipeline.project import Project, real_path
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import Agent


@dataclass(frozen=True)
class Selection:
    """Which transcripts a run reads."""

    folders: tuple[Path, ...] = ()
    """Read just these, as this project's, instead of searching the agents' homes."""
    agent: Agent | None = None
    since: datetime | None = None
    fuzzy_cwd: bool = False
    excluded: tuple[str, ...] = ()
    """Prefixes of session ids."""
    active_grace: float = 0
    """Leave Codex sessions that were written within this many seconds for later."""


@dataclass
class Found:
    paths: list[str] = field(default_factory=list)
    elsewhere: int = 0
    """Transcripts of other projects."""
    unreadable: dict[str, str] = field(default_factory=dict)


def search_folders(selection: Selection) -> list[Path]:
    if selection.folders:
        return [real_path(folder) for folder in selection.folders]
    claude = [claude_home() / "projects"] if selection.agent != "codex" else []
    codex = [codex_home() / "sessions", codex_home() / "archived_sessions"] if selection.agent != "claude" else []
    return [folder.absolute() for folder in claude + codex]


def is_transcript(name: str) -> bool:
    return name.endswith((".jsonl", ".jsonl.zst")) or ".jsonl.superseded-" in name


def discover(base: KnowledgeBase, selection: Selection) -> Found:
    found = Found()
    paths: list[str] = []
    for folder in search_folders(selection):
        if selection.folders and not folder.exists():
            raise ForgeError(f"{folder} does not exist. Give --from a transcript or a folder of transcripts.")
        paths += [str(folder)] if folder.is_file() else _walk(str(folder), found)
    present = set(paths)
    paths = sorted(path for path in present if not (path.endswith(".zst") and path[:-4] in present))
    if selection.folders:
        found.paths = paths
    else:
        _keep_own(base, paths, selection.fuzzy_cwd, found)
    return found


def _walk(folder: str, found: Found) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder))
    except FileNotFoundError:
        return
    except OSError as error:
        found.unreadable[folder] = error.strerror or str(error)
        return
    for entry in entries:
        if is_transcript(entry.name):
            if not entry.path.isprintable() and entry.path != entry.path.encode(errors="replace").decode():
                found.unreadable[ascii(entry.path)] = "its name is not UTF-8"
            elif entry.is_file():
                yield entry.path
        elif entry.is_dir() and entry.name != ".insight-forge" and not _loops_back(entry):
            yield from _walk(entry.path, found)


def _loops_back(entry: os.DirEntry[str]) -> bool:
    if not entry.is_symlink():
        return False
    target = real_path(Path(entry.path))
    return any(parent.resolve().is_relative_to(target) for parent in Path(entry.path).parents)


def _keep_own(base: KnowledgeBase, paths: list[str], fuzzy: bool, found: Found) -> None:
    read_before = base.ledger.progress()
    # Other projects' paths are cached in the private folder: the knowledge base may be shared.
    launches = base.private_cache.load("launches", dict[str, tuple[str, str]]) or {}
    seen: dict[str, tuple[str, str]] = {}
    belongs = cache(lambda cwd, remote: _belongs(base.project, cwd, remote, fuzzy))
    for path in paths:
        if path in read_before:
            found.paths.append(path)
        elif launch := launches.get(path) or _launch(path, found):
            seen[path] = launch
            if belongs(*launch):
                found.paths.append(path)
            else:
                found.elsewhere += 1
    if seen.keys() - launches.keys():
        base.private_cache.save("launches", seen)


def _launch(path: str, found: Found) -> tuple[str, str] | None:
    from pipeline.harvest.stream import read_header

    try:
        source = read_header(path)
    except OSError as error:
        found.unreadable[path] = error.strerror or str(error)
        return None
    return (source.cwd, source.remote) if source.cwd else None


def _belongs(project: Project, cwd: str, remote: str, fuzzy: bool) -> bool:
    if project.owns(cwd) or (fuzzy and os.path.isabs(cwd) and project.main.is_relative_to(cwd)):
        return True
    # Once Codex has removed one of its worktrees, only the remote still ties the session to the repository.
    removed_worktree = Path(cwd).is_relative_to(codex_home() / "worktrees") and not os.path.exists(cwd)
    return removed_worktree and remote != "" and remote == project.remote()
