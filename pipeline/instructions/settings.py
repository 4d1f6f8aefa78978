"""The clients' settings that decide which instruction files they load."""

import json
import os
import tomllib
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.places import claude_home, codex_home

CODEX_DEFAULT_BYTES = 32 << 10


class ClaudeLoading(NamedTuple):
    mode: str
    """The value of `instructionFiles`."""
    excludes: list[str]

    def excluded(self, path: Path) -> bool:
        names = (path.as_posix(), Path(os.path.realpath(path)).as_posix())
        globs = [form for glob in self.excludes for form in (glob, glob.replace("/**/", "/"))]
        return any(fnmatchcase(name, glob) for name in names for glob in globs)


class CodexLoading(NamedTuple):
    untrusted: bool
    fallback_names: list[str]
    byte_limit: int


def claude_loading(root: Path) -> ClaudeLoading:
    paths = (claude_home() / "settings.json", root / ".claude/settings.json", root / ".claude/settings.local.json")
    layers = [_read(path, json.loads) for path in paths]
    # Claude Code takes this option from the person's settings only.
    mode = _at(layers[0], "pluginConfigs", "agents-md@builtin", "options", "instructionFiles")
    excludes = [glob for layer in layers for glob in _strings(layer.get("claudeMdExcludes"))]
    return ClaudeLoading(str(mode or layers[0].get("instructionFiles", "")), excludes)


def claude_allows_outside_imports(root: Path) -> bool:
    folder = claude_home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    state = _read(folder / ".claude.json", json.loads)
    return _at(state, "projects", root.as_posix(), "hasClaudeMdExternalIncludesApproved") is True


def codex_settings() -> dict[str, Any]:
    return _read(codex_home() / "config.toml", tomllib.loads)


def codex_loading(root: Path) -> CodexLoading:
    settings = codex_settings()
    projects = settings.get("projects")
    names = [name for name in projects if _same_folder(name, root)] if isinstance(projects, dict) else []
    trust = _at(projects, names[0], "trust_level") if names else None
    if trust == "trusted":
        settings |= _read(root / ".codex/config.toml", tomllib.loads)
    limit = settings.get("project_doc_max_bytes")
    return CodexLoading(
        trust == "untrusted",
        [name for name in _strings(settings.get("project_doc_fallback_filenames")) if name.isprintable()],
        limit if isinstance(limit, int) and limit >= 0 else CODEX_DEFAULT_BYTES,
    )


def _same_folder(name: str, root: Path) -> bool:
    return os.path.normcase(os.path.normpath(name.removeprefix("\\\\?\\"))) == os.path.normcase(root)


def _read(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    """Nothing, if the client could not read it either."""
    try:
        settings = parse(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
