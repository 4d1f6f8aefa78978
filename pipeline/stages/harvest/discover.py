"""Finds the transcripts that belong to a project."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.places import claude_home, codex_home
from pipeline.project import real_path
from pipeline.stages.harvest.membership import Launch, memberships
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
    also: tuple[Path, ...] = ()
    """Folders whose sessions count as this project's."""


@dataclass
class Found:
    paths: list[str] = field(default_factory=list)
    elsewhere: int = 0
    """Transcripts of other projects."""
    likely: Counter[str] = field(default_factory=Counter)
    """Those of them that may be this project's after all, by the folder, now gone, that they ran in."""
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
        paths += transcripts_in(folder, found)
    present = set(paths)
    paths = sorted(path for path in present if not (path.endswith(".zst") and path[:-4] in present))
    if selection.folders:
        found.paths = paths
    else:
        _keep_own(base, paths, selection, found)
    return found


def transcripts_in(place: Path, found: Found) -> list[str]:
    return [str(place)] if place.is_file() else list(_walk(str(place), found))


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


def _keep_own(base: KnowledgeBase, paths: list[str], selection: Selection, found: Found) -> None:
    read_before = base.ledger.progress()
    # Other projects' paths are cached in the private folder: the knowledge base may be shared.
    cached = base.private_cache.load("launches", dict[str, Launch]) or {}
    unread = (path for path in paths if path not in read_before)
    launches = {path: launch for path in unread if (launch := cached.get(path) or _launch(path, found))}
    if launches.keys() - cached.keys():
        base.private_cache.save("launches", launches)
    membership = memberships(base, set(launches.values()), fuzzy=selection.fuzzy_cwd, also=selection.also)
    for path in paths:
        if path in read_before:
            found.paths.append(path)
        elif launch := launches.get(path):
            claim = base.identity.claims(path, launch.cwd)
            if claim or (claim is None and membership[launch] == "own"):
                found.paths.append(path)
                continue
            found.elsewhere += 1
            if claim is None and membership[launch] == "likely":
                found.likely[launch.cwd] += 1


def _launch(path: str, found: Found) -> Launch | None:
    from pipeline.stages.harvest.stream import read_header

    try:
        source = read_header(path)
    except OSError as error:
        found.unreadable[path] = error.strerror or str(error)
        return None
    return Launch(source.cwd, source.remote, source.commit, source.branch) if source.cwd else None
