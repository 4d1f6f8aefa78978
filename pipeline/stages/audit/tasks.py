"""The make targets, just recipes and package scripts that a project has or had."""

import json
import re

from pipeline.instructions.loading import read_instructions
from pipeline.instructions.tree import FileTree
from pipeline.stages.audit.git_history import GitHistory
from pipeline.stages.guards.tasks import MAKEFILES

_LACKING = {"make": "is not a target of any Makefile", "just": "is not a recipe of any justfile"}
_RECIPE = re.compile(r"^(?:alias (\S+) *:=|@?([^\s#:=][^#:=\n]*):(?!=))", re.MULTILINE)
_JUST_RECIPE = re.compile(r"^(?:alias (\S+) *:=|@?([\w-]+)[^\n]*:(?!=))", re.MULTILINE)
_OPEN_ENDED = re.compile(r"^(?:[-s]?include|import|mod)\b|^(?:[\w-]*%[\w-]*|\$[({]\w+[)}]|\.DEFAULT) *:", re.MULTILINE)


class DefinedTasks:
    """Those of one runner, such as `make` or `npm run`."""

    def __init__(self, runner: str, tree: FileTree, history: GitHistory) -> None:
        self._runner, self._history = runner, history
        self._names = MAKEFILES.get(runner, ("package.json",))
        self.lacking = _LACKING.get(runner, "is not a script of any package.json")
        files = (read_instructions(tree.root / path) for path in tree.named(*self._names))
        self._texts = [file.text for file in files if file]
        self._each = [self._defined_in(text) for text in self._texts]
        self._generated = runner == "make" and bool(tree.named("CMakeLists.txt", "Makefile.am", "Makefile.in"))

    def is_gone(self, name: str) -> bool:
        if self._generated or any(own is None or name in own for own in self._each):
            return False
        # These also run the programs that packages install.
        if self._runner in ("bun run", "yarn run") and any(name in text for text in self._texts):
            return False
        return bool(self._texts) or self.existed(name)

    def existed(self, name: str) -> bool:
        return any(name in (self._defined_in(text) or ()) for text in self._history.versions_with(name, self._names))

    def respelled(self, name: str) -> str:
        """The one task that has the same words, as `test:unit` for `unit-test`."""
        same = {task for own in self._each for task in own or () if _words(task) == _words(name)}
        return same.pop() if len(same) == 1 else ""

    def _defined_in(self, text: str) -> set[str] | None:
        """None if they cannot all be known without running something."""
        text = text.removeprefix("\ufeff")
        if self._runner not in MAKEFILES:
            try:
                return set(json.loads(text).get("scripts", ()))
            except (ValueError, AttributeError, TypeError, RecursionError):
                return None
        heads = (_JUST_RECIPE if self._runner == "just" else _RECIPE).findall(text)
        return None if _OPEN_ENDED.search(text) else {name for head in heads for name in " ".join(head).split()}


def _words(name: str) -> list[str]:
    return sorted(re.split(r"[-_:]", name.lower()))
