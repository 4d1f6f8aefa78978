"""Moves every observation as far as its evidence allows."""

import zlib
from dataclasses import dataclass, field

from pipeline import __version__, clock
from pipeline.instructions.loading import Instruction, agents_in_use, instructions_in_force, loaded_files
from pipeline.stages.harvest.history import History
from pipeline.stages.lessons.merge import DISTILLED
from pipeline.stages.mature.artifacts import Artifacts
from pipeline.stages.mature.conflicts import contested, flag_conflicts
from pipeline.stages.mature.counter import MOST_KEPT, CounterSearch
from pipeline.stages.mature.entries import crystallize, refreshed, refute
from pipeline.stages.mature.related import link_related, related_lessons
from pipeline.stages.mature.signals import Signals
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.change import Change
from pipeline.store.records import Conflict, Entry, Observation, derive
from pipeline.text.stance import StanceIndex

STALE_AFTER_DAYS = 14


@dataclass
class Maturing:
    entries: list[Entry] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def mature(change: Change, history: History, counter: CounterSearch, rules: Rulebook) -> Maturing:
    state = change.state
    instructions = [instructions_in_force(change.project, agent) for agent in agents_in_use(state)]
    due = _due(change)
    for observation in due:
        if observation.worthy or observation.promoted or not observation.untouched:
            observation = _with_counter_evidence(observation, counter)
        change.put(derive(observation, stale=is_stale(observation), covered_by=covered_by(observation, instructions)))
    link_related(change)
    result = Maturing(conflicts=flag_conflicts(change, instructions))
    result.notes += [f"Flagged {conflict.id}: two rules contradict each other." for conflict in result.conflicts]
    _promote(change, due, Signals(history, rules, Artifacts(change.project.root)), result)
    for entry in list(state.entries.values()):
        if entry.kind == "claim" and entry.status == "refuted":
            refute(change, entry)
        elif source := state.observations.get(entry.from_staging):
            change.put(refreshed(entry, source))
    return result


def _due(change: Change) -> list[Observation]:
    """The lessons to go over. Most are weak, and those rest until they, the day or the instructions change."""
    state, before = change.state, change.base.observations
    files = [file for agent in agents_in_use(state) for file in loaded_files(change.project, agent)]
    instructed = zlib.crc32(ascii([(file.path, file.text, file.loaded_lines) for file in files]).encode())
    setting = f"{__version__} {clock.day()} {instructed:08x}"
    resting = change.action == "run" and state.facts.get("matured") == setting
    state.facts["matured"] = setting
    return [
        lesson
        for key, lesson in state.observations.items()
        if (not resting or lesson.worthy or lesson.promoted_to or key in state.since_run or lesson != before.get(key))
        and lesson.alive
    ]


def _with_counter_evidence(observation: Observation, counter: CounterSearch) -> Observation:
    against, searched = counter.search(observation)
    if observation.origin == DISTILLED:  # the search would not find again what a model cited
        both = dict.fromkeys([*observation.against, *against])
        against = tuple(sorted(both, key=lambda cited: cited.timestamp)[-MOST_KEPT:])
    return derive(observation, against=against, searched=searched)


def is_stale(observation: Observation) -> bool:
    return clock.days_since(max(observation.last_referenced, observation.kept_on)) >= STALE_AFTER_DAYS


def covered_by(observation: Observation, instructions: list[StanceIndex[Instruction]]) -> str:
    """The line that already says it, provided that every agent in use loads such a line."""
    lines = [index.covering(observation.rule) for index in instructions]
    return f"{lines[0][0].file}:{lines[0][0].line}" if all(lines) else ""


def _promote(change: Change, due: list[Observation], signals: Signals, result: Maturing) -> None:
    held = contested(change.state)
    for observation in [change.state.observations[lesson.id] for lesson in due]:
        if observation.promoted:
            continue
        signal, note = signals.check(observation)
        if observation.origin == DISTILLED:
            signal, note = None, "A model's word is no closure signal; accept it if you want it."
        if rejected := [o.id for o in related_lessons(change.state, observation) if o.verdict == "rejected"]:
            signal, note = None, f"It resembles {', '.join(rejected)}, which you rejected; accept it if you want it."
        if observation.id in held:
            signal, note = None, f"Held back by conflict {held[observation.id].id}."
        if signal:
            result.entries.append(entry := crystallize(change, observation, signal, note))
            result.notes.append(f"Crystallized {observation.id} as {entry.id} by {signal}.")
        elif note != observation.signal_note:
            change.put(derive(observation, signal_note=note))
            if observation.worthy:
                result.notes.append(f"Did not crystallize {observation.id}: {note}")
