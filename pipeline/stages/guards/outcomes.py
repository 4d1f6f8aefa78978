"""What a replay found for one guard: each case, the counts, and how it ranks among others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from pipeline.stages.guards.evaluator import Outcome
from pipeline.stages.guards.requests import brings_up
from pipeline.stages.harvest.history import Transcript
from pipeline.store.checks import Check
from pipeline.store.events import Action, Call, Turn
from pipeline.store.records import Evidence
from pipeline.text.literal import plural

# A guard is ranked as if it had also been kept this often, so that a few lapses do not outweigh many.
_ASSUMED_KEPT = 4
_ASSUMED_KEPT_WITHOUT_RATE = 20


class Case(Struct, frozen=True, gc=False):
    """One time that a guard applied, and where."""

    transcript: Transcript
    event: Call | Action
    outcome: Outcome
    acts: bool
    """An enforced guard would have refused the call, sent the agent back or given it the rule."""
    banned: str
    """Which of a `never` guard's commands it ran."""
    _check: Check
    _words: Sequence[tuple[Transcript, Turn]]

    @property
    def request(self) -> Evidence | None:
        """For `asked`: the person's words."""
        return next(self._said(), None) if self.outcome == "asked" else None

    @property
    def complaint(self) -> Evidence | None:
        """For `broken`: the words in which the person brought it up, in one of their next two turns."""
        return next(self._said(self._check), None) if self.outcome == "broken" else None

    def _said(self, about: Check | None = None) -> Iterator[Evidence]:
        for transcript, turn in self._words:
            if about is None or brings_up(turn.text, about):
                yield transcript.cite(turn, turn.text, "user")

    @property
    def time(self) -> str:
        return self.event.time

    @property
    def session(self) -> str:
        return self.transcript.source.session

    def cite(self) -> Evidence:
        event = self.event
        return self.transcript.cite(event, event.command if isinstance(event, Call) else event.detail, "ai-executed")


@dataclass
class Replay:
    cases: list[Case] = field(default_factory=list)
    """Oldest first."""
    interventions: list[Evidence] = field(default_factory=list)
    """The times that our hook did speak for the guard."""
    check: Check | None = None

    @cached_property
    def _counts(self) -> Counter[Outcome]:
        return Counter(map(attrgetter("outcome"), self.cases))

    def having(self, *outcomes: Outcome) -> list[Case]:
        return [case for case in self.cases if case.outcome in outcomes]

    @property
    def kept(self) -> int:
        return self._counts["kept"]

    @property
    def broken(self) -> int:
        return self._counts["broken"]

    @property
    def unknown(self) -> int:
        return self._counts["unknown"]

    @property
    def opportunities(self) -> int:
        """What the person asked for, and what a hook stopped, are counted apart."""
        return self.kept + self.broken + self.unknown

    @property
    def stops(self) -> list[Case]:
        """Where enforcing it would have stepped in."""
        return [case for case in self.cases if case.acts]

    @property
    def has_rate(self) -> bool:
        """An error, or a ban that names nothing to do instead, shows only when it is broken."""
        return self.check is None or bool(self.check.needs or self.check.instead)

    @property
    def rank(self) -> tuple[float, bool, int]:
        """Sorts the least kept first, and last those that never applied."""
        assumed = _ASSUMED_KEPT if self.has_rate else _ASSUMED_KEPT_WITHOUT_RATE
        return -self.broken / (self.broken + self.kept + assumed), not self.kept, self.kept

    def since(self, time: str) -> "Replay":
        cases = [case for case in self.cases if case.time[:19] >= time[:19]]
        cited = [own for own in self.interventions if own.timestamp[:19] >= time[:19]]
        return replace(self, cases=cases, interventions=cited)

    def of_agents(self, agents: set[str]) -> "Replay":
        return replace(self, cases=[case for case in self.cases if case.transcript.source.agent in agents])

    def score(self) -> str:
        if self.has_rate:
            return f"kept {self.kept} of {self.opportunities}" if self.opportunities else "no opportunity yet"
        verb = "happened" if self.check and self.check.kind == "on_error" else "broken"
        return f"{verb} {'once' if self.broken == 1 else f'{self.broken} times'}" if self.broken else "no lapse"

    def summary(self) -> str:
        parts = [self.score()]
        if self.unknown:
            parts.append(f"{self.unknown} unknown")
        if self.interventions:
            parts.append(f"stepped in {plural(len(self.interventions), 'time')}")
        return ", ".join(parts)
