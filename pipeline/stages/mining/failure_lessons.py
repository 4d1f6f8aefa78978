"""Lessons from commands that fail for a lasting reason."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.failures import REFUSED, SAYS_NOTHING, Cured, Failure, telling_line
from pipeline.stages.mining.remedies import hook_reason, mentions
from pipeline.stages.mining.rulebook import Rule, Rulebook
from pipeline.text.literal import code_span, one_line, plural
from pipeline.text.shell import program

WORTHY_FROM = 2.0
_REMEDIES_COUNTED = 12
_RUNS_CODE = re.compile(
    r"test|spec|e2e|lint|check|build|compile|tsc|fmt|format|clippy|vet|\bci\b|\brun\b|^(?:python|node|ruby|\w*sh\b|\./)"
)
_UNEXPLAINED = 0.7
"""What a session counts for when neither the cause nor a remedy is known."""


def failure_lessons(key: str, failures: list[Failure], rules: Rulebook) -> Iterator[Candidate]:
    """Of the failures under one key. An error that no rule knows must recur, and is one lesson for each program."""
    failures = sorted(failures, key=lambda failure: failure.cited.timestamp)
    groups: defaultdict[str, list[Failure]] = defaultdict(list)
    if failures[0].rule:
        groups[key] = failures
    elif _sessions(failures) > 1:
        # If a test or build meets the error too, a hook that runs them adds nothing.
        for failure in list(filter(_may_be_the_code, failures)) or failures:
            groups[f"{key}\n{program(failure.words)}"].append(failure)
    return filter(None, (_candidate(own, group, rules) for own, group in groups.items()))


def _sessions(failures: list[Failure]) -> int:
    return len({failure.cited.session for failure in failures})


def _remedied(group: list[Failure]) -> list[tuple[Failure, Cured]]:
    """The failures that the group's usual remedy cured, the commonest form of it first."""
    remedied = [(failure, failure.remedy) for failure in group[-_REMEDIES_COUNTED:] if failure.remedy]
    usual = Counter((remedy.cure, remedy.form) for _, remedy in remedied)
    remedied.sort(key=lambda pair: (pair[1].cure == "without", -usual[pair[1].cure, pair[1].form]))
    if group[0].rule:
        return [pair for pair in remedied if pair[1].cure == remedied[0][1].cure]
    # With the cause unknown, one success may be chance: the very same remedy must work in two sessions.
    same = [pair for pair in remedied if (pair[1].cure, pair[1].form) == (remedied[0][1].cure, remedied[0][1].form)]
    return same if _sessions([failure for failure, _ in same]) > 1 else []


def _candidate(key: str, group: list[Failure], rules: Rulebook) -> Candidate | None:
    remedied, first = _remedied(group), group[0]
    if not remedied and (len(group) == 1 or rules.says("passing", first.error)):
        return None
    if not remedied and not first.rule and (_may_be_the_code(first) or SAYS_NOTHING.search(telling_line(first.error))):
        return None
    heads = Counter(failure.head for failure in group)
    example, remedy = remedied[0] if remedied else (max(group, key=lambda failure: heads[failure.head]), None)
    sessions, cause = _sessions(group), rules.by_id.get(first.rule)
    recurrence = sessions * (cause.weight if cause else 1 if remedy else _UNEXPLAINED)
    strength = 1 + min(recurrence, 4) + 1.5 * bool(remedy) + 0.1 * min(len(group), 10)
    return Candidate(
        key=key,
        rule=_worded(example, remedy, cause),
        type="dead_end",
        form="failed-command",
        provenance="ai-executed",
        evidence=tuple(failure.cited for failure in group),
        remedies=tuple(cured.cited for _, cured in remedied),
        failing=f"{example.head} {example.what}" if example.what.startswith("-") else example.head,
        context=one_line(example.error, 200),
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


def _worded(failure: Failure, remedy: Cured | None, known: Rule | None) -> str:
    command, what = code_span(failure.head), code_span(failure.what) if failure.what else "the path"
    if failure.rule == REFUSED.id:
        return _worded_refusal(failure, remedy)
    advice = known.advice.rstrip(".") if known else ""
    cause = (advice or "{command} fails otherwise").replace("{command}", command).replace("{what}", what)
    if remedy is None:
        if known is None:
            return f"{command} keeps failing with {code_span(one_line(telling_line(failure.error), 120))}."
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


def _worded_refusal(failure: Failure, remedy: Cured | None) -> str:
    reason = hook_reason(failure.error)
    options = [word for word in failure.words if word.startswith("-") and mentions(reason, word)]
    refused = code_span(" ".join([failure.head, *options]))
    if remedy:
        return f"Run {code_span(remedy.form)} instead of {refused}, which a hook refuses."
    return f"A hook refuses {refused}: {code_span(one_line(reason, 120))}." if reason else f"A hook refuses {refused}."
