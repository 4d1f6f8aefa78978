"""Moves every observation as far as its evidence allows."""

import zlib
from dataclasses import dataclass, field
from functools import cache

from msgspec import structs

from pipeline import __version__, clock
from pipeline.instructions.judged import judged_instructions
from pipeline.instructions.loading import Instruction, Parsed, agents_in_use, loaded_files
from pipeline.stages.lessons.merge import DISTILLED, open_lessons, reviewed_lessons, without_entry
from pipeline.stages.mature.artifacts import Artifacts
from pipeline.stages.mature.conflicts import contested, flag_conflicts
from pipeline.stages.mature.counter import MOST_KEPT, Counterevidence, is_outdated
from pipeline.stages.mature.entries import ENTRY_KIND, crystallize, refreshed, refute
from pipeline.stages.mature.related import link_related, near_any, related_lessons
from pipeline.stages.mature.signals import AWAITS_SESSIONS, Signals
from pipeline.stages.mining.quotes import CALLS_COMPARED
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.records import Conflict, Entry, Observation, derive
from pipeline.text.relation import says_all
from pipeline.text.stance import StanceIndex

STALE_AFTER_DAYS = 14
_LONGEST_PAUSE_DAYS = 36500
_TURNS = "your turns in every session, for the opposite or an exception"
_COMMANDS = f"the agent's last {CALLS_COMPARED} calls of that program that worked, for this command"


@dataclass
class Maturing:
    entries: list[Entry] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def mature(
    change: Change,
    attended: dict[str, str],
    counter: Counterevidence,
    rules: Rulebook,
    parsed: Parsed | None = None,
    before: State | None = None,
) -> Maturing:
    """Goes over all lessons; or, given the state that the last run left `before`, over what has changed since."""
    state, project = change.state, change.project
    files = [
        (agent, f.path, f.text, f.loaded_lines) for agent in agents_in_use(state) for f in loaded_files(project, agent)
    ]
    artifacts = Artifacts(project.root)
    setting = f"{__version__} {_checksum(artifacts.stamp())}"
    afresh = before is None or not state.facts.matured.startswith(setting)
    reread = afresh or state.facts.matured != f"{setting} {_checksum(files)}" or "file_reviews" in state.undigested
    if before:
        state.facts.matured = f"{setting} {_checksum(files)}"
    if parsed and reread:
        parsed.clear()
    instructions = cache(lambda: judged_instructions(project, state, parsed))
    before = before or change.base
    # `due` gathers the lessons whose signal and entry must be looked at again; `moved`, those whose links must.
    earlier, reviewed = {} if afresh else before.observations, reviewed_lessons(state)
    due = {key for key, o in state.observations.items() if key in reviewed or _differ(o, earlier.get(key))}
    for lesson in [o for o in state.observations.values() if o.alive and (reread or o.id in due or _matters(o))]:
        if not _matters(lesson):
            lesson = derive(lesson, against=(), outdated=False, searched="", related=())
        elif lesson.id in due or counter.may_have_changed(lesson):
            lesson = _with_counter_evidence(lesson, counter)
        if reread or lesson.id in reviewed or lesson.id not in earlier or lesson.rule != earlier[lesson.id].rule:
            lesson = derive(lesson, covered_by=covered_by(lesson, instructions()))
        if lesson != state.observations[lesson.id]:
            due.add(change.put(lesson).id)
    _mark_stale(change)
    result = Maturing()
    moved = {key for key in due if _standing(state.observations[key]) != _standing(earlier.get(key))} | reviewed
    if moved or reread or state.undigested or not due.isdisjoint(contested(state)):
        everything = set(state.observations)
        near = everything if afresh else near_any(state, filter(_matters, state.observations.values()), moved)
        link_related(change, near)
        result.conflicts = flag_conflicts(change, instructions(), everything if reread else near)
        result.notes += [f"Flagged {conflict.id}: two rules contradict each other." for conflict in result.conflicts]
        relinked = (o for key, o in state.observations.items() if key in earlier and key in near)
        due.update(o.id for o in relinked if o.related != earlier[o.id].related or reviewed.intersection(o.related))
    due.update(key for key, _ in contested(state).items() ^ contested(before).items())
    _promote(change, due, Signals(attended, rules, artifacts), result)
    for entry in list(state.entries.values()):
        source = state.observations.get(entry.from_staging)
        if entry.kind == "claim" and entry.status == "refuted":
            refute(change, entry)
        elif source and (source.id in due or source.reasons != earlier[source.id].reasons):
            change.put(refreshed(entry, source))
    return result


def _checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def _differ(lesson: Observation, earlier: Observation | None) -> bool:
    """In more than rank, which a verdict on any other lesson can change."""
    if earlier is None or lesson is earlier:
        return earlier is None
    return structs.replace(lesson, score=earlier.score, reasons=earlier.reasons) != earlier


def _matters(lesson: Observation) -> bool:
    """Most lessons are weak, and nothing is looked up for those."""
    return lesson.worthy or lesson.promoted or not lesson.untouched


def _standing(lesson: Observation | None) -> tuple[object, ...] | None:
    """All that conflicts and related lessons depend on."""
    if lesson is None or not _matters(lesson):
        return None
    said = lesson.evidence[:5] if lesson.verdict == "rejected" else lesson.timestamp
    return lesson.rule, lesson.alive, lesson.worthy, lesson.form, lesson.provenance, lesson.needs_edit, said


def _with_counter_evidence(lesson: Observation, counter: Counterevidence) -> Observation:
    against = counter.against(lesson)
    if lesson.origin == DISTILLED:  # the search would not find again what a model cited
        both = dict.fromkeys([*lesson.against, *against])
        against = tuple(sorted(both, key=lambda cited: cited.timestamp)[-MOST_KEPT:])
    searched = _COMMANDS if lesson.form == "failed-command" else _TURNS
    return derive(lesson, against=against, outdated=is_outdated(lesson, against), searched=searched)


def _mark_stale(change: Change) -> None:
    lessons, stale_from = change.state.observations.values(), stale_day(change.state)
    for lesson in [o for o in lessons if o.stale != is_stale(o, stale_from) and o.alive]:
        change.put(derive(lesson, stale=not lesson.stale))


def stale_day(state: State) -> str:
    """What last came up on this day or before is stale. Counted from the latest session, so a pause ages nothing."""
    pause = max(0, clock.days_since(max((session.date for session in state.sessions.values()), default="")))
    return clock.day(-min(pause, _LONGEST_PAUSE_DAYS) - STALE_AFTER_DAYS)


def is_stale(observation: Observation, stale_from: str) -> bool:
    return "" < max(observation.last_referenced, observation.kept_on)[:10] <= stale_from


def covered_by(observation: Observation, instructions: list[StanceIndex[Instruction]]) -> str:
    """The line that already says it, provided that every agent in use loads such a line."""
    lines = [index.covering(observation.rule) for index in instructions]
    return f"{lines[0][0].file}:{lines[0][0].line}" if all(lines) else ""


def _standing_whole(state: State, lesson: Observation, signals: Signals) -> str:
    """The id of a rule that crystallizes, and of which this lesson restates a part."""
    for other in related_lessons(state, lesson) if not lesson.failing else ():
        wider = says_all(other.rule, lesson.rule) and not says_all(lesson.rule, other.rule)
        wider = wider or other.rule.startswith(f"{lesson.rule.removesuffix('.')} and ")
        if wider and other.alive and (other.promoted or signals.check(other).signal):
            return other.id
    return ""


def _promote(change: Change, due: set[str], signals: Signals, result: Maturing) -> None:
    """Until the person acts on a lesson, its entry follows the evidence: it goes again if its signal does."""
    state = change.state
    held, opened = contested(state), open_lessons(state)
    due = due.union(*(state.observations[key].related for key in due if key in state.observations))
    for observation in [
        o for o in state.observations.values() if o.id in due or o.signal_note.startswith(AWAITS_SESSIONS)
    ]:
        entry = state.entries.get(observation.promoted_to or "")
        follows = entry and observation.unreviewed and observation.id in opened
        if not observation.alive or (observation.promoted and not follows):
            continue
        signal, note = signals.check(observation)
        if rejected := [o.id for o in related_lessons(change.state, observation) if o.verdict == "rejected"]:
            signal, note = None, f"It resembles {', '.join(rejected)}, which you rejected; accept it if you want it."
        if signal and (whole := _standing_whole(state, observation, signals)):
            signal, note = None, f"{whole} says this and more."
        if observation.id in held:
            signal, note = None, f"Held back by conflict {held[observation.id].id}."
        if entry and signal and entry.kind == ENTRY_KIND[observation.type]:
            change.put(derive(entry, crystallized_via=signal))
            change.put(derive(observation, crystallized_via=signal, signal_note=note))
            continue
        if entry:
            observation = change.put(without_entry(change, observation))
            result.notes.append(f"Withdrew {entry.id}, since {observation.id} has changed.")
        if signal:
            result.entries.append(entry := crystallize(change, observation, signal, note))
            result.notes.append(f"Crystallized {observation.id} as {entry.id} by {signal}.")
        elif note != observation.signal_note:
            change.put(derive(observation, signal_note=note))
            if observation.worthy:
                result.notes.append(f"Did not crystallize {observation.id}: {note}")
