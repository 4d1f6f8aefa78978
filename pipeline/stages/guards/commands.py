"""Whether a command is one that a guard names: the program, and the guard's words after it in order."""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_lowercase

from pipeline.stages.guards.script import parse_script
from pipeline.stages.guards.wrappers import Command, command_of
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
_MAY_ONLY_SHOW = re.compile("|".join(sorted(_ONLY_SHOWS)))
_SAME_OPTION = {"--force": "-f", "--all": "-A", "--recursive": "-r", "-R": "-r"}
_VERSIONED = re.compile(r"(?:python|pip)([\d.]+)")
_LETTERS = bytes(code if chr(code) in ascii_lowercase else ord(" ") for code in range(256))
_SAME_TASK = {"i": "install", "t": "test"}


class Pattern:
    def __init__(self, text: str) -> None:
        self.text, steps = text, parse_script(text).steps
        self.command = steps[0].commands[0] if steps else command_of(tuple(text.split()))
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
        self._rarest_first = self.needles[::-1]
        self.words = frozenset(letter_runs(" ".join(self.needles)))
        """These are among the `letter_runs` of any such line."""
        letter = max((own[1].lower() for own in self._options if re.fullmatch(r"-\w", own)), default="")
        self._letter = re.compile(rf"-(?<!\w-)[a-z]*{letter}") if letter else None
        is_task = self._operands and self._program in (*PACKAGE_MANAGERS, "make", "just", "mise", "task", "rake")
        self.name = self._operands[0].lower() if is_task else self.needles[0]
        """The one word by which a configuration file would name it."""

    def may_be_in(self, lowered: str) -> bool:
        for needle in self._rarest_first:  # noqa: SIM110 (`all` takes twice as long)
            if needle not in lowered:
                return False
        return True

    def may_have_options(self, lowered: str) -> bool:
        """Most lines with `sed` have no `-i`, and need no parsing."""
        return not self._letter or bool(self._letter.search(lowered))

    def found_in(self, call: Call) -> Command | None:
        steps = (
            parse_script(call.script, call.powershell, call.is_cut).steps if self.may_be_in(call.script.lower()) else ()
        )
        return next((command for step in steps for command in step.commands if self.matches(command)), None)

    def matches(self, command: Command) -> bool:
        name = command.program
        if name != self._program and (self._program or name in READERS):
            return False
        arguments = command.words[1:]
        if self._path and not f"/{command.words[0]}".endswith(f"/{self._path.lstrip('/')}"):
            return False
        if self._version and self._version not in command.words[0]:  # `python` stands for `python3`, not the reverse
            return False
        if self.command.environment and not set(self.command.environment) <= set(command.environment):
            return False
        if not self._has_operands(name, arguments):
            return False
        if not self._options and not _MAY_ONLY_SHOW.search(" ".join(arguments)):
            return True
        options = _options(arguments)
        return self._options <= options and options & _ONLY_SHOWS <= self._options

    def _has_operands(self, name: str, arguments: Words) -> bool:
        if not self._operands:
            return True
        is_plain = self._program == "git" and arguments and arguments[0].isalpha()  # by far the most frequent
        if is_plain and (arguments[0] != self._operands[0] or len(self._operands) == 1):
            return arguments[0] == self._operands[0]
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


@lru_cache(maxsize=4096)
def patterns(texts: tuple[str, ...]) -> tuple[Pattern, ...]:
    return tuple(map(pattern, texts))


def letter_runs(lowered: str) -> list[bytes]:
    return lowered.encode(errors="replace").translate(_LETTERS).split()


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
            parts = [f"-{letter}" for letter in word[1:]] if word[1:].isalpha() and word.isascii() else [word]
            found.update(_SAME_OPTION.get(part, part) for part in (*parts, *word.split("=")[:-1][:1]))
    return frozenset(found)
