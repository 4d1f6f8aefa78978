"""The knowledge base of one project: opening it, and changing it under the lock."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec

from pipeline.errors import ForgeError
from pipeline.places import data_home
from pipeline.project import Project
from pipeline.scrub import last_scrub, scrub, scrub_is_due
from pipeline.store import intent
from pipeline.store.cache import Cache
from pipeline.store.change import Change
from pipeline.store.files import identity, inside, lock_on, read_if_present, write_whole
from pipeline.store.handwritten import Handwritten
from pipeline.store.identity import Identity
from pipeline.store.journal import Splice, State, Transaction
from pipeline.store.ledger import Ledger
from pipeline.store.log import Log, Position
from pipeline.store.nodes import Nodes
from pipeline.store.replay import Journal, Snapshot, snapshot_is_due, transactions_of
from pipeline.store.tracked import shared_files
from pipeline.store.upgrade import intent_from_format_1
from pipeline.store.views.layout import VIEWS
from pipeline.store.views.shared import SharedFiles
from pipeline.store.views.sync import Views
from pipeline.text.literal import one_line

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOCK_WAIT_SECONDS = 30.0
_VERSIONED = "Git does not ignore {}, which will quote your conversations. To keep them out, use --forge-dir."


class KnowledgeBase:
    """Reading needs no lock and creates nothing. The folder appears with the first change."""

    def __init__(self, project: Project, *, lock_wait: float = LOCK_WAIT_SECONDS) -> None:
        self.project = project
        self.identity = Identity(project)
        self.private = self.identity.folder
        self.cache = Cache(project.forge)
        self.private_cache = Cache(self.private)
        self.journal = Journal(
            self.path("trace/journal.jsonl"), self.private / "journal.jsonl", self.cache, self._derive_nodes
        )
        self.ledger = Ledger(Log(self.path("evidence/ledger.jsonl"), self.private / "ledger.jsonl"), self.cache)
        self._shared = SharedFiles(project.forge, self.private)
        self.views = Views(project.forge, self._shared)
        self.handwritten = Handwritten(project.forge, self.private, self.views)
        self._notices: list[str] = []
        self._lock_file, self._lock_wait = self.path(".lock"), lock_wait
        self._intent = self.private / "intent.json"
        self._current = Snapshot(Position(), State(), 0)
        self._scrubbed: bytes | None = None
        self.on_commit: Callable[[str], None] = lambda action: None
        """Told of each change as soon as it is durable, which is before the readable files follow."""
        self.loaded = False
        """Whether the journal has been read. That waits until `state` is needed."""

    @classmethod
    def open(cls, project: Project) -> "KnowledgeBase":
        base = cls(project)
        base.refresh()
        return base

    @property
    def state(self) -> State:
        if not self.loaded:
            self.refresh()
        return self._current.state

    @property
    def problems(self) -> list[str]:
        """Hand-edited files that cannot be read, each with line and cause."""
        return list(self.views.problems.values())

    @cached_property
    def author(self) -> str:
        """A random id that tells this person's verdicts from those that arrive by clone."""
        path = data_home() / "author"
        if not path.exists():
            data_home().mkdir(mode=0o700, parents=True, exist_ok=True)
            with lock_on(path.with_suffix(".lock")):
                if not path.exists():
                    write_whole(path, os.urandom(8).hex().encode(), durable=True)
        return path.read_text(encoding="ascii")

    @cached_property
    def _lock(self) -> "BaseFileLock":
        # Two threads can get here at once, and must end with the same lock.
        return cast("BaseFileLock", vars(self).setdefault("_lock", lock_on(self._lock_file, self._lock_wait)))

    def take_notices(self) -> list[str]:
        """What the person should be told, once."""
        notices, self._notices = self._notices, []
        for log in (self.journal, self.ledger.log):
            if log.set_aside:
                notices.append(f"{log.path} was replaced or cut short. What it held before is in {log.set_aside}.")
                log.set_aside = None
        return notices

    def path(self, name: str) -> Path:
        return inside(self.project.forge, name)

    def files_stamp(self) -> str:
        """Changes whenever the journal or a readable file does, or an interrupted change awaits recovery."""
        paths = [self.journal.path, self._intent, *(self.project.forge / view.name for view in VIEWS)]
        return str([identity(path) for path in paths] + [self.handwritten.changed(), scrub_is_due(self)])

    def refresh(self) -> State:
        """Catch up with other processes and with hand edits."""
        first = not self.loaded
        self._read_journal()
        unfinished = self.journal.lost or self.ledger.log.lost or self._intent.exists()
        unfinished = unfinished or (self.journal.backup.exists() and scrub_is_due(self))
        if first and self.state.seq and os.access(self.project.forge, os.W_OK):
            unfinished |= self.journal.outdated or snapshot_is_due(self._current) or self.handwritten.changed()
        if unfinished or self._files_edited():
            with self.locked():
                self.handwritten.back_up()
                self.journal.save_snapshot(self._current)
        return self.state

    def _files_edited(self) -> bool:
        self.views.tracked = shared_files(self.project.forge, self.private_cache)
        return bool(self._shared.changed(self.views.tracked) or self.views.edited(self.state))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer, with everything that others wrote taken in."""
        self._create_folder()
        try:
            held = self._lock.acquire(poll_interval=0.005)
        except TimeoutError:
            raise ForgeError(f"Another process keeps {self.project.forge} locked. Try again when it ends.") from None
        with held:
            if self.journal.lost or self.ledger.log.lost:
                self.handwritten.restore()
            if not (self.journal.backup.exists() and self.journal.path.exists()):  # new, or new to this machine
                self._keep_out_of_git()
            restored = self.journal.restore() | self.ledger.log.restore()
            for log in (self.journal, self.ledger.log):
                if log.path.exists() and not log.backup.exists():
                    log.back_up()
            self._read_journal()
            if self.journal.outdated:
                self._upgrade()
            if self._intent.exists():
                if unfinished := intent.recover(self._intent, self.state.seq):
                    self.journal.add(self._current, unfinished)
                    self._read_journal()
                self._intent.unlink()
            self._take_hand_edits()
            if restored:
                self._notices.append(f"{self.project.forge} was gone; restored it from the backup in {self.private}.")
                self.views.write(self.state)
            if self._lock.lock_counter == 1 and scrub_is_due(self):  # never in the middle of a change
                scrub(self, lambda: self.views.write(self._read_journal(afresh=True), force=True))
            yield

    @contextmanager
    def change(self, action: str, *, undoable: bool = False) -> Iterator[Change]:
        """A change that is durable when the block ends, and does not happen if the block raises."""
        with self.locked():
            change = Change(self.project, self.state, self.author, action, undoable=undoable)
            yield change
            self._commit(change)

    def write_views(self, *, force: bool = False) -> None:
        """Bring the readable files level with the journal."""
        with self.locked():
            self.views.write(self.state, force=force)
            self.handwritten.back_up()
            self.journal.save_snapshot(self._current)

    @contextmanager
    def writing_views(self) -> Iterator[None]:
        """The same while a block runs that leaves the knowledge base alone. Large files take mostly system calls."""
        from concurrent.futures import ThreadPoolExecutor

        with self.locked(), ThreadPoolExecutor(1) as pool:
            written = pool.submit(self.views.write, self.state)
            yield
            written.result()

    def wrote(self, splice: Splice) -> bool:
        """Whether we made this edit ourselves. A journal can arrive by clone; the private folder cannot."""
        return self._receipt(splice).exists()

    def _receipt(self, splice: Splice) -> Path:
        return self.private / "edits" / intent.digest(msgspec.json.encode(splice))

    def transactions(self) -> list[Transaction]:
        return transactions_of(self.journal, self.state)

    def rewrite_journal(self, transactions: list[Transaction]) -> None:
        """Replace the journal's text, for `forget` alone; the caller holds the lock."""
        self._current = self.journal.replace(transactions)

    def _upgrade(self) -> None:
        if self._intent.exists():
            write_whole(self._intent, intent_from_format_1(self._intent.read_bytes()), durable=True)
        self._current = self.journal.upgrade(self._current)

    def _derive_nodes(self, state: State) -> Nodes:
        from pipeline.restore import restored_nodes

        return restored_nodes(self, state)

    def _commit(self, change: Change) -> None:
        transaction = change.transaction()
        if transaction is None:
            return
        try:
            for record in change.splices:
                write_whole(self._receipt(record), b"")
            if change.edits:
                intent.carry_out(self._intent, self.state.seq, transaction, change.edits)
            end = self.journal.add(self._current, transaction)
        except (OSError, ForgeError):
            if self._read_journal().seq == change.base.seq:
                intent.roll_back(self._intent, change.edits)
            raise
        self._intent.unlink(missing_ok=True)
        change.state.undigested = change.base.undigested_after(transaction)
        change.state.close(transaction)
        self._current = self._current.after(end, change.state, [transaction])
        if (change.undoable or change.undoes) and change.action != "hand-edit" and self.views.tracked:
            self._shared.note_verdict(change)
        self.on_commit(change.action)

    def _read_journal(self, *, afresh: bool = False) -> State:
        known = self._current
        scrubbed = last_scrub(self)  # a scrub can change the nodes without changing the journal
        current = self.journal.catch_up(None if afresh or scrubbed != self._scrubbed else known)
        self._scrubbed = scrubbed
        # A reader without the lock must not put an older state over one that another thread just committed.
        if self._current is known or self._lock.is_locked:
            self._current = current
        self.loaded = True
        return self.state

    def _take_hand_edits(self) -> None:
        if not self._files_edited():
            return
        shared, known = self._shared.changed(self.views.tracked), self._shared.seen()
        for view in shared:
            if view.name not in known and (aside := self.handwritten.set_aside(view.name)):
                self._notices.append(f"Git replaced {view.name}. The file as you had edited it is in {aside}.")
        change = Change(self.project, self.state, self.author, "hand-edit", undoable=False)
        taken = self.views.absorb(self.views.edited(self.state), change, self._state_at)
        seen = self._shared.take(shared, change, self.views.problems) if shared else known
        lessons = change.state.observations
        if gone := [o.id for o in self.state.observations.values() if o.alive and not lessons[o.id].alive]:
            change.undoable, change.label = True, f"Rejected {one_line(', '.join(gone), 80)} by a hand edit"
            self._notices.append(f"{change.label}. `insight-forge undo` takes that back.")
        if taken and not self.state.seq:
            change.state.facts.opened = True  # the files can only be stamped once the journal has begun
        self._commit(change)
        if shared:
            self._shared.remember(seen)
        self.views.write(self.state, absorbed=taken)

    def _state_at(self, seq: int) -> State:
        if seq >= self.state.seq:
            return self.state
        state = State()
        for transaction in self.transactions()[:seq]:
            state.replay(transaction)
        return state

    def _create_folder(self) -> None:
        if self._lock.is_locked:
            return
        if not self.project.main.is_dir():
            raise ForgeError(f"{self.project.main} has been moved or deleted. Start again where the project is now.")
        self.identity.settle(create=True)
        self.project.forge.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _keep_out_of_git(self) -> None:
        ignored = read_if_present(self.path(".gitignore"))
        if ignored is None:
            write_whole(self.path(".gitignore"), b"*\n")
        elif b"*" not in ignored.split() and (notice := _VERSIONED.format(self.project.forge)) not in self._notices:
            self._notices.append(notice)
