"""Every written rule with what its guard found: how often it was kept, before and after it was written and enforced."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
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

    @property
    def place(self) -> str:
        return self.line.place if self.line else ""

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.line.text) if self.line else 0

    @property
    def has_rate(self) -> bool:
        """An error, or a ban that names nothing to do instead, shows only when it is broken."""
        return self.guard is not None and bool(self.guard.check.needs or self.guard.check.instead)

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
    guarded = {line for guard in guards for line in guard.lines}
    dates = RuleDates(base.state, base.cache)
    ours = {proposal.text for proposal in base.state.proposals.values() if proposal.state == "applied"}
    seen: Counter[str] = Counter()

    def card(rule: str, line: RuleSentence | None, guard: GuardInForce | None) -> Scorecard:
        seen[name := f"{line.source.name if line else ''} {rule}"] += 1
        replay = replays[guard.id] if guard else Replay()
        phases = _phases(replay, dates.since(line) if line else "", guard.enforced) if guard else ()
        is_rule = guard is not None or line is None or line.is_rule or line.whole in ours
        return Scorecard(f"{name} {seen[name]}", rule, line, guard, replay, phases, is_rule)

    cards = [card(guard.rule, line, guard) for guard in guards for line in guard.lines or [None]]
    cards.sort(key=lambda own: own.replay.rank)
    return cards + [card(line.meaning, line, None) for line in written if line not in guarded]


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
        Phase(stage, since, Replay([case for case in replay.cases if stage_of(case) == stage]))
        for stage, since in starts.items()
        if since or stage == "unwritten"
    )
