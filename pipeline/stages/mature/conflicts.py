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


def flag_conflicts(change: Change, instructions: list[StanceIndex[Instruction]]) -> list[Conflict]:
    _close_outdated(change, instructions)
    known = {frozenset((_identity(c.old), _identity(c.new))) for c in change.state.conflicts.values()}
    earlier: StanceIndex[Observation] = StanceIndex()
    flagged = []
    firm = [observation for observation in change.state.observations.values() if _is_firm(observation)]
    for observation in sorted(firm, key=lambda observation: (observation.timestamp, observation.rule)):
        rivals = earlier.opposing(observation.rule)
        lines = [line for index in instructions for line in index.opposing(observation.rule)]
        # A rival that is already in a file is one conflict, not two.
        sides = [_side(rival) for rival in rivals] + [
            Side(rule=line.meaning, file=line.file, line=line.line)
            for line in lines
            if not any(rival.covered_by == f"{line.file}:{line.line}" for rival in rivals)
        ]
        for old in sides:
            pair = frozenset((_identity(old), observation.id))
            if pair not in known:
                known.add(pair)
                flagged.append(_flag(change, old, observation))
        earlier.add(observation.rule, observation)
    return flagged


def _close_outdated(change: Change, instructions: list[StanceIndex[Instruction]]) -> None:
    """A conflict ends when the person takes its line out, or an untouched lesson in it is no longer firm."""
    lessons = change.state.observations
    for conflict in open_conflicts(change.state):
        line = conflict.old
        sides = [lessons[side.observation] for side in (line, conflict.new) if side.observation]
        if weakened := [lesson.id for lesson in sides if lesson.untouched and not _is_firm(lesson)]:
            drop_conflict(change, conflict, f"{weakened[0]} no longer stands")
            continue
        present = (
            line.rule in (found.meaning, found.text) for index in instructions for found in index.near(line.rule)
        )
        if not line.observation and not any(present):
            drop_conflict(change, conflict, f"the line left {line.file}")


def drop_conflict(change: Change, conflict: Conflict, why: str) -> None:
    change.drop(conflict)
    if node := change.state.nodes.get(conflict.node):
        change.put(derive(node, status="resolved", choice=why))


def _is_firm(observation: Observation) -> bool:
    """Scripted and rewound turns, passing remarks, an agent's words and failed commands open no conflict."""
    if not observation.alive or observation.form == "failed-command" or observation.needs_edit:
        return False
    if observation.category == "idea":
        return False
    said = observation.worthy and observation.form != "repeated" and observation.provenance != "ai-suggested"
    return said or observation.verdict == "accepted"


def _identity(side: Side) -> str:
    return side.observation or side.rule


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
