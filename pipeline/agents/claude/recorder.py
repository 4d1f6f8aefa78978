"""Records the steps of a Claude Code transcript."""

import re

from msgspec.json import Decoder

from pipeline.agents.claude.reading import error_status, may_be_typed, text_of
from pipeline.agents.claude.rows import Message, Row
from pipeline.agents.parts import Record
from pipeline.extras.bundles.model import Status
from pipeline.extras.bundles.recording import Recorder
from pipeline.stages.harvest.typed import is_plan, typed_words

_ROW = Decoder(Row)
# Most of a transcript's bytes are in rows that their opening alone shows to be of no use, which saves decoding them.
_OPENING = re.compile(
    rb'\{"parentUuid":[^,]*,"isSidechain":\w+,(?:"\w+":"[^"]*",)*?"type":"'
    rb'(?:(progress)"|user","message":\{"role":"user","content":\[\{"tool_use_id")'
)


class ClaudeRecorder(Recorder):
    def feed(self, line: bytes) -> None:
        if self.segments and not self.keeping and (opening := _OPENING.match(line)):
            self.excluded["subagent or progress record"] += bool(opening[1])
            return
        row = _ROW.decode(line)
        kind, message = row.type, row.message
        self.time = row.timestamp or self.time
        if row.is_sidechain or kind == "progress":
            self.excluded["subagent or progress record"] += 1
        elif kind == "assistant" and isinstance(message, Message) and not row.is_api_error_message:
            self._assistant(message)
        elif kind == "user" and isinstance(message, Message):
            self._user(row, message)
        elif kind == "queue-operation" and row.operation == "enqueue":
            self.user(text_of(row.content), opens=False, enqueued=True)
        elif (queued := row.attachment) and queued.type == "queued_command" and queued.command_mode == "prompt":
            if not queued.is_meta and (queued.origin is None or queued.origin.kind == "human"):
                self.user(text_of(queued.prompt), opens=False)
        else:
            self.excluded["bookkeeping record"] += 1

    def _assistant(self, message: Message) -> None:
        for block in message.blocks:
            if block.type == "text":
                self.agent(block.text)
            elif block.type == "tool_use":
                self.act(block.id, block.name, block.input)

    def _user(self, row: Row, message: Message) -> None:
        if not may_be_typed(row):
            self.excluded["injected message"] += 1
            return
        texts, after_result = [], False
        for block in message.blocks:
            if block.type == "tool_result":
                after_result = True
                if block.tool_use_id in self.open_calls:
                    output = text_of(block.content)
                    self.observe(block.tool_use_id, _status(row, output) if block.is_error else "ok", output)
            elif block.type == "text":
                texts.append(block.text)
        if len(texts) > 1:
            texts = [text for text in texts if is_plan(text) or typed_words(text)[1]]
        if texts and self.user("\n".join(texts), opens=not after_result):
            self.source.session = row.session_id or self.source.session


def _status(row: Row, output: str) -> Status:
    return "interrupted" if output.startswith("[Request interrupted") else error_status(row, output)


PART: Record = ClaudeRecorder
