"""The project's own files: not its dependencies, its build output or the repositories nested in it."""

import os
import re
from collections import defaultdict
from pathlib import Path

from pipeline.agents.registry import AGENTS
from pipeline.git import ignored_folders
from pipeline.instructions.loading import INSTRUCTION_NAMES, RULES_FOLDERS
from pipeline.text.lazy import regex

_AGENTS_OWN = {name.partition("/")[0] for name in (*INSTRUCTION_NAMES, *RULES_FOLDERS) if "/" in name}
_PROJECT_FOLDERS = {agent.project_folder for agent in AGENTS.values()}
_BUILT = regex(r"\.git|\.insight-forge|\.?venv|node_modules|__pycache__|dist|out|target|coverage|tmp")
# A folder whose name has one of these words holds test data, text to be copied elsewhere, or other people's code.
_SAMPLES = regex(
    r"(?<![a-z])(?:fixtures?|test[-_]?(?:data|cases|projects?|repos?)|snapshots|golden|mocks|templates?|scaffolds?"
    r"|skeletons?|boilerplates?|starters?|examples?|samples?|vendor(?:ed)?|(?:third|3rd)[-_]?party)(?![a-z])"
    r"|^(?:externals?|extern|deps|pods|site-packages|_?archived?)$|\{\{",
    re.IGNORECASE,
)


class FileTree:
    def __init__(self, root: Path) -> None:
        self.root = root
        ignored = ignored_folders(root)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for folder, folders, files in os.walk(root):
            prefix = "" if folder == str(root) else Path(folder).relative_to(root).as_posix() + "/"
            for name in folders + files:
                self._by_name[name.lower()].append(prefix + name)
            folders[:] = sorted(
                name
                for name in folders
                if name in _AGENTS_OWN
                or not (_BUILT.fullmatch(name) or prefix + name in ignored or os.path.lexists(f"{folder}/{name}/.git"))
            )

    def named(self, *names: str) -> list[str]:
        """The paths, from the root, of the files and folders with one of these names."""
        found = {path for name in names for path in self._by_name.get(name.lower(), ())}
        return sorted(path for path in found if path.rpartition("/")[2] in names)

    def paths(self) -> list[str]:
        return [path for own in self._by_name.values() for path in own]

    def ending_in_any_case(self, path: str) -> list[str]:
        known = self._by_name.get(path.rpartition("/")[2].lower(), ())
        return [own for own in known if f"/{own}".lower().endswith(f"/{path}".lower())]

    def has_ending(self, path: str) -> bool:
        return any(known.endswith(path) for known in self.ending_in_any_case(path))

    def is_foreign(self, path: str) -> bool:
        """The file is a fixture, a template, vendored code, part of a skill, or in another tool's hidden folder."""
        folders = path.split("/")[:-1]
        at = next((at for at, name in enumerate(folders) if name in _AGENTS_OWN), None)
        if at is not None and (
            "/".join(folders[at:]) in _PROJECT_FOLDERS
            or "/".join(folders[at : at + 2]) in RULES_FOLDERS
            or path.split("/", at)[-1] in INSTRUCTION_NAMES
        ):
            folders = folders[:at]
        skills = (self.root.joinpath(*folders[: depth + 1], "SKILL.md") for depth in range(len(folders)))
        return any(name.startswith(".") or _SAMPLES.search(name) for name in folders) or any(
            map(os.path.isfile, skills)
        )


def is_built(path: str) -> bool:
    """It lies where build output or installed packages usually do, so that a fresh checkout lacks it."""
    return any(map(_BUILT.fullmatch, path.split("/"))) or path.startswith("build/")
