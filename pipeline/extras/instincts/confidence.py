"""How sure we are of a lesson, from 0.3 to 0.9, as a sum that the person can check. It approves nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline import clock
from pipeline.store.records import Observation
from pipeline.text.literal import plural

LOWEST, HIGHEST = 30, 90
_FOR_SESSIONS = (0, 0, 15, 25, 30)
_DECAY_DAYS = 30
_MOST_LOST = 30


class Reason(NamedTuple):
    points: int
    """Hundredths, added to the lowest confidence."""
    why: str

    def __str__(self) -> str:
        return f"{self.points / 100:+.2f} {self.why}"


@dataclass(frozen=True)
class Confidence:
    reasons: tuple[Reason, ...]

    @property
    def value(self) -> float:
        # Capped before subtracting, or evidence against a well-supported lesson would have no effect.
        gained = min(HIGHEST, LOWEST + sum(reason.points for reason in self.reasons if reason.points > 0))
        return max(LOWEST, gained + sum(reason.points for reason in self.reasons if reason.points < 0)) / 100

    @property
    def label(self) -> str:
        names = ((0.9, "near-certain"), (0.7, "strong"), (0.5, "moderate"))
        return next((name for least, name in names if self.value >= least), "tentative")

    def with_agreement(self, projects: Sequence[str]) -> "Confidence":
        """`projects` names the others that learned the same."""
        agreed = Reason(15, f"also learned in {', '.join(projects)}")
        return Confidence((*self.reasons, agreed)) if projects else self


def confidence_of(lesson: Observation, author: str, *, contested: bool, last_session: str) -> Confidence:
    """From one project's evidence. That the agent merely obeyed a rule raises nothing."""
    return Confidence((*_support(lesson, author), *_doubts(lesson, contested, last_session)))


def firm_sessions(lesson: Observation) -> int:
    """Sessions in which the person said it or a command showed it; the agent's word and scripted runs don't count."""
    return len({cited.session for cited in lesson.evidence if not cited.weak and cited.source != "ai-suggested"})


def _support(lesson: Observation, author: str) -> Iterator[Reason]:
    if any(cited.source in ("user", "user-revised") and not cited.weak for cited in lesson.evidence):
        yield Reason(20, "you said it")
    elif lesson.remedies:
        yield Reason(20, "a remedy was seen to work")
    if (sessions := firm_sessions(lesson)) > 1:
        yield Reason(_FOR_SESSIONS[min(sessions, len(_FOR_SESSIONS) - 1)], f"seen in {sessions} sessions")
    if lesson.verdict == "accepted" and lesson.verdict_by == author:
        yield Reason(25, "you accepted it")
    elif lesson.crystallized_via and lesson.evidence:
        yield Reason(5, "confirmed as a rule")


def _doubts(lesson: Observation, contested: bool, last_session: str) -> Iterator[Reason]:
    if contested:
        yield Reason(-20, "one side of an open conflict")
    against = {cited.event: cited for cited in lesson.all_against}.values()
    if against:
        last = max((cited.timestamp for cited in lesson.evidence), default=lesson.timestamp)
        lost = sum(10 if cited.timestamp > last else 5 for cited in against)
        yield Reason(-min(lost, _MOST_LOST), f"contradicted {plural(len(against), 'time')}")
    quiet = clock.days_since(max(lesson.last_referenced, lesson.kept_on))
    # Nobody needs to repeat a rule that the agent already loads.
    if quiet >= _DECAY_DAYS and not lesson.covered_by:
        # While the project lies idle, the lesson has no chance to come up, so all of that time counts as one period.
        periods = min(quiet, max(0, quiet - clock.days_since(last_session)) + _DECAY_DAYS) // _DECAY_DAYS
        yield Reason(-min(5 * periods, _MOST_LOST), f"not seen for {quiet} days")
