"""Reads and updates a large YAML file by finding the few records that changed, without parsing the others."""

import re
from bisect import bisect_left

from pipeline.store.files import Pieces
from pipeline.store.journal import TABLES, State
from pipeline.store.records import Record, number
from pipeline.store.views.document import Unreadable, decoded, patch
from pipeline.store.views.layout import FileLayout
from pipeline.store.views.yaml_syntax import YamlSyntax, scalar

_END_OF_BLOCK = re.compile(rb"\n(?=  -\s|[^\s#])")
_MOST_EDITED = 300
_MOST_SEARCHES = 10
"""Beyond that, one pass over the file is faster."""


def edited_part(view: FileLayout, body: bytes, shown: dict[str, Record]) -> tuple[str, set[str]] | None:
    """The file without the records that stand just as we wrote them, and the ids of those.

    None if a record has been added or the layout changed; the whole file must then be parsed.
    """
    syntax, lead = YamlSyntax(), _lead(view)
    ours = dict(zip(syntax.render(view, shown.values())[:-1].split(lead)[1:], shown, strict=True))
    head, *blocks = body.removesuffix(b"\n").split(lead)
    edited, same = [block for block in blocks if block not in ours], {ours[block] for block in blocks if block in ours}
    if not blocks or len(edited) > _MOST_EDITED or any(map(_END_OF_BLOCK.search, edited)):
        return None
    try:
        text = decoded(lead.join([head, *edited]))
        ids = {block.id for block in syntax.parse(view, text)}
    except Unreadable:
        return None
    plain = all(line.partition(b"#")[0].strip() in (b"", view.heading.encode() + b":") for line in head.split(b"\n"))
    return (text, same) if plain and ids <= shown.keys() - same and len(ids) + len(same) == len(blocks) else None


def with_blocks_updated(
    view: FileLayout, body: bytes, seq: int, state: State, edited: frozenset[str], *, customised: bool
) -> Pieces | None:
    """A file that shows transaction `seq` and has those records `edited`, brought up to date.

    None if too much has changed, or the records are not laid out as we write them.
    """
    syntax, table, lead = YamlSyntax(), state.table(view.kind), _lead(view)
    recent = state.recent.get(TABLES[view.kind], ())
    shows, since = [change for change in recent if change.seq <= seq], [change for change in recent if change.seq > seq]
    if not shows or any(change.touched is None for change in since):
        return None
    highest = shows[-1].highest.get(view.prefix) if view.prefix else None
    last = body.rfind(lead)
    if last < 0 or _END_OF_BLOCK.search(body, last + 1):
        return None
    if customised and re.search(rb'\n  -(?! %s: ")' % view.id_label.encode(), body):
        return None
    edits = []
    new: set[str] = set()
    touched = edited.union(*(change.touched or () for change in since))
    starts = _starts(body, lead, [key for key in touched if highest is None or number(key) <= highest])
    for record_id in touched:
        record = table.get(record_id)
        shown = {record_id: record} if record and not record.hidden else {}
        if not (start := starts.get(record_id)):
            new.update(shown)
            continue
        end = found.end() if (found := _END_OF_BLOCK.search(body, start)) else len(body)
        block = _patched(view, body[start:end], shown) if customised else syntax.blocks(view, shown.values())
        if block is None:
            return None
        edits.append((start, end, block))
    added = syntax.blocks(view, [table[key] for key in table if key in new] if new else [])
    parts: Pieces = []
    position, whole = 0, memoryview(body)
    for start, end, block in sorted(edits):
        parts += [whole[position:start], block]
        position = end
    parts += [whole[position:], added]
    return parts if any(re.search(b"(?m)^" + lead[1:], part) for part in parts) else None


def _starts(body: bytes, lead: bytes, ids: list[str]) -> dict[str, int]:
    """Where the block of each record starts; 0 if it has none."""
    quoted = {key: scalar(key).encode() for key in ids}
    starts = {key: _start_if_in_order(body, lead, text) for key, text in quoted.items()}
    if len(missed := [key for key in ids if not starts[key]]) <= _MOST_SEARCHES:
        return starts | {key: body.rfind(lead + quoted[key]) + 1 for key in missed}
    every = {found[1]: found.start() + 1 for found in re.finditer(lead + rb'("[^"\\]*(?:\\.[^"\\]*)*")', body)}
    return {key: every.get(text, 0) for key, text in quoted.items()}


def _start_if_in_order(body: bytes, lead: bytes, quoted: bytes) -> int:
    """Numbered records nearly always stand in the order of their numbers."""

    def next_id(position: int) -> tuple[int, bytes]:
        start = body.find(lead, position) + len(lead)
        text = body[start : body.find(b"\n", start)]
        return len(text), text

    at = body.find(lead, bisect_left(range(body.rfind(lead)), (len(quoted), quoted), key=next_id))
    return at + 1 if body.startswith(lead + quoted, at) else 0


def _lead(view: FileLayout) -> bytes:
    return f"\n  - {view.id_label}: ".encode()


def _patched(view: FileLayout, block: bytes, shown: dict[str, Record]) -> bytes | None:
    heading = f"{view.heading}:\n"
    try:
        return patch(YamlSyntax(), view, heading + block.decode(), shown).removeprefix(heading).encode()
    except Unreadable:
        return None
