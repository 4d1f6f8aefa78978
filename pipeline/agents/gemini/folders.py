"""Finds the folder in which a Gemini CLI session ran. Its transcript has only a hash of the path."""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path, PurePosixPath, PureWindowsPath

from pipeline.agents.gemini import GEMINI
from pipeline.agents.settings_files import read_settings
from pipeline.agents.tools import opening

_HASH = re.compile(r'"projectHash":\s*"(\w+)"')
_PATH = re.compile(r"""(?<=["\s])(?:/|[A-Za-z]:\\\\)(?:[^"\\\n]|\\\\){1,300}""")
_SEARCHED = 1 << 18


def folder_of(file: str) -> str:
    for chats in Path(file).parents[:2]:
        if chats.name == "chats" and (marker := chats.parent / ".project_root").is_file():
            return marker.read_text("utf-8-sig", "replace").strip()
    text = opening(file, _SEARCHED)
    if not (hashed := _HASH.search(text)):
        return ""
    candidates = _candidates(text)
    return next((path for path in candidates if sha256(path.encode(errors="replace")).hexdigest() == hashed[1]), "")


def _candidates(text: str) -> Iterator[str]:
    """Older versions wrote no `.project_root`, and a copied transcript has none."""
    projects = read_settings(GEMINI.home() / "projects.json", json.loads).get("projects")
    yield from projects if isinstance(projects, dict) else ()
    yield from map(str, (Path.cwd(), *Path.cwd().parents))
    for named in dict.fromkeys(_PATH.findall(text)):
        path = PurePosixPath(named) if named[0] == "/" else PureWindowsPath(named)
        yield from map(str, (path, *path.parents))
