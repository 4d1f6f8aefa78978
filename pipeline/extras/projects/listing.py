"""Every project that has transcripts, with what awaits review. Nothing here writes, locks or caches."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from pipeline import clock
from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError, explain
from pipeline.places import data_home
from pipeline.project import FORGE_FOLDER, Project, enclosing_checkout, main_checkout, real_path
from pipeline.stages.harvest.discover import Found, Selection, all_transcripts
from pipeline.stages.harvest.further import Further
from pipeline.stages.review.lists import ReviewLists
from pipeline.store.cache import Cache
from pipeline.store.events import Source
from pipeline.store.files import inside, read_if_present
from pipeline.store.identity import known_bases
from pipeline.store.ledger import Ledger
from pipeline.store.log import Log
from pipeline.store.replay import Journal


@dataclass
class Listed:
    path: Path
    forge: Path | None = None
    """Its knowledge base, if it has one."""
    sessions: set[str] = field(default_factory=set)
    last_activity: str = ""
    waiting: int = 0
    """The length of its queue, as of its last run."""
    proposals: int = 0
    conflicts: int = 0
    problem: str = ""

    def locate(self) -> Project:
        return locate(self.path, self.forge)

    def add(self, source: Source, active: str) -> None:
        self.sessions.add(source.session)
        self.last_activity = max(self.last_activity, active)


@dataclass
class ProjectList:
    projects: list[Listed]
    """The most recently active first."""
    gone: Counter[str]
    """Transcripts that belong to no project here, by the folder that they ran in."""
    unreadable: dict[str, str]


def existing_bases() -> list[tuple[Path, Path]]:
    """The root and folder of each knowledge base that the person has run in and that is still there."""
    return sorted({(root, forge) for root, forge in known_bases() if os.path.isdir(root) and os.path.isdir(forge)})


def locate(root: Path, forge: Path | None) -> Project:
    """A knowledge base in the usual place gets the usual checks."""
    return Project.locate(root, None if forge == root / FORGE_FOLDER else forge)


def list_projects() -> ProjectList:
    found, further = Found(), Further.load()
    copied = all_transcripts(Selection(), further, found, {})
    author = (read_if_present(data_home() / "author") or b"").decode()
    projects: dict[Path, Listed] = {}
    read: set[str] = set()
    for root, forge in existing_bases():
        if root not in projects or forge == root / FORGE_FOLDER:
            projects[root] = Listed(root, forge)
    for project in projects.values():
        read |= _read_counts(project, author)
    unread = []
    for key, name in found.paths.items():
        try:
            if key not in read and (source := AGENTS[name].reading.header(key)).cwd:
                unread.append((key, source, _last_written(name, key)))
        except OSError as error:
            found.unreadable[key] = error.strerror or str(error)
    folders = {source.cwd: further.mapped(source.cwd) or source.cwd for _, source, _ in unread}
    roots = _Roots(set(projects), set(folders.values()))
    gone: Counter[str] = Counter()
    for key, source, active in unread:
        home = roots.of(folders[source.cwd], source.remote, key in copied and not further.mapped(source.cwd))
        if home is None:
            gone[source.cwd] += 1
            continue
        if home not in projects:
            projects[home] = Listed(home, home / FORGE_FOLDER if os.path.isdir(home / FORGE_FOLDER) else None)
            _read_counts(projects[home], author)
        projects[home].add(source, active)
    listed = sorted((p for p in projects.values() if p.sessions or p.problem), key=lambda p: p.path)
    return ProjectList(sorted(listed, key=lambda p: p.last_activity, reverse=True), gone, found.unreadable)


def _last_written(agent: str, key: str) -> str:
    return clock.stamp(datetime.fromtimestamp(AGENTS[agent].stamp(key)[1] / 1e9, UTC))


def _read_counts(project: Listed, author: str) -> set[str]:
    """Takes the counts and sessions from the knowledge base. Returns the transcripts that it has read to their end."""
    if project.forge is None:
        return set()
    try:
        located, stored = project.locate(), Cache(project.forge)
        journal, ledger = (inside(located.forge, name) for name in ("trace/journal.jsonl", "evidence/ledger.jsonl"))
        state = Journal(journal, journal, stored, lambda state: {}).catch_up(None).state
        progress = Ledger(Log(ledger, ledger), stored).progress()
    except (ForgeError, OSError) as error:
        project.problem = explain(error).partition(" (if you delete")[0]  # only a run knows where the backup is
        return set()
    lists = ReviewLists(located, state, author)
    project.waiting = len(lists.queue)
    project.proposals, project.conflicts = len(lists.proposals), len(lists.conflicts)
    for key, read in progress.items():
        if read.source.session in state.forgotten:
            continue
        last = read.source.ended or read.source.started
        project.add(read.source, f"{last[:19]}Z" if last else "")
        with suppress(OSError, ValueError, KeyError):  # it may be gone, or of an agent that we do not know
            if AGENTS[read.source.agent].stamp(key)[0] != read.cursor.size:
                project.add(read.source, _last_written(read.source.agent, key))
    return set(progress)


class _Roots:
    """Which project a session's folder is part of."""

    def __init__(self, with_base: set[Path], folders: set[str]) -> None:
        real = {name: real_path(Path(name)) for name in folders if os.path.isabs(name) and "\0" not in name}
        checkouts = {name: enclosing_checkout(folder) for name, folder in real.items()}
        self._real = real
        self._mains = {name: main_checkout(checkout) for name, checkout in checkouts.items() if checkout}
        self._with_base = with_base
        self._plain = with_base | {real[name] for name in real.keys() - self._mains.keys() if os.path.isdir(name)}
        self._repositories = [Project(root, root, root) for root in sorted({*with_base, *self._mains.values()})]
        self._by_remote: dict[str, Path] = {}
        for project in sorted(self._repositories, key=lambda project: project.main not in with_base):
            self._by_remote.setdefault(project.remote(), project.main)
        self._by_folder = cache(self._find)

    def of(self, folder: str, remote: str, is_copy: bool) -> Path | None:
        root = self._by_folder(folder)
        if not remote or (root and not is_copy):
            return root
        own = Project(root, root, root).remote() if root else None
        return root if own == remote else self._by_remote.get(remote, None if own else root)

    def _find(self, name: str) -> Path | None:
        folder = self._real.get(name)
        if folder is None or folder in self._with_base:
            return folder
        if name in self._mains:
            return self._mains[name]
        if not os.path.isdir(folder):  # git may still list it as a worktree
            for project in self._repositories:
                if os.path.isdir(project.main / ".git" / "worktrees") and project.owns(name):
                    return project.main
        # One session in the home folder, or in one such as /tmp, does not make all that is below it one project.
        above = [parent for parent in folder.parents[:-2] if parent in self._plain]
        above = [parent for parent in above if not real_path(Path.home()).is_relative_to(parent)]
        nearest = next((parent for parent in above if parent in self._with_base), None)
        return nearest or (above[-1] if above else folder if folder in self._plain else None)
