"""Whether an applied rule worked: repeats and violations per opportunity, before and after."""

from collections import Counter
from dataclasses import dataclass, replace

from pipeline.agents.registry import AGENTS, having
from pipeline.instructions.sentences import RuleSentence, sentences_in
from pipeline.instructions.survey import survey
from pipeline.stages.audit.activity import Activity
from pipeline.stages.guards.certain import certain_check
from pipeline.stages.guards.library import GuardInForce, guards_in_force
from pipeline.stages.guards.lines import recognise
from pipeline.stages.guards.outcomes import Replay
from pipeline.stages.propose.proposals import lesson_of
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Evidence, Observation, Proposal
from pipeline.text.literal import plural
from pipeline.text.stance import stance

ENOUGH_SESSIONS = 3
_CHART_SESSIONS = 20
_BARS = "·▃▅▇"


@dataclass(frozen=True)
class Period:
    repeats: int
    """Turns in which the person said it."""
    violations: int
    """Lapses that its guard finds; for a lesson from a failing command, those failures."""
    by_session: tuple[int, ...]
    """Both together, for each opportunity, oldest first. An opportunity is a session in which its subject came up."""

    @property
    def opportunities(self) -> int:
        return len(self.by_session)

    def summary(self) -> str:
        counts = f"{plural(self.repeats, 'repeat')} and {plural(self.violations, 'violation')}"
        rate = f" ({sum(self.by_session) / self.opportunities:.2f} a session)" if self.by_session else ""
        return f"{counts} in {plural(self.opportunities, 'session')} on its subject{rate}"


@dataclass(frozen=True)
class Receipt:
    proposal: str
    rule: str
    """As it is worded now."""
    place: str
    """`file:line`, or a settings file; empty if the rule is no longer written anywhere."""
    applied: str
    before: Period
    after: Period
    enforced: str = ""
    """When its guard was enforced, and how it has fared since."""

    @property
    def enough(self) -> bool:
        return min(self.before.opportunities, self.after.opportunities) >= ENOUGH_SESSIONS

    def summary(self) -> str:
        counts = f"before: {self.before.summary()}; after: {self.after.summary()}"
        compared = counts if self.enough else f"too few sessions to compare ({counts})"
        return f"{compared}; {self.enforced}" if self.enforced else compared

    def chart(self) -> str:
        """A mark for each opportunity, a dot if all went well, and a bar where the rule was applied."""
        sides = (self.before.by_session[-_CHART_SESSIONS:], self.after.by_session[-_CHART_SESSIONS:])
        return "│".join("".join(_BARS[min(count, 3)] for count in side) for side in sides) if self.enough else ""


def receipts(base: KnowledgeBase, activity: Activity, proposals: list[Proposal] | None = None) -> list[Receipt]:
    """One for each rule that was applied, or for those among `proposals`."""
    state = base.state
    applied = [
        proposal
        for proposal in (state.proposals.values() if proposals is None else proposals)
        if proposal.state == "applied"
        and proposal.kind.writes_text
        and not proposal.kind.verbatim
        and proposal.text.strip()
    ]
    written = sentences_in(survey(base.project, state).files) if applied else []
    guards = guards_in_force(base, written) if applied else []
    return [
        _ban_receipt(p, activity)
        if p.kind.enforced
        else _rule_receipt(p, lesson_of(state, p), written, guards, activity)
        for p in applied
    ]


def _rule_receipt(
    proposal: Proposal,
    lesson: Observation | None,
    written: list[RuleSentence],
    guards: list[GuardInForce],
    activity: Activity,
) -> Receipt:
    line = recognise(proposal.text, written, proposal.target)
    wordings = list(dict.fromkeys([proposal.text, *([line.meaning] if line else [])]))
    repeats = [cited for text in wordings for cited in activity.restatements(text)]
    repeats += [cited for cited in (lesson.evidence if lesson else ()) if cited.source == "user" and not cited.weak]
    guard = next((own for own in guards if line in own.lines), None)
    check = guard.check if guard else certain_check(proposal.text)
    replay = activity.replayer.of(check, proposal.text) if check else Replay()
    chances = {case.session for case in replay.cases}
    violations = [case.cite() for case in replay.having("broken")]
    if lesson and lesson.form == "failed-command":
        violations = list(lesson.evidence)
        # The command that fails, and those that the rule names in its place.
        named = [lesson.failing, *proposal.text.split("`")[1::2]]
        chances |= _running(activity, [_job(command) for command in named if command.strip()[:1].isalpha()])
    elif check is None or (check.kind == "never" and not check.instead):  # nothing shows when it was kept
        chances |= activity.sessions_about(stance(proposal.text).core)
    agents = set(line.readers if line and line.readers else AGENTS)
    before, after = _periods(activity, proposal.decided, agents, chances, repeats, violations)
    text, place = (line.whole, line.place) if line else (proposal.text, "")
    receipt = Receipt(proposal.id, text, place, proposal.decided, before, after)
    if guard and guard.enforced:
        return replace(receipt, enforced=f"enforced on {guard.enforced[:10]}: {replay.since(guard.enforced).summary()}")
    return receipt


def _ban_receipt(proposal: Proposal, activity: Activity) -> Receipt:
    uses = activity.running(proposal.text)
    ran = [
        own.cite(call, call.command, "ai-executed") for own, call in uses if call.status not in ("denied", "declined")
    ]
    agents = {name for name in having("permissions") if proposal.target in AGENTS[name].permissions.files} or {*AGENTS}
    before, after = _periods(activity, proposal.decided, agents, _running(activity, [_job(proposal.text)]), [], ran)
    return Receipt(proposal.id, f"Deny `{proposal.text}`", proposal.target, proposal.decided, before, after)


def _job(command: str) -> str:
    """The program and its subcommand."""
    words = command.split()
    return " ".join(words[:2] if words[1:] and not words[1].startswith("-") else words[:1])


def _running(activity: Activity, commands: list[str]) -> set[str]:
    return {ran.transcript.source.session for command in commands for ran in activity.running(command)}


def _periods(
    activity: Activity,
    applied: str,
    agents: set[str],
    chances: set[str],
    repeats: list[Evidence],
    violations: list[Evidence],
) -> tuple[Period, Period]:
    """A session counts as after only if it started after, as that is when an agent reads its instructions."""
    said, broken = (Counter({c.event: c.session for c in quotes}.values()) for quotes in (repeats, violations))
    sides: tuple[list[str], list[str]] = ([], [])
    for key, source in activity.sessions.items():
        if source.agent in agents and (key in chances or said[key] or broken[key]):
            sides[source.started[:19] > applied[:19]].append(key)
    before, after = (
        Period(
            sum(said[key] for key in side),
            sum(broken[key] for key in side),
            tuple(said[key] + broken[key] for key in side),
        )
        for side in sides
    )
    return before, after
