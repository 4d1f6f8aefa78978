"""Finds runs of commands that the agent goes through, in the same order, session after session."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.stages.harvest.history import History, Transcript
from pipeline.store.events import Call, Turn
from pipeline.text.shell import command_head, simple_commands, without_environment

LEAST_SESSIONS = 3
_LENGTHS = range(3, 7)
# Commands that only read are no step of a procedure, and nothing that deletes or overwrites goes into a draft unasked.
_NO_STEP = re.compile(
    r"(?:awk|basename|cat|cd|chmod|command|cp|curl|cut|date|diff|dirname|du|echo|false|fd|file|find|grep|head|jq|kill"
    r"|ls|lsof|mkdir|mv|nl|perl|pkill|printf|ps|pwd|read|rg|rm|sed|set|sleep|sort|source|stat|tail|tee|test|touch|tr"
    r"|tree|true|type|uniq|wc|which|xargs|gh api|gh \w+ (?:diff|list|view)|(?:\S+ )?"
    r"git (?:blame|branch|clean|config|diff|grep|log|ls-\w+|merge-base|remote|reset|rev-\w+|show|status))(?: .*)?"
    r"|gh|git|node|python3?"
)
_LONGEST_COMMAND = 100
_OPTION = re.compile(r"-[A-Za-z]{1,9}|--[a-z-]*")
_WHOLE_PROJECT = (".", "./...")


@dataclass(frozen=True)
class Workflow:
    names: tuple[str, ...]
    """Each step's program and subcommand."""
    commands: tuple[str, ...]
    """Each step with its usual options, and "…" for each argument."""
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
                name = command_head(words)
                if name and not _NO_STEP.fullmatch(name) and not (steps and steps[-1][0] == name):
                    cut = "<<" in event.command and words[-1].startswith("-")  # its value was a here-document
                    steps.append((name, _without_arguments(name, [*words, "…"] if cut else words)))
    yield steps


def _without_arguments(name: str, words: Sequence[str]) -> str:
    """One task can fill many sessions, so a branch, file or number is left out however often it recurs."""
    variables = len(words) - len(without_environment(tuple(words)))
    kept = [f"{word.partition('=')[0]}=…" for word in words[:variables] if "=" in word] + [words[variables]]
    for word in words[variables + 1 :]:
        option, equals, _ = word.partition("=")
        if word in name.split() or word in _WHOLE_PROJECT:
            kept.append(word)
        elif _OPTION.fullmatch(option):
            kept.append(f"{option}=…" if equals else option)
        elif kept[-1] != "…":
            kept.append("…")
    return " ".join(kept)


def _usual(name: str, commands: list[str]) -> str:
    command, count = Counter(commands).most_common(1)[0]
    return command if 2 * count > len(commands) and len(command) <= _LONGEST_COMMAND else f"{name} …"
