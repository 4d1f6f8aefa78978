"""Takes in a model's guard, if all that it names occurs in the sessions or the project."""

from functools import cached_property

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.instructions.tree import FileTree
from pipeline.project import Project
from pipeline.stages.guards.certain import with_usual_edits
from pipeline.stages.guards.commands import pattern
from pipeline.stages.guards.globs import matches_globs
from pipeline.stages.guards.hints import has_words
from pipeline.stages.guards.syntax import check_from
from pipeline.stages.guards.tasks import Tasks
from pipeline.stages.guards.work import Folders, Work
from pipeline.stages.harvest.history import History
from pipeline.store.change import Change
from pipeline.store.checks import Act, Check
from pipeline.store.events import Action, Call
from pipeline.store.records import Guard
from pipeline.text.literal import code_span


class Grounds:
    """What a guard may name. `instructions` is the text of the instruction files."""

    def __init__(self, project: Project, history: History, instructions: str = "") -> None:
        self._project, self._history, self._instructions = project, history, instructions
        self._tasks = Tasks(str(project.root), str(project.main))

    def checked(self, fields: dict[str, object]) -> Check:
        """From a guard's fields other than `rule`, without the choices that occur nowhere.

        ForgeError says what is malformed, or what is unknown if that leaves nothing to check.
        """
        given = check_from(fields)
        unknown = self.unknown_in(given)
        on, needs, instead = (_without(act, unknown) for act in (given.on, given.needs, given.instead))
        lost = _kinds(on) != _kinds(given.on) or _kinds(instead) != _kinds(given.instead)
        if given.text in unknown or lost or any(_kinds(needs)) != any(_kinds(given.needs)):
            raise ForgeError(
                f"The guard names {code_span(unknown[0])}, which is in neither the sessions nor the project."
            )
        return with_usual_edits(structs.replace(given, on=on, needs=needs, instead=instead))

    def unknown_in(self, check: Check) -> list[str]:
        unknown = [command for command in check.commands if not self._has_command(command)]
        unknown += [glob for glob in check.globs if glob[0] != "!" and not self._has_path(glob)]
        unknown += [name for name in check.needs.use if not self._has_skill(name)]
        if check.text and not any(check.text.lower() in " ".join(call.error.lower().split()) for call in self._calls):
            unknown.append(check.text)
        return unknown

    def _has_command(self, command: str) -> bool:
        wanted = pattern(command)
        if any(any(work.steps_running((wanted,))) for work in self._work):
            return True
        if has_words(self._words, [command.lower()]) or self._tasks.defines(wanted.command):
            return True
        # A ban that was kept so far: the agent runs `git commit`, and the person spoke of `amend`.
        *start, last = command.split()
        named = has_words(self._words, [last.lower().lstrip("-")]) or self._has_path(last)
        return len(start) > 1 and named and self._has_command(" ".join(start))

    def _has_skill(self, name: str) -> bool:
        typed = has_words(self._words, [f"/{name}"]) or has_words(self._words, [f"`{name}`"])
        defined = any(name in path.lower().removesuffix(".md").split("/")[2:] for path in self._paths if path[0] == ".")
        return typed or defined or any(work.uses((name,)) for work in self._work)

    def _has_path(self, glob: str) -> bool:
        return any(matches_globs((glob,), path) for path in self._paths)

    @cached_property
    def _calls(self) -> list[Call]:
        return [call for _, call in self._history.calls()]

    @cached_property
    def _work(self) -> list[Work]:
        folders = [(own, Folders(str(self._project.root), own.source.cwd)) for own in self._history.transcripts]
        return [Work(event, at) for own, at in folders for event in own.events if isinstance(event, Call | Action)]

    @cached_property
    def _words(self) -> str:
        return "\n".join([self._instructions, *(turn.text for _, turn in self._history.turns())]).lower()

    @cached_property
    def _paths(self) -> set[str]:
        edited = {path for work in self._work if work.call is None for _, path in work.edits}
        return edited | set(FileTree(self._project.root).paths())


def _without(act: Act, unknown: list[str]) -> Act:
    return Act(*(tuple(name for name in names if name not in unknown) for names in structs.astuple(act)))


def _kinds(act: Act) -> list[bool]:
    """Which of its fields name something. A glob that only leaves paths out does not."""
    return [any(name[0] != "!" for name in names) for names in structs.astuple(act)]


def keep_guard(change: Change, check: Check, *, lesson: str = "", rule: str = "", file: str = "") -> Guard:
    """Store a checked guard, for a lesson's id or for a rule as `file` words it. The person's own record stands."""
    known = change.state.guards.get(check.id) or Guard(id=check.id, check=check, origin="model")
    if lesson and lesson not in known.lessons:
        known = structs.replace(known, lessons=(*known.lessons, lesson))
    if rule and known.origin == "model":
        known = structs.replace(known, rule=rule, file=file)
    return change.put(known)
