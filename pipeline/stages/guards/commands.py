"""Whether a command is one that a guard names: the program, and the guard's words after it in order."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pipeline.stages.guards.script import Command, parse_script
from pipeline.store.events import Call
from pipeline.text.shell import Words

PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_READERS = """
cat echo printf grep rg head tail less ls wc diff stat file which type man test [ awk cut sort uniq tr jq nl sed find
pwd sleep true : write-host write-output get-content select-string select-object
"""
READERS = frozenset(_READERS.split())
"""Programs that show or test things, and run nothing that they are given."""
# Their first operand is no subcommand, so the guard's words may start at any operand.
_ANY_OPERAND = frozenset({"make", "just", "task", "rake", "gradle", "gradlew", "mvn", "mvnw", "rm", "pytest", "chmod"})
_TAKES_TEXT = frozenset({"-m", "-am", "--message", "--body", "--title", "--grep"})
_VALUED_OPTIONS = """
-C -c -F -R -f -p -n -j --filter --prefix --dir --cwd --workspace --git-dir --work-tree --repo --file --context
--namespace --project --directory --manifest-path --profile --config --env-file
"""
_TAKES_A_VALUE = frozenset(_VALUED_OPTIONS.split())
_ONLY_SHOWS = frozenset({"--help", "--version", "--dry-run"})
_SAME_OPTION = {"--force": "-f", "--all": "-A", "--recursive": "-r", "-R": "-r"}
_VERSIONED = re.compile(r"(?:python|pip)([\d.]+)")
_SAME_TASK = {"i": "install", "t": "test"}


class Pattern:
    def __init__(self, text: str) -> None:
        self.text, steps = text, parse_script(text).steps
        self.command = steps[0].commands[0] if steps else Command(tuple(text.split()))
        words = self.command.words
        self._program = "" if words[0].startswith("-") else self.command.program
        self._path = words[0].removeprefix("./") if "/" in words[0].removeprefix("./") else ""
        self._version = found[1] if (found := _VERSIONED.fullmatch(words[0])) else ""
        arguments = words[1:] if self._program else words
        self._options = _options(arguments)
        self._operands = tuple(word for word, _ in _operands(self._program, arguments))
        plain = [word for word in self._operands if word not in _SAME_TASK.values()]
        flags = [word for word in self._options if word.startswith("--") and "=" not in word]
        self.needles = tuple(word.lower() for word in (self._program, *plain, *flags) if word) or ("",)
        """All of these occur, in lower case, in any command line that matches."""
        self.key = self.needles[-1]
        """The needle that is likely to be the rarest."""
        is_task = self._operands and self._program in (*PACKAGE_MANAGERS, "make", "just", "mise", "task", "rake")
        self.name = self._operands[0].lower() if is_task else self.needles[0]
        """The one word by which a configuration file would name it."""

    def may_be_in(self, lowered: str) -> bool:
        return self.key in lowered and all(map(lowered.__contains__, self.needles))

    def found_in(self, call: Call) -> Command | None:
        steps = (
            parse_script(call.script, call.powershell, call.is_cut).steps if self.may_be_in(call.script.lower()) else ()
        )
        return next((command for step in steps for command in step.commands if self.matches(command)), None)

    def matches(self, command: Command) -> bool:
        name, arguments = command.program, command.words[1:]
        if name != self._program and (self._program or name in READERS):
            return False
        if self._path and not f"/{command.words[0]}".endswith(f"/{self._path.lstrip('/')}"):
            return False
        if self._version and self._version not in command.words[0]:  # `python` stands for `python3`, not the reverse
            return False
        options = _options(arguments)
        if not self._options <= options or (options & _ONLY_SHOWS) - self._options:
            return False
        return set(self.command.environment) <= set(command.environment) and self._has_operands(name, arguments)

    def _has_operands(self, name: str, arguments: Words) -> bool:
        if not self._operands:
            return True
        operands = _operands(name, arguments)
        for word, may_be_a_value in operands:
            if word == self._operands[0]:
                rest = (later for later, _ in operands)
                return all(any(_is_or_ends_in(later, wanted) for later in rest) for wanted in self._operands[1:])
            if not may_be_a_value and self._program and name not in _ANY_OPERAND:
                return False
        return False


@lru_cache(maxsize=4096)
def pattern(text: str) -> Pattern:
    return Pattern(text)


def operands(command: Command) -> list[str]:
    """Without what may be an option's value."""
    return [word for word, may_be_a_value in _operands(command.program, command.words[1:]) if not may_be_a_value]


def _is_or_ends_in(word: str, wanted: str) -> bool:
    """`HEAD:main` names `main`."""
    return word in (wanted, f"HEAD:{wanted}", f"HEAD:refs/heads/{wanted}")


def _operands(name: str, arguments: Words) -> Iterator[tuple[str, bool]]:
    """Each word that is no option, and whether the option before it may have taken it as its value."""
    first = name in PACKAGE_MANAGERS or name == "mise"
    for word, before in zip(arguments, ("", *arguments), strict=False):
        if word.startswith(("-", "+")) or (before in _TAKES_TEXT and (name, before) != ("python", "-m")):
            continue
        may_be_a_value = before in _TAKES_A_VALUE
        if first and not may_be_a_value:
            first = False
            if word in ("run", "run-script") and word != arguments[-1]:  # `npm run test` is `npm test`
                continue
            word = _SAME_TASK.get(word, word)
        yield word.removeprefix("./").rstrip("/") or ".", may_be_a_value


@lru_cache(maxsize=16384)
def _options(arguments: Words) -> frozenset[str]:
    """`-rf` is `-r` and `-f`, and so is `--recursive --force`."""
    found: set[str] = set()
    for word, before in zip(arguments, ("", *arguments), strict=False):
        if word.startswith("-") and before not in _TAKES_TEXT:
            parts = [f"-{letter}" for letter in word[1:]] if re.fullmatch(r"-[a-zA-Z]+", word) else [word]
            found.update(_SAME_OPTION.get(part, part) for part in (*parts, *word.split("=")[:-1][:1]))
    return frozenset(found)
