"""A transaction as the journal holds it: the fields that changed, and of a derived node only its id."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Annotated, Any, TypeGuard, cast

import msgspec
from msgspec import Meta, Struct, field, structs

from pipeline.store.intent import digest
from pipeline.store.journal import TABLES, Heading, State, Transaction
from pipeline.store.records import AnyRecord, Node, Observation, Record

_NO_LINE = -1


class Patch(Struct, kw_only=True, omit_defaults=True, tag_field="record", tag="patch"):
    table: str
    id: str
    set: dict[str, Any] = field(default_factory=dict)
    edit: dict[str, tuple[int, int, list[Any]]] = field(default_factory=dict)
    """For a list: the start and end of the part that is replaced, and what replaces it."""


class Line(Heading, kw_only=True):
    put: tuple[AnyRecord | Patch, ...] = ()
    stale: tuple[str, ...] = ()
    """The lessons that only became stale. The first session after a pause does that to many."""
    node_ids: dict[str, dict[str, str]] = field(default_factory=dict)
    """The new derived nodes: by session, the key that each id stands for."""
    edges: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Their `also_depends_on`, which follows from the lessons as they were then."""
    replaced: tuple[Node, ...] = ()
    """Derived nodes as they were until now. That cannot be derived again, and an old editor buffer still shows it."""
    cached: Annotated[str, Meta(pattern=r"^(nodes-[0-9a-f]+)?\Z")] = ""
    """Names the file of the cache that holds the derived nodes."""


def is_derived(record: Record | None) -> TypeGuard[Node]:
    return type(record) is Node and bool(record.key) and not (record.pinned or record.hidden)


def is_stub(node: Node) -> bool:
    """A stub has only a derived node's id, key, session and edges, and stands in until the node is derived again."""
    return node.line == _NO_LINE


def split(state: State, transaction: Transaction) -> tuple[Line, list[Node]]:
    """What the journal and the cache get of a transaction that follows `state`."""
    line, nodes = Line(**transaction.heading()), []
    put: list[AnyRecord | Patch] = []
    for record in transaction.put:
        old = state.table(type(record)).get(record.id)
        if is_derived(record):
            nodes.append(record)
            if record.also_depends_on:
                line.edges[record.id] = record.also_depends_on
            if not (is_derived(old) and old.key == record.key):
                line.node_ids.setdefault(record.session_id, {})[record.id] = record.key
        elif old is None or is_derived(old):
            put.append(record)
        elif old != record:
            put.append(_patch(old, record))
    line.stale = tuple(item.id for item in put if item == _staleness(item.id))
    line.put = tuple(item for item in put if item != _staleness(item.id))
    earlier = state.earlier(transaction.put, transaction.drop)
    line.replaced = tuple(old for old in earlier if is_derived(old) and not is_stub(old))
    line.cached = f"nodes-{digest(msgspec.json.encode(nodes))}" if nodes else ""
    return line, nodes


def joined(state: State, line: Line, nodes: Iterable[Node]) -> Transaction:
    """The transaction that was split, with a stub for each derived node that `nodes` lacks."""
    known = {node.id: node for node in nodes}
    put: tuple[AnyRecord, ...] = (
        *(known.get(stub.id, stub) for stub in _stubs(line)),
        *(_patched(state, item) if isinstance(item, Patch) else item for item in line.put),
        *(_patched(state, _staleness(key)) for key in line.stale),
    )
    return Transaction(**line.heading(), put=put, before=state.earlier(put, line.drop) if line.undoable else ())


def history(lines: list[Line], present: Mapping[str, Node]) -> list[Transaction]:
    """Every transaction whole. A derived node was what a later line says it replaced, or else what it is at present."""
    later, versions = dict(present), []
    for line in reversed(lines):
        versions.append([node for stub in _stubs(line) if is_derived(node := later.get(stub.id))])
        later.update({node.id: node for node in line.replaced})
    state, transactions = State(), []
    for line, nodes in zip(lines, reversed(versions), strict=True):
        transactions.append(joined(state, line, nodes))
        state.replay(transactions[-1])
    return transactions


def _stubs(line: Line) -> Iterator[Node]:
    """One for each derived node that the line changes or adds."""
    added = [(session, *pair) for session, keys in line.node_ids.items() for pair in keys.items()]
    others = {item.id for item in line.put} | {key for _, key in line.drop} | {node_id for _, node_id, _ in added}
    changed = [(node.session_id, node.id, node.key) for node in line.replaced if node.id not in others]
    for session, node_id, key in changed + added:
        edges = line.edges.get(node_id, ())
        yield Node(
            id=node_id, key=key, session_id=session, also_depends_on=edges, type="question", title="", line=_NO_LINE
        )


def _patch(old: Record, new: Record) -> Patch:
    patch = Patch(table=TABLES[type(new)], id=new.id)
    for name, was, value in zip(new.__struct_fields__, structs.astuple(old), structs.astuple(new), strict=True):
        if value == was:
            continue
        if was and isinstance(was, tuple):
            start = _shared_length(was, value)
            rest = _shared_length(was[start:][::-1], value[start:][::-1])
            patch.edit[name] = (start, len(was) - rest, list(value[start : len(value) - rest]))
        else:
            patch.set[name] = value
    return patch


def _staleness(lesson_id: str) -> Patch:
    return Patch(table=TABLES[Observation], id=lesson_id, set={"stale": True})


def _shared_length(first: tuple[Any, ...], second: tuple[Any, ...]) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))


def _patched(state: State, patch: Patch) -> AnyRecord:
    old = getattr(state, patch.table).get(patch.id) if patch.table in TABLES.values() else None
    if old is None:
        raise ValueError(f"it changes {patch.id}, which no earlier line adds")
    values = structs.asdict(old)
    for name, (start, end, items) in patch.edit.items():
        if isinstance(was := values.get(name), tuple):
            values[name] = [*was[:start], *items, *was[end:]]
    return cast(AnyRecord, msgspec.convert(values | patch.set, type(old)))
