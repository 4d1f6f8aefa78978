"""The stages after harvest: from the ledger to proposals, as one change."""

from collections.abc import Callable
from typing import NamedTuple

from pipeline import clock
from pipeline.extras.instincts.registry import register
from pipeline.processes import beside
from pipeline.stages.harvest.history import History
from pipeline.stages.lessons.merge import stage
from pipeline.stages.lessons.ranking import reranked
from pipeline.stages.lessons.rebuild import discard_derived
from pipeline.stages.mature.advance import mature
from pipeline.stages.mature.counter import CounterSearch
from pipeline.stages.mature.index import credit_sessions, index_sessions, log_run
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.clauses import clauses_of
from pipeline.stages.mining.lessons import agent_lessons, best_first
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.statements import statement_lessons
from pipeline.stages.propose.patches import publish
from pipeline.stages.propose.proposals import propose_all
from pipeline.stages.tree.graph import draft_tree, grow_tree
from pipeline.stages.tree.session_nodes import NodeDraft
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import write_whole
from pipeline.store.journal import State

_SECOND_CORE_FROM_SESSIONS = 150
Inputs = Callable[[KnowledgeBase, State], str]
"""Names everything that a digest depended on, so that the next run can tell whether it is still current."""


class Gains(NamedTuple):
    staged: int = 0
    crystallized: int = 0
    conflicts: int = 0
    proposals: int = 0


def digest(
    base: KnowledgeBase, sessions: list[str], inputs: Inputs, *, rebuild: bool, include_subagents: bool
) -> Gains:
    rules = Rulebook.load(base.project.forge)
    gains = None
    while gains is None:
        gains = _attempt(base, rules, sessions, inputs, rebuild, include_subagents)
    publish(base)
    register(base)
    latest = list(base.state.sessions)[-1:]
    write_whole(base.path(".last_run"), " ".join([clock.stamp(), *latest]).encode() + b"\n")
    return gains


def _attempt(
    base: KnowledgeBase, rules: Rulebook, sessions: list[str], inputs: Inputs, rebuild: bool, subagents: bool
) -> Gains | None:
    """The slow part runs without the lock, so it is void if another process changes the ledger meanwhile."""
    end = base.ledger.end()
    history = History(base.ledger.batches())
    large = len(history.sessions) >= _SECOND_CORE_FROM_SESSIONS

    def agent_side() -> tuple[list[NodeDraft], list[Candidate]]:
        return draft_tree(history, rules), agent_lessons(history, rules, subagents)

    with beside(agent_side, tuple[list[NodeDraft], list[Candidate]], worthwhile=large) as finished:
        clauses = clauses_of(history, rules)
        stated = statement_lessons(clauses, rules)
        counter = CounterSearch(history, clauses, rules)
        drafts, observed = finished()
    candidates = best_first(stated, observed)
    with base.change("rebuild" if rebuild else "run") as change:
        if base.ledger.end() != end:
            return None
        if rebuild:
            discard_derived(change)
        staged = stage(change, reranked(change.state, candidates))
        grow_tree(change, drafts)
        index_sessions(change, history)
        matured = mature(change, history, counter, rules)
        credit_sessions(change)
        proposals = propose_all(change)
        log_run(
            change, sessions, matured.notes + [f"Staged {o.id} as {o.type} ({o.form})." for o in staged if o.worthy]
        )
        change.state.facts["digested"] = inputs(base, change.state)
    return Gains(len(staged), len(matured.entries), len(matured.conflicts), len(proposals))
