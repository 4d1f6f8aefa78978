"""The exploration tree: the sessions' stories, joined by cross-edges."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

from pipeline.harvest.history import History
from pipeline.route.rulebook import Rulebook
from pipeline.route.story import Draft, Story
from pipeline.store.change import Change
from pipeline.store.records import Node, derive

_MOST_EDGES = 3


def draft_tree(history: History, rules: Rulebook) -> list[Draft]:
    """Every node, session by session and oldest first."""
    transcripts = [t for own in history.sessions.values() for t in own if not t.source.subagent]
    return [draft for transcript in transcripts for draft in Story(transcript, rules).drafts]


def grow_tree(change: Change, drafts: list[Draft]) -> None:
    """Store the nodes, and bind each observation to the nodes at which its quotes were said."""
    known = {node.key: node for node in change.state.nodes.values() if node.key}
    ids = {draft.key: known[draft.key].id if draft.key in known else change.new_id("N") for draft in drafts}
    topics = _bind(change, drafts, ids)
    edges = _cross_edges(drafts, topics)
    for draft in drafts:
        fields: dict[str, Any] = draft.fields | {
            "children": tuple([ids[child.key] for child in draft.children]),
            "also_depends_on": tuple([ids[earlier.key] for earlier in edges.get(draft, ())]),
        }
        old = known.pop(draft.key, None)
        node = derive(old, **fields) if old else Node(id=ids[draft.key], key=draft.key, **fields)
        if node != old:
            change.put(node)
    for superseded in known.values():  # such as a request that a rewind has since made a dead end
        if not superseded.pinned and not superseded.hidden:
            change.drop(superseded)


def _bind(change: Change, drafts: list[Draft], ids: dict[str, str]) -> dict[Draft, list[str]]:
    by_file: defaultdict[tuple[str, str], list[Draft]] = defaultdict(list)
    for draft in drafts:
        by_file[draft.fields["session_id"], draft.fields["file"]].append(draft)
    topics: defaultdict[Draft, list[str]] = defaultdict(list)
    for observation in list(change.state.observations.values()):
        bound: dict[Draft, None] = {}
        for cited in observation.evidence:
            own = by_file.get((cited.session, cited.file), [])
            if position := bisect_right(own, cited.line, key=lambda draft: draft.fields["line"]):
                bound[own[position - 1]] = None
        if bound:
            context = observation.context or next(iter(bound)).fields["title"]
            change.put(derive(observation, bound_to=tuple(ids[draft.key] for draft in bound), context=context))
        for draft in bound:
            topics[draft].append(f"lesson:{observation.id}")
    return topics


def _cross_edges(drafts: list[Draft], topics: dict[Draft, list[str]]) -> dict[Draft, list[Draft]]:
    """Edges lead only to earlier sessions, which keeps the graph acyclic."""
    earlier: dict[str, Draft] = {}
    current: dict[str, Draft] = {}
    session = None
    edges = {}
    for draft in drafts:
        if draft.fields["session_id"] != session:
            earlier.update(current)
            session, current = draft.fields["session_id"], {}
        fresh = [link for link in (*topics.get(draft, ()), *draft.links) if link not in current]
        current.update(dict.fromkeys(fresh, draft))
        if targets := list(dict.fromkeys(earlier[link] for link in fresh if link in earlier)):
            edges[draft] = targets[:_MOST_EDGES]
    return edges
