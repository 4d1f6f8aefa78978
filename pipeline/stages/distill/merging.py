"""Stages checked lessons, merged with what is there. What the person has decided or worded always wins."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import structs

from pipeline.stages.distill.checking import Checked, counted
from pipeline.stages.lessons.merge import (
    DISTILLED,
    QuoteIndex,
    index_wording,
    survivor,
    with_more_evidence,
)
from pipeline.stages.mature.counter import MOST_KEPT
from pipeline.stages.mining.candidate import Candidate
from pipeline.store.change import Change
from pipeline.store.records import Observation, derive
from pipeline.text.machine import is_machine_specific
from pipeline.text.relation import relate
from pipeline.text.stance import StanceIndex

_SET_ASIDE_SCORE = 0.2


@dataclass
class Merged:
    """Ids of observations, by what became of them."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    """Mined guesses that left the short queue."""
    rejected_before: list[str] = field(default_factory=list)


class Merger:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._state = change.state
        self._quotes = QuoteIndex(self._state.observations.values())
        self._wordings: StanceIndex[str] = StanceIndex()
        for observation in self._state.observations.values():
            index_wording(self._wordings, observation)
        self._decided_entries = {p.entry for p in self._state.proposals.values() if p.state != "pending" or p.pinned}
        self._taken: set[str] = set()
        self.result = Merged()

    def merge(self, lessons: list[Checked], not_lessons: Iterable[str]) -> Merged:
        named = {known for lesson in lessons for known in lesson.same_as}
        for lesson in lessons:
            self._stage(lesson, named.difference(lesson.same_as))
        for observation in self._current(not_lessons):
            if observation.untouched and observation.worthy and self._is_open(observation):
                reasons = (*counted(observation.evidence), "a model took it for no lasting lesson")
                score = min(observation.score, _SET_ASIDE_SCORE)
                self._change.put(derive(observation, origin=DISTILLED, worthy=False, score=score, reasons=reasons))
                self.result.set_aside.append(observation.id)
        return self.result

    def _stage(self, lesson: Checked, named_by_others: set[str]) -> None:
        candidate = lesson.candidate
        if rejected := self._rejected(lesson):
            self.result.rejected_before.append(rejected.id)
            return
        same = [o for o in self._same(lesson) if o.alive and o.id not in named_by_others]
        # Stable, so that among equals the one that the model named comes first.
        same.sort(key=lambda o: (self._is_open(o), not o.promoted))
        kept = same[0] if same else Observation(id=self._change.new_id("O"), rule=candidate.rule, origin=DISTILLED)
        absorbed = [other for other in same[1:] if self._is_open(other) and not other.dropped]
        for other in absorbed:
            self._absorb(other, kept)
        kept = with_more_evidence(kept, [*candidate.evidence, *(c for other in absorbed for c in other.evidence)])
        against = sorted(dict.fromkeys([*kept.against, *lesson.against]), key=lambda cited: cited.timestamp)
        kept = derive(kept, against=tuple(against[-MOST_KEPT:]), remedies=candidate.remedies or kept.remedies)
        if kept.id not in self._taken:
            (self.result.updated if same else self.result.added).append(kept.id)
            kept = self._judged(kept, candidate)
        self._taken.add(kept.id)
        self._wordings.add(candidate.rule, self._change.put(kept).id)

    def _judged(self, observation: Observation, candidate: Candidate) -> Observation:
        if observation.origin not in ("mined", DISTILLED):
            return observation
        if not self._is_open(observation):
            return derive(observation, origin=DISTILLED, reasons=counted(observation.evidence))
        if entry := self._state.entries.get(observation.promoted_to or ""):
            self._change.put(derive(entry, rule=candidate.rule))
        # A later packet shows only what is new, which may look thin beside what made the lesson worthy.
        earlier = observation.origin == DISTILLED and observation.worthy
        return derive(
            observation,
            origin=DISTILLED,
            rule=candidate.rule,
            type=observation.type if observation.promoted else candidate.type,
            form=candidate.form,
            provenance="user" if observation.provenance == "user" else candidate.provenance,
            needs_edit=False,
            personal=is_machine_specific(candidate.rule),
            failing=candidate.failing or observation.failing,
            context=candidate.context or observation.context,
            score=round(max(candidate.score, observation.score * earlier), 3),
            worthy=candidate.worthy or earlier,
            reasons=(*counted(observation.evidence), "worded by a model"),
        )

    def _is_open(self, observation: Observation) -> bool:
        """The person has neither worded it nor acted on its wording."""
        entry = self._state.entries.get(observation.promoted_to or "")
        if entry and (entry.pinned or entry.id in self._decided_entries):
            return False
        ours = observation.origin in ("mined", DISTILLED)
        return ours and observation.verdict == "pending" and "rule" not in observation.pinned

    def _current(self, ids: Iterable[str]) -> list[Observation]:
        found = (survivor(self._state, self._state.observations[i]) for i in ids if i in self._state.observations)
        return list({observation.id: observation for observation in found}.values())

    def _same(self, lesson: Checked) -> list[Observation]:
        candidate = lesson.candidate
        sharing = [
            observation.id
            for observation, count in self._quotes.shared(self._state, candidate.evidence)
            # One sentence can carry two lessons, so a judged lesson must share most of the new one's quotes too.
            if 2 * count >= max(len(observation.evidence), 0 if observation.untouched else len(candidate.evidence))
            and relate(observation.rule, candidate.rule) != "opposes"
        ]
        alike = self._current(self._wordings.repeating(candidate.rule))
        same_words = [o for o in alike if o.rule == candidate.rule]
        others = self._current([*lesson.same_as, *(o.id for o in alike), *sharing])
        return same_words + [o for o in others if o not in same_words and o.id not in self._taken]

    def _rejected(self, lesson: Checked) -> Observation | None:
        candidate = lesson.candidate
        ids = [*lesson.same_as, *self._wordings.repeating(candidate.rule)]
        ids += [
            observation.id
            for observation, count in self._quotes.shared(self._state, candidate.evidence)
            if 2 * count >= min(len(observation.evidence), len(candidate.evidence))
        ]
        echoes = [self._wordings.repeating(cited.quote) for cited in candidate.evidence if cited.source == "user"]
        ids += [i for i in {i for echo in echoes for i in echo} if 2 * sum(i in echo for echo in echoes) >= len(echoes)]
        if candidate.failing:
            ids += [o.id for o in self._state.observations.values() if o.failing == candidate.failing]
        return next((observation for observation in self._current(ids) if not observation.alive), None)

    def _absorb(self, other: Observation, kept: Observation) -> None:
        if entry := self._state.entries.get(other.promoted_to or ""):
            self._change.drop(entry)
        self._change.put(structs.replace(other, merged_into=kept.id, promoted_to=None, crystallized_via=None))
