"""Which proposals should exist."""

import os
from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import Any

from pipeline import clock
from pipeline.instructions.judged import judged_instructions
from pipeline.instructions.loading import (
    agents_in_use,
    file_identity,
    loaded_files,
    read_instructions,
)
from pipeline.stages.mature.conflicts import contested
from pipeline.stages.propose.targets import default_targets, habit_targets
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.judgements import Placement, WrittenLine
from pipeline.store.proposal_kinds import Addition, AnyKind, Sharpening
from pipeline.store.records import Entry, Observation, Proposal
from pipeline.text.machine import is_machine_specific
from pipeline.text.relation import says_all

_Edit = tuple[str, AnyKind]
"""A target, and what to do to it."""


def pending_proposals(state: State) -> list[Proposal]:
    """Proposals that await a verdict; one whose lesson is rejected, snoozed or contested does not."""
    held = contested(state)
    return [p for p in state.proposals.values() if p.state == "pending" and _current(state, p, held.keys())]


def lesson_of(state: State, proposal: Proposal) -> Observation | None:
    entry = state.entries.get(proposal.entry)
    return state.observations.get(entry.from_staging) if entry else None


def file_says(path: Path, rule: str) -> bool:
    file = read_instructions(path)
    return file is not None and any(says_all(own.meaning, rule) for own in file.outline.statements)


def _current(state: State, proposal: Proposal, held: Container[str]) -> bool:
    if any(not state.observations[source].alive for source in proposal.sources if source in state.observations):
        return False
    if proposal.choice:
        applied = (p for p in state.proposals.values() if p.state == "applied" and p.decided >= proposal.created)
        return not any(other.choice == proposal.choice for other in applied)
    if not proposal.entry or not proposal.kind.follows_lesson:
        return True
    lesson = lesson_of(state, proposal)
    if lesson is None or not lesson.alive or lesson.id in held or lesson.snoozed_until > clock.day():
        return False
    if lesson.decided_elsewhere and lesson.verdict == "pending":
        return False
    return state.entries[proposal.entry].status != "refuted"


class _Files:
    """What the instruction files say and where rules go, read once for any number of entries."""

    def __init__(self, change: Change) -> None:
        project, state = change.project, change.state
        self._project, self._agents = project, agents_in_use(state)
        self.in_force = judged_instructions(project, state)
        self.targets = {personal: default_targets(project, state, personal=personal) for personal in (False, True)}

    def has(self, line: WrittenLine) -> bool:
        rules = (rule for index in self.in_force for rule in index.near(line.meaning))
        return any((rule.file, rule.text) == (line.file, line.text) for rule in rules)

    def unreached(self, name: str, targets: list[str]) -> list[str]:
        """Of these targets, those of the agents that load another file than this one where they start."""
        identity = file_identity(self.path(name))
        loads = [{file_identity(file.path) for file in loaded_files(self._project, agent)} for agent in self._agents]
        reached = {other for own in loads if identity in own for other in own}
        is_nested = not reached and name not in self.targets[False]
        return [] if is_nested else [t for t in targets if t != name and file_identity(self.path(t)) not in reached]

    def exists(self, name: str) -> bool:
        return name in self.targets[False] or os.path.isfile(self.path(name))

    def path(self, name: str) -> Path:
        return self._project.root / os.path.expanduser(name)


def propose_entry(change: Change, entry: Entry) -> list[Proposal]:
    """The entry's pending proposals, made if there are none. None if the instruction files already say it."""
    pending = [p for p in change.state.proposals.values() if p.entry == entry.id and p.state == "pending"]
    return pending or _propose(change, entry, _edits(change, entry, _Files(change)))


def propose_rewording(change: Change, entry: Entry) -> list[Proposal]:
    """A rewrite of each line that the entry wrote in its earlier words, if that line is still there."""
    own = [p for p in change.state.proposals.values() if p.entry == entry.id]
    written = {p.text for p in own if p.state == "applied" and p.kind.follows_lesson} - {entry.rule}
    if not written:
        return []
    if pending := [p for p in own if p.state == "pending" and isinstance(p.kind, Sharpening)]:
        return pending
    indexes = judged_instructions(change.project, change.state)
    lines = (line for text in sorted(written) for index in indexes for line in index.near(text) if line.text == text)
    edits: dict[_Edit, None] = {(line.file, Sharpening(old=line.text, line=line.line)): None for line in lines}
    return _propose(change, entry, list(edits))


def _propose(change: Change, entry: Entry, edits: list[_Edit]) -> list[Proposal]:
    source = change.state.observations.get(entry.from_staging)
    why = {}
    if source and source.also_in:
        why = {"prompted_by": "promotion", "reason": f"You said it in {source.also_in + 1} projects."}
    return [new_proposal(change, entry=entry.id, target=target, kind=kind, **why) for target, kind in edits]


def _edits(change: Change, entry: Entry, files: _Files) -> list[_Edit]:
    """Where a model placed the lesson, if that place is still there, and for each agent that would miss it."""
    lacking = [not index.covering(entry.rule) for index in files.in_force]
    source = change.state.observations.get(entry.from_staging)
    placement = (source and source.placement) or Placement()
    if source and source.also_in and not placement.replaced:
        everywhere = zip(habit_targets(change.project, agents_in_use(change.state)), lacking, strict=True)
        return [(target, Addition()) for target in dict.fromkeys(target for target, lacks in everywhere if lacks)]
    personal = bool(source and source.personal) or is_machine_specific(entry.rule)
    targets = files.targets[personal]
    if len(targets) == len(lacking):
        targets = [target for target, lacks in zip(targets, lacking, strict=True) if lacks]
    if not any(lacking):
        return []
    first: _Edit
    if (line := placement.replaced) and files.has(line):
        first = line.file, Sharpening(old=line.text, line=line.number)
    elif placement.file and all(lacking) and not personal and files.exists(placement.file):
        if file_says(files.path(placement.file), entry.rule):
            return []
        first = placement.file, Addition(heading=placement.heading, after=placement.after)
    else:
        return [(target, Addition(heading="" if placement.file else placement.heading)) for target in targets]
    return [first, *((target, Addition()) for target in files.unreached(first[0], targets))]


def new_proposal(change: Change, **fields: Any) -> Proposal:
    return change.put(Proposal(id=change.new_id("P"), created=clock.stamp(), **fields))


def propose_all(change: Change) -> list[Proposal]:
    """Propose each entry that never had a proposal or is missed, and withdraw those that the files now cover."""
    state = change.state
    proposed: defaultdict[str, list[Proposal]] = defaultdict(list)
    for proposal in state.proposals.values():
        proposed[proposal.entry].append(proposal)
    for proposal in list(state.proposals.values()):
        lesson = lesson_of(state, proposal)
        needless = proposal.entry and (lesson is None or lesson.covered_by or lesson.merged_into)
        if needless and proposal.is_automatic:
            change.drop(proposal)
    held = contested(state)
    made, files = [], _Files(change)
    for entry in list(state.entries.values()):
        lesson = state.observations.get(entry.from_staging)
        wanted = lesson and lesson.alive and not lesson.covered_by and not lesson.needs_edit and lesson.id not in held
        if lesson is None or not wanted or entry.status == "refuted":
            continue
        own = proposed[entry.id]
        if not own or _is_missed(lesson, own, files):
            made += _propose(change, entry, _edits(change, entry, files))
        elif _may_move(lesson, own):
            edits, had = _edits(change, entry, files), {(p.target, p.kind): p for p in own}
            for edit in had.keys() - set(edits):
                change.drop(had[edit])
            made += _propose(change, entry, [edit for edit in edits if edit not in had])
    return made


def _may_move(lesson: Observation, proposals: list[Proposal]) -> bool:
    """Where it belongs can change, as when a second agent comes into use or a model has placed it."""
    return all(p.is_automatic for p in proposals) and (lesson.untouched or lesson.placement is not None)


def _is_missed(lesson: Observation, proposals: list[Proposal], files: _Files) -> bool:
    """Its line was written and is gone, as with a dropped branch, and it has come up again since."""
    last = proposals[-1]
    if last.state != "applied" or last.paths or any(proposal.state == "pending" for proposal in proposals):
        return False
    came_up = any(cited.timestamp[:19] > last.decided[:19] and not cited.weak for cited in lesson.evidence)
    return came_up and not all(index.covering(last.text) for index in files.in_force)
