"""Folders outside the project."""

import os
from pathlib import Path

from platformdirs import user_data_path


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def data_home() -> Path:
    """Our private folder: backups, and the id that marks this person's verdicts."""
    return Path(os.environ.get("INSIGHT_FORGE_HOME") or user_data_path("insight-forge", appauthor=False))
