"""One simple command: its program, what it runs in turn as a wrapper or shell, and the files that it writes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from pipeline.text.shell import Words

_MOST_WRAPPERS = 8
_ASSIGNMENT = re.compile(r"\w+=")
_SHELLS = frozenset({"bash", "sh", "zsh", "dash", "fish"})
POWERSHELLS = frozenset({"pwsh", "powershell"})
# What runs the command that follows it, with those of its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g", "doas": "-u", "env": "-u -C", "time": "-f -o", "timeout": "-s -k", "gtimeout": "-s -k",
    "nice": "-n", "nohup": "", "command": "", "exec": "", "stdbuf": "", "watch": "-n", "caffeinate": "",
    "xargs": "-I -n -P -L -d -a", "xvfb-run": "", "cross-env": "", "dotenv": "-e", "corepack": "", "rtk": "",
    "rtk proxy": "", "npx": "-p --package", "bunx": "", "pnpm dlx": "", "uvx": "--from --with", "python -m": "",
}  # fmt: skip
_RUNNERS = {
    "uv run": "--with --python -p --extra --group --project --directory --package --env-file", "poetry run": "",
    "pipenv run": "", "pdm run": "", "conda run": "-n", "bundle exec": "", "pnpm exec": "", "npm exec": "",
    "yarn exec": "", "fnm exec": "", "mise exec": "", "mise x": "", "go tool": "",
}  # fmt: skip
_WRITERS = frozenset({"tee", "sed", "gsed", "perl", "set-content", "add-content", "out-file"})
_EVALUATORS = frozenset({"eval", "invoke-expression", "iex"})
LOOKED_INTO = {name.split()[0] for name in (*_WRAPPERS, *_RUNNERS, "find", "cmd", "apply_patch")}
LOOKED_INTO |= _SHELLS | POWERSHELLS | _WRITERS | _EVALUATORS
_PATCHED = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (.+)", re.MULTILINE)


class Command(Struct, frozen=True, gc=False):
    program: str
    words: Words
    """From the program on."""
    environment: Words
    in_runner: bool
    """Run in the project's environment, as by `uv run`, which is not the same as running it bare."""


def command_of(words: Words, environment: Words = (), in_runner: bool = False) -> Command:
    return Command(program_name(words[0]), words, environment, in_runner)


@lru_cache(maxsize=4096)
def program_name(word: str) -> str:
    name = re.sub(r"(?i)\.(?:exe|cmd|bat)$|(?<=\w)@[\w.]+$", "", re.split(r"[/\\]", word)[-1]).lower()
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", name)


def unwrapped(words: Words) -> Iterator[Command]:
    environment: Words = ()
    in_runner = False
    for _ in range(_MOST_WRAPPERS):
        while words and _ASSIGNMENT.match(words[0]):
            environment, words = (*environment, words[0]), words[1:]
        if not words:
            return
        yield command_of(words, environment, in_runner)
        name = program_name(words[0])
        if name in ("pnpm", "yarn") and "exec" in words[2:4]:  # after `--filter web`
            words = (name, *words[words.index("exec") :])
        pair = " ".join((name, *words[1:2]))
        wrapper = next((own for own in (pair, name) if own in _WRAPPERS or own in _RUNNERS), None)
        if name == "find" and "-exec" in words:
            words = words[words.index("-exec") + 1 :]
        elif wrapper is None or pair in ("command -v", "command -V"):
            return
        else:
            in_runner = in_runner or wrapper in _RUNNERS
            words = _after_options(words[len(wrapper.split()) :], wrapper)


def is_wrapper(command: Command) -> bool:
    return len(list(unwrapped(command.words))) > 1


def _after_options(words: Words, wrapper: str) -> Words:
    if wrapper.startswith("mise") and "--" in words:
        return words[words.index("--") + 1 :]
    valued = (_WRAPPERS.get(wrapper) or _RUNNERS.get(wrapper, "")).split()
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued else 1
    return words[at + 1 :] if wrapper.endswith("timeout") else words[at:]


def script_given_to(command: Command, given: str) -> str:
    name, arguments = command.program, command.words[1:]
    if name in _EVALUATORS:
        return " ".join(arguments)
    for at, word in enumerate(arguments):
        if name in _SHELLS and re.fullmatch(r"-[a-z]*c[a-z]*", word):
            return " ".join(arguments[at + 1 : at + 2])
        if (name in POWERSHELLS or name == "cmd") and word.lower() in ("-c", "-command", "/c"):
            return " ".join(arguments[at + 1 :])
    return given if name in _SHELLS and all(word.startswith("-") for word in arguments) else ""


def written_by(command: Command, given: str) -> Words:
    name, arguments = command.program, command.words[1:]
    if name == "apply_patch":
        return tuple(_PATCHED.findall(given or " ".join(arguments)))
    if name not in _WRITERS:
        return ()
    paired = zip(arguments, ("", *arguments), strict=False)
    operands = tuple(word for word, before in paired if word and word[0] != "-" and before not in ("-e", "-Value"))
    if name == "tee":
        return operands
    if "-" in name:
        return operands[:1]
    in_place = any(re.match(r"-[0-9a-zE]*i|--in-place", word) for word in arguments)
    return (operands if "-e" in arguments else operands[1:]) if in_place else ()
