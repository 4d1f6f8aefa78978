"""The sentences said and the commands that worked, indexed for the search for counter-evidence."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any

from msgspec import Struct

from pipeline.stages.harvest.history import Transcript
from pipeline.stages.mining.clauses import Clause
from pipeline.stages.mining.likeness import Topic, topic_of
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.tables import Table
from pipeline.stages.mining.wording import as_rule
from pipeline.store.events import Event, Turn
from pipeline.store.records import QUOTE_LIMIT, Evidence, Provenance
from pipeline.text.relation import opposes
from pipeline.text.stance import stance

CALLS_COMPARED = 200
_MOST_DIFFERING = 3
_SCANS_BEFORE_INDEXING = 60
"""A run after one more session searches for a few rules, which does not repay an index of all terms."""


class _Quote(Struct, frozen=True, gc=False, array_like=True):
    """Shorter to store than the `Evidence` that it stands for."""

    text: str
    event: str
    line: int
    time: str
    weak: bool
    transcript: int


def _quote(text: str, event: Event, transcript: int) -> _Quote:
    return _Quote(text, event.id, event.line, event.time, type(event) is Turn and event.weak, transcript)


class Said(Struct, frozen=True, gc=False, array_like=True):
    """The sentences of one session that are no questions."""

    quotes: list[_Quote]
    topics: str
    """A line of terms for each."""

    @classmethod
    def of(cls, transcripts: list[Transcript], clauses: list[Clause]) -> "Said":
        numbers = {transcript: at for at, transcript in enumerate(transcripts)}
        said = [clause for clause in clauses if not clause.text.endswith("?")]
        topics = "\n".join([f" {' '.join(clause.terms)} " for clause in said])
        return cls([_quote(c.text, c.turn, numbers[c.transcript]) for c in said], topics)


class Quotes:
    def __init__(self, table: Callable[[str, Any], Table[Any]], rules: Rulebook) -> None:
        self._excepts = lru_cache(65536)(partial(rules.says, "exception"))
        self._sources: Table[tuple[str, str]] = table("sources", tuple[str, str])
        """By session: the agent and the file's name, for each transcript."""
        self._sentences: Table[_Quote] = table("sentences", _Quote)
        """By session."""
        self._topics: Table[str] = table("topics", str)
        """By session: a line of terms for each of its sentences. All are read when a rule is first searched for."""
        self._searched: Table[list[Evidence]] = table("searched", list[Evidence])
        """By rule: what goes against it. Once a rule was searched for, each update keeps this current."""
        self._searched_by_term: Table[str] = table("searched terms", str)
        self._worked: Table[_Quote] = table("worked", _Quote)
        """By session."""
        self._ran: Table[tuple[str, str]] = table("ran", tuple[str, str])
        """By program: when a session last ran it, and that session's agent."""
        self._latest: Table[tuple[str, list[_Quote]]] = table("latest", tuple[str, list[_Quote]])
        """By program: the sessions that `worked` last went through, each with its calls of that program."""
        self.begin()

    def begin(self) -> None:
        self._places: defaultdict[str, list[tuple[str, int, int]]] = defaultdict(list)
        """Of each sentence that holds a term: its session, its place there, and the size of its topic."""
        self._scans = 0
        self._every_topic = cache(self._topics.every_row)
        self._latest_calls = cache(self._find_latest_calls)
        self.new_commands: defaultdict[str, set[str]] = defaultdict(set)
        """By program: what worked in the sessions of this update."""
        self.lost_programs: set[str] = set()
        """Those of which this update took calls away, so that older ones may count again."""

    def replace(self, session: str, transcripts: list[Transcript], said: Said) -> None:
        before = self._said_in(session)
        self._sources.put(session, [(own.source.agent, own.source.name) for own in transcripts])
        self._sentences.put(session, said.quotes)
        self._topics.put(session, [said.topics] if said.quotes else [])
        if self._searched_by_term.may_hold_rows():
            self._update_searches(before, self._said_in(session))
        calls = [
            _quote(call.command[:QUOTE_LIMIT], call, at)
            for at, transcript in enumerate(transcripts)
            for call in transcript.calls
            if call.status == "ok" and not call.error and not call.escalated
        ]
        worked = _by_program(calls)
        for name, own in worked.items():
            self.new_commands[name].update([call.text for call in own])
        for name, old in _by_program(self._worked.rows(session)).items():
            if old != worked.get(name, [])[: len(old)]:
                self.lost_programs.add(name)
            if old != worked.get(name):
                self._latest.put(name, [row for row in self._latest.rows(name) if row[0] != session])
        self._worked.put(session, calls)
        self._ran.replace(
            session, [(name, (own[-1].time, transcripts[0].source.agent)) for name, own in worked.items()]
        )

    def _cite(self, session: str, quote: _Quote, source: Provenance) -> Evidence:
        file = self._sources.by_owner(session)[session][quote.transcript][1]
        return Evidence(
            event=quote.event,
            session=session,
            file=file,
            line=quote.line,
            quote=quote.text,
            source=source,
            timestamp=quote.time,
            weak=quote.weak,
        )

    def _said_in(self, session: str) -> set[Evidence]:
        return {self._cite(session, quote, "user") for quote in self._sentences.rows(session)}

    def _update_searches(self, before: set[Evidence], after: set[Evidence]) -> None:
        for cited in before ^ after:
            for rule in {rule for term in topic_of(cited.quote) for rule in self._searched_by_term.rows(term)}:
                if self._goes_against(rule, cited.quote):
                    others = [other for other in self.said_against(rule) if other != cited]
                    self._keep(rule, [*others, cited] if cited in after else others)

    def _keep(self, rule: str, against: list[Evidence]) -> None:
        against.sort(key=lambda cited: (cited.timestamp, cited.quote, cited.event))
        self._searched.replace(rule, [(rule, against)])

    def said_against(self, rule: str) -> list[Evidence]:
        """The sentences that oppose a rule or make an exception to it, oldest first."""
        if not self._searched.rows(rule):
            self.searched(rule, list(set(self._search(rule, topic_of(rule)))))
        return self._searched.rows(rule)[0]

    def searched(self, rule: str, against: list[Evidence]) -> None:
        """Takes the result of a search, which another process may have made."""
        self._keep(rule, against)
        self._searched_by_term.replace(rule, [(term, rule) for term in topic_of(rule)])

    def _search(self, rule: str, topic: Topic) -> Iterator[Evidence]:
        shared = Counter(chain.from_iterable(map(self._holding, topic)))
        goes_against, most = cache(partial(self._goes_against, rule)), len(topic)
        # One term in common is enough only if either side has hardly more.
        for place in [place for place, count in shared.items() if count > 1 or most <= 2 or place[2] == 1]:
            session, at, size = place
            if _is_near(shared[place], size, most):
                quote = self._sentences.by_owner(session)[session][at]
                if goes_against(quote.text):
                    yield self._cite(session, quote, "user")

    def _holding(self, term: str) -> list[tuple[str, int, int]]:
        self._scans += 1
        if self._scans + len(self._topics.changed) <= _SCANS_BEFORE_INDEXING:  # many new sessions bring many rules
            word = f" {term} "
            near = [(session, lines.split("\n")) for session, lines in self._every_topic() if word in lines]
            return [
                (s, at, len(set(line.split()))) for s, lines in near for at, line in enumerate(lines) if word in line
            ]
        if not self._places:
            for session, lines in self._every_topic():
                for at, line in enumerate(lines.split("\n")):
                    topic = set(line.split())
                    place = session, at, len(topic)
                    for own in topic:
                        self._places[own].append(place)
        return self._places[term]

    def has_news_against(self, rule: str) -> bool:
        """Whether `said_against`, which was asked about this rule before the last update, may give something else."""
        return rule in self._searched.changed

    def _goes_against(self, rule: str, sentence: str) -> bool:
        topic, said = topic_of(rule), topic_of(sentence)
        if not _is_near(shared := len(topic & said), len(said), len(topic)):
            return False
        if _may_oppose(rule, sentence) and opposes(rule, as_rule(sentence)[0]):
            return True
        on_topic = 2 * shared >= len(topic) or bool((banned := stance(rule).banned) and banned <= said)
        return on_topic and self._excepts(sentence)

    def agent_of(self, session: str) -> str:
        return next((agent for agent, _ in self._sources.rows(session)), "")

    def worked(self, program: str, is_wanted: Callable[[str], bool]) -> list[Evidence]:
        """The wanted calls of a program, in each agent's latest sessions in which it worked."""
        calls = [(session, call) for session, own in self._latest_calls(program) for call in own]
        return [self._cite(session, call, "ai-executed") for session, call in calls if is_wanted(call.text)]

    def _find_latest_calls(self, program: str) -> list[tuple[str, list[_Quote]]]:
        ran, known = self._ran.by_owner(program), dict(self._latest.rows(program))
        latest, counts = [], Counter[str]()
        for session in sorted(ran, key=lambda session: (ran[session], session), reverse=True):
            if counts[agent := ran[session][-1][1]] < CALLS_COMPARED:
                calls = known.get(session) or _by_program(self._worked.rows(session))[program]
                latest.append((session, calls))
                counts[agent] += len(calls)
        self._latest.put(program, latest)
        return latest


def _by_program(calls: list[_Quote]) -> dict[str, list[_Quote]]:
    found = defaultdict(list)
    for call in calls:
        found[call.text.partition(" ")[0]].append(call)
    return found


def _is_near(shared: int, of_sentence: int, of_rule: int) -> bool:
    """By their numbers of terms."""
    return 2 * shared > min(of_sentence, of_rule) or 2 * shared == of_rule


def _may_oppose(rule: str, sentence: str) -> bool:
    """A quick test before the slow one: one forbids something of the other's, or they differ in just a few words."""
    own, other = stance(rule), stance(sentence)
    shared, extra = own.topic & other.topic, len(other.topic - own.topic)
    if not shared <= (own.wanted & other.wanted) - own.banned - other.banned:
        return True
    return 0 < extra <= min(len(shared), _MOST_DIFFERING) or len(own.topic ^ other.topic) <= 1
