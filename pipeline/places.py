"""Our folder outside the project."""

import os
from pathlib import Path

from platformdirs import user_data_path


def data_home() -> Path:
    """Our private folder: backups, and the id that marks this person's verdicts."""
    return Path(os.environ.get("INSIGHT_FORGE_HOME") or user_data_path("insight-forge", appauthor=False))
