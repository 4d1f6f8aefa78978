"""Every written rule with what its guard found: how often it was kept, before and after it was written and enforced."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.instructions.sentences import RuleSentence
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.dating import RuleDates
from pipeline.stages.audit.findings import Finding
from pipeline.stages.guards.library import GuardInForce, guards_in_force, written_rules
from pipeline.stages.guards.outcomes import Case, Replay
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import estimate_tokens

Stage = Literal["unwritten", "written", "enforced"]


@dataclass(frozen=True)
class Phase:
    stage: Stage
    since: str
    """Empty for `unwritten`."""
    replay: Replay


@dataclass(frozen=True)
class Scorecard:
    id: str
    """It outlasts a change of line number or of guard."""
    rule: str
    line: RuleSentence | None
    """None for a guard whose rule is written nowhere."""
    guard: GuardInForce | None
    replay: Replay
    phases: tuple[Phase, ...]
    """The replay, divided where the rule was written and enforced. Oldest first."""
    is_rule: bool
    """False for a sentence that seems only to describe. A person may still give it a guard."""
    others: "tuple[Scorecard, ...]" = ()
    """For the line's other guards, which are kept better."""

    @property
    def parts(self) -> "tuple[Scorecard, ...]":
        """One for each of the line's guards."""
        return (self, *self.others) if self.guard else ()

    def part(self, *, enforced: bool) -> "Scorecard | None":
        return next((own for own in self.parts if own.guard and bool(own.guard.enforced) == enforced), None)

    @property
    def place(self) -> str:
        return self.line.place if self.line else ""

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.line.text) if self.line else 0

    def findings_among(self, findings: Iterable[Finding]) -> list[Finding]:
        if (line := self.line) is None:
            return []
        block = range(line.statement.start + 1, line.statement.end + 1)
        near = (found for found in findings if found.line in block and found.file == line.source.name)
        return [found for found in near if found.line == line.line or line.text in found.rule]


def scorecards(base: KnowledgeBase, activity: Activity) -> list[Scorecard]:
    """Least kept first; then the rules that never applied, and the sentences without a guard in their files' order."""
    written = written_rules(base)
    guards = guards_in_force(base, written)
    replays = activity.replayer.all(guard.guarded for guard in guards)
    dates = RuleDates(base.state, base.project.root)
    ours = {proposal.text for proposal in base.state.proposals.values() if proposal.state == "applied"}

    def card(rule: str, line: RuleSentence | None, guard: GuardInForce | None) -> Scorecard:
        replay = replays[guard.id] if guard else Replay()
        phases = _phases(replay, dates.since(line) if line else "", guard.enforced) if guard else ()
        is_rule = guard is not None or line is None or line.is_rule or line.whole in ours
        return Scorecard("", rule, line, guard, replay, phases, is_rule)

    by_line: dict[RuleSentence | str, list[Scorecard]] = {}
    for guard in sorted(guards, key=lambda own: replays[own.id].rank):
        for line in guard.lines or [None]:
            by_line.setdefault(line or guard.id, []).append(card(guard.rule, line, guard))
    by_line |= {line: [card(line.meaning, line, None)] for line in written if line not in by_line}
    seen: Counter[str] = Counter()
    cards = []
    for first, *others in by_line.values():
        seen[name := f"{first.line.source.name if first.line else ''} {first.rule}"] += 1
        cards.append(replace(first, id=f"{name} {seen[name]}", others=tuple(others)))
    return cards


def _phases(replay: Replay, written: str, enforced: str) -> tuple[Phase, ...]:
    if enforced and written > enforced:  # the date is that of a later rewording
        written = ""

    def stage_of(case: Case) -> Stage:
        if enforced and case.time[:19] >= enforced[:19]:
            return "enforced"
        # An agent reads its instructions when the session starts.
        return "written" if written and case.transcript.source.started[:19] > written[:19] else "unwritten"

    starts: dict[Stage, str] = {"unwritten": "", "written": written, "enforced": enforced}
    return tuple(
        Phase(stage, since, Replay([case for case in replay.cases if stage_of(case) == stage], [], replay.check))
        for stage, since in starts.items()
        if since or stage == "unwritten"
    )
