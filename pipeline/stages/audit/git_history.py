"""What git's history says about files that the project no longer has."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from pipeline.git import git

_MOST_VERSIONS = 10
_MOST_RENAMES = 10


class GitHistory:
    """Paths are from the project's root. Git is asked only when something is missing."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._renames: dict[str, dict[str, str]] = {}

    @cached_property
    def is_complete(self) -> bool:
        """There are commits, and the clone is not shallow."""
        return (git(self._root, "rev-parse", "--is-shallow-repository", "HEAD") or "").startswith("false")

    def had(self, path: str) -> bool:
        return path in self._deleted or self._tracked.get(path) == "H"

    def left_out_of_checkout(self, path: str) -> bool:
        """A sparse checkout lacks files that the project has."""
        return self._tracked.get(path) == "S"

    def renamed_to(self, path: str) -> str:
        """The last name that a file was given; empty if it was not renamed."""
        latest = ""
        for _ in range(_MOST_RENAMES):
            commit = self._deleted.get(path)
            if not commit or path in self._tracked or path not in self._renamed_in(commit):
                break
            latest = path = self._renamed_in(commit)[path]
        return latest

    def versions_with(self, word: str, names: tuple[str, ...]) -> Iterator[str]:
        """The texts of files with these names, around the latest commits that changed a line with the word."""
        files = [f":(glob)**/{name}" for name in names]
        for commit, path in self._changes(f"-G{word}", f"-n{_MOST_VERSIONS}", "--", *files):
            for version in (f"{commit}^", commit):
                yield git(self._root, "cat-file", "blob", f"{version}:./{path}") or ""

    @cached_property
    def _deleted(self) -> dict[str, str]:
        """Each deleted file and the folders above it, with the latest commit that deleted it."""
        changes = reversed(list(self._changes("--diff-filter=D")))
        return {own: commit for commit, path in changes for own in _with_folders(path)}

    @cached_property
    def _tracked(self) -> dict[str, str]:
        """Git's tag for each file in the index and the folders above it. What was only staged is not history."""
        committed = set((git(self._root, "ls-tree", "-rz", "--name-only", "HEAD") or "").split("\0"))
        entries = (git(self._root, "ls-files", "-tz") or "").split("\0")
        tags = dict.fromkeys(committed, "H") | {entry[2:]: entry[:1] for entry in entries if entry[2:] in committed}
        return {own: tag for path, tag in tags.items() for own in _with_folders(path)}

    def _changes(self, *options: str) -> Iterator[tuple[str, str]]:
        """Commits with the paths that they changed, latest first."""
        listed = git(self._root, "log", "--format=%x01%H", "-z", "--name-only", "--no-renames", "--relative", *options)
        for entry in (listed or "").split("\x01")[1:]:
            commit, *paths = entry.split("\0")
            yield from ((commit, path.removeprefix("\n")) for path in paths if path)

    def _renamed_in(self, commit: str) -> dict[str, str]:
        if commit not in self._renames:
            options = ("--format=", "-z", "--name-status", "-M", "--diff-filter=R", "--relative", f"{commit}^!")
            fields = (git(self._root, "log", *options) or "").split("\0")
            self._renames[commit] = dict(zip(fields[1::3], fields[2::3], strict=False))
        return self._renames[commit]


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
