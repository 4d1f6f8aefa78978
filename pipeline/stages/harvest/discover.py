"""Finds the transcripts that belong to a project."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pipeline.agents.protocol import Agent, file_of
from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.project import real_path
from pipeline.stages.harvest.further import Further
from pipeline.stages.harvest.membership import Launch, memberships
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import Progress


@dataclass(frozen=True)
class Selection:
    """Which transcripts a run reads."""

    folders: tuple[Path, ...] = ()
    """Read just these, as this project's, instead of searching the agents' homes."""
    agent: str | None = None
    since: datetime | None = None
    fuzzy_cwd: bool = False
    excluded: tuple[str, ...] = ()
    """Prefixes of session ids."""
    active_grace: float = 0
    """Leave open transcripts that were written within this many seconds for later."""
    also: tuple[Path, ...] = ()
    """Folders whose sessions count as this project's."""


@dataclass
class Found:
    paths: dict[str, str] = field(default_factory=dict)
    """The key of each transcript, with its agent."""
    elsewhere: int = 0
    """Transcripts of other projects."""
    likely: Counter[str] = field(default_factory=Counter)
    """Those of them that may be this project's after all, by the folder, now gone, that they ran in."""
    unmapped: Counter[str] = field(default_factory=Counter)
    """Those in further folders that ran in a folder which is not on this machine, by that folder."""
    unreadable: dict[str, str] = field(default_factory=dict)
    unchanged: set[str] = field(default_factory=set)
    """Those of `paths` that are known already to be as they were when last read."""


def selected_agents(selection: Selection) -> list[Agent]:
    return [agent for agent in AGENTS.values() if selection.agent in (None, agent.name)]


def search_folders(selection: Selection) -> list[Path]:
    if selection.folders:
        return [real_path(folder) for folder in selection.folders]
    homes = [folder.absolute() for agent in selected_agents(selection) for folder in agent.transcript_folders()]
    return homes + Further.load().places()


def transcript_file(path: str, agents: Sequence[Agent]) -> str:
    for agent in agents:
        if file := agent.transcript_file(path):
            return file
    return ""


def discover(base: KnowledgeBase, selection: Selection) -> Found:
    found, read_before = Found(), base.ledger.progress()
    for place in search_folders(selection) if selection.folders else ():
        if not place.exists():
            raise ForgeError(f"{place} does not exist. Give --from a transcript or a folder of transcripts.")
        found.paths |= _of_any_agent(place, found, read_before)
    if not selection.folders:
        further = Further.load()
        copied = all_transcripts(selection, further, found, read_before)
        _keep_own(base, selection, found, further, copied)
    found.paths = dict(sorted(found.paths.items()))
    return found


def all_transcripts(selection: Selection, further: Further, found: Found, read_before: dict[str, Progress]) -> set[str]:
    """Adds those of every project to `found`. Returns the ones that lie in further folders."""
    for agent in selected_agents(selection):
        for folder in agent.transcript_folders():
            found.paths.update(dict.fromkeys(transcripts_in(folder.absolute(), agent, found), agent.name))
    copied: dict[str, str] = {}
    for place in further.places():
        copied |= {k: a for k, a in _of_any_agent(place, found, read_before).items() if selection.agent in (None, a)}
    found.paths |= copied
    return set(copied)


def agent_of(file: str) -> Agent | None:
    """Whose transcript a file from anywhere is. If its name says nothing, its content alone decides."""
    from pipeline.agents.tools import opening

    agents = [agent for agent in AGENTS.values() if agent.transcript_file(file)] or list(AGENTS.values())
    start = opening(file)
    return next((agent for agent in reversed(agents) if agent.recognizes(file, start)), None)


def was_rewritten(progress: Progress) -> bool:
    agent = AGENTS.get(progress.source.agent)
    return agent is None or agent.reading.was_rewritten(progress)


def _of_any_agent(place: Path, found: Found, read_before: dict[str, Progress]) -> dict[str, str]:
    """The key of each transcript in a file or folder, with its agent."""
    keys = {}
    for file, entry in [(str(place), place)] if place.is_file() else _walk(str(place), list(AGENTS.values()), found):
        if (read := read_before.get(file)) and _is_unchanged(read):  # spares the import of the readers
            keys[file] = read.source.agent
            found.unchanged.add(file)
            continue
        with _noting_failure(file, found):
            if entry.is_file() and (agent := agent_of(file)):
                keys.update(dict.fromkeys(agent.keys(file), agent.name))
    return keys


def _is_unchanged(read: Progress) -> bool:
    try:
        return AGENTS[read.source.agent].stamp(read.path) == (read.cursor.size, read.cursor.mtime_ns)
    except (KeyError, OSError):
        return False


def transcripts_in(place: Path, agent: Agent, found: Found) -> list[str]:
    keys = []
    listed = (file for file, entry in _walk(str(place), [agent], found) if entry.is_file())
    for file in {str(place)} if place.is_file() else set(listed):
        try:  # `_noting_failure` would cost more than the work, for each of thousands of files
            keys += agent.keys(file)
        except OSError as error:
            _note_failure(file, error, found)
    return keys


@contextmanager
def _noting_failure(path: str, found: Found) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        _note_failure(path, error, found)


def _note_failure(path: str, error: OSError, found: Found) -> None:
    if not isinstance(error, FileNotFoundError):  # deleted or compressed since it was listed
        found.unreadable[path] = error.strerror or str(error)


def _walk(
    folder: str, agents: Sequence[Agent], found: Found, below: tuple[str, ...] = ()
) -> Iterator[tuple[str, os.DirEntry[str] | Path]]:
    """The file to read for each entry that is named like a transcript. It need not be a regular file."""
    entries = []
    with _noting_failure(folder, found):
        entries = list(os.scandir(folder))
    for entry in entries:
        if file := transcript_file(entry.path, agents):
            if not entry.path.isprintable() and entry.path != entry.path.encode(errors="replace").decode():
                found.unreadable[ascii(entry.path)] = "its name is not UTF-8"
            else:
                yield file, entry
        elif entry.is_dir() and entry.name != ".insight-forge" and not _loops_back(entry):
            subfolder = (*below, entry.name)
            if any(agent.searches(subfolder) for agent in agents):
                yield from _walk(entry.path, agents, found, subfolder)


def _loops_back(entry: os.DirEntry[str]) -> bool:
    if not entry.is_symlink():
        return False
    target = real_path(Path(entry.path))
    return any(parent.resolve().is_relative_to(target) for parent in Path(entry.path).parents)


def _keep_own(base: KnowledgeBase, selection: Selection, found: Found, further: Further, copied: set[str]) -> None:
    read_before = base.ledger.progress()
    paths, found.paths = found.paths, {}
    # Other projects' paths are cached in the private folder: the knowledge base may be shared.
    cached = base.private_cache.load("launches", dict[str, Launch]) or {}
    unread = (path for path in paths if path not in read_before)
    launches = {path: launch for path in unread if (launch := cached.get(path) or _launch(path, paths[path], found))}
    if launches.keys() - cached.keys():
        base.private_cache.save("launches", launches)
    mapped = {cwd: here for cwd in {launch.cwd for launch in launches.values()} if (here := further.mapped(cwd))}
    remote = base.project.remote() if copied else ""
    # On another machine, a path may be another repository's. The person's mapping outranks the remote.
    by_remote = {
        path: launch.remote == remote
        for path, launch in launches.items()
        if remote and launch.remote and path in copied and launch.cwd not in mapped
    }
    if mapped:
        launches = {p: Launch(mapped[at.cwd], "", "", "") if at.cwd in mapped else at for p, at in launches.items()}
    membership = memberships(base, set(launches.values()), fuzzy=selection.fuzzy_cwd, also=selection.also)
    for path, agent in paths.items():
        if path in read_before:
            found.paths[path] = agent
        elif launch := launches.get(path):
            written = 0
            if path != file_of(path):
                with _noting_failure(file_of(path), found):
                    written = AGENTS[agent].stamp(path)[1]
            claim = by_remote[path] if path in by_remote else base.identity.claims(path, launch.cwd, written)
            if claim or (claim is None and membership[launch] == "own"):
                found.paths[path] = agent
                continue
            found.elsewhere += 1
            if claim is None and membership[launch] == "likely":
                found.likely[launch.cwd] += 1
            if path in copied and path not in by_remote and not os.path.isdir(launch.cwd):
                found.unmapped[launch.cwd] += 1


def _launch(key: str, agent: str, found: Found) -> Launch | None:
    with _noting_failure(key, found):
        source = AGENTS[agent].reading.header(key)
        return Launch(source.cwd, source.remote, source.commit, source.branch) if source.cwd else None
    return None
