"""Counter-evidence is searched for in the history, never composed."""

import re
from collections.abc import Callable

from pipeline.errors import ForgeError
from pipeline.processes import Task
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.miner import Miner
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.records import NOT_EXPLORED, Evidence, Observation
from pipeline.text.lazy import regex
from pipeline.text.literal import one_line
from pipeline.text.shell import simple_commands
from pipeline.text.words import terms

MOST_KEPT = 10
_CONCRETE_TERMS = 2
_FAILURES_OUTWEIGHED = 4
"""One later session in which a command works outweighs this many in which it failed."""
_SILENCED = "2>/dev/null"
"""Such a call may have failed without showing it."""
_NO_SUCH_WORD = regex(r"(?i)not found|unknown|unrecognized|illegal|invalid option|unexpected arg|missing script")


class Counterevidence:
    """Searches the sessions that a miner knows. Use it between `Miner.update` and `Miner.save`."""

    def __init__(self, miner: Miner) -> None:
        self._quotes = miner.quotes

    def search_ahead(self, candidates: list[Candidate]) -> Task[dict[str, list[Evidence]]]:
        """Searches for what `against` will ask once these are lessons. The slow part, by rule, is left as a task."""
        rules = []
        for candidate in candidates:
            if candidate.worthy and candidate.form == "failed-command":
                self._times_it_worked(candidate)
            elif candidate.worthy:
                rules.append(candidate.rule)
        return Task(lambda: {rule: self._quotes.said_against(rule) for rule in rules}, dict[str, list[Evidence]])

    def may_have_changed(self, observation: Observation) -> bool:
        """Whether the last update can have changed what `against` gives for a lesson that is itself unchanged."""
        quotes = self._quotes
        if observation.form != "failed-command":
            return quotes.has_news_against(observation.rule)
        programs = _programs(observation)
        commands = [command for program in programs for command in quotes.new_commands.get(program, ())]
        if not programs.isdisjoint(quotes.lost_programs) or (commands and observation.against):
            return True  # only the latest calls of a program are searched, and those are others now
        return bool(commands) and any(map(_same_command(observation), commands))

    def against(self, observation: Observation) -> tuple[Evidence, ...]:
        """The latest quotes against a lesson."""
        search = self._times_it_worked if observation.form == "failed-command" else self._said_otherwise
        return tuple(search(observation)[-MOST_KEPT:])

    def _times_it_worked(self, observation: Observation | Candidate) -> list[Evidence]:
        """For the same agent."""
        agents = {self._quotes.agent_of(cited.session) for cited in observation.evidence}
        remedies = {cited.event for cited in observation.remedies}
        is_the_same = _same_command(observation)
        worked = [
            cited
            for program in _programs(observation)
            for cited in self._quotes.worked(program, is_the_same)
            if cited.event not in remedies and self._quotes.agent_of(cited.session) in agents
        ]
        return sorted(worked, key=lambda cited: (cited.timestamp, cited.event))

    def _said_otherwise(self, observation: Observation) -> list[Evidence]:
        own = {cited.event for cited in observation.evidence}
        return [cited for cited in self._quotes.said_against(observation.rule) if cited.event not in own]


def _same_command(observation: Observation | Candidate) -> Callable[[str], bool]:
    """Tests for the very command that failed. If the error blames a word, any command with that word will do."""
    failed = {cited.quote for cited in observation.evidence if _SILENCED not in cited.quote}
    if not (words := _missing_words(observation)):
        return failed.__contains__

    def has_the_words(command: str) -> bool:
        if _SILENCED in command or command.split()[:1] != words[:1] or not {*words} <= {*command.split()}:
            return False
        return any({*words} <= {*own} for own in simple_commands(command)[:1])

    return lambda command: command in failed or has_the_words(command)


def is_outdated(observation: Observation, against: tuple[Evidence, ...]) -> bool:
    """Whether what was missing has worked in enough sessions since it last failed, as it does once it is installed."""
    if not (against and observation.evidence and _missing_words(observation)):
        return False
    last = max(cited.timestamp for cited in observation.evidence)
    later = {cited.session for cited in against if cited.timestamp > last and cited.source == "ai-executed"}
    return _FAILURES_OUTWEIGHED * len(later.difference(observation.sessions)) >= len(observation.sessions)


def _programs(observation: Observation | Candidate) -> set[str]:
    return {cited.quote.partition(" ")[0] for cited in observation.evidence}.union(observation.failing.split()[:1])


def _missing_words(observation: Observation | Candidate) -> list[str]:
    """The failing command, as far as the program, subcommand or option that its error says does not exist."""
    error, words = observation.context, observation.failing.split()
    if not (words and _NO_SUCH_WORD.search(error)):
        return []
    name = re.escape(words[0])
    if re.search(rf"not found: {name}(?!\S)|\b{name}: (?:command )?not found", error):
        return words[:1]
    named = re.findall(r"\w[\w.:-]*\w|\w", error)
    return words[: max((at for at, word in enumerate(words) if at and word.lstrip("-") in named), default=-1) + 1]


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
