"""Lessons from commands that fail for a lasting reason. A lesson says only what was seen."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.failure_wording import (
    depends_on_its_path,
    holds_anywhere,
    protected_folder,
    up_to_the_fault,
    worded,
    worded_culprit,
    worded_others,
)
from pipeline.stages.mining.failures import REFUSED, SAYS_NOTHING, Cured, Failure, telling_line
from pipeline.stages.mining.refusals import mentions
from pipeline.stages.mining.rulebook import Rule, Rulebook
from pipeline.text.lazy import regex
from pipeline.text.literal import code_span, one_line, plural
from pipeline.text.shell import program

WORTHY_FROM = 2.0
_REMEDIES_COUNTED = 12
_RUNS_CODE = regex(
    r"test|spec|e2e|lint|check|build|compile|tsc|fmt|format|clippy|vet|\bci\b|\brun\b|^(?:python|node|ruby|\w*sh\b|\./)"
)
_NO_SUCH_VALUE = regex(
    r"""(?i)(?:unknown|no such)(?: \w+){1,2}:? ['"`]([\w.:-]+)['"`]"""
    r"""|['"`]([\w.:-]+)['"`] (?:not found|did not match|does not exist)"""
)
_CURED = 2
"""A session counts for this many times more once a remedy is known, up to 1."""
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
    """The same for failures that need one wrapper, command or step first, or that write to one protected folder."""
    name, cure = program(failure.words), remedy.form.split()
    if remedy.cure == "sandbox":
        return f"sandbox on {protected_folder(failure)}" if depends_on_its_path(failure, remedy) else ""
    wrapped = remedy.cure == "command" and name in cure[1:] and failure.what == name
    if failure.rule == REFUSED.id and (other := program(tuple(remedy.form.rpartition("&& ")[2].split()))) != name:
        return f"{failure.rule} {other}"
    if wrapped or (remedy.cure == "first" and failure.what == name):
        return f"{failure.rule} {' '.join(word for word in cure[:2] if word != name)}"
    return f"{name} {remedy.cure} {remedy.form}" if remedy.cure in ("command", "first") else ""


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
    named_in = Counter(what for what, _ in {(failure.what, failure.cited.session) for failure in group})
    typical = max(group, key=lambda own: (own.sure, named_in[own.what], heads[own.head]))
    # Leaving out what failed in only one session does not cure the many failures on other options.
    usual = [(f, r) for f, r in remedied if r.cure != "without" or named_in[f.what] > 1]
    example, remedy = usual[0] if usual else (typical, None)
    sessions, cause = _sessions(group), rules.by_id.get(example.rule)
    if not remedy and not example.rule and SAYS_NOTHING.search(telling_line(example.error)):
        return
    counts = cause.weight if cause else _UNEXPLAINED
    recurrence = sessions * (min(1, _CURED * counts) if remedy else counts)
    strength = min(recurrence, 4) + 1.5 * bool(remedy) + 0.1 * min(len(group), 10)
    sure = any(failure.sure for failure in group if failure.head == example.head)
    ready = remedy is not None and (sure or remedy.cure == "quoting") and holds_anywhere(example, remedy)
    if remedy and remedy.cure == "folder":  # several projects in one repository each have their own
        ready = ready and 2 * sum(cured.form == remedy.form for _, cured in remedied) > len(remedied)
    fact = _is_a_fact(example, cause)
    culprit = _culprit(group) if sure and not (ready or fact or example.rule == REFUSED.id) else ""
    if example.what and not (ready or fact):
        cause = None  # what the error names may not be to blame, so it is quoted
    rule = worded_culprit(example, culprit) if culprit else worded(example, remedy if ready else None, cause)
    yield Candidate(
        key=key,
        rule=rule + (worded_others(remedied) if ready else ""),
        type="dead_end",
        form="failed-command",
        provenance="ai-executed",
        evidence=tuple(failure.cited for failure in group),
        remedies=tuple(cured.cited for _, cured in remedied),
        failing=f"{example.head} {example.what}" if example.what.startswith("-") else example.head,
        context=one_line(example.error, 200),
        score=(strength + 1) / (strength + 3),
        reasons=(
            f"failed {plural(len(group), 'time')} in {plural(sessions, 'session')}{_share_named(example, group, rule)}",
            *(["a remedy was seen to work"] if remedy else []),
        ),
        worthy=recurrence >= WORTHY_FROM,
        needs_edit=not (ready or (named_in[example.what] > 1 and (fact or culprit))),
    )


def _share_named(example: Failure, group: list[Failure], rule: str) -> str:
    """The rule may name one module or option, while the lesson holds failures on others too."""
    times, name = sum(failure.what == example.what for failure in group), code_span(example.what)
    return f", {times} of them on {name}" if example.what and name in rule and times < len(group) else ""


def _is_a_fact(failure: Failure, cause: Rule | None) -> bool:
    """A cause that names its culprit, as "`timeout` is not on the PATH" does, or needs none, is a whole rule."""
    if cause and cause.advice and not cause.cures and "{" not in cause.advice:
        return True
    if not (cause and failure.what and failure.sure):
        return False
    if "{typed}" in cause.advice:  # after a change of folder, it may be missing only there
        return bool(typed := up_to_the_fault(failure)) and failure.cited.quote.startswith(typed)
    if "{what}" not in cause.advice:
        return False
    if failure.what.startswith("-"):  # an alias or a hook may have put another program in its place
        return failure.what in failure.words and mentions(failure.error, program(failure.words))
    return "{command}" not in cause.advice or failure.cited.quote.startswith(failure.head)


def _culprit(group: list[Failure]) -> str:
    """The option and value that every failed command was given, if each error says that there is no such value."""
    blamed = set()
    for failure in group:
        found = _NO_SUCH_VALUE.search(failure.error)
        value = found and (found[1] or found[2])
        given = (
            f"{option} {after}" for option, after in pairwise(failure.words) if after == value and option[:1] == "-"
        )
        blamed.add(next(given, ""))
    return blamed.pop() if len(blamed) == 1 else ""


def _may_be_the_code(failure: Failure) -> bool:
    """Tests, builds and scripts fail alike in many sessions without there being anything to learn."""
    by_name = failure.words[0] in ("git", "gh")  # their arguments are free text
    return (
        bool(_RUNS_CODE.search(failure.head if by_name else " ".join(failure.words[:5])))
        and "checkout" not in failure.head
    )
