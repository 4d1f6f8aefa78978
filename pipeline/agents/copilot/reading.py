"""Reads Copilot CLI's session events."""

import os
import re
from typing import Any, ClassVar

import msgspec
from msgspec import Raw, Struct, field, structs
from msgspec.json import Decoder

from pipeline.agents.copilot import COPILOT
from pipeline.agents.json_lines import JsonLines
from pipeline.agents.parts import Reading
from pipeline.agents.settings_files import strings, value_of
from pipeline.agents.tools import ABSENT, ToolKind, ToolReader, exit_status
from pipeline.project import normal_remote
from pipeline.stages.harvest.reader import Carry
from pipeline.store.events import Action, Call, Source, Turn, TurnKind

_FILE_NAME = "events.jsonl"
_BOOKKEEPING = frozenset(
    {"session", "assistant", "system", "hook", "model", "permission", "subagent", "skill", "tool", "external_tool"}
)
"""Families of events. Those that we read aside, they hold no prompt or only repeat one."""
_POLLS = frozenset({"read_bash", "write_bash", "read_powershell", "write_powershell"})
_ENDING = re.compile(
    r"<(?:(?:shellId: \S+ completed|exited) with exit code (?P<exit>-?\d+)"
    r"|command (?:started in background )?with (?:shell|session)Id: (?P<shell>[^\s>]+)[^>]*)>\s*\Z"
)


class _Context(Struct, rename="camel"):
    cwd: str = ""
    branch: str | None = None
    head_commit: str | None = None
    repository: str | None = None
    repository_host: str | None = None


class _Outcome(Struct, gc=False, rename="camel"):
    """Each of the results that an event can hold."""

    content: str | None = None
    message: str = ""
    code: str | None = None
    kind: str = ""
    feedback: str | None = None
    shell_id: str = ""
    exit_code: int | None = None


class _Data(Struct, gc=False, rename="camel"):
    content: str | None = None
    source: str | None = None
    delivery: str | None = None
    is_autopilot_continuation: bool = False
    session_id: str = ""
    context: _Context | None = None
    info_type: str = ""
    message: str = ""
    tool_call_id: str = ""
    parent_tool_call_id: str | None = None
    tool_name: str = ""
    arguments: Raw = ABSENT
    success: bool = True
    result: _Outcome = field(default_factory=_Outcome)
    error: _Outcome | None = None
    shell_execution: _Outcome | None = None
    kind: _Outcome | None = None
    response: dict[str, Any] | None = None


class _Row(Struct, gc=False, rename="camel"):
    type: str = ""
    id: str = ""
    timestamp: str = ""
    agent_id: str | None = None
    data: Raw = ABSENT


_ROW, _DATA = Decoder(_Row), Decoder(_Data)


class CopilotCarry(Carry, omit_defaults=True):
    previous: str = ""
    """The id of the last event. A rewind cuts the file, so the next prompt follows the same one as the undone."""
    unanswered: Turn | None = None
    """The system message, which shows whether the run is scripted, comes after the prompt."""


class CopilotReader(ToolReader):
    carry: CopilotCarry
    tools: ClassVar[dict[str, ToolKind]] = {
        "bash": "shell",
        "powershell": "powershell",
        "edit": "edit",
        "create": "edit",
        "apply_patch": "patch",
        "task": "delegate",
        "skill": "skill",
    }

    def __init__(self, source: Source, carry: Raw) -> None:
        super().__init__(source)
        self.carry = msgspec.json.decode(carry, type=CopilotCarry)

    def feed(self, line: bytes) -> None:
        row = _ROW.decode(line)
        self.at(row.timestamp)
        if handle := _HANDLERS.get(row.type):
            handle(self, row, _DATA.decode(row.data))
        elif row.type.partition(".")[0] not in _BOOKKEEPING:
            self.unknown(row.type, line)
        if row.type != "session.info":
            self.carry.previous = row.id

    def _start(self, row: _Row, data: _Data) -> None:
        source = self.source
        source.session = data.session_id or source.session
        if context := data.context:
            source.cwd, source.branch, source.commit = context.cwd, context.branch or "", context.head_commit or ""
            if context.repository and context.repository_host:
                source.remote = normal_remote(f"{context.repository_host}/{context.repository}")

    def _info(self, row: _Row, data: _Data) -> None:
        if data.info_type == "fork" and data.message.startswith("Forked from"):
            self.source.forked = True

    def _prompt(self, row: _Row, data: _Data) -> None:
        if row.agent_id or data.is_autopilot_continuation or data.source not in (None, "", "user"):
            self.messages += 1
        elif data.content is None:
            self.lost_prompt(row.type)
        else:
            kind: TurnKind = "slash" if re.match(r"/[\w:-]+(?:\s|$)", data.content) else "prompt"
            if turn := self.said(row.id, data.content, "queued" if data.delivery == "steering" else kind):
                turn.parent, self.carry.unanswered = self.carry.previous, turn

    def _system(self, row: _Row, data: _Data) -> None:
        if not row.agent_id and (data.content or "").startswith("You are"):
            self.carry.scripted = "running in non-interactive mode" in (data.content or "")[:500]
            if turn := self.carry.unanswered:
                self.emit(structs.replace(turn, scripted=self.carry.scripted))

    def _shell_escape(self, row: _Row, data: _Data) -> None:
        self.said(row.id, f"!{value_of(msgspec.json.decode(data.arguments), 'command') or ''}", "shell")

    def _answers(self, row: _Row, data: _Data) -> None:
        answers, question = value_of(data.response, "content"), str(value_of(data.response, "message") or "")
        for name, answer in answers.items() if isinstance(answers, dict) else ():
            asked = value_of(data.response, "requestedSchema", "properties", name)
            options = _offered(asked) + _offered(value_of(asked, "items"))
            for index, text in enumerate([answer] if isinstance(answer, str) else strings(answer)):
                self.answered(f"{row.id}:{name}:{index}", text, question, options)

    def _reply(self, row: _Row, data: _Data) -> None:
        self.carry.unanswered = None
        self.prose(data.content or "", subagent=row.agent_id or data.parent_tool_call_id or "")

    def _tool_start(self, row: _Row, data: _Data) -> None:
        if data.tool_name in _POLLS:
            events = self.awaited(f"running:{value_of(msgspec.json.decode(data.arguments), 'shellId')}")
        else:
            subagent = bool(row.agent_id or data.parent_tool_call_id)
            events = self.uses(row.id, data.tool_name, data.arguments, subagent=subagent)
        self.await_results(data.tool_call_id, events)

    def _permission(self, row: _Row, data: _Data) -> None:
        if data.result.kind in ("denied-interactively-by-user", "cancelled"):
            self.conclude(self.awaited(data.tool_call_id), "declined")
            self.said(row.id, data.result.feedback or "", "feedback")

    def _tool_end(self, row: _Row, data: _Data) -> None:
        if not (events := self.awaited(data.tool_call_id)):
            return
        if not data.success:
            error = data.error or _Outcome()
            self.conclude(events, "denied" if error.code == "denied" else "failed", error.message)
        else:
            self._output(events, data.result.content or "", (data.shell_execution or _Outcome()).exit_code)

    def _output(self, events: list[Call | Action], text: str, code: int | None) -> None:
        if ending := _ENDING.search(text, max(0, len(text) - 400)):
            text = text[: ending.start()]
            if ending["shell"]:
                self.await_results(f"running:{ending['shell']}", events)
            elif code is None:
                code = int(ending["exit"])
        self.conclude(events, exit_status(code), text)

    def _notification(self, row: _Row, data: _Data) -> None:
        if data.kind and data.kind.exit_code is not None:
            key = f"running:{data.kind.shell_id}"
            events = self.awaited(key)
            self.conclude(events, exit_status(data.kind.exit_code))
            self.await_results(key, events)  # its output may still be read

    def _abort(self, row: _Row, data: _Data) -> None:
        for key in [key for key in self.carry.pending if not key.startswith("running:")]:
            if isinstance(event := self.carry.pending[key], Call):
                self.settle(event, "unknown", "")
        self.interrupted()


def _offered(schema: Any) -> list[str]:
    choices = [c for key in ("oneOf", "anyOf") if isinstance(listed := value_of(schema, key), list) for c in listed]
    return strings(value_of(schema, "enum")) + strings([value_of(choice, "const") for choice in choices])


_HANDLERS = {
    "session.start": CopilotReader._start,
    "session.info": CopilotReader._info,
    "user.message": CopilotReader._prompt,
    "system.message": CopilotReader._system,
    "tool.user_requested": CopilotReader._shell_escape,
    "human_response.recorded": CopilotReader._answers,
    "assistant.message": CopilotReader._reply,
    "tool.execution_start": CopilotReader._tool_start,
    "permission.completed": CopilotReader._permission,
    "tool.execution_complete": CopilotReader._tool_end,
    "system.notification": CopilotReader._notification,
    "abort": CopilotReader._abort,
}


class _Sessions(JsonLines):
    def blank_source(self, key: str) -> Source:
        folder, name = os.path.split(key)
        if name != _FILE_NAME:
            return super().blank_source(key)
        session = os.path.basename(folder)
        return Source(COPILOT.name, f"{session}/{name}", session=session)


PART: Reading = _Sessions(COPILOT.name, CopilotReader)
