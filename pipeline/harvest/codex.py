"""Reads Codex rollouts of every generation."""

import re
from urllib.parse import unquote

import msgspec
from msgspec import Raw, field
from msgspec.json import Decoder

from pipeline.harvest import codex_output
from pipeline.harvest.codex_rows import BOOKKEEPING, Answers, Arguments, Header, HeaderRow, Item, Part, Payload, Row
from pipeline.harvest.reader import REPLY_LIMIT, Carry, Reader, fingerprint
from pipeline.project import normal_remote
from pipeline.store.events import Action, Break, Call, CallStatus, Source, TurnKind
from pipeline.text.redact import clip

_ROW = Decoder(Row)
_BARE = Decoder(Payload)
_ARGUMENTS = Decoder(Arguments)
_CONTENT: Decoder[str | list[Part] | None] = Decoder(str | list[Part] | None)
_CWD = re.compile(r"<cwd>(.*?)</cwd>")
_SHELL_TOOLS = frozenset({"shell", "shell_command", "exec_command", "container.exec"})
_ITEM_STATUS: dict[str, CallStatus] = {"completed": "ok", "failed": "failed", "declined": "declined"}
_REMEMBERED_TURNS = 100


class CodexCarry(Carry, omit_defaults=True):
    bare: bool = False
    first_own_ordinal: int = 0
    scope: str = ""
    """The running turn's id, else the thread's: what a fork's copy of a prompt keeps."""
    repeats: dict[str, int] = field(default_factory=dict)
    prompts: list[str] = field(default_factory=list)
    questions: dict[str, tuple[str, list[str]]] = field(default_factory=dict)


class CodexReader(Reader):
    carry: CodexCarry

    def __init__(self, source: Source, carry: Raw) -> None:
        super().__init__(source)
        self.carry = msgspec.json.decode(carry, type=CodexCarry)
        self._ordinal = 0

    def feed(self, line: bytes) -> None:
        row = _ROW.decode(line)
        if row.timestamp:
            self.time = row.timestamp
            self.started = self.started or row.timestamp
        self._ordinal = row.ordinal
        if row.payload is None:
            self._bare(row, line)
        elif row.type == "session_meta":
            self._header(msgspec.json.decode(line, type=HeaderRow).payload)
        elif row.ordinal < self.carry.first_own_ordinal:
            pass
        elif row.type == "response_item":
            if not (row.metadata and row.metadata.compaction_output):
                self._response(row.payload)
        elif row.type == "event_msg":
            self._event(row.payload)
        elif row.type not in BOOKKEEPING:
            self.unknown(row.type)

    def _bare(self, row: Row, line: bytes) -> None:
        if not row.type and not row.record_type and not self.carry.scope:
            self.carry.bare = True
            self._header(msgspec.json.decode(line, type=Header))
        elif self.carry.bare:
            self._response(_BARE.decode(line))
        elif row.type not in BOOKKEEPING:
            self.unknown(row.type)

    def _header(self, header: Header) -> None:
        first, self.carry.scope = not self.carry.scope, header.id or self.source.name
        if not first:
            return
        source = self.source
        # Not `thread_source`: it also says "subagent" for a delegated thread, in which the person goes on typing.
        spawned = isinstance(header.source, dict) and "subagent" in header.source
        source.subagent = spawned or bool(header.parent_thread_id)
        source.session = (header.parent() if source.subagent else header.id) or source.session
        source.cwd, source.forked = header.cwd, bool(header.forked_from_id)
        source.remote = normal_remote(header.git.repository_url or "") if header.git else ""
        if header.history_base and not source.forked:
            source.rewinds = (header.history_base.thread_id, header.history_base.end_ordinal_exclusive)
        self.carry.scripted = header.source == "exec" or header.originator == "codex_exec"
        self.carry.first_own_ordinal = header.subagent_history_start_ordinal or 0

    def _event(self, event: Payload) -> None:
        kind = event.type
        if kind == "item_completed" and event.item:
            self._item(event.item)
        elif kind == "user_message":
            self._prompt(text_of(event.message))
        elif kind == "task_started" and event.turn_id:
            self.carry.scope, self.carry.repeats = event.turn_id, {}
        elif kind == "exec_command_end":
            self._finish_running(event)
        elif kind == "turn_aborted" and not self.source.subagent and bytes(event.reason) in (b'"interrupted"', b"null"):
            self.emit(Break(f"break:{self.carry.last_turn}", self.line, self.time, "interrupt"))
        elif kind == "thread_rolled_back" and event.num_turns > 0 and self.carry.prompts:
            turns = tuple(self.carry.prompts[-event.num_turns :])
            del self.carry.prompts[-event.num_turns :]
            self.emit(Break(f"rewind:{turns[0]}", self.line, self.time, "rewind", turns))

    def _prompt(self, text: str, kind: TurnKind = "prompt") -> None:
        if self.source.subagent:
            self.messages += 1
            return
        mark = fingerprint(text)
        count = self.carry.repeats[mark] = self.carry.repeats.get(mark, 0) + 1
        if turn := self.said(f"{self.carry.scope}:{mark}:{count}", text, kind):
            turn.ordinal = self._ordinal
            self.carry.prompts = [*self.carry.prompts[-_REMEMBERED_TURNS:], turn.id]

    def _item(self, item: Item) -> None:
        if item.type == "UserMessage":
            self._prompt(text_of(item.content))
        elif item.type == "CommandExecution":
            command = codex_output.script_text(item.command)
            if bytes(item.source) == b'"user_shell"':
                self._prompt(f"!{command}", "shell")
                return
            call = self.call(item.id, command, unquote(item.cwd.removeprefix("file://")), subagent=self.source.subagent)
            status = _ITEM_STATUS.get(item.status, "unknown")
            self.settle(self._claim(call) or call, status, item.aggregated_output or "")
        elif item.type == "FileChange":
            for index, path in enumerate(item.changes):
                edit = self.action(f"{item.id}:{index}", "edit", path)
                edit.declined = item.status == "declined"
                if not any(isinstance(e, Action) and e.detail == edit.detail for e in self.carry.pending.values()):
                    self.emit(edit)

    def _claim(self, executed: Call) -> Call | None:
        """The call that an item reports on. Ids differ in code mode, so the command's text joins them."""
        for key, event in reversed(self.carry.pending.items()):
            if isinstance(event, Call) and (event.id == executed.id or event.command == executed.command):
                del self.carry.pending[key]
                return event
        return None

    def _finish_running(self, end: Payload) -> None:
        for key, event in self.carry.pending.items():
            if event.id == end.call_id and isinstance(event, Call) and end.exit_code is not None:
                del self.carry.pending[key]
                self.settle(event, "failed" if end.exit_code else "ok", text_of(end.aggregated_output))
                return

    def _response(self, item: Payload) -> None:
        kind = item.type
        if kind == "function_call":
            self._function_call(item, item.call_id or "")
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(item, item.call_id or "")
        elif kind == "custom_tool_call":
            self._custom_call(item, item.call_id or "")
        elif kind == "message" and item.role == "assistant":
            self.prose(text_of(item.content), subagent=self.source.name if self.source.subagent else "")
        elif kind == "message" and item.role == "user" and (self.carry.bare or not self.source.cwd):
            text = text_of(item.content)
            if not self.source.cwd and text.startswith("<environment_context>") and (found := _CWD.search(text)):
                self.source.cwd = found[1]
            if self.carry.bare:
                self._prompt(text)

    def _function_call(self, item: Payload, call_id: str) -> None:
        if item.name not in _SHELL_TOOLS and item.name not in (
            "write_stdin",
            "wait",
            "spawn_agent",
            "request_user_input",
        ):
            return
        given = _ARGUMENTS.decode(text_of(item.arguments))
        if item.name in _SHELL_TOOLS:
            command = given.cmd or codex_output.script_text(given.command)
            escalated = given.sandbox_permissions == "require_escalated" or bool(given.with_escalated_permissions)
            self._shell(call_id, [command], given.workdir or self.source.cwd, escalated)
        elif item.name == "spawn_agent":
            self.emit(self.action(call_id, "delegate", given.agent_type or ""))
        elif item.name == "request_user_input":
            self.carry.questions = {
                asked.id: (
                    clip(asked.question, REPLY_LIMIT),
                    [clip(o if isinstance(o, str) else o.label, REPLY_LIMIT) for o in asked.options or ()],
                )
                for asked in given.questions
            }
            self.await_result(call_id, self.action(call_id, "other", item.name))
        else:
            self._poll(call_id, str(given.session_id or given.cell_id))

    def _custom_call(self, item: Payload, call_id: str) -> None:
        script = text_of(item.input)
        if "*** Begin Patch" in script:
            for index, path in enumerate(codex_output.patched_files(script)):
                self.await_result(_nth(call_id, index), self.action(f"{call_id}:{index}", "edit", path))
        elif commands := codex_output.commands_in(script):
            workdir = codex_output.workdir_in(script) or self.source.cwd
            self._shell(call_id, commands, workdir, "require_escalated" in script)
        elif handle := codex_output.handle_polled_by(script):
            self._poll(call_id, handle)

    def _shell(self, call_id: str, commands: list[str], workdir: str, escalated: bool) -> None:
        for index, command in enumerate(commands):
            key = _nth(call_id, index)
            self.await_result(key, self.call(key, command, workdir, escalated=escalated, subagent=self.source.subagent))

    def _poll(self, call_id: str, handle: str) -> None:
        if running := self.carry.pending.pop(f"running:{handle}", None):
            self.await_result(call_id, running)

    def _output(self, item: Payload, call_id: str) -> None:
        waiting: list[Call | Action] = []
        while event := self.carry.pending.pop(_nth(call_id, len(waiting)), None):
            waiting.append(event)
        if not waiting:
            return
        text = text_of(item.output)
        result = codex_output.outcome(text)
        for event in waiting:
            if isinstance(event, Call):
                # Several commands share one output, so none of them can be blamed.
                status, output = (result.status, result.output) if len(waiting) == 1 else ("unknown", "")
                self.settle(event, status, output)
                if result.handle or status == "declined":
                    self.await_result(f"running:{result.handle or call_id}", event)
            elif event.kind == "other":
                self._answers(call_id, text)
            elif result.status != "failed":
                event.declined = result.status == "declined"
                self.emit(event)

    def _answers(self, call_id: str, text: str) -> None:
        if self.source.subagent or not text.startswith("{"):
            return
        for key, given in msgspec.json.decode(text, type=Answers).answers.items():
            question, options = self.carry.questions.get(key, ("", []))
            for index, answer in enumerate(given.answers):
                self.answered(f"answer:{call_id}:{key}:{index}", answer.removeprefix("user_note: "), question, options)


def _nth(call_id: str, index: int) -> str:
    return f"{call_id}#{index}" if index else call_id


def text_of(content: Raw) -> str:
    value = _CONTENT.decode(content) or ""
    return value if isinstance(value, str) else "".join(part.text for part in value)
