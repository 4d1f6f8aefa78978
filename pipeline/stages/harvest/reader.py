"""What the readers of both agents share: they are fed lines, and collect redacted events."""

import re
import zlib
from collections import Counter
from functools import lru_cache

from msgspec import Struct, structs

from pipeline.stages.harvest.errors import ends_in_failure, error_lines, hook_reason, may_hide_failure
from pipeline.stages.harvest.typed import is_plan, plan_title, typed_words
from pipeline.store.checks import guards_named_in
from pipeline.store.events import (
    COMMAND_LIMIT,
    OUTLINE_LIMIT,
    UNKNOWN_RECORD,
    Action,
    ActionKind,
    Call,
    CallStatus,
    Event,
    Marker,
    Reply,
    Source,
    Turn,
    TurnKind,
)
from pipeline.text.markers import LONGEST, TRUNCATED, find_markers
from pipeline.text.outline import outline
from pipeline.text.redact import MASK, clip, redact_evident

REPLY_LIMIT = 500
TURN_LIMIT = 100_000
_MOST_PENDING = 256
_NAMES_A_PROMPT = re.compile(r"(?i)human|user(?![_-]?(?:id|setting))")
_HOLDS_A_PROMPT = re.compile(rb'"(?:role|kind|promptSource)":\s*"(?:user|human|typed)"')
_clip_cached = lru_cache(maxsize=1024)(clip)


def _clip_shared(text: str, limit: int) -> str:
    """Folders, paths and commands recur, so they are redacted once and share their memory.

    One with a secret is redacted each time, since that is how the present reader comes to know the value.
    """
    clipped = _clip_cached(text, limit)
    return clip(text, limit) if MASK in clipped else clipped


class Carry(Struct, omit_defaults=True):
    """Reader state that outlives one reading, so that a file read in pieces gives the same events."""

    pending: dict[str, Call | Action] = {}
    last_turn: str = ""
    scripted: bool = False


class Reader:
    carry: Carry

    def __init__(self, source: Source) -> None:
        self.source = source
        self.line = 0
        self.started, self.time = source.started, source.ended
        self.messages = 0
        self.skipped: Counter[str] = Counter()
        self._events: dict[str, Event] = {}

    def feed(self, line: bytes) -> None:
        """Read one record; ValueError means that it is not one."""
        raise NotImplementedError

    def finish(self) -> list[Event]:
        self.source.started, self.source.ended = self.started, self.time
        self.source.cwd, self.source.branch = redact_evident(self.source.cwd), redact_evident(self.source.branch)
        for event in self._events.values():
            if isinstance(event, Reply):  # most replies are replaced by a later one, so they are redacted last
                event.text = clip(event.text, REPLY_LIMIT)
        return list(self._events.values())

    def emit(self, event: Event) -> None:
        self._events[event.id] = event

    def unknown(self, record_type: str, line: bytes) -> None:
        """Clients add bookkeeping all the time, so only a record that may hold a prompt counts as lost."""
        if names_a_prompt(record_type) or _HOLDS_A_PROMPT.search(line):
            self.lost_prompt(record_type)
        else:
            self.skipped[f"{UNKNOWN_RECORD} {_printable(record_type)}"] += 1

    def lost_prompt(self, record_type: str) -> None:
        self.skipped[f"prompt in an unknown form ({_printable(record_type)})"] += 1

    def said(self, event_id: str, message: str, kind: TurnKind = "prompt") -> Turn | None:
        """Take the person's words from a message, if it holds any."""
        self.messages += 1
        if is_plan(message) and kind != "enqueued":
            self.emit(self.action(f"plan:{event_id}", "plan", plan_title(message)))
        revealed, text = typed_words(message)
        if not text:
            return None
        kind = kind if kind == "enqueued" else revealed or kind
        turn = Turn(event_id, self.line, self.time, clip(text, TURN_LIMIT), kind, scripted=self.carry.scripted)
        self.emit(turn)
        if kind != "enqueued":
            self.carry.last_turn = event_id
        return turn

    def answered(self, event_id: str, answer: str, question: str, options: list[str]) -> Turn | None:
        if turn := self.said(event_id, answer, "answer"):
            turn.question, turn.options = clip(question, REPLY_LIMIT), tuple(clip(o, REPLY_LIMIT) for o in options)
        return turn

    def prose(self, text: str, *, subagent: str = "") -> None:
        """The agent, or the named subagent, wrote something."""
        self.messages += 1
        for category, content in find_markers(text):
            kept = clip(content, LONGEST) + (TRUNCATED if len(content) > LONGEST else "")
            marker_id = f"marker:{self.carry.last_turn or subagent or self.source.session}:{fingerprint(kept)}"
            self.emit(Marker(marker_id, self.line, self.time, category, kept))
        if text.strip():
            reply_id = f"reply:{subagent or self.carry.last_turn or self.source.session}"
            self.emit(Reply(reply_id, self.line, self.time, text[: 2 * REPLY_LIMIT], bool(subagent)))

    def call(self, call_id: str, command: str, cwd: str, *, escalated: bool = False, subagent: bool = False) -> Call:
        folder = "" if cwd == self.source.cwd else _clip_shared(cwd, COMMAND_LIMIT)
        return Call(
            call_id,
            self.line,
            self.time,
            _clip_shared(command, COMMAND_LIMIT),
            "unknown",
            "",
            folder,
            escalated,
            subagent,
            False,
            clip(outline(command), OUTLINE_LIMIT) if len(command) >= COMMAND_LIMIT else "",
        )

    def action(self, call_id: str, kind: ActionKind, detail: str) -> Action:
        if self.source.cwd and detail.startswith((self.source.cwd + "/", self.source.cwd + "\\")):
            detail = detail[len(self.source.cwd) + 1 :]
        return Action(call_id, self.line, self.time, kind, _clip_shared(detail, 200))

    def await_result(self, key: str, event: Call | Action) -> None:
        pending = self.carry.pending
        pending[key] = event
        if len(pending) > _MOST_PENDING:
            del pending[next(iter(pending))]

    def settle(self, call: Call, status: CallStatus, output: str) -> None:
        error = ""
        if status in ("failed", "denied", "unknown") or (status == "ok" and may_hide_failure(call.command)):
            error = error_lines(output, failed=status in ("failed", "denied"))
        hidden = status == "ok" and may_hide_failure(call.command) and ends_in_failure(output)
        self.emit(structs.replace(call, status=status, error=error or call.error, shows_failure=hidden))
        if status == "denied":
            self.hook_spoke(call.id, hook_reason(output) or "")

    def refused(self, edit: Action, output: str) -> None:
        if edit.kind == "edit" and (reason := hook_reason(output)) is not None:
            self.emit(structs.replace(edit, kind="refused"))
            self.hook_spoke(edit.id.partition(":")[0], reason)

    def hook_spoke(self, event_id: str, text: str) -> None:
        """Notes it if the words are a guard's."""
        if named := guards_named_in(text):
            self.emit(self.action(f"notice:{event_id}", "notice", named))


def names_a_prompt(record_type: str) -> bool:
    return bool(_NAMES_A_PROMPT.search(record_type))


def _printable(record_type: str) -> str:
    return redact_evident(record_type) if re.fullmatch(r"[\w.-]{1,40}", record_type) else "?"


def fingerprint(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"
