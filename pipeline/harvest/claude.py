"""Reads Claude Code transcripts."""

import re

import msgspec
from msgspec import Raw, structs
from msgspec.json import Decoder

from pipeline.harvest.claude_rows import BOOKKEEPING, Answers, Block, Message, NestedRow, Row, ToolInput
from pipeline.harvest.errors import may_hide_failure
from pipeline.harvest.reader import Carry, Reader, fingerprint
from pipeline.harvest.typed import is_plan, plan_title, typed_words
from pipeline.store.events import Action, Break, Call, CallStatus, Source

_ROW = Decoder(Row)
_INPUT = Decoder(ToolInput)
_CONTENT: Decoder[str | list[Block] | None] = Decoder(str | list[Block] | None)
_ANSWERS: Decoder[Answers | str | None] = Decoder(Answers | str | None)
_SESSION_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHELL_TOOLS = frozenset({"Bash", "PowerShell"})
_EDIT_TOOLS = frozenset({"Edit", "Write", "MultiEdit", "NotebookEdit"})
_STORY_TOOLS = _SHELL_TOOLS | _EDIT_TOOLS | {"ExitPlanMode", "Skill", "Task", "Agent"}
_DECLINED = ("The user doesn't want to proceed", "The user doesn't want to take", "[Request interrupted by user")
_NOT_RUN = ("<tool_use_error>", "Permission ", "Claude requested permissions", "This command requires approval")
_FEEDBACK_LEAD = "the user said:\n"
_FEEDBACK_TRAILER = "\n\nNote: The user's next message"


class ClaudeReader(Reader):
    def __init__(self, source: Source, carry: Raw) -> None:
        super().__init__(source)
        self.carry = msgspec.json.decode(carry, type=Carry)

    def feed(self, line: bytes) -> None:
        row = _ROW.decode(line)
        if row.timestamp:
            self.time = row.timestamp
            self.started = self.started or row.timestamp
        if row.cwd and not self.source.cwd:
            self._identify(row)
        kind = row.type
        if kind == "progress":
            nested = row.data.message if row.data else None
            if row.data and isinstance(nested, NestedRow) and nested.message:
                self._subagent(row, nested.type, nested.message, row.data.agent_id or "subagent")
        elif kind in ("assistant", "user"):
            if not isinstance(row.message, Message):
                raise ValueError("a message without content")
            if row.is_sidechain:
                self._subagent(row, kind, row.message, self.source.name)
            elif kind == "user":
                self._user(row, row.message)
            elif not row.is_api_error_message:
                self._assistant(row, row.message, "")
        elif kind == "attachment":
            self._attachment(row)
        elif kind == "queue-operation":
            if row.operation == "enqueue":
                text = text_of(row.content)
                self.said(f"{self.time}:{fingerprint(text)}", text, "enqueued")
        elif kind == "system":
            if row.subtype == "local_command" and (text := text_of(row.content)).startswith("<command-"):
                self.said(self._id(row), text)
        elif kind not in BOOKKEEPING:
            self.unknown(kind)

    def _identify(self, row: Row) -> None:
        source = self.source
        # A continued session can open with a row of the one before, so the file's name is the better witness.
        named = _SESSION_NAME.match(source.name)
        source.session = named[0] if named else row.session_id or source.session
        source.cwd, source.subagent, source.forked = row.cwd or "", bool(row.is_sidechain), bool(row.forked_from)

    def _id(self, row: Row) -> str:
        return row.uuid or f"{self.source.name}:{self.line}"

    def _attachment(self, row: Row) -> None:
        queued = row.attachment
        if not queued or queued.type != "queued_command" or queued.command_mode != "prompt":
            return
        if not (row.is_sidechain or queued.is_meta) and (queued.origin is None or queued.origin.kind == "human"):
            self.said(self._id(row), text_of(queued.prompt), "queued")

    def _subagent(self, row: Row, kind: str, message: Message, name: str) -> None:
        self.messages += 1
        if kind == "assistant":
            self._assistant(row, message, name)
        elif isinstance(message.content, list):
            for block in message.content:
                if block.type == "tool_result":
                    self._result(row, block)

    def _assistant(self, row: Row, message: Message, subagent: str) -> None:
        if isinstance(message.content, str):
            self.prose(message.content, subagent=subagent)
            return
        for block in message.content:
            if block.type == "text":
                self.prose(block.text, subagent=subagent)
            elif block.type == "tool_use":
                if block.name in _STORY_TOOLS:
                    self._tool_use(row, block, bool(subagent))
                elif block.name == "AskUserQuestion":
                    self.await_result(block.id, self.action(block.id, "other", block.name))

    def _tool_use(self, row: Row, block: Block, subagent: bool) -> None:
        given = _INPUT.decode(block.input)
        event: Call | Action
        if block.name in _SHELL_TOOLS:
            escalated = given.dangerouslyDisableSandbox in (True, "true")
            event = self.call(block.id, given.command, row.cwd or "", escalated=escalated, subagent=subagent)
        elif block.name in _EDIT_TOOLS:
            event = self.action(block.id, "edit", given.file_path or given.notebook_path)
        elif block.name == "ExitPlanMode":
            event = self.action(block.id, "plan", plan_title(given.plan))
        elif block.name == "Skill":
            event = self.action(block.id, "skill", given.skill)
        else:
            event = self.action(block.id, "delegate", given.subagent_type)
        self.await_result(block.id, event)

    def _user(self, row: Row, message: Message) -> None:
        if row.is_meta or row.is_compact_summary or (row.origin and row.origin.kind != "human"):
            return
        blocks = [Block("text", message.content)] if isinstance(message.content, str) else message.content
        texts, after_result = [], False
        for block in blocks:
            if block.type == "tool_result":
                self._result(row, block)
                after_result = True
            elif block.type == "text":
                if block.text.startswith("[Request interrupted by user"):
                    self.emit(Break(f"break:{self._id(row)}", self.line, self.time, "interrupt"))
                elif len(blocks) == 1 or is_plan(block.text) or typed_words(block.text)[1]:
                    texts.append(block.text)
        if texts:
            self.carry.scripted = row.entrypoint == "sdk-cli"
            turn = self.said(self._id(row), "\n".join(texts), "comment" if after_result else "prompt")
            if turn and turn.kind == "prompt":
                turn.parent = row.parent_uuid or ""

    def _result(self, row: Row, block: Block) -> None:
        event = self.carry.pending.pop(block.tool_use_id, None)
        status: CallStatus = "ok"
        output = ""
        if block.is_error:
            output = text_of(block.content)
            status = error_status(row, output)
            if status == "declined" and row.type == "user" and not row.is_sidechain:
                feedback = row.user_feedback or output.partition(_FEEDBACK_LEAD)[2].partition(_FEEDBACK_TRAILER)[0]
                self.said(f"feedback:{block.tool_use_id}", feedback, "feedback")
        if isinstance(event, Call):
            if status == "ok" and may_hide_failure(event.command):
                output = text_of(block.content)
            self.settle(event, status, output.partition("\n")[2] if output.startswith("Exit code") else output)
        elif event and event.kind == "other":
            self._answers(row, block.tool_use_id)
        elif event and status in ("ok", "declined"):
            self.emit(structs.replace(event, declined=status == "declined"))

    def _answers(self, row: Row, call_id: str) -> None:
        result = _ANSWERS.decode(row.tool_use_result)
        if not isinstance(result, Answers) or row.is_sidechain:
            return
        options = {asked.question: [option.label for option in asked.options] for asked in result.questions}
        for index, (question, answer) in enumerate(result.answers.items()):
            text = answer if isinstance(answer, str) else ", ".join(answer)
            self.answered(f"answer:{call_id}:{index}", text, question, options.get(question, []))
            if (note := result.annotations.get(question)) and note.notes and note.notes != text:
                self.said(f"note:{call_id}:{index}", note.notes, "comment")


def error_status(row: Row, output: str) -> CallStatus:
    if row.permission_decision and row.permission_decision.source == "config" and not output.startswith("Exit code"):
        return "denied"
    if row.user_feedback or output.startswith(_DECLINED):
        return "declined"
    return "denied" if output.startswith(_NOT_RUN) or output.startswith("PreToolUse:") else "failed"


def text_of(content: Raw) -> str:
    value = _CONTENT.decode(content) or ""
    return value if isinstance(value, str) else "\n".join(block.text for block in value if block.text)
