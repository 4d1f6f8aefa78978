"""What happened in the sessions, looked up by rule. Nothing is read or indexed until it is asked for."""

from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple

from pipeline.stages.guards.bans import bans_in
from pipeline.stages.guards.commands import pattern
from pipeline.stages.guards.library import check_of_lesson
from pipeline.stages.guards.replay import Replayer
from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.clauses import Clause, clauses_of
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.base import KnowledgeBase
from pipeline.store.checks import Check
from pipeline.store.events import Call, CallStatus, Source
from pipeline.store.records import Evidence, Observation
from pipeline.text.relation import relate, says_all
from pipeline.text.stance import Stance, stance

_MOST_COMPARED = 200


class Ran(NamedTuple):
    transcript: Transcript
    call: Call


class Activity:
    """Make one and share it between backtests, receipts and audits; make another after a run."""

    def __init__(self, base: KnowledgeBase, history: History | None = None) -> None:
        self._base = base
        self._history = history
        self._mentioning, self._calls = cache(self._find_mentions), cache(self._find_calls)

    @cached_property
    def history(self) -> History:
        return self._history or History(self._base.ledger.batches())

    @cached_property
    def sessions(self) -> dict[str, Source]:
        """Oldest first."""
        return {key: own[0].source for key, own in self.history.sessions.items()}

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook.load(self._base.project.forge)

    @cached_property
    def clauses(self) -> list[Clause]:
        """What the person said, scripted and rewound turns aside."""
        return [clause for clause in clauses_of(self.history, self.rulebook) if not clause.turn.weak]

    @cached_property
    def replayer(self) -> Replayer:
        return Replayer(self._base, self.history)

    def check_of(self, lesson: Observation) -> Check | None:
        return check_of_lesson(self._base.state, lesson)

    def running(self, command: str, status: CallStatus | None = None) -> list[Ran]:
        """The calls that run a command, as a guard would name it."""
        wanted = pattern(command)
        return [ran for ran in self._mentioning(wanted.needles[0], status) if wanted.found_in(ran.call)]

    def restatements(self, rule: str) -> list[Evidence]:
        """Each turn in which the person said it again, as a rule or as a correction rather than as a request."""
        own = stance(rule)
        rarest = sorted((t for t in own.core if t in self._by_term), key=lambda t: (len(self._by_term[t]), t))
        near = {id(clause): clause for term in rarest[:3] for clause in self._by_term[term][-_MOST_COMPARED:]}
        found = {clause.turn.id: clause.cite() for clause in near.values() if self._restates(own, clause)}
        return sorted(found.values(), key=lambda cited: cited.timestamp)

    def clauses_with(self, topic: frozenset[str]) -> list[Clause]:
        """The latest that hold any of the terms."""
        return list({id(own): own for term in topic for own in self._by_term.get(term, [])[-_MOST_COMPARED:]}.values())

    def sessions_about(self, topic: frozenset[str]) -> set[str]:
        """Those in which half of the terms or more occur in what the person said or the agent ran."""
        counts: defaultdict[str, int] = defaultdict(int)
        for term in topic:
            said = {clause.session for clause in self._by_term.get(term, ())}
            for session in said | {ran.transcript.source.session for ran in self._mentioning(term)}:
                counts[session] += 1
        return {session for session, count in counts.items() if 2 * count >= len(topic)}

    def _restates(self, own: Stance, clause: Clause) -> bool:
        rule, shared = own.text, len(own.topic.intersection(clause.terms))
        if 2 * shared < len(own.core) and 2 * shared < len(set(clause.terms)):
            return False
        said = stance(clause.text)
        same_ban = own.banned & said.banned and {*bans_in(rule)} & {b for b in bans_in(clause.text) if not b.implied}
        same_choice = said.excluded and said.wanted <= own.wanted and said.excluded == own.excluded
        if not (same_ban or same_choice or (says_all(rule, clause.text) and relate(rule, clause.text) == "same")):
            return False
        return clause.corrects or sum(cue.weight for cue in self.rulebook.fired("lesson", clause.text)) > 0

    @cached_property
    def _by_term(self) -> dict[str, list[Clause]]:
        index: dict[str, list[Clause]] = {}
        for clause in self.clauses:
            for term in set(clause.terms):
                index.setdefault(term, []).append(clause)
        return index

    def _find_mentions(self, word: str, status: CallStatus | None = None) -> list[Ran]:
        return [Ran(transcript, call) for script, transcript, call in self._calls(status) if word in script]

    def _find_calls(self, status: CallStatus | None) -> list[tuple[str, Transcript, Call]]:
        return [(call.script, own, call) for own, call in self.history.calls() if status in (None, call.status)]
