"""One thing that the agent did, as guards see it: the commands that it ran and the project's files that it changed."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import Literal

from pipeline.stages.guards.commands import READERS, Pattern
from pipeline.stages.guards.globs import matches_globs
from pipeline.stages.guards.hints import MAY_WRITE, literal_in
from pipeline.stages.guards.script import Command, Script, Step, parse_script
from pipeline.stages.guards.tasks import MAY_RUN_MORE, Tasks
from pipeline.store.events import Action, Call
from pipeline.text.outline import ELIDED

Answer = Literal["yes", "no", "maybe"]

_MOST_SKIPPED = 12
_WORKTREE = re.compile(r"^(?:\.[\w-]+/worktrees|\.worktrees)/[^/]+(?:/|$)")
_NAMES_THE_PROJECT = re.compile(r"show-toplevel|PROJECT_DIR|PWD|ROOT")
_ABSOLUTE = re.compile(r"/|~|\w:/")
# No change to the project: what git, builds and agents keep for themselves.
_SCRATCH = re.compile(r"(?:^|/)(?:\.git|\.insight-forge|node_modules|\.?venv|\.?tmp)/|\.(?:log|out|tmp)$")
_MAY_WRITE = re.compile(MAY_WRITE)
_INTERPRETERS = frozenset({"python", "node", "ruby", "perl"})


class Folders:
    """Turns the paths of one transcript into paths from the project's root."""

    def __init__(self, root: str, cwd: str) -> None:
        root, self._cwd = (posixpath.normpath(own.replace("\\", "/")) for own in (root, cwd or root))
        # A session that ran elsewhere ran in a worktree, or where the project used to be.
        self._root = root if f"{self._cwd}/".startswith(f"{root}/") else _checkout_of(self._cwd)
        self.in_project = cache(self._in_project)

    def _in_project(self, *parts: str) -> str | None:
        """None if the path lies outside. So may a folder that a variable names, unless it is plainly the project's."""
        path = self._cwd
        for part in parts:
            part = part.replace("\\", "/")
            if part[:1] == "$" and not _NAMES_THE_PROJECT.search(part):
                return None
            path = part if _ABSOLUTE.match(part) else self._cwd if part[:1] == "$" else f"{path}/{part}"
        path = posixpath.normpath(os.path.expanduser(path)) + "/"
        if not path.startswith(f"{self._root}/"):
            return None
        return _WORKTREE.sub("", path[len(self._root) + 1 :]).rstrip("/")


folders_of = lru_cache(maxsize=256)(Folders)


def _checkout_of(cwd: str) -> str:
    folder = cwd
    while folder.strip("/") and not os.path.exists(f"{folder}/.git"):
        folder = folder.rpartition("/")[0]
    return folder if folder.strip("/") and os.path.isdir(cwd) else cwd


class Work:
    """Parsing is the slow part, so nothing is parsed until a guard's words have been seen in the text."""

    def __init__(self, event: Call | Action, folders: Folders) -> None:
        self.event, self._folders = event, folders
        self.call = event if type(event) is Call else None
        self.lowered = self.call.script.lower() if self.call else ""
        self._is_cut = self.call is not None and self.call.is_cut

    @property
    def happened(self) -> bool:
        event = self.event
        return not self.was_blocked and not (event.status == "declined" if isinstance(event, Call) else event.declined)

    @property
    def was_blocked(self) -> bool:
        """By a hook or a permission rule, rather than by the person."""
        event = self.event
        return event.status == "denied" if isinstance(event, Call) else event.kind == "refused"

    @property
    def is_elsewhere(self) -> bool:
        """A command that starts outside the project, where its hooks do not guard."""
        return self.call is not None and bool(self.call.cwd) and self._folders.in_project(self.call.cwd) is None

    @cached_property
    def script(self) -> Script:
        call = self.call
        return parse_script(call.script, call.powershell, call.is_cut) if call else Script(())

    def folder_of(self, step: Step) -> str | None:
        return self._folders.in_project(self.call.cwd if self.call else "", step.folder)

    def steps_running(self, patterns: tuple[Pattern, ...], *, bare: bool = False) -> Iterator[tuple[int, Pattern]]:
        """The positions of the steps that match. With `bare`, not those inside a runner such as `uv run`."""
        if likely := [own for own in patterns if own.may_be_in(self.lowered)]:
            for at, step in enumerate(self.script.steps):
                commands = [command for command in step.commands if not (bare and command.in_runner)]
                if found := next((own for own in likely if any(map(own.matches, commands))), None):
                    yield at, found

    @cached_property
    def edits(self) -> list[tuple[int, str]]:
        """The project's files that it changes, each with the position of the step that does."""
        event = self.event
        if isinstance(event, Action):
            found = [(0, self._folders.in_project(event.detail))] if event.kind in ("edit", "refused") else []
        elif _MAY_WRITE.search(self.lowered):
            found = [
                (at, self._folders.in_project(event.cwd, step.folder, name))
                for at, step in enumerate(self.script.steps)
                for name in step.writes
                if "$" not in name and "$" not in step.folder
            ]
        else:
            found = []
        return [(at, path) for at, path in found if path and not _SCRATCH.search(path)]

    def edits_of(self, globs: tuple[str, ...]) -> list[tuple[int, str]]:
        edits = self.edits
        return [edit for edit in edits if matches_globs(globs, edit[1])] if edits else edits

    def may_edit(self, globs: tuple[str, ...]) -> bool:
        """A command that does more than read names such a file, or is a script whose text we do not have."""
        names = [literal_in(glob).removesuffix(".md") for glob in globs]
        named = any(name in self.lowered for name in names)
        if not named and ELIDED not in self.lowered and not self._is_cut:
            return False
        if not self.script.whole:
            return True
        for step in self.script.steps:
            command = step.commands[-1]
            said = " ".join(command.words).lower()
            if command.program in _INTERPRETERS:
                return True
            if command.program not in (*READERS, "git", "gh") and any(name in said for name in names):
                return True
            if command.words[:2] == ("git", "add") and any(name in said for name in names):
                return True
        return False

    def uses(self, names: tuple[str, ...]) -> bool:
        """Whether it starts such a skill or subagent. An agent with no tool for skills reads the skill's file."""
        event = self.event
        if isinstance(event, Call):
            return any(f"/{name}/skill.md" in self.lowered for name in names)
        used = f":{event.detail.lstrip('/$').lower()}"
        return event.kind in ("skill", "delegate") and any(used.endswith(f":{name}") for name in names)

    def runs(self, patterns: tuple[Pattern, ...], tasks: Tasks, start: int = 0, end: int | None = None) -> Answer:
        """Whether one of these steps runs such a command, itself or through a task or git hook."""
        named = [own for own in patterns if own.may_be_in(self.lowered)]
        if not named and not self._may_run_more:
            return "no"
        answer: Answer = "no" if self.script.whole or end is not None else "maybe"
        for step in self.script.steps[start:end]:
            if named and any(own.matches(command) for own in named for command in step.commands):
                return "yes"
            inside = tasks.inside(step.commands[-1], self.folder_of(step) or "")
            if inside.commands and any(own.matches(command) for own in patterns for command in inside.commands):
                return "yes"
            if named and any(_is_given_to_a_program(own, step.commands[-1]) for own in named):
                answer = "maybe"
            if inside.anything or (inside.perhaps and any(own.name in inside.perhaps for own in patterns)):
                answer = "maybe"
        return answer

    @cached_property
    def _may_run_more(self) -> bool:
        return self._is_cut or bool(MAY_RUN_MORE.search(self.lowered))

    @property
    def succeeded(self) -> Answer:
        """Whether a command in it did. A call has one status, which a pipe or another command may have set."""
        call = self.call
        if call is None or (call.status == "ok" and not call.error and not call.shows_failure):
            return "yes"
        return "no" if call.status == "failed" and len(self.script.steps) == 1 else "maybe"


def _is_given_to_a_program(wanted: Pattern, command: Command) -> bool:
    """As in `docker compose exec web pytest`: a program that we do not know may run its arguments."""
    if command.program in (*READERS, "git", "gh"):
        return False
    return any(wanted.matches(Command(command.words[at:])) for at in range(1, min(len(command.words), _MOST_SKIPPED)))
