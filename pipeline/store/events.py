"""The one event model for every agent, as the ledger stores it. All text is redacted already."""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

TurnKind = Literal["prompt", "enqueued", "queued", "feedback", "comment", "answer", "slash", "shell"]
CallStatus = Literal["ok", "failed", "declined", "denied", "unknown"]
Offset = Annotated[int, Meta(ge=0, lt=1 << 60)]

PASTE = "[pasted text]"
"""Stands in a turn for a passage that the client marked as pasted."""
HOOK_REFUSAL = "Refused by a hook:"
"""Opens the error of a call that a hook refused; the hook's reason follows."""
READER_VERSION = 7
"""Raise it when the readers take other events from the same lines: transcripts are then read again."""
COMMAND_LIMIT = 500
OUTLINE_LIMIT = 4000
ActionKind = Literal["edit", "plan", "delegate", "skill", "other", "refused", "notice"]
"""`refused` is an edit that a hook stopped, and `notice` our hook speaking for the guards whose ids are its detail."""
UNKNOWN_RECORD = "unknown record"
"""Opens the reason for skipping a line that is new to us and shows no sign of holding a prompt."""


class BaseEvent(Struct, omit_defaults=True, gc=False, tag_field="is", tag=str.lower):
    id: str
    """The same in every copy of the event. Within a transcript, a later event replaces an earlier one of this id."""
    line: int
    time: str


class Turn(BaseEvent):
    """Words that the person sent."""

    text: str
    """Empty if a later record showed that the turn of this id was not the person's."""
    kind: TurnKind = "prompt"
    parent: str | None = None
    """Two prompts with one parent reveal a rewind."""
    ordinal: int = 0
    """The position that a rewind refers to."""
    question: str = ""
    options: tuple[str, ...] = ()
    scripted: bool = False
    rewound: bool = False
    imported: bool = False
    """Copied from another agent's session."""

    @property
    def weak(self) -> bool:
        return self.scripted or self.rewound


class Call(BaseEvent):
    """A shell command of the agent's, with its outcome."""

    command: str
    status: CallStatus = "unknown"
    error: str = ""
    """The lines of output that look like an error, also when a pipe hid the exit status."""
    cwd: str = ""
    escalated: bool = False
    subagent: bool = False
    powershell: bool = False
    """Run by a PowerShell tool, which permission rules do not cover."""
    outline: str = ""
    """Of a command that was cut: all of it but its long texts."""
    shows_failure: bool = False
    """It exited with 0, which a pipe may have caused, and its output ends like that of a failed check."""

    @property
    def script(self) -> str:
        """The most that is known of what it ran."""
        return self.outline or self.command

    @property
    def is_cut(self) -> bool:
        return len(self.script) == (OUTLINE_LIMIT if self.outline else COMMAND_LIMIT)


class Action(BaseEvent):
    """Any other tool use that tells the story: `detail` is a path, a plan's title, or a skill's or agent's name."""

    kind: ActionKind
    detail: str
    declined: bool = False


class Reply(BaseEvent):
    """The start of the last thing that the agent said in answer to a turn."""

    text: str
    subagent: bool = False


class Marker(BaseEvent):
    """Something that the agent or a subagent marked as worth keeping."""

    category: str
    text: str


class Break(BaseEvent):
    """The person stopped the agent, or took turns back."""

    kind: Literal["interrupt", "rewind"]
    turns: tuple[str, ...] = ()


Event = Turn | Call | Action | Reply | Marker | Break


class Source(Struct, omit_defaults=True):
    """What a transcript says about itself."""

    agent: str
    name: str
    session: str = ""
    cwd: str = ""
    remote: str = ""
    commit: str = ""
    branch: str = ""
    started: str = ""
    ended: str = ""
    subagent: bool = False
    forked: bool = False
    rewinds: tuple[str, int] | None = None
    """The transcript that this one continues, and the ordinal from which that one is abandoned."""


class Cursor(Struct, omit_defaults=True):
    """How far a file has been read."""

    offset: Offset = 0
    lines: int = 0
    size: Offset = 0
    mtime_ns: int = 0
    fingerprint: int = 0
    """Of the bytes at the start and just before `offset`; it changes when the file is rewritten."""
    messages: int = 0
    skipped: dict[str, int] = {}
    carry: Raw = Raw(b"{}")
    """The reader's own state, such as calls that await their result."""
    reader: int = 0
    """The `READER_VERSION` that read the file."""

    def __post_init__(self) -> None:
        self.carry = self.carry.copy()  # as decoded, it keeps its whole line of the ledger in memory


class Progress(Struct):
    """A batch without its events."""

    path: str
    source: Source
    cursor: Cursor


class Batch(Progress):
    """One line of the ledger: events are committed together with the cursor that covers them."""

    events: list[Event]
