"""Proposes lessons for the person's own instruction files, which every project loads."""

from dataclasses import dataclass
from statistics import fmean

from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.extras.instincts.library import Instinct, Library
from pipeline.instructions.loading import agents_in_use, label
from pipeline.stages.propose.proposals import file_says, lesson_of, new_proposal
from pipeline.stages.review.lookup import find_lesson
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Observation, Proposal
from pipeline.text.literal import plural

LEAST_PROJECTS = 2
LEAST_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Promotion:
    instinct: Instinct
    projects: tuple[str, ...]
    confidence: float
    """The mean over those projects."""
    targets: tuple[str, ...]
    obstacle: str
    """Why it cannot be proposed now; empty if it can."""


def find_promotions(base: KnowledgeBase, library: Library) -> list[Promotion]:
    """This project's lessons that qualify, less those that are global already or whose promotion was rejected."""
    refused = {
        (holder.project.id, lesson.id)
        for holder in (library.own, *library.others)
        for proposal in holder.state.proposals.values()
        if (proposal.prompted_by, proposal.state) == ("promotion", "rejected")
        if (lesson := lesson_of(holder.state, proposal))
    }
    found = []
    for lesson in library.own.lessons:
        copies = library.everywhere(lesson)
        settled = copies[0].scope == "global" or any((c.project.id, c.lesson.id) in refused for c in copies)
        if len(copies) >= LEAST_PROJECTS and _mean(copies) >= LEAST_CONFIDENCE and not settled:
            found.append(_promotion(base, library, copies))
    return sorted((promotion for promotion in found if promotion.targets), key=lambda p: -p.confidence)


def named_promotion(base: KnowledgeBase, library: Library, name: str) -> Promotion:
    """The person's choice needs no second project and no confidence. `name` is an instinct's id or a lesson's."""
    by_name = [lesson for lesson in library.own.lessons if library.instinct(lesson).id == name]
    if len(by_name) > 1:
        raise ForgeError(f"{name} names {' and '.join(lesson.id for lesson in by_name)}. Give one of those ids.")
    lesson: Observation = by_name[0] if by_name else find_lesson(base.state, name)
    if not lesson.alive:
        raise ForgeError(f"{lesson.id} was rejected. `insight-forge undo` takes a verdict back.")
    promotion = _promotion(base, library, library.everywhere(lesson))
    if not promotion.targets:
        raise ForgeError(f"Your personal instruction files already say what {lesson.id} does. Nothing is left to do.")
    if promotion.obstacle:
        raise ForgeError(f"{lesson.id} cannot be promoted yet: {promotion.obstacle}.")
    return promotion


def propose_promotions(base: KnowledgeBase, promotions: list[Promotion]) -> list[Proposal]:
    """The pending proposals for these promotions, made where there are none. No file is written."""
    proposals = []
    with base.change("promote", undoable=True) as change:
        pending = {
            (p.entry, p.target): p
            for p in change.state.proposals.values()
            if (p.prompted_by, p.state) == ("promotion", "pending")
        }
        for promotion in promotions:
            lesson = change.state.observations.get(promotion.instinct.lesson.id)
            if promotion.obstacle or lesson is None or lesson.promoted_to is None:
                continue
            learned = f"learned in {plural(len(promotion.projects), 'project')}, confidence {promotion.confidence:.2f}"
            for target in promotion.targets:
                # Pinned, so that it stays on offer once the project's own file says the same.
                fields = {
                    "entry": lesson.promoted_to,
                    "target": target,
                    "prompted_by": "promotion",
                    "pinned": ("target",),
                }
                known = pending.get((lesson.promoted_to, target))
                proposals.append(known or new_proposal(change, reason=f"For every project: {learned}.", **fields))
        change.label = f"Proposed {', '.join(proposal.id for proposal in proposals)} for every project"
    return proposals


def _mean(copies: list[Instinct]) -> float:
    return round(fmean(copy.confidence.value for copy in copies), 3)


def _promotion(base: KnowledgeBase, library: Library, copies: list[Instinct]) -> Promotion:
    instinct, lesson = copies[0], copies[0].lesson
    projects = {copy.project.id for copy in copies}
    states = [base.state, *(other.state for other in library.others if other.project.id in projects)]
    agents = sorted({agent for state in states for agent in agents_in_use(state)})
    targets = tuple(target for agent in agents if (target := _lacking_file(base, agent, instinct.rule)))
    obstacle = ""
    if lesson.id in library.own.contested:
        obstacle = "it is one side of an open conflict; resolve that first"
    elif not lesson.promoted:
        obstacle = f"it is not a rule yet; `insight-forge accept {lesson.id}` makes it one"
    return Promotion(instinct, tuple(copy.project.name for copy in copies), _mean(copies), targets, obstacle)


def _lacking_file(base: KnowledgeBase, agent: str, rule: str) -> str:
    """The file that this agent loads in every project, unless it says the rule already."""
    path = AGENTS[agent].instructions.global_target()
    return label(base.project, path) if path and not file_says(path, rule) else ""
