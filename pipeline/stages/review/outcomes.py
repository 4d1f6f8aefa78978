"""What came of a recurring failure: the miner's remedy, or else how the same command next passed."""

from collections import Counter
from pathlib import PurePath
from typing import NamedTuple

from pipeline.stages.harvest.history import Place
from pipeline.stages.mining.failures import diagnose, remedy_of, telling_line
from pipeline.stages.mining.remedies import Attempt, commands_in, find_retry, only_reads
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.threads import Step, Thread, short_command
from pipeline.store.events import Action, Call
from pipeline.text.literal import code_span
from pipeline.text.shell import Words, command_head

_EVENTS_AHEAD = 30
_STEPS_COMPARED = 8
_MOST_NAMED = 2


class Outcome(NamedTuple):
    how: str
    detail: str = ""
    cure: bool = False
    """The change explains the success. Otherwise it is only what happened next."""

    @property
    def text(self) -> str:
        return f"{self.how}: {self.detail}" if self.detail else self.how


def _failed_call(lists: ReviewLists, step: Step) -> tuple[Place, Call] | None:
    place = lists.history.places.get(step.cited.event) if lists.history and step.cited else None
    return (place, place.event) if place and isinstance(place.event, Call) else None


def error_at(lists: ReviewLists, step: Step) -> str:
    return telling_line(failed[1].error) if (failed := _failed_call(lists, step)) else ""


def outcome_of(lists: ReviewLists, thread: Thread) -> Outcome | None:
    """What cured a failure, or else how it was most often got past."""
    if thread.node and thread.node.lesson:
        return Outcome(thread.node.lesson, cure=True)
    cured_first = sorted(thread.steps, key=lambda step: step.remedy is None)[:_STEPS_COMPARED]
    outcomes = [outcome for step in cured_first if (outcome := outcome_at(lists, step))]
    counts = Counter(outcome.how for outcome in outcomes)
    return max(outcomes, key=lambda outcome: (outcome.cure, counts[outcome.how]), default=None)


def outcome_at(lists: ReviewLists, step: Step) -> Outcome | None:
    if (failed := _failed_call(lists, step)) is None:
        return None
    place, call = failed
    _, attempt = diagnose(place.transcript, place.position, call, lists.rules)
    if attempt is None:
        return None
    if step.remedy and (remedy := remedy_of(attempt)):
        hows = {"sandbox": "worked outside the sandbox", "first": f"worked after {code_span(remedy.form)}"}
        command = short_command(remedy.call.command, place.transcript.source.cwd)
        return Outcome(hows.get(remedy.cure, "worked"), command, cure=True)
    return _next_pass(attempt) or _other_way(attempt)


def _next_pass(attempt: Attempt) -> Outcome | None:
    edited: dict[str, None] = {}
    for event in attempt.transcript.events[attempt.position + 1 : attempt.position + _EVENTS_AHEAD]:
        if type(event) is Action and event.kind == "edit" and not event.declined:
            edited[PurePath(event.detail).name] = None
        elif type(event) is Call and event.status == "ok" and not event.error and not event.shows_failure:
            for words in commands_in(event):
                if command_head(words) == attempt.head and "--help" not in words:
                    return _difference(attempt, event, words, list(edited))
    return None


def _difference(attempt: Attempt, call: Call, words: Words, edited: list[str]) -> Outcome:
    folder = attempt.transcript.source.cwd
    # If the command is the same, what changed is in the rest of the call.
    command = short_command(call.command if words == attempt.words else " ".join(words), folder)
    before, after = ({word.partition("=")[0] for word in own if word[:2] == "--"} for own in (attempt.words, words))
    if call.escalated > attempt.call.escalated:
        return Outcome("next passed outside the sandbox", command)
    if "<<" in attempt.call.command and "<<" not in call.command:
        return Outcome("next passed without a here-document", short_command(call.command, folder))
    for word, options in (("with", after - before), ("without", before - after)):
        if 0 < len(options) <= _MOST_NAMED:
            return Outcome(f"next passed {word} {' '.join(sorted(options))}", command)
    if edited:
        return Outcome("next passed after edits", ", ".join(edited))
    return Outcome("next passed unchanged") if call.command == attempt.call.command else Outcome("next passed", command)


def _other_way(attempt: Attempt) -> Outcome | None:
    """A retry that names the same job to another program, as `npx playwright test` does after `pnpm test`."""
    retry, job = find_retry(attempt), attempt.head.rpartition(" ")[2]
    if retry and any(job in words and not only_reads(words) for words in commands_in(retry)):
        return Outcome("next ran", short_command(retry.command, attempt.transcript.source.cwd))
    return None
