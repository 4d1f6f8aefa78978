"""The parts of Claude Code's records that we read. Bulky values stay `Raw`, undecoded until needed."""

from msgspec import Raw, Struct

_ABSENT = Raw(b"null")

BOOKKEEPING = frozenset(
    """agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route api-request-shape
    atis-latch bridge-session call-started continued-in cost-state custom-title declined-call file-history-delta
    file-history-snapshot frame-link last-prompt mode permission-mode pr-link relocated summary
    tools-used worktree-state""".split()  # noqa: SIM905
)


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Raw = _ABSENT
    tool_use_id: str = ""
    content: Raw = _ABSENT
    is_error: bool | None = None


class Message(Struct, gc=False):
    content: str | list[Block] = ""

    @property
    def blocks(self) -> list[Block]:
        return [Block("text", self.content)] if isinstance(self.content, str) else self.content


class Origin(Struct, gc=False):
    kind: str = "human"


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: Raw = _ABSENT
    content: Raw = _ABSENT
    command_mode: str | None = None
    origin: Origin | None = None
    is_meta: bool = False


class Decision(Struct, gc=False):
    source: str = ""


class NestedRow(Struct, gc=False):
    type: str = ""
    message: Message | None = None


class Progress(Struct, gc=False, rename="camel"):
    message: NestedRow | str | None = None
    agent_id: str = ""


class Row(Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    session_id: str | None = None
    git_branch: str | None = None
    entrypoint: str | None = None
    prompt_source: str | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | None = None
    forked_from: Raw = Raw()
    message: Message | str | None = None
    tool_use_result: Raw = _ABSENT
    user_feedback: str | None = None
    permission_decision: Decision | None = None
    attachment: Attachment | None = None
    data: Progress | None = None
    operation: str = ""
    subtype: str = ""
    content: Raw = _ABSENT


class ToolInput(Struct, gc=False):
    command: str = ""
    file_path: str = ""
    notebook_path: str = ""
    plan: str = ""
    skill: str = ""
    subagent_type: str = ""
    dangerouslyDisableSandbox: bool | str = False


class Option(Struct):
    label: str = ""


class Question(Struct):
    question: str = ""
    options: list[Option] = []


class Annotation(Struct):
    notes: str = ""


class Answers(Struct):
    questions: list[Question] = []
    answers: dict[str, str | list[str]] = {}
    annotations: dict[str, Annotation] = {}
