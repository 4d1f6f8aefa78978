"""The guards of a project: those that were stored, and those that its rules' own words give."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.instructions.sentences import RuleSentence, sentences_in
from pipeline.instructions.survey import survey
from pipeline.stages.guards.certain import certain_check
from pipeline.stages.guards.enforced import Enforced, enforced_path, read_enforced
from pipeline.stages.guards.lines import checks_of, is_in_a_checklist, line_of
from pipeline.stages.guards.syntax import is_sound, read_guard
from pipeline.store.base import KnowledgeBase
from pipeline.store.checks import Check, Guarded
from pipeline.store.journal import State
from pipeline.store.records import Guard, GuardOrigin, Observation
from pipeline.text.literal import one_line

_FIRST = ("hand", "code", "model")


@dataclass(frozen=True)
class GuardInForce:
    rule: str
    """As it is worded now."""
    check: Check
    origin: GuardOrigin
    lines: tuple[RuleSentence, ...] = ()
    """Where the rule is written. None for one that was added by hand and never was."""
    enforced: str = ""
    """Since when, on this machine."""

    @property
    def id(self) -> str:
        return self.check.id

    @property
    def guarded(self) -> Guarded:
        return Guarded(self.id, self.rule, self.check)

    @property
    def place(self) -> str:
        return self.lines[0].place if self.lines else ""

    @property
    def readers(self) -> set[str]:
        """The agents in use that load one of its lines."""
        return {agent for line in self.lines for agent in line.readers}


def written_rules(base: KnowledgeBase) -> list[RuleSentence]:
    return sentences_in(survey(base.project, base.state).files)


def guards_in_force(base: KnowledgeBase, written: list[RuleSentence] | None = None) -> list[GuardInForce]:
    """A guard whose line is gone is left out. For one line, a person's guard replaces code's, and that a model's."""
    written = written_rules(base) if written is None else written
    state, enforced = base.state, read_enforced(enforced_path(base.project.main))
    found: dict[str, GuardInForce] = {}
    for guard in (*_stored(state, enforced, written), *_certain(written)):
        known = found.setdefault(guard.id, guard)
        found[guard.id] = replace(known, lines=tuple(dict.fromkeys(known.lines + guard.lines)))
    shown = [guard for key, guard in found.items() if guard.enforced or not _was_removed(state, key)]
    best: dict[RuleSentence, int] = {}
    for guard in shown:
        for line in guard.lines:
            best[line] = min(best.get(line, len(_FIRST)), _FIRST.index(guard.origin))
    return [
        guard
        for guard in shown
        if guard.enforced or not guard.lines or any(best[line] == _FIRST.index(guard.origin) for line in guard.lines)
    ]


def check_of_lesson(state: State, lesson: Observation) -> Check | None:
    """What would check the lesson's rule, once it is written."""
    stored = (guard.check for guard in state.guards.values() if lesson.id in guard.lessons and not guard.hidden)
    return (None if lesson.needs_edit else certain_check(lesson.rule)) or next(stored, None)


def find_guard(base: KnowledgeBase, guard_id: str) -> GuardInForce:
    """By its id, or by the start of it."""
    found = [guard for guard in guards_in_force(base) if guard.id.startswith(guard_id.strip().upper())]
    if len(found) != 1 or len(guard_id.strip()) < 2:
        problem = "More than one guard starts with" if found else "There is no guard"
        raise ForgeError(f"{problem} {one_line(guard_id, 40)}. `insight-forge guards` lists them.")
    return found[0]


def add_guard(
    base: KnowledgeBase, text: str, line: RuleSentence | None = None, replacing: GuardInForce | None = None
) -> GuardInForce:
    """From its YAML. If its rule is written, on `line` or anywhere, the guard stays with that line from now on."""
    rule, check = read_guard(text)
    replaced = replacing if replacing and replacing.id != check.id else None
    if replaced and replaced.enforced:
        raise ForgeError(f"{replaced.id} is enforced. Turn it off before you change it.")
    line = line or line_of(rule, check, written_rules(base))
    with base.change("guard", undoable=True) as change:
        if replaced:
            change.put(structs.replace(record_of(change.state, replaced), hidden=True))
        known = change.state.guards.get(check.id) or Guard(id=check.id, check=check)
        place = {"rule": line.meaning, "file": line.source.name} if line else {"rule": rule, "file": ""}
        change.put(structs.replace(known, check=check, origin="hand", hidden=False, **place))
        change.label = f"Added guard {check.id}"
    return GuardInForce(place["rule"], check, "hand", (line,) if line else ())


def remove_guard(base: KnowledgeBase, guard: GuardInForce) -> None:
    """It stays away, also if code or a model would give it again."""
    if guard.enforced:
        raise ForgeError(f"{guard.id} is enforced. Run `insight-forge guards off {guard.id}` first.")
    with base.change("guard", undoable=True) as change:
        change.put(structs.replace(record_of(change.state, guard), hidden=True))
        change.label = f"Removed guard {guard.id}"


def record_of(state: State, guard: GuardInForce) -> Guard:
    """Its record, with the rule's present wording and place. A guard from code has none until the person acts on it."""
    known = state.guards.get(guard.id) or Guard(id=guard.id, check=guard.check, origin=guard.origin)
    return structs.replace(
        known, check=guard.check, rule=guard.rule, file=guard.lines[0].source.name if guard.lines else ""
    )


def _was_removed(state: State, guard_id: str) -> bool:
    return guard_id in state.guards and state.guards[guard_id].hidden


def _stored(state: State, enforced: dict[str, Enforced], written: list[RuleSentence]) -> Iterator[GuardInForce]:
    for own in enforced.values():
        line = line_of(own.rule, own.check, written, own.file) if own.file else None
        origin = state.guards[own.id].origin if own.id in state.guards else "hand"
        if line or not own.file:
            yield GuardInForce(
                line.meaning if line else own.rule, own.check, origin, (line,) if line else (), own.since
            )
    for record in state.guards.values():
        if record.id in enforced or record.hidden or record.id != record.check.id or not is_sound(record.check):
            continue
        found = (line_of(rule, record.check, written, record.file) for rule in _wordings(state, record))
        if line := next(filter(None, found), None):
            yield GuardInForce(line.meaning, record.check, record.origin, (line,))
        elif record.origin == "hand" and not record.file:
            yield GuardInForce(record.rule, record.check, record.origin)


def _wordings(state: State, record: Guard) -> list[str]:
    """Its own, and those in which its lessons were written."""
    entries = {state.observations[key].promoted_to for key in record.lessons if key in state.observations}
    applied = [own.text for own in state.proposals.values() if own.entry in entries and own.state == "applied"]
    return [rule for rule in (record.rule, *applied) if rule.strip()]


def _certain(written: list[RuleSentence]) -> Iterator[GuardInForce]:
    """The ledger cannot tell whether a file for one folder had been loaded, nor whether a condition held."""
    for line in written:
        if line.is_rule and not line.source.scope and (not line.setting or is_in_a_checklist(line)):
            yield from (GuardInForce(line.meaning, check, "code", (line,)) for check in checks_of(line))
