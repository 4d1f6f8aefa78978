"""The form of a model's answer, and the key that ties a packet's numbers to the ledger."""

import re

import msgspec
from msgspec import Struct

from pipeline.clients.answers import Schema, strict_object
from pipeline.errors import ForgeError
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import read_if_present, write_whole
from pipeline.store.records import Form

SAID_FORMS: dict[str, Form] = {"stated": "stated", "corrected": "corrected", "repeated": "repeated"}


class Citation(Struct, frozen=True):
    ref: str
    quote: str = ""


class Lesson(Struct, frozen=True):
    rule: str
    evidence: list[Citation]
    form: str = "stated"
    against: list[Citation] = []
    sure: bool = True
    failing: str = ""
    same_as: list[str] = []


def _list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


_TEXT = {"type": "string"}
_CITATIONS = _list_of(strict_object(ref=_TEXT, quote=_TEXT))
_LESSON = strict_object(
    form={"type": "string", "enum": [*SAID_FORMS, "failed-command"]},
    evidence=_CITATIONS,
    against=_CITATIONS,
    rule=_TEXT,
    sure={"type": "boolean"},
    failing=_TEXT,
    same_as=_list_of(_TEXT),
)
SCHEMA = strict_object(packet=_TEXT, lessons=_list_of(_LESSON), not_lessons=_list_of(_TEXT), suspicious=_list_of(_TEXT))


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
