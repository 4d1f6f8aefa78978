"""Lessons from commands that fail for a lasting reason."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.remedies import (
    Failure,
    Remedy,
    commands_in,
    find_allowed,
    find_remedy,
    hook_reason,
    mentions,
    only_reads,
)
from pipeline.stages.mining.rulebook import Rule, Rulebook
from pipeline.store.events import HOOK_REFUSAL, Call
from pipeline.text.literal import code_span, one_line, plural
from pipeline.text.shell import Words, command_head, program

WORTHY_FROM = 2.0
_REMEDIES_SOUGHT = 12
_PARTICULARS = re.compile(r"(?<!\S)[^\s/]*/\S*|\d+")
_SERVICE_ERROR = re.compile(r"GraphQL: |gh: .*\(HTTP 4")
_RUNS_CODE = re.compile(
    r"test|spec|e2e|lint|check|build|compile|tsc|fmt|format|clippy|vet|\bci\b|\brun\b|^(?:python|node|ruby|\w*sh\b|\./)"
)
_SAYS_NOTHING = re.compile(r"script failed|ELIFECYCLE|failed to push some|(?:Passed|Skipped)$|report this|^\s*[✓✔]")
_UNEXPLAINED = 0.7
"""What a session counts for when neither the cause nor a remedy is known."""

_REFUSED = Rule("refused-by-hook", "failure", [], [])
_OWN_HOOK = re.compile(r"(?i)insight.forge")

_Failed = tuple[Transcript, int, Call]


def failure_lessons(history: History, rules: Rulebook) -> list[Candidate]:
    groups: defaultdict[tuple[str, ...], list[Failure]] = defaultdict(list)
    unknown: defaultdict[str, list[_Failed]] = defaultdict(list)
    for failed in _calls_with_errors(history):
        call = failed[2]
        if call.error.startswith(HOOK_REFUSAL):
            if refused := _refused(failed):
                groups[_REFUSED.id, _ground(refused), program(refused.words)].append(refused)
        elif matched := rules.matches("failure", call.error):
            if failure := next(filter(None, (_known(failed, rule, found) for rule, found in matched)), None):
                groups[_cause(failure)].append(failure)
        elif call.status == "failed" or _SERVICE_ERROR.match(call.error):
            unknown[_PARTICULARS.sub("", _telling_line(call.error))].append(failed)
    for signature, calls in unknown.items():
        if len({transcript.source.session for transcript, _, _ in calls}) > 1:
            for failure in _unknown(calls, rules):
                groups[signature, program(failure.words)].append(failure)
    found = [candidate for group in groups.values() if (candidate := _candidate(group, rules))]
    return list(_one_per_command(found))


def _refused(failed: _Failed) -> Failure | None:
    """The command that the hook's reason names, or the call's only one. What our own hooks say is no evidence."""
    call = failed[2]
    commands, reason = commands_in(call), hook_reason(call)
    named = [words for words in commands if mentions(reason, command_head(words))]
    named = named or [words for words in commands if mentions(reason, program(words))]
    if _OWN_HOOK.search(reason) or not (named or len(commands) == 1):
        return None
    return Failure(*failed, (named or commands)[0], _REFUSED)


def _ground(failure: Failure) -> str:
    """The same for refusals on one ground. Many hooks repeat the command in their reason."""
    reason = hook_reason(failure.call).replace(failure.call.command, "")
    return _PARTICULARS.sub("", reason).strip(" .\n") or failure.head


def _one_per_command(candidates: list[Candidate]) -> Iterator[Candidate]:
    """One obstacle often shows as several errors. If they strike mostly in the same sessions, the first is enough."""
    queued: defaultdict[str, set[str]] = defaultdict(set)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        sessions = {cited.session for cited in candidate.evidence}
        known = queued[" ".join(candidate.failing.split()[:2])]
        if candidate.needs_edit and 2 * len(sessions & known) > len(sessions):
            candidate = replace(candidate, worthy=False)
        if candidate.worthy:
            known |= sessions
        yield candidate


def _telling_line(error: str) -> str:
    """The first line that says more than that something failed."""
    lines = error.split("\n")
    return next((line for line in lines if not _SAYS_NOTHING.search(line)), lines[0])


def _unknown(calls: list[_Failed], rules: Rulebook) -> list[Failure]:
    """Of calls that met one error. If a test or build meets it too, a hook that runs them adds nothing."""
    failures = []
    for transcript, position, call in calls:
        if rules.says("passing", call.error):
            continue
        if acting := [words for words in commands_in(call) if not only_reads(words) or words[0] == "gh"]:
            failures.append(Failure(transcript, position, call, acting[-1]))
    return list(filter(_may_be_the_code, failures)) or failures


def _calls_with_errors(history: History) -> Iterator[_Failed]:
    for transcript in history.transcripts:
        for position, call in enumerate(transcript.events):
            if type(call) is Call and call.error and call.status != "declined":
                yield transcript, position, call


def _known(failed: _Failed, rule: Rule, found: re.Match[str]) -> Failure | None:
    call = failed[2]
    group = next((name for name, value in found.groupdict().items() if value), None)
    what = call.error[found.start(group) : found.end(group)] if group else ""
    if group == "letter":
        what = f"-{what}"
    commands = [
        words
        for words in commands_in(call)
        if not rule.programs or {program(words), command_head(words)} & {*rule.programs}
    ]
    naming = [words for words in commands if what and (program(words) == what or _passes(words, what))]
    if what.startswith("-") and not naming:
        return None  # a test or script of the project passed that option, not the agent
    acting = naming or [words for words in commands if not only_reads(words)]
    if not acting and (call.status != "failed" or not commands):
        return None  # the error was merely displayed
    speaker = [words for words in acting if call.error.startswith(f"{program(words)}:")]
    return Failure(*failed, (speaker or acting or commands)[0], rule, what)


def _passes(words: Words, what: str) -> bool:
    """Whether the command was given this word: alone, with a value, as a folder or among bundled short options."""
    short = len(what) == 2 and what[0] == "-"
    return any(
        word == what
        or word.startswith((f"{what}=", f"{what}/"))
        or (short and word[:1] == "-" and word[1:2] != "-" and what[1] in word)
        for word in words
    )


def _cause(failure: Failure) -> tuple[str, ...]:
    """The same for failures that are one lesson."""
    assert failure.rule
    if failure.rule.one_lesson:
        return (failure.rule.id,)
    named = "{what}" in failure.rule.advice
    if failure.what.startswith("-") or failure.rule.cures == ["without"] or not (named or failure.rule.cures):
        return failure.rule.id, failure.head  # one guess after another at what a command accepts
    return failure.rule.id, failure.what or program(failure.words)


def _remedied(group: list[Failure]) -> list[tuple[Failure, Remedy]]:
    """The failures that the group's usual remedy cured, the commonest form of it first."""
    if not group[0].rule and len({failure.session for failure in group}) < 2:
        return []
    find = find_allowed if group[0].rule is _REFUSED else find_remedy
    remedied = [(failure, remedy) for failure in group[-_REMEDIES_SOUGHT:] if (remedy := find(failure))]
    usual = Counter((remedy.cure, remedy.form) for _, remedy in remedied)
    remedied.sort(key=lambda pair: (pair[1].cure == "without", -usual[pair[1].cure, pair[1].form]))
    if group[0].rule:
        return [pair for pair in remedied if pair[1].cure == remedied[0][1].cure]
    # With the cause unknown, one success may be chance: the very same remedy must work in two sessions.
    same = [pair for pair in remedied if (pair[1].cure, pair[1].form) == (remedied[0][1].cure, remedied[0][1].form)]
    return same if len({failure.session for failure, _ in same}) > 1 else []


def _candidate(group: list[Failure], rules: Rulebook) -> Candidate | None:
    remedied, kind = _remedied(group), group[0].rule
    if not remedied and (len(group) == 1 or rules.says("passing", group[0].call.error)):
        return None
    if (
        not remedied
        and kind is None
        and (_may_be_the_code(group[0]) or _SAYS_NOTHING.search(_telling_line(group[0].call.error)))
    ):
        return None
    heads = Counter(failure.head for failure in group)
    example, remedy = remedied[0] if remedied else (max(group, key=lambda failure: heads[failure.head]), None)
    sessions = len({failure.session for failure in group})
    recurrence = sessions * (kind.weight if kind and kind is not _REFUSED else 1 if remedy else _UNEXPLAINED)
    strength = 1 + min(recurrence, 4) + 1.5 * bool(remedy) + 0.1 * min(len(group), 10)
    return Candidate(
        key=f"failed {group[0].call.id}",
        rule=_worded(example, remedy),
        type="dead_end",
        form="failed-command",
        provenance="ai-executed",
        evidence=tuple(f.transcript.cite(f.call, f.call.command, "ai-executed") for f in group),
        remedies=tuple(f.transcript.cite(r.call, r.call.command, "ai-executed") for f, r in remedied),
        failing=f"{example.head} {example.what}" if example.what.startswith("-") else example.head,
        context=one_line(example.call.error, 200),
        score=strength / (strength + 3),
        reasons=(
            f"failed {plural(len(group), 'time')} in {plural(sessions, 'session')}",
            "a remedy was seen to work" if remedy else "no remedy was seen",
        ),
        worthy=recurrence >= WORTHY_FROM,
        needs_edit=remedy is None,
    )


def _may_be_the_code(failure: Failure) -> bool:
    """Tests, builds and scripts fail alike in many sessions without there being anything to learn."""
    by_name = failure.words[0] in ("git", "gh")  # their arguments are free text
    return (
        bool(_RUNS_CODE.search(failure.head if by_name else " ".join(failure.words[:5])))
        and "checkout" not in failure.head
    )


def _worded(failure: Failure, remedy: Remedy | None) -> str:
    command, what = code_span(failure.head), code_span(failure.what) if failure.what else "the path"
    if failure.rule is _REFUSED:
        return _worded_refusal(failure, remedy)
    advice = failure.rule.advice.rstrip(".") if failure.rule else ""
    cause = (advice or "{command} fails otherwise").replace("{command}", command).replace("{what}", what)
    if remedy is None:
        if failure.rule is None:
            return f"{command} keeps failing with {code_span(one_line(_telling_line(failure.call.error), 120))}."
        return f"{cause[0].upper()}{cause[1:]}."
    form = code_span(remedy.form)
    cure = {
        "command": f"Run {form}",
        "option": f"Use {form}",
        "without": f"Leave {what} out of {command}",
        "folder": f"Run {command} from {form if remedy.form else 'the project root'}",
        "sandbox": f"Run {command} outside the sandbox",
        "first": f"Run {form} before {command}",
        "quoting": "Quote globs and URLs in shell commands",
    }[remedy.cure]
    subject = next((name for name in (command, what) if cause.startswith(name) and name in cure), None)
    return f"{cure}; {cause.replace(subject, 'it', 1) if subject else cause}."


def _worded_refusal(failure: Failure, remedy: Remedy | None) -> str:
    reason = hook_reason(failure.call)
    options = [word for word in failure.words if word.startswith("-") and mentions(reason, word)]
    refused = code_span(" ".join([failure.head, *options]))
    if remedy:
        return f"Run {code_span(remedy.form)} instead of {refused}, which a hook refuses."
    return f"A hook refuses {refused}: {code_span(one_line(reason, 120))}." if reason else f"A hook refuses {refused}."
