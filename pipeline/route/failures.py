"""Lessons from commands that fail for a lasting reason."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from pipeline.harvest.history import History, Transcript
from pipeline.route.candidate import Candidate
from pipeline.route.rulebook import Rule, Rulebook
from pipeline.store.events import Action, Call, Turn
from pipeline.text.literal import code_span, one_line, plural
from pipeline.text.shell import Words, program, simple_commands, without_environment

_REMEDY_WITHIN = 4
_INCIDENTAL = frozenset({"cd", "echo", "head", "tail", "true", "sleep", "export", "source", "printf", "pwd", "tee"})
_DISPLAYS_TEXT = frozenset({"cat", "sed", "grep", "rg", "nl", "awk", "less", "jq", "gh", "git", "find", "ls"})
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")


@dataclass(frozen=True)
class _Failure:
    transcript: Transcript
    position: int
    call: Call
    rule: Rule
    what: str
    words: Words


def failure_lessons(history: History, rules: Rulebook) -> list[Candidate]:
    groups: defaultdict[tuple[str, str, str], list[_Failure]] = defaultdict(list)
    for transcript in history.transcripts:
        for position, call in enumerate(transcript.events):
            if type(call) is Call and call.error and (failure := _classify(transcript, position, call, rules)):
                named = failure.what or program(failure.words)
                groups[failure.rule.id, named, "" if failure.what else program(failure.words)].append(failure)
    return [_candidate(group) for group in groups.values() if len(group) > 1 or _remedy(group[0])]


def _classify(transcript: Transcript, position: int, call: Call, rules: Rulebook) -> _Failure | None:
    matched = rules.first("failure", call.error)
    commands = (
        [w for w in simple_commands(call.command) if program(w) not in _INCIDENTAL and program(w)] if matched else []
    )
    if not matched or not commands:
        return None
    rule, found = matched
    name = next((name for name, value in found.groupdict().items() if value), None)
    what = call.error[found.start(name) : found.end(name)] if name else ""
    naming = [words for words in commands if what and (what in words or f"-{what}" in words or program(words) == what)]
    if call.status != "failed" and not naming and all(program(words) in _DISPLAYS_TEXT for words in commands):
        return None  # the error was merely displayed
    if naming and f"-{what}" in naming[0]:
        what = f"-{what}"
    return _Failure(transcript, position, call, rule, what, (naming or commands)[0])


def command_head(words: Words) -> str:
    """The program and its subcommands."""
    bare = without_environment(words)
    head = [program(words)]
    for word in bare[1:3]:
        if not _SUBCOMMAND.fullmatch(word):
            break
        head.append(word)
    return " ".join(head)


def _remedy(failure: _Failure) -> tuple[Call, Words] | None:
    """The same job, seen to work soon afterwards by another command and with no edit in between."""
    for event in failure.transcript.events[failure.position + 1 : failure.position + 1 + _REMEDY_WITHIN]:
        if isinstance(event, Turn) or (isinstance(event, Action) and event.kind == "edit"):
            return None
        if isinstance(event, Call) and event.status == "ok" and not event.error:
            for words in simple_commands(event.command):
                if _same_job(failure.words, words) and (
                    words != failure.words or event.escalated > failure.call.escalated
                ):
                    return event, words
    return None


def _same_job(failed: Words, worked: Words) -> bool:
    if program(worked) in _INCIDENTAL or program(worked) in ("which", "command", "type") or "--help" in worked:
        return False
    wanted = {word for word in without_environment(failed) if not word.startswith("-")}
    return 2 * len(wanted & set(worked)) >= len(wanted)


def _candidate(group: list[_Failure]) -> Candidate:
    sessions = len({failure.transcript.source.session for failure in group})
    head = Counter(command_head(failure.words) for failure in group).most_common(1)[0][0]
    first = group[0]
    remedied = [(failure, *remedy) for failure in group if (remedy := _remedy(failure))]
    rule = first.rule.advice.replace("{command}", code_span(head)).replace("{what}", code_span(first.what))
    if remedied:
        worked = min((" ".join(words) for _, _, words in remedied), key=len)
        if len(worked) <= 80 and not remedied[0][1].escalated:
            rule = f"{rule} This works: {code_span(worked)}."
    strength = sessions + 0.5 * bool(remedied) + 0.1 * min(len(group), 10)
    reasons = [f"failed {plural(len(group), 'time')} in {plural(sessions, 'session')}"]
    return Candidate(
        rule=rule or f"Do not run {code_span(head)}; it fails here.",
        type="dead_end",
        form="failed-command",
        provenance="ai-executed",
        evidence=tuple(f.transcript.cite(f.call, f.call.command, "ai-executed") for f in group),
        remedies=tuple(f.transcript.cite(call, call.command, "ai-executed") for f, call, _ in remedied),
        failing=f"{head} {first.what}" if first.what.startswith("-") else head,
        context=one_line(first.call.error, 200),
        score=strength / (strength + 2),
        reasons=tuple(reasons + ["a remedy was seen to work"] * bool(remedied)),
        worthy=sessions >= 2,
    )
