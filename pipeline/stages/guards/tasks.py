"""What a command runs in turn, as far as the project's task files, scripts and git hooks show it. Nothing is run."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pipeline.stages.guards.commands import PACKAGE_MANAGERS, READERS, letter_runs, operands
from pipeline.stages.guards.script import parse_script
from pipeline.stages.guards.wrappers import Command, command_of, is_wrapper
from pipeline.text.shell import command_head

_SCRIPT = re.compile(r"(?<![\w/.])(?:\./|(?:scripts?|bin)/)[\w/-]+(?![\w/.-])")
_DEEPEST = 6
_LARGEST_FILE = 1 << 19
MAKEFILES = {"make": ("GNUmakefile", "Makefile", "makefile"), "just": ("justfile", "Justfile", ".justfile")}
_RECIPE = re.compile(r"^@?([^\s#:=][^#:\n]*)::?(?![=:])([^\n]*)\n?((?:[ \t]+[^\n]*\n?|#[^\n]*\n|\n)*)", re.MULTILINE)
_VARIABLE = re.compile(r"^(?:export +)?(\w+) *[:?]?= *(.*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")
_UMBRELLA = re.compile(r"(?:^|[^a-z])(?:checks?|ci|verify|validate|all|qa|quality|gate|pre-?(?:commit|push|flight))\b")
_BUILT_IN = re.compile("install|add|remove|update|upgrade|exec|dlx|x|ls|list|view|info|why|audit|outdated|init|use")
# Programs whose steps we do not follow, with the files that list those steps.
_CONFIGURED = {
    "pre-commit": (".pre-commit-config.yaml",),
    "prek": (".pre-commit-config.yaml",),
    "lefthook": ("lefthook.yml", "lefthook.yaml", ".lefthook.yml"),
    "hk": ("hk.pkl",),
    "lint-staged": (".lintstagedrc", ".lintstagedrc.json", "lint-staged.config.js", "package.json"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
}
_HOOK_MANAGERS = ("pre-commit", "lefthook", "hk")
_UNREAD = ("turbo", "nx", "gradle", "gradlew", "mvn", "mvnw")
_SOURCING = ("bash", "sh", "zsh", "source", ".")
_RUNNERS = frozenset({*MAKEFILES, *PACKAGE_MANAGERS, "mise", *_CONFIGURED, *_UNREAD})
_SIGNS = frozenset(letter_runs(name)[-1] for name in (*_RUNNERS, "commit", "push", ".sh", ".ps1"))


def may_run_more(lowered: str) -> bool:
    """True of every command line of which `inside` can say anything."""
    if not _SIGNS.isdisjoint(letter_runs(lowered)):
        return True
    return ("./" in lowered or "script" in lowered or "bin/" in lowered) and bool(_SCRIPT.search(lowered))


def may_be_a_task(command: Command) -> bool:
    if command.program == "git":
        return "commit" in command.words or "push" in command.words
    return command.program in _RUNNERS or command.program in _SOURCING or bool(_script_path(command, []))


class Inside(NamedTuple):
    commands: tuple[Command, ...] = ()
    """What it surely runs."""
    perhaps: str = ""
    """Text, in lower case, that names what it may run."""
    anything: bool = False
    """It is a task for checking everything, and we cannot read it."""


_NOTHING = Inside()


class Tasks:
    def __init__(self, root: str, main: str = "") -> None:
        """`main` is the checkout that holds `.git`, if `root` is a worktree."""
        self._root, self._main = root, main or root
        self.files: dict[str, str] = {}
        """Each file that was looked for, with its `stamp`."""
        self._read = cache(self._read_file)
        self._recipes = cache(self._read_recipes)
        self._hooks = cache(lambda hook: [own for own in self._git_hook(hook) if any(own)])
        self.inside, self.parts_of = cache(self._inside), cache(self._parts_of)

    def defines(self, command: Command) -> bool:
        """Whether it is a task or script of the project."""
        names = operands(command)
        if command.program in MAKEFILES:
            return bool(names) and names[0] in self._recipes(command.program, "")
        if command.program in PACKAGE_MANAGERS:
            return bool(names) and f'"{names[0]}"' in self._read("package.json")
        return os.path.isfile(os.path.join(self._root, command.words[0])) or bool(self.inside(command).commands)

    def _parts_of(self, task: Command) -> list[str]:
        """The programs, with their subcommands, that do a task's work."""
        doing = (own for own in self.inside(task).commands if not self.inside(own).commands and not is_wrapper(own))
        return [head for own in doing if re.fullmatch(r"[\w :.-]+", head := command_head(own.words))]

    def _inside(self, command: Command, folder: str = "", depth: int = 0) -> Inside:
        found = list(self._one_level(command, folder)) if depth < _DEEPEST else []
        if not found:
            return _NOTHING
        for own in [inner for part in found for inner in part.commands]:
            found.append(self.inside(own, folder, depth + 1))
        return Inside(
            tuple(dict.fromkeys(own for part in found for own in part.commands)),
            "\n".join(dict.fromkeys(part.perhaps for part in found if part.perhaps)),
            any(part.anything for part in found),
        )

    def _one_level(self, command: Command, folder: str) -> Iterator[Inside]:
        name, names = command.program, operands(command)
        if name == "git":
            if names[:1] in (["commit"], ["push"]) and "--no-verify" not in command.words:
                yield from self._hooks(f"pre-{names[0]}")
        elif name in MAKEFILES:
            for target in [word for word in names if "=" not in word] or [""]:
                yield self._recipe(name, target, _folder_of(command, folder))
        elif name in PACKAGE_MANAGERS:
            if names and not _BUILT_IN.fullmatch(names[0]):
                yield self._package_script(name, names, _folder_of(command, folder))
        elif name == "mise":
            if names and not _BUILT_IN.fullmatch(names[0]):
                yield self._mise_task(names[0])
        elif name in _CONFIGURED:
            text = "\n".join(self._read(own) for own in _CONFIGURED[name])
            yield Inside((), text.lower(), not text.strip() and (name != "task" or _unread(" ".join(names)).anything))
        elif name in _UNREAD:
            yield _unread(" ".join(command.words))
        elif path := _script_path(command, names):
            text = self._read(os.path.join(folder, path))
            yield _commands_of(text, path) if text else _unread(os.path.basename(path))

    def _git_hook(self, hook: str) -> Iterator[Inside]:
        """A hook that is in the project but not installed here may have been installed where the session ran."""
        chosen = re.search(r"(?im)^\s*hooksPath\s*=\s*(.+?)(?:/_)?/?\s*$", self._read(f"{self._main}/.git/config"))
        installed = f"{chosen[1]}/{hook}" if chosen else f"{self._main}/.git/hooks/{hook}"
        yield _commands_of(self._read(installed), "")
        for folder in (".husky", ".githooks", ".hooks", "scripts/hooks", "scripts/git-hooks"):
            own = _commands_of(self._read(f"{folder}/{hook}"), "")
            deeper = [self.inside(command, "", _DEEPEST - 3) for command in own.commands if command.program != "git"]
            said = [" ".join(command.words) for part in (own, *deeper) for command in part.commands]
            yield Inside((), "\n".join([*said, *(part.perhaps for part in (own, *deeper))]).lower().strip())
        if hook == "pre-commit":
            yield Inside((), "".join(self._read(own) for name in _HOOK_MANAGERS for own in _CONFIGURED[name]).lower())

    def _recipe(self, runner: str, target: str, folder: str) -> Inside:
        recipes = self._recipes(runner, folder) or self._recipes(runner, "")
        body = recipes.get(target or next(iter(recipes), ""), "")
        return _commands_of(body, target) if body.strip() else _unread(target or "all")

    def _read_recipes(self, runner: str, folder: str) -> dict[str, str]:
        """Each target's script, which starts with the targets that it depends on."""
        text = next(filter(None, (self._read(os.path.join(folder, own)) for own in MAKEFILES[runner])), "")
        text = text.replace("\\\n", " ")
        values = {name: value.strip("\"'") for name, value in _VARIABLE.findall(text)} | {"MAKE": "make"}
        for _ in range(2):
            text = _REFERENCE.sub(lambda found: values.get(found[1] or found[2], found[0])[:200], text)
        recipes: dict[str, str] = {}
        for heads, needed, body in _RECIPE.findall(text):
            needed, _, inline = needed.partition("#")[0].partition(";")
            lines = [f"{runner} {name}" for name in re.findall(r"[\w./:-]+", needed)]
            lines += [line.strip().lstrip("@-+").replace("$$", "$") for line in (inline, *body.splitlines())]
            for head in heads.split()[: 1 if runner == "just" else None]:
                if not head.startswith("."):
                    recipes[head] = "\n".join([recipes.get(head, ""), *lines])
        return recipes

    def _package_script(self, runner: str, names: list[str], folder: str) -> Inside:
        for place in (folder, ""):
            try:
                scripts = json.loads(self._read(os.path.join(place, "package.json")))["scripts"]
                if scripts[names[0]]:
                    return _commands_of(
                        "\n".join(scripts.get(f"{when}{names[0]}", "") for when in ("pre", "", "post")), ""
                    )
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                continue
        # All but npm also run a program that a package installed.
        return _unread(names[0])._replace(commands=() if runner == "npm" else (command_of(tuple(names), (), True),))

    def _mise_task(self, name: str) -> Inside:
        for file in ("mise.toml", ".mise.toml"):
            try:
                task = tomllib.loads(self._read(file))["tasks"][name]
                fields = task if isinstance(task, dict) else {"run": task}
                lines = [*(f"mise run {own}" for own in _listed(fields.get("depends"))), *_listed(fields.get("run"))]
            except (ValueError, LookupError, TypeError):
                continue
            return _commands_of("\n".join(lines), name)
        text = self._read(f"mise-tasks/{name.replace(':', '/')}")
        return _commands_of(text, name) if text else _unread(name)

    def _read_file(self, name: str) -> str:
        path = os.path.join(self._root, name)
        self.files[path] = stamp(path)
        try:
            if not os.path.isfile(path):  # a link in a clone can lead to a pipe
                return ""
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(_LARGEST_FILE)
        except (OSError, ValueError):
            return ""


def stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"


def _commands_of(script: str, name: str) -> Inside:
    parsed = parse_script(script) if script.strip() else None
    if parsed is None or not parsed.whole:
        return Inside((), script.lower())
    commands = tuple(command for step in parsed.steps for command in step.commands if command.program not in READERS)
    # A program that a variable names, or one such as `run-s lint test`, runs what its words say.
    indirect = [own for own in commands if re.match(r"\$|run-[sp]$|npm-run-all|concurrently", own.words[0])]
    hidden = any(own.words[0].startswith("$") for own in indirect) and _unread(name).anything
    return Inside(commands, "\n".join(" ".join(own.words) for own in indirect).lower(), hidden)


def _unread(name: str) -> Inside:
    return Inside((), name.lower(), bool(_UMBRELLA.search(name.lower())))


def _listed(value: object) -> list[str]:
    return [str(own) for own in value] if isinstance(value, list) else [str(value)] if value else []


def _folder_of(command: Command, folder: str) -> str:
    pairs = zip(command.words, command.words[1:], strict=False)
    return next(
        (os.path.join(folder, value) for option, value in pairs if option in ("-C", "--prefix", "--dir")), folder
    )


def _script_path(command: Command, names: list[str]) -> str:
    path = names[0] if command.program in _SOURCING and names else command.words[0]
    is_own = path.endswith((".sh", ".ps1")) or _SCRIPT.fullmatch(path)
    return path if is_own and not os.path.isabs(path) else ""
