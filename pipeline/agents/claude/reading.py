"""Reads Claude Code transcripts."""

import re

import msgspec
from msgspec import Raw, field, structs
from msgspec.json import Decoder

from pipeline.agents.claude import CLAUDE
from pipeline.agents.claude.rows import BOOKKEEPING, Answers, Block, Message, NestedRow, Row, ToolInput
from pipeline.agents.json_lines import JsonLines
from pipeline.agents.tools import skill_read
from pipeline.stages.harvest.errors import hook_reason, may_hide_failure
from pipeline.stages.harvest.reader import Carry, Reader, fingerprint
from pipeline.stages.harvest.typed import is_plan, plan_title, typed_words
from pipeline.store.events import Action, Break, Call, CallStatus, Source, Turn

_ROW = Decoder(Row)
_INPUT = Decoder(ToolInput)
_CONTENT: Decoder[str | list[Block] | None] = Decoder(str | list[Block] | None)
_ANSWERS: Decoder[Answers | str | None] = Decoder(Answers | str | None)
_SESSION_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHELL_TOOLS = frozenset({"Bash", "PowerShell"})
_EDIT_TOOLS = frozenset({"Edit", "Write", "MultiEdit", "NotebookEdit"})
_RECORDED_TOOLS = _SHELL_TOOLS | _EDIT_TOOLS | {"ExitPlanMode", "Skill", "Task", "Agent"}
_DECLINED = ("The user doesn't want to proceed", "The user doesn't want to take", "[Request interrupted by user")
_NOT_RUN = ("<tool_use_error>", "Permission ", "Claude requested permissions", "This command requires approval")
_FEEDBACK_LEAD = "the user said:\n"
_FEEDBACK_TRAILER = "\n\nNote: The user's next message"
# The client writes this as feedback when the person leaves its questions to talk about them.
_CLARIFYING = "The user wants to clarify these questions."
_ANSWERED_SO_FAR = re.compile(r'^- "(.*)"\n +Answer: (.+)', re.MULTILINE)
_WORDLESS_BLOCKS = frozenset({"tool_result", "image", "document"})
_REMEMBERED_QUEUE = 20


class ClaudeCarry(Carry, omit_defaults=True):
    enqueued: list[tuple[str, str]] = field(default_factory=list)
    """The fingerprints and ids of messages in the queue. Only their delivery shows who sent them."""
    scheduled: bool = False
    """A scheduled task has fired, so the next prompt is its own."""


class ClaudeReader(Reader):
    carry: ClaudeCarry

    def __init__(self, source: Source, carry: Raw) -> None:
        super().__init__(source)
        self.carry = msgspec.json.decode(carry, type=ClaudeCarry)

    def feed(self, line: bytes) -> None:
        row = _ROW.decode(line)
        if row.timestamp:
            self.time = row.timestamp
            self.started = self.started or row.timestamp
        if row.entrypoint:
            self.carry.scripted = row.entrypoint.startswith("sdk-")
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
                self.carry.scheduled = False
                self._assistant(row, row.message, "")
        elif kind == "attachment":
            self._attachment(row)
        elif kind == "queue-operation":
            if row.operation == "enqueue":
                self._enqueue(text_of(row.content))
        elif kind == "system":
            if row.subtype == "local_command" and (text := text_of(row.content)).startswith("<command-"):
                self.said(self._id(row), text)
            elif row.subtype == "scheduled_task_fire":
                self.carry.scheduled = True
        elif kind not in BOOKKEEPING:
            self.unknown(kind, line)

    def _identify(self, row: Row) -> None:
        source = self.source
        # A continued session can open with a row of the one before, so the file's name is more reliable.
        named = _SESSION_NAME.match(source.name)
        source.session = named[0] if named else row.session_id or source.session
        source.cwd, source.subagent, source.forked = row.cwd or "", bool(row.is_sidechain), bool(row.forked_from)
        source.branch = row.git_branch or ""
        if self.carry.scripted:  # the first prompt was queued before any row said who sent it
            for _, turn_id in self.carry.enqueued:
                self._withdraw(turn_id)

    def _id(self, row: Row) -> str:
        return row.uuid or f"{self.source.name}:{self.line}"

    def _attachment(self, row: Row) -> None:
        queued = row.attachment
        if queued and queued.type == "hook_additional_context":
            self.hook_spoke(self._id(row), bytes(queued.content)[:600].decode(errors="replace"))
        if not queued or row.is_sidechain:
            return
        human = not queued.is_meta and (queued.origin is None or queued.origin.kind == "human")
        if queued.type == "queued_command":
            text, typed = text_of(queued.prompt), human and queued.command_mode in (None, "prompt")
            self._deliver(text, typed)
            if typed:
                self.said(self._id(row), text, "queued")
        elif human and queued.command_mode == "prompt":
            self.lost_prompt(queued.type)

    def _enqueue(self, text: str) -> None:
        if turn := self.said(f"{self.time}:{fingerprint(text)}", text, "enqueued"):
            self.carry.enqueued = [*self.carry.enqueued[-_REMEMBERED_QUEUE:], (fingerprint(text.strip()), turn.id)]

    def _deliver(self, text: str, typed: bool) -> None:
        """Scheduled tasks and other agents use the person's queue too, so their copies in it are withdrawn."""
        mark = fingerprint(text.strip()) if self.carry.enqueued else ""
        if waiting := next((entry for entry in self.carry.enqueued if entry[0] == mark), None):
            self.carry.enqueued.remove(waiting)
            if not typed:
                self._withdraw(waiting[1])

    def _withdraw(self, turn_id: str) -> None:
        self.emit(Turn(turn_id, self.line, self.time, ""))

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
                if block.name in _RECORDED_TOOLS:
                    self._tool_use(row, block, bool(subagent))
                elif block.name == "AskUserQuestion":
                    self.await_result(block.id, self.action(block.id, "other", block.name))
                elif block.name == "Read" and (skill := skill_read(block.input)):
                    self.await_result(block.id, self.action(block.id, "skill", skill))

    def _tool_use(self, row: Row, block: Block, subagent: bool) -> None:
        given = _INPUT.decode(block.input)
        event: Call | Action
        if block.name in _SHELL_TOOLS:
            escalated = given.dangerouslyDisableSandbox in (True, "true")
            event = self.call(block.id, given.command, row.cwd or "", escalated=escalated, subagent=subagent)
            event.powershell = block.name == "PowerShell"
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
        blocks = message.blocks
        if blocks and blocks[0].type != "tool_result":
            typed = may_be_typed(row) and not (self.carry.scheduled and row.prompt_source != "typed")
            self.carry.scheduled = False
            self._deliver("\n".join(block.text for block in blocks if block.text), typed)
            if not typed:
                if blocks[0].text.startswith("Stop hook feedback:"):
                    self.hook_spoke(self._id(row), blocks[0].text)
                return
            if message.content == "":
                self.lost_prompt(row.type)
        elif not may_be_typed(row):
            return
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
            elif block.type not in _WORDLESS_BLOCKS and (block.text or len(blocks) == 1):
                self.lost_prompt(block.type)
        if texts and (turn := self.said(self._id(row), "\n".join(texts), "comment" if after_result else "prompt")):
            # An editor built on the SDK can vouch for a prompt. An accepted suggestion is in the model's words.
            turn.scripted = (turn.scripted and row.origin is None) or row.prompt_source == "suggestion_accepted"
            if turn.kind == "prompt":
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
                if feedback.startswith(_CLARIFYING):
                    for index, (question, answer) in enumerate(_ANSWERED_SO_FAR.findall(feedback)):
                        self.answered(f"answer:{block.tool_use_id}:{index}", answer, question, [])
                else:
                    self.said(f"feedback:{block.tool_use_id}", feedback, "feedback")
        if isinstance(event, Call):
            if status == "ok" and may_hide_failure(event.command):
                output = text_of(block.content)
            self.settle(event, status, output.partition("\n")[2] if output.startswith("Exit code") else output)
        elif event and event.kind == "other":
            self._answers(row, block.tool_use_id)
        elif event and status in ("ok", "declined"):
            self.emit(structs.replace(event, declined=status == "declined"))
        elif event and status == "denied":
            self.refused(event, output)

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


def may_be_typed(row: Row) -> bool:
    if row.is_meta or row.is_compact_summary or row.prompt_source == "system":
        return False
    return row.origin is None or row.origin.kind == "human" or row.prompt_source == "typed"


def error_status(row: Row, output: str) -> CallStatus:
    if hook_reason(output) is not None:
        return "denied"
    if row.permission_decision and row.permission_decision.source == "config" and not output.startswith("Exit code"):
        return "denied"
    if row.user_feedback or output.startswith(_DECLINED):
        return "declined"
    return "denied" if output.startswith(_NOT_RUN) or output.startswith("PreToolUse:") else "failed"


def text_of(content: Raw) -> str:
    value = _CONTENT.decode(content) or ""
    return value if isinstance(value, str) else "\n".join(block.text for block in value if block.text)


PART = JsonLines(CLAUDE.name, ClaudeReader)
