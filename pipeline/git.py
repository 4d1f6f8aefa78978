"""The one way to run git. It only reads, and a repository's own settings cannot make it start a program."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_SECONDS = 10
_SETTINGS = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "log.showSignature=false", "core.quotePath=false")
# What may be run, with the options that make it safe. `status` and `diff` are not: they run a repository's filters.
_COMMANDS: dict[str, tuple[str, ...]] = {
    "blame": ("--no-textconv", "HEAD"),  # blaming the working file would run its filter
    "cat-file": (),
    "check-ignore": (),
    "config": ("--null",),
    "log": ("--no-textconv", "--no-ext-diff", "--format=%H"),  # a configured format could ask for gpg
    "ls-files": (),
    "ls-tree": (),
    "rev-list": (),
    "rev-parse": (),
}
_RUNS_FILTERS = {"cat-file": ("--filters", "--textconv"), "ls-files": ("-m", "--modified")}
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}


def git(folder: Path, command: str, *arguments: str, stdin: str = "", options: tuple[str, ...] = ()) -> str | None:
    """What the command prints in `folder`. None if git is missing, too slow or fails, as outside a repository."""
    if command not in _COMMANDS or set(arguments).intersection(_RUNS_FILTERS.get(command, ())):
        raise ValueError(f"`git {command}` could run a program that the repository names")
    program = shutil.which("git")
    if program is None or not os.path.isabs(program):
        return None
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    # Inside a git hook, variables such as GIT_DIR point at the hook's repository and not at `folder`.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG")}
    try:
        done = subprocess.run(
            [program, *settings, *options, command, *_COMMANDS[command], *arguments],
            cwd=folder,
            env=inherited | _ENVIRONMENT,
            input=stdin.encode("utf-8", "surrogateescape"),
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    # Status 1 means that nothing matched.
    return done.stdout.decode("utf-8", "surrogateescape") if done.returncode in (0, 1) else None


def ignored_paths(root: Path, paths: Iterable[str], *, even_without_repository: bool = False) -> set[str]:
    """Those of the paths, from `root`, that git would not add. They need not exist; end a folder's with a slash."""
    asked = [f"./{path}" for path in paths]
    if not asked or not (even_without_repository or in_repository(root)):
        return set()
    with _as_repository(root) as options:
        return {path.removeprefix("./") for path in _check_ignore(root, asked, options)}


def ignored_folders(root: Path) -> set[str]:
    """The existing folders that git ignores, or would if `root` were a repository."""
    with _as_repository(root) as options:
        listed = git(root, "ls-files", "-zoi", "--exclude-standard", "--directory", options=options) or ""
        # That also lists a folder which merely holds nothing but ignored files.
        folders = [f"./{path[:-1]}" for path in listed.split("\0") if path.endswith("/")]
        return {path.removeprefix("./") for path in _check_ignore(root, folders, options)}


def is_ignored(root: Path, path: str) -> bool:
    """False for a tracked file, whatever `.gitignore` says, and outside a repository."""
    return bool(ignored_paths(root, [path]))


def in_repository(folder: Path) -> bool:
    return git(folder, "rev-parse", "--is-inside-work-tree") == "true\n"


def _check_ignore(root: Path, paths: list[str], options: tuple[str, ...]) -> list[str]:
    answer = git(root, "check-ignore", "-z", "--stdin", stdin="\0".join(paths), options=options) if paths else ""
    if answer is not None or len(paths) == 1:
        return [path for path in (answer or "").split("\0") if path]
    # Git refuses them all if one lies beyond a link, in a submodule or outside.
    return _check_ignore(root, paths[::2], options) + _check_ignore(root, paths[1::2], options)


@contextmanager
def _as_repository(root: Path) -> Iterator[tuple[str, ...]]:
    """Options under which git reads the `.gitignore` files in `root`, even if it is no repository."""
    if in_repository(root):
        yield ()
        return
    with TemporaryDirectory() as empty:
        Path(empty, "objects").mkdir()
        Path(empty, "refs").mkdir()
        Path(empty, "HEAD").write_text("ref: refs/heads/main\n", encoding="utf-8")
        yield f"--git-dir={empty}", f"--work-tree={root}"
