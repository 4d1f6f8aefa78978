"""A guard as people and models write it: reading it, with errors that name the field, and writing it back."""

import re
from typing import get_args

from pipeline.errors import ForgeError
from pipeline.store.checks import Act, Check, Kind
from pipeline.text.literal import code_span, one_line
from pipeline.text.redact import redact

KINDS: tuple[Kind, ...] = get_args(Kind)
LONGEST_GUARD = 16_000
_LONGEST_RULE = 600
_LONGEST_VALUE = 200
_MOST_CHOICES = 24
_MOST_WILDCARDS = 4
_FIELDS = {
    "never": ("command", "edit", "instead", "bare"),
    "before": ("command", "edit", "needs"),
    "after": ("edit", "needs"),
    "on_error": ("text",),
}
_FENCE = re.compile(r"^```\w*\s*?$", re.MULTILINE)
_SHELL_SYNTAX = re.compile(r"""[|&;<>()`$*?\[\]{}^"'\\]""")


class BadGuard(ForgeError):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"The guard's {code_span(one_line(field, 60))} {cause}.")


def read_guard(text: str) -> tuple[str, Check]:
    """The rule and the check in one guard's YAML."""
    import yaml

    if len(text) > LONGEST_GUARD:
        raise ForgeError(f"A guard may have {LONGEST_GUARD:,} characters at most. Give one guard at a time.")
    text = _FENCE.sub("", text.replace("\xa0", " "))  # as it is copied from a page or a chat
    try:
        fields = yaml.load(text, yaml.BaseLoader)  # every value stays text: `command: true` names a program
        repeated = _repeated_key(yaml.compose(text, yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "Indent with spaces, and quote a value that starts with * or ` or holds a colon."
        raise ForgeError(f"The guard is not valid YAML{line}: {one_line(str(error.problem), 120)}. {hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise ForgeError("The guard is not valid YAML. Save it as UTF-8 text.") from None
    if repeated:
        raise BadGuard(repeated, "is given twice. Give one guard at a time, and several commands as a list")
    if not isinstance(fields, dict):
        raise ForgeError(f"A guard is a mapping with `rule` and one of {_listed(KINDS)}.")
    rule = _text("rule", fields.get("rule"), _LONGEST_RULE)
    return rule, check_from({key: value for key, value in fields.items() if key != "rule"})


def check_from(fields: dict[str, object]) -> Check:
    """From a guard's fields other than `rule`."""
    _refuse_unknown("", fields, ("rule", *KINDS))
    kinds = [kind for kind in KINDS if kind in fields]
    if len(kinds) != 1:
        found = f"has {_listed(tuple(kinds), 'and')}" if kinds else "has no kind"
        raise ForgeError(f"The guard {found}. It needs exactly one of {_listed(KINDS)}.")
    kind = kinds[0]
    body = _mapping(kind, fields[kind], _FIELDS[kind])
    if kind == "on_error":
        return Check(kind, text=_text("on_error.text", body.get("text"), _LONGEST_VALUE))
    if kind == "never":
        instead = body.get("instead")
        other = (
            _step("never.instead", instead if isinstance(instead, dict) else {"command": instead}) if instead else Act()
        )
        return Check(kind, _one_act(kind, body), instead=other, bare=_is_bare(body))
    required = "command" if kind == "before" else "edit"
    if required not in body:
        raise BadGuard(f"{kind}.{required}", "is missing")
    check = Check(kind, _act(kind, body), _needs(f"{kind}.needs", body.get("needs")))
    if any(command.startswith("-") for command in check.on.command):
        raise BadGuard(f"{kind}.command", "must start with a program")
    if set(check.on.command) & set(check.needs.command):
        raise BadGuard(f"{kind}.needs.command", f"is the same as `{kind}.command`")
    return check


def is_sound(check: Check) -> bool:
    """Whether a stored check, which may have come by clone, is one that could have been typed."""
    try:
        return check_from(fields_of(check)) == check
    except ForgeError:
        return False


def fields_of(check: Check) -> dict[str, object]:
    """The inverse of `check_from`."""
    body = _act_fields(check.on)
    body |= {name: _act_fields(act) for name, act in (("needs", check.needs), ("instead", check.instead)) if act}
    body |= {"bare": True} if check.bare else {}
    return {check.kind: {"text": check.text} if check.kind == "on_error" else body}


def guard_yaml(rule: str, check: Check) -> str:
    import yaml

    return yaml.safe_dump({"rule": rule, **fields_of(check)}, sort_keys=False, allow_unicode=True, width=1000)


def described(check: Check) -> str:
    """In words, such as "before `git push`: `make check`"."""
    if check.kind == "on_error":
        return f"on an error with {code_span(check.text)}"
    if check.kind == "never":
        instead = f"; instead {_act_words(check.instead)}" if check.instead else ""
        return f"never {'bare ' * check.bare}{_act_words(check.on)}{instead}"
    words = f"{check.kind} {_act_words(check.on)}: {_act_words(check.needs)}"
    return f"{words}, given {_edit_words(check.on.edit)}" if check.kind == "before" and check.on.edit else words


def _act_words(act: Act) -> str:
    if act.use:
        return (f"{_listed(act.command)}, or " if act.command else "") + f"use of {_listed(act.use)}"
    return _listed(act.command) if act.command else _edit_words(act.edit)


def _edit_words(globs: tuple[str, ...]) -> str:
    wanted = tuple(glob for glob in globs if glob[0] != "!")
    left_out = tuple(glob[1:] for glob in globs if glob[0] == "!")
    words = f"an edit to {_listed(wanted) if wanted else 'any file'}"
    return f"{words} except {_listed(left_out, 'and')}" if left_out else words


def _act_fields(act: Act) -> dict[str, object]:
    given = {"command": act.command, "edit": act.edit, "use": act.use}
    return {name: values[0] if len(values) == 1 else list(values) for name, values in given.items() if values}


def _repeated_key(node: object, depth: int = 3) -> str:
    """A YAML loader would silently keep the last of two."""
    if getattr(node, "id", "") != "mapping" or not depth:
        return ""
    pairs = vars(node)["value"]
    keys = [key.value for key, _ in pairs if isinstance(key.value, str)]
    own = (key for key in keys if keys.count(key) > 1)
    return next(own, "") or next(filter(None, (_repeated_key(value, depth - 1) for _, value in pairs)), "")


def _mapping(field: str, value: object, known: tuple[str, ...]) -> dict[str, object]:
    if not value:
        raise BadGuard(field, f"is missing or empty. It takes {_listed(known)}")
    if not isinstance(value, dict):
        raise BadGuard(field, f"must be a mapping, such as {{{known[0]}: …}}")
    _refuse_unknown(f"{field}.", value, known)
    return value


def _refuse_unknown(prefix: str, fields: dict[str, object], known: tuple[str, ...]) -> None:
    for name in fields:
        if name not in known:
            raise BadGuard(f"{prefix}{name}", f"is not a field. Use {_listed(known)}")


def _is_bare(body: dict[str, object]) -> bool:
    given = str(body.get("bare", False)).lower()
    if given not in ("true", "false") or (given == "true" and "command" not in body):
        raise BadGuard("never.bare", "is true or false, and goes with `command`")
    return given == "true"


def _needs(field: str, value: object) -> Act:
    body = _mapping(field, value, ("command", "edit", "use"))
    if "edit" in body and len(body) > 1:
        raise BadGuard(field, "takes `edit` only by itself")
    if "use" not in body:
        return _step(field, body)
    names = tuple(dict.fromkeys(name.lstrip("/$").lower() for name in _texts(f"{field}.use", body["use"])))
    if not all(re.fullmatch(r"\w[\w.:-]*", name) for name in names):
        raise BadGuard(f"{field}.use", "must be the name of a skill, subagent or slash command, without arguments")
    return Act(_step(field, {"command": body["command"]}).command if "command" in body else (), use=names)


def _step(field: str, value: object) -> Act:
    act = _one_act(field, _mapping(field, value, ("command", "edit")))
    if any(command.startswith("-") for command in act.command):
        raise BadGuard(f"{field}.command", "must start with a program")
    return act


def _one_act(field: str, body: dict[str, object]) -> Act:
    if ("command" in body) == ("edit" in body):
        raise BadGuard(field, "needs either `command` or `edit`")
    return _act(field, body)


def _act(field: str, body: dict[str, object]) -> Act:
    commands, globs = (_texts(f"{field}.{name}", body[name]) if name in body else () for name in ("command", "edit"))
    for command in commands:
        if found := _SHELL_SYNTAX.search(command):
            cause = "A command is a program and plain words, with no pattern or shell syntax; give several as a list"
            raise BadGuard(f"{field}.command", f"holds {code_span(found[0])}. {cause}")
        if all("=" in word and not word.startswith("-") for word in command.split()):
            raise BadGuard(f"{field}.command", "names no program")
    globs = tuple(glob.replace("\\", "/") for glob in globs)
    for glob in globs:
        if re.match(r"!?(?:[/~]|\w:/|\.\./)", glob):
            raise BadGuard(f"{field}.edit", "must be a path from the project's root")
        if re.search(r"^\^|^!$|\$$|\|", glob):
            raise BadGuard(f"{field}.edit", "must be a glob such as src/**/*.py, not a regular expression")
        if len(re.findall(r"\*+", glob)) > _MOST_WILDCARDS or glob.count("{") > _MOST_WILDCARDS:
            raise BadGuard(f"{field}.edit", f"has more than {_MOST_WILDCARDS} wildcards")
    return Act(commands, globs)


def _texts(field: str, value: object) -> tuple[str, ...]:
    values = value if isinstance(value, list) and value else [value]
    if len(values) > _MOST_CHOICES:
        raise BadGuard(field, f"lists more than {_MOST_CHOICES} choices")
    return tuple(dict.fromkeys(_text(field, own, _LONGEST_VALUE) for own in values))


def _text(field: str, value: object, limit: int) -> str:
    if value and not isinstance(value, str):
        raise BadGuard(field, "must be text")
    text = one_line(value) if isinstance(value, str) else ""
    if not text:
        raise BadGuard(field, "is missing or empty")
    if len(text) > limit:
        raise BadGuard(field, f"is longer than {limit} characters")
    if field != "rule" and redact(text) != text:
        raise BadGuard(field, "holds what looks like a secret")
    return redact(text)


def _listed(names: tuple[str, ...], joiner: str = "or") -> str:
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} {joiner} {last}" if first else last
