"""The app's access to the knowledge base. All of it happens in threads; results come back as messages."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from insight_forge_tui.analyses import Analyses
from insight_forge_tui.messages import Changed, Post, ProblemFound, Progressed
from pipeline.errors import ForgeError, explain
from pipeline.instructions.loading import label
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.review.lists import ReviewLists
from pipeline.store.base import KnowledgeBase

if TYPE_CHECKING:
    from pipeline.clients.client import Client
    from pipeline.extras.watch.watcher import Watcher
    from pipeline.stages.harvest.changes import LedgerIndex
    from pipeline.stages.harvest.history import History

Result = TypeVar("Result")
READING = "reading"
_LAST_RUN_SECONDS = 1.0
_STOPPING_SECONDS = 5.0


def describe_failure(error: BaseException) -> str:
    if isinstance(error, ForgeError | OSError):
        return explain(error)
    return f"Unexpected {type(error).__name__}: {error}. Your verdicts are safe; please report this."


async def in_thread(work: Callable[[], Result]) -> Result:
    """Run `work` in a thread. Quitting does not wait for it: a change happens whole or not at all."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class Backend:
    def __init__(self, base: KnowledgeBase, selection: Selection, post: Post, demo: bool) -> None:
        self.base = base
        self.selection = selection
        self.demo = demo
        self.lists = ReviewLists(base.project, base.state, base.author)
        self.reading = True
        self.notices: list[str] = []
        self._has_run = False
        """What the latest run had to say."""
        self.analyses = Analyses(base, post)
        self.client: Client | None = None
        """The client that is answering now."""
        self.client_lock = threading.Lock()
        self.offer_put_off = False
        self.post = post
        self._opened_at = self._published = base.state.seq
        self._history: tuple[LedgerIndex, History] | None = None
        self._watcher: Watcher | None = None
        self._running = threading.Lock()
        self._reported: set[str] = set()
        base.on_commit = self._committed

    @property
    def watching(self) -> bool:
        return self._watcher is not None

    def latest(self) -> ReviewLists:
        self.lists = ReviewLists(
            self.base.project, self.base.state, self.base.author, self._history and self._history[1]
        )
        return self.lists

    def write(self, action: Callable[[KnowledgeBase], Result]) -> Result:
        with self._watcher.own_writes() if self._watcher else nullcontext():
            return action(self.base)

    def label(self, path: Path) -> str:
        return label(self.base.project, path)

    def publish(self) -> None:
        """Rewrite the readable files and patches, if a verdict has changed anything."""
        from pipeline.stages.propose.patches import publish

        if (seq := self.base.state.seq) != self._published:
            publish(self.base)
            self._published = seq
            if self.base.state is not self.lists.state:
                self.post(Changed())

    def harvest(self, *, quietly: bool = False) -> None:
        from pipeline.hooks.unhooked import unhooked_notices
        from pipeline.run import RunOptions, run

        def progress(done: int, total: int) -> None:
            filled = 12 * done // total
            meter = f"Reading {'━' * filled}{'┄' * (12 - filled)} {100 * done // total}%"
            if not quietly:
                self.post(Progressed(READING, meter if done < total else "Finding lessons…"))

        with self._running:
            summary = ""
            try:
                if self._history is None:
                    self._read_history()
                following = quietly and self._has_run and bool(self.base.state.sessions)
                report = run(self.base, RunOptions(self.selection, following=following), progress)
                self._has_run = True
                report.notices += unhooked_notices(self.base.project)
                self.notices = report.notices
                found = report.staged or report.crystallized or report.conflicts or report.proposals
                summary = report.summary() if found or not quietly else ""
                if report.staged > report.waiting:
                    summary += f" {report.waiting} to review."
                # What `doctor` can list later need not interrupt now; with no session, the empty pane explains.
                minor = [notice for notice in report.notices if "doctor`" in notice or not self.base.state.sessions]
                summary = " ".join([summary, *minor]) if summary and self.base.state.sessions else summary
                self._report(self.base.problems + [notice for notice in report.notices if notice not in minor])
            except Exception as error:
                self.notices = [describe_failure(error)]
                self._report(self.notices, failed=True)
                return
            finally:
                self.reading = False
                self.post(Changed(summary))
                self.post(Progressed(READING, ""))
            self._read_history()

    def start_watching(self) -> Callable[[], None]:
        """Returns the loop for a thread to run."""
        from pipeline.extras.watch.watcher import Watcher

        watcher = self._watcher = Watcher(self.base, self.selection)

        def follow() -> None:
            try:
                for _ in watcher.changes():
                    self.harvest(quietly=True)
            finally:
                if self._watcher is watcher:
                    self._watcher = None

        return follow

    def stop_watching(self) -> None:
        watcher, self._watcher = self._watcher, None
        if watcher:
            watcher.close()

    def close(self) -> list[str]:
        """Finish writing, and return the summary of the review."""
        from pipeline.stages.review.recap import recap

        self.stop_watching()
        if client := self.client:
            client.stop.set()
            self.client_lock.acquire(timeout=_STOPPING_SECONDS)  # or the client would outlive us
        finished = self._running.acquire(timeout=_LAST_RUN_SECONDS)
        self.publish()
        *done, waiting = recap(self.latest(), self._opened_at)
        return [*done, waiting if finished else "Transcripts were still being read; the next launch reads them."]

    def _committed(self, action: str) -> None:
        if action == "run":  # the screen need not wait for the readable files
            self.post(Changed())

    def _read_history(self) -> None:
        from pipeline.stages.harvest.changes import LedgerIndex
        from pipeline.stages.harvest.history import History

        ledger = self.base.ledger
        intact = self._history if self._history and ledger.log.holds(self._history[0].end) else None
        if intact is None or intact[0].end != ledger.end():
            index, history = intact or (LedgerIndex(), History([]))
            indexing, batches = index.advanced(ledger)
            history = history.updated(batches)
            self.analyses.renew(history, ReviewLists(self.base.project, self.base.state, self.base.author))
            self._history = indexing.result(), history
            self.post(Changed())

    def _report(self, notices: list[str], *, failed: bool = False) -> None:
        """Post each notice once, until it goes away."""
        for notice in [notice for notice in notices if notice not in self._reported][:3]:
            self.post(ProblemFound(notice, failed))
        self._reported = set(notices)
