"""The exploration tree: each session's nodes, joined by edges to earlier sessions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise
from operator import attrgetter
from zlib import crc32

from msgspec import Struct, structs

from pipeline.stages.harvest.history import History
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.tree.recurring import RECURRING, recurring_nodes
from pipeline.stages.tree.session_nodes import NodeDraft, SessionNodes
from pipeline.store.change import Change
from pipeline.store.records import Node, derive

_MOST_EDGES = 3


class SessionLinks(Struct, array_like=True, gc=False):
    """What the edges need to know of a session, so that it need not be read again."""

    started: str
    links: list[int]
    """Hashes of the files and failures that came up in it."""
    nodes: list[str]
    """The first node at which each did."""


def draft_tree(history: History, rules: Rulebook) -> list[NodeDraft]:
    """Every node, session by session and oldest first."""
    transcripts = [t for own in history.sessions.values() for t in own if not t.source.subagent]
    return [draft for transcript in transcripts for draft in SessionNodes(transcript, rules).drafts]


def grow_tree(
    change: Change,
    history: History,
    drafts: list[NodeDraft],
    last: dict[str, SessionLinks],
    removed: Collection[str] = (),
) -> dict[str, SessionLinks]:
    """Store the nodes of this history's sessions, and return the links of these and the `last` ones."""
    others = {key: links for key, links in last.items() if key not in history.sessions and key not in removed}
    keyed = [node for node in change.state.nodes.values() if node.key]
    recurring = {node.key: node for node in keyed if node.key.startswith(RECURRING)}
    known = {node.key: node for node in keyed if node.session_id not in others and node.key not in recurring}
    ids = _ids(change, [draft.node.key for draft in drafts], known)
    firsts: defaultdict[str, dict[int, str]] = defaultdict(dict)
    nodes = []
    for draft in drafts:
        children = tuple([ids[child] for child in draft.children])
        nodes.append(node := structs.replace(draft.node, id=ids[draft.node.key], children=children))
        for link in draft.links:
            firsts[node.session_id].setdefault(crc32(link.encode()), node.id)
    _replace(change, known.values(), nodes)
    nodes = list(recurring_nodes(change.state))
    ids = _ids(change, [node.key for node in nodes], recurring)
    _replace(change, recurring.values(), [structs.replace(node, id=ids[node.key]) for node in nodes])
    sessions = others | {
        key: SessionLinks(own[0].source.started, list(firsts[key]), list(firsts[key].values()))
        for key, own in history.sessions.items()
    }
    _bind(change, others)
    # Most sessions, and most new lines, bring no lesson, file or failure.
    relinked = any(sessions.get(key) != last.get(key) for key in last.keys() - others.keys())
    linked = any(firsts[key] for key in history.sessions if key not in last)
    if not last or relinked or linked or change.state.observations != change.base.observations:
        _join(change, sessions)
    return sessions


def _ids(change: Change, keys: list[str], known: dict[str, Node]) -> dict[str, str]:
    """A node keeps its id even if its type changes, as when a rewind makes a request a dead end."""
    retyped = {key.partition(":")[2]: known[key] for key in sorted(known.keys() - set(keys))}
    olds = ((key, known.get(key) or retyped.pop(key.partition(":")[2], None)) for key in keys)
    return {key: old.id if old else change.new_id("N") for key, old in olds}


def _replace(change: Change, before: Iterable[Node], nodes: list[Node]) -> None:
    """Put `nodes` in the place of those `before`, keeping whatever the person edited or deleted by hand."""
    olds = {node.id: node for node in before}
    for node in nodes:
        old = olds.pop(node.id, None)
        if old and (old.also_depends_on or old.pinned or old.hidden):
            own = {*old.pinned, "pinned", "hidden", "also_depends_on"}.intersection(old.__struct_fields__)
            node = structs.replace(node, **{name: getattr(old, name) for name in own})
        if node != old:
            change.put(node)
    for superseded in olds.values():
        if not superseded.pinned and not superseded.hidden:
            change.drop(superseded)


def _bind(change: Change, unchanged: Collection[str]) -> None:
    """Bind each lesson to the nodes at which its quotes were said."""
    state, before = change.state, change.base.observations
    due = [
        lesson
        for key, lesson in state.observations.items()
        if lesson is not before.get(key) or any(cited.session not in unchanged for cited in lesson.evidence)
    ]
    sessions = {cited.session for lesson in due for cited in lesson.evidence}
    by_file: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
    nodes = [node for node in state.nodes.values() if node.session_id in sessions and node.key]
    for node in sorted(nodes, key=attrgetter("line", "key")):
        if not node.key.startswith(RECURRING):
            by_file[node.session_id, node.file].append(node)
    for lesson in due:
        titles: dict[str, str] = {}
        for cited in lesson.evidence:
            own = by_file.get((cited.session, cited.file), [])
            if position := bisect_right(own, cited.line, key=attrgetter("line")):
                titles[own[position - 1].id] = own[position - 1].title
        if titles:
            change.put(derive(lesson, bound_to=tuple(titles), context=lesson.context or next(iter(titles.values()))))


def _join(change: Change, sessions: dict[str, SessionLinks]) -> None:
    """A node builds on the last earlier session in which its lesson, file or failure came up. So there is no cycle."""
    nodes = change.state.nodes
    order = {key: rank for rank, (_, key) in enumerate(sorted((own.started, key) for key, own in sessions.items()))}
    edges: defaultdict[str, list[str]] = defaultdict(list)
    recurring = [o for o in change.state.observations.values() if len(o.bound_to) > 1 and not o.merged_into]
    for lesson in sorted(recurring, key=attrgetter("timestamp", "rule")):
        bound = [nodes[key] for key in reversed(lesson.bound_to) if key in nodes]
        firsts = {order[node.session_id]: node.id for node in bound if node.session_id in order}
        for earlier, later in pairwise(sorted(firsts)):
            edges[firsts[later]].append(firsts[earlier])
    latest: dict[int, str] = {}
    for own in map(sessions.__getitem__, order):
        for link, key in zip(own.links, own.nodes, strict=True):
            if link in latest:
                edges[key].append(latest[link])
            latest[link] = key
    for node in [node for key, node in nodes.items() if (node.also_depends_on or key in edges) and node.key]:
        if (targets := tuple(dict.fromkeys(edges[node.id]))[:_MOST_EDGES]) != node.also_depends_on:
            change.put(derive(node, also_depends_on=targets))
