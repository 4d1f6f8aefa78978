"""What the rest of the pipeline may know of an agent.

Every command and hook imports each `Agent`, so it holds only facts and the search for transcripts. The rest is in
parts: modules of the agent's package, each with a `PART` of a type from `parts.py`, and imported when first used.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pipeline.agents import parts
    from pipeline.agents.hooks import Hooks

SHARED_DEFINITIONS = (("skill", ".agents/skills/{}/SKILL.md"), ("command", ".agents/skills/{}/SKILL.md"))
"""For agents that have no commands in a project: a skill is called by name just as well."""
_IN_FILE = "//"  # no normalised path holds it


def key_in(file: str, session: str) -> str:
    """The key of one session of a file that holds many. A file that holds just one is its own key."""
    return f"{file}{_IN_FILE}{session}"


def file_of(key: str) -> str:
    return key.rpartition(_IN_FILE)[0] or key


def session_of(key: str) -> str:
    return key.rpartition(_IN_FILE)[2]


class Agent:
    name: str
    """In stored records and on the command line, and the name of its program."""
    title: str
    vendor = ""
    """Whose model its `call` reaches, unless the person has set it up otherwise."""
    home_variable: str
    default_home: str
    folder_variables: tuple[str, ...] = ()
    """Further variables that move its transcripts."""
    transcript_start: str
    """A pattern for how its transcripts begin, unless it has a `recognizes` of its own."""

    reading: parts.Reading
    instructions: parts.Instructions
    optional_parts: tuple[str, ...] = ()
    """Which of the following it has."""
    audit: parts.Audit
    hooks: Hooks
    skill: parts.Skill
    permissions: parts.Permissions
    call: parts.Ask
    recorder: parts.Record

    shell_variables: tuple[str, ...] = ()
    """Set only in the shells that it starts."""
    session_variable = ""
    keeps_files_open = False
    """It writes transcripts without closing them, so `watch` polls them and `--active-grace` applies."""
    uses_database = False
    """`watch` polls it."""
    uses_powershell = False
    """On Windows."""

    machine_openings: tuple[str, ...] = ()
    """How the messages begin that the client sends in the person's name."""
    plan_openings: tuple[str, ...] = ()
    """How the message begins that hands an approved plan back to the model."""
    request_headings: tuple[str, ...] = ()
    """Patterns for the heading after which a wrapped message holds what was typed."""

    instruction_names: tuple[str, ...] = ()
    """The instruction files written for it, from any folder of a project."""
    private_names: tuple[str, ...] = ()
    """Those of them that are not committed."""
    project_folder = ""
    """A folder whose presence in a project shows that the agent is in use."""
    rules_folder = ""
    """A project's folder of further instruction files, which may be scoped to paths."""
    follows_imports = False
    """It loads the file behind an `@path`."""
    definitions: tuple[tuple[str, str], ...] = ()
    """Where a project's "skill", "command" or "agent" goes; `{}` stands for its name."""
    records_skills = False
    """Its transcripts name each skill and subagent that it uses."""

    def home(self) -> Path:
        from pathlib import Path

        return Path(os.path.expanduser(os.environ.get(self.home_variable) or self.default_home))

    def writable_folders(self) -> list[Path]:
        """Where, outside the project, a proposal may edit instruction files."""
        return [self.home()]

    def transcript_folders(self) -> list[Path]:
        """A database may stand in place of a folder."""
        raise NotImplementedError

    def searches(self, subfolder: tuple[str, ...]) -> bool:
        """Whether transcripts may lie in this subfolder of a transcript folder."""
        return True

    def transcript_file(self, path: str) -> str:
        """The file to read for this path, judged by its name; else "". A database's log stands for the database."""
        if path.endswith(".jsonl.zst"):
            return path[:-4] if os.path.isfile(path[:-4]) else path
        return path if path.endswith(".jsonl") else ""

    def recognizes(self, file: str, start: str) -> bool:
        """Whether a file from anywhere, which begins with `start`, is one of its transcripts."""
        import re

        return bool(re.match(self.transcript_start, start))

    def keys(self, file: str) -> list[str]:
        """One for each transcript in the file: see `key_in`. OSError names what is wrong with the file."""
        return [file]

    def stamp(self, key: str) -> tuple[int, int]:
        """A size, 0 if it is empty, and a time in nanoseconds. The transcript is read whenever they change."""
        status = os.stat(key)
        return status.st_size, status.st_mtime_ns

    def is_own_file(self, path: str) -> bool:
        """Whether the instruction file at this POSIX path was written for this agent."""
        named = f"/{path}".endswith(tuple(f"/{name}" for name in self.instruction_names))
        return named or (bool(self.rules_folder) and f"/{self.rules_folder}/" in f"/{path}")

    def shell_variable(self) -> str:
        """The variable which shows that this agent started our process, if it did."""
        return next(filter(os.environ.get, self.shell_variables), "")

    def _load(self, part: str) -> Any:
        if part not in ("reading", "instructions", *self.optional_parts):
            raise AttributeError(part)
        return __import__(f"{type(self).__module__}.{part}", fromlist=["PART"]).PART

    if not TYPE_CHECKING:  # or a misspelt attribute would pass
        __getattr__ = _load
