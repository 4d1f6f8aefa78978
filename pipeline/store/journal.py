"""Transactions, and the state that replaying them gives."""

import zlib
from collections.abc import Iterable, MutableMapping
from typing import Annotated, Any, cast

from msgspec import Meta, Struct, convert, field, structs

from pipeline.store.facts import Facts
from pipeline.store.nodes import Nodes
from pipeline.store.records import (
    AnyRecord,
    Conflict,
    Entry,
    FileReview,
    Forgotten,
    Guard,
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
    Guard: "guards",
    FileReview: "file_reviews",
}
_NUMBERED = (Observation, Node, Entry, Proposal, Conflict)
_RECENT_TRANSACTIONS = 10
_MOST_RECENT_RECORDS = 2000
Undigested = dict[str, dict[str, AnyRecord | None]]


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


class Heading(Struct, kw_only=True, omit_defaults=True):
    """All of a transaction but its records."""

    at: str
    action: str
    label: str = ""
    by: str = ""
    drop: tuple[tuple[str, str], ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    """The fields of `Facts` that it sets."""
    distilled: dict[str, int] = field(default_factory=dict)
    line_dates: dict[str, dict[int, int]] = field(default_factory=dict)
    """Those that it changes; 0 removes one."""
    highest: dict[str, Annotated[int, Meta(lt=10**9)]] = field(default_factory=dict)
    undoable: bool = False
    splices: tuple[Splice, ...] = ()
    undoes: int = 0

    def heading(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Heading.__struct_fields__}


class Transaction(Heading, kw_only=True):
    """One change, with whole records. `lines.py` says what the journal keeps of it."""

    put: tuple[AnyRecord, ...] = ()
    before: tuple[AnyRecord, ...] = ()
    """For an undoable change, the earlier version of each record that had one."""

    def touched(self) -> list[tuple[str, str]]:
        """The table and id of each record that it puts or drops."""
        dropped = [(table, key) for table, key in self.drop if table in TABLES.values()]
        return [(TABLES[type(record)], record.id) for record in self.put] + dropped


class Recent(Struct, frozen=True):
    """One of the latest changes to a table. It lets the table's readable file follow cheaply."""

    seq: int
    touched: frozenset[str] | None
    """None if they are many."""
    highest: dict[str, int]


class State(Struct, kw_only=True):
    """Everything known after `seq` transactions. A published state is never changed, so threads can share it."""

    seq: int = 0
    origin: str = "0"
    """Tells this journal from another person's."""
    reviewed: int = 0
    """The last transaction that was not a run."""
    observations: dict[str, Observation] = field(default_factory=dict)
    nodes: Nodes = field(default_factory=Nodes)
    entries: dict[str, Entry] = field(default_factory=dict)
    proposals: dict[str, Proposal] = field(default_factory=dict)
    conflicts: dict[str, Conflict] = field(default_factory=dict)
    sessions: dict[str, Session] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    forgotten: dict[str, Forgotten] = field(default_factory=dict)
    guards: dict[str, Guard] = field(default_factory=dict)
    file_reviews: dict[str, FileReview] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    distilled: dict[str, int] = field(default_factory=dict)
    """For each transcript, by name, the last line that a model has seen."""
    line_dates: dict[str, dict[int, int]] = field(default_factory=dict)
    """For each file that we have edited, what `line_dates.py` keeps."""
    highest: dict[str, int] = field(default_factory=dict)
    """The highest number ever given to each id prefix."""
    recent: dict[str, tuple[Recent, ...]] = field(default_factory=dict)
    undo_stack: dict[int, Transaction] = field(default_factory=dict)
    undigested: Undigested = field(default_factory=dict)
    """By table, the records that have changed since the last run, as they were then."""

    def entry_of(self, lesson: Observation) -> Entry | None:
        return self.entries.get(lesson.promoted_to or "")

    def last_change(self, kind: type[Record]) -> int:
        return max((change.seq for change in self.recent.get(TABLES[kind], ())), default=0)

    def table(self, kind: type[R]) -> MutableMapping[str, R]:
        return cast(MutableMapping[str, R], getattr(self, TABLES[kind]))

    def copy(self) -> "State":
        tables = {name: value.copy() for name, value in structs.asdict(self).items() if isinstance(value, dict)}
        return structs.replace(self, facts=structs.replace(self.facts), nodes=self.nodes.copy(), **tables)

    def as_digested(self) -> "State":
        """With the records as the last run left them, nodes aside."""
        tables = {name: (getattr(self, name) | own).items() for name, own in self.undigested.items()}
        return structs.replace(self, **{name: {k: v for k, v in items if v} for name, items in tables.items()})

    def undigested_after(self, transaction: Transaction) -> Undigested:
        if "token" in transaction.facts or not self.facts.token:
            return {}
        tables = {name: own.copy() for name, own in self.undigested.items()}
        for name, key in transaction.touched():
            if name != "nodes":
                tables.setdefault(name, {}).setdefault(key, getattr(self, name).get(key))
        return tables

    def earlier(self, put: Iterable[Record], drop: Iterable[tuple[str, str]]) -> tuple[AnyRecord, ...]:
        """The records that would be replaced or dropped."""
        keys = [(TABLES[type(record)], record.id) for record in put] + [k for k in drop if k[0] in TABLES.values()]
        return tuple(old for table, record_id in keys if (old := getattr(self, table).get(record_id)))

    def store(self, record: Record) -> None:
        self.table(type(record))[record.id] = record
        if isinstance(record, _NUMBERED):
            self.highest[record.id[0]] = max(self.highest.get(record.id[0], 0), number(record.id))

    def replay(self, transaction: Transaction) -> None:
        self.undigested = self.undigested_after(transaction)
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
            self.origin = f"{zlib.crc32((transaction.at + transaction.by).encode()):08x}"
        if transaction.facts:
            self.facts = convert(structs.asdict(self.facts) | transaction.facts, Facts)
        self.distilled.update(transaction.distilled)
        for name, dates in transaction.line_dates.items():
            self.line_dates[name] = {key: at for key, at in (self.line_dates.get(name, {}) | dates).items() if at}
        for prefix, count in transaction.highest.items():
            self.highest[prefix] = max(self.highest.get(prefix, 0), count)
        if transaction.action not in ("run", "rebuild"):
            self.reviewed = self.seq
        touched = transaction.touched()
        for table in {table for table, _ in touched}:
            ids = frozenset(record_id for name, record_id in touched if name == table)
            latest = Recent(self.seq, ids if len(ids) <= _MOST_RECENT_RECORDS else None, dict(self.highest))
            self.recent[table] = (*self.recent.get(table, ()), latest)[-_RECENT_TRANSACTIONS:]
        self.undo_stack.pop(transaction.undoes, None)
        if transaction.undoable:
            self.undo_stack[self.seq] = transaction
