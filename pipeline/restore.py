"""Derives the tree again after the cache that held it was lost."""

from pipeline.stages.harvest.history import History
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.tree.graph import draft_tree, grow_tree
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.nodes import Nodes


def restored_nodes(base: KnowledgeBase, state: State) -> Nodes:
    """The nodes that the ledger gives, under the ids that `state` has for their keys. Nothing is stored."""
    change = Change(base.project, state, "", "run", undoable=False)
    history = History(base.ledger.batches())
    grow_tree(change, state, history, draft_tree(history, Rulebook.load(base.project.forge)), {})
    return change.state.nodes
