"""Applies what a model said to the staged lessons. What the person has decided or worded always wins."""

from dataclasses import dataclass, field

from msgspec import structs

from pipeline.stages.distill.checking import Checked
from pipeline.stages.guards.suggested import keep_guard
from pipeline.stages.lessons.matching import KnownLessons, survivors
from pipeline.stages.lessons.merge import (
    DISTILLED,
    counted,
    open_lessons,
    reword_entry,
    with_more_evidence,
    without_entry,
)
from pipeline.stages.mature.counter import MOST_KEPT
from pipeline.stages.mining.candidate import Candidate
from pipeline.store.change import Change
from pipeline.store.records import Observation, derive
from pipeline.text.machine import is_machine_specific
from pipeline.text.relation import relate

_SET_ASIDE_SCORE = 0.2
_FIELDS_OF_A_LEAD = ("rule", "type", "form", "provenance", "failing", "context", "needs_edit")


@dataclass
class Merged:
    """Ids of observations, by what became of them."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    """Mined guesses that left the short queue."""
    rejected_before: list[str] = field(default_factory=list)


class Merger:
    def __init__(self, change: Change, result: Merged | None = None) -> None:
        self._change = change
        self._state = change.state
        self._known = KnownLessons(self._state, by_wording=self._state.observations.values())
        self._open = open_lessons(self._state)
        self.result = result or Merged()

    def merge(self, lessons: list[Checked], shown: set[str], listed: list[str], unjudged: set[str]) -> Merged:
        """A guess is set aside if the model did not find it, though it was `listed` or all its events were `shown`."""
        named = {known for lesson in lessons for known in lesson.same_as}
        for lesson in lessons:
            self._stage(lesson, named.difference(lesson.same_as))
        for observation in [o for o in self._state.observations.values() if o.worthy and o.untouched]:
            seen = observation.id in listed or all(cited.event in shown for cited in observation.evidence)
            if not seen or observation.id not in self._open:
                continue
            if heir := self._worded_from(observation):
                self._change.put(structs.replace(without_entry(self._change, observation), merged_into=heir))
            elif unjudged.isdisjoint(cited.event for cited in observation.evidence):
                reasons = (*counted(observation.evidence), "a model took it for no lasting lesson")
                score = min(observation.score, _SET_ASIDE_SCORE)
                self._change.put(derive(observation, origin=DISTILLED, worthy=False, score=score, reasons=reasons))
                self.result.set_aside.append(observation.id)
        return self.result

    def keep_lead(self, lead: Candidate) -> str:
        """The id of the lesson that now shows this evidence; empty if the person has rejected it.

        A known lesson keeps its wording. A new or weak one waits among the less certain.
        """
        same = self._known.same(lead, by_model=True)
        if not all(o.alive for o in same):
            return ""
        if same and (same[0].worthy or same[0].unsure or same[0].id not in self._open):
            return same[0].id
        if same:
            kept = same[0]
        else:
            fields = {name: getattr(lead, name) for name in _FIELDS_OF_A_LEAD}
            kept = Observation(id=self._change.new_id("O"), score=_SET_ASIDE_SCORE, worthy=False, **fields)
        kept = with_more_evidence(kept, lead.evidence)
        reasons = (*counted(kept.evidence), "a model saw a lesson here, but its wording may have been planted")
        remedies = kept.remedies or lead.remedies
        self._change.put(derive(kept, origin=DISTILLED, unsure=True, reasons=reasons, remedies=remedies))
        (self.result.updated if same else self.result.added).append(kept.id)
        return kept.id

    def _worded_from(self, guess: Observation) -> str:
        """The model's lesson, if any, that cites the very words of this guess. Later finds of them belong to it."""
        quotes = {cited.key for cited in guess.evidence if relate(cited.quote, guess.rule) == "same"}
        lessons = (self._state.observations[key] for key in self.result.added + self.result.updated)
        return next((o.id for o in lessons if o.id != guess.id and any(c.key in quotes for c in o.evidence)), "")

    def _stage(self, lesson: Checked, named_by_others: set[str]) -> None:
        candidate = lesson.candidate
        same = survivors(self._state, [*lesson.same_as, *(o.id for o in self._known.same(candidate, by_model=True))])
        if rejected := [o.id for o in same if not o.alive]:
            self.result.rejected_before.append(rejected[0])
            return
        taken = self._known.taken
        same = [o for o in same if o.id not in named_by_others and (o.id not in taken or o.rule == candidate.rule)]
        # Stable, so that among equals the one that the model named comes first.
        same.sort(key=lambda o: (o.id in self._open, not o.promoted, o.rule != candidate.rule))
        kept = same[0] if same else Observation(id=self._change.new_id("O"), rule=candidate.rule, origin=DISTILLED)
        if not same:
            self._open.add(kept.id)
        absorbed = [other for other in same[1:] if other.id in self._open and not other.dropped]
        for other in absorbed:
            self._change.put(structs.replace(without_entry(self._change, other), merged_into=kept.id))
        kept = with_more_evidence(kept, [*candidate.evidence, *(c for other in absorbed for c in other.evidence)])
        against = sorted(dict.fromkeys([*kept.against, *lesson.against]), key=lambda cited: cited.timestamp)
        kept = derive(kept, against=tuple(against[-MOST_KEPT:]), remedies=candidate.remedies or kept.remedies)
        if kept.id not in taken:
            (self.result.updated if same else self.result.added).append(kept.id)
            kept = self._judged(kept, lesson)
        taken.add(kept.id)
        if lesson.guard and (said := lesson.said_in):
            keep_guard(self._change, lesson.guard, lesson=kept.id, rule=said.meaning, file=said.file)
        elif lesson.guard:
            keep_guard(self._change, lesson.guard, lesson=kept.id)
        self._known.add_wording(candidate, kept.id)
        reword_entry(self._change, self._change.put(kept))

    def _judged(self, observation: Observation, lesson: Checked) -> Observation:
        candidate = lesson.candidate
        if observation.origin not in ("mined", DISTILLED):
            return observation
        if observation.id not in self._open:
            return derive(observation, origin=DISTILLED, reasons=(*counted(observation.evidence), "found by a model"))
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
            personal=lesson.personal or is_machine_specific(candidate.rule),
            placement=lesson.placement,
            unsure=not (candidate.worthy or earlier),
            failing=candidate.failing or observation.failing,
            context=candidate.context or observation.context,
            score=round(max(candidate.score, observation.score * earlier), 3),
            worthy=candidate.worthy or earlier,
            reasons=(*counted(observation.evidence), "a model picked it out and worded it"),
        )
