"""Lessons from commands that fail for a lasting reason. A lesson says only what was seen."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.failures import REFUSED, SAYS_NOTHING, Cured, Failure, telling_line
from pipeline.stages.mining.refusals import hook_reason, mentions, without_echo
from pipeline.stages.mining.remedies import named
from pipeline.stages.mining.rulebook import Rule, Rulebook
from pipeline.text.lazy import regex
from pipeline.text.literal import code_span, one_line, plural
from pipeline.text.shell import program

WORTHY_FROM = 2.0
_REMEDIES_COUNTED = 12
_OTHERS_NAMED = 3
_RUNS_CODE = regex(
    r"test|spec|e2e|lint|check|build|compile|tsc|fmt|format|clippy|vet|\bci\b|\brun\b|^(?:python|node|ruby|\w*sh\b|\./)"
)
_FILE_TOOLS = frozenset({"cat", "chmod", "cp", "git", "ln", "ls", "mkdir", "mv", "rm", "sed", "tee", "touch"})
"""Whether a sandbox stops one of these depends on the path that it is given."""
_OF_ONE_MACHINE = regex(r"=…|(?:^|[ =])(?:/(?!usr/|bin/|opt/|tmp/\w+(?: |$))|\$(?!HOME|PWD)|\.\./)")
_UNEXPLAINED = 0.7
"""What a session counts for when neither the cause nor a remedy is known."""


def by_lesson(key: str, failures: list[Failure]) -> Iterator[tuple[str, Failure]]:
    """The failures of one cause, under a key that they share with other causes that have the same cure."""
    failures = sorted(failures, key=lambda failure: failure.cited.timestamp)
    groups: defaultdict[str, list[Failure]] = defaultdict(list)
    if failures[0].rule:
        groups[key] = failures
    elif _sessions(failures) > 1:
        # An unknown error is one lesson for each program. If a test meets it too, a hook that runs tests adds nothing.
        for failure in list(filter(_may_be_the_code, failures)) or failures:
            groups[f"{key}\n{program(failure.words)}"].append(failure)
    for own, group in groups.items():
        remedied = _remedied(group)
        shared = _shared_cure(*remedied[0]) if remedied else ""
        if remedied or (len(group) > 1 and (group[0].rule or not _may_be_the_code(group[0]))):
            yield from ((shared or own, failure) for failure in group)


def _shared_cure(failure: Failure, remedy: Cured) -> str:
    """The same for programs that need one wrapper or one step first, and for paths that a sandbox protects."""
    name, cure = program(failure.words), remedy.form.split()
    if remedy.cure == "sandbox":
        return f"{failure.rule} on a path" if name in _FILE_TOOLS else ""
    wrapped = remedy.cure == "command" and name in cure[1:] and failure.what == name
    if failure.rule == REFUSED.id and name in cure[1:]:
        return f"{failure.rule} {cure[0]}"
    if wrapped or (remedy.cure == "first" and failure.what == name):
        return f"{failure.rule} {' '.join(word for word in cure[:2] if word != name)}"
    return ""


def _sessions(failures: list[Failure]) -> int:
    return len({failure.cited.session for failure in failures})


def _remedied(group: list[Failure]) -> list[tuple[Failure, Cured]]:
    """The failures that the group's usual remedy cured, the commonest form of it first."""
    cured = [(failure, failure.remedy) for failure in group if failure.remedy][-_REMEDIES_COUNTED:]
    usual = Counter(own for own, _ in {((r.cure, r.form), failure.cited.session) for failure, r in cured})
    # With the cause unknown, one success may be chance. So may a new option, which often belongs to the task.
    remedied = [(f, r) for f, r in cured if usual[r.cure, r.form] > 1 or (f.rule and r.cure != "option")]
    remedied.sort(key=lambda pair: (pair[1].cure == "without", -usual[pair[1].cure, pair[1].form], not pair[0].sure))
    if not remedied:
        return [(f, Cured("without", "", r.cited)) for f, r in cured if f.what.startswith("-")]
    first = remedied[0][1]
    return [(f, r) for f, r in remedied if r.cure == first.cure and (f.rule or r.form == first.form)]


def failure_lessons(key: str, group: list[Failure], rules: Rulebook) -> Iterator[Candidate]:
    """The lesson of the failures that `by_lesson` put under one key, if they teach one."""
    group = sorted(group, key=lambda failure: failure.cited.timestamp)
    remedied, heads = _remedied(group), Counter(failure.head for failure in group)
    example, remedy = remedied[0] if remedied else (max(group, key=lambda own: (own.sure, heads[own.head])), None)
    sessions, cause = _sessions(group), rules.by_id.get(example.rule)
    if not remedy and not example.rule and SAYS_NOTHING.search(telling_line(example.error)):
        return
    recurrence = sessions * (1 if remedy else cause.weight if cause else _UNEXPLAINED)
    strength = min(recurrence, 4) + 1.5 * bool(remedy) + 0.1 * min(len(group), 10)
    sure = any(failure.sure for failure in group if failure.head == example.head)
    ready = remedy is not None and (sure or remedy.cure == "quoting") and _holds_anywhere(example, remedy)
    fact = _is_a_fact(example, cause)
    if example.what and not (ready or fact):
        cause = None  # what the error names may not be to blame, so it is quoted
    yield Candidate(
        key=key,
        rule=_worded(example, remedy if ready else None, cause) + (_others(remedied) if ready else ""),
        type="dead_end",
        form="failed-command",
        provenance="ai-executed",
        evidence=tuple(failure.cited for failure in group),
        remedies=tuple(cured.cited for _, cured in remedied),
        failing=f"{example.head} {example.what}" if example.what.startswith("-") else example.head,
        context=one_line(example.error, 200),
        score=(strength + 1) / (strength + 3),
        reasons=(
            f"failed {plural(len(group), 'time')} in {plural(sessions, 'session')}",
            *(["a remedy was seen to work"] if remedy else []),
        ),
        worthy=recurrence >= WORTHY_FROM,
        needs_edit=not (ready or (sessions > 1 and fact)),
    )


def _holds_anywhere(failure: Failure, remedy: Cured) -> bool:
    """Not if it depends on a path that the rule would leave out, or that only one machine has."""
    return not (
        _OF_ONE_MACHINE.search(remedy.form) or (remedy.cure == "sandbox" and program(failure.words) in _FILE_TOOLS)
    )


def _is_a_fact(failure: Failure, cause: Rule | None) -> bool:
    """A cause that names its culprit, as "`timeout` is not on the PATH" does, is of use even without a remedy."""
    if not (cause and failure.what and failure.sure and "{what}" in cause.advice):
        return False
    if failure.what.startswith("-"):  # an alias or a hook may have put another program in its place
        return failure.what in failure.words and mentions(failure.error, program(failure.words))
    return "{command}" not in cause.advice or failure.cited.quote.startswith(failure.head)


def _others(remedied: list[tuple[Failure, Cured]]) -> str:
    """For a joined lesson, what worked for the further programs."""
    example, remedy = remedied[0]
    refused = example.rule == REFUSED.id
    cures = {
        program(own.words): (own.head, cured.form)
        for own, cured in reversed(remedied)
        if (refused or own.what == program(own.words)) and _holds_anywhere(own, cured)
    }
    names = sorted(cures.keys() - {program(example.words)})[:_OTHERS_NAMED]
    if not names:
        return ""
    wrapper = remedy.form.rpartition(f" {program(example.words)}")[0]
    if all(cures[name][1] == remedy.form or f"{cures[name][1]} ".startswith(f"{wrapper} {name} ") for name in names):
        return f" The same goes for {', '.join(map(code_span, names))}."
    pairs = (f"{code_span(form)} for {code_span(head)}" for head, form in map(cures.__getitem__, names))
    return f" Likewise, run {', '.join(pairs)}."


def _may_be_the_code(failure: Failure) -> bool:
    """Tests, builds and scripts fail alike in many sessions without there being anything to learn."""
    by_name = failure.words[0] in ("git", "gh")  # their arguments are free text
    return (
        bool(_RUNS_CODE.search(failure.head if by_name else " ".join(failure.words[:5])))
        and "checkout" not in failure.head
    )


def _worded(failure: Failure, remedy: Cured | None, known: Rule | None) -> str:
    if failure.rule == REFUSED.id:
        return _worded_refusal(failure, remedy)
    command = code_span(named(failure.words, failure.what if failure.what.startswith("-") else ""))
    what, advice = code_span(failure.what) if failure.what else "the path", known.advice.rstrip(".") if known else ""
    cause = (advice or "{command} has failed otherwise").replace("{command}", command).replace("{what}", what)
    if remedy is None:
        if advice and (failure.sure or "{command}" not in advice):
            return f"{cause[0].upper()}{cause[1:]}."
        subject = command if failure.sure else f"A call with {command}"
        line = next((line for line in failure.error.split("\n") if failure.what and failure.what in line), None)
        return f"{subject} keeps failing with {code_span(one_line(line or telling_line(failure.error), 120))}."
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
    if remedy.cure == "without" and failure.what.startswith("-"):
        return f"{cure}, which rejects it."
    dropped = [word for word in failure.words if word.startswith("--") and not mentions(remedy.cited.quote, word)]
    if remedy.cure == "option" and not advice and len(dropped) == 1:
        return f"{cure}; {command} fails with {code_span(dropped[0])}."
    subject = next((name for name in (command, what) if cause.startswith(name) and name in cure), "")
    return f"{cure}; {cause.replace(subject, 'it', 1) if subject else cause}."


def _refused_options(failure: Failure) -> list[str]:
    """Those that the hook's reason names, and that the remedy did not keep."""
    reason = hook_reason(failure.error)
    if failure.words[-1][:1] != "-":  # without operands, the command in the reason is the rule rather than an echo
        reason = without_echo(reason, failure.cited.quote, failure.words)
    kept = failure.remedy.cited.quote if failure.remedy else ""
    options = dict.fromkeys(word for word in failure.words if word.startswith("-"))
    return [option for option in options if mentions(reason, option) and not mentions(kept, option)]


def _worded_refusal(failure: Failure, remedy: Cured | None) -> str:
    reason = hook_reason(failure.error)
    options = _refused_options(failure)
    if len(options) > 1:
        refused = f"{code_span(named(failure.words))} with {' and '.join(map(code_span, options))}"
    else:
        refused = code_span(" ".join([named(failure.words), *options]))
    if remedy:
        return f"Run {code_span(remedy.form)} instead of {refused}, which a hook refuses."
    return f"A hook refuses {refused}: {code_span(one_line(reason, 120))}." if reason else f"A hook refuses {refused}."
