"""Finds the folder in which a Cursor session ran. Its transcripts lie under that path, with dashes for punctuation."""

import json
import os
import re
from pathlib import Path

from pipeline.agents.dashed import folders_below, words_of
from pipeline.agents.settings_files import read_settings
from pipeline.agents.tools import opening

_SEARCHED = 1 << 18
_PATH = re.compile(r'"(?:path|working_directory|target_directory)":\s*"((?:[^"\\]|\\\\)+)"')


def folder_of(file: str) -> str:
    """Nothing, if it could be either of two folders."""
    place = next((parent.parent for parent in Path(file).parents[:3] if parent.name == "agent-transcripts"), None)
    if place is None:
        return ""
    trusted = read_settings(place / ".workspace-trusted", json.loads).get("workspacePath")
    words = words_of(place.name)
    if isinstance(trusted, str) and trusted:
        return trusted
    for path in _PATH.findall(opening(file, _SEARCHED)):
        if os.path.isabs(path) and (used := _start_of(Path(path.replace("\\\\", "\\")), words)):
            return str(used)
    root, rest = (f"{words[0]}:\\", words[1:]) if os.name == "nt" and words else ("/", words)
    found = folders_below(root, rest)
    if len(found) > 1:
        return ""
    # A folder that is gone gets a name that lies in no project.
    return found.pop() if found else os.path.join(root, place.name)


def _start_of(path: Path, words: list[str]) -> Path | None:
    return next((folder for folder in (*reversed(path.parents), path) if words_of(str(folder)) == words), None)
