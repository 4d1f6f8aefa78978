"""Lessons from commands that fail for a lasting reason."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from pipeline.harvest.history import History, Transcript
from pipeline.route.candidate import Candidate
from pipeline.route.remedies import Attempt, Remedy, find_remedy
from pipeline.route.rulebook import Rule, Rulebook
from pipeline.store.events import Call
from pipeline.text.literal import code_span, one_line, plural
from pipeline.text.shell import Words, command_head, program, simple_commands

WORTHY_FROM = 2.0
_UNKNOWN_WEIGHT = 0.7
_INCIDENTAL = frozenset(
    {"", "cd", "echo", "head", "tail", "true", "sleep", "export", "source", "printf", "pwd", "tee", "wc", "sort", "set"}
)
_READERS = frozenset({"cat", "sed", "grep", "rg", "nl", "awk", "less", "jq", "find", "ls", "curl"})
_SHOWS_TEXT = re.compile(r"git (?:diff|show|log|grep)|gh (?:run|api|\w+ view)|\w+ logs")
_PARTICULARS = re.compile(r"\S*/\S*|\d+")


@dataclass(frozen=True)
class _Failure:
    attempt: Attempt
    rule: Rule | None
    """None for an error that no rule knows."""
    what: str

    @property
    def head(self) -> str:
        return command_head(self.attempt.words)

    @property
    def cause(self) -> tuple[str, ...]:
        """The same for failures that are one lesson."""
        assert self.rule
        if self.rule.one_lesson:
            return (self.rule.id,)
        by_name = self.what and not self.what.startswith("-")
        return self.rule.id, self.what, "" if by_name else program(self.attempt.words)


def failure_lessons(history: History, rules: Rulebook) -> list[Candidate]:
    groups: defaultdict[tuple[str, ...], list[_Failure]] = defaultdict(list)
    unknown: defaultdict[str, list[tuple[Transcript, int, Call]]] = defaultdict(list)
    for transcript in history.transcripts:
        for position, call in enumerate(transcript.events):
            if type(call) is not Call or not call.error or call.status == "declined":
                continue
            if matched := list(rules.matches("failure", call.error)):
                known = (_known(transcript, position, call, rule, found) for rule, found in matched)
                if failure := next(filter(None, known), None):
                    groups[failure.cause].append(failure)
            elif call.status == "failed" and not rules.says("passing", call.error):
                unknown[_PARTICULARS.sub("", call.error.partition("\n")[0])].append((transcript, position, call))
    for signature, calls in unknown.items():
        if len({transcript.source.session for transcript, _, _ in calls}) > 1:
            for transcript, position, call in calls:
                if commands := [words for words in _commands(call) if not _only_reads(words)]:
                    failure = _Failure(Attempt(transcript, position, call, commands[0]), None, "")
                    groups[signature, program(commands[0])].append(failure)
    return [candidate for group in groups.values() if (candidate := _candidate(group))]


def _commands(call: Call) -> list[Words]:
    return [words for words in simple_commands(call.command) if program(words) not in _INCIDENTAL]


def _only_reads(words: Words) -> bool:
    return program(words) in _READERS or bool(_SHOWS_TEXT.match(command_head(words)))


def _known(transcript: Transcript, position: int, call: Call, rule: Rule, found: re.Match[str]) -> _Failure | None:
    group = next((name for name, value in found.groupdict().items() if value), None)
    what = call.error[found.start(group) : found.end(group)] if group else ""
    commands = [words for words in _commands(call) if not rule.programs or program(words) in rule.programs]
    if len(what) == 1:
        what = f"-{what}"
    naming = [words for words in commands if what and (program(words) == what or _passes(words, what))]
    if what.startswith("-") and not naming:
        return None  # a test or script of the project passed that option, not the agent
    acting = naming or [words for words in commands if not _only_reads(words)]
    if not acting and (call.status != "failed" or not commands):
        return None  # the error was merely displayed
    speaker = [words for words in acting if call.error.startswith(f"{program(words)}:")]
    return _Failure(Attempt(transcript, position, call, (speaker or acting or commands)[0]), rule, what)


def _passes(words: Words, what: str) -> bool:
    """Whether the command was given this word, alone, with a value, as a folder or among bundled short options."""
    short = len(what) == 2 and what[0] == "-"
    return any(
        word == what
        or word.startswith((f"{what}=", f"{what}/"))
        or (short and word[:1] == "-" and word[1:2] != "-" and what[1] in word)
        for word in words
    )


def _candidate(group: list[_Failure]) -> Candidate | None:
    remedied = [(failure, remedy) for failure in group if (remedy := find_remedy(failure.attempt, failure.what))]
    kind = group[0].rule
    if not remedied and (len(group) == 1 or kind is None):
        return None
    usual = Counter((remedy.change, remedy.form) for _, remedy in remedied)
    remedied.sort(key=lambda pair: (pair[1].change == "without", -usual[pair[1].change, pair[1].form]))
    remedied = [pair for pair in remedied if pair[1].change == remedied[0][1].change]
    heads = Counter(failure.head for failure in group)
    example, remedy = remedied[0] if remedied else (max(group, key=lambda failure: heads[failure.head]), None)
    sessions = len({failure.attempt.transcript.source.session for failure in group})
    recurrence = sessions * (kind.weight if kind else _UNKNOWN_WEIGHT)
    strength = 1 + min(recurrence, 6) + bool(remedy) + 0.1 * min(len(group), 10)
    reasons = [f"failed {plural(len(group), 'time')} in {plural(sessions, 'session')}"]
    attempts = [failure.attempt for failure in group]
    return Candidate(
        rule=_worded(example, remedy),
        type="dead_end",
        form="failed-command",
        provenance="ai-executed",
        evidence=tuple(a.transcript.cite(a.call, a.call.command, "ai-executed") for a in attempts),
        remedies=tuple(f.attempt.transcript.cite(r.call, r.call.command, "ai-executed") for f, r in remedied),
        failing=f"{example.head} {example.what}" if example.what.startswith("-") else example.head,
        context=one_line(example.attempt.call.error, 200),
        score=strength / (strength + 3),
        reasons=(*reasons, "a remedy was seen to work" if remedy else "no remedy was seen"),
        worthy=recurrence >= WORTHY_FROM,
        needs_edit=remedy is None,
    )


def _worded(failure: _Failure, remedy: Remedy | None) -> str:
    command, what = code_span(failure.head), code_span(failure.what) if failure.what else "a path"
    if failure.rule and failure.rule.advice:
        cause = failure.rule.advice.replace("{command}", command).replace("{what}", what).rstrip(".")
    else:
        first_line = failure.attempt.call.error.partition("\n")[0]
        cause = f"{command} otherwise fails with {code_span(one_line(first_line, 70))}"
    if remedy is None:
        return f"{cause[0].upper()}{cause[1:]}."
    if remedy.change in ("without", "folder", "sandbox"):
        cause = cause.replace(command if remedy.change != "without" or command in cause else what, "it", 1)
    form = code_span(remedy.form)
    cure = {
        "command": f"Run {form}",
        "option": f"Use {form}",
        "without": f"Leave {what} out of {command}",
        "folder": f"Run {command} from {form if remedy.form else 'the project root'}",
        "sandbox": f"Run {command} outside the sandbox",
    }[remedy.change]
    return f"{cure}; {cause}."
