"""A readable file as blocks and fields with their places, so that one value can change and nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from pipeline.store.records import Record
from pipeline.store.views.layout import View

Plain = str | list[str]
"""A value as a file holds it, before validation."""


class Unreadable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line = line
        self.cause = cause


@dataclass
class Field:
    value: Plain
    line: int
    start: int
    end: int


@dataclass
class Block:
    id: str
    line: int
    start: int
    end: int
    indent: int = 0
    fields: dict[str, Field] = field(default_factory=dict)


class Syntax(Protocol):
    def comment(self, text: str) -> str: ...
    def plain(self, value: object) -> Plain: ...
    def render(self, view: View, records: Iterable[Record]) -> bytes: ...
    def parse(self, view: View, text: str) -> list[Block]: ...
    def value(self, value: object) -> str: ...
    def new_field(self, block: Block, label: str, value: object) -> str: ...
    def append(self, view: View, text: str, records: list[Record]) -> str: ...


def patch(syntax: Syntax, view: View, text: str, records: dict[str, Record]) -> str:
    """Make the text show `records`. Comments, unknown fields and untouched values keep their bytes."""
    edits: list[tuple[int, int, str]] = []
    missing = dict(records)
    for block in syntax.parse(view, text):
        record = missing.pop(block.id, None)
        if record is None:
            edits.append((block.start, block.end, ""))
            continue
        for label, attribute in view.fields.items():
            value, shown = getattr(record, attribute), block.fields.get(label)
            if shown is None and value:
                edits.append((block.end, block.end, syntax.new_field(block, label, value)))
            elif shown is not None and (shown.value or "") != (syntax.plain(value) or ""):
                edits.append((shown.start, shown.end, syntax.value(value)))
    parts, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[position:start], replacement]
        position = end
    text = "".join([*parts, text[position:]])
    return syntax.append(view, text, list(missing.values())) if missing else text
