"""Reads `logs.json`, in which Gemini CLI lists what is entered at its prompt, just before it is sent."""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipeline.agents.tools import follows_within

_SENT_SECONDS = 5


class _Entry(msgspec.Struct, rename="camel"):
    session_id: str = ""
    message: str = ""
    timestamp: str = ""


class InputLog(NamedTuple):
    entries: list[_Entry]

    def lists(self, text: str, since: str, time: str) -> bool:
        """Not by session, since the log keeps the former id after `/clear`. Older versions reword an `@path`."""
        return any(
            entry.message == text or ("@" in entry.message and follows_within(_SENT_SECONDS, entry.timestamp, time))
            for entry in self.entries
            if since <= entry.timestamp <= time
        )

    def covers(self, session: str, time: str) -> bool:
        """Whether the session had been used at the terminal by then. An editor's prompts are never listed."""
        return any(entry.session_id == session and entry.timestamp <= time for entry in self.entries)


def log_beside(transcript: str) -> InputLog | None:
    """None if it is unknown what was entered, as for a transcript that was copied alone."""
    folder = Path(transcript).parent.parent
    try:
        if (log := folder / "logs.json").is_file():
            status = log.stat()
            return _read(log, status.st_size, status.st_mtime_ns)
    except (OSError, ValueError, RecursionError):
        return None
    return InputLog([]) if (folder / ".project_root").is_file() else None


@lru_cache(maxsize=1)
def _read(log: Path, size: int, changed: int) -> InputLog:
    return InputLog(msgspec.convert(json.loads(log.read_bytes()), list[_Entry]))
