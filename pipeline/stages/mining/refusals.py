"""What a hook refused, and what it let through instead."""

import re
from itertools import takewhile

from pipeline.stages.mining.remedies import (
    Attempt,
    Remedy,
    as_typed,
    calls_after,
    command_remedy,
    commands_in,
    is_probe,
    other_command,
    overrides,
    same_job,
    with_values,
)
from pipeline.store.events import HOOK_REFUSAL
from pipeline.text.shell import Words, command_head, program, without_environment


def hook_reason(error: str) -> str:
    """Why a hook refused a call, without the copy of the command that Codex adds."""
    return error.removeprefix(HOOK_REFUSAL).partition(". Command: ")[0].strip()


def mentions(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<![\w/-]){re.escape(words)}(?![\w-])", text))


def find_allowed(failure: Attempt) -> Remedy | None:
    """What worked after a hook's refusal, if the hook asked for it or it is another tool for the job.

    Any other change that gets through is a way round the hook, which is no advice to give an agent.
    """
    reason, before = hook_reason(failure.call.error), without_environment(failure.words)
    for call in (call for call in calls_after(failure) if call.status == "ok" and not call.error):
        for worked in commands_in(call):
            after = without_environment(worked)
            if after == before:
                return None
            form = _allowed_form(reason, before, after)
            if not form or f"{' '.join(before)} ".startswith(f"{form} ") or is_probe(after):
                continue
            remedy = command_remedy(failure, call, worked, form)
            gentler = "--force-with-lease" in form and not {"--force", "-f"}.isdisjoint(before)
            if gentler or not overrides(failure, worked, remedy):
                return remedy
    return None


def _allowed_form(reason: str, before: Words, after: Words) -> str:
    if command_head(after) == command_head(before):
        if after[0] != before[0]:
            return as_typed(after) if mentions(reason, after[0]) and "/" in after[0] else ""
        asked = [word for word in after if word[:1] == "-" and word not in before and mentions(reason, word)]
        option = with_values(asked, after) if len(asked) == 1 else ""
        return f"{as_typed(after)} {option}" if option else ""
    if program(after) == program(before):
        return as_typed(after) if mentions(reason, command_head(after)) else ""
    if mentions(reason, after[0]):
        return other_command(before, after) or _named_start(reason, before, after)
    return other_command(before, after) if same_job(program(before), program(after)) else ""


def _named_start(reason: str, before: Words, after: Words) -> str:
    """The start of `after` that the reason spells out, if what follows it shows that it does the refused job."""
    if program(before) in after[1:]:
        at = after.index(program(before), 1)
        if command_head(after[at:]) == command_head(before):
            wrapper = " ".join(after[:at])
            return f"{wrapper} {as_typed(after[at:])}" if mentions(reason, wrapper) else ""
    wanted = [word for word in before[len(as_typed(before).split()) :] if not word.startswith("-")]
    start = tuple(takewhile(lambda word: word not in wanted and not word.startswith("-"), after))
    does_the_job = any(word in wanted for word in after) or not wanted
    return " ".join(start) if does_the_job and mentions(reason, " ".join(start)) else ""


def without_echo(reason: str, command: str, words: Words) -> str:
    """Many hooks repeat the command in their reason."""
    return reason.replace(command, "").replace(" ".join(without_environment(words)), "")
