"""A reader for clients whose tools differ in little but their names."""

import re
from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from pipeline.stages.harvest.reader import Reader
from pipeline.store.events import Action, Break, Call, CallStatus

ToolKind = Literal["shell", "powershell", "edit", "patch", "delegate", "skill", "plan"]

LAUNCH_SECONDS = 1
"""Nobody types a prompt this soon after a client has started, so it came on the command line."""
ABSENT = Raw(b"null")
_PATCHED = re.compile(r"\*\*\* (?:Update|Add|Delete) File: ((?:[^\\\n]+|\\(?!n))+)")
_SKILL_FILE = re.compile(rb'[/\\]([\w.-]+)[/\\]+SKILL\.md"')
_FOLDER = ("workdir", "working_directory", "dir_path", "directory")
_DETAIL: dict[ToolKind, tuple[str, ...]] = {
    "shell": ("command",),
    "powershell": ("command",),
    "edit": ("path", "file_path", "filePath", "target_notebook"),
    "patch": ("patchText", "patch", "input"),
    "delegate": ("subagent_type", "agent_type", "agent_name", "agent"),
    "skill": ("skill", "name", "id"),
    "plan": ("name",),
}
_INPUT: Decoder[dict[str, object] | str | None] = Decoder(dict[str, object] | str | None)


class Text(Struct, gc=False):
    text: str = ""


class Option(Struct):
    label: str = ""


class Question(Struct):
    question: str = ""
    options: list[Option] | None = None

    @property
    def labels(self) -> list[str]:
        return [option.label for option in self.options or ()]


class Questions(Struct):
    questions: list[Question] = []


class ToolReader(Reader):
    tools: ClassVar[dict[str, ToolKind]]
    """The client's tools whose calls are recorded."""

    def uses(self, call_id: str, tool: str, arguments: Raw, *, subagent: bool = False) -> list[Call | Action]:
        """The events of one tool call, without their outcome. A patch gives one for each file."""
        if (kind := self.tools.get(tool)) is None:
            return [self.action(call_id, "skill", name)] if (name := skill_read(arguments)) else []
        given = _INPUT.decode(arguments) or {}
        detail = given if isinstance(given, str) else _first(given, _DETAIL[kind])
        if kind == "shell" or kind == "powershell":
            folder = "" if isinstance(given, str) else _first(given, _FOLDER)
            call = self.call(call_id, detail, folder or self.source.cwd, subagent=subagent or self.source.subagent)
            call.powershell = kind == "powershell"
            return [call] if detail else []
        if kind == "patch":
            return [self.action(f"{call_id}:{at}", "edit", path) for at, path in enumerate(patched_files(detail))]
        return [self.action(call_id, kind, detail)]

    def conclude(self, events: list[Call | Action], status: CallStatus, output: str = "") -> None:
        for event in events:
            if isinstance(event, Call):
                self.settle(event, status, output)
            elif status not in ("failed", "denied"):
                self.emit(structs.replace(event, declined=status == "declined"))

    def await_results(self, key: str, events: list[Call | Action]) -> None:
        for index, event in enumerate(events):
            self.await_result(f"{key}#{index}", event)

    def awaited(self, key: str) -> list[Call | Action]:
        events: list[Call | Action] = []
        while event := self.carry.pending.pop(f"{key}#{len(events)}", None):
            events.append(event)
        return events

    def interrupted(self) -> None:
        if self.carry.last_turn:
            self.emit(Break(f"break:{self.carry.last_turn}", self.line, self.time, "interrupt"))

    def wrote(self, text: str) -> None:
        """Prose of whichever agent the transcript belongs to."""
        self.prose(text, subagent=self.source.name if self.source.subagent else "")

    def at(self, time: str) -> None:
        if time:
            self.time, self.started = time, self.started or time


def _first(given: dict[str, object], names: tuple[str, ...]) -> str:
    return next((value for name in names if isinstance(value := given.get(name), str)), "")


def skill_read(arguments: Raw) -> str:
    """The skill whose file a tool is given, if any. Reading that file does as well as calling the skill."""
    given = bytes(arguments)
    found = _SKILL_FILE.search(given) if b'SKILL.md"' in given else None
    return found[1].decode() if found else ""


def patched_files(patch: str) -> list[str]:
    return _PATCHED.findall(patch)


def exit_status(code: int | None) -> CallStatus:
    if code is None:
        return "unknown"
    return "failed" if code else "ok"


def joined(content: str | list[Text] | None) -> str:
    return content if isinstance(content, str) else "\n".join(part.text for part in content or () if part.text)


def opening(file: str, size: int = 4096) -> str:
    """The start of a file, by which a format is recognised. The zero bytes are those of UTF-16."""
    with open(file, "rb", buffering=0) as content:
        return content.read(size).replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff \r\n")


def follows_within(seconds: float, earlier: str, later: str) -> bool:
    """False if the times are the same, or either is unknown."""
    try:
        return 0 < (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds() < seconds
    except (ValueError, TypeError):
        return False
