"""The journal's file: reading it into a state with the cache's help, adding to it, and writing it again."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from pipeline.store.cache import Cache
from pipeline.store.journal import Recent, State, Transaction
from pipeline.store.lines import Line, history, is_stub, joined, split
from pipeline.store.log import FORMAT, Log, Position, header_of
from pipeline.store.records import Node
from pipeline.store.upgrade import from_format_1

_SNAPSHOT_AFTER_RECORDS = 1000
_RECORDS_A_LINE = 20
"""What reading a line costs, apart from its records."""
_LINE = msgspec.json.Decoder(Line)


class Snapshot(msgspec.Struct):
    end: Position
    state: State
    unsaved: int
    """How many records have been replayed since the cache's snapshot."""

    def after(self, end: Position, state: State, transactions: list[Transaction]) -> "Snapshot":
        return Snapshot(end, state, self.unsaved + sum(len(done.put) + _RECORDS_A_LINE for done in transactions))


class Journal(Log):
    def __init__(self, path: Path, backup: Path, cache: Cache, derive: Callable[[State], Mapping[str, Node]]) -> None:
        super().__init__(path, backup)
        self._cache = cache
        self._derive = derive

    @property
    def outdated(self) -> bool:
        return any(header_of(path).format < FORMAT for path in (self.path, self.backup))

    def catch_up(self, known: Snapshot | None) -> Snapshot:
        """`known` with the lines since. Derived nodes come from the cache, or failing that from the ledger."""
        start = known if known and known.end.offset else self._cache.load("state", Snapshot)
        if start is None or not self.holds(start.end):
            if known and start is known:
                return self.catch_up(None)
            start = Snapshot(Position(), State(), 0)
        state, complete, decode = start.state, True, _decoder(self.path)
        added: list[Transaction] = []

        def replay(text: bytes) -> None:
            nonlocal state, complete
            line = decode(text)
            nodes = self._cache.load(line.cached, list[Node]) if line.cached else []
            complete &= nodes is not None
            state = state if added else state.copy()
            added.append(joined(state, line, nodes or []))
            state.replay(added[-1])

        current = start.after(self.read(replay, start.end)[1], state, added)
        if complete:
            return current
        # Another process may have put those nodes into a newer snapshot.
        return self.catch_up(None) if start is known else self._restored(current.end, state)

    def add(self, current: Snapshot, transaction: Transaction) -> Position:
        """Make a transaction durable; the caller holds the lock."""
        line, nodes = split(current.state, transaction)
        if nodes:
            self._cache.save(line.cached, nodes)
        return self.append([msgspec.json.encode(line)], current.end)

    def replace(self, transactions: list[Transaction], header_id: str = "") -> Snapshot:
        """Write the journal again; the caller holds the lock."""
        lines, state = encoded(transactions)
        self._cache.remove("state")
        current = self._restored(self.rewrite(lines, header_id=header_id), state)
        self.save_snapshot(current)
        return current

    def upgrade(self, current: Snapshot) -> Snapshot:
        """Each step is atomic and can be repeated. The backup keeps format 1 until the journal has been replaced."""
        header = header_of(self.path)
        if header.format < FORMAT:
            self.back_up()
            return self.replace(transactions_of(self, current.state), header.id or os.urandom(8).hex())
        old, new = (
            [(t.at, t.by, t.label) for t in transactions_of(log)] for log in (Log(self.backup, self.backup), self)
        )
        if old == new[: len(old)]:  # otherwise git brought another journal, and the backup is set aside
            self.backup.unlink()
        self.back_up()
        return current

    def save_snapshot(self, current: Snapshot) -> None:
        """If one is due. It holds the derived nodes too, so their own files go; the caller holds the lock."""
        if current.state.seq and snapshot_is_due(current):
            current.unsaved = 0
            if self._cache.save("state", current):
                self._cache.remove("nodes-*")

    def _restored(self, end: Position, state: State) -> Snapshot:
        if stubs := list(filter(is_stub, state.nodes.values())):
            derived = self._derive(state)
            for stub in stubs:
                if is_stub(node := derived.get(stub.id, stub)):  # other phrase rules or another version found it
                    del state.nodes[stub.id]
                else:
                    state.nodes[stub.id] = msgspec.structs.replace(node, also_depends_on=stub.also_depends_on)
            state.recent["nodes"] = (Recent(state.seq, None, {}),)
        return Snapshot(end, state, _SNAPSHOT_AFTER_RECORDS)


def snapshot_is_due(current: Snapshot) -> bool:
    return current.unsaved >= _SNAPSHOT_AFTER_RECORDS


def transactions_of(log: Log, present: State | None = None) -> list[Transaction]:
    """All of a journal in either format. Without its `present` state, most derived nodes are stubs."""
    lines = log.read(_decoder(log.path), Position())[0]
    return history(lines, present.nodes if present else {})


def encoded(transactions: list[Transaction]) -> tuple[list[bytes], State]:
    """A journal's lines, and the state that they give."""
    state, lines = State(), []
    for transaction in transactions:
        line, nodes = split(state, transaction)
        lines.append(msgspec.json.encode(line))
        state.replay(joined(state, line, nodes))
    return lines, state


def _decoder(path: Path) -> Callable[[bytes], Line]:
    if header_of(path).format < FORMAT:
        return lambda text: msgspec.convert(from_format_1(text), Line)
    return _LINE.decode
