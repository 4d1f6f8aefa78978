"""Finds the folder in which a Cursor session ran. Its transcripts lie under that path, with dashes for punctuation."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.agents.settings_files import read_settings
from pipeline.agents.tools import opening

_SEARCHED = 1 << 18
_WORD = re.compile(r"[A-Za-z0-9]+")
_PATH = re.compile(r'"(?:path|working_directory|target_directory)":\s*"((?:[^"\\]|\\\\)+)"')


def folder_of(file: str) -> str:
    """Nothing, if it could be either of two folders."""
    place = next((parent.parent for parent in Path(file).parents[:3] if parent.name == "agent-transcripts"), None)
    if place is None:
        return ""
    trusted = read_settings(place / ".workspace-trusted", json.loads).get("workspacePath")
    words = _words(place.name)
    if isinstance(trusted, str) and trusted:
        return trusted
    for path in _PATH.findall(opening(file, _SEARCHED)):
        if os.path.isabs(path) and (used := _start_of(Path(path.replace("\\\\", "\\")), words)):
            return str(used)
    root, rest = (f"{words[0]}:\\", words[1:]) if os.name == "nt" and words else ("/", words)
    found = {os.path.realpath(path) for path in _on_disk(root, rest)}
    if len(found) > 1:
        return ""
    # A folder that is gone gets a name that lies in no project.
    return found.pop() if found else os.path.join(root, place.name)


def _words(name: str) -> list[str]:
    return _WORD.findall(os.path.normcase(name))


def _start_of(path: Path, words: list[str]) -> Path | None:
    return next((folder for folder in (*reversed(path.parents), path) if _words(str(folder)) == words), None)


def _on_disk(folder: str, words: list[str]) -> Iterator[str]:
    if not words:
        yield folder
        return
    with suppress(OSError):
        for name in os.listdir(folder):
            own, path = _words(name), os.path.join(folder, name)
            if own and own == words[: len(own)] and os.path.isdir(path):
                yield from _on_disk(path, words[len(own) :])
