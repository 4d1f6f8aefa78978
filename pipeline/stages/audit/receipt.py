"""Whether an applied rule worked: repeats and violations per opportunity, before and after."""

from collections import Counter
from dataclasses import dataclass

from pipeline.agents.registry import AGENTS
from pipeline.instructions.survey import survey
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.bans import Ban, bans_in
from pipeline.stages.audit.sentences import RuleSentence, sentences_in
from pipeline.stages.propose.permissions import agent_of_settings
from pipeline.stages.propose.proposals import lesson_of
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Evidence, Observation, Proposal
from pipeline.text.literal import plural
from pipeline.text.shell import Words
from pipeline.text.stance import stance
from pipeline.text.words import overlap

ENOUGH_SESSIONS = 3
_CHART_SESSIONS = 20
_BARS = "·▃▅▇"
_PACKAGE_TOOLS = (("npm", "pnpm", "yarn", "bun"), ("pip", "uv", "poetry", "pipenv"))


@dataclass(frozen=True)
class Period:
    repeats: int
    """Turns in which the person said it."""
    violations: int
    """Calls that it forbids; for a lesson from a failing command, those failures."""
    by_session: tuple[int, ...]
    """Both together, for each opportunity, oldest first. An opportunity is a session in which its subject came up."""

    @property
    def opportunities(self) -> int:
        return len(self.by_session)

    def summary(self) -> str:
        counts = f"{plural(self.repeats, 'repeat')} and {plural(self.violations, 'violation')}"
        rate = f" ({sum(self.by_session) / self.opportunities:.2f} a session)" if self.by_session else ""
        return f"{counts} in {plural(self.opportunities, 'session')}{rate}"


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

    @property
    def enough(self) -> bool:
        return min(self.before.opportunities, self.after.opportunities) >= ENOUGH_SESSIONS

    def summary(self) -> str:
        counts = f"before: {self.before.summary()}; after: {self.after.summary()}"
        return counts if self.enough else f"too few sessions to compare ({counts})"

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
    return [
        _ban_receipt(p, activity) if p.kind.enforced else _rule_receipt(p, lesson_of(state, p), written, activity)
        for p in applied
    ]


def recognise(proposal: Proposal, written: list[RuleSentence]) -> RuleSentence | None:
    """The line that an applied rule has become, by its meaning, wherever it now stands."""
    own = stance(proposal.text)
    bans = set(bans_in(proposal.text))

    def likeness(sentence: RuleSentence) -> float:
        if proposal.text in (sentence.whole, sentence.text):
            return 2
        other = sentence.stance
        if not own.topic & other.topic or own.opposes(other) or own.banned & (other.wanted - own.wanted - other.banned):
            return 0
        if other.covers(own) or (bans and bans.intersection(bans_in(sentence.meaning))):
            return 1
        # Words may have been added or left out; with one swapped for another it is a different rule.
        return overlap(own.core, other.core) if own.core <= other.core or other.core <= own.core else 0

    scored = [(score, sentence) for sentence in written if (score := likeness(sentence)) > 0.5]
    best = max(scored, key=lambda pair: (pair[1].source.name == proposal.target, pair[0]), default=None)
    return best[1] if best else None


def _rule_receipt(
    proposal: Proposal, lesson: Observation | None, written: list[RuleSentence], activity: Activity
) -> Receipt:
    line = recognise(proposal, written)
    wordings = list(dict.fromkeys([proposal.text, *([line.meaning] if line else [])]))
    repeats = [cited for text in wordings for cited in activity.restatements(text)]
    repeats += [cited for cited in (lesson.evidence if lesson else ()) if cited.source == "user" and not cited.weak]
    if lesson and lesson.form == "failed-command":
        violations = list(lesson.evidence)
        # The command that fails, and those that the rule names in its place.
        named = [lesson.failing, *proposal.text.split("`")[1::2]]
        subjects = [_job(tuple(command.split())) for command in named if command.strip()[:1].isalpha()]
    else:
        violations = [use.cite() for text in wordings for use in activity.violations(text)]
        subjects = [words for text in wordings for ban in bans_in(text) for words in _subjects(ban)]
    chances = _running(activity, subjects) if subjects else activity.sessions_about(stance(proposal.text).core)
    agents = set(line.readers if line and line.readers else AGENTS)
    before, after = _periods(activity, proposal.decided, agents, chances, repeats, violations)
    return Receipt(
        proposal.id, line.whole if line else proposal.text, line.place if line else "", proposal.decided, before, after
    )


def _ban_receipt(proposal: Proposal, activity: Activity) -> Receipt:
    ban = Ban(tuple(proposal.text.split()))
    ran = [use.cite() for use in activity.uses([ban]) if use.call.status not in ("denied", "declined")]
    agent = agent_of_settings(proposal.target).name
    before, after = _periods(activity, proposal.decided, {agent}, _running(activity, _subjects(ban)), [], ran)
    return Receipt(proposal.id, f"Deny `{ban}`", proposal.target, proposal.decided, before, after)


def _subjects(ban: Ban) -> list[Words]:
    """The commands with which the agent could have broken a ban: `git push` for `git push --force`."""
    first = ban.words[0]
    if family := next((tools for tools in _PACKAGE_TOOLS if first in tools), None):
        return [(tool,) for tool in family]
    if first.startswith("-"):
        return []
    return [_job(ban.words) if len(ban.words) > 2 else (first,)]


def _job(words: Words) -> Words:
    """The program and its subcommand."""
    return words[:2] if words[1:] and not words[1].startswith("-") else words[:1]


def _running(activity: Activity, subjects: list[Words]) -> set[str]:
    return {session for words in subjects for session in activity.sessions_running(words)}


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
