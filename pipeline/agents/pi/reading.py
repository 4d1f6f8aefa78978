"""Reads Pi's sessions."""

import re
from functools import cached_property
from typing import ClassVar

import msgspec
from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from pipeline.agents.json_lines import JsonLines
from pipeline.agents.parts import Reading
from pipeline.agents.pi import PI
from pipeline.agents.templates import Template, project_folders, templates_in, typed_command
from pipeline.agents.tools import ABSENT, LAUNCH_SECONDS, ToolKind, ToolReader, follows_within
from pipeline.stages.harvest.reader import Carry
from pipeline.store.events import Source, Turn

_BOOKKEEPING = frozenset(
    {"model_change", "thinking_level_change", "compaction", "custom", "custom_message", "label", "session_info"}
)
_SILENT_ROLES = frozenset({"system", "custom", "hookMessage", "branchSummary", "compactionSummary"})
_SKILL = re.compile(r'<skill name="([^"]*)".*\n</skill>', re.DOTALL)
_ATTACHED = re.compile(r'<file name="[^"\n]*">.*</file>\n?', re.DOTALL)
_ENDING = re.compile(r"Command (?:exited with code -?\d+|(aborted)|timed out after [\d.]+ seconds)\s*\Z")


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Raw = ABSENT


class _Message(Struct, gc=False, rename="camel"):
    role: str = ""
    content: str | list[_Block] | None = None
    tool_call_id: str = ""
    is_error: bool = False
    stop_reason: str | None = None
    command: str = ""

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(block.text for block in self.content or () if block.type == "text")


class _Entry(Struct, gc=False, rename="camel"):
    type: str = ""
    id: str = ""
    parent_id: str | None = None
    timestamp: str = ""
    cwd: str = ""
    parent_session: str | None = None
    message: _Message | None = None


_ENTRY = Decoder(_Entry)


class PiCarry(Carry, omit_defaults=True):
    branch: tuple[str, str] = ("", "")
    """The id of the latest summary of an abandoned branch, and of the entry that the person went back to."""
    launched: str = ""
    """When Pi was ready for the session's first prompt, until that has come."""
    argument: Turn | None = None
    """A first prompt that came on the command line. It is a script's unless the conversation goes on."""


class PiReader(ToolReader):
    carry: PiCarry
    tools: ClassVar[dict[str, ToolKind]] = {
        "bash": "shell",
        "powershell": "powershell",
        "edit": "edit",
        "write": "edit",
    }

    def __init__(self, source: Source, carry: Raw) -> None:
        super().__init__(source)
        self.carry = msgspec.json.decode(carry, type=PiCarry)

    def feed(self, line: bytes) -> None:
        entry = _ENTRY.decode(line)
        self.at(entry.timestamp)
        if entry.type == "session":
            source = self.source
            source.session, source.cwd, source.forked = (
                entry.id or source.session,
                entry.cwd,
                bool(entry.parent_session),
            )
        elif entry.type == "message" and entry.message:
            self._message(entry, entry.message, line)
        elif entry.type == "model_change" and entry.id and not entry.parent_id:
            self.carry.launched = self.time
        elif entry.type == "branch_summary":
            self.carry.branch = (entry.id, entry.parent_id or "")
        elif entry.type not in _BOOKKEEPING:
            self.unknown(entry.type, line)

    def _message(self, entry: _Entry, message: _Message, line: bytes) -> None:
        # An entry's id is short, and the oldest files have none. A fork keeps both it and the time.
        event_id = f"{self.time}:{entry.id or self.line}"
        if message.role == "user":
            self._prompt(event_id, entry, message)
        elif message.role == "assistant":
            self.wrote(message.text)
            for at, block in enumerate(message.content if isinstance(message.content, list) else ()):
                if block.type == "toolCall":
                    self.await_results(block.id, self.uses(f"{event_id}:{at}", block.name, block.arguments))
            if message.stop_reason == "aborted":
                self.interrupted()
        elif message.role == "toolResult":
            self._result(message)
        elif message.role == "bashExecution":
            self.said(event_id, f"!{message.command}", "shell")
        elif message.role not in _SILENT_ROLES:
            self.unknown(message.role, line)

    def _prompt(self, event_id: str, entry: _Entry, message: _Message) -> None:
        text = message.text
        if not text and not (isinstance(message.content, list) and {b.type for b in message.content} & {"image"}):
            self.lost_prompt("message")
        if skill := _SKILL.match(text):
            command = f"/skill:{skill[1]} {text[skill.end() :].strip()}"
        else:
            command = typed_command(text, self._templates)
        carry = self.carry
        if carry.argument:
            self.emit(structs.replace(carry.argument, scripted=False))
        at_launch, carry.launched, carry.argument = follows_within(LAUNCH_SECONDS, carry.launched, self.time), "", None
        if turn := self.said(event_id, command or _ATTACHED.sub("", text), "slash" if command else "prompt"):
            # Pi trims what is typed, so this is the end of a template's file, though the file is gone.
            turn.scripted = not command and text.endswith("\n")
            summary, before_summary = self.carry.branch
            if entry.id:
                turn.parent = before_summary if entry.parent_id == summary else entry.parent_id or ""
            if at_launch and not turn.scripted:
                turn.scripted, carry.argument = True, turn

    def _result(self, message: _Message) -> None:
        if not (events := self.awaited(message.tool_call_id)):
            return
        text = message.text
        if not message.is_error:
            self.conclude(events, "ok", text)
        elif ending := _ENDING.search(text, max(0, len(text) - 100)):
            self.conclude(events, "unknown" if ending[1] else "failed", text[: ending.start()])
        else:  # it never ran, as when an extension blocks it
            self.conclude(events, "denied", text)

    @cached_property
    def _templates(self) -> list[Template]:
        folders = [folder / ".pi/prompts" for folder in project_folders(self.source.cwd)]
        return list(templates_in([*folders, PI.home() / "prompts"]))


PART: Reading = JsonLines(PI.name, PiReader)
