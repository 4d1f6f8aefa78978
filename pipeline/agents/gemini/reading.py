"""Reads Gemini CLI's sessions.

The file is a log of changes. It is not replayed, since the client also erases denied calls and compacted history.
"""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

import msgspec
from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from pipeline.agents.gemini import GEMINI
from pipeline.agents.gemini.folders import folder_of
from pipeline.agents.gemini.input_log import InputLog, log_beside
from pipeline.agents.json_lines import JsonLines
from pipeline.agents.parts import Reading
from pipeline.agents.snapshots import Snapshots
from pipeline.agents.tools import ABSENT, LAUNCH_SECONDS, Questions, ToolKind, ToolReader, follows_within
from pipeline.stages.harvest.reader import Carry, Reader, fingerprint
from pipeline.store.events import Batch, Break, CallStatus, Progress, Source, Turn, TurnKind

_SHELL_ESCAPE = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```", re.DOTALL)
_HOOK_CONTEXT = re.compile(r"<hook_context>.*?(?:</hook_context>|\Z)", re.DOTALL)
_ATTACHED = "--- Content from referenced files ---"
_CONTEXT = "<session_context>"
_CONTINUE = ("Please continue.", "System: Please continue.")
_INTERRUPTED = "[The previous response was interrupted"
_WRAPPING = re.compile(r"\A(?:<untrusted_context>\n)?(?:Command: .*\nDirectory: .*\n)?(?:Output: )?")
_ENDING = re.compile(
    r"(?:\nError: \(none\))?(?:\nExit Code: (?P<exit>\S+))?(?:\nSignal: (?P<signal>\S+))?(?:\nBackground PIDs: .*)?"
    r"(?:\nProcess Group PGID: \S+)?(?:\n</untrusted_context>)?\s*\Z"
)
_UNFINISHED = ("Command was cancelled", "Command moved to background", "Command is running in background")
_REMEMBERED_TURNS = 100


class _Response(Struct, gc=False):
    output: Raw = ABSENT
    error: Raw = ABSENT


class _FunctionResponse(Struct, gc=False):
    response: _Response = field(default_factory=_Response)


class _Part(Struct, gc=False, rename="camel"):
    text: str = ""
    thought: bool = False
    inline_data: Raw = Raw()
    file_data: Raw = Raw()
    function_response: _FunctionResponse | None = None


class _ToolCall(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Raw = ABSENT
    status: str = ""
    result: list[_Part] | str | None = None


class _Changes(Struct, gc=False, rename="camel"):
    session_id: str = ""


class _Row(Struct, gc=False, rename="camel"):
    id: str = ""
    type: str = ""
    timestamp: str = ""
    content: str | list[_Part] | None = None
    display_content: str | list[_Part] | None = None
    tool_calls: list[_ToolCall] = []
    session_id: str = ""
    start_time: str = ""
    kind: str = ""
    changes: _Changes | None = field(name="$set", default=None)
    patch: Raw = field(name="$patch", default=Raw())
    rewind_to: str = field(name="$rewindTo", default="")


class _Answers(Struct):
    answers: dict[int, str] = {}


_ROW = Decoder(_Row)


class GeminiCarry(Carry, omit_defaults=True):
    prompts: list[str] = field(default_factory=list)
    restarted: int | None = None
    """How many prompts have come since the history was set anew. If a patch comes next, they were its copies."""
    launched: str = ""
    """When the client last started, until a prompt has come."""
    marks_launches: bool = False
    """Older versions leave no trace of resuming."""
    last_prompt: tuple[str, str] = ("", "")
    """Checksums of it as it was shown, and as it was sent."""


class GeminiReader(ToolReader):
    carry: GeminiCarry
    tools: ClassVar[dict[str, ToolKind]] = {
        "run_shell_command": "shell",
        "replace": "edit",
        "write_file": "edit",
        "invoke_agent": "delegate",
        "delegate_to_agent": "delegate",
        "activate_skill": "skill",
    }

    def __init__(self, source: Source, carry: Raw, file: str) -> None:
        super().__init__(source)
        self._file = file
        self.carry = msgspec.json.decode(carry, type=GeminiCarry)

    def feed(self, line: bytes) -> None:
        row = _ROW.decode(line)
        self.at(row.timestamp or row.start_time)
        if row.changes:
            self.carry.restarted = 0 if row.changes.session_id else None
        elif row.patch:
            self._withdraw_copies()
        elif row.rewind_to:
            self._rewind(row.rewind_to)
        elif row.type == "user":
            self._prompt(row)
        elif row.type == "gemini":
            self._reply(row)
        elif row.session_id and not row.type:
            self.source.subagent = self.source.subagent or row.kind == "subagent"
            self.source.session = self.source.session if self.source.subagent else row.session_id
            self.carry.launched = row.start_time
        elif row.type == "info" and row.content == "Request cancelled.":
            self.interrupted()
        elif row.type not in ("info", "warning", "error"):
            self.unknown(row.type, line)

    def _prompt(self, row: _Row) -> None:
        carry = self.carry
        parts = row.content if isinstance(row.content, list) else []
        if any(part.function_response for part in parts):
            return
        if not _text(row.content) and not any(part.inline_data or part.file_data for part in parts):
            self.lost_prompt(row.type)
        text = _HOOK_CONTEXT.sub("", _text(row.display_content or row.content)).partition(_ATTACHED)[0].strip()
        kind: TurnKind = "slash" if row.display_content and text.startswith("/") else "prompt"
        if escape := _SHELL_ESCAPE.match(text):
            text, kind = f"!{escape[1]}", "shell"
        shown, sent = fingerprint(text), fingerprint(_text(row.content))
        if row.display_content and shown == carry.last_prompt[0] and sent != carry.last_prompt[1]:
            return  # a hook's follow-up is shown as the prompt that began the turn
        carry.last_prompt = (shown, sent)
        at_launch, carry.launched = follows_within(LAUNCH_SECONDS, carry.launched, self.time), ""
        if text.startswith(_CONTEXT):
            carry.launched, carry.marks_launches = self.time, True
        if not self.source.subagent and text not in _CONTINUE and (turn := self.said(row.id, text, kind)):
            turn.scripted = kind != "shell" and self._is_scripted(text, at_launch)
            carry.scripted = turn.scripted and not carry.marks_launches
            carry.prompts = [*carry.prompts[-_REMEMBERED_TURNS:], row.id]
            carry.restarted = None if carry.restarted is None else carry.restarted + 1

    def _is_scripted(self, text: str, at_launch: bool) -> bool:
        """Whether the prompt is that of `gemini -p`, or a hook's. Only the log tells either from a typed one."""
        if self._log is None:
            return at_launch
        if self._log.lists(text, self.started, self.time):
            return False
        return at_launch or self.carry.scripted or self._log.covers(self.source.session, self.time)

    @cached_property
    def _log(self) -> InputLog | None:
        return log_beside(self._file)

    def _withdraw_copies(self) -> None:
        carry = self.carry
        for _ in range(min(carry.restarted or 0, len(carry.prompts))):
            self.emit(Turn(carry.prompts.pop(), self.line, self.time, ""))
            carry.last_turn = carry.prompts[-1] if carry.prompts else ""
        carry.restarted = None

    def _rewind(self, first: str) -> None:
        prompts = self.carry.prompts
        if first in prompts:
            self.emit(Break(f"rewind:{first}", self.line, self.time, "rewind", tuple(prompts[prompts.index(first) :])))
            del prompts[prompts.index(first) :]

    def _reply(self, row: _Row) -> None:
        text = _text(row.content)
        if self.carry.restarted is None and not text.startswith(_INTERRUPTED):
            self.wrote(text)
        for call in row.tool_calls:
            if call.status in ("success", "error", "cancelled"):
                self._tool(f"{row.id}:{call.id}", call)

    def _tool(self, event_id: str, call: _ToolCall) -> None:
        if call.name == "ask_user" and call.status == "success" and not self.source.subagent:
            questions = msgspec.json.decode(call.args, type=Questions).questions
            output = _output(call)
            answers = msgspec.json.decode(output, type=_Answers).answers if output.startswith("{") else {}
            for index, asked in enumerate(questions):
                self.answered(f"{event_id}:{index}", answers.get(index, ""), asked.question, asked.labels)
        elif call.name == "exit_plan_mode":
            feedback = _output(call).partition("Plan rejected. User feedback: ")[2]
            self.said(event_id, feedback.partition("\n\nThe plan is stored at")[0], "feedback")
        elif events := self.uses(event_id, call.name, call.args):
            self.conclude(events, *_outcome(call))


def _text(content: str | list[_Part] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.text for part in content or () if part.text and not part.thought)


def _output(call: _ToolCall) -> str:
    for part in call.result if isinstance(call.result, list) else ():
        if part.function_response:
            response = part.function_response.response
            return str(msgspec.json.decode(response.error) or msgspec.json.decode(response.output) or "")
    return _text(call.result)


def _outcome(call: _ToolCall) -> tuple[CallStatus, str]:
    output = _output(call)
    if call.status == "cancelled":
        stopped_running = call.name == "run_shell_command" and "cancelled" in output.partition("Reason:")[2]
        return ("unknown" if stopped_running else "declined"), ""
    if call.status == "error":
        return ("denied" if re.search("denied|blocked|not allowed", output[:80]) else "failed"), output
    output = _WRAPPING.sub("", output)
    ending = _ENDING.search(output, max(0, len(output) - 400))
    if not ending or output.startswith(_UNFINISHED) or ending["signal"] not in (None, "0", "(none)"):
        return "unknown", output
    timed_out = output.startswith("Command was automatically cancelled")
    return ("failed" if timed_out or ending["exit"] not in (None, "0", "(none)") else "ok"), output[: ending.start()]


def _placed(source: Source, key: str) -> Source:
    parent = Path(key).parent
    if parent.parent.name == "chats":
        source.session, source.subagent = parent.name, True
    source.cwd = folder_of(key) if os.path.isfile(key) else ""
    return source


class _Documents(Snapshots):
    """Older versions rewrite one JSON document."""

    def blank_source(self, key: str) -> Source:
        return _placed(super().blank_source(key), key)

    def records(self, key: str) -> Iterator[bytes]:
        session = json.loads(Path(key).read_bytes())
        if not isinstance(session, dict) or not isinstance(messages := session.pop("messages", None), list):
            raise OSError("it is not in a format that this version reads")
        return (json.dumps(record).encode() for record in (session, *messages))


class _Lines(JsonLines):
    def blank_source(self, key: str) -> Source:
        return _placed(super().blank_source(key), key)


class _Sessions:
    def blank_source(self, key: str) -> Source:
        return _format_of(key).blank_source(key)

    def header(self, key: str) -> Source:
        return _format_of(key).header(key)

    def read_new(self, key: str, known: Progress | None) -> Batch:
        return _format_of(key).read_new(key, known)

    def feed_all(self, key: str, reader: Reader) -> None:
        _format_of(key).feed_all(key, reader)

    def was_rewritten(self, progress: Progress) -> bool:
        return _format_of(progress.path).was_rewritten(progress)


def _format_of(key: str) -> _Documents | _Lines:
    reader = partial(GeminiReader, file=key)
    return _Documents(GEMINI, reader) if key.endswith(".json") else _Lines(GEMINI.name, reader)


PART: Reading = _Sessions()
