"""The failed commands of a session, each with its remedy and a key that failures of one cause share."""

import re
from collections.abc import Iterator

from msgspec import Struct

from pipeline.stages.harvest.history import Transcript
from pipeline.stages.mining.refusals import find_allowed, hook_reason, mentions, without_echo
from pipeline.stages.mining.remedies import (
    HIDES_ITS_COMMAND,
    Attempt,
    Remedy,
    commands_in,
    find_remedy,
    job,
    only_reads,
)
from pipeline.stages.mining.rulebook import Cure, Rule, Rulebook
from pipeline.store.events import HOOK_REFUSAL, Call
from pipeline.store.records import Evidence
from pipeline.text.lazy import regex
from pipeline.text.shell import Words, command_head, program, simple_commands

REFUSED = Rule("refused-by-hook", "failure", [], [])
SAYS_NOTHING = regex(
    r"script failed|ELIFECYCLE|failed to push some|(?:Passed|Skipped)$|report this|\.{9}|^\s*[✓✔]"
    r"|^[Ee]rror:?\s*$|^On branch |^https?://\S+$"
)
_PARTICULARS = regex(r"(?<!\S)[^\s/]*/\S*|\d+")
_SERVICE_ERROR = regex(r"GraphQL: |gh: .*\(HTTP 4")
_SHELLS_OWN = regex(r"(?:\(eval\)|zsh):\d+: ")
_SPEAKER = regex(r"(?!error|fatal|warning|usage)([a-z][\w.-]*): ")
_OWN_HOOK = regex(r"(?i)insight.forge")

_Failed = tuple[Transcript, int, Call]


class Cured(Struct, frozen=True, gc=False, array_like=True):
    cure: Cure
    form: str
    cited: Evidence


class Failure(Struct, frozen=True, gc=False, array_like=True):
    """An `Attempt` and its `Remedy`, without the transcript."""

    cited: Evidence
    error: str
    words: Words
    head: str
    rule: str
    what: str
    sure: bool
    remedy: Cured | None


def has_failed(call: Call) -> bool:
    return bool(call.error) and call.status != "declined"


def failures_in(transcripts: list[Transcript], rules: Rulebook) -> Iterator[tuple[str, Failure]]:
    for transcript in transcripts:
        for position, call in enumerate(transcript.events):
            if type(call) is Call and has_failed(call):
                key, attempt = diagnose(transcript, position, call, rules)
                if attempt:
                    yield key, _failure(attempt)


def diagnose(transcript: Transcript, position: int, call: Call, rules: Rulebook) -> tuple[str, Attempt | None]:
    """The key of a failed call's cause, and the command to blame if the failure may have a lasting cause."""
    failed, attempt = (transcript, position, call), None
    if call.error.startswith(HOOK_REFUSAL):
        if attempt := _refused(failed):
            return f"refused {_ground(attempt)}", attempt
    elif matched := rules.matches("failure", call.error):
        if attempt := next(filter(None, (_known(failed, rule, found) for rule, found in matched)), None):
            return " ".join(["failed", *_cause(attempt)]), attempt
    elif (call.status == "failed" or _SERVICE_ERROR.match(call.error)) and not rules.says("passing", call.error):
        acting = [words for words in commands_in(call) if not only_reads(words) or words[0] == "gh"]
        attempt = Attempt(*failed, acting[-1], sure=_is_last(call, acting)) if acting else None
    return f"error {_PARTICULARS.sub('', telling_line(call.error))}", attempt


def remedy_of(attempt: Attempt) -> Remedy | None:
    return find_allowed(attempt) if attempt.rule is REFUSED else find_remedy(attempt)


def _failure(attempt: Attempt) -> Failure:
    def cite(call: Call) -> Evidence:
        return attempt.transcript.cite(call, call.command, "ai-executed")

    cured = Cured(remedy.cure, remedy.form, cite(remedy.call)) if (remedy := remedy_of(attempt)) else None
    rule = attempt.rule.id if attempt.rule else ""
    call = attempt.call
    return Failure(cite(call), call.error, attempt.words, attempt.head, rule, attempt.what, attempt.sure, cured)


def _refused(failed: _Failed) -> Attempt | None:
    """The command that the hook's reason names, or the call's only one. What our own hooks say is no evidence."""
    call = failed[2]
    commands, reason = commands_in(call), hook_reason(call.error)
    named = [words for words in commands if mentions(reason, command_head(words))]
    named = named or [words for words in commands if mentions(reason, program(words))]
    if _OWN_HOOK.search(reason) or not (named or len(commands) == 1):
        return None
    return Attempt(*failed, (named or commands)[0], REFUSED)


def _ground(failure: Attempt) -> str:
    """The same for refusals on one ground, whichever command met it."""
    reason = without_echo(hook_reason(failure.call.error), failure.call.command, failure.words)
    ground = _PARTICULARS.sub("", reason.replace(failure.head, "")).strip(" .\n")
    return ground if " " in ground else f"{ground} {failure.head}"  # a bare "blocked" could be any hook's


def telling_line(error: str) -> str:
    """The first line that says more than that something failed."""
    lines = error.split("\n")
    return next((line for line in lines if not SAYS_NOTHING.search(line)), lines[0])


def _known(failed: _Failed, rule: Rule, found: re.Match[str]) -> Attempt | None:
    call = failed[2]
    group = next((name for name, value in found.groupdict().items() if value), None)
    what = call.error[found.start(group) : found.end(group)] if group else ""
    if group == "letter":
        what = f"-{what}"
    commands = commands_in(call)
    if rule.programs:
        commands = [own for own in simple_commands(call.script) if {program(own), command_head(own)} & {*rule.programs}]
    naming = [words for words in commands if what and (program(words) == what or _passes(words, what))]
    if what.startswith("-") and not naming:
        return None  # a test or script of the project passed that option, not the agent
    if what.startswith("-") and call.error[found.end() :].lstrip("'\"`’").startswith(("=", " for ")):
        return None  # its value was wrong
    acting = naming or [words for words in commands if not only_reads(words)]
    from_the_shell = bool(what and what in call.command and _SHELLS_OWN.match(call.error))
    if not acting and not (commands and (call.status == "failed" or from_the_shell)):
        return None  # the error was merely displayed
    speaker = [words for words in acting if call.error.startswith(f"{program(words)}:")]
    blamed = speaker or acting or commands
    hidden = program(blamed[0]) in HIDES_ITS_COMMAND and program(blamed[0]) != what
    return Attempt(*failed, blamed[0], rule, what, len(set(map(command_head, blamed))) == 1 and not hidden)


def _is_last(call: Call, acting: list[Words]) -> bool:
    """Whether the last command is the one that failed: no other acts, save for staging, and none was cut off."""
    others = {command_head(words) for words in acting} - {command_head(acting[-1]), "git add"}
    return not others and not call.is_cut


def _passes(words: Words, what: str) -> bool:
    """Whether the command was given this word: alone, with a value, as a folder or among bundled short options."""
    short = len(what) == 2 and what[0] == "-"
    return any(
        word == what
        or word.startswith((f"{what}=", f"{what}/"))
        or (short and word[:1] == "-" and word[1:2] != "-" and what[1] in word)
        for word in words
    )


def _cause(failure: Attempt) -> tuple[str, ...]:
    """The same for failures that are one lesson."""
    assert failure.rule
    if failure.rule.one_lesson:
        return (failure.rule.id,)
    named = "{what}" in failure.rule.advice
    if failure.what.startswith("-"):
        # An alias or a wrapper may have passed the option on to the program that speaks.
        if (speaker := _SPEAKER.match(failure.call.error)) and speaker[1] != program(failure.words):
            return failure.rule.id, speaker[1]
        return failure.rule.id, job(failure.words, failure.what)
    if failure.rule.cures in (["without"], ["command"], ["fewer"]) or not (named or failure.rule.cures):
        return failure.rule.id, failure.head  # one guess after another at what a command accepts, or can import
    return failure.rule.id, failure.what or program(failure.words)
