"""The YAML files. Values are written as JSON, which is YAML too and leaves no text open to interpretation."""

import re
import textwrap
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from pipeline.store.records import Record
from pipeline.store.views.document import Block, Field, Plain, Unreadable
from pipeline.store.views.layout import FileLayout
from pipeline.text.invisible import escaped_in_yaml
from pipeline.text.lazy import regex

_UNPRINTABLE = regex("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")
_BREAK = regex("[\n\r\x85\u2028\u2029]")
_DEEPEST = 100
_LARGEST_SETTINGS = 1 << 20
_encode = msgspec.json.Encoder().encode


def _escaped(encoded: bytes) -> bytes:
    if encoded.isascii() and b"\x7f" not in encoded:
        return encoded
    return escaped_in_yaml(_UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded.decode())).encode()


def scalar(value: object) -> str:
    return _escaped(_encode(value)).decode()


def items(records: Iterable[object], fields: dict[str, str], *, sparse: bool = False) -> bytearray:
    """A list item for each record. `fields` gives the attribute for each label; `sparse` leaves out empty ones."""
    labels = [f"{'    ' if at else '  - '}{label}: %b\n".encode() for at, label in enumerate(fields)]
    values, every, text = attrgetter(*fields.values()), not sparse, bytearray()
    for record in records:
        lines = [label % _encode(value) for label, value in zip(labels, values(record), strict=True) if value or every]
        text += _escaped(b"".join(lines))
    return text


def read_yaml(path: Path) -> str:
    if path.stat().st_size > _LARGEST_SETTINGS:
        raise Unreadable(1, f"larger than {_LARGEST_SETTINGS >> 20} MB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Unreadable(1, "not UTF-8 text; save it as UTF-8") from None


def compose(text: str) -> Any:
    """The node tree of a YAML text, which keeps positions and leaves scalars as typed."""
    import yaml

    try:
        depth = 0
        for event in yaml.parse(text, yaml.CSafeLoader):  # the C composer recurses without a limit
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            line = event.start_mark.line + 1 if event.start_mark else 1
            if depth > _DEEPEST:
                raise Unreadable(line, f"nested more than {_DEEPEST} deep")
            if isinstance(event, yaml.AliasEvent):  # a few lines of them can stand for gigabytes
                raise Unreadable(
                    line, "`*` starts a YAML alias, which is not supported; write the value out, in quotes"
                )
        return yaml.compose(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = (error.context_mark if "scanning" in (error.context or "") else None) or error.problem_mark
        raise Unreadable(mark.line + 1 if mark else 1, f"not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise Unreadable(line, f"not valid YAML: {error.reason}") from None


class YamlSyntax:
    def comment(self, text: str) -> str:
        return f"# {text}"

    def plain(self, value: object) -> Plain:
        if isinstance(value, tuple):
            return list(value)
        return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    def value(self, value: object) -> str:
        return f": {scalar(value)}"

    def new_field(self, block: Block, label: str, value: object) -> str:
        return f"{' ' * block.indent}{label}{self.value(value)}\n"

    def render(self, view: FileLayout, records: Iterable[Record]) -> bytes:
        blocks = self.blocks(view, records)
        return view.heading.encode() + (b":\n" + blocks if blocks else b": []\n")

    def blocks(self, view: FileLayout, records: Iterable[Record]) -> bytearray:
        return items(records, {view.id_label: "id"} | view.fields, sparse=view.sparse)

    def append(self, view: FileLayout, text: str, records: list[Record]) -> str:
        blocks, added = self.parse(view, text), self.blocks(view, records).decode()
        if not blocks:
            empty = re.compile(rf"^{view.heading}:[ \t]*(?:\[\s*\]|null|~)?(.*)\n", re.MULTILINE)
            return empty.sub(lambda found: f"{view.heading}: {found[1]}".rstrip() + f"\n{added}", text, count=1)
        last = blocks[-1]
        margin = text[last.start : text.index("-", last.start)]
        return text[: last.end] + textwrap.indent(textwrap.dedent(added), margin) + text[last.end :]

    def parse(self, view: FileLayout, text: str) -> list[Block]:
        root = compose(text)
        lists = [v for k, v in root.value if k.value == view.heading] if root and root.id == "mapping" else []
        if len(lists) != 1:
            raise Unreadable(1, f"expected one top-level key `{view.heading}`")
        items = lists[0]
        if not _plain(items):
            return []
        if items.id != "sequence" or items.flow_style:
            raise Unreadable(items.start_mark.line + 1, f"`{view.heading}` must be a list with one `- ` item a record")
        starts = [0, *(found.end() for found in _BREAK.finditer(text))]
        return [_block(view, item, text, starts) for item in items.value]


def _block(view: FileLayout, item: Any, text: str, starts: list[int]) -> Block:
    line = item.start_mark.line + 1
    if item.id != "mapping" or item.flow_style:
        raise Unreadable(line, "a record must be written as `key: value` lines")
    start = starts[line - 1]
    if not text[start : start + item.start_mark.column].strip():  # the dash stands on a line of its own
        start = text.rfind("\n", 0, text.rfind("-", 0, start)) + 1
    block = Block("", line, start, start, item.start_mark.column)
    for key, node in item.value:
        last = node
        for _ in range(_DEEPEST):  # a block collection's own end lies past the comments that follow it
            if last.id == "scalar" or last.flow_style or not last.value:
                break
            last = last.value[-1][1] if last.id == "mapping" else last.value[-1]
        begin = starts[key.end_mark.line] + key.end_mark.column
        end = begin + len(text[begin : starts[last.end_mark.line] + last.end_mark.column].rstrip())
        if str(key.value) in block.fields:
            raise Unreadable(key.start_mark.line + 1, f"`{key.value}` appears twice in one record")
        block.fields[str(key.value)] = Field(_plain(node), key.start_mark.line + 1, begin, end)
        block.end = text.index("\n", end) + 1
    if view.id_label in block.fields:
        block.id = str(block.fields[view.id_label].value)
    return block


def _plain(node: Any) -> Plain:
    if node.id == "scalar":
        return (
            ""
            if node.tag.endswith(":null")
            else str(node.value).rstrip("\n")
            if node.style in (">", "|")
            else str(node.value)
        )
    return [child.value if getattr(child, "id", "") == "scalar" else "" for child in node.value]
