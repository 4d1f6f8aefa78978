"""Notices when a lesson contradicts another lesson or a line of an instruction file."""

from pipeline import clock
from pipeline.instructions.loading import Instruction
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.records import Conflict, Node, Observation, Side, derive
from pipeline.text.literal import one_line
from pipeline.text.stance import StanceIndex


def open_conflicts(state: State) -> list[Conflict]:
    """Unresolved conflicts both of whose sides still stand."""
    return [
        conflict
        for conflict in state.conflicts.values()
        if conflict.resolution is None and all(_stands(state, side) for side in (conflict.old, conflict.new))
    ]


def contested(state: State) -> dict[str, Conflict]:
    """The open conflict of each observation that has one."""
    return {side.observation: c for c in open_conflicts(state) for side in (c.old, c.new) if side.observation}


def _stands(state: State, side: Side) -> bool:
    observation = state.observations.get(side.observation)
    return not side.observation or (observation is not None and observation.alive)


def flag_conflicts(change: Change, instructions: list[StanceIndex[Instruction]], due: set[str]) -> list[Conflict]:
    """Looks for the rivals of the lessons that are `due`, and checks the open conflicts."""
    due = due | contested(change.state).keys()
    known = {_pair(conflict.old, conflict.new): conflict for conflict in change.state.conflicts.values()}
    found: set[frozenset[str]] = set()
    earlier: StanceIndex[Observation] = StanceIndex()
    flagged = []
    firm = [observation for observation in change.state.observations.values() if _is_firm(observation)]
    for observation in sorted(firm, key=lambda observation: (observation.timestamp, observation.rule)):
        if observation.id not in due:
            earlier.add(observation.rule, observation)
            continue
        rivals = earlier.opposing(observation.rule)
        opposing = (line for index in instructions for line in index.opposing(observation.rule))
        lines = [line for line in opposing if not _wrote(change.state, observation, line)]
        # A rival that is already in a file is one conflict, not two.
        sides = [_side(rival) for rival in rivals] + [
            Side(rule=line.meaning, file=line.file, line=line.line)
            for line in lines
            if not any(rival.covered_by == f"{line.file}:{line.line}" for rival in rivals)
        ]
        for old in sides:
            new = _side(observation)
            if (pair := _pair(old, new)) not in known:
                flagged.append(_flag(change, old, observation))
                known[pair] = flagged[-1]
            elif pair not in found and _is_untouched(change.state, known[pair]):
                change.put(derive(known[pair], old=old, new=new))
            found.add(pair)
        earlier.add(observation.rule, observation)
    _close_outdated(change, found, instructions)
    return flagged


def _wrote(state: State, lesson: Observation, line: Instruction) -> bool:
    """A rule that was reworded replaces its own line, and is in no conflict with it."""
    applied = (p for p in state.proposals.values() if p.state == "applied" and p.entry == lesson.promoted_to)
    return any(proposal.text == line.text for proposal in applied)


def _close_outdated(change: Change, found: set[frozenset[str]], instructions: list[StanceIndex[Instruction]]) -> None:
    """A conflict ends when the person takes its line out, or when its untouched lessons no longer clash."""
    for conflict in [
        conflict for conflict in open_conflicts(change.state) if _pair(conflict.old, conflict.new) not in found
    ]:
        line = conflict.old
        present = (line.rule in (near.meaning, near.text) for index in instructions for near in index.near(line.rule))
        if not line.observation and not any(present):
            drop_conflict(change, conflict, f"the line left {line.file}")
        elif _is_untouched(change.state, conflict):
            drop_conflict(change, conflict, "the two no longer clash")


def _is_untouched(state: State, conflict: Conflict) -> bool:
    lessons = [state.observations[side.observation] for side in (conflict.old, conflict.new) if side.observation]
    return conflict.resolution is None and all(lesson.unreviewed for lesson in lessons)


def drop_conflict(change: Change, conflict: Conflict, why: str) -> None:
    change.drop(conflict)
    if node := change.state.nodes.get(conflict.node):
        change.put(derive(node, status="resolved", choice=why))


def _is_firm(observation: Observation) -> bool:
    """Scripted and rewound turns, passing remarks, an agent's words and failed commands open no conflict."""
    if not observation.alive or observation.form == "failed-command" or observation.needs_edit:
        return False
    if observation.is_idea:
        return False
    overrules = observation.placement is not None and observation.placement.edit == "overrule"
    said = observation.worthy and (overrules or observation.form != "repeated")
    said = said and observation.provenance != "ai-suggested"
    return said or observation.verdict == "accepted"


def _pair(*sides: Side) -> frozenset[str]:
    return frozenset(side.observation or side.rule for side in sides)


def _side(observation: Observation) -> Side:
    file, _, line = observation.covered_by.rpartition(":")
    number = int(line[:9]) if line.isdecimal() else 0
    said = observation.evidence[-1].timestamp if observation.evidence else observation.timestamp
    return Side(rule=observation.rule, observation=observation.id, timestamp=said, file=file, line=number)


def _flag(change: Change, old: Side, observation: Observation) -> Conflict:
    node = Node(
        id=change.new_id("N"),
        type="decision",
        title=one_line(f"Conflict: {observation.rule} / {old.rule}", 80),
        provenance=observation.provenance,
        timestamp=clock.stamp(),
        session_id=observation.session_id,
        status="unresolved",
        alternatives=(old.rule, observation.rule),
        also_depends_on=observation.bound_to[-1:],
    )
    return change.put(Conflict(id=change.new_id("X"), old=old, new=_side(observation), node=change.put(node).id))
