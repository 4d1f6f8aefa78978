"""Runs every rule on the examples that it must and must not fire on."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.stages.mining.rulebook import Rulebook


@dataclass(frozen=True)
class ContractReport:
    rules: int
    examples: int
    broken: list[str]
    untested: list[str]
    """Rules that lack examples of one kind, so that nothing holds them."""


def check_contracts(forge: Path) -> ContractReport:
    """A project rule that is malformed or breaks its contract raises BrokenFile, with its line."""
    rules = Rulebook.load(forge).rules
    return ContractReport(
        rules=len(rules),
        examples=sum(len(rule.must_fire_on) + len(rule.must_not_fire_on) for rule in rules),
        broken=[problem for rule in rules for problem in rule.broken_contracts()],
        untested=[rule.id for rule in rules if not (rule.must_fire_on and rule.must_not_fire_on)],
    )
