"""Reads Cursor's JSONL transcripts. They hold no ids and no tool output, and each turn rewrites the file."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import ClassVar

import msgspec
from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from pipeline import clock
from pipeline.agents.cursor import CURSOR
from pipeline.agents.cursor.folders import folder_of
from pipeline.agents.cursor.follow_ups import Phrase, fixed_words, hook_phrases, is_made_of
from pipeline.agents.parts import Reading
from pipeline.agents.snapshots import Remembering, Snapshots, whole_lines
from pipeline.agents.tools import ABSENT, ToolKind
from pipeline.stages.harvest.reader import fingerprint
from pipeline.store.events import Event, Source, Turn

_QUERY = re.compile(r"^<user_query>(.*)</user_query>", re.DOTALL | re.MULTILINE)
_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d+), (\d{4}), (\d+):(\d\d)\s([AP])M \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_GENERATED = (
    "Briefly inform the user about the task result",
    "Perform any necessary follow-up actions",
    "The beginning of the above subagent result",
    "Execute the selected diff-tab",
    "Start multitasking",
    "Your previous response was interrupted",
)
_PLAN_APPROVAL = "Implement the plan as specified, it is attached"
_FEWEST_REPEATED_WORDS = 30
"""People repeat shorter prompts, such as "commit and push"."""


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    input: Raw = ABSENT


class _Message(Struct, gc=False):
    content: str | list[_Block] = ""


class _Row(Struct, gc=False):
    role: str = ""
    type: str = ""
    message: _Message | None = None
    error: Raw = ABSENT


class _DynamicCall(Struct, rename="camel"):
    tool_name: str = ""
    arguments: Raw = ABSENT


_ROW = Decoder(_Row)


class CursorReader(Remembering):
    """An event's id is a hash of its turn, so that a copy of the conversation under another name has the same."""

    tools: ClassVar[dict[str, ToolKind]] = {
        "Shell": "shell",
        "StrReplace": "edit",
        "Write": "edit",
        "Delete": "edit",
        "EditNotebook": "edit",
        "ApplyPatch": "patch",
        "Task": "delegate",
        "Subagent": "delegate",
        "CreatePlan": "plan",
    }

    def __init__(self, source: Source, carry: Raw) -> None:
        super().__init__(source, carry)
        self.started = ""
        self._turn = ""
        self._counts: Counter[str] = Counter()
        self._unanswered = ""
        """The last prompt, until it is answered. The client repeats it when it retries."""
        self._untagged = False
        self._sets_apart = False
        """What is typed stands on lines of its own within the tag, and what the client sends does not."""
        self._first_line = 0
        self._first: str | None = None
        """An opening prompt without a time. Only the reply tells it from the same words in another session."""
        self._last_query: tuple[str, str] = ("", "")
        self._stopped = False
        """The last row ended the agent's turn. Otherwise a repeated prompt is the client retrying or compacting."""
        self._long_prompts: dict[Phrase, Turn] = {}

    def feed(self, line: bytes) -> None:
        row = _ROW.decode(line)
        if row.message and row.role in ("user", "assistant"):
            content = row.message.content
            blocks = [_Block("text", content)] if isinstance(content, str) else content
            text = "\n".join(block.text for block in blocks if block.type == "text")
            if row.role == "user":
                self._prompt(text)
            else:
                self._reply(text, blocks, line)
        elif row.type != "turn_ended":
            self.unknown(row.type or row.role, line)
        else:
            self._stopped = bytes(row.error) == b"null"
            if b"User aborted" in bytes(row.error):
                self.interrupted()

    def finish(self) -> list[Event]:
        self._open("")
        if self._untagged and not self._turn and not self.source.subagent:
            self.lost_prompt("user")
        self.started = self.started or self.source.started
        return super().finish()

    def _prompt(self, text: str) -> None:
        query = _QUERY.search(text.replace("</timestamp>", "</timestamp>\n"))
        if not query:
            self._untagged, self._stopped = True, False
            return
        time = _time(query.string[: query.start()])
        repeated = not self._stopped and (time, query[1]) == self._last_query
        self._last_query = (time, query[1])
        if repeated or query[1] == self._unanswered:
            return
        self._open("")
        self._unanswered = query[1]
        self.at(time)
        if time or self._turn:
            self._say(time or self._turn, query[1])
        else:
            self._first = query[1]
            self._first_line = self.line

    def _open(self, reply: str) -> None:
        if (text := self._first) is None:
            return
        line, self.line, self._first = self.line, self._first_line, None
        if reply:  # an earlier reading may have stored it under the id of an unanswered prompt
            self.emit(Turn(f"{_turn_mark(self.source.name, text)}.1", self.line, self.time, ""))
        self._say(reply or self.source.name, text)
        self.line = line

    def _say(self, context: str, text: str) -> None:
        opens, self._turn = not self._turn, self._next_id(_turn_mark(context, text))
        self.messages += 1
        self._sets_apart = self._sets_apart or text.startswith("\n")
        generated = text.lstrip().startswith(_GENERATED) or (self._sets_apart and not text.startswith("\n"))
        if not self.source.subagent and not generated:
            typed = text.partition(_PLAN_APPROVAL)[0]
            turn = self.said(self._turn, typed, "slash" if re.match(r"\s*/[\w:-]+(?:\s|$)", typed) else "prompt")
            if turn and not opens:
                self._withdraw_if_a_hooks(turn, fixed_words(typed))
        self._stopped = False

    def _withdraw_if_a_hooks(self, turn: Turn, words: Phrase) -> None:
        """It is if a stop hook's script holds its words, or if it is long and comes again when the agent stops."""
        first = self._long_prompts.setdefault(words, turn) if len(words) >= _FEWEST_REPEATED_WORDS else turn
        recurs = first is not turn and (self._stopped or first.id in self.untyped)
        if recurs or turn.id in self.untyped or is_made_of(words, self._hook_phrases):
            for untyped in (first, turn):
                self.untyped[untyped.id] = ""
                self.emit(structs.replace(untyped, text=""))

    @cached_property
    def _hook_phrases(self) -> set[Phrase]:
        return hook_phrases(self.source.cwd)

    def _reply(self, text: str, blocks: list[_Block], line: bytes) -> None:
        self._open(line.decode(errors="replace").strip())
        self._unanswered = ""
        self._stopped = all(block.type != "tool_use" for block in blocks)
        self.wrote(text.replace("[REDACTED]", "").strip())
        for block in (block for block in blocks if block.type == "tool_use"):
            tool, arguments = block.name, block.input
            if tool == "CallDynamicTool":
                inner = msgspec.json.decode(arguments, type=_DynamicCall)
                tool, arguments = inner.tool_name, inner.arguments
            if tool in self.tools:
                mark = _hash(self._turn or self.source.name, bytes(arguments).decode(errors="replace"))
                self.conclude(self.uses(self._next_id(mark), tool, arguments), "unknown")

    def _next_id(self, mark: str) -> str:
        self._counts[mark] += 1
        return f"{mark}.{self._counts[mark]}"


def _turn_mark(context: str, text: str) -> str:
    """The same words share the part before the colon. Otherwise `History` takes those of one time for copies."""
    return f"{fingerprint(text)}:{_hash(context, text)}"


def _hash(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(), digest_size=10).hexdigest()


def _time(text: str) -> str:
    found = _TIME.search(text)
    if not found or found[1] not in _MONTHS:
        return ""
    month, day, year, hour, minute, half, sign, hours, minutes = found.groups("0")
    local = datetime(int(year), _MONTHS.index(month) // 3 + 1, int(day), int(hour) % 12, int(minute), tzinfo=UTC)
    ahead = timedelta(hours=int(hours), minutes=int(minutes))
    return clock.stamp(local + timedelta(hours=12 if half == "P" else 0) + (ahead if sign == "-" else -ahead))


class _Transcripts(Snapshots):
    def records(self, key: str) -> Iterator[bytes]:
        return whole_lines(key)

    def blank_source(self, key: str) -> Source:
        source, parent, status = super().blank_source(key), Path(key).parent, os.stat(key)
        if parent.name == "subagents":
            source.session, source.subagent = parent.parent.name, True
        # Some versions record no time.
        begun = min(status.st_mtime, getattr(status, "st_birthtime", status.st_mtime))
        source.started = source.ended = clock.stamp(datetime.fromtimestamp(begun, UTC))
        source.cwd = folder_of(key)
        return source


PART: Reading = _Transcripts(CURSOR, CursorReader)
