"""A transaction in the making."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import asdict

from pipeline import clock
from pipeline.project import Project
from pipeline.store.journal import TABLES, Splice, State, Transaction
from pipeline.store.records import R, Record

_Key = TypeVar("_Key")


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
        self._touched: dict[tuple[str, str], None] = {}

    def new_id(self, prefix: str) -> str:
        self.state.highest[prefix] = self.state.highest.get(prefix, 0) + 1
        return f"{prefix}{self.state.highest[prefix]:02d}"

    def put(self, record: R) -> R:
        self.state.store(record)
        self._touched[TABLES[type(record)], record.id] = None
        return record

    def drop(self, record: Record) -> None:
        self.state.table(type(record)).pop(record.id, None)
        self._touched[TABLES[type(record)], record.id] = None

    def transaction(self) -> Transaction | None:
        """What really differs from the base, or None if nothing does."""
        put, drop = [], []
        for table, record_id in self._touched:
            old, new = getattr(self.base, table).get(record_id), getattr(self.state, table).get(record_id)
            if new is None and old is not None:
                drop.append((table, record_id))
            elif old != new:
                put.append(new)
        facts = _differing(asdict(self.base.facts), asdict(self.state.facts))
        distilled = _differing(self.base.distilled, self.state.distilled)
        if not (put or drop or facts or distilled or self.edits or self.undoes):
            return None
        return Transaction(
            at=clock.stamp(),
            action=self.action,
            label=self.label,
            by=self.author,
            put=tuple(put),
            drop=tuple(drop),
            facts=facts,
            distilled=distilled,
            line_dates=self._changed_line_dates(),
            undoable=self.undoable,
            before=self.base.earlier(put, drop) if self.undoable else (),
            splices=tuple(self.splices),
            undoes=self.undoes,
        )

    def _changed_line_dates(self) -> dict[str, dict[int, int]]:
        changed = {}
        for name, new in _differing(self.base.line_dates, self.state.line_dates).items():
            old = self.base.line_dates.get(name, {})
            changed[name] = _differing(old, dict.fromkeys(old, 0) | new)
        return changed


def _differing(old: dict[_Key, Any], new: dict[_Key, Any]) -> dict[_Key, Any]:
    return {name: value for name, value in new.items() if old.get(name) != value}
