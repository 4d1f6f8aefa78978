"""Transactions, and the state that replaying them gives."""

import zlib
from typing import Any, cast

from msgspec import Struct, field, structs

from pipeline.store.records import (
    AnyRecord,
    Conflict,
    Entry,
    Forgotten,
    Node,
    Observation,
    Proposal,
    R,
    Record,
    Run,
    Session,
    number,
)

TABLES: dict[type[Record], str] = {
    Observation: "observations",
    Node: "nodes",
    Entry: "entries",
    Proposal: "proposals",
    Conflict: "conflicts",
    Session: "sessions",
    Run: "runs",
    Forgotten: "forgotten",
}
_NUMBERED = (Observation, Node, Entry, Proposal, Conflict)


class Splice(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An edit made to a file outside the knowledge base: enough to take it back, without copying the file."""

    path: str
    line: int
    removed: str
    inserted: str
    above: str
    """Digest of the line above the edit."""
    result: str
    """Digest of the whole file afterwards."""
    created: bool = False


class Transaction(Struct, kw_only=True, omit_defaults=True):
    """One line of the journal."""

    at: str
    action: str
    label: str = ""
    by: str = ""
    put: tuple[AnyRecord, ...] = ()
    drop: tuple[tuple[str, str], ...] = ()
    facts: dict[str, str] = field(default_factory=dict)
    undoable: bool = False
    before: tuple[AnyRecord, ...] = ()
    """For an undoable change, the earlier version of each record that had one."""
    splices: tuple[Splice, ...] = ()
    undoes: int = 0


class State(Struct, kw_only=True):
    """Everything known after `seq` transactions. A published state is never changed, so threads can share it."""

    seq: int = 0
    observations: dict[str, Observation] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    proposals: dict[str, Proposal] = field(default_factory=dict)
    conflicts: dict[str, Conflict] = field(default_factory=dict)
    sessions: dict[str, Session] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    forgotten: dict[str, Forgotten] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    highest: dict[str, int] = field(default_factory=dict)
    """The highest number ever given to each id prefix."""
    changed: dict[str, int] = field(default_factory=dict)
    """The last transaction that touched each table."""
    since_run: dict[str, int] = field(default_factory=dict)
    """The observations that anything but a run has changed since the last one, and in which transaction."""
    undo_stack: dict[int, Transaction] = field(default_factory=dict)

    @property
    def origin(self) -> str:
        """Tells this journal from another person's."""
        return self.facts.get("origin", "0")

    def table(self, kind: type[R]) -> dict[str, R]:
        return cast(dict[str, R], getattr(self, TABLES[kind]))

    def copy(self) -> "State":
        tables: dict[str, Any] = {name: dict(value) for name, value in structs.asdict(self).items() if name != "seq"}
        return State(seq=self.seq, **tables)

    def store(self, record: Record) -> None:
        self.table(type(record))[record.id] = record
        if isinstance(record, _NUMBERED):
            self.highest[record.id[0]] = max(self.highest.get(record.id[0], 0), number(record.id))

    def replay(self, transaction: Transaction) -> None:
        for record in transaction.put:
            self.store(record)
        for table, record_id in transaction.drop:
            if table in TABLES.values():
                getattr(self, table).pop(record_id, None)
        self.close(transaction)

    def close(self, transaction: Transaction) -> None:
        """Count a transaction whose records are already in the tables."""
        self.seq += 1
        if self.seq == 1:
            self.facts["origin"] = f"{zlib.crc32((transaction.at + transaction.by).encode()):08x}"
        self.facts.update(transaction.facts)
        for name, value in transaction.facts.items():
            if name.startswith("highest:") and value.isdecimal() and len(value) < 10:
                self.highest[name[-1]] = max(self.highest.get(name[-1], 0), int(value))
        if transaction.action in ("run", "rebuild"):
            self.since_run.clear()
        else:
            self.facts["reviewed"] = str(self.seq)
            self.since_run.update({record.id: self.seq for record in transaction.put if type(record) is Observation})
        touched = {TABLES[kind] for kind in set(map(type, transaction.put))} | {table for table, _ in transaction.drop}
        self.changed.update(dict.fromkeys(touched, self.seq))
        self.undo_stack.pop(transaction.undoes, None)
        if transaction.undoable:
            self.undo_stack[self.seq] = transaction
