"""What a recurring failure's own calls show: which commands failed, with what error, and what came of it."""

from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from pipeline.stages.harvest.history import History
from pipeline.stages.mining.failures import diagnose, remedy_of, telling_line
from pipeline.stages.mining.refusals import hook_reason
from pipeline.stages.mining.remedies import Attempt, commands_in, named
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.retries import (
    FailureOutcome,
    cause_of_its_own,
    other_tool,
    same_work,
    shown_command,
    went_on_with,
    what_came_next,
)
from pipeline.stages.review.threads import Step, Thread
from pipeline.store.events import HOOK_REFUSAL, Call
from pipeline.text.brief import brief_command, brief_error
from pipeline.text.lazy import regex
from pipeline.text.literal import code_span
from pipeline.text.shell import command_head

STEPS_COMPARED = 20
_MOST_NAMED = 2
_LONG_LEAD_IN = 80
_LINE_END = regex(r"\n|\\r\\n")


class Incident(NamedTuple):
    """The failure in one session."""

    command: str
    error: str = ""
    outcome: FailureOutcome | None = None
    then: str = ""
    """Without an outcome, the command that the agent went on with."""


class FailureSummary(NamedTuple):
    """The failure over its latest sessions."""

    title: str
    outcome: FailureOutcome | None = None
    sessions: int = 0
    """In how many of them it had that outcome."""
    then: str = ""
    """Without an outcome, what the agent went on with in the latest session in which it did."""


class _Failure(NamedTuple):
    attempt: Attempt | None
    error: str


@lru_cache(maxsize=1)
def _caches(history: History | None) -> tuple[dict[str, _Failure], dict[tuple[Step, str], Incident]]:
    """What has been worked out for this history, since parsing commands is too slow to repeat at every key."""
    return {}, {}


def summary_of(lists: ReviewLists, thread: Thread) -> FailureSummary:
    """The stored title stands in until the ledger is read."""
    steps = thread.steps[:STEPS_COMPARED]
    failures = [failure for step in steps if (failure := _failure_at(lists, step))]
    attempts = [failure.attempt for failure in failures if failure.attempt]
    if not failures:
        return FailureSummary(thread.title)
    title = f"{_subject(attempts)}: {_shared_words([failure.error for failure in failures])}"
    cited_first = sorted(steps, key=lambda step: step.remedy is None)  # so that a tie goes to the lesson's remedy
    outcomes = [incident.outcome for incident in incidents(lists, thread, cited_first) if incident.outcome]
    if not outcomes:
        return FailureSummary(title, then=next((own.then for own in incidents(lists, thread, steps) if own.then), ""))
    counts = Counter(outcome.how for outcome in outcomes)
    usual = max(outcomes, key=lambda own: (counts[own.how] > 1, own.cure, counts[own.how]))
    return FailureSummary(title, usual, counts[usual.how])


def incidents(lists: ReviewLists, thread: Thread, steps: list[Step]) -> list[Incident]:
    failures = (_failure_at(lists, step) for step in thread.steps[:STEPS_COMPARED])
    heads = Counter(own.attempt.head for own in failures if own and own.attempt and own.attempt.sure)
    usual, known = max(heads, key=heads.__getitem__, default=""), _caches(lists.history)[1]
    for step in steps:
        if (step, usual) not in known:
            known[step, usual] = _incident(_failure_at(lists, step), step, usual)
    return [known[step, usual] for step in steps]


def _failure_at(lists: ReviewLists, step: Step) -> _Failure | None:
    place = lists.history.places.get(step.cited.event) if lists.history and step.cited else None
    if place is None or not isinstance(call := place.event, Call):
        return None
    known = _caches(lists.history)[0]
    if call.id not in known:
        attempt = diagnose(place.transcript, place.position, call, lists.rules)[1]
        if attempt is None and (commands := commands_in(call)):  # a model finds failures that the miner passes over
            alone = len(set(map(command_head, commands))) == 1
            attempt = Attempt(place.transcript, place.position, call, commands[0], sure=alone)
        known[call.id] = _Failure(attempt, _error_line(call.error, lists.rules))
    return known[call.id]


def _error_line(error: str, rules: Rulebook) -> str:
    """The line that holds a known error, which other output may precede."""
    if error.startswith(HOOK_REFUSAL):
        return brief_error(f"a hook refuses it: {hook_reason(error)}")
    for _, found in rules.matches("failure", error):
        start = error.rfind("\n", 0, found.start() + 1) + 1
        if found.start() - start > _LONG_LEAD_IN and "/" not in error[start : found.start()]:
            start = found.start()
        return brief_error(_LINE_END.split(error[start:])[0])
    return brief_error(telling_line(error))


def _subject(attempts: list[Attempt]) -> str:
    """Only a command that is sure to have failed is said to. One in a chain may have been innocent."""
    if attempts and (cause := cause_of_its_own(attempts[0])):
        return cause[0].upper() + cause[1:]
    sure_ones = Counter(_name(attempt) for attempt in attempts if attempt.sure)
    sure = [name for name, _ in sure_ones.most_common()]
    if not sure:
        return f"A call with {_name(attempts[0])} fails" if attempts else "A command fails"
    if len(sure) > _MOST_NAMED:
        return f"{', '.join(sure[:_MOST_NAMED])} and {len(sure) - _MOST_NAMED} more fail"
    return f"{' and '.join(sure)} {'fail' if sure[1:] else 'fails'}"


def _name(attempt: Attempt) -> str:
    """Without a wrapper such as `mise exec --`, and with the option that it rejected, if any."""
    words = attempt.words
    if words[1:2] in (("x",), ("exec",)) and "--" in words[:-1]:
        words = words[words.index("--") + 1 :]
    return code_span(f"{named(words)} {attempt.what if attempt.what.startswith('-') else ''}")


def _shared_words(errors: list[str]) -> str:
    """The error that most have, or else the longest stretch that two of them share."""
    (usual, count), *others = Counter(errors).most_common()
    if 2 * count > len(errors):
        return usual
    words, other = ([word.rstrip(":").lower() for word in error.split()] for error in (usual, others[0][0]))
    start, _, size = SequenceMatcher(None, words, other, autojunk=False).find_longest_match()
    if size < 2:
        return usual
    shared = " ".join(usual.split()[start : start + size])
    before, after = "… " if start else "", "" if shared.endswith(":") or start + size == len(words) else " …"
    return before + shared.rstrip(":") + after


def _incident(failure: _Failure | None, step: Step, usual_head: str) -> Incident:
    if failure is None or (attempt := failure.attempt) is None:
        outcome = FailureOutcome("worked", brief_command(step.remedy.quote), cure=True) if step.remedy else None
        return Incident(step.text, failure.error if failure else "", outcome)
    if not attempt.sure:  # other sessions may tell which command of the chain it was
        usual = [words for words in commands_in(attempt.call) if command_head(words) == usual_head]
        attempt = replace(attempt, words=usual[0], sure=True) if usual else attempt
    outcome = other_tool(attempt) or _cure(attempt, step)
    if outcome is None and not cause_of_its_own(attempt):
        outcome = what_came_next(attempt)
    then = "" if outcome else went_on_with(attempt)
    return Incident(shown_command(attempt, attempt.call.command), failure.error, outcome, then)


def _cure(attempt: Attempt, step: Step) -> FailureOutcome | None:
    """A remedy that fits a known cause, or that the lesson cites."""
    remedy = remedy_of(attempt) if attempt.rule or step.remedy else None
    if remedy is None or (remedy.cure == "option" and not step.remedy):
        return FailureOutcome("worked", shown_command(attempt, step.remedy.quote), cure=True) if step.remedy else None
    if remedy.cure == "without" and not any(same_work(attempt, remedy.call, own) for own in commands_in(remedy.call)):
        return None
    form = code_span(remedy.form)
    how = {
        "command": f"as {form}",
        "option": f"as {form}",
        "without": f"without {code_span(remedy.form or attempt.what)}",
        "fewer": "with one argument",
        "folder": f"from {code_span(remedy.form.rstrip('/') + '/') if remedy.form else 'the project root'}",
        "sandbox": "outside the sandbox",
        "first": f"after {form}",
        "quoting": "with quotes",
    }[remedy.cure]
    runs = remedy.form if remedy.cure == "command" else ""
    return FailureOutcome(f"worked {how}", shown_command(attempt, remedy.call.command, runs), cure=True)
