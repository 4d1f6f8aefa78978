"""Whether guards were kept in one session. The replay and the hook both feed their events to `Evaluator`."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct, structs

from pipeline.stages.guards import requests
from pipeline.stages.guards.commands import Pattern, patterns
from pipeline.stages.guards.past_work import Moment, PastWork, best
from pipeline.stages.guards.tasks import Tasks
from pipeline.stages.guards.triggers import triggers_of
from pipeline.stages.guards.work import Answer, Work, folders_of
from pipeline.store.checks import Act, Guarded
from pipeline.store.events import Action, Break, Call, Event, Reply, Source, Turn

Outcome = Literal["kept", "broken", "unknown", "asked", "blocked"]
"""`asked`: the person asked for the exception. `blocked`: the agent tried, and a hook or a permission stopped it."""

MOST_IN_A_TURN = 2
_EVERYTHING = ("**",)
_OUTCOMES: dict[Answer, Outcome] = {"yes": "kept", "no": "broken", "maybe": "unknown"}
_STARTS_A_TURN = ("prompt", "slash", "shell")
_Due = tuple[int, Moment, Moment | None]
"""The step that runs a guarded command, the last edit that counts, and where the command last went through."""


class Occasion(Struct, frozen=True, gc=False):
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
        self._root, self._triggers = root, triggers_of(tuple(guards))
        self._past = PastWork(tasks, self._triggers.needed)
        self._work = self._past.work
        self._passed: dict[Act, Moment] = {}
        """Where the command of a `before` guard last went through. Guards often share it."""
        self._due: dict[Act, _Due | None] = {}
        """For the work in hand."""
        self.turn = ""
        """The id of the prompt that is being answered."""
        self._said: list[tuple[Turn, str]] = []
        """What the person said in this turn, each with the agent's reply before it."""
        self._reply = ""
        self._ended: Answer = "maybe"
        self._acted: Counter[str] = Counter()
        self._refused_at: dict[str, int] = {}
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
        if not self._triggers.on_stop or (self._ended == "no" and not surely):
            return []
        if not self._past.last_edit(_EVERYTHING, self._past.turn_starts[-1]):
            return []
        found = [occasion for guard in self._triggers.on_stop if (occasion := self._after(guard))]
        if surely or self._ended == "yes":
            return found
        return [Occasion(own.guard, own.event, "unknown") if own.outcome == "broken" else own for own in found]

    def _take_turn(self, turn: Turn, source: Source) -> list[Occasion]:
        found = []
        if turn.kind in _STARTS_A_TURN:
            found = self.stop(surely=self._ended != "no")
            self._past.turn_starts.append(len(self._work))
            self._said, self._ended = [], "maybe"
            self._saw_a_turn, self._looked_to_the_start = bool(self._work or self._reply), False
            self.turn = turn.id
            self._acted.clear()
            self._refused_at.clear()
        folders = folders_of(self._root, source.cwd)
        if turn.kind == "shell":  # the person may have run the step themselves
            self._work.append(Work(Call(turn.id, turn.line, turn.time, turn.text[1:]), folders))
            self._past.turn_starts[-1] += 1
        elif turn.kind != "enqueued":
            if turn.text.startswith(("/", "$")):
                self._work.append(Work(Action(turn.id, turn.line, turn.time, "skill", turn.text.split()[0]), folders))
            self._said.append((turn, self._reply))
        return found

    def _take_work(self, event: Call | Action, source: Source) -> list[Occasion]:
        folders = folders_of(self._root, source.cwd)
        work = Work(event, folders)
        call = work.call
        if call and call.cwd and folders.in_project(call.cwd) is None:  # the project's hooks do not guard there
            return []
        self._past.agent = source.agent
        if source.subagent or (call and call.subagent):
            self._past.last_subagent = len(self._work)
        else:
            self._ended = "maybe"
        found = []
        if guards := self._triggers.near(work):
            self._due.clear()
            for guard in guards.values():
                if occasion := self._never(guard, work) if guard.check.kind == "never" else self._before(guard, work):
                    found.append(occasion)
        if work.happened:
            self._work.append(work)
            if call and call.error:
                failed = self._triggers.on_error(call.error)
                found += [Occasion(guard.id, event, "broken", self._may_act(guard)) for guard in failed]
        elif work.was_blocked:
            return [structs.replace(own, outcome="blocked") for own in found if own.outcome == "broken"]
        return found

    def _never(self, guard: Guarded, work: Work) -> Occasion | None:
        check = guard.check
        allowed = dict(work.steps_in_project(patterns(check.instead.command))) if check.instead.command else {}
        banned = [
            own.text
            for at, own in work.steps_in_project(patterns(check.on.command), outside_runners=True)
            if (at not in allowed or not _is_exception_to(allowed[at], own))
            and (not check.bare or work.searches_the_path(at, own))
        ]
        sources = work.edits_of(check.instead.edit)
        paths = [edit[1] for edit in work.edits_of(check.on.edit) if edit not in sources]
        if not banned and not paths:
            return Occasion(guard.id, work.event, "kept") if allowed or sources else None
        first = check.on.command.index(banned[0]) if banned else None
        for turn, reply in self._said:
            text = requests.meant_by(turn.text, turn.question or reply)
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
        occasion = self._judged(guard, work, self._done_before(check.needs, work, *due))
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
        if not (steps := work.steps_in_project(patterns(moment.command))):
            return None
        at = steps[0][0]
        counted, passed = moment.edit or _EVERYTHING, self._passed.get(moment)
        if work.went_through:
            self._passed[moment] = len(self._work), at
        own = [step for step, _ in work.edits_of(counted) if step < at]
        edit = (len(self._work), own[-1]) if own else self._past.last_edit(counted, passed[0] if passed else 0)
        if edit is None or (passed and edit <= passed):
            self._looked_to_the_start |= not passed
            return None
        return at, edit, passed

    def _done_before(self, needs: Act, work: Work, at: int, edit: Moment, passed: Moment | None) -> Answer:
        """A command is due after the last edit. An edit or a skill is due once since the guarded command passed."""
        done = self._past.ran_before(needs.command, work, at, edit) if needs.command else "no"
        if done != "yes" and (needs.edit or needs.use):
            start = passed[0] + 1 if passed else 0
            if needs.edit:
                done = self._past.edited_before(needs.edit, work, at, start)
            else:
                done = best([self._past.used(needs.use, start, edit[0])], done)
            self._looked_to_the_start |= (not passed and done != "yes") or (bool(needs.use) and done == "no")
        return done

    def _after(self, guard: Guarded) -> Occasion | None:
        past, needs, start = self._past, guard.check.needs, self._past.turn_starts[-1]
        if (edit := past.last_edit(guard.check.on.edit, start)) is None:
            return None
        done = past.ran_after(needs.command, edit) if needs.command else "no"
        if needs.edit:
            done = past.edited(needs.edit, start)
        elif needs.use:
            done = best([past.used(needs.use, start, edit[0])], done)
            self._looked_to_the_start |= done == "no"
        occasion = self._judged(guard, self._work[edit[0]], done)
        return structs.replace(occasion, acts=occasion.outcome == "broken")

    def _judged(self, guard: Guarded, work: Work, done: Answer) -> Occasion:
        if done == "no":
            for turn, reply in self._said:
                if requests.waives(requests.meant_by(turn.text, turn.question or reply), guard.rule, guard.check):
                    return Occasion(guard.id, work.event, "asked", request=turn)
        return Occasion(guard.id, work.event, _OUTCOMES[done])

    def _may_act(self, guard: Guarded) -> bool:
        self._acted[guard.id] += 1
        return self._acted[guard.id] <= MOST_IN_A_TURN


def in_order(transcripts: Iterable[tuple[Source, Iterable[Event]]]) -> list[tuple[Event, Source]]:
    """A session's events, its subagents' among them."""
    own = [[(event, source) for event in events] for source, events in transcripts]
    return own[0] if len(own) == 1 else list(heapq.merge(*own, key=lambda pair: pair[0].time))


def _is_exception_to(allowed: Pattern, banned: Pattern) -> bool:
    """`python -m pytest` is one to `pytest`, while `git push` is none to `git push --force`."""
    return not allowed.matches(banned.command)
