"""Takes a person's edits of a readable file into the journal."""

import re
from typing import Any

from msgspec import structs

from pipeline import clock
from pipeline.store.change import Change
from pipeline.store.records import Entry, Observation, Record, pin
from pipeline.store.views.document import Block, Syntax, Unreadable
from pipeline.store.views.layout import LOCAL, FileLayout
from pipeline.store.views.schemas import validate


def absorb(
    view: FileLayout, syntax: Syntax, text: str, shown: dict[str, Record], change: Change, *, own: bool, foreign: bool
) -> str:
    """A three-way merge: what differs from `shown`, the records that the file was made from, is the person's.

    A file that is not our `own` copy may have come by clone or pull, so it cannot accept on this person's behalf.
    Returns the text, in which a new record has been renumbered if its id was taken in the meantime.
    """
    blocks = syntax.parse(view, text)
    _check_ids(view, blocks)
    edits = [(block, edited_values(view, syntax, block, shown.get(block.id))) for block in blocks]
    # Nothing below can fail, so a broken file changes nothing.
    table = change.state.table(view.kind)
    for block, values in reversed(edits):
        current = table.get(block.id)
        if block.id in shown or (current and ((current.hidden and not foreign) or _agrees(current, values))):
            if current and values:
                put_edited(
                    change, structs.replace(pin(current, **values), hidden=False), values, change.author if own else ""
                )
        elif view.prefix:
            if foreign and change.base.seq:
                values = {name: value for name, value in values.items() if name not in LOCAL}
            taken = int(block.id[1:]) <= change.base.highest.get(view.prefix, 0)
            record_id = _free_id(view, change, blocks) if taken else block.id
            put_edited(change, new_record(view, record_id, values), values, "")
            text = text[: block.start] + text[block.start :].replace(block.id, record_id, 1)
    for record_id in shown.keys() - {block.id for block in blocks}:
        if record_id in table:
            put_edited(change, structs.replace(table[record_id], hidden=True), {}, "")
    return text


def _agrees(record: Record, values: dict[str, Any]) -> bool:
    """Whether a block that looks new was taken in already, by a process that died before it rewrote the file."""
    return all(getattr(record, name) == value for name, value in values.items())


def _free_id(view: FileLayout, change: Change, blocks: list[Block]) -> str:
    while (record_id := change.new_id(view.prefix)) in {block.id for block in blocks}:
        pass
    return record_id


def _check_ids(view: FileLayout, blocks: list[Block]) -> None:
    seen = set()
    for block in blocks:
        if view.prefix and not re.fullmatch(view.prefix + "[0-9]{1,7}", block.id):
            raise Unreadable(block.line, f"a record here needs an id such as {view.prefix}99")
        if block.id in seen:
            raise Unreadable(block.line, f"the id {block.id} appears twice")
        seen.add(block.id)


def edited_values(view: FileLayout, syntax: Syntax, block: Block, written: Record | None) -> dict[str, Any]:
    labels = [
        label
        for label, attribute in view.fields.items()
        if label in block.fields
        and (block.fields[label].value or "") != ((syntax.plain(getattr(written, attribute)) if written else "") or "")
    ]
    values = validate(view, block, labels) if labels else {}
    if written is None:
        required = {field.name for field in structs.fields(view.kind) if field.required}
        for label, attribute in view.fields.items():
            if attribute in required and attribute not in values:
                raise Unreadable(block.line, f"the new record {block.id} lacks `{label}`")
    return values


def new_record(view: FileLayout, record_id: str, values: dict[str, Any]) -> Record:
    defaults: dict[str, Any] = {"id": record_id, "timestamp": clock.stamp(), "provenance": "user"}
    if view.entry_kind:
        defaults["kind"] = view.entry_kind
    if view.kind is Observation:
        defaults |= {"worthy": True, "last_referenced": clock.day()}
    return pin(view.kind(**defaults | values), **values)


def put_edited(change: Change, record: Record, edited: dict[str, Any], author: str) -> None:
    """Store an edited record, and keep an observation and its entry in step."""
    if isinstance(record, Observation):
        if "verdict" in edited or ("rule" in edited and not author):
            record = structs.replace(record, verdict_by=author)
        if "rule" in edited:
            record = structs.replace(record, needs_edit=False)
            if entry := change.state.entry_of(record):
                change.put(pin(entry, rule=record.rule))
        if record.hidden:
            record = structs.replace(record, verdict="rejected")
    elif isinstance(record, Entry):
        source = change.state.observations.get(record.from_staging)
        if source is None or source.promoted_to != record.id:
            record = _adopt(change, record)
        elif record.hidden:
            change.put(structs.replace(source, verdict="rejected"))
        elif "rule" in edited:
            reviewer = source.verdict_by if author else ""
            change.put(structs.replace(pin(source, rule=record.rule), needs_edit=False, verdict_by=reviewer))
    change.put(record)


def _adopt(change: Change, entry: Entry) -> Entry:
    """An entry written by hand, or brought by a clone, awaits review like any other lesson."""
    source = Observation(
        id=change.new_id("O"),
        rule=entry.rule,
        type=entry.kind,
        provenance=entry.provenance,
        timestamp=clock.stamp(),
        last_referenced=clock.day(),
        worthy=True,
        reasons=("written by hand in logic/",),
        promoted_to=entry.id,
        crystallized_via=entry.crystallized_via,
    )
    return structs.replace(entry, from_staging=change.put(source).id)
