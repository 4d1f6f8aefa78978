"""Finds the command that did the job of a failed one, and says how the two differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from pipeline.stages.harvest.history import Transcript
from pipeline.stages.mining.rulebook import Cure, Rule
from pipeline.store.events import Action, Call, Turn
from pipeline.text.lazy import regex
from pipeline.text.shell import Words, command_head, program, simple_commands, without_environment
from pipeline.text.words import terms

_CALLS_AHEAD = 8
_MOST_STEPS_BETWEEN = 3
_CALLS_AHEAD_OF_A_KNOWN_CAUSE = 12
_LONGEST_FORM = 70
_PROBES = frozenset({"which", "type", "whereis", "ls", "man", "echo", "--help", "help", "--version", "version"})
_INCIDENTAL = frozenset(
    {"", "cd", "echo", "head", "tail", "true", "sleep", "export", "source", "printf", "pwd", "tee", "wc", "sort", "set"}
)
_READING = regex(
    r"(?:cat|sed|grep|rg|nl|awk|less|jq|find|ls|curl|git (?:diff|show|log|grep|status)|gh (?:run|api|\w+ view)"
    r"|\w+ logs)(?: |$)"
)
_PREPARING = frozenset({"source", ".", "nvm"})
_WRAPPERS = frozenset({"run", "exec", "x", "dlx", "-m", "--"})
HIDES_ITS_COMMAND = frozenset({"ssh", "timeout", "xargs"})
"""Each runs a command that its head does not name."""
_RUNS_ANOTHER = _WRAPPERS | HIDES_ITS_COMMAND | {"npx", "bunx", "uvx", "python", "python3", "node", "bash", "sh"}
_SCRIPT = regex(r"\.(?:py|[cm]?[jt]s|sh|rb)$")
_OVERRIDE = regex(
    r"sudo|-D|-r?fr?|-k|--(?:force|no-verify|no-gpg|admin|hard|insecure|break-system|dangerous|skip|unsafe)\S*"
    r"|(?:HUSKY|LEFTHOOK|\w*(?:SKIP|NO_VERIFY|UNAUTHORIZED)\w*)=\S*"
)
_PASSING_FOLDER = regex(r"^[/~$]|(?:^|/)\.[.\w]|worktree")
_PASSING_PATH = regex(r"[/~$]|\.\./")
_ONLY_FOR_OUTPUT = ("-v", "-vv", "--verbose", "--debug", "-q", "--quiet", "--silent")
_OPTION = regex(r"-[\w-]+(?:[= ][\w,-]+)?")
_VALUE = regex(r"[a-zA-Z][\w,-]*")
_TASK_RUNNERS = frozenset({"make", "just", "task", "mise", "npm", "pnpm", "yarn", "bun", "rake", "composer"})
_TASKS = {
    tool: task
    for task, tools in {
        "test": "pytest jest vitest mocha rspec phpunit",
        "lint": "ruff flake8 pylint eslint biome golangci-lint rubocop shellcheck markdownlint",
        "typecheck": "tsc mypy pyright",
        "format": "prettier black",
    }.items()
    for tool in (task, *tools.split())
}
_SAME_JOB = [
    frozenset(family.split())
    for family in ("npm pnpm yarn bun", "npx bunx pnpx", "python python3 py", "pip pip3", "rg grep", "fd find")
]


@dataclass(frozen=True)
class Attempt:
    """One simple command of a call that went wrong."""

    transcript: Transcript
    position: int
    call: Call
    words: Words
    rule: Rule | None = None
    """None for an error that no rule knows."""
    what: str = ""
    """The word that was refused."""
    sure: bool = True
    """The error is this command's, and not that of another in the same call."""

    @property
    def head(self) -> str:
        return command_head(self.words)


@dataclass(frozen=True)
class Remedy:
    call: Call
    cure: Cure
    form: str = ""
    """The words that matter: the command to run, or the folder to run it in ("" for the project's root)."""


def commands_in(call: Call) -> list[Words]:
    return [words for words in simple_commands(call.script) if program(words) not in _INCIDENTAL]


def job(words: Words, option: str) -> str:
    """The command that was given an option: its head, and behind a wrapper or interpreter also what that runs."""
    head, bare = command_head(words), without_environment(words)
    if head.rpartition(" ")[2] not in _RUNS_ANOTHER and "--" not in bare[:5]:
        return head
    before = list(takewhile(lambda word: word.partition("=")[0] != option, bare))
    script = next((at for at, word in enumerate(before) if at and _SCRIPT.search(word)), len(before))
    return " ".join(word.rpartition("/")[2] if word[:1] in "/~" else word for word in before[: script + 1])


def as_typed(words: Words) -> str:
    """The command's head with all that `command_head` leaves out of it, such as the path in `.venv/bin/python`."""
    bare, head = without_environment(words), command_head(words).split()
    return " ".join(bare[: bare.index(head[-1], 1) + 1 if head[1:] else 1])


def named(words: Words, option: str = "") -> str:
    """What a lesson calls a command, or the `job` given this option. A path within the project is part of the name."""
    name, typed = job(words, option) if option else command_head(words), without_environment(words)[0]
    return name if _PASSING_PATH.match(typed) else " ".join([typed, *name.split(" ")[1:]])


def operands(words: Words) -> list[str]:
    head = command_head(words).split()
    return [word for word in without_environment(words)[1:] if word[:1] != "-" and word not in head]


def only_reads(words: Words) -> bool:
    return bool(_READING.match(command_head(words)))


def find_remedy(failure: Attempt) -> Remedy | None:
    """The same job, seen to work soon afterwards, by a change that can explain it. A plain retry is no remedy."""
    if failure.rule and not failure.rule.cures:
        return None
    between: list[Words] = []
    name = program(failure.words)
    names = {name, *without_environment(failure.words)[1:2], *(n for f in _SAME_JOB if name in f for n in f)}
    if task := _task_of(failure):
        names.update([task], (tool for tool, own in _TASKS.items() if own == task))
    # Where the client records no status, a known error shows in the output alone, and so does its absence.
    good = ("ok", "unknown") if failure.rule and failure.call.status == "unknown" else ("ok",)
    worked = [call for call in calls_after(failure) if call.status in good and not call.error]
    # Parsing is the slow part, so it stops at the last call that could be the same job.
    while worked and not any(name in worked[-1].command for name in names):
        worked.pop()
    if failure.rule and "first" not in failure.rule.cures:
        worked = [call for call in worked if any(name in call.command for name in names)]
    for call in worked:
        for words in commands_in(call):
            if is_probe(words) and words != failure.words:
                continue
            for remedy in _changes(failure, call, words, between):
                if overrides(failure, words, remedy):
                    break
                explains = failure.rule is None or remedy.cure in failure.rule.cures
                if explains and len(remedy.form) <= _LONGEST_FORM and remedy.form != failure.head:
                    return remedy
            if words == failure.words:
                return None
            if not only_reads(words) and program(words) != "git":
                between.append(words)
    return None


def find_retry(failure: Attempt) -> Call | None:
    """The next call that worked with most of the same words, whether or not the change can be explained."""
    failed = failure.call
    own = set(terms(failed.command))
    for call in calls_after(failure):
        changed = call.command != failed.command or call.escalated > failed.escalated
        if call.status == "ok" and not call.error and changed and 2 * len(own & {*terms(call.command)}) >= len(own):
            return call
    return None


def command_remedy(failure: Attempt, call: Call, worked: Words, form: str) -> Remedy:
    """The command to run, behind whatever else the call did anew: its folder, its set-up and its variables."""
    folder = _folder(failure.transcript, call, worked)
    moved = folder and folder != _folder(failure.transcript, failure.call, failure.words) and "-C" not in worked
    steps = [f"cd {folder}"] if moved else []
    steps += _new_preparations(failure, call)
    steps.append(" ".join([*_new_settings(failure, worked), form]))
    root = failure.transcript.source.cwd
    whole = " && ".join(steps)
    return Remedy(call, "command", whole.replace(f"{root}/", "./") if root and not moved else whole)


def same_job(one: str, other: str) -> bool:
    return any({one, other} <= family for family in _SAME_JOB)


def overrides(failure: Attempt, worked: Words, remedy: Remedy) -> bool:
    """Forcing past a safeguard works, but is no advice to give an agent."""
    added = {*worked, *remedy.form.split()} - set(failure.words)
    return any(map(_OVERRIDE.fullmatch, added)) or (failure.head == "git commit" and "-n" in added)


def is_probe(words: Words) -> bool:
    return not _PROBES.isdisjoint(words) or words[:2] == ("command", "-v") or words[-1] == "-h"


def calls_after(failure: Attempt) -> Iterator[Call]:
    """An edit may have cured an unknown error, so the search ends there; it cannot cure a wrong invocation."""
    left = _CALLS_AHEAD_OF_A_KNOWN_CAUSE if failure.rule else _CALLS_AHEAD
    for event in failure.transcript.events[failure.position + 1 : failure.position + 1 + 2 * left]:
        edited = isinstance(event, Action) and event.kind == "edit"
        if not left or (failure.rule is None and (edited or isinstance(event, Turn))):
            return
        if isinstance(event, Call) and event.subagent == failure.call.subagent:
            left -= 1
            yield event


def _changes(failure: Attempt, call: Call, worked: Words, between: list[Words]) -> Iterator[Remedy]:
    before, after, head = without_environment(failure.words), without_environment(worked), failure.head
    if command_head(after) != head:
        keeps_the_option = not failure.what.startswith("-") or failure.what in after
        if keeps_the_option and (form := other_command(before, after) or _other_task(failure, after)):
            yield command_remedy(failure, call, worked, form)
        return
    escalated = call.escalated > failure.call.escalated
    if _new_settings(failure, worked) and not (between or escalated):  # or else that may be the cure
        yield command_remedy(failure, call, worked, as_typed(after))
    moved = after[0] != before[0] and "/" in after[0]
    if not moved and (prepared := _new_preparations(failure, call)):
        yield Remedy(call, "first", prepared[0])
    if escalated:
        yield Remedy(call, "sandbox")
    if moved:
        yield command_remedy(failure, call, worked, as_typed(after))
    glob = failure.what.rpartition("=")[2]
    if glob and (f'{glob}"' in call.command or f"{glob}'" in call.command):
        yield Remedy(call, "quoting")
    if advised := [own for own in map(command_head, between) if " " in own and own in failure.call.error]:
        yield Remedy(call, "first", advised[0])
    if failure.rule and _had_a_second_operand(failure) and len(operands(after)) == 1:
        yield Remedy(call, "fewer")
    if moved or not _same_operands(before, after):
        return
    folder = _folder(failure.transcript, call, worked)
    if folder is not None and folder != _folder(failure.transcript, failure.call, failure.words):
        yield Remedy(call, "folder", folder)
    head = named(after)
    if failure.what.startswith("-"):
        head = named(before, failure.what)
        if any(word.partition("=")[0] == failure.what for word in after) or _runs_another_script(before, after):
            return
    added = [word for word in after if word.startswith("-") and word not in (*before, "--", "-C", *_ONLY_FOR_OUTPUT)]
    # With several new options, or one that names a particular file or test, the cure cannot be told from the task.
    if added and sum(word.startswith("--") for word in added) <= 1 and (options := with_values(added, after)):
        yield Remedy(call, "option", f"{head} {options}")
    elif " " in failure.what:  # the error describes the fault, and names no word of the command
        dropped = [word for word in before if word not in after]
        if len(dropped) == 1 and dropped[0].startswith("--"):
            yield Remedy(call, "without", dropped[0])
    elif failure.what and not any(failure.what in word for word in after):
        others = (words for words in commands_in(call) if command_head(words) == failure.head)
        if not any(failure.what in word for words in others for word in words):
            yield Remedy(call, "without")
    elif not added and 0 < len(between) <= (1 if failure.rule else _MOST_STEPS_BETWEEN):
        yield Remedy(call, "first", " ".join(map(_portable, between[0])))


def _had_a_second_operand(failure: Attempt) -> bool:
    given = operands(failure.words)
    return len(given) == 2 or given[1:2] == [failure.what]


def _runs_another_script(before: Words, after: Words) -> bool:
    scripts = [[word for word in words if _SCRIPT.search(word)][:1] for words in (before, after)]
    return command_head(before).rpartition(" ")[2] in _RUNS_ANOTHER and scripts[0] != scripts[1]


def _new_settings(failure: Attempt, worked: Words) -> list[str]:
    return [_portable(word) for word in worked[: -len(without_environment(worked))] if word not in failure.words]


def _new_preparations(failure: Attempt, call: Call) -> list[str]:
    return [" ".join(map(_portable, own)) for own in _preparations(call) if own not in _preparations(failure.call)]


def _preparations(call: Call) -> list[Words]:
    """Commands that set the shell up for the rest of the call."""
    return [words for words in simple_commands(call.command) if words[0] in _PREPARING and len(words) > 1]


def other_command(before: Words, after: Words) -> str:
    """The start of `after`, if it is `before` with a wrapper added or dropped, or with another name for the job."""
    name, old, new = program(before), command_head(before), command_head(after)
    if name in after[1:5]:
        command = after.index("--") + 1 if "--" in after[:5] else 0
        start = command if after[command : command + 1] == (name,) and command else after.index(name, 1)
        wraps = start == 1 or not _WRAPPERS.isdisjoint(after[1:start])
        if wraps and command_head(after[start:]) == old and not only_reads(after):
            return " ".join([*after[:start], as_typed(after[start:])])
    if before[1:2] == after[:1]:
        return as_typed(after) if command_head(before[1:]) == new and _same_operands(before[1:], after) else ""
    renamed = name != program(after) and same_job(name, program(after))
    return as_typed(after) if renamed and _same_operands(before, after) else ""


def _task_of(failure: Attempt) -> str:
    """The usual name for the job of a program or script that was not found."""
    missing = failure.what if failure.what in failure.head.split() else ""
    return _TASKS.get(missing, missing if missing != program(failure.words) else "")


def _other_task(failure: Attempt, after: Words) -> str:
    """The project's own task for the job, as `make test` is for `pytest`, or the tool behind a missing task."""
    task, head = _task_of(failure), command_head(after)
    tool = next((at for at, word in enumerate(after) if _TASKS.get(word) == task != word), None)
    if tool is not None and failure.what == task != program(failure.words):
        # Its options may matter, as `--noEmit` does, and its operands belong to one task.
        rest, runs = after[tool + 1 :], not tool or after[tool - 1] in _RUNS_ANOTHER
        return " ".join(after) if runs and all(word.startswith("-") for word in rest) else ""
    script = head.partition(" ")[2].removeprefix("run ")
    return as_typed(after) if task and program(after) in _TASK_RUNNERS and task in re.split("[:_-]", script) else ""


def _same_operands(before: Words, after: Words) -> bool:
    """Whether at least half of what the first command works on is there in the second, whatever the folder."""
    wanted, given = (
        {word.rstrip("/").rpartition("/")[2] for word in words[1:] if not word.startswith("-")}
        for words in (before, after)
    )
    head = set(command_head(before).split())
    return 2 * len((wanted - head) & given) >= len(wanted - head) and wanted & head <= given


def _folder(transcript: Transcript, call: Call, words: Words) -> str | None:
    """Where the call said that the command should run, within the project; None if it did not say."""
    earlier = takewhile(lambda own: own != words, simple_commands(call.command))
    if len(moves := [own[1] for own in earlier if own[0] == "cd" and len(own) > 1]) > 1:
        return None
    folder = words[2] if words[1:2] == ("-C",) and len(words) > 2 else moves[0] if moves else call.cwd
    root = transcript.source.cwd
    if root and f"{folder}/".startswith(f"{root}/"):
        folder = folder.removeprefix(root).strip("/") or "."
    if not folder or _PASSING_FOLDER.search(folder):
        return None
    return "" if folder == "." else folder


def with_values(options: list[str], words: Words) -> str:
    """The options, each long one with the plain word that follows it; "" if any is given more than a plain word."""
    following = dict(pairwise(words))
    valued = {option for option in options if option.startswith("--") and _VALUE.fullmatch(following.get(option, ""))}
    spelled = [f"{option} {following[option]}" if option in valued else option for option in options]
    return " ".join(spelled) if all(map(_OPTION.fullmatch, spelled)) else ""


def _portable(setting: str) -> str:
    """A variable is shown without a value that is long, as one machine's paths are."""
    name, _, value = setting.partition("=")
    return f"{name}=…" if len(value) > 30 else setting
