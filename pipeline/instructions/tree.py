"""The project's own files: not its dependencies, its build output or the repositories nested in it."""

import fnmatch
import os
import re
from collections import defaultdict
from pathlib import Path

_NOT_SOURCE = frozenset(
    {
        ".git",
        ".insight-forge",
        ".venv",
        "venv",
        "node_modules",
        "__pycache__",
        "dist",
        "out",
        "target",
        "coverage",
        "tmp",
    }
)


class FileTree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._ignored = _ignore_pattern(root)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for folder, folders, files in os.walk(root):
            prefix = "" if folder == str(root) else Path(folder).relative_to(root).as_posix() + "/"
            for name in folders + files:
                self._by_name[name].append(prefix + name)
            folders[:] = sorted(
                name
                for name in folders
                if name == ".claude"
                or not (self.is_disposable(prefix + name) or os.path.lexists(f"{folder}/{name}/.git"))
            )

    def named(self, *names: str) -> list[str]:
        """The paths, from the root, of the files and folders with one of these names."""
        return sorted(path for name in names for path in self._by_name.get(name, ()))

    def has_ending(self, path: str) -> bool:
        return any(f"/{known}".endswith(f"/{path}") for known in self.named(path.rpartition("/")[2]))

    def is_disposable(self, path: str) -> bool:
        """Built, installed or ignored by git, so that a fresh checkout lacks it."""
        parts = path.split("/")
        starts = ("/" + "/".join(parts[:count]) for count in range(1, len(parts) + 1))
        return bool(_NOT_SOURCE.intersection(parts)) or any(map(self._ignored.match, starts))


def _ignore_pattern(root: Path) -> re.Pattern[str]:
    """The root's `.gitignore`, for paths that start with a slash. A pattern with exceptions is left out."""
    path = root / ".gitignore"
    lines = path.read_text("utf-8-sig", "replace").split("\n") if path.is_file() else []
    globs = [line.strip().rstrip("/").removesuffix("/**") for line in lines]
    exceptions = [glob[1:].lstrip("/") for glob in globs if glob.startswith("!")]
    kept = [
        glob
        for glob in globs
        if glob and glob[0] not in "#!" and not (glob.endswith("*") and fnmatch.filter(exceptions, glob.lstrip("/")))
    ]
    anchored = (glob if glob.startswith("/") else "*/" + glob.removeprefix("**/") for glob in kept)
    return re.compile("|".join(map(fnmatch.translate, anchored)) or "(?!)")
