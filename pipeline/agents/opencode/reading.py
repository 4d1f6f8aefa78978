"""Reads OpenCode's sessions."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import ClassVar

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from pipeline.agents.opencode import OPENCODE, database, storage
from pipeline.agents.opencode.commands import Commands
from pipeline.agents.opencode.rows import Message, Metadata, Part, Record, Session, State
from pipeline.agents.parts import Reading
from pipeline.agents.protocol import file_of
from pipeline.agents.settings_files import value_of
from pipeline.agents.snapshots import Remembering, Snapshots
from pipeline.agents.tools import Questions, ToolKind, exit_status, joined
from pipeline.stages.harvest.reader import fingerprint
from pipeline.store.events import CallStatus, Source
from pipeline.text.redact import clip

_RECORD, _STATE = Decoder(Record), Decoder(State)
_METADATA: Decoder[Metadata | None] = Decoder(Metadata | None)
_BOOKKEEPING = frozenset({"synthetic", "system", "compaction", "idle", "skill", "agent-switched", "model-switched"})
_WORDLESS_PARTS = frozenset({"text", "file", "agent", "compaction", "subtask"})
_FORK = re.compile(r"\(fork #\d+\)$")
_RUN_ARGUMENT = re.compile(r'"((?>(?:[^"\\]|\\.)*))"', re.DOTALL)
_LONGEST_NAME = 100
_SHELL_ESCAPE = "The following tool was executed by the user"
_DECLINED = ("The user rejected permission", "The user declined", "The user dismissed")
_FEEDBACK = "with the following feedback: "
_DENIED = ("The user has specified a rule", "Permission denied:")
_STOPPED = ("Tool execution aborted", "Tool execution interrupted")


class OpenCodeReader(Remembering):
    """A fork gives its copies new ids and keeps their times, so our ids are made of those."""

    tools: ClassVar[dict[str, ToolKind]] = {
        "bash": "shell",
        "shell": "shell",
        "edit": "edit",
        "multiedit": "edit",
        "write": "edit",
        "patch": "patch",
        "apply_patch": "patch",
        "task": "delegate",
        "subagent": "delegate",
        "skill": "skill",
    }

    def __init__(self, source: Source, carry: Raw) -> None:
        super().__init__(source, carry)
        self._begun_by_run = self._undone = self._shell_escape = False
        self._undone_from = self._last_prompt = ""

    def feed(self, line: bytes) -> None:
        record = _RECORD.decode(line)
        if record.session:
            self._session(record.session)
            return
        message, kind = record.info, record.type or record.info.role
        self.at(_time(message.time.created))
        self._undone = self._undone or (bool(self._undone_from) and self._undone_from in (record.id, message.id))
        if kind == "user":
            self._prompt(message, record.parts)
        elif kind == "assistant":
            self._reply(message, message.content or record.parts)
        elif kind == "shell":
            self.said(f"{self.time}:shell", f"!{message.command}", "shell")
        elif kind not in _BOOKKEEPING:
            self.unknown(kind, line)

    def _session(self, session: Session) -> None:
        source = self.source
        source.session, source.cwd = session.parent or session.id, session.directory or session.location.directory
        source.subagent, source.forked = bool(session.parent), bool(_FORK.search(session.title or ""))
        self.at(_time(session.time.created))
        rules = session.permission if isinstance(session.permission, list) else []
        self._begun_by_run = {"permission": "question", "pattern": "*", "action": "deny"} in rules
        self._undone_from = str(value_of(session.revert, "messageID") or "")

    def _prompt(self, message: Message, parts: list[Part]) -> None:
        self._shell_escape = any(part.synthetic and part.text == _SHELL_ESCAPE for part in parts)
        typed = [part.text for part in parts if part.type == "text" and not (part.synthetic or part.ignored)]
        text = "\n".join(typed) if message.text is None else message.text
        if self.source.subagent:
            self.messages += 1
            return
        if unknown := next((part for part in parts if part.type not in _WORDLESS_PARTS), None):
            self.lost_prompt(unknown.type)
        elif message.text is None and (not message.role or (typed and not text and len(parts) == 1)):
            self.lost_prompt("user")
        # `opencode run` puts an argument in quotes, and a newline around what is piped in.
        quoted = _RUN_ARGUMENT.fullmatch(text.strip()) if " " in text else None
        piped = text != text.strip("\n") and (self._begun_by_run or (message.text is not None and not message.agents))
        scripted = bool(quoted) or piped or (self._begun_by_run and not self._last_prompt)
        text = quoted[1].replace('\\"', '"') if quoted else text
        turn_id = f"{self.time}:{fingerprint(text.strip())}"
        if command := self._commands.behind(text, self.time) or self.untyped.get(turn_id, ""):
            self.untyped[turn_id] = clip(command.split()[0], _LONGEST_NAME)
        if turn := self.said(turn_id, command or text, "slash" if command else "prompt"):
            # The prompt after an undo deletes the undone ones, and so follows the same prompt as they did.
            turn.scripted, turn.rewound, turn.parent = scripted, self._undone, self._last_prompt
            self._last_prompt = turn_id

    def _reply(self, message: Message, parts: list[Part]) -> None:
        if bytes(message.summary) == b"true":
            return
        for part in parts:
            if part.type == "text" and not part.synthetic:
                self.wrote(part.text)
            elif part.type == "tool":
                self._tool(f"{self.time}:{part.call_id or part.id}", part.tool or part.name, _STATE.decode(part.state))
        self._shell_escape = False
        if message.error and (message.error.name == "MessageAbortedError" or message.error.type == "aborted"):
            self.interrupted()

    def _tool(self, event_id: str, tool: str, state: State) -> None:
        if self._shell_escape:
            self.said(event_id, f"!{value_of(msgspec.json.decode(state.input), 'command') or ''}", "shell")
        elif state.status == "error":
            error = state.error if isinstance(state.error, str) else state.error.message if state.error else ""
            self.conclude(self.uses(event_id, tool, state.input), _error_status(error), error)
            if error.startswith(_DECLINED):
                self.said(f"feedback:{event_id}", error.partition(_FEEDBACK)[2], "feedback")
        elif state.status != "completed":
            return
        elif tool == "question":
            answers = (_METADATA.decode(state.metadata) or Metadata()).answers or []
            questions = msgspec.json.decode(state.input, type=Questions).questions
            for at, (asked, given) in enumerate(zip(questions, answers, strict=False)):
                for index, answer in enumerate(given):
                    self.answered(f"{event_id}:{at}:{index}", answer, asked.question, asked.labels)
        elif self.tools.get(tool) == "shell":
            output = joined((state.content or [])[:1]) or str(msgspec.json.decode(state.output) or "")
            code = (_METADATA.decode(state.metadata) or Metadata()).exit
            self.conclude(self.uses(event_id, tool, state.input), exit_status(code), output)
        else:
            self.conclude(self.uses(event_id, tool, state.input), "ok")

    @cached_property
    def _commands(self) -> Commands:
        return Commands(self.source.session, self.source.cwd)


def _time(milliseconds: int) -> str:
    moment = datetime.fromtimestamp(milliseconds // 1000, UTC)
    return f"{moment:%Y-%m-%dT%H:%M:%S}.{milliseconds % 1000:03}Z" if milliseconds else ""


def _error_status(error: str) -> CallStatus:
    if error.startswith(_DECLINED):
        return "declined"
    if error.startswith(_DENIED):
        return "denied"
    return "unknown" if error.startswith(_STOPPED) else "failed"


class _Sessions(Snapshots):
    def records(self, key: str) -> Iterator[bytes]:
        if key == file_of(key):
            yield from storage.records(key) if storage.holds(key) else storage.exported(key)
        else:
            yield from database.records(key, only_header=True)  # all that is needed of other projects' sessions
            yield from database.records(key)[1:]


PART: Reading = _Sessions(OPENCODE, OpenCodeReader)
