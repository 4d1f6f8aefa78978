"""The hook's answer when a guard may apply: the session's end is read and evaluated just as a replay would."""

import json
import os
import time
import zlib
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from msgspec import structs

from pipeline.hooks.bookmark import claim
from pipeline.hooks.guarding import main_checkout
from pipeline.hooks.respond import HookCall
from pipeline.stages.guards.enforced import Enforced, changing_enforced, is_another_projects, read_enforced
from pipeline.stages.guards.evaluator import MOST_IN_A_TURN, Evaluator, Occasion, in_order
from pipeline.stages.guards.tasks import Tasks
from pipeline.stages.harvest.reader import Reader
from pipeline.store.checks import notice_heading
from pipeline.store.events import Action, Call, Event, Source, Turn

_FIRST_READ = 1 << 17
_MOST_READ = 1 << 25
_LAG_POLLS = 6
_POLL_SECONDS = 0.05


class _Session:
    """The last bytes of a session's transcripts, up to the call that the hook was asked about."""

    def __init__(self, call: HookCall, size: int) -> None:
        self._call = call
        self.whole, self.lags = True, False
        main, others = call.hooks.transcripts(call.fields)
        self._start = ""
        parts = [self._read(main, size)] if os.path.isfile(main) else []
        since = datetime.fromisoformat(self._start).timestamp() if self._start else 0
        parts += [self._read(path, size) for path in others if os.path.getmtime(path) >= since]
        self.source = parts[0][0] if parts else Source(call.agent, "", cwd=call.text("cwd"))
        self.now = self._attempted()
        events = in_order((source, self._before_now(events, waiting)) for source, events, waiting in parts)
        self.events = [pair for pair in events if pair[0].time >= self._start]

    def _read(self, path: str, size: int) -> tuple[Source, list[Event], list[Call | Action]]:
        reader = self._call.hooks.read_end(path, size)
        events = sorted((e for e in reader.finish() if type(e) is not Turn or e.text), key=attrgetter("line"))
        if os.path.getsize(path) > size:
            self.whole, self._start = False, max(self._start, events[0].time if events else reader.time)
        last = max((event.line for event in events if isinstance(event, Call | Action | Turn)), default=0)
        settled = {event.id for event in events}
        waiting = [own for own in reader.carry.pending.values() if own.line >= last and own.id not in settled]
        return reader.source, events, waiting

    def _attempted(self) -> list[Call | Action]:
        """The call, as the ledger will hold it."""
        call, reader = self._call, Reader(self.source)
        command, paths, powershell = call.hooks.attempt(call.fields)
        call_id, cwd = call.text("tool_use_id"), call.text("cwd")
        if not command:
            return [reader.action(call_id, "edit", os.path.join(cwd, path)) for path in paths]
        own = reader.call(call_id, command, cwd, subagent=bool(call.text("agent_id")))
        own.powershell = powershell
        if call.text("hook_event_name") == "PreToolUse":
            return [own]
        reader.settle(own, *call.hooks.outcome(call.fields))
        return [event for event in reader.finish() if isinstance(event, Call)]

    def _before_now(self, events: list[Event], waiting: list[Call | Action]) -> list[Event]:
        """A client may have written the call already, or not yet the result of the one before it."""
        first = next(iter(self.now), None)
        if isinstance(first, Call) and self._call.text("hook_event_name") != "PreToolUse":
            last = next((event for event in reversed(events) if isinstance(event, Call)), None)
            by_text = first.status == "unknown"  # the payload has neither the status nor the transcript's id
            if last and (last.id == first.id or (by_text and last.command == first.command)):
                self.now, events = [last], [event for event in events if event is not last]
        same = [at for at, own in enumerate(waiting) if first and own.id == first.id]
        if not same and not self._call.hooks.shares_call_ids:
            same = [at for at, own in enumerate(waiting) if first and _named(own) == _named(first)]
        earlier = waiting[: same[0]] if same else waiting
        self.lags = self.lags or bool(earlier)
        return [*events, *earlier]


def _named(event: Call | Action) -> str:
    return event.command if isinstance(event, Call) else event.detail


def judge(call: HookCall, checkout: str, path: str, likely: list[int]) -> str:
    event = call.text("hook_event_name")
    if is_another_projects(path, Path(main_checkout(checkout) or checkout)):
        return ""
    enforced = list(read_enforced(path).values())
    guards = {enforced[at].id: enforced[at] for at in likely}
    occasions, turn = _evaluate(call, checkout, list(guards.values()))
    acting = [guards[key] for key in dict.fromkeys(own.guard for own in occasions if own.acts)]
    standing = [own for guard in acting if (own := _as_written_now(guard, checkout, path))]
    speaking = [guard for guard in standing if _is_within_limit(guard, f"{call.text('session_id')} {turn}")]
    if not speaking:
        return ""
    reason = f"{notice_heading([guard.id for guard in speaking])} {' '.join(map(_sentence, speaking))}"
    if event == "Stop":
        return json.dumps({"decision": "block", "reason": reason})
    refusal = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    output = refusal if event == "PreToolUse" else {"additionalContext": reason}
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, **output}})


def _evaluate(call: HookCall, checkout: str, guards: list[Enforced]) -> tuple[list[Occasion], str]:
    """The occasions that this call gives, and the id of its turn. Reads further back only while that could matter."""
    size, polls = _FIRST_READ, _LAG_POLLS
    tasks = Tasks(checkout, main_checkout(checkout))
    while True:
        session = _Session(call, size)
        evaluator = Evaluator([guard.guarded for guard in guards], checkout, tasks)
        for event, source in session.events:
            evaluator.feed(event, source)
        if call.text("hook_event_name") == "Stop":
            found = evaluator.stop(surely=True)
        else:
            found = [occasion for event in session.now for occasion in evaluator.feed(event, session.source)]
        if session.lags and polls and any(guard.check.kind != "never" for guard in guards):
            polls -= 1
            time.sleep(_POLL_SECONDS)
        elif session.whole or size >= _MOST_READ or not evaluator.needs_earlier_events:
            return found, evaluator.turn
        else:
            size *= 4


def _as_written_now(guard: Enforced, checkout: str, path: str) -> Enforced | None:
    """None if its line is gone. The instruction files are parsed only when the guard's own has changed."""
    if not guard.file or guard.checksum == checksum_of(Path(checkout), guard.file):
        return guard
    from pipeline.instructions.sentences import sentences_in
    from pipeline.instructions.survey import survey
    from pipeline.project import Project
    from pipeline.stages.guards.lines import line_of
    from pipeline.store.journal import State

    project = Project.locate(Path(checkout))
    line = line_of(guard.rule, guard.check, sentences_in(survey(project, State()).files), guard.file)
    if line is None:
        return None
    file = line.source.name
    found = structs.replace(guard, rule=line.meaning, file=file, checksum=checksum_of(project.root, file))
    with changing_enforced(path, project.main) as guards:
        if guard.id in guards:
            guards[guard.id] = found
    return found


def checksum_of(root: Path, file: str) -> int:
    path = root / os.path.expanduser(file)
    return zlib.crc32(path.read_bytes()) if path.is_file() else -1


def _is_within_limit(guard: Enforced, turn: str) -> bool:
    """The evaluator counts from the transcript. This count holds even if a client stops recording our answers there."""
    most = 1 if guard.check.kind == "after" else MOST_IN_A_TURN
    return guard.check.kind == "never" or any(claim(f"{turn} {guard.id} {count}") for count in range(most))


def _sentence(guard: Enforced) -> str:
    return " ".join([guard.rule if guard.rule.endswith((".", "!")) else f"{guard.rule}.", *_advice(guard)])


def _advice(guard: Enforced) -> Iterator[str]:
    check = guard.check
    act = check.needs or check.instead
    if not act:
        return
    named = (act.command or act.edit or act.use)[0]
    step = f"{'Run' if act.command else 'Edit' if act.edit else 'Use the skill or subagent'} `{named}`"
    if check.kind == "before":
        yield f"{'Do that' if named in guard.rule else step} now, then try again."
    elif check.kind == "after":
        yield f"{step} before you finish, or say why it does not apply."
    elif named not in guard.rule:
        yield f"{step} instead."
