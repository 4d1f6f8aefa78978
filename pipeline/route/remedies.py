"""Finds the command that did the job of a failed one, and says how the two differ."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from pipeline.harvest.history import Transcript
from pipeline.store.events import Action, Call, Turn
from pipeline.text.shell import Words, command_head, program, simple_commands, without_environment

Change = Literal["command", "option", "without", "folder", "sandbox"]

_CALLS_AHEAD = 6
_LONGEST_FORM = 70
_PROBES = frozenset({"which", "command", "type", "whereis", "ls", "man", "echo", "--help", "-h", "help", "--version"})
_SECRETIVE = re.compile(r"/|\[")
_VALUE = re.compile(r"[a-zA-Z][\w,-]*")
_SAME_JOB = [
    frozenset(family.split())
    for family in ("npm pnpm yarn bun", "npx bunx pnpx", "python python3 py", "pip pip3", "rg grep", "fd find")
]


@dataclass(frozen=True)
class Attempt:
    """One simple command of a call."""

    transcript: Transcript
    position: int
    call: Call
    words: Words


@dataclass(frozen=True)
class Remedy:
    call: Call
    change: Change
    form: str
    """The words that matter: the command to run, or the folder to run it in ("" for the project's root)."""


def find_remedy(failed: Attempt, culprit: str) -> Remedy | None:
    """The same job, seen to work soon afterwards with no edit in between. `culprit` is the word that was refused."""
    calls = 0
    for event in failed.transcript.events[failed.position + 1 : failed.position + 1 + 2 * _CALLS_AHEAD]:
        if isinstance(event, Turn) or (isinstance(event, Action) and event.kind == "edit") or calls == _CALLS_AHEAD:
            break
        if not isinstance(event, Call) or event.subagent != failed.call.subagent:
            continue
        calls += 1
        if event.status == "ok" and not event.error:
            for words in simple_commands(event.command):
                if not _PROBES.intersection(words) - set(failed.words) and (
                    remedy := _compare(failed, culprit, event, words)
                ):
                    return remedy if len(remedy.form) <= _LONGEST_FORM else None
    return None


def _compare(failed: Attempt, culprit: str, call: Call, worked: Words) -> Remedy | None:
    before, after = without_environment(failed.words), without_environment(worked)
    if not before or not after:
        return None
    head = command_head(before)
    if command_head(after) != head:
        form = _other_command(before, worked)
        return Remedy(call, "command", form) if form else None
    if not _same_operands(before, after):
        return None
    if call.escalated > failed.call.escalated:
        return Remedy(call, "sandbox", head)
    if settings := [word for word in worked[: -len(after)] if "=" in word and word not in failed.words]:
        return Remedy(call, "command", " ".join([*map(_portable, settings), head]))
    if after[0] != before[0]:
        return Remedy(call, "command", " ".join([after[0], *head.split()[1:]]))
    folder = _folder(failed.transcript, call, worked)
    if folder is not None and folder != _folder(failed.transcript, failed.call, failed.words):
        return Remedy(call, "folder", folder)
    if culprit.startswith("-") and culprit in after:
        return None
    if added := [word for word in after if word.startswith("-") and word not in before and word != "--"]:
        return Remedy(call, "option", " ".join([head, *_with_values(added, after)]))
    refused = [word for word in before if culprit and culprit in word and word not in after]
    return Remedy(call, "without", head) if refused else None


def _other_command(before: Words, worked: Words) -> str:
    """The start of `worked`, if it is `before` with a wrapper added or dropped, or with another name for the job."""
    after = without_environment(worked)
    name = program(before)
    if name in after[1:4] and after[0] != "xargs":
        inner = after[after.index(name, 1) :]
        if command_head(inner) == command_head(before) and _same_operands(before, inner):
            return " ".join([*after[: -len(inner)], command_head(inner)])
    if before[1:2] == after[:1] and _same_operands(before[1:], after):
        return command_head(after) if command_head(before[1:]) == command_head(after) else ""
    if any(name in family and program(after) in family for family in _SAME_JOB) and name != program(after):
        return command_head(after) if _same_operands(before, after) else ""
    old, new = command_head(before).split(), command_head(after).split()
    renamed = old[0] == new[0] and len(old) > 1 and len(new) > 1 and (old[-1] in new[-1] or new[-1] in old[-1])
    return " ".join(new) if renamed and new != old[: len(new)] else ""


def _same_operands(before: Words, after: Words) -> bool:
    """Whether at least half of what the first command works on is there in the second, whatever the folder."""
    wanted, given = (
        {word.rstrip("/").rpartition("/")[2] for word in words[1:] if not word.startswith("-")}
        for words in (before, after)
    )
    head = set(command_head(before).split())
    return 2 * len((wanted - head) & given) >= len(wanted - head) and wanted & head <= given


def _folder(transcript: Transcript, call: Call, words: Words) -> str | None:
    """Where the call said that the command should run, relative to the project; None if it did not say."""
    moves = [own[1] for own in simple_commands(call.command) if own[0] == "cd" and len(own) > 1]
    named = words[words.index("-C") + 1] if "-C" in words[:2] and len(words) > 2 else moves[0] if moves else None
    if named is None:
        return None
    root = transcript.source.cwd
    if root and f"{named}/".startswith(f"{root}/"):
        return named.removeprefix(root).strip("/")
    return None if named.startswith(("..", "/", "~", "$")) else named


def _with_values(options: list[str], words: Words) -> list[str]:
    """The options, each with the plain word that follows it."""
    following = dict(pairwise(words))
    valued = {option for option in options if option.startswith("--") and _VALUE.fullmatch(following.get(option, ""))}
    return [f"{option} {following[option]}" if option in valued else option for option in options]


def _portable(setting: str) -> str:
    """A variable whose value is a path of one machine, or was redacted, is shown without that value."""
    name, _, value = setting.partition("=")
    return f"{name}=…" if _SECRETIVE.search(value) and (len(value) > 30 or "[" in value) else setting
