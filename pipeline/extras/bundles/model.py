"""A bundle as its JSON file holds it. Unknown fields are refused, so nothing can sit outside the content hash."""

from hashlib import sha256
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct, structs

Profile = Literal["none", "transcript_pii", "full"]
PROFILES: tuple[Profile, ...] = get_args(Profile)
DEFAULT_PROFILE: Profile = "transcript_pii"
StepKind = Literal["user_message", "agent_message", "act", "observe"]
Status = Literal["ok", "failed", "declined", "denied", "interrupted", "unknown"]
Permission = Literal["allowed", "declined", "denied"]
Capability = Annotated[str, Meta(pattern=r"^(&[a-z]+\.[a-z_]+|ambient)\Z")]
Uuid = Annotated[str, Meta(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")]


class StrictStruct(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class ToolCall(StrictStruct, frozen=True, kw_only=True):
    name: str
    server: str = ""
    """The MCP server; empty for the agent's own tools."""
    nested: tuple[str, ...] = ()
    """The tools that a script calls."""
    arguments: Any = None


class Step(StrictStruct, frozen=True, kw_only=True):
    step: int
    kind: StepKind
    ts: str = ""
    line: int = 0
    text: str = ""
    tool_call: ToolCall | None = None
    permission: Permission | None = None
    interrupted: bool = False
    """The call never got a result."""
    answers: int = 0
    """The step of the call that an observation belongs to."""
    status: Status | None = None
    observation: str = ""
    state_hash: str = ""


class Manifest(StrictStruct, frozen=True, kw_only=True):
    skill_id: Uuid
    derived_from_trace_id: Uuid
    name: str
    slug: Annotated[str, Meta(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*\Z")]
    description: str
    capabilities_required: tuple[Capability, ...]


class BundleOrigin(StrictStruct, frozen=True, kw_only=True):
    agent: Annotated[str, Meta(pattern=r"\A[a-z-]{1,40}\Z")]
    session: str
    segment: int


class Trace(StrictStruct, frozen=True, kw_only=True):
    id: Uuid
    step_count: int
    steps: tuple[Step, ...]


class Bundle(StrictStruct, frozen=True, kw_only=True):
    format: Literal[1]
    content_hash: str
    profile: Profile
    manifest: Manifest
    origin: BundleOrigin
    grants: tuple[Capability, ...]
    """The capabilities of the calls that were allowed to run."""
    trace: Trace


def _digest(value: object) -> str:
    return "sha256:" + sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def content_hash(bundle: Bundle) -> str:
    return _digest(structs.replace(bundle, content_hash=""))


def state_hash(call: ToolCall | None, result: Step) -> str:
    """Ties what was observed to the call that brought it about."""
    return _digest([call, result.status, result.observation])
