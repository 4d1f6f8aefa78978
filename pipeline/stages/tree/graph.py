"""The exploration tree: the sessions' stories, joined by cross-edges."""

from bisect import bisect_right
from collections import defaultdict
from operator import attrgetter

from msgspec import structs

from pipeline.stages.harvest.history import History
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.tree.session_nodes import NodeDraft, SessionNodes
from pipeline.store.change import Change
from pipeline.store.records import Node, derive

_MOST_EDGES = 3


def draft_tree(history: History, rules: Rulebook) -> list[NodeDraft]:
    """Every node, session by session and oldest first."""
    transcripts = [t for own in history.sessions.values() for t in own if not t.source.subagent]
    return [draft for transcript in transcripts for draft in SessionNodes(transcript, rules).drafts]


def grow_tree(change: Change, drafts: list[NodeDraft]) -> None:
    """Store the nodes, and bind each observation to the nodes at which its quotes were said."""
    known = {node.key: node for node in change.state.nodes.values() if node.key}
    keys = (draft.node.key for draft in drafts)
    ids = {key: known[key].id if key in known else change.new_id("N") for key in keys}
    edges = _cross_edges(drafts, _bind(change, drafts, ids))
    for draft in drafts:
        key = draft.node.key
        node = structs.replace(
            draft.node,
            id=ids[key],
            children=tuple([ids[child] for child in draft.children]),
            also_depends_on=tuple([ids[earlier] for earlier in edges.get(key, ())]),
        )
        old = known.pop(key, None)
        if old and (old.pinned or old.hidden):
            own = {*old.pinned, "pinned", "hidden"}.intersection(old.__struct_fields__)
            node = structs.replace(node, **{name: getattr(old, name) for name in own})
        if node != old:
            change.put(node)
    for superseded in known.values():  # such as a request that a rewind has since made a dead end
        if not superseded.pinned and not superseded.hidden:
            change.drop(superseded)


def _bind(change: Change, drafts: list[NodeDraft], ids: dict[str, str]) -> dict[str, list[str]]:
    """Returns, by node key, the lessons that came up there."""
    by_file: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
    for draft in drafts:
        by_file[draft.node.session_id, draft.node.file].append(draft.node)
    topics: defaultdict[str, list[str]] = defaultdict(list)
    for observation in list(change.state.observations.values()):
        titles: dict[str, str] = {}
        for cited in observation.evidence:
            own = by_file.get((cited.session, cited.file), [])
            if position := bisect_right(own, cited.line, key=attrgetter("line")):
                titles[own[position - 1].key] = own[position - 1].title
        if titles:
            context = observation.context or next(iter(titles.values()))
            change.put(derive(observation, bound_to=tuple(ids[key] for key in titles), context=context))
        for key in titles:
            topics[key].append(f"lesson:{observation.id}")
    return topics


def _cross_edges(drafts: list[NodeDraft], topics: dict[str, list[str]]) -> dict[str, list[str]]:
    """Edges lead only to earlier sessions, which keeps the graph acyclic."""
    earlier: dict[str, str] = {}
    current: dict[str, str] = {}
    session = None
    edges = {}
    for draft in drafts:
        key = draft.node.key
        if draft.node.session_id != session:
            earlier.update(current)
            session, current = draft.node.session_id, {}
        fresh = [link for link in (*topics.get(key, ()), *draft.links) if link not in current]
        current.update(dict.fromkeys(fresh, key))
        if targets := [earlier[link] for link in fresh if link in earlier]:
            edges[key] = list(dict.fromkeys(targets))[:_MOST_EDGES]
    return edges
