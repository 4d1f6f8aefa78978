"""A transaction in the making."""

from dataclasses import dataclass
from pathlib import Path
from typing import cast

from pipeline import clock
from pipeline.project import Project
from pipeline.store.journal import TABLES, Splice, State, Transaction
from pipeline.store.records import AnyRecord, R, Record


@dataclass(frozen=True)
class FileEdit:
    """A file outside the knowledge base, before and after. None means that it does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None


class Change:
    """Collects writes. `state` shows them at once; nobody else sees them until the change is committed."""

    def __init__(self, project: Project, base: State, author: str, action: str, *, undoable: bool) -> None:
        self.project = project
        self.base = base
        self.state = base.copy()
        self.author = author
        self.action = action
        self.undoable = undoable
        self.label = ""
        self.undoes = 0
        self.edits: list[FileEdit] = []
        self.splices: list[Splice] = []
        self._touched: dict[tuple[type[Record], str], None] = {}

    def new_id(self, prefix: str) -> str:
        self.state.highest[prefix] = self.state.highest.get(prefix, 0) + 1
        return f"{prefix}{self.state.highest[prefix]:02d}"

    def put(self, record: R) -> R:
        self.state.store(record)
        self._touched[type(record), record.id] = None
        return record

    def drop(self, record: Record) -> None:
        self.state.table(type(record)).pop(record.id, None)
        self._touched[type(record), record.id] = None

    def transaction(self) -> Transaction | None:
        """What really differs from the base, or None if nothing does."""
        put, drop, before = [], [], []
        for kind, record_id in self._touched:
            old, new = self.base.table(kind).get(record_id), self.state.table(kind).get(record_id)
            if old == new:
                continue
            if new is None:
                drop.append((TABLES[kind], record_id))
            else:
                put.append(cast(AnyRecord, new))
            if old is not None and self.undoable:
                before.append(cast(AnyRecord, old))
        facts = {name: value for name, value in self.state.facts.items() if self.base.facts.get(name) != value}
        if not (put or drop or facts or self.edits or self.undoes):
            return None
        return Transaction(
            at=clock.stamp(),
            action=self.action,
            label=self.label,
            by=self.author,
            put=tuple(put),
            drop=tuple(drop),
            facts=facts,
            undoable=self.undoable,
            before=tuple(before),
            splices=tuple(self.splices),
            undoes=self.undoes,
        )
