"""Reads new transcript lines into the ledger."""

from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from pipeline import clock
from pipeline.agents.registry import AGENTS
from pipeline.stages.harvest.discover import Found, Selection, discover, was_rewritten
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import READER_VERSION, UNKNOWN_RECORD, Batch, Cursor, Progress, Source, Turn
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
    """Lines that could not be read and may have held a prompt."""


def has_drifted(progress: Progress) -> bool:
    """A large file without one message: the client's format has probably changed."""
    return progress.cursor.offset >= _DRIFT_FROM_BYTES and not progress.cursor.messages


def collect(
    base: KnowledgeBase,
    selection: Selection,
    report: ReportProgress,
    *,
    afresh: bool = False,
    meanwhile: Callable[[], object] = lambda: None,
) -> Harvest:
    """Read what is new, or everything `afresh`. The lock is held only to commit, so verdicts need not wait."""
    harvest = Harvest(discover(base, selection))
    known = {} if afresh else base.ledger.progress()
    outdated = _outdated(known, harvest.found, selection)
    if outdated:
        known = {path: read for path, read in known.items() if path not in outdated}
    unread = dict(_unread_sizes(harvest, known, selection, base))
    if not unread:
        return harvest
    from pipeline.stages.harvest.pool import Job, read_all

    done, total = 0, sum(unread.values())
    report(done, total)
    jobs = [Job(path, harvest.found.paths[path], known.get(path), size) for path, size in unread.items()]
    lines: dict[str, bytes] = {}
    for read in read_all(jobs, meanwhile):
        wanted = [batch for batch in read.batches if _selected(batch.source, selection)]
        harvest.batches += wanted
        harvest.deferred += len(read.batches) - len(wanted)
        harvest.found.unreadable.update(read.failures)
        lines.update(zip([batch.path for batch in read.batches], read.lines, strict=True))
        read.lines.clear()
        done += read.size
        report(done, total)
    # Of two transcripts that share history, the one that began, or else ended, first is the original.
    harvest.batches.sort(key=lambda batch: (batch.source.started, batch.source.ended, batch.path))
    for batch in harvest.batches:
        before = _lost_lines(known[batch.path]) if batch.path in known else 0
        harvest.skipped_lines += max(0, _lost_lines(batch) - before)
    if harvest.batches:
        _commit(base, harvest, lines, {b.path for b in harvest.batches if afresh or b.path in outdated})
    return harvest


def _lost_lines(read: Progress) -> int:
    return sum(count for reason, count in read.cursor.skipped.items() if not reason.startswith(UNKNOWN_RECORD))


def _outdated(known: dict[str, Progress], found: Found, selection: Selection) -> set[str]:
    """What an older reader read. Those that `--from` once named are added to `found`, if they are still the same."""
    # A forgotten session's cursor has no offset.
    outdated = {path for path, read in known.items() if read.cursor.reader < READER_VERSION and read.cursor.offset}
    for path in () if selection.folders else sorted(outdated.difference(found.paths)):
        if not was_rewritten(known[path]):
            found.paths[path] = known[path].source.agent
    return outdated


def _unread_sizes(
    harvest: Harvest, known: dict[str, Progress], selection: Selection, base: KnowledgeBase
) -> list[tuple[str, int]]:
    sizes = []
    for path, agent in harvest.found.paths.items():
        if path in harvest.found.unchanged and path in known:
            continue
        try:
            size, changed = AGENTS[agent].stamp(path)
        except FileNotFoundError:
            continue
        except OSError as error:
            harvest.found.unreadable[path] = error.strerror or str(error)
            continue
        before = known.get(path)
        unchanged = before and (before.cursor.size, before.cursor.mtime_ns) == (size, changed)
        if unchanged or not size or (before and before.source.session in base.state.forgotten):
            continue
        if _too_old_or_active(agent, changed / 1e9, selection):
            harvest.deferred += 1
        else:
            sizes.append((path, max(1, size - (before.cursor.offset if before else 0))))
    return sizes


def _too_old_or_active(agent: str, modified: float, selection: Selection) -> bool:
    if selection.folders:
        return False
    active = AGENTS[agent].keeps_files_open and 0 <= clock.now().timestamp() - modified < selection.active_grace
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


def _commit(base: KnowledgeBase, harvest: Harvest, lines: dict[str, bytes], reread: set[str]) -> None:
    """`lines` holds each batch as JSON, by its path."""
    from pipeline.scrub import without_known_secrets

    with base.locked():
        batches = without_forgotten(harvest.batches, base.state)
        batches = [without_known_secrets(b, lines[b.path], f"{b.path} {base.project.root}") for b in batches]
        batches = _without_imported_copies(base, batches, reread)
        for batch in (new for old, new in zip(harvest.batches, batches, strict=True) if new is not old):
            del lines[batch.path]  # freed first, since it can be huge
            lines[batch.path] = msgspec.json.encode(batch)
        harvest.batches = batches
        if not reread:
            base.ledger.append(batches, [lines[batch.path] for batch in batches])
            return
        old = base.ledger.batches()
        # What a file no longer holds exists only in the ledger.
        kept = {batch.path for batch in old if batch.path not in reread or was_rewritten(batch)}
        base.ledger.rewrite([batch for batch in old if batch.path in kept] + harvest.batches)


def _without_imported_copies(base: KnowledgeBase, batches: list[Batch], reread: set[str]) -> list[Batch]:
    """The history would hide them, but then `forget` would leave a session's words behind in its copy."""
    imported = {event.id for batch in batches for event in batch.events if type(event) is Turn and event.imported}
    if not imported:
        return batches
    from pipeline.stages.harvest.history import History

    stored = [batch for batch in base.ledger.batches() if batch.path not in reread]
    copies = imported - History(stored + batches).places.keys()
    return [Batch(b.path, b.source, b.cursor, [e for e in b.events if e.id not in copies]) for b in batches]
