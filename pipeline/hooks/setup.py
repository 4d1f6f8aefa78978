"""What installing the hooks and the skill share: for which agents, where, and how to name our executable."""

import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.agents.registry import AGENTS, having
from pipeline.errors import ForgeError
from pipeline.project import FORGE_FOLDER, Project
from pipeline.store.files import inside

_WINDOWS = sys.platform == "win32"
_BARE_ON_WINDOWS = re.compile(r"[\w/:.~+=@%!#^-]+")


@dataclass(frozen=True)
class SetupStep:
    """What was done to one file, or what state it is in."""

    agent: str
    path: Path
    outcome: str


def left_to_do(steps: list[SetupStep]) -> list[str]:
    """What the person must still do for the hooks that these steps installed."""
    return [note for step in steps if (note := AGENTS[step.agent].hooks.after_install)]


def agents_present(part: str) -> list[str]:
    """Of the agents with this part, those that have been used on this machine, else all."""
    return [agent for agent in having(part) if AGENTS[agent].home().is_dir()] or having(part)


def place(agent: str, folder: Path | None, name: str) -> Path:
    """A file in a checkout, which a link must not lead out of; or in the agent's home, where links are the person's."""
    return inside(folder, name) if folder else (AGENTS[agent].home() / name).resolve()


def executable() -> Path:
    """Its path is absolute, since a client may start with another PATH."""
    for folder in (
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
    ):
        if found := shutil.which("insight-forge", path=folder):
            return Path(found).absolute()
    raise ForgeError("The insight-forge executable is not beside its Python. Install the package with pipx or uv.")


def program(agent: str) -> str:
    """Our executable as the start of a command in this agent's shell."""
    word = quoted(agent, executable())
    # PowerShell takes a quoted first word for a string to print.
    return f"& {word}" if _uses_powershell(agent) and word.startswith('"') else word


def quoted(agent: str, path: Path) -> str:
    """Quoted only where it must be: Codex stops trusting a hook whose command changes."""
    word = path.absolute().as_posix()
    if not _WINDOWS:
        return shlex.quote(word)
    if _BARE_ON_WINDOWS.fullmatch(word):
        return word
    escaped = re.sub("[$`“”„]", r"`\g<0>", word) if _uses_powershell(agent) else re.sub("[$`]", r"\\\g<0>", word)
    return f'"{escaped}"'


def _uses_powershell(agent: str) -> bool:
    return _WINDOWS and AGENTS[agent].uses_powershell


def location_options(project: Project, agent: str, everywhere: bool) -> str:
    """What a command needs to find a knowledge base that is kept elsewhere."""
    if project.forge == project.main / FORGE_FOLDER:
        return ""
    if everywhere:
        raise ForgeError("With --global, every project would share that --forge-dir. Leave out one of the two.")
    return f" --forge-dir {quoted(agent, project.forge)}"


def remove_if_empty(folders: Iterable[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
