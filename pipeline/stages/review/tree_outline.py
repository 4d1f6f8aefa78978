"""The exploration graph as an outline: sessions, newest first, with their nodes nested under them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipeline.stages.review.context import moment
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.threads import Step, Thread
from pipeline.stages.tree.session_nodes import APPROVED_PLAN
from pipeline.stages.tree.turns import without_courtesy
from pipeline.store.journal import State
from pipeline.store.records import Evidence, Node, Session

_REPEATED_FROM = 3
_TELLING_BYTES = 25
"""A shorter request seldom says what a session was about."""


def source_of(lists: ReviewLists, node: Node) -> Evidence | None:
    """The turn or call that a node was derived from, if the ledger has it."""
    place = lists.history.places.get(node.key.partition(":")[2]) if lists.history else None
    return place.transcript.cite(place.event, moment(place.event).text, node.provenance) if place else None


class Runs(NamedTuple):
    """Sessions that are folded into one row: all that scripts started, or those that hold just the same request."""

    id: str
    title: str
    sessions: list[str]


class Branch(NamedTuple):
    """One row of the pane."""

    id: str
    record: Node | Session | Runs | Thread | Step
    graph: str = ""
    """The edges that are drawn before it."""
    children: int = 0
    unfolded: bool = False
    thread: Thread | None = None
    is_outcome: bool = False
    """It shows what came of its record's failure."""

    @property
    def node(self) -> Node | None:
        if isinstance(self.record, Thread | Step):
            return self.record.node
        return self.record if isinstance(self.record, Node) else None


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
        self._stored_sessions = state.sessions
        self._titles = Counter(title for key in sessions for title in {node.title for node in self.children[key]})
        self.runs = self._fold_runs()

    def _fold_runs(self) -> dict[str, Runs]:
        groups: defaultdict[str, list[str]] = defaultdict(list)
        for key in self.sessions:
            requests = [node for node in self.children[key] if node.type in ("question", "decision")]
            if requests and all(node.provenance == "ai-executed" for node in requests):
                groups[""].append(key)
            elif len(requests) == 1:
                groups[requests[0].title].append(key)
        folded = {}
        for title, keys in groups.items():
            if len(keys) >= (_REPEATED_FROM if title else 2):
                label = f"{len(keys)} × {title}" if title else f"{len(keys)} scripted runs"
                folded[f"runs:{title}"] = Runs(f"runs:{title}", label, keys)
                self.parent.update(dict.fromkeys(keys, f"runs:{title}"))
        return folded

    def title(self, session_id: str) -> str:
        """What a session was about: its first plan or telling request that is its own, unless the person has said."""
        if not session_id:
            return "Outside any session"
        session, roots = self._stored_sessions.get(session_id), self.children.get(f"session:{session_id}", [])
        if session and "summary" in session.pinned:
            return session.summary
        requests = [node for node in roots if node.type in ("question", "decision")]
        plans = [n for root in requests[:2] for n in (root, *self.below(root.id)) if n.title.startswith(APPROVED_PLAN)]
        telling = [node for node in requests if len(node.title.encode()) >= _TELLING_BYTES]
        own = [node for node in telling if self._titles[node.title] == 1]
        if best := plans or own or telling or requests:
            return without_courtesy(best[0].title.removeprefix(APPROVED_PLAN))
        return (session and session.summary) or "No request"

    def path(self, branch_id: str) -> list[str]:
        """The branch and those above it, ending with its session or the runs that hold that."""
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

        def visit(branch_id: str, record: Node | Session | Runs, graph: str, indent: str) -> None:
            below: list[tuple[str, Node | Session]] = [(node.id, node) for node in self.children.get(branch_id, ())]
            if isinstance(record, Runs):
                below = [(key, self.sessions[key]) for key in record.sessions]
            below = [(key, child) for key, child in below if kept is None or key in kept]
            found.append(branch := Branch(branch_id, record, graph, len(below), unfolded(branch_id)))
            for key, child in below if branch.unfolded else ():
                last = key == below[-1][0]
                visit(key, child, indent + ("╰ " if last else "├ "), indent + ("  " if last else "│ "))

        tops = dict.fromkeys(self.parent.get(key, key) for key in self.sessions if kept is None or key in kept)
        for key in tops:
            visit(key, self.runs[key] if key in self.runs else self.sessions[key], "", "")
        return found
