"""The four closure signals. Nothing else crystallizes an observation."""

from bisect import bisect_right
from typing import NamedTuple

from pipeline.stages.harvest.history import History
from pipeline.stages.mature.artifacts import Artifacts
from pipeline.stages.mining.cues import STANDING, Weight, weigh
from pipeline.stages.mining.model import is_question
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.records import Evidence, Observation, Signal
from pipeline.text.literal import plural

QUIET_SESSIONS = 5
AWAITS_SESSIONS = "Needs restating, or "
"""Opens the note of a lesson that sessions without a word of it can crystallize."""


class Closure(NamedTuple):
    signal: Signal | None
    note: str
    """Why the signal fired, or what is missing."""


def attended_sessions(history: History) -> dict[str, str]:
    """When each session began in which the person typed something."""
    return {
        key: own[0].source.started
        for key, own in history.sessions.items()
        if any(not turn.weak for transcript in own for turn in transcript.turns)
    }


class Signals:
    def __init__(self, attended: dict[str, str], rules: Rulebook, artifacts: Artifacts) -> None:
        self._rules = rules
        self._artifacts = artifacts
        self._session_starts = sorted(attended.values())

    def check(self, observation: Observation) -> Closure:
        if not observation.worthy or observation.needs_edit:
            return Closure(None, "Too weak or unclear; only your accept confirms it.")
        if observation.form == "failed-command":
            return self._empirical(observation)
        if any(cited.source == "user-revised" for cited in observation.evidence):
            return Closure("verbal-affirmation", "You endorsed this statement.")
        said = [(cited, self._weight(cited)) for cited in observation.evidence if cited.source == "user"]
        # Of a model's lesson, the model has judged what each checked quote means. The count is still ours.
        judged = observation.origin == "distilled"
        if observation.form == "repeated" and not judged:  # a request is not a rule for being made often
            said = [(cited, weight) for cited, weight in said if weight.reasons or weight.value >= STANDING]
        as_rule = [cited for cited, weight in said if weight.rule_like or (judged and not cited.weak)]
        sessions = {cited.session for cited in as_rule}
        if len(sessions) >= (2 if any(weight.stated for _, weight in said) else 3):
            return Closure("verbal-affirmation", f"You stated it as a rule in {len(sessions)} sessions.")
        if as_rule and (artifact := self._artifacts.depending_on(observation.rule)):
            return Closure("artifact-commitment", f"{artifact} depends on it.")
        if any(weight.explicit and weight.stated for _, weight in said):
            return self._abandonment(observation)
        return Closure(None, "It takes your accept, or saying it as a rule twice.")

    def _weight(self, cited: Evidence) -> Weight:
        if cited.weak or is_question(cited.quote) or self._rules.says("tentative", cited.quote):
            return Weight(0)
        return weigh(cited.quote, self._rules)

    def _empirical(self, observation: Observation) -> Closure:
        if observation.outdated:
            return Closure(None, "The command has worked since it last failed.")
        if len(observation.sessions) < 2:
            return Closure(None, "The failure has not recurred in another session.")
        if len({cited.session for cited in observation.remedies}) < 2:
            return Closure(None, "No remedy has been seen to work in two sessions.")
        if len(observation.against) >= len(observation.sessions):
            return Closure(None, "The same command has worked as often as it failed.")
        return Closure(
            "empirical-resolution", f"It failed in {len(observation.sessions)} sessions, and a remedy worked."
        )

    def _abandonment(self, observation: Observation) -> Closure:
        last = observation.evidence[-1].timestamp
        if any(cited.timestamp > last for cited in observation.against):
            return Closure(None, "You have since said otherwise.")
        quiet = len(self._session_starts) - bisect_right(self._session_starts, last)
        if quiet >= QUIET_SESSIONS:
            return Closure("topic-abandonment", f"It stood unopposed for {QUIET_SESSIONS} sessions.")
        return Closure(None, f"{AWAITS_SESSIONS}{plural(QUIET_SESSIONS - quiet, 'more session')} unopposed.")
