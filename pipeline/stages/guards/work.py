"""One thing that the agent did, as guards see it: the commands that it ran and the project's files that it changed."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Literal

from pipeline.stages.guards.commands import READERS, Pattern
from pipeline.stages.guards.globs import matches_globs
from pipeline.stages.guards.hints import literal_in, may_write
from pipeline.stages.guards.script import Script, Step, parse_script
from pipeline.stages.guards.tasks import Inside, Tasks, may_be_a_task, may_run_more
from pipeline.stages.guards.wrappers import Command, command_of
from pipeline.store.events import COMMAND_LIMIT, Action, Call
from pipeline.text.outline import ELIDED

Answer = Literal["yes", "no", "maybe"]

_MOST_SKIPPED = 12
_WORKTREE = re.compile(r"^(?:\.[\w-]+/worktrees|\.worktrees)/[^/]+(?:/|$)")
_NAMES_THE_PROJECT = re.compile(r"show-toplevel|PROJECT_DIR|PWD|ROOT")
_ABSOLUTE = re.compile(r"/|~|\w:/")
# No change to the project: what git, builds and agents keep for themselves.
_SCRATCH = re.compile(r"(?:^|/)(?:\.git|\.insight-forge|node_modules|\.?venv|tmp)/|(?:^|/)\.tmp|\.(?:log|out|tmp)$")
_RUN_NOTHING = READERS | {"git", "gh"}
_INTERPRETERS = frozenset({"python", "node", "ruby", "perl"})


class Folders:
    """Turns the paths of one transcript into paths from the project's root."""

    def __init__(self, root: str, cwd: str) -> None:
        root, self._cwd = (posixpath.normpath(own.replace("\\", "/")) for own in (root, cwd or root))
        # A session that ran elsewhere ran in a worktree, or where the project used to be.
        self._root = root if f"{self._cwd}/".startswith(f"{root}/") else _checkout_of(self._cwd)
        self.in_project, self.edited = cache(self._in_project), cache(self._edited)

    def _edited(self, *parts: str) -> str | None:
        """None also if a change there is no change to the project."""
        path = self._in_project(*parts)
        return path if path and not _SCRATCH.search(path) else None

    def _in_project(self, *parts: str) -> str | None:
        """None if the path lies outside. So may a folder that a variable names, unless it is plainly the project's."""
        path = self._cwd
        for part in parts:
            part = part.replace("\\", "/")
            if part[:1] == "$" and not _NAMES_THE_PROJECT.search(part):
                return None
            path = part if _ABSOLUTE.match(part) else self._cwd if part[:1] == "$" else f"{path}/{part}"
        path = posixpath.normpath(os.path.expanduser(path) if path[:1] == "~" else path) + "/"
        if not path.startswith(f"{self._root}/"):
            return None
        return _WORKTREE.sub("", path[len(self._root) + 1 :]).rstrip("/")


folders_of = lru_cache(maxsize=256)(Folders)


def _checkout_of(cwd: str) -> str:
    folder = cwd
    while folder.strip("/") and not os.path.exists(f"{folder}/.git"):
        folder = folder.rpartition("/")[0]
    return folder if folder.strip("/") and os.path.isdir(cwd) else cwd


_SETS_THE_PATH = frozenset({"source", ".", "eval", "nvm", "conda"})


class Work:
    """Parsing is the slow part, so nothing is parsed until a guard's words have been seen in the text."""

    __slots__ = (
        "_edits", "_folders", "_may_run", "_may_run_more", "_script", "_tasks", "call", "event", "happened",
        "lowered", "was_blocked",
    )  # fmt: skip

    # There is one for every call of a history, and `cached_property` would cost more than all that it saves.
    def __init__(self, event: Call | Action, folders: Folders) -> None:
        self.event, self._folders = event, folders
        self._script: Script | None = None
        self._edits: list[tuple[int, str]] | None = None
        self._tasks: list[tuple[int, Inside]] | None = None
        self.call: Call | None
        if isinstance(event, Call):
            self.call, self.lowered = event, event.script.lower()
            self.was_blocked = event.status == "denied"
            """By a hook or a permission rule, rather than by the person."""
            self.happened = not self.was_blocked and event.status != "declined"
        else:
            self.call, self.lowered = None, ""
            self.was_blocked = event.kind == "refused"
            self.happened = not self.was_blocked and not event.declined
        self._may_run: bool | None = None
        self._may_run_more: bool | None = None

    @property
    def is_delegation(self) -> bool:
        return isinstance(self.event, Action) and self.event.kind == "delegate"

    @property
    def script(self) -> Script:
        if self._script is None:
            call = self.call
            self._script = parse_script(call.script, call.powershell, call.is_cut) if call else Script(())
        return self._script

    def folder_of(self, step: Step) -> str | None:
        return self._folders.in_project(self.call.cwd if self.call else "", step.folder)

    def steps_running(
        self, patterns: tuple[Pattern, ...], *, outside_runners: bool = False
    ) -> Iterator[tuple[int, Pattern]]:
        """The positions of the steps that match. `outside_runners` leaves out those inside, say, `uv run`."""
        found: dict[int, Pattern] = {}
        if likely := _named_in(self.lowered, patterns):
            for at, step in enumerate(self.script.steps):
                for own in likely:
                    for command in step.commands:
                        if own.matches(command) and not (outside_runners and command.in_runner):
                            found.setdefault(at, own)
        return iter(found.items())

    def searches_the_path(self, at: int, banned: Pattern) -> bool:
        """Whether this step has the shell find the program by that very name, on a PATH that the call left alone."""
        *earlier, own = (step.commands[0] for step in self.script.steps[: at + 1] if step.commands)
        prepared = "path=" in self.lowered or any(command.words[0] in _SETS_THE_PATH for command in earlier)
        return own.words[0] == banned.command.words[0] and not prepared

    def steps_in_project(
        self, patterns: tuple[Pattern, ...], *, outside_runners: bool = False
    ) -> list[tuple[int, Pattern]]:
        """As `steps_running`, without those that `cd` or `git -C` takes elsewhere."""
        found = self.steps_running(patterns, outside_runners=outside_runners)
        return [own for own in found if self.folder_of(self.script.steps[own[0]]) is not None]

    @property
    def edits(self) -> list[tuple[int, str]]:
        """The project's files that it changes, each with the position of the step that does."""
        if self._edits is None:
            event, self._edits = self.event, []
            if isinstance(event, Action):
                if event.kind in ("edit", "refused") and (path := self._folders.edited(event.detail)):
                    self._edits.append((0, path))
            elif may_write(self.lowered):
                for at, step in enumerate(self.script.steps):
                    for name in step.writes if "$" not in step.folder else ():
                        if "$" not in name and (path := self._folders.edited(event.cwd, step.folder, name)):
                            self._edits.append((at, path))
        return self._edits

    def edits_of(self, globs: tuple[str, ...]) -> list[tuple[int, str]]:
        edits = self.edits
        return [edit for edit in edits if matches_globs(globs, edit[1])] if edits else edits

    def may_edit(self, globs: tuple[str, ...]) -> bool:
        """A command that does more than read names such a file, or is a script whose text we do not have."""
        names, text = _names_in(globs), self.lowered
        is_cut = len(text) >= COMMAND_LIMIT and self.call and self.call.is_cut
        if not is_cut and ELIDED not in text and not any(map(text.__contains__, names)):
            return False
        if not self.script.whole:
            return True
        for step in self.script.steps:
            command = step.commands[-1]
            said = " ".join(command.words).lower()
            if command.program in _INTERPRETERS:
                return True
            may_change = command.program not in _RUN_NOTHING or command.words[:2] == ("git", "add")
            if may_change and any(name in said for name in names):
                return True
        return False

    def uses(self, names: tuple[str, ...]) -> bool:
        """Whether it starts such a skill or subagent. An agent with no tool for skills reads the skill's file."""
        event = self.event
        if isinstance(event, Call):
            return any(f"/{name}/skill.md" in self.lowered for name in names)
        used = f":{event.detail.lstrip('/$').lower()}"
        return event.kind in ("skill", "delegate") and any(used.endswith(f":{name}") for name in names)

    def may_run(self, patterns: tuple[Pattern, ...], tasks: Tasks) -> bool:
        """The first answer is kept, so always give the same patterns."""
        if self._may_run is None:
            self._may_run = self.runs(patterns, tasks) != "no"
        return self._may_run

    def runs(self, patterns: tuple[Pattern, ...], tasks: Tasks, start: int = 0, end: int | None = None) -> Answer:
        """Whether one of these steps runs such a command, itself or through a task or git hook."""
        if self.call is None:
            return "no"
        if self._may_run_more is None:
            self._may_run_more = self.call.is_cut or may_run_more(self.lowered)
        named = _named_in(self.lowered, patterns)
        if not named and not self._may_run_more:
            return "no"
        script = self.script
        answer: Answer = "no" if script.whole or end is not None else "maybe"
        for own, step in product(named, script.steps[start:end]) if named else ():
            if any(map(own.matches, step.commands)):
                return "yes"
            if answer == "no" and _is_given_to_a_program(own, step.commands[-1]):
                answer = "maybe"
        for at, inside in self._tasks_run(tasks) if self._tasks is None else self._tasks:
            if start <= at and (end is None or at < end):
                if inside.commands and any(own.matches(command) for own in patterns for command in inside.commands):
                    return "yes"
                if inside.anything or (inside.perhaps and any(own.name in inside.perhaps for own in patterns)):
                    answer = "maybe"
        return answer

    def _tasks_run(self, tasks: Tasks) -> list[tuple[int, Inside]]:
        """The steps that run more than they name."""
        self._tasks = [
            (at, inside)
            for at, step in enumerate(self.script.steps)
            if may_be_a_task(step.commands[-1])
            and any(inside := tasks.inside(step.commands[-1], self.folder_of(step) or ""))
        ]
        return self._tasks

    @property
    def went_through(self) -> bool:
        return self.happened and self.call is not None and self.call.status != "failed"

    @property
    def succeeded(self) -> Answer:
        """Whether a command in it did. A call has one status, which a pipe or another command may have set."""
        call = self.call
        if call is None or (call.status == "ok" and not call.error and not call.shows_failure):
            return "yes"
        return "no" if call.status == "failed" and len(self.script.steps) == 1 else "maybe"


def _named_in(lowered: str, patterns: tuple[Pattern, ...]) -> Sequence[Pattern]:
    if len(patterns) == 1:
        return patterns if patterns[0].may_be_in(lowered) else ()
    return [own for own in patterns if own.may_be_in(lowered)]


@lru_cache(maxsize=1024)
def _names_in(globs: tuple[str, ...]) -> list[str]:
    return [literal_in(glob).removesuffix(".md") for glob in globs]


def _is_given_to_a_program(wanted: Pattern, command: Command) -> bool:
    """As in `docker compose exec web pytest`: a program that we do not know may run its arguments."""
    if command.program in _RUN_NOTHING:
        return False
    for at, word in enumerate(command.words[1:_MOST_SKIPPED], 1):
        if wanted.needles[0] in word.lower() and wanted.matches(command_of(command.words[at:])):
            return True
    return False
