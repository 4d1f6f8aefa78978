"""Reads Codex rollouts of every generation."""

import re
from typing import Literal
from urllib.parse import unquote

import msgspec
from msgspec import Raw, field
from msgspec.json import Decoder

from pipeline.agents.codex import CODEX
from pipeline.agents.codex import output as reported
from pipeline.agents.codex.rows import (
    BOOKKEEPING,
    Answers,
    Arguments,
    Header,
    HeaderRow,
    Item,
    Part,
    Payload,
    QuestionReply,
    Row,
)
from pipeline.agents.json_lines import JsonLines
from pipeline.agents.tools import patched_files
from pipeline.project import normal_remote
from pipeline.stages.harvest.reader import REPLY_LIMIT, Carry, Reader, fingerprint, names_a_prompt
from pipeline.stages.harvest.typed import typed_words
from pipeline.store.events import Action, Break, Call, CallStatus, Source, TurnKind
from pipeline.text.redact import clip

_ROW = Decoder(Row)
_BARE = Decoder(Payload)
_ARGUMENTS = Decoder(Arguments)
_CONTENT: Decoder[str | list[Part] | None] = Decoder(str | list[Part] | None)
_CWD = re.compile(r"<cwd>(.*?)</cwd>")
_HOOK_WORDS = re.compile(rb'"text": ?"(?:<hook_prompt [^>]*>)?Insight Forge \(G')
_SHELL_TOOLS = frozenset({"shell", "shell_command", "exec_command", "container.exec"})
_QUESTION_TOOLS = frozenset({"request_user_input", "request_user_input_async"})
_READ_TOOLS = _SHELL_TOOLS | _QUESTION_TOOLS | {"write_stdin", "wait", "spawn_agent"}
_ITEM_STATUS: dict[str, CallStatus] = {"completed": "ok", "failed": "failed", "declined": "declined"}
_REMEMBERED_TURNS = 100
_IMPORTED_TURN = "external-import-turn-"
_QUESTION_REPLY = re.compile(r"\s*<(send_user_message_question_reply)>(.*)</\1>", re.DOTALL)
_REPLIES: Decoder[list[QuestionReply] | QuestionReply] = Decoder(list[QuestionReply] | QuestionReply)


class CodexCarry(Carry, omit_defaults=True):
    bare: bool = False
    first_own_ordinal: int = 0
    scope: str = ""
    """The running turn's id, else the thread's: what a fork's copy of a prompt keeps."""
    repeats: dict[str, int] = field(default_factory=dict)
    prompts: list[str] = field(default_factory=list)
    questions: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    briefed: Literal["never", "first", "always"] = "never"
    """Which prompts a program wrote. The person can reply in the thread of a scheduled job."""
    prompt_sent: bool = False
    """In this turn, the model was given words of the person's."""
    prompt_read: bool = False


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
            self.unknown(row.type, line)

    def _bare(self, row: Row, line: bytes) -> None:
        if not row.type and not row.record_type and not self.carry.scope:
            self.carry.bare = True
            self._header(msgspec.json.decode(line, type=Header))
        elif self.carry.bare:
            self._response(_BARE.decode(line))
        elif row.type not in BOOKKEEPING:
            self.unknown(row.type, line)

    def _header(self, header: Header) -> None:
        first, self.carry.scope = not self.carry.scope, header.id or self.source.name
        if not first:
            return
        source = self.source
        source.subagent = header.is_subagent
        source.session = (header.parent() if source.subagent else header.id) or source.session
        source.cwd, source.forked = header.cwd, bool(header.forked_from_id)
        if git := header.git:
            source.remote = normal_remote(git.repository_url or "")
            source.commit, source.branch = git.commit_hash or "", git.branch or ""
        if header.history_base and not source.forked:
            source.rewinds = (header.history_base.thread_id, header.history_base.end_ordinal_exclusive)
        self.carry.scripted = header.source == "exec" or header.originator.startswith(("codex_exec", "codex_sdk"))
        if header.source == "mcp" or header.originator == "Claude Code":
            self.carry.briefed = "always"
        elif header.thread_source == "automation":
            self.carry.briefed = "first"
        self.carry.first_own_ordinal = header.subagent_history_start_ordinal or 0

    def _event(self, event: Payload) -> None:
        kind = event.type
        if kind == "item_completed" and event.item:
            if event.turn_id and event.turn_id.startswith(_IMPORTED_TURN):
                self.carry.scope = event.turn_id
            self._item(event.item)
        elif kind == "user_message":
            self._prompt(text_of(event.message))
        elif kind == "task_started" and event.turn_id:
            self.carry.scope, self.carry.repeats = event.turn_id, {}
        elif kind == "task_complete":
            if self.carry.prompt_sent and not self.carry.prompt_read:
                self.lost_prompt("response_item")
            self.carry.prompt_sent = self.carry.prompt_read = False
        elif kind == "exec_command_end":
            self._finish_running(event)
        elif kind == "turn_aborted" and not self.source.subagent and bytes(event.reason) in (b'"interrupted"', b"null"):
            self.emit(Break(f"break:{self.carry.last_turn}", self.line, self.time, "interrupt"))
        elif kind == "thread_rolled_back" and event.num_turns > 0 and self.carry.prompts:
            turns = tuple(self.carry.prompts[-event.num_turns :])
            del self.carry.prompts[-event.num_turns :]
            self.emit(Break(f"rewind:{turns[0]}", self.line, self.time, "rewind", turns))

    def _prompt(self, text: str, kind: TurnKind = "prompt") -> None:
        carry = self.carry
        carry.prompt_read = carry.prompt_read or bool(text)
        if self.source.subagent or carry.briefed != "never":
            self.messages += 1
            if carry.briefed == "first":
                carry.briefed = "never"
            return
        mark = fingerprint(text)
        count = carry.repeats[mark] = carry.repeats.get(mark, 0) + 1
        # Every import numbers its turns from one.
        turn_id = f"{self.source.session}:{carry.scope}" if self._importing else carry.scope
        turn_id = f"{turn_id}:{mark}:{count}"
        if reply := _QUESTION_REPLY.match(text):
            self._question_reply(turn_id, reply[2])
            text = text[reply.end() :]
        if turn := self.said(turn_id, text, kind):
            turn.ordinal, turn.imported = self._ordinal, self._importing
            carry.prompts = [*carry.prompts[-_REMEMBERED_TURNS:], turn.id]

    @property
    def _importing(self) -> bool:
        return self.carry.scope.startswith(_IMPORTED_TURN)

    def _question_reply(self, turn_id: str, content: str) -> None:
        replies = _REPLIES.decode(content)
        for index, reply in enumerate(replies if isinstance(replies, list) else [replies]):
            answer = reply.answer if isinstance(reply.answer, str) else ", ".join(reply.answer)
            question = clip(reply.question, REPLY_LIMIT)
            options = next((options for asked, options in self.carry.questions.values() if asked == question), [])
            if turn := self.answered(f"{turn_id}:answer{index}", answer, question, options):
                turn.ordinal = self._ordinal

    def _expect_prompt(self, item: Payload) -> None:
        """Each prompt is recorded twice, so the model's copy shows when we have missed the other."""
        if item.labels and item.labels.content_item_kinds:
            typed = "user.text" in item.labels.content_item_kinds and bool(text_of(item.content).strip())
        else:
            words = typed_words(text_of(item.content))[1]
            typed = bool(words) and not words.startswith(("<", "#", "Warning:"))
        self.carry.prompt_sent = self.carry.prompt_sent or typed

    def _item(self, item: Item) -> None:
        if item.type == "UserMessage":
            self._prompt(text_of(item.content))
        elif item.type == "CommandExecution":
            command = reported.script_text(item.command)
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
        elif names_a_prompt(item.type) and not self.source.subagent:
            self.carry.prompt_read = True
            self.lost_prompt(item.type)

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
            if not self._importing:  # an import replays the other agent's tool calls as prose
                self.prose(text_of(item.content), subagent=self.source.name if self.source.subagent else "")
        elif kind == "message" and _HOOK_WORDS.search(item.content, 0, 600):
            self.hook_spoke(f"{self.carry.scope}:{self.time}", text_of(item.content))
        elif kind == "message" and item.role == "user" and (self.carry.bare or not self.source.cwd):
            text = text_of(item.content)
            if not self.source.cwd and text.startswith("<environment_context>") and (found := _CWD.search(text)):
                self.source.cwd = found[1]
            if self.carry.bare:
                self._prompt(text)
        elif kind == "message" and item.role == "user" and not self.source.subagent:
            self._expect_prompt(item)

    def _function_call(self, item: Payload, call_id: str) -> None:
        if item.name not in _READ_TOOLS:
            return
        given = _ARGUMENTS.decode(text_of(item.arguments))
        if item.name in _SHELL_TOOLS:
            command = given.cmd or reported.script_text(given.command)
            escalated = given.sandbox_permissions == "require_escalated" or bool(given.with_escalated_permissions)
            self._shell(call_id, [command], given.workdir or self.source.cwd, escalated)
        elif item.name == "spawn_agent":
            self.emit(self.action(call_id, "delegate", given.agent_type or ""))
        elif item.name in _QUESTION_TOOLS:
            self.carry.questions = {
                asked.id or str(index): (
                    clip(asked.question or asked.title, REPLY_LIMIT),
                    [clip(o if isinstance(o, str) else o.label, REPLY_LIMIT) for o in asked.options or ()],
                )
                for index, asked in enumerate(given.questions)
            }
            self.await_result(call_id, self.action(call_id, "other", item.name))
        else:
            self._poll(call_id, str(given.session_id or given.cell_id))

    def _custom_call(self, item: Payload, call_id: str) -> None:
        script = text_of(item.input)
        if "*** Begin Patch" in script:
            for index, path in enumerate(patched_files(script)):
                self.await_result(_nth(call_id, index), self.action(f"{call_id}:{index}", "edit", path))
        elif commands := reported.commands_in(script):
            workdir = reported.workdir_in(script) or self.source.cwd
            self._shell(call_id, commands, workdir, "require_escalated" in script)
        elif handle := reported.handle_polled_by(script):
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
        result = reported.outcome(text)
        for event in waiting:
            if isinstance(event, Call):
                # Of several commands that share one output, only one that a refusal names can be blamed.
                named = result.status == "denied" and result.output.rstrip().endswith(f"Command: {event.command}")
                status, output = (result.status, result.output) if len(waiting) == 1 or named else ("unknown", "")
                self.settle(event, status, output)
                if result.status == "denied" and status != "denied":
                    self.hook_spoke(call_id, result.output)
                if result.handle or status == "declined":
                    self.await_result(f"running:{result.handle or call_id}", event)
            elif event.kind == "other":
                self._answers(call_id, text)
            elif result.status == "denied":
                self.refused(event, result.output)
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


PART = JsonLines(CODEX.name, CodexReader)
