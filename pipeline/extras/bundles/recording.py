"""Cuts a stream of turns, calls and results into segments, and keeps the steps of at most one of them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Raw, structs

from pipeline.errors import ForgeError
from pipeline.extras.bundles.capabilities import capability_of, split_tool
from pipeline.extras.bundles.model import Permission, Status, Step, StepKind, ToolCall
from pipeline.stages.harvest.reader import Reader
from pipeline.stages.harvest.typed import is_plan, typed_words
from pipeline.store.events import Source

SIZE_LIMIT = 256 << 20
"""For a bundle's file, and for the text of the segment that it is made from."""
_PROMPT_KEPT = 600


@dataclass(slots=True)
class Segment:
    number: int
    line: int
    time: str
    prompt: str
    """The start of the request."""
    tools: dict[str, int] = field(default_factory=dict)
    nested: set[str] = field(default_factory=set)
    """The tools that its scripts call."""
    idle: bool = False
    """A slash command that the agent has not answered; the client handled it alone."""

    @property
    def calls(self) -> int:
        return sum(self.tools.values())

    @property
    def capabilities(self) -> list[str]:
        return sorted({capability_of(*split_tool(name)) for name in (*self.tools, *self.nested)})


class SegmentRead(Exception):
    """The wanted segment has ended, so the rest of the file need not be read."""


class Recorder(Reader):
    """What both agents' recorders share. Text is decoded only while `keeping`."""

    def __init__(self, source: Source, wanted: int) -> None:
        super().__init__(source)
        self.segments: list[Segment] = []
        self.excluded: Counter[str] = Counter()
        self.keeping = False
        self.open_calls: dict[str, int] = {}
        """The position among the kept steps of each call that awaits its result."""
        self._wanted = wanted
        self._steps: list[Step | None] = []
        self._enqueued: dict[str, int] = {}
        self._size = 0

    def user(self, message: str, *, opens: bool = True, enqueued: bool = False) -> bool:
        """Take a message from the user's side; False if the person did not send it."""
        kind, words = typed_words(message)
        text = message if is_plan(message) else words
        if not text or kind == "shell":
            self.excluded["injected message" if not text else "shell escape"] += 1
            return False
        for queued in [queued for queued in self._enqueued if f"\n{queued}\n" in f"\n{text}\n"]:
            self._steps[self._enqueued.pop(queued)] = None
        if opens or not (self.segments or enqueued):
            self._open(text, idle=kind == "slash")
        if self.keeping:
            if enqueued:
                self._enqueued[text] = len(self._steps)
            self._add("user_message", len(text), text=text)
        return True

    def agent(self, text: str) -> None:
        if self._answered() and self.keeping and text.strip():
            self._add("agent_message", len(text), text=text)

    def act(self, call_id: str, name: str, given: Raw | str, nested: tuple[str, ...] = ()) -> None:
        if call_id in self.open_calls or not self._answered():
            return
        segment = self.segments[-1]
        segment.tools[name] = segment.tools.get(name, 0) + 1
        if nested:
            segment.nested.update(nested)
        if self.keeping:
            server, tool = split_tool(name)
            call = ToolCall(name=tool, server=server, nested=nested, arguments=_arguments(given))
            self.open_calls[call_id] = len(self._steps)
            self._add("act", len(given), tool_call=call, permission="allowed", interrupted=True)

    def observe(self, call_id: str, status: Status, output: str) -> None:
        position = self.open_calls.pop(call_id, None)
        if position is None or (call := self._steps[position]) is None:
            return
        permission: Permission = status if status in ("declined", "denied") else "allowed"
        self._steps[position] = structs.replace(call, permission=permission, interrupted=False)
        self._add("observe", len(output), answers=call.step, status=status, observation=output)

    def close(self) -> None:
        if self.segments and self.segments[-1].idle:
            self.segments.pop()
            self.excluded["local command"] += 1
            if self.keeping:
                self._steps, self._enqueued = [], {}

    def steps(self) -> list[Step]:
        """The wanted segment's steps, numbered from 1."""
        kept = [step for step in self._steps if step]
        numbers = {step.step: number for number, step in enumerate(kept, 1)}
        return [structs.replace(step, step=numbers[step.step], answers=numbers.get(step.answers, 0)) for step in kept]

    def _open(self, prompt: str, *, idle: bool) -> None:
        self.close()
        if self._wanted and len(self.segments) == self._wanted:
            raise SegmentRead
        self.segments.append(Segment(len(self.segments) + 1, self.line, self.time, prompt[:_PROMPT_KEPT], idle=idle))
        self.keeping = len(self.segments) == self._wanted

    def _answered(self) -> bool:
        if self.segments:
            self.segments[-1].idle = False
        else:
            self.excluded["step before the first turn"] += 1
        return bool(self.segments)

    def _add(self, kind: StepKind, size: int, **fields: Any) -> None:
        self._size += size
        if self._size > SIZE_LIMIT:
            raise ForgeError(f"Segment {self._wanted} holds more than {SIZE_LIMIT >> 20} MB. Choose a smaller one.")
        self._steps.append(Step(step=len(self._steps) + 1, kind=kind, ts=self.time, line=self.line, **fields))


def _arguments(given: Raw | str) -> object:
    """Codex passes JSON arguments inside a string, and scripts and patches as plain strings."""
    value = given if isinstance(given, str) else msgspec.json.decode(given)
    try:
        return msgspec.json.decode(value) if isinstance(value, str) and value.startswith("{") else value
    except ValueError:
        return value
