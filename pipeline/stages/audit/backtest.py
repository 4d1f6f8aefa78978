"""What a rule would have done, had it been written down when it first came up."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.errors import ForgeError
from pipeline.stages.audit.activity import Activity, Use
from pipeline.stages.audit.bans import Ban, bans_in
from pipeline.stages.mature.counter import MOST_KEPT
from pipeline.stages.propose.permissions import with_denial
from pipeline.stages.propose.proposals import lesson_of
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

    def summary(self) -> str:
        if not self.first_said:
            return "has not come up in any session"
        again = f"again in {plural(self.later_sessions, 'later session')}" if self.later_sessions else "not since"
        parts = [f"first came up on {self.first_said[:10]}, {again}"]
        parts += [f"would have saved {plural(self.failed_calls, 'failed call')}"] * bool(self.failed_calls)
        at_least = "at least " * (len(self.wrong) >= MOST_KEPT)
        parts += [f"would have been wrong {at_least}{plural(len(self.wrong), 'time')}"] * bool(self.wrong)
        return "; ".join(parts)


def backtest(lesson: Observation, activity: Activity) -> Backtest:
    """It reads the ledger only for a rule that bans a command."""
    if lesson.form == "failed-command":
        return _count(lesson.evidence, lesson.evidence, lesson.against, [])
    bans = bans_in(lesson.rule)
    return _count(lesson.evidence, (), lesson.against, activity.uses(bans) if bans else [])


def backtest_proposal(state: State, proposal: Proposal, activity: Activity) -> Backtest | None:
    """For a removal it is that of the rule that would go. None for a draft, which is no rule."""
    if lesson := lesson_of(state, proposal):
        return backtest(lesson, activity)
    if proposal.kind.verbatim or not (rule := proposal.kind.wording(proposal.text).strip()):
        return None
    if proposal.kind.enforced:
        uses, said = _stopped(proposal.target, rule, activity), []
    else:
        uses, said = activity.uses(bans_in(rule)), activity.restatements(rule)
    return _count(said or [use.cite() for use in uses[:1]], (), (), uses)


def _stopped(target: str, command: str, activity: Activity) -> list[Use]:
    try:
        denial = with_denial(target, "", command)
    except ForgeError:  # not plain words, so it cannot be written
        return []
    return [use for use in activity.uses([Ban(tuple(command.split()))]) if use.is_stopped_by(target, denial)]


def _count(
    seen: Sequence[Evidence], failed: Sequence[Evidence], against: Sequence[Evidence], uses: list[Use]
) -> Backtest:
    if not seen:
        return Backtest("", 0, 0, ())
    first = min(seen, key=lambda cited: cited.timestamp)
    uses = [use for use in uses if use.call.time >= first.timestamp]
    unasked = [use for use in uses if use.request is None]
    sessions = {cited.session for cited in seen} | {use.transcript.source.session for use in unasked}
    failures = [*failed, *(use.cite() for use in unasked if use.call.status == "failed")]
    asked = [use.transcript.cite(use.request, use.request.text, "user") for use in uses if use.request]
    wrong = {cited.event: cited for cited in (*asked, *against) if cited.timestamp > first.timestamp}
    return Backtest(
        first_said=first.timestamp,
        later_sessions=len(sessions - {first.session}),
        failed_calls=sum(cited.session != first.session for cited in failures),
        wrong=tuple(sorted(wrong.values(), key=lambda cited: cited.timestamp)),
    )
