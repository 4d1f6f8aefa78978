"""Every kind of lesson that a history holds."""

from pipeline.harvest.history import History
from pipeline.route.candidate import Candidate
from pipeline.route.clauses import Clause
from pipeline.route.failures import failure_lessons
from pipeline.route.markers import marker_lessons
from pipeline.route.rulebook import Rulebook
from pipeline.route.statements import statement_lessons
from pipeline.route.suggestions import suggested_lessons


def find_lessons(
    history: History, clauses: list[Clause], rules: Rulebook, *, include_subagents: bool
) -> list[Candidate]:
    found = statement_lessons(clauses, rules) + failure_lessons(history, rules)
    found += suggested_lessons(history, rules, include_subagents=include_subagents)
    found += marker_lessons(history)
    return sorted(found, key=lambda candidate: -candidate.score)
