"""The instincts of this project, and what the person's other projects say about them.

No text is copied: other projects are read from their journals' backups in the private folder, which `forget` and
every verdict already keep current. The global store is the promotions that the person accepted, in those journals.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from pipeline.errors import ForgeError, explain
from pipeline.extras.instincts.confidence import Confidence, confidence_of
from pipeline.extras.instincts.registry import KnownProject, identify, registered
from pipeline.extras.instincts.traits import domain_of, slug, trigger_of
from pipeline.stages.mature.conflicts import contested
from pipeline.stages.propose.proposals import lesson_of
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import identity
from pipeline.store.journal import State
from pipeline.store.log import Log
from pipeline.store.records import Observation, Proposal
from pipeline.store.replay import transactions_of
from pipeline.text.stance import StanceIndex

Scope = Literal["project", "global"]
BEHAVIOURS = ("heuristic", "constraint", "dead_end")
"""The kinds of lesson that say how to behave."""


@dataclass(frozen=True)
class Instinct:
    lesson: Observation
    rule: str
    trigger: str
    domain: str
    confidence: Confidence
    scope: Scope
    project: KnownProject

    @property
    def id(self) -> str:
        return slug(self.rule) or self.lesson.id.lower()


class ProjectLessons:
    """The lessons of one checkout that can be instincts."""

    def __init__(self, project: KnownProject, state: State, author: str, applied: Iterable[Proposal]) -> None:
        self.project = project
        self.state = state
        self._author = author
        self._applied = applied

    @cached_property
    def contested(self) -> set[str]:
        return set(contested(self.state))

    @cached_property
    def _last_session(self) -> str:
        return max((session.date for session in self.state.sessions.values()), default="")

    @cached_property
    def lessons(self) -> list[Observation]:
        """Those that say how to behave, can stand alone, and are more than a passing remark."""
        return [
            lesson
            for lesson in self.state.observations.values()
            if lesson.alive
            and not lesson.needs_edit
            and (lesson.type in BEHAVIOURS or lesson.id in self.promoted)
            and (lesson.worthy or lesson.promoted or lesson.trigger)
            and not ((entry := self.state.entry_of(lesson)) and entry.status == "refuted")
        ]

    @cached_property
    def ids(self) -> set[str]:
        return {lesson.id for lesson in self.lessons}

    @cached_property
    def promoted(self) -> set[str]:
        """Lessons whose promotion the person accepted."""
        promotions = (p for p in self._applied if p.prompted_by == "promotion" and p.state == "applied")
        personal = (p for p in promotions if os.path.isabs(os.path.expanduser(p.target)))  # it can be retargeted
        return {lesson.id for proposal in personal if (lesson := lesson_of(self.state, proposal))}

    def rule(self, lesson: Observation) -> str:
        entry = self.state.entry_of(lesson)
        return entry.rule if entry else lesson.rule

    def instinct(self, lesson: Observation, agreeing: list[str], *, is_global: bool) -> Instinct:
        confidence = confidence_of(
            lesson, self._author, contested=lesson.id in self.contested, last_session=self._last_session
        )
        scope: Scope = "global" if is_global else "project"
        traits = trigger_of(lesson), domain_of(lesson), confidence.with_agreement(agreeing)
        return Instinct(lesson, self.rule(lesson), *traits, scope, self.project)


class Library:
    """Loading reads the other projects, so do it off the keypress path; `instinct` is then cheap."""

    def __init__(self, base: KnowledgeBase) -> None:
        self._base = base
        self._project = identify(base.project)
        self._own: ProjectLessons | None = None
        self.others: list[ProjectLessons] = []
        self.problems: list[str] = []
        """Projects that could not be read, and why."""
        self._index: StanceIndex[tuple[ProjectLessons, Observation]] = StanceIndex()
        for folder, project in registered().items():
            if folder != base.private:
                try:
                    self.others.append(_read(folder, project, base.author, identity(folder / "journal.jsonl")))
                except (ForgeError, OSError) as error:
                    self.problems.append(f"Left out the project {project.name}: {explain(error)}")
        for other in self.others:
            for lesson in other.lessons:
                self._index.add(other.rule(lesson), (other, lesson))

    @property
    def own(self) -> ProjectLessons:
        """Follows the knowledge base as it changes."""
        state = self._base.state
        if self._own is None or self._own.state is not state:
            self._own = ProjectLessons(self._project, state, self._base.author, state.proposals.values())
        return self._own

    def instinct(self, lesson: Observation) -> Instinct:
        """Any lesson of this project, seen as an instinct. For an entry, pass the observation that it came from."""
        return self.everywhere(lesson)[0]

    def everywhere(self, lesson: Observation) -> list[Instinct]:
        """A lesson of this project, then the same lesson in each other project that learned it."""
        own = self.own
        alike = [(h, o) for h, o in self._index.repeating(own.rule(lesson)) if o.failing == lesson.failing]
        is_global = lesson.id in own.promoted or any(o.id in h.promoted for h, o in alike)
        # Two clones are one project, and an import that nobody accepted was not learned there.
        learned = [(h, o) for h, o in alike if h.project.id != own.project.id and (o.evidence or o.promoted)]
        copies = [(own, lesson), *{h.project.id: (h, o) for h, o in sorted(learned, key=lambda c: c[1].score)}.values()]
        return [
            holder.instinct(copy, [h.project.name for h, _ in copies if h is not holder], is_global=is_global)
            for holder, copy in copies
        ]

    def instincts(self, *, domain: str | None = None, scope: str | None = None, least: float = 0) -> list[Instinct]:
        """This project's instincts, then the global ones that came from elsewhere; surest first."""
        own = [self.instinct(lesson) for lesson in self.own.lessons]
        known: StanceIndex[str] = StanceIndex()
        for lesson in self.own.state.observations.values():
            if lesson.verdict == "rejected":
                known.add(lesson.rule, lesson.id)
        for instinct in own:
            known.add(instinct.rule, instinct.lesson.id)
        inherited = []
        for other in self.others:
            for lesson in other.lessons:
                if lesson.id in other.promoted and not known.repeating(other.rule(lesson)):
                    known.add(other.rule(lesson), lesson.id)
                    inherited.append(other.instinct(lesson, self._agreeing(other, lesson), is_global=True))
        ordered = [i for group in (own, inherited) for i in sorted(group, key=lambda i: -i.confidence.value)]
        return [
            instinct
            for instinct in ordered
            if domain in (None, instinct.domain)
            and scope in (None, instinct.scope)
            and instinct.confidence.value >= least
        ]

    def alike(self, rule: str) -> list[tuple[ProjectLessons, Observation]]:
        """The lessons of other projects that say the same. A clone of this project is not another."""
        return [(h, o) for h, o in self._index.repeating(rule) if h.project.id != self._project.id]

    def is_opposed(self, rule: str) -> bool:
        return bool(self._index.opposing(rule))

    def rejected_as_habit(self, rule: str) -> bool:
        return bool(self._rejected_habits.repeating(rule))

    @cached_property
    def _rejected_habits(self) -> StanceIndex[str]:
        index: StanceIndex[str] = StanceIndex()
        for other in self.others:
            for lesson in other.state.observations.values():
                if lesson.also_in and (lesson.verdict, lesson.verdict_by) == ("rejected", self._base.author):
                    index.add(lesson.rule, lesson.id)
        return index

    def is_own(self, instinct: Instinct) -> bool:
        return instinct.project is self._project

    def _agreeing(self, holder: ProjectLessons, lesson: Observation) -> list[str]:
        alike = self._index.repeating(holder.rule(lesson))
        return list({h.project.id: h.project.name for h, _ in alike if h.project.id != holder.project.id}.values())


@lru_cache(maxsize=128)
def _read(folder: Path, project: KnownProject, author: str, version: object) -> ProjectLessons:
    """Read again only for a new `version` of the journal."""
    backup = folder / "journal.jsonl"
    state = State()
    applied: set[str] = set()
    for transaction in transactions_of(Log(backup, backup)):
        state.replay(transaction)
        if transaction.action == "apply" and transaction.by == author:  # a journal can arrive by clone
            applied.update(record.id for record in transaction.put)
    return ProjectLessons(project, state, author, [p for p in state.proposals.values() if p.id in applied])
