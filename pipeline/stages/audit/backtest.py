"""What a rule would have done, had it been written down when it first came up."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.denials import would_stop
from pipeline.stages.guards.certain import certain_check
from pipeline.stages.guards.outcomes import Case
from pipeline.stages.mature.counter import MOST_KEPT
from pipeline.stages.propose.proposals import lesson_of
from pipeline.store.checks import Act, Check
from pipeline.store.events import Call
from pipeline.store.journal import State
from pipeline.store.records import Evidence, Observation, Proposal
from pipeline.text.literal import plural


@dataclass(frozen=True)
class Backtest:
    first_said: str
    """When it was first said or seen; empty if it never was."""
    later_sessions: int
    """Sessions after that one in which it was said again, failed again or was broken."""
    failed_calls: int
    """Calls in those sessions that failed, and that the rule tells the agent not to make."""
    wrong: tuple[Evidence, ...]
    """Since then: the person said otherwise or asked for the banned command, or the failing command worked."""
    only_broken: int = 0
    """Those of the later sessions in which it was broken, and that its own quotes are not from."""

    def recurrence(self) -> str:
        """Empty if it has not come up again."""
        again = self.later_sessions - self.only_broken
        if not again:
            return f"broken in {plural(self.only_broken, 'later session')}" if self.only_broken else ""
        broken = f", broken in {self.only_broken} more" if self.only_broken else ""
        return f"again in {plural(again, 'later session')}{broken}"

    def summary(self) -> str:
        if not self.first_said:
            return "has not come up in any session"
        parts = [f"first came up on {self.first_said[:10]}, {self.recurrence() or 'not since'}"]
        parts += [f"would have saved {plural(self.failed_calls, 'failed call')}"] * bool(self.failed_calls)
        at_least = "at least " * (len(self.wrong) >= MOST_KEPT)
        parts += [f"would have been wrong {at_least}{plural(len(self.wrong), 'time')}"] * bool(self.wrong)
        return "; ".join(parts)


def backtest(lesson: Observation, activity: Activity) -> Backtest:
    """It reads the ledger only for a rule that has a guard."""
    if lesson.form == "failed-command":
        return _count(lesson.evidence, lesson.evidence, lesson.against, [])
    return _count(lesson.evidence, (), lesson.against, _exceptions(activity.check_of(lesson), lesson.rule, activity))


def backtest_proposal(state: State, proposal: Proposal, activity: Activity) -> Backtest | None:
    """For a removal it is that of the rule that would go. None for a draft, which is no rule."""
    if lesson := lesson_of(state, proposal):
        return backtest(lesson, activity)
    if proposal.kind.verbatim or not (rule := proposal.kind.wording(proposal.text).strip()):
        return None
    if proposal.kind.enforced:
        banned = _exceptions(Check("never", Act((rule,))), rule, activity)
        cases, said = [case for case in banned if would_stop(case, proposal.target, rule)], []
    else:
        cases, said = _exceptions(certain_check(rule), rule, activity), activity.restatements(rule)
    return _count(said or [case.cite() for case in cases[:1]], (), (), cases)


def _exceptions(check: Check | None, rule: str, activity: Activity) -> list[Case]:
    return activity.replayer.of(check, rule).having("broken", "blocked", "asked") if check else []


def _count(
    seen: Sequence[Evidence], failed: Sequence[Evidence], against: Sequence[Evidence], cases: list[Case]
) -> Backtest:
    if not seen:
        return Backtest("", 0, 0, ())
    first = min(seen, key=lambda cited: cited.timestamp)
    cases = [case for case in cases if case.time >= first.timestamp]
    unasked = [case for case in cases if case.request is None]
    sessions = {cited.session for cited in seen} | {case.session for case in unasked}
    banned = [
        case for case in unasked if case.banned and isinstance(case.event, Call) and case.event.status == "failed"
    ]
    failures = [*failed, *(case.cite() for case in banned)]
    asked = [case.request for case in cases if case.request]
    wrong = {cited.event: cited for cited in (*asked, *against) if cited.timestamp > first.timestamp}
    return Backtest(
        first_said=first.timestamp,
        later_sessions=len(sessions - {first.session}),
        failed_calls=sum(cited.session != first.session for cited in failures),
        wrong=tuple(sorted(wrong.values(), key=lambda cited: cited.timestamp)),
        only_broken=len(sessions - {cited.session for cited in seen}),
    )
