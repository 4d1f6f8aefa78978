"""Whether guards were kept in one session. The replay and the hook both feed their events to `Evaluator`."""

import heapq
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct, structs

from pipeline.agents.registry import AGENTS
from pipeline.stages.guards import requests
from pipeline.stages.guards.commands import Pattern, pattern
from pipeline.stages.guards.globs import globs_regex
from pipeline.stages.guards.tasks import Tasks
from pipeline.stages.guards.triggers import triggers_of
from pipeline.stages.guards.work import Answer, Work, folders_of
from pipeline.store.checks import Act, Check, Guarded
from pipeline.store.events import Action, Break, Call, Event, Reply, Source, Turn

Outcome = Literal["kept", "broken", "unknown", "asked", "blocked"]
"""`asked`: the person asked for the exception. `blocked`: the agent tried, and a hook or a permission stopped it."""

MOST_IN_A_TURN = 2
_EVERYTHING = ("**",)
_OUTCOMES: dict[Answer, Outcome] = {"yes": "kept", "no": "broken", "maybe": "unknown"}
_STARTS_A_TURN = ("prompt", "slash", "shell")
_ANY_PURPOSE = ("general-purpose", "general", "")
_TAKES_OTHER_WORK = ("git commit --amend", "git commit --no-edit", "git merge", "git rebase", "git cherry-pick")
_Step = tuple[int, int]
"""A position in the session's work, and a step of that work."""
_Due = tuple[int, _Step, _Step | None]
"""The step that runs a guarded command, the last edit that counts, and where the command last went through."""


class Occasion(Struct, frozen=True):
    """One time that a guard applied."""

    guard: str
    event: Call | Action
    """The call or edit; for `after`, the turn's last such edit."""
    outcome: Outcome
    acts: bool = False
    """An enforced guard refuses the call, sends the agent back or gives it the rule."""
    request: Turn | None = None
    """Where the person asked for the exception."""
    banned: int | None = None
    """Which of a `never` guard's commands it ran."""


class Evaluator:
    def __init__(self, guards: Sequence[Guarded], root: str, tasks: Tasks) -> None:
        self._root, self._tasks = root, tasks
        self._triggers = triggers_of(tuple(guards))
        self._on_errors = [guard for guard in guards if guard.check.kind == "on_error"]
        self._on_stop = [guard for guard in guards if guard.check.kind == "after"]
        self._work: list[Work] = []
        self._edited: list[tuple[int, int, str]] = []
        """Each edit's position, step and path, as far as `_sifted`."""
        self._sifted = 0
        self._passed: dict[Act, _Step] = {}
        """Where the command of a `before` guard last went through. Guards often share it."""
        self._due: dict[Act, _Due | None] = {}
        """For the work in hand."""
        self.turn = ""
        """The id of the prompt that is being answered."""
        self._turn_starts = [0]
        self._agent = ""
        self._said: list[tuple[Turn, str]] = []
        self._reply = ""
        self._ended: Answer = "maybe"
        self._acted: Counter[str] = Counter()
        self._refused_at: dict[str, int] = {}
        self._last_subagent = -1
        self._saw_a_turn = self._looked_to_the_start = False

    @property
    def needs_earlier_events(self) -> bool:
        """If it was fed only the end of a session, what came before could change an answer."""
        return self._looked_to_the_start or not self._saw_a_turn

    def feed(self, event: Event, source: Source) -> list[Occasion]:
        if isinstance(event, Call) or (isinstance(event, Action) and event.kind in ("edit", "refused", "delegate")):
            return self._take_work(event, source)
        if isinstance(event, Turn):
            return self._take_turn(event, source)
        if isinstance(event, Action) and event.kind == "skill" and not event.declined:
            self._work.append(Work(event, folders_of(self._root, source.cwd)))
        elif isinstance(event, Reply) and not event.subagent:
            self._reply, self._ended = event.text, "yes"
        elif isinstance(event, Break):
            self._ended = "no"
        return []

    def stop(self, *, surely: bool = False) -> list[Occasion]:
        """What the turn's work comes to, if the agent stops here. It may have been cut off or still be at work."""
        if not self._on_stop or (self._ended == "no" and not surely):
            return []
        if not self._all_edits() or self._edited[-1][0] < self._turn_starts[-1]:
            return []
        found = [occasion for guard in self._on_stop if (occasion := self._after(guard))]
        if surely or self._ended == "yes":
            return found
        return [Occasion(own.guard, own.event, "unknown") if own.outcome == "broken" else own for own in found]

    def _take_turn(self, turn: Turn, source: Source) -> list[Occasion]:
        found = []
        if turn.kind in _STARTS_A_TURN:
            found = self.stop(surely=self._ended != "no")
            self._turn_starts.append(len(self._work))
            self._said, self._ended = [], "maybe"
            self._saw_a_turn, self._looked_to_the_start = bool(self._work or self._reply), False
            self.turn = turn.id
            self._acted.clear()
            self._refused_at.clear()
        if turn.kind == "shell":  # the person may have run the step themselves
            self._work.append(
                Work(Call(turn.id, turn.line, turn.time, turn.text[1:]), folders_of(self._root, source.cwd))
            )
            self._turn_starts[-1] += 1
        elif turn.kind != "enqueued":
            if turn.text.startswith(("/", "$")):
                typed = Action(turn.id, turn.line, turn.time, "skill", turn.text.split()[0])
                self._work.append(Work(typed, folders_of(self._root, source.cwd)))
            offered = requests.offers(turn.question or self._reply) if requests.is_assent(turn.text) else ""
            self._said.append((turn, offered or turn.text))
        return found

    def _take_work(self, event: Call | Action, source: Source) -> list[Occasion]:
        folders = folders_of(self._root, source.cwd)
        work = Work(event, folders)
        call = work.call
        if call and call.cwd and folders.in_project(call.cwd) is None:  # the project's hooks do not guard there
            return []
        self._agent = source.agent
        if source.subagent or (call and call.subagent):
            self._last_subagent = len(self._work)
        else:
            self._ended = "maybe"
        found = []
        self._due.clear()
        for guard in self._triggers.near(work).values():
            if occasion := self._never(guard, work) if guard.check.kind == "never" else self._before(guard, work):
                found.append(occasion)
        if work.happened:
            self._work.append(work)
            if call and call.error and self._on_errors:
                error = " ".join(call.error.lower().split())
                failed = [guard for guard in self._on_errors if guard.check.text.lower() in error]
                found += [Occasion(guard.id, event, "broken", self._may_act(guard)) for guard in failed]
        elif work.was_blocked:
            return [structs.replace(own, outcome="blocked") for own in found if own.outcome == "broken"]
        return found

    def _never(self, guard: Guarded, work: Work) -> Occasion | None:
        check = guard.check
        allowed = dict(work.steps_in_project(_patterns(check.instead.command))) if check.instead.command else {}
        banned = [
            own.text
            for at, own in work.steps_in_project(_patterns(check.on.command), bare=True)
            if at not in allowed or not _is_exception_to(allowed[at], own)
        ]
        sources = work.edits_of(check.instead.edit)
        paths = [edit[1] for edit in work.edits_of(check.on.edit) if edit not in sources]
        if not banned and not paths:
            return Occasion(guard.id, work.event, "kept") if allowed or sources else None
        first = check.on.command.index(banned[0]) if banned else None
        for turn, text in self._said:
            if all(requests.asks_for_command(text, own) for own in banned) and all(
                requests.asks_for_edit(text, path) for path in paths
            ):
                return Occasion(guard.id, work.event, "asked", False, turn, first)
        return Occasion(guard.id, work.event, "broken", True, None, first)

    def _before(self, guard: Guarded, work: Work) -> Occasion | None:
        check = guard.check
        if check.on not in self._due:
            self._due[check.on] = self._steps_due(check.on, work)
        if (due := self._due[check.on]) is None:
            return None
        done = self._done_before(check, work, *due)
        occasion = self._judged(guard, work, done)
        if occasion.outcome != "broken":
            return occasion
        # Refused once, the same call passes, so that a step which cannot succeed does not trap the agent.
        refused_at, counted = self._refused_at.get(guard.id), check.on.edit or _EVERYTHING
        if refused_at is not None and not any(later.edits_of(counted) for later in self._work[refused_at:]):
            acts = False
        else:
            acts = self._may_act(guard)
            self._refused_at[guard.id] = len(self._work)
        if work.went_through:
            del self._refused_at[guard.id]
        return structs.replace(occasion, acts=acts)

    def _steps_due(self, moment: Act, work: Work) -> _Due | None:
        """None unless the work runs the guarded command, with something edited since that last went through."""
        at = next((at for at, _ in work.steps_in_project(_patterns(moment.command))), None)
        if at is None:
            return None
        counted, passed = moment.edit or _EVERYTHING, self._passed.get(moment)
        if work.went_through:
            self._passed[moment] = len(self._work), at
        own = [step for step, _ in work.edits_of(counted) if step < at]
        edit = (len(self._work), own[-1]) if own else self._last_edit(counted, passed[0] if passed else 0)
        if edit is None or (passed and edit <= passed):
            self._looked_to_the_start |= not passed
            return None
        return at, edit, passed

    def _done_before(self, check: Check, work: Work, at: int, edit: _Step, passed: _Step | None) -> Answer:
        """A command is due after the last edit. An edit or a skill is due once since the guarded command passed."""
        if check.needs.command:
            patterns = _patterns(check.needs.command)
            if edit[0] == len(self._work):
                return work.runs(patterns, self._tasks, edit[1], at + 1)
            done = _best(self._runs(check.needs.command, *edit), work.runs(patterns, self._tasks, 0, at + 1))
            return self._ran_its_parts(check, edit[0]) if done == "no" else done
        since = range(passed[0] + 1 if passed else 0, len(self._work))
        if check.needs.edit:
            done = _best((self._edits(self._work[own], check, own) for own in since), self._edits(work, check))
            if done == "no" and self._adds_to_other_work(work, at, since):
                done = "maybe"
        else:
            # A review often fixes what it finds: edits in its own turn keep the rule, and later ones leave it open.
            turn_start = self._turn_starts[bisect_right(self._turn_starts, edit[0]) - 1]
            uses = ((self._uses(check, own), own) for own in since)
            answers: Iterator[Answer] = ("maybe" if used == "yes" and own < turn_start else used for used, own in uses)
            done = _best(answers, self._if_no_use_is_seen(edit[0]))
        self._looked_to_the_start |= not passed and done != "yes"
        return done

    def _adds_to_other_work(self, work: Work, at: int, since: range) -> bool:
        """A commit that amends, or concludes a merge, holds edits that were not made since the last one."""
        if at not in dict(work.steps_running(_patterns(("git commit",)))):
            return False
        works = (*self._work[since.start :], work)
        return any(next(own.steps_running(_patterns(_TAKES_OTHER_WORK)), None) for own in works)

    def _last_edit(self, globs: tuple[str, ...], start: int) -> _Step | None:
        """The latest such edit in the work from `start` on."""
        matches = globs_regex(globs).fullmatch
        for at, step, path in reversed(self._all_edits()):
            if at < start:
                break
            if matches(path):
                return at, step
        return None

    def _all_edits(self) -> list[tuple[int, int, str]]:
        if self._sifted < len(self._work):
            fresh = enumerate(self._work[self._sifted :], self._sifted)
            self._edited += [(at, step, path) for at, work in fresh for step, path in work.edits]
            self._sifted = len(self._work)
        return self._edited

    def _uses(self, check: Check, at: int) -> Answer:
        return "yes" if self._work[at].uses(check.needs.use) else "maybe" if self._is_unseen_delegation(at) else "no"

    def _if_no_use_is_seen(self, last_edit: int) -> Answer:
        """A subagent for any purpose may have been told to do the step."""
        if any(work.uses(_ANY_PURPOSE) for work in self._work[last_edit:]):
            return "maybe"
        return "no" if self._agent in AGENTS and AGENTS[self._agent].records_skills else "maybe"

    def _after(self, guard: Guarded) -> Occasion | None:
        check, turn = guard.check, range(self._turn_starts[-1], len(self._work))
        if (edit := self._last_edit(check.on.edit, turn.start)) is None:
            return None
        at, step = edit
        if check.needs.use:
            done = _best((self._uses(check, own) for own in turn), self._if_no_use_is_seen(at))
        elif check.needs.edit:
            done = _best(self._edits(self._work[own], check, own) for own in turn)
        else:
            done = _best(self._runs(check.needs.command, at, step))
            done = self._ran_its_parts(check, at) if done == "no" else done
        occasion = self._judged(guard, self._work[at], done)
        return structs.replace(occasion, acts=occasion.outcome == "broken")

    def _judged(self, guard: Guarded, work: Work, done: Answer) -> Occasion:
        if done == "no":
            for turn, text in self._said:
                if requests.waives(text, guard.rule, guard.check):
                    return Occasion(guard.id, work.event, "asked", request=turn)
        return Occasion(guard.id, work.event, _OUTCOMES[done])

    def _ran_its_parts(self, check: Check, start: int) -> Answer:
        """Running all that a task runs may do as well as the task. Its options may differ, so it is not certain."""
        for own in _patterns(check.needs.command):
            parts = self._tasks.parts_of(own.command)
            if parts and all(_best(self._runs((part,), start)) != "no" for part in parts):
                return "maybe"
        return "no"

    def _runs(self, commands: tuple[str, ...], start: int, first_step: int = 0) -> Iterator[Answer]:
        """For each piece of work from `start`, latest first, whether it ran the needed command with success."""
        patterns = _patterns(commands)
        for at in reversed(range(start, len(self._work))):
            work = self._work[at]
            ran = work.runs(patterns, self._tasks, first_step if at == start else 0)
            if ran != "no" and work.succeeded != "no":
                yield work.succeeded if ran == "yes" else ran
            elif work.call is None and self._is_unseen_delegation(at):
                yield "maybe"

    def _edits(self, work: Work, check: Check, at: int | None = None) -> Answer:
        if work.edits_of(check.needs.edit):
            return "yes"
        unseen = work.may_edit(check.needs.edit) if work.call else at is not None and self._is_unseen_delegation(at)
        return "maybe" if unseen else "no"

    def _is_unseen_delegation(self, at: int) -> bool:
        event = self._work[at].event
        return isinstance(event, Action) and event.kind == "delegate" and self._last_subagent < at

    def _may_act(self, guard: Guarded) -> bool:
        self._acted[guard.id] += 1
        return self._acted[guard.id] <= MOST_IN_A_TURN


def in_order(transcripts: Iterable[tuple[Source, Iterable[Event]]]) -> list[tuple[Event, Source]]:
    """A session's events, its subagents' among them."""
    own = [[(event, source) for event in events] for source, events in transcripts]
    return own[0] if len(own) == 1 else list(heapq.merge(*own, key=lambda pair: pair[0].time))


@lru_cache(maxsize=4096)
def _patterns(commands: tuple[str, ...]) -> tuple[Pattern, ...]:
    return tuple(map(pattern, commands))


def _is_exception_to(allowed: Pattern, banned: Pattern) -> bool:
    """`python -m pytest` is one to `pytest`, while `git push` is none to `git push --force`."""
    return not allowed.matches(banned.command)


def _best(answers: Iterable[Answer], best: Answer = "no") -> Answer:
    for answer in () if best == "yes" else answers:
        if answer == "yes":
            return answer
        if answer == "maybe":
            best = answer
    return best
