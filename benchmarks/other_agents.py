"""Writes short sessions as Cursor, OpenCode, Gemini CLI, Copilot CLI and Pi do. A second call goes on with one."""

import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path

OPENCODE_TABLES = """
CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, title, permission, revert, time_created,
    time_updated);
CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, time_updated, data);
CREATE INDEX IF NOT EXISTS messages ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS parts ON part (session_id);
"""


def _append(path: Path, header: list[object], *rows: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    new = [*([] if path.exists() else header), *rows]
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in new)
    return path


def _iso(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}.000Z"


def cursor(home: Path, project: Path, session: str, moment: datetime, prompt: str) -> Path:
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-")
    text = f"<timestamp>{moment:%A, %b %d, %Y, %I:%M %p} (UTC)</timestamp>\n<user_query>\n{prompt}\n</user_query>"
    return _append(
        home / f".cursor/projects/{slug}/agent-transcripts/{session}/{session}.jsonl",
        [],
        {"role": "user", "message": {"content": [{"type": "text", "text": text}]}},
        {"role": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}},
    )


def opencode(home: Path, project: Path, session: str, moment: datetime, prompt: str) -> Path:
    path, now = home / ".local/share/opencode/opencode.db", int(moment.timestamp() * 1000)
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {OPENCODE_TABLES}")
        row = (f"ses_{session}", str(project), now, now)
        database.execute("INSERT OR IGNORE INTO session VALUES (?, NULL, ?, '', NULL, NULL, ?, ?)", row)
        for time, role, text in ((now, "user", prompt), (now + 1, "assistant", "Done.")):
            name, info = f"{time}{session}", json.dumps({"role": role, "time": {"created": time}})
            part = json.dumps({"type": "text", "text": text})
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (name, row[0], time, time, info))
            database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?)", (name, name, row[0], time, part))
    return path


def gemini(home: Path, project: Path, session: str, moment: datetime, prompt: str) -> Path:
    folder, time = home / ".gemini/tmp" / project.name, _iso(moment)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".project_root").write_text(str(project), encoding="utf-8")
    return _append(
        folder / f"chats/session-{session}.jsonl",
        [{"sessionId": session, "projectHash": "", "startTime": time, "kind": "main"}],
        {"id": f"{session}-{time}-1", "timestamp": time, "type": "user", "content": [{"text": prompt}]},
        {"id": f"{session}-{time}-2", "timestamp": time, "type": "gemini", "content": "Done."},
    )


def copilot(home: Path, project: Path, session: str, moment: datetime, prompt: str) -> Path:
    def event(kind: str, **data: object) -> dict[str, object]:
        return {"type": kind, "data": data, "id": f"{session}-{_iso(moment)}-{kind}", "timestamp": _iso(moment)}

    return _append(
        home / f".copilot/session-state/{session}/events.jsonl",
        [event("session.start", sessionId=session, context={"cwd": str(project)})],
        event("user.message", content=prompt),
        event("assistant.message", content="Done."),
    )


def pi(home: Path, project: Path, session: str, moment: datetime, prompt: str) -> Path:
    def entry(role: str, text: str) -> dict[str, object]:
        message, name = {"role": role, "content": [{"type": "text", "text": text}]}, f"{session}-{moment}-{role}"
        return {"type": "message", "id": name, "parentId": f"{name}-0", "timestamp": _iso(moment), "message": message}

    return _append(
        home / f".pi/agent/sessions/--{project.name}--/{session}.jsonl",
        [{"type": "session", "version": 3, "id": session, "timestamp": _iso(moment), "cwd": str(project)}],
        entry("user", prompt),
        entry("assistant", "Done."),
    )


WRITERS: dict[str, Callable[[Path, Path, str, datetime, str], Path]] = {
    writer.__name__: writer for writer in (cursor, opencode, gemini, copilot, pi)
}
