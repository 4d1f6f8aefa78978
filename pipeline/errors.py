"""Errors that a person can act on."""

from pathlib import Path


class ForgeError(Exception):
    """Its message is one line that names the cause and the cure."""


class BrokenFile(ForgeError):
    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}. The file was left untouched; correct it and try again.")


def explain(error: ForgeError | OSError) -> str:
    if isinstance(error, ForgeError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. Check the path, its permissions and the free disk space."
