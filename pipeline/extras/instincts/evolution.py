"""Drafts skills and agents from related instincts, and commands from repeated workflows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from pipeline.agents.registry import AGENTS
from pipeline.extras.instincts.library import Instinct, Library
from pipeline.extras.instincts.traits import GENERAL, domain_trigger
from pipeline.extras.instincts.workflows import Workflow, find_workflows
from pipeline.instructions.loading import agents_in_use, read_instructions
from pipeline.stages.harvest.history import History
from pipeline.stages.propose.proposals import new_proposal
from pipeline.store.base import KnowledgeBase
from pipeline.store.proposal_kinds import Verbatim
from pipeline.store.records import Proposal
from pipeline.store.views.yaml_syntax import scalar
from pipeline.text.literal import code_span, markdown_literal, plural

Kind = Literal["skill", "command", "agent"]
KINDS: tuple[Kind, ...] = ("skill", "command", "agent")
LEAST_CONFIDENCE = 0.5
LEAST_FOR_SKILL = 2
LEAST_FOR_AGENT = 3
AGENT_CONFIDENCE = 0.75
MOST_WORKFLOWS = 3
_TARGETS = {
    (kind, name): place
    for kind in KINDS
    for name, agent in AGENTS.items()
    for own, place in agent.definitions
    if own == kind
}


@dataclass(frozen=True)
class Draft:
    kind: Kind
    name: str
    target: str
    text: str
    """A whole file, or the rules to add to one that is there."""
    reason: str
    sources: tuple[str, ...]
    """The ids of the lessons or sessions behind it."""


def find_drafts(base: KnowledgeBase, library: Library, kinds: tuple[Kind, ...] = KINDS) -> list[Draft]:
    """What could be drafted now, from this project's own lessons. What the person has decided on is left out."""
    decided: defaultdict[str, set[str]] = defaultdict(set)
    for proposal in base.state.proposals.values():
        if proposal.prompted_by == "evolve" and proposal.state != "pending":
            decided[proposal.target].update(proposal.sources)
    by_domain: defaultdict[str, list[Instinct]] = defaultdict(list)
    for instinct in map(library.instinct, library.own.lessons):
        lesson = instinct.lesson
        shareable = not lesson.personal and lesson.id not in library.own.contested and instinct.domain != GENERAL
        # A request that merely recurs, such as "rebase onto main", is no standing rule until something closes it.
        standing = lesson.promoted or lesson.form != "repeated"
        if shareable and standing and instinct.confidence.value >= LEAST_CONFIDENCE:
            by_domain[instinct.domain].append(instinct)
    workflows = find_workflows(History(base.ledger.batches()))[:MOST_WORKFLOWS] if "command" in kinds else []
    drafts: list[Draft] = []
    for (kind, agent), place in _TARGETS.items():
        if kind not in kinds or agent not in agents_in_use(base.state):
            continue
        if kind == "command":
            made = [_command(place, workflow) for workflow in workflows]
            drafts += [d for d in made if d.target not in decided and not (base.project.root / d.target).exists()]
        else:
            drafts += _rule_drafts(base, kind, place, by_domain, decided)
    return list({draft.target: draft for draft in reversed(drafts)}.values())[::-1]


def propose_drafts(base: KnowledgeBase, drafts: list[Draft]) -> list[Proposal]:
    """One pending proposal for each draft; it takes the place of an earlier draft of that file. No file is written."""
    proposals = []
    with base.change("evolve", undoable=True) as change:
        pending = {
            p.target: p for p in change.state.proposals.values() if p.prompted_by == "evolve" and p.state == "pending"
        }
        for draft in drafts:
            known = pending.get(draft.target)
            if known and (known.pinned or known.text == draft.text):
                proposals.append(known)
                continue
            if known:
                change.drop(known)
            fields = {"target": draft.target, "text": draft.text, "reason": draft.reason, "sources": draft.sources}
            proposals.append(new_proposal(change, kind=Verbatim(), prompted_by="evolve", subject=draft.kind, **fields))
        change.label = f"Drafted {', '.join(proposal.id for proposal in proposals)}"
    return proposals


def _rule_drafts(
    base: KnowledgeBase, kind: Kind, place: str, by_domain: dict[str, list[Instinct]], decided: dict[str, set[str]]
) -> Iterator[Draft]:
    for domain, related in sorted(by_domain.items()):
        name = _file_name(domain, "practices" if kind == "skill" else "reviewer")
        target = place.format(name)
        file = read_instructions(base.project.root / target)
        fresh = [i for i in related if i.lesson.id not in decided.get(target, ())]
        fresh = [i for i in fresh if not (file and _inert(markdown_literal(i.rule)) in file.text)]
        if len(fresh) < (1 if file else LEAST_FOR_SKILL if kind == "skill" else LEAST_FOR_AGENT):
            continue
        mean = fmean(instinct.confidence.value for instinct in fresh)
        if kind == "agent" and round(mean, 3) < AGENT_CONFIDENCE:
            continue
        lines = ([] if file else _opening(kind, name, domain)) + [_bullet(instinct) for instinct in fresh]
        reason = f"From {plural(len(fresh), f'{domain} lesson')}, mean confidence {mean:.2f}."
        yield Draft(kind, name, target, _text(lines), reason, tuple(instinct.lesson.id for instinct in fresh))


def _opening(kind: Kind, name: str, domain: str) -> list[str]:
    when, title = domain_trigger(domain), markdown_literal(domain.capitalize())
    if kind == "skill":
        description = f"This project's {domain} rules. Use {when}."
        return [*_front_matter(name, description), f"# {title} practices", "", "Follow these rules.", ""]
    description = f"Checks finished work against this project's {domain} rules. Use {when}."
    task = (
        "Check the work that you are given against each rule. Report every breach with its place, and change nothing."
    )
    return [*_front_matter(name, description, "tools: Read, Grep, Glob"), task, ""]


def _bullet(instinct: Instinct) -> str:
    """A trigger that the rule does not state itself goes with it."""
    given = instinct.lesson.trigger
    unstated = given and given.lower() not in instinct.rule.lower() and given != domain_trigger(instinct.domain)
    return "- " + markdown_literal(f"{instinct.rule} ({given})" if unstated else instinct.rule)


def _command(place: str, workflow: Workflow) -> Draft:
    name = _file_name(*(step.rpartition(" ")[2] for step in workflow.names))
    lines = [
        *_front_matter(name, f"Run {', then '.join(workflow.names)}.", "disable-model-invocation: true"),
        "Run these in order, filling in each … from the work in hand. Stop and report if one fails.",
        "",
        *(f"{number}. {code_span(command)}" for number, command in enumerate(workflow.commands, 1)),
    ]
    reason = f"The agent ran these steps in this order in {len(workflow.sessions)} sessions."
    return Draft("command", name, place.format(name), _text(lines), reason, workflow.sessions)


def _front_matter(name: str, description: str, *more: str) -> list[str]:
    return ["---", f"name: {name}", f"description: {scalar(description)}", *more, "---", ""]


def _file_name(*parts: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", " ".join(parts).lower()))[:60].strip("-") or "workflow"


def _text(lines: list[str]) -> str:
    return _inert("\n".join(lines)) + "\n"


def _inert(text: str) -> str:
    """Claude Code runs !`command` when it loads a skill or command."""
    return text.replace("!`", "! `").replace("```!", "``` !")
