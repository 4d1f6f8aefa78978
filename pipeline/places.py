"""Our folder outside the project."""

import os
from functools import lru_cache
from pathlib import Path

from platformdirs import user_data_path

_DECIDING = ("INSIGHT_FORGE_HOME", "XDG_DATA_HOME", "HOME", "LOCALAPPDATA")


def data_home() -> Path:
    """Our private folder: backups, and the id that marks this person's verdicts."""
    return _data_home(*map(os.environ.get, _DECIDING))


@lru_cache(maxsize=1)
def _data_home(chosen: str | None, *others: str | None) -> Path:
    """Cached, since each redaction asks for it."""
    return Path(chosen or user_data_path("insight-forge", appauthor=False))
