"""Reads OpenCode's JSON files: the tree that it kept before 1.2, and what `opencode export` writes."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def holds(file: str) -> bool:
    """Whether it is a session's own file in the tree."""
    parts = Path(file).parts
    return parts[-3:-2] == ("session",) and parts[-1].startswith("ses_")


def stamp(file: str) -> tuple[int, int]:
    messages = _messages(file)
    latest = [Path(file), *messages[-2:], *(part for message in messages[-2:] for part in _parts(message))]
    return len(messages), max(path.stat().st_mtime_ns for path in latest)


def records(file: str) -> Iterator[bytes]:
    yield json.dumps({"session": json.loads(Path(file).read_bytes())}).encode()
    for message in _messages(file):
        with suppress(FileNotFoundError):  # undone since it was listed
            parts = b",".join(part.read_bytes() for part in _parts(message))
            yield b'{"info":%b,"parts":[%b]}' % (message.read_bytes(), parts)


def exported(file: str) -> Iterator[bytes]:
    content = Path(file).read_bytes()
    text = content.decode(json.detect_encoding(content), "replace")
    export = json.loads(text[max(0, text.find("{")) :])  # some versions print a line of progress first
    if not isinstance(export, dict) or not isinstance(messages := export.get("messages"), list):
        raise OSError("it is not in a format that this version reads")
    yield json.dumps({"session": export.get("info")}).encode()
    for message in messages:
        bare = isinstance(message, dict) and "info" not in message
        yield json.dumps({"type": message.get("type"), "info": message} if bare else message).encode()


def _messages(file: str) -> list[Path]:
    path = Path(file)
    return _files(path.parents[2] / "message" / path.stem)


def _parts(message: Path) -> list[Path]:
    return _files(message.parents[2] / "part" / message.stem)


def _files(folder: Path) -> list[Path]:
    """Their names sort by time."""
    names = os.listdir(folder) if folder.is_dir() else []
    return [folder / name for name in sorted(names) if name.endswith(".json")]
