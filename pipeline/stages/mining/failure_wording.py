"""Puts a command lesson into words, which say only what was seen."""

from pipeline.stages.mining.failures import REFUSED, Cured, Failure, telling_line
from pipeline.stages.mining.refusals import hook_reason, mentions, without_echo
from pipeline.stages.mining.remedies import named, only_reads
from pipeline.stages.mining.rulebook import Rule
from pipeline.text.lazy import regex
from pipeline.text.literal import code_span, one_line
from pipeline.text.shell import program, without_environment

_OTHERS_NAMED = 3
_LONGEST_ERROR = 120
_FILE_TOOLS = frozenset({"cat", "chmod", "cp", "git", "ln", "ls", "mkdir", "mv", "rm", "sed", "tee", "touch"})
_HIDDEN_FOLDER = regex(r"(?<![\w.])\.\w+(?=/)")
_OF_ONE_MACHINE = regex(r"=…|://|(?:^|[ =])(?:/(?!usr/|bin/|opt/|tmp/\w+(?: |$))|\$(?!HOME|PWD)|\.\./)")


def depends_on_its_path(failure: Failure, remedy: Cured) -> bool:
    """A sandbox lets these programs run, and stops them only at certain paths."""
    return remedy.cure == "sandbox" and program(failure.words) in _FILE_TOOLS


def protected_folder(failure: Failure) -> str:
    """The hidden folder, such as `.git`, that the error says could not be written to."""
    return "" if only_reads(failure.words) else "".join(_HIDDEN_FOLDER.findall(failure.error)[-1:])


def holds_anywhere(failure: Failure, remedy: Cured) -> bool:
    """Not if it depends on a path that the rule would leave out, or that only one machine has."""
    if depends_on_its_path(failure, remedy):
        return bool(protected_folder(failure))
    return not _OF_ONE_MACHINE.search(remedy.form)


def worded_culprit(failure: Failure, culprit: str) -> str:
    """For an error that itself blames the value of an option."""
    error = _line_naming(culprit.partition(" ")[2], failure.error)
    return f"Do not pass {code_span(culprit)} to {code_span(named(failure.words))}; it fails with {error}."


def _line_naming(word: str, error: str) -> str:
    line = next((line for line in error.split("\n") if word and word in line), None)
    return code_span(one_line(line or telling_line(error), _LONGEST_ERROR))


def worded_others(remedied: list[tuple[Failure, Cured]]) -> str:
    """For a joined lesson, what worked for the further programs."""
    example, remedy = remedied[0]
    refused = example.rule == REFUSED.id
    cures = {
        program(own.words): (own.head, cured.form)
        for own, cured in reversed(remedied)
        if (refused or own.what == program(own.words)) and holds_anywhere(own, cured)
    }
    names = sorted(cures.keys() - {program(example.words)})[:_OTHERS_NAMED]
    if not names:
        return ""
    wrapper = remedy.form.rpartition(f" {program(example.words)}")[0]
    if all(cures[name][1] == remedy.form or f"{cures[name][1]} ".startswith(f"{wrapper} {name} ") for name in names):
        return f" The same goes for {', '.join(map(code_span, names))}."
    pairs = (f"{code_span(form)} for {code_span(head)}" for head, form in map(cures.__getitem__, names))
    return f" Likewise, run {', '.join(pairs)}."


def up_to_the_fault(failure: Failure) -> str:
    """The command as far as the word that its error blames, or "" if it was given no such word."""
    given = without_environment(failure.words)[1:]
    if failure.what not in given:
        return ""
    return " ".join([named(failure.words).split()[0], *given[: given.index(failure.what) + 1]])


def worded(failure: Failure, remedy: Cured | None, known: Rule | None) -> str:
    if failure.rule == REFUSED.id:
        return _worded_refusal(failure, remedy)
    if remedy and depends_on_its_path(failure, remedy):
        return f"Run commands that write under {code_span(protected_folder(failure))} outside the sandbox."
    command = code_span(named(failure.words, failure.what if failure.what.startswith("-") else ""))
    advice, typed = known.advice.rstrip(".") if known else "", up_to_the_fault(failure)
    if "{typed}" in advice and not typed:  # a script of the project ran the missing one
        advice = ""
    what = code_span(failure.what) if failure.what else "the path"
    cause = advice.replace("{command}", command).replace("{what}", what).replace("{typed}", code_span(typed))
    if remedy:
        explains = remedy.cure != "folder" or (known and known.cures == ["folder"])
        return _worded_remedy(failure, remedy, command, cause if explains else "")
    if cause and (failure.sure or "{command}" not in advice):
        return f"{_capitalized(cause)}."
    subject = command if failure.sure else f"A call with {command}"
    return f"{subject} keeps failing with {_line_naming(failure.what, failure.error)}."


def _worded_remedy(failure: Failure, remedy: Cured, command: str, cause: str) -> str:
    """What to do, and then the `cause`, or else what was seen."""
    form, what = code_span(remedy.form), code_span(failure.what)
    if remedy.cure == "without" and not remedy.form:
        rejected = failure.what.startswith("-") or not cause
        return (
            f"Leave {what} out of {command}, which rejects it." if rejected else f"{_capitalized(cause)}; leave it out."
        )
    dropped = [word for word in failure.words if word.startswith("--") and not mentions(remedy.cited.quote, word)]
    plain = f"plain {command} has failed"
    cure, seen = {
        "command": (f"Run {form}", plain),
        "option": (f"Use {form}", f"{command} fails with {code_span(dropped[0])}" if len(dropped) == 1 else plain),
        "without": (f"Leave {form} out of {command}", "it has failed with that option"),
        "fewer": (f"Give {command} one argument at a time", "it has failed with more"),
        "folder": (f"Run {command} from {form if remedy.form else 'the project root'}", "it has failed elsewhere"),
        "sandbox": (f"Run {command} outside the sandbox", "it has failed inside"),
        "first": (f"Run {form} before {command}", "it has failed without that step"),
        "quoting": ("Quote globs and URLs that the shell should not expand", "unquoted ones have failed"),
    }[remedy.cure]
    subject = next((name for name in (command, what) if cause.startswith(name) and name in cure), "")
    return f"{cure}; {(cause.replace(subject, 'it', 1) if subject else cause) or seen}."


def _capitalized(text: str) -> str:
    return text[0].upper() + text[1:]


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
    return (
        f"A hook refuses {refused}: {code_span(one_line(reason, _LONGEST_ERROR))}."
        if reason
        else f"A hook refuses {refused}."
    )
