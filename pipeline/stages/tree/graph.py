"""The exploration tree: each session's nodes, joined by edges to earlier sessions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import pairwise
from operator import attrgetter
from zlib import crc32

from msgspec import Struct, structs

from pipeline.stages.harvest.history import History
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.tree.recurring import recurring_failures, recurring_node
from pipeline.stages.tree.session_nodes import NodeDraft, SessionNodes
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.nodes import RECURRING, Nodes
from pipeline.store.records import Evidence, Node, Observation, derive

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
    before: State,
    history: History,
    drafts: list[NodeDraft],
    last: dict[str, SessionLinks],
    removed: Collection[str] = (),
) -> dict[str, SessionLinks]:
    """Store the nodes of this history's sessions, and return the links of these and the `last` ones.

    `before` is the state that went with those.
    """
    table = change.state.nodes
    renewed = {*history.sessions, *removed, *(() if last else table.group_of.values())} - {RECURRING}
    recurring = {node.key: node for node in table.group(RECURRING)}
    known = {node.key: node for session in sorted(renewed) for node in table.group(session) if node.key}
    ids = _ids(change, [draft.node.key for draft in drafts], known)
    firsts: defaultdict[str, dict[int, str]] = defaultdict(dict)
    nodes = []
    for draft in drafts:
        children = tuple([ids[child] for child in draft.children])
        nodes.append(node := structs.replace(draft.node, id=ids[draft.node.key], children=children))
        for link in draft.links:
            firsts[node.session_id].setdefault(crc32(link.encode()), node.id)
    _replace(change, known.values(), nodes)
    lessons, earlier = recurring_failures(change.state), recurring_failures(before) if last else {}
    same = {key for key, lesson in lessons.items() if key in recurring and lesson == earlier.get(key)}
    nodes = [recurring[key] if key in same else recurring_node(key, lesson) for key, lesson in lessons.items()]
    ids = _ids(change, [node.key for node in nodes], recurring)
    _replace(change, recurring.values(), [structs.replace(node, id=ids[node.key]) for node in nodes])
    sessions = {key: links for key, links in last.items() if key not in renewed} | {
        key: SessionLinks(own[0].source.started, list(firsts[key]), list(firsts[key].values()))
        for key, own in history.sessions.items()
    }
    _bind(change, before.observations if last else {}, renewed)
    _join(change, before, last, sessions)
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


def _bind(change: Change, before: dict[str, Observation], renewed: set[str]) -> None:
    """Bind each lesson to the nodes at which its quotes were said. Sessions without a change are not read."""
    table = change.state.nodes

    @cache
    def nodes_in(session: str, file: str) -> list[Node]:
        return sorted((n for n in table.group(session) if n.key and n.file == file), key=attrgetter("line", "key"))

    for lesson in list(change.state.observations.values()):
        old = before.get(lesson.id)
        same = old and (old.evidence, old.bound_to, old.context) == (lesson.evidence, lesson.bound_to, lesson.context)
        if same and renewed.isdisjoint([cited.session for cited in lesson.evidence]):
            continue
        had = _by_session(old.evidence if old and "bound_to" not in old.pinned else ())
        kept = defaultdict(list)
        for key in old.bound_to if old else ():
            kept[table.group_of.get(key)].append(key)
        ids = []
        for session, quotes in _by_session(lesson.evidence).items():
            if session not in renewed and quotes == had.get(session):
                ids += kept[session]
                continue
            for cited in quotes:
                own = nodes_in(session, cited.file)
                if position := bisect_right(own, cited.line, key=attrgetter("line")):
                    ids.append(own[position - 1].id)
        if ids:
            change.put(
                derive(lesson, bound_to=tuple(dict.fromkeys(ids)), context=lesson.context or table[ids[0]].title)
            )


def _by_session(quotes: Iterable[Evidence]) -> dict[str, list[Evidence]]:
    grouped = defaultdict(list)
    for cited in quotes:
        grouped[cited.session].append(cited)
    return grouped


def _join(change: Change, before: State, last: dict[str, SessionLinks], sessions: dict[str, SessionLinks]) -> None:
    """A node builds on the last earlier session in which its lesson, file or failure came up. So there is no cycle."""
    table, lessons = change.state.nodes, list(change.state.observations.values())
    if last:
        due = _with_other_edges(before, last, change.state, sessions)
        lessons = [lesson for lesson in lessons if not due.isdisjoint(lesson.bound_to)]
        links = {link for name in {table.group_of[key] for key in due} for link in sessions[name].links}
    else:
        due, links = set(table), {link for own in sessions.values() for link in own.links}
    targets = defaultdict(list)
    for key, target, _ in _edges(table, sessions, lessons, links):
        targets[key].append(target)
    for node in map(table.__getitem__, sorted(due)):
        if node.key and (own := tuple(dict.fromkeys(targets[node.id]))[:_MOST_EDGES]) != node.also_depends_on:
            change.put(derive(node, also_depends_on=own))


def _with_other_edges(
    before: State, last: dict[str, SessionLinks], state: State, sessions: dict[str, SessionLinks]
) -> set[str]:
    """The nodes to which the changed sessions and lessons give other edges than they did."""
    changed = {name for name in last.keys() | sessions.keys() if last.get(name) != sessions.get(name)}
    links = {link for own in (last, sessions) for name in changed & own.keys() for link in own[name].links}
    moved = {node.id for name in changed for node in state.nodes.group(name)}
    shape = attrgetter("bound_to", "timestamp", "rule", "merged_into")
    old, new = before.observations, state.observations
    same = {
        key for key, o in new.items() if key in old and shape(o) == shape(old[key]) and moved.isdisjoint(o.bound_to)
    }
    was = _edges(before.nodes, last, [old[key] for key in old.keys() - same], links)
    now = _edges(state.nodes, sessions, [new[key] for key in new.keys() - same], links)
    return {key for key, _, _ in set(was) ^ set(now) if state.nodes.group_of.get(key) in sessions}


def _edges(
    table: Nodes, sessions: dict[str, SessionLinks], lessons: list[Observation], links: set[int]
) -> Iterator[tuple[str, str, object]]:
    """Those that these lessons and links give, strongest first: from, to, and what decides that order."""
    recurring = [lesson for lesson in lessons if len(lesson.bound_to) > 1 and not lesson.merged_into]
    for lesson in sorted(recurring, key=attrgetter("timestamp", "rule")):
        bound = {table.group_of.get(key, ""): key for key in reversed(lesson.bound_to)}
        firsts = sorted((sessions[name].started, name, key) for name, key in bound.items() if name in sessions)
        for earlier, later in pairwise(firsts):
            yield later[2], earlier[2], (lesson.timestamp, lesson.rule)
    latest: dict[int, str] = {}
    for _, name in sorted((own.started, name) for name, own in sessions.items() if not links.isdisjoint(own.links)):
        for position, (link, key) in enumerate(zip(sessions[name].links, sessions[name].nodes, strict=True)):
            if link in links:
                if link in latest:
                    yield key, latest[link], position
                latest[link] = key
