"""The person's verdicts teach the ranking: what resembles their rejections sinks, and what they accept rises."""

from collections import Counter
from dataclasses import replace

from pipeline.stages.mining.candidate import Candidate
from pipeline.store.journal import State
from pipeline.store.records import Observation
from pipeline.text.words import terms

_UNSEEN = 2
"""Imagined verdicts of no opinion on every trait, so that a single real one moves little."""
_RESEMBLES = "resembles lessons that you"
_PULL = 0.6
_NOTICED = 0.1
_STEP = 0.05
"""Without steps, each verdict would nudge every score, and the journal would get them all."""
_LEAVES_THE_QUEUE = -0.45


class Ranking:
    """A verdict never promotes another lesson."""

    def __init__(self, state: State) -> None:
        judged: Counter[str] = Counter()
        balance: Counter[str] = Counter()
        for observation in state.observations.values():
            if observation.verdict != "pending" and not observation.merged_into:
                for trait in (*_kinds(observation), *set(terms(observation.rule))):
                    judged[trait] += 1
                    balance[trait] += 1 if observation.verdict == "accepted" else -1
        self.likings = {trait: balance[trait] / (count + _UNSEEN) for trait, count in judged.items()}

    def applied(self, candidate: Candidate) -> Candidate:
        """The candidate with its score moved by past verdicts."""
        if not self.likings:
            return candidate
        liking = 0.3 * self._liking(_kinds(candidate)) + 0.7 * self._liking(set(terms(candidate.rule)))
        return _moved(candidate, round(liking / _STEP) * _STEP)

    def _liking(self, traits: set[str]) -> float:
        return sum(self.likings.get(trait, 0) for trait in sorted(traits)) / max(len(traits), 1)


def _kinds(lesson: Candidate | Observation) -> set[str]:
    """Its form, and why it was found. The first reason is only a count."""
    return {f"form: {lesson.form}", *(reason for reason in lesson.reasons[1:] if not reason.startswith(_RESEMBLES))}


def _moved(candidate: Candidate, liking: float) -> Candidate:
    room = candidate.score if liking < 0 else 1 - candidate.score
    reason = f"{_RESEMBLES} {'rejected' if liking < 0 else 'accepted'}"
    return replace(
        candidate,
        score=candidate.score + _PULL * liking * room,
        worthy=candidate.worthy and liking > _LEAVES_THE_QUEUE,
        reasons=(*candidate.reasons, reason) if abs(liking) >= _NOTICED else candidate.reasons,
    )
