"""Erases a session's text everywhere we put it. This is the one change that cannot be undone."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import msgspec

from pipeline import clock
from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.extras.forget.records import erased
from pipeline.instructions.loading import files_in_play
from pipeline.stages.guards.suggested import Grounds
from pipeline.stages.harvest.collect import without_forgotten
from pipeline.stages.harvest.history import History
from pipeline.stages.propose.patches import publish
from pipeline.store.base import KnowledgeBase
from pipeline.store.checks import Check
from pipeline.store.events import Batch
from pipeline.store.files import draft_of, read_if_present
from pipeline.store.handwritten import DERIVED_FOLDERS
from pipeline.store.identity import orphaned_folders
from pipeline.store.journal import State, Transaction
from pipeline.store.log import Log, Position
from pipeline.store.records import Forgotten
from pipeline.store.replay import encoded, transactions_of
from pipeline.text.literal import one_line

_DRAFTS = draft_of(Path("*")).name


def matching_sessions(base: KnowledgeBase, prefix: str | None) -> list[str]:
    """The session that a prefix names, or all of them for None."""
    known = {progress.source.session for progress in base.ledger.progress().values()} | base.state.sessions.keys()
    if prefix is None:
        return sorted(known)
    found = (
        [prefix] if prefix in known else sorted(session for session in known if prefix and session.startswith(prefix))
    )
    if len(found) != 1:
        count = f"{len(found)} sessions start" if found else "No session starts"
        raise ForgeError(f"{count} with {one_line(prefix)}. trace/session_index.yaml lists the full ids.")
    return found


def forget(base: KnowledgeBase, sessions: list[str]) -> None:
    """Every step can be repeated, so doing it again finishes one that was interrupted."""
    with base.locked():
        if base.problems:
            raise ForgeError(f"A file that cannot be read cannot be cleaned. {base.problems[0]}")
        batches = base.ledger.batches()
        with base.change("forget") as change:
            own = _own_events(batches, set(sessions))
            for session in sessions:
                earlier = change.state.forgotten.get(session) or Forgotten(id=session)
                change.put(Forgotten(id=session, events=tuple(sorted(own[session].union(earlier.events)))))
            change.state.facts.digested = change.state.facts.matured = ""
        base.ledger.rewrite(without_forgotten(batches, base.state))
        is_grounded = _grounding(base)
        for folder in filter(Path.exists, map(base.path, DERIVED_FOLDERS)):
            shutil.rmtree(folder)
        base.rewrite_journal(erased(base.state, base.transactions(), is_grounded))
        for draft in list(base.project.forge.rglob(_DRAFTS)):
            draft.unlink(missing_ok=True)
        publish(base, force=True)
        _remove_old_copies(base.private)
        base.handwritten.back_up()
        for folder in orphaned_folders():
            _forget_in_backup(folder, base.state, is_grounded)


def _grounding(base: KnowledgeBase) -> Callable[[Check], bool]:
    files = files_in_play(base.project, AGENTS)
    grounds = Grounds(base.project, History(base.ledger.batches()), "\n".join(file.text for file in files))
    return lambda check: not grounds.unknown_in(check)


def _remove_old_copies(private: Path) -> None:
    for folder in filter(Path.exists, [private / "rebuilds", private / "handwritten"]):
        shutil.rmtree(folder)
    for leftover in [*private.glob("*.set-aside"), *private.glob(_DRAFTS)]:
        leftover.unlink(missing_ok=True)


def _forget_in_backup(private: Path, ours: State, is_grounded: Callable[[Check], bool]) -> None:
    """A deleted copy of the project, or an earlier rename, can leave a backup that no other `forget` would reach."""
    ledger, journal = (Log(private / name, private / name) for name in ("ledger.jsonl", "journal.jsonl"))
    text = read_if_present(ledger.path) or b""
    held = tuple(record for record in ours.forgotten.values() if msgspec.json.encode(record.id) in text)
    if not held:
        return
    transactions = transactions_of(journal)
    transactions.append(Transaction(at=clock.stamp(), action="forget", put=held, facts={"digested": "", "matured": ""}))
    state = State()
    for transaction in transactions:
        state.replay(transaction)
    batches = without_forgotten(ledger.read(msgspec.json.Decoder(Batch), Position())[0], state)
    journal.rewrite(encoded(erased(state, transactions, is_grounded))[0], keep_backup=True)
    ledger.rewrite(list(map(msgspec.json.encode, batches)), keep_backup=True)
    _remove_old_copies(private)


def _own_events(batches: list[Batch], sessions: set[str]) -> defaultdict[str, set[str]]:
    """What a fork copied from a session that is not being forgotten belongs to that session."""
    others = [t for t in History(batches).transcripts if t.source.session not in sessions]
    spared = {event.id for transcript in others for event in transcript.events}
    own: defaultdict[str, set[str]] = defaultdict(set)
    for batch in batches:
        own[batch.source.session].update(event.id for event in batch.events if event.id not in spared)
    return own
