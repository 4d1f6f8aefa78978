"""Finds a lock, configuration or task file which shows that the project follows a rule."""

import os
import re
from pathlib import Path

from pipeline.text.lazy import regex

_TOOL_FILES = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json",),
    "uv": ("uv.lock",),
    "poetry": ("poetry.lock",),
    "ruff": ("ruff.toml", ".ruff.toml"),
    "biome": ("biome.json",),
    "prettier": (".prettierrc", ".prettierrc.json"),
    "vitest": ("vitest.config.ts", "vitest.config.js"),
}
_TASK = regex(r"\b(make|just|(?:npm|pnpm|yarn|bun) run) ([\w:.-]*\w)")
_TASK_FILES = {"make": ("Makefile", "^{}:"), "just": ("justfile", "^{}[ :]"), "run": ("package.json", r'"{}"\s*:')}
_LARGEST = 1 << 20


class Artifacts:
    def __init__(self, root: Path) -> None:
        self._texts = {name: _read(root / name) for name, _ in _TASK_FILES.values()}
        self._present = {
            tool: name for tool, names in _TOOL_FILES.items() for name in names if os.path.isfile(f"{root}/{name}")
        }

    def stamp(self) -> str:
        """Changes with anything that `depending_on` looks at."""
        return ascii([self._present, self._texts])

    def depending_on(self, rule: str) -> str:
        """The lock file, configuration or task file that commits the project to what the rule asks for, or ""."""
        # Imported here, since a run with nothing new needs only the stamp.
        from pipeline.text.stance import stance
        from pipeline.text.words import stem

        wanted = stance(rule).wanted
        for runner, task in _TASK.findall(rule):
            name, definition = _TASK_FILES[runner.split()[-1]]
            asked_for = stance(task).topic <= wanted
            if asked_for and re.search(definition.format(re.escape(task)), self._texts[name], re.MULTILINE):
                return name
        # A rule that merely mentions a tool does not rest on its lock file; one that chooses the tool does.
        chooses = len(wanted) <= 2
        return next((name for tool, name in self._present.items() if chooses and stem(tool) in wanted), "")


def _read(path: Path) -> str:
    readable = os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size <= _LARGEST
    return path.read_text(encoding="utf-8", errors="replace") if readable else ""
