"""What a session has done so far, and whether the step that a guard needs is among it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from pipeline.agents.registry import AGENTS
from pipeline.stages.guards.commands import patterns
from pipeline.stages.guards.globs import matches_globs
from pipeline.stages.guards.tasks import Tasks
from pipeline.stages.guards.work import Answer, Work

Moment = tuple[int, int]
"""A position in the session's work, and a step of that work."""

_ANY_PURPOSE = ("general-purpose", "general", "")
_TAKES_OTHER_WORK = ("git commit --amend", "git commit --no-edit", "git merge", "git rebase", "git cherry-pick")


class PastWork:
    def __init__(self, tasks: Tasks, needed: tuple[str, ...]) -> None:
        """`needed` is all the commands that will be asked about."""
        self._tasks, self._needed = tasks, patterns(needed)
        self.work: list[Work] = []
        self.turn_starts = [0]
        self.agent = ""
        self.last_subagent = -1
        self._edited: list[tuple[int, int, str]] = []
        """Each edit's position, step and path, as far as `_sifted`."""
        self._sifted = 0
        self._runners: dict[int, tuple[int, list[int]]] = {}
        """For each start of `_may_have_run`: how far it has looked, and what it found."""

    def last_edit(self, globs: tuple[str, ...], start: int) -> Moment | None:
        """The latest such edit in the work from `start` on."""
        if self._sifted < len(self.work):
            fresh = enumerate(self.work[self._sifted :], self._sifted)
            self._edited += [(at, step, path) for at, work in fresh for step, path in work.edits]
            self._sifted = len(self.work)
        for at, step, path in reversed(self._edited):
            if at < start:
                break
            if matches_globs(globs, path):
                return at, step
        return None

    def ran_before(self, commands: tuple[str, ...], work: Work, at: int, edit: Moment) -> Answer:
        """Whether one succeeded between the edit and step `at` of the work in hand."""
        in_hand = edit[0] == len(self.work)
        ran: Answer = "no"
        if work.may_run(self._needed, self._tasks):
            ran = work.runs(patterns(commands), self._tasks, edit[1] if in_hand else 0, at + 1)
        return ran if in_hand else self.ran_after(commands, edit, ran)

    def ran_after(self, commands: tuple[str, ...], edit: Moment, known: Answer = "no") -> Answer:
        start, first_step = edit
        if known != "yes" and (runners := self._may_have_run(start)):
            known = best(self._runs(commands, runners, start, first_step), known)
        if known != "no":
            return known
        # Running all that a task runs may do as well as the task. Its options may differ, so it is not certain.
        for own in patterns(commands):
            parts = self._tasks.parts_of(own.command)
            if parts and all(any(self._runs((part,), range(start, len(self.work)), start, 0)) for part in parts):
                return "maybe"
        return "no"

    def edited(self, globs: tuple[str, ...], start: int) -> Answer:
        if self.last_edit(globs, start):
            return "yes"
        since = enumerate(self.work[start:], start)
        unseen = (work.may_edit(globs) if work.call else self._is_unseen_delegation(at) for at, work in since)
        return "maybe" if any(unseen) else "no"

    def edited_before(self, globs: tuple[str, ...], work: Work, at: int, start: int) -> Answer:
        done = "yes" if work.edits_of(globs) else self.edited(globs, start)
        if done == "no" and ((work.call and work.may_edit(globs)) or self._adds_to_other_work(work, at, start)):
            return "maybe"
        return done

    def used(self, names: tuple[str, ...], start: int, last_edit: int) -> Answer:
        """A review often fixes what it finds: edits in its own turn keep the rule, and later ones leave it open."""
        turn_start = self.turn_starts[bisect_right(self.turn_starts, last_edit) - 1]
        since = range(start, len(self.work))
        uses = [at for at in since if self.work[at].uses(names)]
        if uses and uses[-1] >= turn_start:
            return "yes"
        # A subagent for any purpose may have been told to do the step.
        delegated = any(work.uses(_ANY_PURPOSE) for work in self.work[last_edit:])
        recorded = self.agent in AGENTS and AGENTS[self.agent].records_skills
        if uses or delegated or not recorded or any(map(self._is_unseen_delegation, since)):
            return "maybe"
        # A skill may be a guide, which is loaded once and followed from then on.
        return "maybe" if any(work.uses(names) and not work.is_delegation for work in self.work[:start]) else "no"

    def _may_have_run(self, start: int) -> list[int]:
        """The positions of the work that may have run any needed command. Little does, and many guards ask."""
        end, found = self._runners.get(start) or (start, [])
        if end < len(self.work):
            for at, work in enumerate(self.work[end:], end):
                if work.may_run(self._needed, self._tasks) if work.call else work.is_delegation:
                    found.append(at)
            self._runners[start] = len(self.work), found
        return found

    def _runs(self, commands: tuple[str, ...], among: Iterable[int], start: int, first_step: int) -> Iterator[Answer]:
        """An answer for each piece of work that may have run one with success."""
        wanted = patterns(commands)
        for at in among:
            work = self.work[at]
            ran = work.runs(wanted, self._tasks, first_step if at == start else 0)
            if ran != "no" and work.succeeded != "no":
                yield work.succeeded if ran == "yes" else ran
            elif work.call is None and self._is_unseen_delegation(at):
                yield "maybe"

    def _adds_to_other_work(self, work: Work, at: int, start: int) -> bool:
        """A commit that amends, or concludes a merge, holds edits that were not made since the last one."""
        if at not in dict(work.steps_running(patterns(("git commit",)))):
            return False
        return any(any(own.steps_running(patterns(_TAKES_OTHER_WORK))) for own in (*self.work[start:], work))

    def _is_unseen_delegation(self, at: int) -> bool:
        return self.last_subagent < at and self.work[at].is_delegation


def best(answers: Iterable[Answer], known: Answer = "no") -> Answer:
    for answer in () if known == "yes" else answers:
        if answer == "yes":
            return answer
        if answer == "maybe":
            known = answer
    return known
