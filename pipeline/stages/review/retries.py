"""What the calls after a failed one did differently, where the miner names no remedy."""

import posixpath
from itertools import chain, takewhile
from pathlib import PurePath
from typing import NamedTuple

from pipeline.stages.mining.remedies import (
    Attempt,
    as_typed,
    calls_after,
    commands_in,
    find_retry,
    is_probe,
    named,
    only_reads,
    operands,
    same_job,
)
from pipeline.store.events import Action, Call, Event, Turn
from pipeline.text.brief import brief_command, brief_step, short_paths
from pipeline.text.lazy import regex
from pipeline.text.literal import code_span
from pipeline.text.shell import Words, command_head, program, simple_commands, without_environment

_EVENTS_AHEAD = 30
_MOST_NAMED = 2
_DRIVE = regex(r"^([A-Za-z]):(?=/)")
_NOT_THERE = regex(r"(?i)no such file|(?:not|n't) (?:find|found|match|exist)|not a git repo")


class FailureOutcome(NamedTuple):
    how: str
    detail: str = ""
    cure: bool = False
    """The change explains the success. Otherwise it is only what happened next."""


def cause_of_its_own(attempt: Attempt) -> str:
    """A known cause that has nothing to do with the command, such as the shell's way with globs."""
    return attempt.rule.advice if attempt.rule and "{" not in attempt.rule.advice else ""


def shown_command(attempt: Attempt, command: str, form: str = "") -> str:
    about = [form, attempt.head] if attempt.sure else []
    if cause_of_its_own(attempt):
        about = [attempt.what]
    return brief_command(command, attempt.transcript.source.cwd, *filter(None, about))


def what_came_next(attempt: Attempt) -> FailureOutcome | None:
    if attempt.sure:
        return _other_launcher(attempt) or _next_pass(attempt) or _other_way(attempt)
    return _other_launcher(attempt)


def went_on_with(attempt: Attempt) -> str:
    """The next call of that turn that showed no error and was not just a look-up. It may have had another job."""
    following = takewhile(lambda event: type(event) is not Turn, attempt.transcript.events[attempt.position + 1 :])
    calls = [event for event in following if type(event) is Call and event.subagent == attempt.call.subagent]
    clean = [call for call in calls if call.status in ("ok", "unknown") and not (call.error or call.shows_failure)]
    telling = (call for call in clean if any(not is_probe(own) or own[0] == attempt.head for own in commands_in(call)))
    call = next(chain(telling, clean), None)
    return shown_command(attempt, call.command) if call else ""


def other_tool(attempt: Attempt) -> FailureOutcome | None:
    """The next call is the same pipeline with another program in the place of one that rejected an option."""
    call = next(calls_after(attempt), None) if attempt.what.startswith("-") else None
    if call is None or not _passed(call) or f"| {attempt.words[0]} " not in attempt.call.command:
        return None
    before, after = simple_commands(attempt.call.command), simple_commands(call.command)
    at = before.index(attempt.words) if attempt.words in before else 0
    if not 0 < at < len(after) or before[:at] != after[:at] or program(attempt.words) in after[at]:
        return None
    if after[at] in before or after[at] not in commands_in(call):
        return None
    tool = " ".join([named(after[at]), *takewhile(lambda word: word.startswith("-"), after[at][1:])])
    return FailureOutcome(f"worked with {code_span(tool)} instead", shown_command(attempt, call.command), cure=True)


def same_work(attempt: Attempt, call: Call, words: Words) -> bool:
    """Whether this is the failed command again, on much the same operands or, without any, on the same input."""
    if command_head(words) != attempt.head:
        return False
    old, new = set(operands(attempt.words)), set(operands(words))
    if old and new:
        shared = sum(one.startswith(tuple(old)) for one in new)
        return 2 * shared >= min(len(old), len(new)) or call is find_retry(attempt)
    if only_reads(words) or only_reads(words[1:]):
        others = set(commands_in(attempt.call)) - {attempt.words}
        return old == new and (not others or not others.isdisjoint(commands_in(call)))
    return not old


def _passed(call: Call) -> bool:
    return call.status == "ok" and not call.error and not call.shows_failure


def _other_launcher(attempt: Attempt) -> FailureOutcome | None:
    """What was missing was used without an error by another copy of the program, such as the project's own Python."""
    name = program(attempt.words)
    if not attempt.what or attempt.what.startswith("-") or attempt.what == name:
        return None
    for call in calls_after(attempt):
        for words in commands_in(call) if _passed(call) and attempt.what in call.command else ():
            at = next((at for at, word in enumerate(words) if _is_copy(word, name)), None)
            if at is None or only_reads(words) or is_probe(words) or "install" in words:
                continue
            launcher = without_environment(words[: at + 1])
            if launcher[-1:] == without_environment(attempt.words)[:1] and "run" not in launcher:
                return None
            if attempt.what in " ".join(words[at:]) or "<<" in call.command:
                form = brief_command(
                    " ".join(launcher if "run" in launcher else launcher[-1:]), attempt.transcript.source.cwd
                )
                return FailureOutcome(
                    f"worked as {code_span(form)}", shown_command(attempt, call.command, form), cure=True
                )
    return None


def _is_copy(word: str, name: str) -> bool:
    own = word.rpartition("/")[2]
    return own == name or same_job(own, name)


def _next_pass(attempt: Attempt) -> FailureOutcome | None:
    following = attempt.transcript.events[attempt.position + 1 : attempt.position + _EVENTS_AHEAD]
    for at, event in enumerate(following):
        if type(event) is Call and _passed(event):
            for words in commands_in(event):
                if command_head(words) == attempt.head and "--help" not in words:
                    return _difference(attempt, event, words, following[:at])
    return None


def _difference(attempt: Attempt, call: Call, words: Words, between: list[Event]) -> FailureOutcome | None:
    """None if nothing suggests that the two calls had the same job."""
    command = brief_step(call.command, attempt.transcript.source.cwd, as_typed(words))
    if call.escalated > attempt.call.escalated:
        return FailureOutcome("next passed outside the sandbox", command)
    if "<<" in attempt.call.command and "<<" not in call.command:
        return FailureOutcome("next passed without a here-document", command)
    steps = _steps_before(attempt, call, words, between)
    if installs := [step for step in steps if "install" in step and attempt.what and attempt.what in call.command]:
        return _after(attempt, installs[-1:])
    if not same_work(attempt, call, words):
        return None
    if (folder := _folder(attempt, call, words)) != _folder(attempt, attempt.call, attempt.words):
        explains = bool(_NOT_THERE.search(attempt.call.error))
        where = "the project root" if folder == "." else code_span(f"{short_paths(folder)}/")
        return FailureOutcome(f"{'worked' if explains else 'next passed'} from {where}", command, explains)
    old, new = set(operands(attempt.words)), set(operands(words))
    before, after = (
        {w.partition("=")[0] for w in own if w[:1] == "-" and w.strip("-")} for own in (attempt.words, words)
    )
    if after < before and len(before - after) <= _MOST_NAMED:
        return FailureOutcome(f"next passed without {code_span(' '.join(sorted(before - after)))}", command)
    if attempt.what in before - after:
        return FailureOutcome(f"next passed without {code_span(attempt.what)}", command)
    if before < after and len(after - before) <= _MOST_NAMED and old <= new:
        return FailureOutcome(f"next passed with {code_span(' '.join(sorted(after - before)))}", command)
    if new < old:
        return FailureOutcome("next passed with fewer arguments", command)
    actions = [event for event in between if type(event) is Action and not event.declined and event.kind != "notice"]
    if edited := dict.fromkeys(PurePath(action.detail).name for action in actions if action.kind == "edit"):
        return FailureOutcome("next passed after edits", ", ".join(edited))
    if words != attempt.words and call.command != attempt.call.command:
        return FailureOutcome("next passed", command)
    if steps:
        return _after(attempt, steps)
    if any(type(event) is Turn for event in between):
        return FailureOutcome("next passed after you stepped in")
    if actions:
        return FailureOutcome("next passed after other steps", ", ".join(f"{a.kind} {a.detail}" for a in actions))
    if call.command == attempt.call.command:
        return FailureOutcome("next passed unchanged")
    return FailureOutcome("next passed", command)


def _steps_before(attempt: Attempt, call: Call, words: Words, between: list[Event]) -> list[Words]:
    """The commands that may have changed something before the retry, also within its own call."""
    ran = [own for e in between if type(e) is Call and e.status not in ("declined", "denied") for own in commands_in(e)]
    ran += takewhile(lambda own: own != words, commands_in(call))
    new = [own for own in ran if own not in commands_in(attempt.call) and command_head(own) != attempt.head]
    return [own for own in new if not only_reads(own) and not is_probe(own)]


def _after(attempt: Attempt, steps: list[Words]) -> FailureOutcome:
    names = list(dict.fromkeys(code_span(named(step)) for step in steps))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    detail = brief_command("\n".join(map(" ".join, steps)), attempt.transcript.source.cwd)
    return FailureOutcome(f"next passed after {', '.join(names[:_MOST_NAMED])}{more}", detail)


def _folder(attempt: Attempt, call: Call, words: Words) -> str:
    """Where a command ran, from the project's root if it is within it. Git Bash spells `D:\\app` as `/d/app`."""
    earlier = takewhile(lambda own: own != words, simple_commands(call.command))
    paths = [attempt.transcript.source.cwd, call.cwd, *(own[1] for own in earlier if own[0] == "cd" and own[1:])]
    root, *moves = (_DRIVE.sub(lambda drive: f"/{drive[1].lower()}", path.replace("\\", "/")) for path in paths)
    folder = posixpath.normpath(posixpath.join(root, *moves))
    return "." if folder == root else folder.removeprefix(f"{root}/")


def _other_way(attempt: Attempt) -> FailureOutcome | None:
    """A retry with a wrapper dropped or added, or with the same job, as `npx playwright test` is after `pnpm test`."""
    if (retry := find_retry(attempt)) is None:
        return None
    commands, job = commands_in(retry), attempt.head.rpartition(" ")[2]
    wrapped = [attempt.words[at : at + 2] for at in (1, 2)] if attempt.what == attempt.words[0] else []
    if any(own[:2] in wrapped for own in commands):
        return FailureOutcome(f"next ran without {code_span(attempt.what)}", shown_command(attempt, retry.command))
    if wrapper := next((own[:2] for own in commands if own[1:3] == attempt.words[:2] and not is_probe(own)), None):
        return FailureOutcome(f"next ran as {code_span(' '.join(wrapper))}", shown_command(attempt, retry.command))
    if any(job in own and not (only_reads(own) or is_probe(own)) for own in commands):
        return FailureOutcome("next ran", brief_command(retry.command, attempt.transcript.source.cwd, job))
    return None
