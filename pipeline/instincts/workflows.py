"""Finds runs of commands that the agent goes through, in the same order, session after session."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.harvest.history import History, Transcript
from pipeline.store.events import Call, Turn
from pipeline.text.shell import program, simple_commands, without_environment

LEAST_SESSIONS = 3
_LENGTHS = range(3, 7)
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]{0,24}")
_RUNS_A_NAME = frozenset({"run", "exec", "pr", "issue", "compose", "mod", "release", "-m"})
_HAS_SUBCOMMANDS = frozenset(
    """bun bundle cargo composer deno docker dotnet gh git go gradle gradlew just kubectl make mise mix mvn npm npx
    pip pnpm poetry python python3 rails rake task terraform uv yarn""".split()  # noqa: SIM905
)
# Looking around is no step of a procedure, and nothing that deletes or overwrites goes into a draft unasked.
_NO_STEP = re.compile(
    r"(?:\[|awk|basename|cat|cd|chmod|command|cp|curl|cut|date|diff|dirname|du|echo|export|false|fd|file|find|grep|head"
    r"|jq|kill|ls|lsof|mkdir|mv|nl|node|perl|pkill|printf|ps|pwd|python3?|read|rg|rm|sed|set|sleep|sort|source|stat"
    r"|tail|tee|test|touch|tr|tree|true|type|uniq|wc|which|xargs"
    r"|git(?: (?:blame|branch|clean|config|diff|grep|log|ls-files|merge-base|remote|reset|rev-\w+|show|status))?"
    r"|gh(?: api| \w+ (?:diff|list|view))?)"
)
_LONGEST_COMMAND = 100


@dataclass(frozen=True)
class Workflow:
    names: tuple[str, ...]
    """Each step's program and subcommand."""
    commands: tuple[str, ...]
    """Each step as it was usually run; its name and "…" where the arguments vary."""
    sessions: tuple[str, ...]


def find_workflows(history: History) -> list[Workflow]:
    """Best first. Each is made of commands that worked within one turn, and shares at most one step with another."""
    sessions: defaultdict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for transcript in history.transcripts:
        for steps in _turns(transcript):
            names, commands = [name for name, _ in steps], [command for _, command in steps]
            for length in _LENGTHS:
                for start in range(len(steps) - length + 1):
                    if len(set(run := tuple(names[start : start + length]))) == length:
                        sessions[run][transcript.source.session] = commands[start : start + length]
    repeated = [(run, seen) for run, seen in sessions.items() if len(seen) >= LEAST_SESSIONS]
    workflows: list[Workflow] = []
    taken: set[frozenset[str]] = set()
    for run, seen in sorted(repeated, key=lambda item: (-len(item[0]) * len(item[1]), item[0])):
        pairs = {frozenset((first, second)) for first in run for second in run if first != second}
        if taken.isdisjoint(pairs):
            taken |= pairs
            usual = tuple(_usual(name, [commands[i] for commands in seen.values()]) for i, name in enumerate(run))
            workflows.append(Workflow(run, usual, tuple(seen)))
    return workflows


def _turns(transcript: Transcript) -> Iterator[list[tuple[str, str]]]:
    steps: list[tuple[str, str]] = []
    for event in transcript.events:
        if type(event) is Turn:
            yield steps
            steps = []
        elif type(event) is Call and event.status == "ok" and not event.error and not event.subagent:
            for words in simple_commands(event.command):
                name = _name(words)
                if name and not _NO_STEP.fullmatch(name) and not (steps and steps[-1][0] == name):
                    steps.append((name, " ".join(words)))
    yield steps


def _name(words: tuple[str, ...]) -> str:
    parts = [program(words)]
    for word in without_environment(words)[1:3] if parts[0] in _HAS_SUBCOMMANDS else ():
        if (len(parts) > 1 and parts[-1] not in _RUNS_A_NAME) or not (_SUBCOMMAND.fullmatch(word) or word == "-m"):
            break
        parts.append(word)
    return " ".join(parts)


def _usual(name: str, commands: list[str]) -> str:
    command, count = Counter(commands).most_common(1)[0]
    return command if 2 * count > len(commands) and len(command) <= _LONGEST_COMMAND else f"{name} …"
