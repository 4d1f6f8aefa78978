"""Finds client programs where no repository can plant one."""

import os
import sys
from pathlib import Path

from pipeline.agents.registry import having
from pipeline.project import Project

COMMAND = "command"
"""The name of the client that the `model_command` setting describes."""
CLIENTS = [*having("call"), COMMAND]


def label_of(client: str) -> str:
    return "model_command" if client == COMMAND else client


def installed_clients(project: Project) -> list[str]:
    """The agents that are installed and can be asked a question."""
    folders = trusted_folders(project)
    return [name for name in having("call") if find_program(name, folders)]


def trusted_folders(project: Project) -> list[Path]:
    """PATH without relative entries and without anything in the working folder or the project."""
    home = Path.home().resolve()
    # Started in the home folder, we would otherwise rule out ~/.local/bin.
    untrusted = [folder for folder in (Path.cwd(), project.root, project.main) if not home.is_relative_to(folder)]
    return [
        folder
        for folder in map(Path, os.get_exec_path())
        if folder.is_absolute() and not any(map(Path(os.path.realpath(folder)).is_relative_to, untrusted))
    ]


def find_program(name: str, folders: list[Path]) -> Path | None:
    # Not shutil.which: on Windows it looks in the working folder first.
    suffixes = (".exe", ".cmd") if sys.platform == "win32" else ("",)
    paths = (folder / f"{name}{suffix}" for folder in folders for suffix in suffixes)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
