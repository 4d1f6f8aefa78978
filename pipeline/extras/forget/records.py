"""Takes forgotten sessions out of every version of every record. A lesson that has other support stays."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import cast

from msgspec import structs

from pipeline.stages.lessons.merge import DISTILLED, with_evidence
from pipeline.stages.mining.wording import as_rule
from pipeline.store.checks import Check
from pipeline.store.journal import State, Transaction
from pipeline.store.proposal_kinds import Addition
from pipeline.store.records import (
    NOT_EXPLORED,
    AnyRecord,
    Conflict,
    Entry,
    Evidence,
    FileReview,
    Guard,
    Node,
    Observation,
    Proposal,
    Record,
    Session,
    Side,
    derive,
)
from pipeline.text.literal import one_line
from pipeline.text.words import words

_QUOTED_START = 100
"""A proposal's reason quotes at least this much of a longer rule."""


def erased(state: State, transactions: list[Transaction], is_grounded: Callable[[Check], bool]) -> list[Transaction]:
    """`is_grounded` tells whether all that a guard names still occurs in the project or its other sessions."""
    eraser = _Eraser(state, [record for done in transactions for record in (*done.before, *done.put)], is_grounded)
    *earlier, last = map(eraser.transaction, transactions)
    # Ids are never reused, so the highest ones must outlive their records.
    return [*earlier, structs.replace(last, highest=state.highest)]


def _words_in(quotes: Iterable[Evidence]) -> set[str]:
    return {word for cited in quotes for word in words(cited.quote)}


def _owes_nothing(lesson: Observation, sessions: set[str]) -> bool:
    return sessions.isdisjoint([lesson.session_id, *(cited.session for cited in (*lesson.evidence, *lesson.remedies))])


class _Remains:
    """What is left of a lesson that a forgotten session had a part in."""

    def __init__(self, versions: list[Observation], sessions: set[str]) -> None:
        latest = versions[-1]
        sources = [cited for version in versions for cited in (*version.evidence, *version.remedies)]
        gone = [cited for cited in sources if cited.session in sessions]
        left = [cited for cited in latest.evidence if cited.session not in sessions]
        self.clean = list(takewhile(lambda version: _owes_nothing(version, sessions), versions))
        """The versions from before those sessions had a part."""
        noted = not versions[0].evidence
        self.stays = bool(left) or (noted and bool(self.clean))
        # Merging pins a rule too, but only an edit gives one that no run has derived.
        derived = {version.rule for version in versions if "rule" not in version.pinned}
        self._kept = {version.rule for version in self.clean} | {version.rule for version in versions} - derived
        self._private = _words_in(gone) - _words_in(cited for cited in sources if cited.session not in sessions)
        self._by_model = noted or any(version.origin == DISTILLED for version in versions)
        self.rule, self.needs_edit = next(
            ((version.rule, version.needs_edit) for version in reversed(versions) if self.allows(version.rule)),
            (f"Avoid `{latest.failing}`, which fails here.", False)
            if latest.failing or not left
            else as_rule(left[0].quote),
        )

    def allows(self, text: str) -> bool:
        """A model may have taken its words from anywhere in a session; a run takes them from the quotes."""
        return text in self._kept or (self.stays and not self._by_model and self._private.isdisjoint(words(text)))

    def wording(self, text: str) -> str:
        return text if self.allows(text) else self.rule


class _Eraser:
    def __init__(self, state: State, versions: list[AnyRecord], is_grounded: Callable[[Check], bool]) -> None:
        self._sessions = set(state.forgotten)
        self._events = {event for record in state.forgotten.values() for event in record.events}
        lessons: defaultdict[str, list[Observation]] = defaultdict(list)
        for record in versions:
            if isinstance(record, Observation):
                lessons[record.id].append(record)
        self._remains = {
            lesson_id: _Remains(own, self._sessions)
            for lesson_id, own in lessons.items()
            if any(map(self._is_involved, own))
        }
        self._outdated = {
            o.rule[:_QUOTED_START] for i, left in self._remains.items() for o in lessons[i] if not left.allows(o.rule)
        }
        by_model = {record.check for record in versions if isinstance(record, Guard) and record.origin == "model"}
        chosen = {own.check for own in state.guards.values() if own.enforced or own.origin != "model"}
        self._groundless = {check for check in by_model - chosen if not is_grounded(check)}
        self._lesson_of = {record.id: record.from_staging for record in versions if isinstance(record, Entry)}
        self._nodes = {n.id for n in versions if isinstance(n, Node) and n.session_id in self._sessions}
        self._nodes |= {c.node for c in versions if isinstance(c, Conflict) and self._conflict(c) is not c}
        # The dead end of a recurring failure holds its lesson's words. The next run derives it again from what is left.
        calls = {cited.event for key in self._remains for o in lessons[key] if o.failing for cited in o.evidence}
        dead_ends = (n for n in versions if isinstance(n, Node) and n.type == "dead_end")
        self._nodes |= {n.id for n in dead_ends if n.key.partition(":")[2] in calls}

    def _is_involved(self, lesson: Observation) -> bool:
        noted_there = lesson.origin not in ("mined", DISTILLED) and lesson.session_id in self._sessions
        quotes = (*lesson.evidence, *lesson.remedies, *lesson.all_against)
        return noted_there or any(cited.session in self._sessions for cited in quotes)

    def transaction(self, done: Transaction) -> Transaction:
        put, before = (
            tuple(cast(AnyRecord, kept) for record in records if (kept := self._record(record)))
            for records in (done.put, done.before)
        )
        # An applied proposal's splice holds the rule.
        tainted = any(self._lesson_of.get(r.entry) in self._remains for r in done.put if isinstance(r, Proposal))
        if done.undoable and not tainted and (put, before) == (done.put, done.before):
            return done
        return structs.replace(done, put=put, undoable=False, before=(), splices=())

    def _record(self, record: Record) -> Record | None:
        match record:
            case Observation():
                return self._observation(record)
            case Entry():
                return self._entry(record)
            case Proposal():
                return self._proposal(record)
            case Conflict():
                kept = self._conflict(record)
                return kept and (structs.replace(kept, node="") if kept.node in self._nodes else kept)
            case FileReview():  # a model may have taken its reasons from any session
                return structs.replace(record, remarks=tuple(structs.replace(own, why="") for own in record.remarks))
            case Node() if record.id not in self._nodes:
                return structs.replace(record, also_depends_on=self._without_nodes(record.also_depends_on))
            case Node():
                return None
            case Guard() if record.origin == "model" and not record.file and self._remains.keys() & record.lessons:
                return None  # the model may have taken its commands from those sessions
            case Guard() if record.check in self._groundless:
                return None
            case Session() if record.id in self._sessions:
                return None
        return record

    def _without_nodes(self, ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(node for node in ids if node not in self._nodes)

    def _observation(self, lesson: Observation) -> Observation | None:
        if (left := self._remains.get(lesson.id)) is None:
            return lesson
        if not left.stays:
            return None
        evidence, against, remedies = (
            tuple(cited for cited in quotes if cited.session not in self._sessions)
            for quotes in (lesson.evidence, lesson.against, lesson.remedies)
        )
        if not left.allows(lesson.rule):
            lesson = structs.replace(lesson, rule=left.rule, needs_edit=left.needs_edit, placement=None)
        elif lesson.placement:  # a model may have named a new heading from any session
            lesson = structs.replace(lesson, placement=structs.replace(lesson.placement, heading=""))
        lesson = structs.replace(
            derive(lesson, context=left.clean[-1].context if left.clean else ""),
            against=against,
            flags=tuple(flag for flag in lesson.flags if flag.quote.session not in self._sessions),
            remedies=remedies,
            bound_to=self._without_nodes(lesson.bound_to),
            dropped=tuple(key for key in lesson.dropped if not self._is_their_key(key)),
        )
        return with_evidence(lesson, evidence)

    def _is_their_key(self, key: str) -> bool:
        return any(key[:end] in self._events for end, character in enumerate(key) if character == ":")

    def _entry(self, entry: Entry) -> Entry | None:
        if (left := self._remains.get(entry.from_staging)) is None:
            return entry
        if not left.stays:
            return None
        entry = structs.replace(
            entry,
            rule=left.wording(entry.rule),
            sessions=tuple(session for session in entry.sessions if session not in self._sessions),
        )
        title = one_line(entry.rule, 60)
        return derive(entry, title=title, counter=NOT_EXPLORED, proof=(), hypothesis="", failure_mode="")

    def _proposal(self, proposal: Proposal) -> Proposal | None:
        if any(source in self._remains or source in self._sessions for source in proposal.sources):
            return None  # a draft made from what is being forgotten
        if any(wording in proposal.reason for wording in self._outdated):
            proposal = structs.replace(proposal, reason="")
        if (left := self._remains.get(self._lesson_of.get(proposal.entry, ""))) is None:
            return proposal
        if not left.stays:
            return None
        if isinstance(kind := proposal.kind, Addition):
            lines = kind.lines if left.allows(kind.lines) else ""
            proposal = structs.replace(proposal, kind=structs.replace(kind, heading="", lines=lines))
        return proposal if left.allows(proposal.text) else derive(proposal, text="")

    def _conflict(self, conflict: Conflict) -> Conflict | None:
        old, new = self._side(conflict.old), self._side(conflict.new)
        if old is None or new is None:
            return None
        return conflict if (old, new) == (conflict.old, conflict.new) else structs.replace(conflict, old=old, new=new)

    def _side(self, side: Side) -> Side | None:
        if (left := self._remains.get(side.observation)) is None:
            return side
        return structs.replace(side, rule=left.wording(side.rule)) if left.stays else None
