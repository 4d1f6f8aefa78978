"""Brings the ledger level with the transcripts."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from pipeline import clock
from pipeline.harvest.discover import Found, Selection, discover
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import Batch, Cursor, Progress, Source
from pipeline.store.journal import State

ReportProgress = Callable[[int, int], None]
"""Called with the bytes read so far and the bytes to read."""

_DRIFT_FROM_BYTES = 200_000


@dataclass
class Harvest:
    found: Found
    batches: list[Batch] = field(default_factory=list)
    deferred: int = 0
    """Transcripts that a flag left unread."""
    skipped_lines: int = 0


def has_drifted(progress: Progress) -> bool:
    """A large file without one message: the client's format has probably changed."""
    return progress.cursor.offset >= _DRIFT_FROM_BYTES and not progress.cursor.messages


def collect(base: KnowledgeBase, selection: Selection, report: ReportProgress, *, afresh: bool = False) -> Harvest:
    """Read what is new, or everything `afresh`. The lock is held only to commit, so verdicts need not wait."""
    harvest = Harvest(discover(base, selection))
    known = {} if afresh else base.ledger.progress()
    unread = dict(_unread_sizes(harvest, known, selection, base))
    if not unread:
        return harvest
    from pipeline.harvest.pool import Job, read_all

    done, total = 0, sum(unread.values())
    report(done, total)
    for size, batches, failures in read_all([Job(path, known.get(path), size) for path, size in unread.items()]):
        wanted = [batch for batch in batches if _selected(batch.source, selection)]
        harvest.batches += wanted
        harvest.deferred += len(batches) - len(wanted)
        harvest.found.unreadable.update(failures)
        done += size
        report(done, total)
    # Of two transcripts that share history, the one that began, or else ended, first is the original.
    harvest.batches.sort(key=lambda batch: (batch.source.started, batch.source.ended, batch.path))
    for batch in harvest.batches:
        before = sum(known[batch.path].cursor.skipped.values()) if batch.path in known else 0
        harvest.skipped_lines += max(0, sum(batch.cursor.skipped.values()) - before)
    if harvest.batches:
        _commit(base, harvest, afresh)
    return harvest


def _unread_sizes(
    harvest: Harvest, known: dict[str, Progress], selection: Selection, base: KnowledgeBase
) -> list[tuple[str, int]]:
    sizes = []
    for path in harvest.found.paths:
        try:
            status = os.stat(path)
        except FileNotFoundError:
            continue
        before = known.get(path)
        unchanged = before and (before.cursor.size, before.cursor.mtime_ns) == (status.st_size, status.st_mtime_ns)
        if unchanged or not status.st_size or (before and before.source.session in base.state.forgotten):
            continue
        if _too_old_or_active(path, status.st_mtime, selection):
            harvest.deferred += 1
        else:
            sizes.append((path, max(1, status.st_size - (before.cursor.offset if before else 0))))
    return sizes


def _too_old_or_active(path: str, modified: float, selection: Selection) -> bool:
    if selection.folders:
        return False
    active = (
        os.path.basename(path).startswith("rollout-")
        and 0 <= clock.now().timestamp() - modified < selection.active_grace
    )
    return active or (selection.since is not None and modified < selection.since.timestamp())


def _selected(source: Source, selection: Selection) -> bool:
    if selection.agent not in (None, source.agent) or source.session.startswith(selection.excluded):
        return False
    return selection.since is None or source.ended[:19] >= clock.stamp(selection.since)[:19]


def without_forgotten(batches: list[Batch], state: State) -> list[Batch]:
    """A forgotten session keeps only its cursor, so that it is not read again."""
    if not state.forgotten:
        return batches
    erased = {event for record in state.forgotten.values() for event in record.events}
    kept = []
    for batch in batches:
        cursor, source = batch.cursor, batch.source
        if source.session in state.forgotten:
            blank = Cursor(size=cursor.size, mtime_ns=cursor.mtime_ns)
            kept.append(Batch(batch.path, Source(source.agent, source.name, source.session), blank, []))
        else:
            kept.append(Batch(batch.path, source, cursor, [e for e in batch.events if e.id not in erased]))
    return kept


def _commit(base: KnowledgeBase, harvest: Harvest, afresh: bool) -> None:
    from pipeline.harvest.stream import was_rewritten

    with base.locked():
        harvest.batches = without_forgotten(harvest.batches, base.state)
        if not afresh:
            base.ledger.append(harvest.batches)
            return
        reread = {batch.path: batch for batch in harvest.batches}
        old = base.ledger.batches()
        # What a file no longer holds exists only in the ledger.
        kept = {batch.path for batch in old if batch.path not in reread or was_rewritten(batch)}
        base.ledger.rewrite([batch for batch in old if batch.path in kept] + harvest.batches)
