"""Updates a large YAML file by finding the few records that changed, without parsing or rendering the others."""

import re

from pipeline.store.journal import State
from pipeline.store.records import Record
from pipeline.store.views.document import Unreadable, patch
from pipeline.store.views.layout import FileLayout
from pipeline.store.views.yaml_syntax import YamlSyntax, scalar

_END_OF_BLOCK = re.compile(rb"\n(?=  -\s|[^\s#])")


def with_blocks_updated(
    view: FileLayout, body: bytes, state: State, touched: set[str], *, customised: bool
) -> bytes | None:
    """None if the records are not laid out as we write them; the whole file must then be parsed."""
    syntax, table = YamlSyntax(), state.table(view.kind)
    lead = f"\n  - {view.id_label}: ".encode()
    last = body.rfind(lead)
    if last < 0 or _END_OF_BLOCK.search(body, last + 1) or not body.endswith(b"\n"):
        return None
    if customised and body.count(lead + b'"') != body.count(b"\n  -"):
        return None
    edits = []
    new: set[str] = set()
    for record_id in touched:
        record = table.get(record_id)
        shown = {record_id: record} if record and not record.hidden else {}
        if not (start := body.rfind(lead + scalar(record_id).encode()) + 1):
            new.update(shown)
            continue
        end = found.end() if (found := _END_OF_BLOCK.search(body, start)) else len(body)
        block = _patched(view, body[start:end], shown) if customised else syntax.blocks(view, shown.values())
        if block is None:
            return None
        edits.append((start, end, block))
    added = syntax.blocks(view, [record for key, record in table.items() if key in new] if new else [])
    parts: list[bytes | bytearray | memoryview] = []
    position, whole = 0, memoryview(body)
    for start, end, block in sorted(edits):
        parts += [whole[position:start], block]
        position = end
    updated = b"".join([*parts, whole[position:], added])
    return updated if lead in updated else None


def _patched(view: FileLayout, block: bytes, shown: dict[str, Record]) -> bytes | None:
    heading = f"{view.heading}:\n"
    try:
        return patch(YamlSyntax(), view, heading + block.decode(), shown).removeprefix(heading).encode()
    except Unreadable:
        return None
