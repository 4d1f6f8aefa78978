"""Reads the session tables of OpenCode's database, and no other: it also holds logins."""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from pipeline.agents.protocol import file_of, key_in, session_of

_T = TypeVar("_T")
_MAGIC = b"SQLite format 3\0"
_LOCK_SECONDS = 1.0
_FRESH_SECONDS = 0.4
# Rows change in place, but only a session's last few.
_LISTINGS = {
    "session": """SELECT id, (SELECT count(*) FROM message WHERE session_id = s.id), max(s.time_updated,
        (SELECT coalesce(max(time_updated), 0) FROM
            (SELECT time_updated FROM message WHERE session_id = s.id ORDER BY time_created DESC LIMIT 3)),
        (SELECT coalesce(max(time_updated), 0) FROM
            (SELECT time_updated FROM part WHERE session_id = s.id ORDER BY rowid DESC LIMIT 8))),
        (SELECT coalesce(max(rowid), 0) FROM part WHERE session_id = s.id) FROM session s""",
    "session_v2": """SELECT id, (SELECT count(*) FROM session_message WHERE session_id = s.id), max(s.time_updated,
        (SELECT coalesce(max(time_updated), 0) FROM
            (SELECT time_updated FROM session_message WHERE session_id = s.id ORDER BY seq DESC LIMIT 4))),
        0 FROM session_v2 s""",
}
_Signature = tuple[tuple[int, int] | None, ...]


class _Session(NamedTuple):
    table: str
    messages: int
    changed_ms: int
    last_part: int
    """Tells apart two writes within one millisecond."""


class _Listing(NamedTuple):
    signature: _Signature
    taken: float
    sessions: dict[str, _Session]


_listings: dict[str, _Listing] = {}


def is_database(file: str) -> bool:
    return file.endswith(".db") or (not file.endswith(".json") and _header(file).startswith(_MAGIC))


def holds_sessions(file: str) -> bool:
    if not _header(file).startswith(_MAGIC):
        return False
    tables = _read(file, _tables)
    return {"session", "message", "part"} <= tables or {"session_v2", "session_message"} <= tables


def is_second_generation(file: str) -> bool:
    return "session_v2" in _read(file, _tables)


def keys(file: str) -> list[str]:
    _listings.pop(file, None)
    return [key_in(file, session) for session in _sessions(file)]


def stamp(key: str) -> tuple[int, int]:
    session = _session(key)
    return session.messages, session.changed_ms * 1_000_000 + session.last_part % 1_000_000


def records(key: str, *, only_header: bool = False) -> list[bytes]:
    """The session and its messages, as `opencode export` gives them."""
    table, session = _session(key).table, session_of(key)

    def read(database: sqlite3.Connection) -> list[bytes]:
        header = _session_record(database, table, session)
        return [header, *(() if only_header else _MESSAGES[table](database, session))]

    return _read(file_of(key), read)


def _session(key: str) -> _Session:
    if session := _sessions(file_of(key)).get(session_of(key)):
        return session
    raise FileNotFoundError(key)


def _sessions(file: str) -> dict[str, _Session]:
    """A run asks for each session in turn, perhaps while the client writes, so one listing serves for a moment."""
    listing = _listings.get(file)
    if listing and time.monotonic() - listing.taken < _FRESH_SECONDS:
        return listing.sessions
    signature = _signature(file)
    sessions = listing.sessions if listing and listing.signature == signature else _read(file, _list)
    _listings[file] = _Listing(signature, time.monotonic(), sessions)
    return sessions


def _list(database: sqlite3.Connection) -> dict[str, _Session]:
    tables, sessions = _tables(database), dict[str, _Session]()
    if tables and tables.isdisjoint(_LISTINGS):
        raise OSError("it has no session table that this version knows, so OpenCode's format may have changed")
    for table in (table for table in _LISTINGS if table in tables):
        for name, messages, changed, last_part in database.execute(_LISTINGS[table]):
            # An upgrade copies a session to the new tables, and either version may go on with it.
            if isinstance(changed, int) and (name not in sessions or changed >= sessions[name].changed_ms):
                sessions[name] = _Session(table, messages, changed, last_part)
    return sessions


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _session_record(database: sqlite3.Connection, table: str, session: str) -> bytes:
    columns = "directory, parent_id, title, time_created, permission, revert"
    row = database.execute(f"SELECT {columns} FROM {table} WHERE id = ?", (session,)).fetchone()
    if row is None:
        raise FileNotFoundError(session)
    directory, parent, title, created, permission, revert = row
    fields = {"id": session, "directory": directory, "parentID": parent, "title": title, "time": {"created": created}}
    fields |= {"permission": json.loads(permission or "null"), "revert": json.loads(revert or "null")}
    return json.dumps({"session": fields}).encode()


def _first_messages(database: sqlite3.Connection, session: str) -> list[bytes]:
    parts = _grouped(
        database, "SELECT message_id, CAST(data AS BLOB) FROM part WHERE session_id = ? ORDER BY id", session
    )
    rows = "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
    return [
        b'{"id":%b,"info":%b,"parts":[%b]}' % (json.dumps(name).encode(), data or b"", parts.get(name, b""))
        for name, data in database.execute(rows, (session,))
    ]


def _second_messages(database: sqlite3.Connection, session: str) -> list[bytes]:
    parts = {}
    if "session_part" in _tables(database):
        typed = "CAST(json_set(data, '$.type', type) AS BLOB)"
        query = f"SELECT message_id, {typed} FROM session_part WHERE session_id = ? ORDER BY message_id, ordinal"
        parts = _grouped(database, query, session)
    rows = "SELECT id, type, CAST(data AS BLOB) FROM session_message WHERE session_id = ? ORDER BY seq"
    return [
        b'{"id":%b,"type":%b,"info":%b,"parts":[%b]}'
        % (json.dumps(name).encode(), json.dumps(kind).encode(), data or b"", parts.get(name, b""))
        for name, kind, data in database.execute(rows, (session,))
    ]


_MESSAGES = {"session": _first_messages, "session_v2": _second_messages}


def _grouped(database: sqlite3.Connection, query: str, session: str) -> dict[str, bytes]:
    parts: dict[str, list[bytes]] = {}
    for message, data in database.execute(query, (session,)):
        parts.setdefault(message, []).append(data or b"")
    return {message: b",".join(own) for message, own in parts.items()}


def _read(file: str, read: Callable[[sqlite3.Connection], _T]) -> _T:
    """Reads in one transaction, and writes nothing."""
    before = _signature(file)
    # While no client has it open, a plain connection would leave a log and its index beside it.
    closed = before[1] is None and _header(file)[18:19] == b"\2"
    address = f"{Path(file).absolute().as_uri()}?mode=ro{'&immutable=1' if closed else ''}"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=_LOCK_SECONDS)) as database:
            database.execute("BEGIN")
            result = read(database)
    except sqlite3.Error as error:
        if closed and _signature(file) != before:
            return _read(file, read)
        changed = ", so OpenCode's format may have changed" if str(error).startswith("no such") else ""
        raise OSError(f"{error}{changed}") from None
    return _read(file, read) if closed and _signature(file) != before else result


def _signature(file: str) -> _Signature:
    status = os.stat(file)
    try:
        log = os.stat(f"{os.path.realpath(file)}-wal")
    except FileNotFoundError:
        return (status.st_size, status.st_mtime_ns), None
    return (status.st_size, status.st_mtime_ns), (log.st_size, log.st_mtime_ns)


def _header(file: str) -> bytes:
    with open(file, "rb") as content:
        return content.read(20)
