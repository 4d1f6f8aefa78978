"""Counter-evidence is searched for in the history, never composed."""

import re
from collections import Counter, defaultdict
from itertools import chain

from pipeline.errors import ForgeError
from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.clauses import Clause, clauses_of
from pipeline.stages.mining.miner import Miner
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import as_rule
from pipeline.store.events import Call
from pipeline.store.records import NOT_EXPLORED, Evidence, Observation
from pipeline.text.literal import one_line, plural
from pipeline.text.relation import relate
from pipeline.text.stance import Stance, stance
from pipeline.text.words import terms

MOST_KEPT = 10
_MOST_COMPARED = 200
_CONCRETE_TERMS = 2
_NO_SUCH_WORD = re.compile(r"(?i)not found|unknown|unrecognized|illegal|invalid option|unexpected arg|missing script")


class Counterevidence:
    """Searches the sessions that a miner knows. Make it after `Miner.update`."""

    def __init__(self, miner: Miner) -> None:
        self._search = CounterSearch(miner.history, clauses_of(miner.history, miner.rules), miner.rules)

    def may_have_changed(self, observation: Observation) -> bool:
        """Whether the last update can have changed what `against` gives for a lesson that is itself unchanged."""
        return True

    def against(self, observation: Observation) -> tuple[Evidence, ...]:
        """The latest quotes against a lesson."""
        return self._search.search(observation)[0]


class CounterSearch:
    def __init__(self, history: History, clauses: list[Clause], rules: Rulebook) -> None:
        self._rules = rules
        self._clauses = clauses
        self._agents = {session: own[0].source.agent for session, own in history.sessions.items()}
        self._by_term: defaultdict[str, list[int]] = defaultdict(list)
        for position, clause in enumerate(clauses):
            for term in set(clause.terms):
                self._by_term[term].append(position)
        self._worked: defaultdict[str, list[tuple[Transcript, Call]]] = defaultdict(list)
        calls = 0
        for transcript in history.transcripts:
            calls += len(transcript.calls)
            for call in transcript.calls:
                if call.status == "ok" and not call.error and not call.escalated:
                    self._worked[call.command.partition(" ")[0]].append((transcript, call))
        sessions = plural(len(history.sessions), "session")
        turns = sum(len(transcript.turns) for transcript in history.transcripts)
        self._turns_searched = f"{plural(turns, 'turn')} in {sessions}, for the opposite or an exception"
        self._calls_searched = f"{plural(calls, 'command')} in {sessions}, for a time that it worked"

    def search(self, observation: Observation) -> tuple[tuple[Evidence, ...], str]:
        """The latest quotes against a lesson, and what was searched."""
        if observation.form == "failed-command":
            return tuple(self._times_it_worked(observation)[-MOST_KEPT:]), self._calls_searched
        return tuple(self._said_otherwise(observation)[-MOST_KEPT:]), self._turns_searched

    def _times_it_worked(self, observation: Observation) -> list[Evidence]:
        """The very command, for the same agent. If the error blames a word, any command with that word will do."""
        words = observation.failing.split()
        failed = {cited.quote for cited in observation.evidence}
        agents = {self._agents.get(cited.session) for cited in observation.evidence}
        remedies = {cited.event for cited in observation.remedies}
        blamed = bool(words) and _blames(observation.context, words[-1])
        programs = {command.partition(" ")[0] for command in failed}.union(words[:1])
        worked = [
            transcript.cite(call, call.command, "ai-executed")
            for program in programs
            for transcript, call in self._worked.get(program, [])[-_MOST_COMPARED:]
            if (call.command in failed or (blamed and program == words[0] and set(words) <= set(call.command.split())))
            and call.id not in remedies
            and transcript.source.agent in agents
        ]
        return sorted(worked, key=lambda cited: (cited.timestamp, cited.event))

    def _said_otherwise(self, observation: Observation) -> list[Evidence]:
        rule = stance(observation.rule)
        own = {cited.event for cited in observation.evidence}
        shared = Counter(chain.from_iterable(self._by_term[term][-_MOST_COMPARED:] for term in rule.topic))
        size = len(rule.topic)
        near = [
            clause
            for position, count in shared.items()
            if 2 * count > min(size, len((clause := self._clauses[position]).terms)) or 2 * count == size
        ]
        found = [c.cite() for c in near if c.turn.id not in own and self._goes_against(rule, c)]
        return sorted(found, key=lambda cited: (cited.timestamp, cited.quote))

    def _goes_against(self, rule: Stance, clause: Clause) -> bool:
        if clause.text.endswith("?"):
            return False
        if relate(rule.text, as_rule(clause.text)[0]) == "opposes":
            return True
        on_topic = 2 * len(rule.topic.intersection(clause.terms)) >= len(rule.topic)
        on_topic = on_topic or bool(rule.banned and rule.banned.issubset(clause.terms))
        return on_topic and self._rules.says("exception", clause.text)


def _blames(error: str, word: str) -> bool:
    """Whether an error says that this program, subcommand or option does not exist."""
    return bool(_NO_SUCH_WORD.search(error)) and word.lstrip("-") in re.findall(r"\w[\w.-]*", error)


def counter_clause(observation: Observation) -> str:
    if not observation.against:
        return NOT_EXPLORED
    latest = observation.against[-1]
    verb = "this worked" if latest.source == "ai-executed" else "you said"
    return f"On {latest.timestamp[:10]} {verb}: “{one_line(latest.quote, 160)}”"


def is_hedge(clause: str, rules: Rulebook) -> bool:
    """Whether a counter clause would fit any claim: once its stock phrases are gone, nothing concrete is left."""
    rest = clause.lower()
    while (found := rules.first("hedge", rest)) and found[1][0]:
        rest = rest[: found[1].start()] + rest[found[1].end() :]
    return len(set(terms(rest))) < _CONCRETE_TERMS


def check_counter_clause(clause: str, rules: Rulebook) -> None:
    if clause != NOT_EXPLORED and is_hedge(clause, rules):
        raise ForgeError("That counter clause would fit any claim. Name a concrete case in which the rule fails.")
