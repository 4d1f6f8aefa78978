"""Tells when a run is due. File events and a poll only wake it; what is on disk decides."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from pipeline.agents.protocol import file_of
from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.extras.watch.file_events import FileEvents
from pipeline.extras.watch.polling import Poll
from pipeline.instructions.loading import agents_in_use, loaded_files
from pipeline.stages.harvest.discover import Selection, discover, search_folders, selected_agents, transcript_file
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import identity
from pipeline.store.views.layout import VIEWS

_Report = set[str] | Exception | None
_READ_BY_A_RUN = (".md", ".mdc", ".yaml", ".jsonl", ".zst")


class Watcher:
    def __init__(self, base: KnowledgeBase, selection: Selection) -> None:
        self._base = base
        self._selection = selection
        self._reports: SimpleQueue[tuple[bool, _Report]] = SimpleQueue()
        self._sources: dict[bool, FileEvents] = {}
        """By whether they are recursive: those watch transcripts, the others the project's own files."""
        self._on_the_way: set[Path] = set()
        self._files: dict[Path, tuple[int, int] | None] = {}
        self._writing = threading.RLock()
        self._arming = threading.Lock()
        self._stopped = False

    def changes(self) -> Iterator[None]:
        """Yields whenever a run has something to take in, until `close`. The first comes as soon as it is watching."""
        try:
            self._files = self._survey()
            polls = [
                Poll(agent, search_folders(replace(self._selection, agent=agent.name)))
                for agent in selected_agents(self._selection)
                if agent.keeps_files_open or agent.uses_database
            ]
            for poll in polls:
                poll.grown(set())  # the first run reads all that is there now
            self._arm()
            while not self._stopped:
                reports = []
                wait = min((poll.seconds_left() for poll in polls), default=None)
                with suppress(Empty):
                    reports.append(self._reports.get(timeout=wait))
                while not self._reports.empty():
                    reports.append(self._reports.get())
                reported = {path for _, report in reports if isinstance(report, set) for path in report}
                reports += [(True, poll.grown(reported)) for poll in polls]
                if self._is_due(reports) and not self._stopped:
                    yield
        finally:
            self.close()

    def close(self) -> None:
        with self._arming:
            self._stopped = True
            self._reports.put((False, set()))
            for source in self._sources.values():
                source.close()

    @contextmanager
    def own_writes(self) -> Iterator[None]:
        """What is written inside the block does not count as a change."""
        with self._writing:
            unseen = any(identity(path) != known for path, known in self._files.items())
            try:
                yield
            finally:
                if not unseen:
                    self._files = self._survey()

    def _is_due(self, reports: list[tuple[bool, _Report]]) -> bool:
        touched: set[str] = set()
        catch_up = look = False
        for recursive, report in reports:
            if isinstance(report, set):
                touched |= report
            elif report is None or isinstance(report, FileNotFoundError):
                catch_up, look = catch_up or recursive, True
                if report:  # one of its folders has gone, so it will be replaced
                    self._sources[recursive].close()
            else:
                raise ForgeError(f"Cannot watch for changes: {report}. Set WATCHFILES_FORCE_POLLING=1 to poll instead.")
        # Files can land in a new folder before the system watches it, so the folder itself is a reason to look.
        sources = search_folders(self._selection)
        among = {path for path in touched if any(Path(path).is_relative_to(source) for source in sources)}
        grown = {transcript_file(path, list(AGENTS.values())) for path in among} - {""}
        grown |= set(filter(os.path.isdir, among))
        if not (look or grown or any(p.endswith(_READ_BY_A_RUN) or Path(p) in self._on_the_way for p in touched)):
            return False
        try:
            edited = self._was_edited()
            return self._arm() or edited or catch_up or self._holds_ours(grown)
        except (ForgeError, OSError):
            return True  # the run will meet the same fault, and report it

    def _was_edited(self) -> bool:
        base = self._base
        with self._writing:
            before = self._files, base.state.seq, base.problems
            self._files = self._survey()
            return before != (self._files, base.refresh().seq, base.problems)

    def _holds_ours(self, paths: set[str]) -> bool:
        if not paths or not paths.isdisjoint(map(file_of, self._base.ledger.progress())):
            return bool(paths)
        unread = set(discover(self._base, self._selection).paths) - self._base.ledger.progress().keys()
        return any(Path(transcript).is_relative_to(path) for transcript in unread for path in paths)

    def _survey(self) -> dict[Path, tuple[int, int] | None]:
        base = self._base
        paths = [base.project.forge / "rules.yaml"]
        with suppress(ForgeError, OSError):
            paths += [file.path for agent in agents_in_use(base.state) for file in loaded_files(base.project, agent)]
        return {path: identity(path) for path in paths}

    def _arm(self) -> bool:
        """Watch the folders that exist, and the way to those that do not. True if transcripts have a new folder."""
        project = self._base.project
        sources = search_folders(self._selection)
        deep = frozenset(folder for folder in sources if folder.is_dir())
        wanted = {project.root, project.forge, *(source.parent for source in sources)}
        for agent in AGENTS.values():
            wanted |= {agent.home().absolute(), project.root / agent.rules_folder}
            wanted |= {(project.root / name).parent for name in agent.instruction_names}
        wanted |= {(project.forge / name).parent for name in ("trace/journal.jsonl", *(view.name for view in VIEWS))}
        wanted |= {folder for path in self._files for folder in (path.parent, path.resolve().parent)}
        self._on_the_way = {step for folder in (*wanted, *sources) for step in (folder, *folder.parents)}
        shallow = frozenset(next(step for step in (path, *path.parents) if step.is_dir()) for path in wanted)
        with self._arming:
            before = self._sources.get(True)
            for recursive, folders in ((True, deep), (False, shallow)):
                old = self._sources.get(recursive)
                if not self._stopped and not (old and old.alive and old.folders == folders):
                    self._sources[recursive] = FileEvents(folders, partial(self._put, recursive), recursive=recursive)
                    if old:
                        old.close()
            if before is None and not deep:
                self._put(True, None)
            return before is not None and before.folders != deep

    def _put(self, recursive: bool, report: _Report) -> None:
        self._reports.put((recursive, report))
