"""Which proposals should exist."""

from collections import defaultdict
from collections.abc import Container
from typing import Any

from pipeline import clock
from pipeline.instructions.loading import agents_in_use, instructions_in_force
from pipeline.stages.mature.conflicts import contested
from pipeline.stages.propose.targets import default_targets
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.records import Entry, Observation, Proposal
from pipeline.text.machine import is_machine_specific


def pending_proposals(state: State) -> list[Proposal]:
    """Proposals that await a verdict; one whose lesson is rejected, snoozed or contested does not."""
    held = contested(state)
    return [p for p in state.proposals.values() if p.state == "pending" and _current(state, p, held.keys())]


def lesson_of(state: State, proposal: Proposal) -> Observation | None:
    entry = state.entries.get(proposal.entry)
    return state.observations.get(entry.from_staging) if entry else None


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
    return state.entries[proposal.entry].status != "refuted"


class _Files:
    """What the instruction files say and where rules go, read once for any number of entries."""

    def __init__(self, change: Change) -> None:
        project, state = change.project, change.state
        self.in_force = [instructions_in_force(project, agent) for agent in agents_in_use(state)]
        self.targets = {personal: default_targets(project, state, personal=personal) for personal in (False, True)}


def propose_entry(change: Change, entry: Entry) -> list[Proposal]:
    """The entry's pending proposals, made if there are none. None if the instruction files already say it."""
    pending = [p for p in change.state.proposals.values() if p.entry == entry.id and p.state == "pending"]
    return pending or _propose(change, entry, _Files(change))


def _propose(change: Change, entry: Entry, files: _Files) -> list[Proposal]:
    return [new_proposal(change, entry=entry.id, target=target) for target in _targets(change, entry, files)]


def _targets(change: Change, entry: Entry, files: _Files) -> list[str]:
    lacking = [not index.covering(entry.rule) for index in files.in_force]
    source = change.state.observations.get(entry.from_staging)
    targets = files.targets[bool(source and source.personal) or is_machine_specific(entry.rule)]
    if len(targets) == len(lacking):
        targets = [target for target, lacks in zip(targets, lacking, strict=True) if lacks]
    return targets if any(lacking) else []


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
        if needless and proposal.state == "pending" and proposal.kind.follows_lesson and not proposal.pinned:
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
            made += _propose(change, entry, files)
        elif lesson.untouched and all(p.state == "pending" and p.kind.follows_lesson and not p.pinned for p in own):
            # Where it belongs can change, as when a second agent comes into use.
            targets, had = _targets(change, entry, files), {proposal.target: proposal for proposal in own}
            for target in had.keys() - set(targets):
                change.drop(had[target])
            made += [new_proposal(change, entry=entry.id, target=target) for target in targets if target not in had]
    return made


def _is_missed(lesson: Observation, proposals: list[Proposal], files: _Files) -> bool:
    """Its line was written and is gone, as with a dropped branch, and it has come up again since."""
    last = proposals[-1]
    if last.state != "applied" or last.paths or any(proposal.state == "pending" for proposal in proposals):
        return False
    came_up = any(cited.timestamp[:19] > last.decided[:19] and not cited.weak for cited in lesson.evidence)
    return came_up and not all(index.covering(last.text) for index in files.in_force)
