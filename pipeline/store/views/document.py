"""A readable file as blocks and fields with their places, so that one value can change and nothing else."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from pipeline.store.records import Record
from pipeline.store.views.layout import FileLayout

Plain = str | list[str]
"""A value as a file holds it, before validation."""
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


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
    def render(self, view: FileLayout, records: Iterable[Record]) -> bytes: ...
    def parse(self, view: FileLayout, text: str) -> list[Block]: ...
    def value(self, value: object) -> str: ...
    def new_field(self, block: Block, label: str, value: object) -> str: ...
    def append(self, view: FileLayout, text: str, records: list[Record]) -> str: ...


def patch(syntax: Syntax, view: FileLayout, text: str, records: dict[str, Record]) -> str:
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
    text = edited(text, edits)
    return syntax.append(view, text, list(missing.values())) if missing else text


def edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    """The text with each span replaced."""
    parts, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[position:start], replacement]
        position = end
    return "".join([*parts, text[position:]])


def normalised(raw: bytes) -> bytes:
    raw = raw.removeprefix(codecs.BOM_UTF8)
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw


def as_saved(content: bytes, like: bytes) -> bytes:
    """With the line ends and BOM of the file that it replaces."""
    content = content.replace(b"\n", b"\r\n") if b"\r\n" in like else content
    return codecs.BOM_UTF8 + content if like.startswith(codecs.BOM_UTF8) else content


def decoded(body: bytes) -> str:
    try:
        text = body.decode()
    except UnicodeDecodeError as error:
        raise Unreadable(body.count(b"\n", 0, error.start) + 1, "not UTF-8 text; save it as UTF-8") from None
    if marker := _CONFLICT_MARKER.search(text):
        raise Unreadable(text.count("\n", 0, marker.start()) + 1, "git conflict marker")
    return text if text.endswith("\n") else text + "\n"
