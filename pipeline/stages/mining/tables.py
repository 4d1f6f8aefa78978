"""The miner's cache: tables of rows by key, which tell which keys a replacement has changed."""

import os
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import zstandard

from pipeline.store.files import inside
from pipeline.text.invisible import escaped_in_json

FILE = "miner.sqlite"
_PACKED_FROM = 1500
Row = TypeVar("Row")
Source = TypeVar("Source")
_SCHEMA = "CREATE TABLE IF NOT EXISTS kept (name TEXT, key BLOB, checksum INT, value BLOB, PRIMARY KEY (name, key))"


class StaleCache(Exception):
    """The cache was damaged, or another process wrote it meanwhile. Make a new `Miner` and try again."""


def _escaped(key: str) -> bytes:
    """No file of ours holds an invisible character as it is."""
    return key.encode("unicode_escape")


def _encoded(value: object) -> bytes:
    return escaped_in_json(msgspec.json.encode(value))


def unpacked(stored: bytes) -> bytes:
    return zstandard.decompress(stored) if stored.startswith(zstandard.FRAME_HEADER) else stored


class Database:
    """Values by table and key. Nothing is written before `save`, which stores all or nothing."""

    def __init__(self, folder: Path | None, stamp: str) -> None:
        """What was stored under another stamp, or in another folder, is not believed."""
        self._path = inside(Path(os.path.realpath(folder)), FILE) if folder else None
        self._seed = zlib.crc32(os.fsencode(f"{self._path} {stamp}"))
        self._connection: sqlite3.Connection | None = None
        self._version = 0
        self.position = ""
        if self._path and self._path.exists():
            with suppress(StaleCache), self._checked():
                self._connection = sqlite3.connect(self._path, check_same_thread=False)
                self._version = self._data_version()
                self.position = (self.get("", "position") or b"").decode()
        if not self.position:
            self.close()

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        """From here on it reads as empty, and the next `save` starts a new file."""
        if connection := getattr(self, "_connection", None):
            connection.close()
        self._connection, self.position = None, ""

    def get(self, name: str, key: str) -> bytes | None:
        if self._connection is None:
            return None
        with self._checked():
            query = "SELECT checksum, value FROM kept WHERE name = ? AND key = ?"
            row = self._connection.execute(query, (name, _escaped(key))).fetchone()
            return self._verified(*row) if row else None

    def items(self, name: str) -> Iterator[tuple[str, bytes]]:
        with self._checked():
            query = "SELECT key, checksum, value FROM kept WHERE name = ?"
            for key, checksum, value in self._connection.execute(query, (name,)) if self._connection else ():
                yield key.decode("unicode_escape"), self._verified(checksum, value)

    def _verified(self, checksum: int, value: object) -> bytes:
        if not (isinstance(value, bytes) and checksum == zlib.crc32(value, self._seed)):
            raise sqlite3.DatabaseError("wrong checksum")
        return unpacked(value)

    def check_unchanged(self) -> None:
        with self._checked():
            if self._connection and self._data_version() != self._version:
                raise StaleCache

    def save(self, position: str, values: Iterable[tuple[str, str, bytes | None]]) -> bool:
        """False if it was not stored, as on a full disk: a later run then works it out again."""
        if self._path is None:
            return False
        gone, pack = [], zstandard.ZstdCompressor(1).compress

        def rows() -> Iterator[tuple[str, bytes, int, bytes]]:
            for name, key, value in chain(values, [("", "position", position.encode())]):
                if value:
                    stored = pack(value) if len(value) >= _PACKED_FROM else value
                    yield name, _escaped(key), zlib.crc32(stored, self._seed), stored
                else:
                    gone.append((name, _escaped(key)))

        with suppress(OSError, sqlite3.Error, StaleCache):
            with self._connection or self._created(self._path) as connection:
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("BEGIN IMMEDIATE")
                self.check_unchanged()
                connection.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?, ?, ?)", rows())
                connection.executemany("DELETE FROM kept WHERE name = ? AND key = ?", gone)
            self.position = position
            return True
        return False

    def _created(self, path: Path) -> sqlite3.Connection:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.touch(mode=0o600)
        self._connection = sqlite3.connect(path, check_same_thread=False)
        self._connection.execute("PRAGMA page_size = 16384")
        self._connection.execute(_SCHEMA)
        self._version = self._data_version()
        return self._connection

    def _data_version(self) -> int:
        assert self._connection
        return int(self._connection.execute("PRAGMA data_version").fetchone()[0])

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error:
            self.close()
            if self._path:
                with suppress(OSError):
                    self._path.unlink()
            raise StaleCache from None


class Table(Generic[Row]):
    """Each row is filed under a key by an owner: a session, or a key of the table that the row was derived from."""

    def __init__(self, database: Database, name: str, row: Any) -> None:
        self._database, self._name = database, name
        self._decode = msgspec.json.Decoder(dict[str, list[row]]).decode
        self._rows: dict[str, dict[str, list[Row]]] = {}
        self._keys: dict[str, list[str]] = {}
        self._unsaved: set[str] = set()
        self.changed: set[str] = set()
        """The keys whose rows differ from before the update."""

    def by_owner(self, key: str) -> dict[str, list[Row]]:
        if (rows := self._rows.get(key)) is None:
            stored = self._database.get(self._name, key)
            rows = self._rows[key] = self._decode(stored) if stored else {}
        return rows

    def rows(self, key: str) -> list[Row]:
        """In an order that does not depend on when they were filed."""
        rows = self.by_owner(key)
        return [row for owner in sorted(rows) for row in rows[owner]]

    def may_hold_rows(self) -> bool:
        return bool(self._database.position or self._rows)

    def every_row(self) -> list[tuple[str, Row]]:
        """Each with its key, in no order. Reads the whole table, in one query."""
        stored = {key: self._decode(value) for key, value in self._database.items(self._name) if key not in self._rows}
        self._rows |= stored
        return [(key, row) for key, by_owner in self._rows.items() for rows in by_owner.values() for row in rows]

    def filed_by(self, owner: str) -> list[str]:
        """The keys under which an owner has rows."""
        if (keys := self._keys.get(owner)) is not None:
            return keys
        stored = self._database.get(f"{self._name} by owner", owner)
        return msgspec.json.decode(stored, type=list[str]) if stored else []

    def replace(self, owner: str, filed: Iterable[tuple[str, Row]]) -> None:
        """Puts these rows in place of all that the owner filed before."""
        new: defaultdict[str, list[Row]] = defaultdict(list)
        for key, row in filed:
            new[key].append(row)
        old = self.filed_by(owner)
        if list(new) != old:
            self._keys[owner] = list(new)
        for key in old:
            if key not in new:
                self.by_owner(key).pop(owner, None)
                self.changed.add(key)
        for key, rows in new.items():
            if (held := self.by_owner(key)).get(owner) != rows:
                held[owner] = rows
                self.changed.add(key)

    def put(self, key: str, rows: list[Row]) -> None:
        """For a table in which each key is its own and only owner."""
        if self.rows(key) != rows:
            self._rows[key] = {key: rows} if rows else {}
            self.changed.add(key)

    def derive(self, source: "Table[Source]", work: Callable[[str, list[Source]], Iterable[tuple[str, Row]]]) -> None:
        """Does the work again for each key of the source that has changed."""
        for key in source.changed:
            self.replace(f"{source._name} {key}", work(key, rows) if (rows := source.rows(key)) else ())

    def begin(self) -> None:
        self._unsaved |= self.changed
        self.changed = set()

    def unsaved(self) -> Iterator[tuple[str, str, bytes | None]]:
        for key in sorted(self._unsaved | self.changed):
            yield self._name, key, _encoded(rows) if (rows := self._rows[key]) else None
        for owner, keys in sorted(self._keys.items()):
            yield f"{self._name} by owner", owner, _encoded(keys) if keys else None

    def forget_saved(self) -> None:
        self._rows, self._keys, self._unsaved, self.changed = {}, {}, set(), set()
