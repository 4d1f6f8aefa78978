"""The parts of Codex's records that we read. Bulky values stay `Raw`, undecoded until needed."""

from typing import Any

from msgspec import Raw, Struct, field, json

from pipeline.agents.line_files import first_lines
from pipeline.agents.settings_files import value_of

_ABSENT = Raw(b"null")

BOOKKEEPING = frozenset(
    {"turn_context", "world_state", "compacted", "token_usage_record", "inter_agent_communication_metadata"}
)


class Part(Struct, gc=False):
    text: str = ""


class Item(Struct, gc=False):
    type: str = ""
    id: str = ""
    content: Raw = _ABSENT
    command: list[str] | str = ""
    cwd: str = ""
    source: Raw = _ABSENT
    status: str = ""
    aggregated_output: str | None = None
    changes: dict[str, Raw] = field(default_factory=dict)


class Labels(Struct, gc=False):
    content_item_kinds: list[str | None] | None = None


class Payload(Struct, gc=False):
    """An envelope's content, or a whole line of the bare generation."""

    type: str = ""
    role: str = ""
    name: str = ""
    call_id: str | None = None
    turn_id: str | None = None
    content: Raw = _ABSENT
    message: Raw = _ABSENT
    arguments: Raw = _ABSENT
    input: Raw = _ABSENT
    output: Raw = _ABSENT
    item: Item | None = None
    exit_code: int | None = None
    aggregated_output: Raw = _ABSENT
    num_turns: int = 0
    reason: Raw = _ABSENT
    labels: Labels | None = field(default=None, name="internal_chat_message_metadata_passthrough")


class Metadata(Struct, gc=False):
    compaction_output: Raw = Raw()


class Row(Struct, gc=False):
    type: str = ""
    timestamp: str = ""
    ordinal: int = 0
    payload: Payload | None = None
    metadata: Metadata | None = None
    record_type: str = ""


class Git(Struct):
    repository_url: str | None = None
    commit_hash: str | None = None
    branch: str | None = None


class HistoryBase(Struct):
    thread_id: str = ""
    end_ordinal_exclusive: int = 0


class Header(Struct):
    id: str = ""
    session_id: str | None = None
    cwd: str = ""
    originator: str = ""
    source: str | dict[str, Any] | None = None
    thread_source: str | dict[str, Any] | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None
    git: Git | None = None

    @property
    def is_subagent(self) -> bool:
        """Not by `thread_source`: that also says "subagent" for a delegated thread, in which the person types on."""
        return (isinstance(self.source, dict) and "subagent" in self.source) or bool(self.parent_thread_id)

    def parent(self) -> str:
        """The thread that started this subagent."""
        spawn = value_of(self.source, "subagent", "thread_spawn", "parent_thread_id")
        root = self.session_id if self.session_id != self.id else None
        return root or self.parent_thread_id or (spawn if isinstance(spawn, str) else self.id)


class HeaderRow(Struct):
    payload: Header


class Option(Struct):
    label: str = ""


class Question(Struct):
    id: str = ""
    question: str = ""
    title: str = ""
    options: list[Option | str] | None = None


class Arguments(Struct, gc=False):
    cmd: str = ""
    command: list[str] | str = ""
    workdir: str | None = None
    sandbox_permissions: str | None = None
    with_escalated_permissions: bool | None = None
    session_id: int | str = ""
    cell_id: int | str = ""
    agent_type: str | None = None
    questions: list[Question] = field(default_factory=list)


class Answer(Struct):
    answers: list[str] = field(default_factory=list)


class QuestionReply(Struct):
    answer: str | list[str]
    question: str = ""


class Answers(Struct):
    answers: dict[str, Answer] = field(default_factory=dict)


class _Envelope(Struct):
    type: str = ""
    payload: Raw = Raw()
    record_type: str = ""
    id: Raw = Raw()


def holds_a_rollout(file: str) -> bool:
    for line in first_lines(file):
        try:
            first = json.decode(line, type=_Envelope)
        except (ValueError, RecursionError):
            continue
        return bool(first.payload or first.record_type or (first.id and not first.type))
    return False
