"""The parts of OpenCode's records that we read, in both generations. Bulky values stay `Raw`."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

from pipeline.agents.tools import ABSENT, Text


class Times(Struct, gc=False):
    created: Annotated[int, Meta(ge=0, lt=10**14)] = 0


class Failure(Struct, gc=False):
    name: str = ""
    type: str = ""
    message: str = ""


class Metadata(Struct, gc=False):
    exit: int | None = None
    answers: list[list[str]] | None = None


class State(Struct, gc=False):
    status: str = ""
    input: Raw = ABSENT
    output: Raw = ABSENT
    content: list[Text] | None = None
    error: Failure | str | None = None
    metadata: Raw = ABSENT


class Part(Struct, gc=False):
    type: str = ""
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    tool: str = ""
    name: str = ""
    id: str = ""
    call_id: str = field(name="callID", default="")
    state: Raw = ABSENT


class Message(Struct, gc=False):
    id: str = ""
    role: str = ""
    time: Times = field(default_factory=Times)
    summary: Raw = ABSENT
    error: Failure | None = None
    text: str | None = None
    content: list[Part] = []
    command: str = ""
    agents: Raw = Raw()
    """The second generation's terminal always sends this, and `opencode run` does not."""


class Location(Struct):
    directory: str = ""


class Session(Struct):
    id: str = ""
    directory: str = ""
    location: Location = field(default_factory=Location)
    parent: str | None = field(name="parentID", default=None)
    title: str | None = None
    time: Times = field(default_factory=Times)
    permission: Any = None
    revert: Any = None


class Record(Struct, gc=False):
    session: Session | None = None
    id: str = ""
    type: str = ""
    """In the second generation, in place of a role."""
    info: Message = field(default_factory=Message)
    parts: list[Part] = []
