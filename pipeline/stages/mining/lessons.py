"""Every kind of lesson that a history holds."""

from pipeline.stages.harvest.history import History
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.failures import failure_lessons
from pipeline.stages.mining.markers import marker_lessons
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.statements import statement_lessons
from pipeline.stages.mining.suggestions import suggested_lessons


def find_lessons(
    history: History, clauses: list[Clause], rules: Rulebook, *, include_subagents: bool
) -> list[Candidate]:
    return best_first(statement_lessons(clauses, rules), agent_lessons(history, rules, include_subagents))


def agent_lessons(history: History, rules: Rulebook, include_subagents: bool) -> list[Candidate]:
    """Those that rest on what the agent did or said."""
    suggested = suggested_lessons(history, rules, include_subagents=include_subagents)
    return failure_lessons(history, rules) + suggested + marker_lessons(history)


def best_first(stated: list[Candidate], others: list[Candidate]) -> list[Candidate]:
    return sorted(stated + others, key=lambda candidate: -candidate.score)
