"""Records the steps of a Codex rollout, of any generation."""

import re

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from pipeline.agents.codex import output as reported
from pipeline.agents.codex.reading import text_of
from pipeline.agents.codex.rows import Header, HeaderRow, Item, Payload, Row
from pipeline.agents.parts import Record
from pipeline.extras.bundles.capabilities import capability_of
from pipeline.extras.bundles.model import Status
from pipeline.extras.bundles.recording import Recorder
from pipeline.store.events import Source

_ROW = Decoder(Row)
_BARE = Decoder(Payload)
# Output is most of a rollout's bytes, and need not be decoded outside the wanted segment.
_OUTPUT_ROW = re.compile(rb'\{[^{]{0,120}"payload":\{"type":"(?:\w+_output|(exec_command_end|reasoning|token_count))"')
_SCRIPT_CALL = re.compile(rb"(?:\b|\\[nt])tools\.(\w{1,80})\(")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_REPORTS_EXIT = ("&host.shell", "&host.script", "&host.fs_write")
_ITEM_STATUS: dict[str, Status] = {"completed": "ok", "failed": "failed", "declined": "declined"}


class _Extras(Struct):
    """Fields of rare calls, which the common rows leave out."""

    namespace: str | None = None
    action: Raw = Raw(b"null")
    payload: "_Extras | None" = None


class CodexRecorder(Recorder):
    def __init__(self, source: Source, wanted: int) -> None:
        super().__init__(source, wanted)
        self._header: Header | None = None
        self._bare = False
        self._running = self._prompted = self._logs_calls = False
        self._names: dict[str, str] = {}
        self._verdicts: dict[str, Status] = {}

    def feed(self, line: bytes) -> None:
        if not self.keeping and (skipped := _OUTPUT_ROW.match(line)):
            self.excluded["bookkeeping record"] += bool(skipped[1])
            return
        row = _ROW.decode(line)
        self.time = row.timestamp or self.time
        if row.payload is None:
            if self._header is None and not row.type and not row.record_type:
                self._bare = True
                self._identify(msgspec.json.decode(line, type=Header))
            elif self._bare:
                self._response(_BARE.decode(line), line)
        elif row.type == "session_meta" and self._header is None:
            self._identify(msgspec.json.decode(line, type=HeaderRow).payload)
        elif row.type == "response_item" and not (row.metadata and row.metadata.compaction_output):
            self._response(row.payload, line)
        elif row.type == "event_msg":
            self._event(row.payload)
        else:
            self.excluded["bookkeeping record"] += 1

    def _identify(self, header: Header) -> None:
        self._header = header
        # A rewind opens a second file under the same id, whose segments must not get the first one's ids.
        branch = f"+{header.history_base.end_ordinal_exclusive}" if header.history_base else ""
        self.source.session = (header.id or self.source.session) + branch
        self.source.subagent = header.is_subagent

    def _prompt(self, text: str) -> None:
        if self.source.subagent:
            self.excluded["subagent or progress record"] += 1
        elif self.user(text, opens=not (self._running and self._prompted)):
            self._prompted = True

    def _event(self, event: Payload) -> None:
        if event.type == "user_message":
            self._prompt(text_of(event.message))
        elif event.type == "item_completed" and event.item:
            self._item(event.item)
        elif event.type in ("task_started", "task_complete", "turn_aborted"):
            self._running, self._prompted = event.type == "task_started", False
        else:
            self.excluded["bookkeeping record"] += 1

    def _item(self, item: Item) -> None:
        if item.type == "UserMessage":
            self._prompt(text_of(item.content))
        elif bytes(item.source) == b'"user_shell"':
            self.excluded["shell escape"] += 1
        elif item.type in ("CommandExecution", "FileChange"):
            status = _ITEM_STATUS.get(item.status, "unknown")
            if not self._logs_calls:
                ran = item.type == "CommandExecution"
                given = {"cmd": reported.script_text(item.command)} if ran else {"changes": item.changes}
                self.act(item.id, "exec_command" if ran else "apply_patch", Raw(msgspec.json.encode(given)))
                self.observe(item.id, status, item.aggregated_output or "")
            elif len(self.open_calls) == 1:
                # A script says "completed" whatever its commands did; only their items tell.
                (call_id,) = self.open_calls
                earlier = self._verdicts.get(call_id, status)
                self._verdicts[call_id] = status if earlier == status else "failed"

    def _response(self, item: Payload, line: bytes) -> None:
        kind, call_id = item.type, item.call_id or f"line {self.line}"
        if kind in _CALLS:
            self._call(item, call_id, line)
        elif kind in _OUTPUTS:
            if call_id in self.open_calls:
                output = text_of(item.output)
                self.observe(call_id, self._status(call_id, output), output)
        elif kind == "web_search_call":  # the provider runs it, and the rollout holds no result
            self.act(call_id, "web_search", _extras(line).action)
            self.observe(call_id, "unknown", "")
        elif kind == "message" and item.role == "assistant":
            self.agent(text_of(item.content) if self.keeping else "")
        elif kind == "message" and item.role == "user" and self._bare:
            self._prompt(text_of(item.content))
        else:
            self.excluded["bookkeeping record"] += 1

    def _call(self, item: Payload, call_id: str, line: bytes) -> None:
        self._logs_calls = True
        name = item.name or item.type.removesuffix("_call")
        given = item.input if item.type == "custom_tool_call" else item.arguments
        if item.type == "local_shell_call":
            given = _extras(line).action
        elif b'"mcp__' in line and (namespace := _extras(line).namespace or "").startswith("mcp__"):
            name = f"{namespace.rstrip('_')}__{name.lstrip('_')}"
        nested = sorted({tool.decode() for tool in _SCRIPT_CALL.findall(bytes(given))}) if name == "exec" else []
        self.act(call_id, name, given, tuple(nested))
        if self.keeping:
            self._names[call_id] = name

    def _status(self, call_id: str, output: str) -> Status:
        if capability_of("", self._names.pop(call_id, "")) in _REPORTS_EXIT:
            return self._verdicts.pop(call_id, None) or reported.outcome(output).status
        return "interrupted" if output.startswith("aborted") else "unknown"


def _extras(line: bytes) -> _Extras:
    found = msgspec.json.decode(line, type=_Extras)
    return found.payload or found


PART: Record = CodexRecorder
