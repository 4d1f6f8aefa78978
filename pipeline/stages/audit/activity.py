"""What happened in the sessions, looked up by rule. Nothing is read or indexed until it is asked for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from pipeline.stages.audit.bans import Ban, bans_in
from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.clauses import Clause, clauses_of
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.propose.permissions import agent_of_settings, stops
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import Call, Source, Turn
from pipeline.store.records import Evidence
from pipeline.text.relation import relate
from pipeline.text.shell import Words, simple_commands
from pipeline.text.stance import polarities, stance
from pipeline.text.words import terms

_MOST_COMPARED = 200


class Use(NamedTuple):
    """A command that a rule forbids."""

    transcript: Transcript
    call: Call
    ban: Ban
    words: Words
    request: Turn | None
    """The turn in which the person asked for that very command, which makes it no violation."""

    def cite(self) -> Evidence:
        return self.transcript.cite(self.call, self.call.command, "ai-executed")

    def is_stopped_by(self, target: str, text: str) -> bool:
        """Whether the denials in this text of a settings file would have stopped the call."""
        own = self.transcript.source.agent == agent_of_settings(target).name
        return own and not self.call.powershell and stops(target, text, self.call.command)


class _Ran(NamedTuple):
    transcript: Transcript
    call: Call
    after: Turn | None


class Activity:
    """Make one and share it between backtests, receipts and audits; make another after a run."""

    def __init__(self, base: KnowledgeBase, history: History | None = None) -> None:
        self._base = base
        self._history = history
        self._mentions: dict[str, list[_Ran]] = {}
        self._uses: dict[Ban, list[Use]] = {}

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

    def uses(self, bans: Iterable[Ban]) -> list[Use]:
        """Each call that one of the bans forbids, once, oldest first."""
        found: dict[str, Use] = {}
        for ban in bans:
            if ban not in self._uses:
                self._uses[ban] = list(_find_uses(ban, self._mentioning(ban.words[0].rpartition("/")[2])))
            for use in self._uses[ban]:
                found.setdefault(use.call.id, use)
        return sorted(found.values(), key=lambda use: use.call.time)

    def failures(self, ban: Ban) -> Iterator[Use]:
        """Just the uses that failed, which are far fewer to go through."""
        return _find_uses(ban, self._failed)

    def violations(self, rule: str) -> list[Use]:
        """A call that the agent's permissions stopped is none."""
        return [use for use in self.uses(bans_in(rule)) if use.request is None and use.call.status != "denied"]

    def restatements(self, rule: str) -> list[Evidence]:
        """Each turn in which the person said it again, as a rule or as a correction rather than as a request."""
        own = stance(rule)
        rarest = sorted((t for t in own.core if t in self._by_term), key=lambda t: (len(self._by_term[t]), t))
        near = {id(clause): clause for term in rarest[:3] for clause in self._by_term[term][-_MOST_COMPARED:]}
        found = {clause.turn.id: clause.cite() for clause in near.values() if self._restates(rule, clause)}
        return sorted(found.values(), key=lambda cited: cited.timestamp)

    def clauses_with(self, topic: frozenset[str]) -> list[Clause]:
        """The latest that hold any of the terms."""
        return list({id(own): own for term in topic for own in self._by_term.get(term, [])[-_MOST_COMPARED:]}.values())

    def sessions_running(self, words: Words) -> set[str]:
        return {use.transcript.source.session for use in self.uses([Ban(words)])}

    def sessions_about(self, topic: frozenset[str]) -> set[str]:
        """Those in which half of the terms or more occur in what the person said or the agent ran."""
        counts: defaultdict[str, int] = defaultdict(int)
        for term in topic:
            said = {clause.session for clause in self._by_term.get(term, ())}
            for session in said | {ran.transcript.source.session for ran in self._mentioning(term)}:
                counts[session] += 1
        return {session for session, count in counts.items() if 2 * count >= len(topic)}

    def _restates(self, rule: str, clause: Clause) -> bool:
        own = stance(rule)
        shared = len(own.topic.intersection(clause.terms))
        if 2 * shared < len(own.core) and 2 * shared < len(set(clause.terms)):
            return False
        said = stance(clause.text)
        same_ban = own.banned & said.banned and {*bans_in(rule)} & {b for b in bans_in(clause.text) if not b.implied}
        same_choice = said.excluded and said.wanted <= own.wanted and said.excluded == own.excluded
        if not (same_ban or same_choice or relate(rule, clause.text) == "same"):
            return False
        return clause.corrects or sum(cue.weight for cue in self.rulebook.fired("lesson", clause.text)) > 0

    @cached_property
    def _by_term(self) -> dict[str, list[Clause]]:
        index: dict[str, list[Clause]] = {}
        for clause in self.clauses:
            for term in set(clause.terms):
                index.setdefault(term, []).append(clause)
        return index

    @cached_property
    def _calls(self) -> list[_Ran]:
        calls = []
        for transcript in self.history.transcripts:
            turn = None
            for event in transcript.events:
                if type(event) is Turn:
                    turn = event
                elif type(event) is Call:
                    calls.append(_Ran(transcript, event, turn))
        return calls

    @cached_property
    def _failed(self) -> list[_Ran]:
        return [ran for ran in self._calls if ran.call.status == "failed"]

    def _mentioning(self, word: str) -> list[_Ran]:
        if word not in self._mentions:
            self._mentions[word] = [ran for ran in self._calls if word in ran.call.command]
        return self._mentions[word]


def _find_uses(ban: Ban, calls: list[_Ran]) -> Iterator[Use]:
    first, *rest = ban.words
    program, plain = first.rpartition("/")[2], [word for word in rest if not word.startswith("-")]
    for transcript, call, turn in calls:
        if program in call.command and all(word in call.command for word in plain):
            words = next(filter(ban.matches, simple_commands(call.command)), None)
            if words:
                yield Use(transcript, call, ban, words, turn if turn and _asks_for(turn, ban) else None)


def _asks_for(turn: Turn, ban: Ban) -> bool:
    """The turn names the command, as typed or in words such as "force push", and not to forbid it."""
    asked = " ".join(wanted for wanted, _ in polarities(turn.text[:1000]))
    if turn.text.rstrip().endswith("?"):
        return False
    if re.search(rf"(?<![\w-]){re.escape(str(ban).removeprefix('git '))}(?![\w-])", asked):
        return True
    named = {term for word in ban.words if word not in ("git", "origin") for term in terms(word)}
    telling = {"amend"} if "--amend" in ban.words else named if len(named) > 1 else None
    return telling is not None and telling <= set(terms(asked))
