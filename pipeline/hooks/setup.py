"""What installing the hooks and the skill share: for which agents, where, and how to name our executable."""

import os
import shlex
import shutil
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.places import claude_home, codex_home
from pipeline.project import FORGE_FOLDER, Project
from pipeline.store.events import Agent
from pipeline.store.files import inside

AGENTS: tuple[Agent, ...] = ("claude", "codex")


@dataclass(frozen=True)
class Step:
    """What was done to one file, or what state it is in."""

    agent: Agent
    path: Path
    outcome: str


def home_of(agent: Agent) -> Path:
    return claude_home() if agent == "claude" else codex_home()


def agents_present() -> list[Agent]:
    """The agents that have been used on this machine, else both."""
    return [agent for agent in AGENTS if home_of(agent).is_dir()] or list(AGENTS)


def place(agent: Agent, folder: Path | None, name: str) -> Path:
    """A file in a checkout, which a link must not lead out of; or in the agent's home, where links are the person's."""
    return inside(folder, name) if folder else (home_of(agent) / name).resolve()


def program() -> str:
    """Our executable as a shell word. Its path is absolute, since a client may start with another PATH."""
    for folder in (
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
    ):
        if found := shutil.which("insight-forge", path=folder):
            return quoted(Path(found))
    raise ForgeError("The insight-forge executable is not beside its Python. Install the package with pipx or uv.")


def quoted(path: Path) -> str:
    word = path.absolute().as_posix()
    return (f'"{word}"' if " " in word else word) if os.name == "nt" else shlex.quote(word)


def location_options(project: Project, everywhere: bool) -> str:
    """What a command needs to find a knowledge base that is kept elsewhere."""
    if project.forge == project.main / FORGE_FOLDER:
        return ""
    if everywhere:
        raise ForgeError("With --global, every project would share that --forge-dir. Leave out one of the two.")
    return f" --forge-dir {quoted(project.forge)}"


def remove_if_empty(folders: Iterable[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
