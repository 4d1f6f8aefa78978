"""Erases a session's text everywhere we put it. This is the one change that cannot be undone."""

import shutil
from dataclasses import dataclass
from typing import cast

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.harvest.collect import without_forgotten
from pipeline.propose.patches import publish
from pipeline.route.staging import with_evidence
from pipeline.route.wording import as_rule
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import State, Transaction
from pipeline.store.records import (
    NOT_EXPLORED,
    AnyRecord,
    Conflict,
    Entry,
    Forgotten,
    Node,
    Observation,
    Proposal,
    Record,
    Session,
)
from pipeline.text.literal import one_line

DERIVED_FOLDERS = (".cache", "council", "distill", "evidence/pages")
"""Folders of the knowledge base that may quote any session, and so go whole."""


def matching_sessions(base: KnowledgeBase, prefix: str | None) -> list[str]:
    """The session that a prefix names, or all of them for None."""
    known = {progress.source.session for progress in base.ledger.progress().values()} | base.state.sessions.keys()
    if prefix is None:
        return sorted(known)
    found = (
        [prefix] if prefix in known else sorted(session for session in known if prefix and session.startswith(prefix))
    )
    if len(found) != 1:
        count = f"{len(found)} sessions start" if found else "No session starts"
        raise ForgeError(f"{count} with {one_line(prefix)}. trace/session_index.yaml lists the full ids.")
    return found


def forget(base: KnowledgeBase, sessions: list[str]) -> None:
    with base.locked():
        if base.problems:
            raise ForgeError(f"A file that cannot be read cannot be cleaned. {base.problems[0]}")
        batches = base.ledger.batches()
        with base.change("forget") as change:
            for session in sessions:
                events = {event.id for b in batches if b.source.session == session for event in b.events}
                earlier = change.state.forgotten.get(session)
                change.put(Forgotten(id=session, events=tuple(sorted(events.union(earlier.events if earlier else ())))))
            change.state.facts["digested"] = ""
        base.ledger.rewrite(without_forgotten(batches, base.state))
        transactions = base.transactions()
        eraser = _Eraser(base.state, transactions)
        base.rewrite_journal([eraser.transaction(transaction) for transaction in transactions])
        for folder in [*map(base.path, DERIVED_FOLDERS), base.private / "rebuilds"]:
            shutil.rmtree(folder, ignore_errors=True)
        for copy in base.private.glob("*.set-aside"):
            copy.unlink()
        publish(base, force=True)


@dataclass
class _Eraser:
    """Rewrites every version of every record. A lesson that other sessions support stays, worded by them."""

    state: State
    transactions: list[Transaction]

    def __post_init__(self) -> None:
        self._sessions = self.state.forgotten.keys()
        self._events = {event for record in self.state.forgotten.values() for event in record.events}
        versions = [record for transaction in self.transactions for record in (*transaction.put, *transaction.before)]
        lessons = [record for record in versions if isinstance(record, Observation)]
        self._touched = {o.id for o in lessons if any(c.session in self._sessions for c in o.evidence)}
        self._touched |= {o.id for o in lessons if not o.evidence and o.session_id in self._sessions}
        self._opposed = {
            o.id
            for o in lessons
            if any(c.session in self._sessions for c in (*o.against, *o.remedies, *(flag.quote for flag in o.flags)))
        }
        self._wording = {o.id: self._reworded(o) for o in lessons if o.id in self._touched}
        self._lesson_of = {e.id: e.from_staging for e in versions if isinstance(e, Entry)}
        conflicts = [record for record in versions if isinstance(record, Conflict)]
        self._conflicts = {c.id for c in conflicts if {c.old.observation, c.new.observation} & self._touched}
        self._nodes = {c.node for c in conflicts if c.id in self._conflicts}
        self._nodes |= {n.id for n in versions if isinstance(n, Node) and n.session_id in self._sessions}

    def _reworded(self, lesson: Observation) -> str | None:
        """What a lesson says without the forgotten sessions; None if nothing is left of it."""
        left = [cited for cited in lesson.evidence if cited.session not in self._sessions]
        if not left:
            return None
        if "rule" in lesson.pinned or lesson.failing:
            return lesson.rule
        return as_rule(left[0].quote)[0]

    def transaction(self, transaction: Transaction) -> Transaction:
        put, before = (
            tuple(cast(AnyRecord, kept) for record in records if (kept := self._record(record)))
            for records in (transaction.put, transaction.before)
        )
        tainted = any(self._lesson_of.get(r.entry) in self._touched for r in transaction.put if isinstance(r, Proposal))
        undoable = transaction.undoable and not tainted and (put, before) == (transaction.put, transaction.before)
        extra = {} if undoable else {"undoable": False, "before": (), "splices": ()}
        # Ids are never reused, so the highest ones must outlive their records.
        facts = transaction.facts | (self._highest() if transaction is self.transactions[-1] else {})
        return structs.replace(transaction, put=put, facts=facts, **extra)

    def _highest(self) -> dict[str, str]:
        return {f"highest:{prefix}": str(count) for prefix, count in self.state.highest.items()}

    def _record(self, record: Record) -> Record | None:
        sources = record.key.split()[1:] if isinstance(record, Proposal) else []
        if any(source in self._touched or source in self._sessions for source in sources):
            return None  # a draft made from what is being forgotten
        if isinstance(record, Observation):
            return self._observation(record)
        if isinstance(record, Entry):
            return self._entry(record)
        if isinstance(record, Proposal) and (lesson := self._lesson_of.get(record.entry)) in self._touched:
            return structs.replace(record, text="", reason="") if self._wording[lesson or ""] else None
        if isinstance(record, Node):
            edges = tuple(node for node in record.also_depends_on if node not in self._nodes)
            return None if record.id in self._nodes else structs.replace(record, also_depends_on=edges)
        gone = record.id in (self._sessions if isinstance(record, Session) else self._conflicts)
        return None if gone else record

    def _observation(self, lesson: Observation) -> Observation | None:
        if lesson.id not in self._touched and lesson.id not in self._opposed:
            return lesson
        rule = self._wording.get(lesson.id, lesson.rule)
        if rule is None:
            return None
        evidence, against, remedies = (
            tuple(cited for cited in quotes if cited.session not in self._sessions)
            for quotes in (lesson.evidence, lesson.against, lesson.remedies)
        )
        lesson = structs.replace(
            lesson,
            rule=rule,
            context="",
            against=against,
            flags=tuple(flag for flag in lesson.flags if flag.quote.session not in self._sessions),
            remedies=remedies,
            bound_to=tuple(node for node in lesson.bound_to if node not in self._nodes),
            dropped=tuple(key for key in lesson.dropped if not key.startswith(tuple(self._events))),
        )
        return with_evidence(lesson, evidence)

    def _entry(self, entry: Entry) -> Entry | None:
        if entry.from_staging not in self._touched and entry.from_staging not in self._opposed:
            return entry
        rule = self._wording.get(entry.from_staging, entry.rule)
        if rule is None:
            return None
        return structs.replace(
            entry,
            rule=rule,
            title=one_line(rule, 60),
            counter=entry.counter if "counter" in entry.pinned else NOT_EXPLORED,
            sessions=tuple(session for session in entry.sessions if session not in self._sessions),
            proof=(),
            hypothesis="",
            failure_mode="",
        )
