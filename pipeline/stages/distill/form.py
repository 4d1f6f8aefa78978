"""The form of a model's answer, and the key that ties a packet's numbers to the ledger."""

import re
from typing import Literal, get_args

import msgspec
from msgspec import Struct

from pipeline.clients.answers import Schema, strict_object
from pipeline.errors import ForgeError
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import read_if_present, write_whole
from pipeline.store.judgements import Edit, RemarkKind
from pipeline.store.records import Form

SAID_FORMS: dict[str, Form] = {"stated": "stated", "corrected": "corrected", "repeated": "repeated"}
Strength = Literal["strong", "fair", "unsure"]


class Citation(Struct, frozen=True):
    ref: str
    quote: str = ""


class Lesson(Struct, frozen=True):
    rule: str
    evidence: list[Citation]
    form: str = "stated"
    against: list[Citation] = []
    strength: Strength | None = None
    sure: bool = True
    """Stands for `strength` in an answer that has none."""
    edit: Edit = "add"
    line: Citation | None = None
    file: str = ""
    heading: str = ""
    guard: str = ""
    failing: str = ""
    same_as: list[str] = []


class GivenRemark(Struct, frozen=True):
    """What the answer says of a written rule, apart from any lesson."""

    kind: Literal[RemarkKind, "guard"]
    line: Citation
    other: Citation | None = None
    why: str = ""
    paths: list[str] = []
    guard: str = ""


def _list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _one_of(*choices: str) -> Schema:
    return {"type": "string", "enum": list(choices)}


_TEXT = {"type": "string"}
_CITATION = strict_object(ref=_TEXT, quote=_TEXT)
_LINE = {"anyOf": [_CITATION, {"type": "null"}]}
_LESSON = strict_object(
    form=_one_of(*SAID_FORMS, "failed-command"),
    evidence=_list_of(_CITATION),
    against=_list_of(_CITATION),
    strength=_one_of(*get_args(Strength)),
    edit=_one_of(*get_args(Edit)),
    line=_LINE,
    rule=_TEXT,
    file=_TEXT,
    heading=_TEXT,
    guard=_TEXT,
    failing=_TEXT,
    same_as=_list_of(_TEXT),
)
_REMARK = strict_object(
    kind=_one_of(*get_args(RemarkKind), "guard"),
    line=_CITATION,
    other=_LINE,
    why=_TEXT,
    paths=_list_of(_TEXT),
    guard=_TEXT,
)
SCHEMA = strict_object(packet=_TEXT, lessons=_list_of(_LESSON), written=_list_of(_REMARK), suspicious=_list_of(_TEXT))


class PacketKey(Struct, frozen=True):
    id: str
    events: dict[str, list[str]]
    """What each number in the packet stands for."""
    known: list[str]
    """The observations that it lists."""
    read_to: dict[str, int]
    """The last line that it covers in each transcript."""
    afresh: bool
    """It starts over, whatever earlier packets covered."""
    files: dict[str, str] = {}
    """The version of each instruction file that it shows."""

    def save(self, base: KnowledgeBase) -> None:
        write_whole(base.path(f"distill/keys/{self.id}.json"), msgspec.json.encode(self))

    @classmethod
    def load(cls, base: KnowledgeBase, packet_id: object) -> "PacketKey":
        named = isinstance(packet_id, str) and re.fullmatch(r"[0-9a-f]{8}", packet_id)
        content = read_if_present(base.path(f"distill/keys/{packet_id}.json")) if named else None
        try:
            return msgspec.json.decode(content or b"", type=cls)
        except msgspec.DecodeError:
            raise ForgeError(
                "The answer's `packet` names no packet prepared here. "
                "Run `insight-forge distill --prepare` and have that packet answered."
            ) from None
