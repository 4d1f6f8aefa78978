"""The exploration graph as an outline: sessions, newest first, with their nodes nested under them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipeline.stages.review.context import moment
from pipeline.stages.review.lists import ReviewLists
from pipeline.store.journal import State
from pipeline.store.records import Evidence, Node, Session


def source_of(lists: ReviewLists, node: Node) -> Evidence | None:
    """The turn or call that a node was derived from, if the ledger has it."""
    place = lists.history.places.get(node.key.partition(":")[2]) if lists.history else None
    return place.transcript.cite(place.event, moment(place.event).text, node.provenance) if place else None


class Branch(NamedTuple):
    id: str
    record: Node | Session
    lasts: tuple[bool, ...]
    """For each level down to this one, whether the branch there is the last of its siblings."""
    children: int
    unfolded: bool


class TreeOutline:
    def __init__(self, state: State) -> None:
        self.nodes = {node.id: node for node in state.nodes.values() if not node.hidden}
        self.parent: dict[str, str] = {}
        self.children: defaultdict[str, list[Node]] = defaultdict(list)
        self.dependents: defaultdict[str, list[str]] = defaultdict(list)
        """For each node, the later ones with a cross-edge to it."""
        for node in self.nodes.values():
            for child in node.children:
                if child in self.nodes and child not in self.parent and child not in self.path(node.id):
                    self.parent[child] = node.id
                    self.children[node.id].append(self.nodes[child])
            for earlier in node.also_depends_on:
                self.dependents[earlier].append(node.id)
        sessions: dict[str, Session] = {}
        for node in sorted(self.nodes.values(), key=lambda node: node.timestamp):
            if node.id not in self.parent:
                key = self.parent[node.id] = f"session:{node.session_id}"
                self.children[key].append(node)
                if key not in sessions:
                    sessions[key] = state.sessions.get(node.session_id) or Session(id=node.session_id)
        self.sessions = dict(reversed(sessions.items()))

    def path(self, branch_id: str) -> list[str]:
        """The branch and those above it, ending with its session."""
        path = [branch_id]
        while path[-1] in self.parent:
            path.append(self.parent[path[-1]])
        return path

    def below(self, branch_id: str) -> Iterator[Node]:
        for child in self.children.get(branch_id, ()):
            yield child
            yield from self.below(child.id)

    def branches(self, unfolded: Callable[[str], bool], wanted: Callable[[Node], bool] | None = None) -> list[Branch]:
        """The visible branches in order. With `wanted`, just those nodes and the way to them."""
        kept = wanted and {step for node in self.nodes.values() if wanted(node) for step in self.path(node.id)}
        found: list[Branch] = []

        def visit(branch_id: str, record: Node | Session, lasts: tuple[bool, ...]) -> None:
            children = [child for child in self.children.get(branch_id, ()) if kept is None or child.id in kept]
            found.append(branch := Branch(branch_id, record, lasts, len(children), unfolded(branch_id)))
            for child in children if branch.unfolded else ():
                visit(child.id, child, (*lasts, child is children[-1]))

        for key, session in self.sessions.items():
            if kept is None or key in kept:
                visit(key, session, ())
        return found
