"""The types of an agent's parts. That of its hooks is in `hooks.py`, since a hook cannot afford these imports."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from pipeline.clients.answers import Request
    from pipeline.extras.bundles.recording import Recorder
    from pipeline.instructions.loading import InstructionFile
    from pipeline.instructions.sentences import RuleSentence
    from pipeline.instructions.survey import Survey, Surveyed
    from pipeline.project import Project
    from pipeline.stages.audit.findings import Finding
    from pipeline.stages.harvest.reader import Reader
    from pipeline.store.change import FileEdit
    from pipeline.store.events import Batch, Progress, Source

Ask = Callable[["Request"], dict[str, Any]]
"""One question to the agent's model, with no tool, hook or transcript."""
Record = Callable[["Source", int], "Recorder"]
"""Makes the reader that keeps the steps of the numbered segment, for a bundle."""


class Reading(Protocol):
    """`JsonLines` does this for files that are appended to, and `Snapshots` for databases and rewritten files.

    OSError names what is wrong with a transcript; the others are still read.
    """

    def blank_source(self, key: str) -> Source:
        """What the key alone tells."""

    def header(self, key: str) -> Source:
        """Just enough of a transcript to know where it ran."""

    def read_new(self, key: str, known: Progress | None) -> Batch:
        """The events after `known`, or all of them if the transcript is no longer the one that was read."""

    def feed_all(self, key: str, reader: Reader) -> None:
        """Give a whole transcript to a reader of the caller's own."""

    def was_rewritten(self, progress: Progress) -> bool:
        """Whether the transcript lacks, or may lack, something that was read from it."""


class Instructions:
    """Which instruction files the agent loads. Only the first three methods have no default."""

    def loaded(self, project: Project) -> list[InstructionFile]:
        """What it loads when it starts in the project's root."""
        raise NotImplementedError

    def target(self, project: Project) -> Path:
        """Where a rule would go if it were the only agent in use."""
        raise NotImplementedError

    def global_target(self) -> Path | None:
        """The file that it loads in every project. An agent that has none has `private_names`."""
        raise NotImplementedError

    def would_load(self, project: Project, path: Path) -> bool:
        """Whether it would load this file, which is missing or blank, once that held a rule."""
        return False

    def loaded_in(self, project: Project, folder: Path) -> list[InstructionFile]:
        """What it adds when it works in this subfolder."""
        return []

    def byte_limit(self, project: Project, path: Path) -> int | None:
        """How much of this file it reads, if not all."""
        return None

    def preamble(self, project: Project, path: Path) -> list[str]:
        """The lines with which this new file must open for the agent to lose nothing."""
        return []

    def with_imports(self, project: Project, file: InstructionFile) -> list[InstructionFile]:
        """The file, and all that the agent loads through its imports."""
        return [file]

    def warnings(self, project: Project, edit: FileEdit) -> list[str]:
        """What it would stop loading after this edit."""
        return []


class Audit:
    def unread(self, survey: Survey, own: Surveyed, missed: list[RuleSentence]) -> Iterator[Finding]:
        """Why the agent never sees these rules of a file, unless that is meant."""
        raise NotImplementedError

    def defects(self, survey: Survey, own: Surveyed, sentences: list[RuleSentence]) -> Iterator[Finding]:
        """What a file asks for that the agent does not do."""
        yield from ()


class Skill(NamedTuple):
    folder: str
    """In a project, the folder that holds `skills/`."""
    invocation: str
    request: str
    """Tells the model where to find what the person asked for."""
    front_matter: Callable[[list[str], str], dict[str, object]] = lambda commands, hint: {}
    """Further fields, given the commands that the skill may run and a hint at its arguments."""
    files: tuple[tuple[str, bytes], ...] = ()
    """Beside `SKILL.md`."""


class Permissions(Protocol):
    """Bans on commands in the agent's own settings. `text` is that of a settings file."""

    files: tuple[str, ...]
    """In a project: the team's first, the person's last."""

    def forms(self, command: str) -> list[str]:
        """The rules that it takes to ban a command."""

    def forbids(self, target: str, text: str, command: str) -> bool: ...

    def with_rules(self, text: str, forms: list[str], newline: str) -> str: ...

    def without_rules(self, text: str, after: str, before: str) -> str | None:
        """Take what an edit added out of a file that the client has rewritten since. None if it is not there."""

    def wishes_in(self, rule: str) -> list[str]:
        """The names of the settings that would do what the rule asks. None of them widens what the agent may do."""

    def has_setting(self, text: str, name: str) -> bool: ...

    def with_setting(self, target: str, text: str, name: str) -> str: ...

    def checked(self, call: str) -> list[str]:
        """The simple commands that the agent surely compares with its rules, of a command line for a POSIX shell."""

    def gaps(self, head: str, flag: str) -> tuple[str, str]:
        """What a ban on `head -flag` lets through: the command with … where words may come between, and other calls."""
