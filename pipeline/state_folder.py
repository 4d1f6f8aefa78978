"""Where hooks keep their files. Not `places.data_home`: importing platformdirs takes longer than a whole hook may."""

import os
import zlib

TOKEN_FILE = "insight-forge-id"
BY_INODE = "inode-"


def state_folder(name: str) -> str:
    if own := os.environ.get("INSIGHT_FORGE_HOME"):
        return os.path.join(own, name)
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "insight-forge", name)


def file_name(key: str) -> str:
    name = key.encode(errors="replace")
    return f"{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}"


def project_key(root: str) -> str:
    """A file name for the project that stays the same when it moves, and that a hook can work out in a few stats.

    It comes from the repository's token (`store/repository.py`) and the place in the repository, else from the inode.
    """
    top, git_dir = repository_around(root)
    token = os.path.join(git_dir, TOKEN_FILE)
    if git_dir and os.path.isfile(token) and not os.path.islink(token):
        with open(token, "rb") as file:
            return file_name(f"{file.read(64).strip().hex()} {os.path.normcase(root[len(top) :])}")
    return f"{BY_INODE}{os.stat(root).st_ino}" if os.path.isdir(root) else ""


def guards_file(main: str) -> str:
    """The list of the guards that are enforced in a project."""
    return os.path.join(state_folder("guards"), project_key(main))


def repository_around(folder: str) -> tuple[str, str]:
    """Its top folder and git's own, or nothing. Links are not followed: an archive can point at any repository."""
    if os.path.isdir(os.path.join(folder, "worktrees")) and os.path.isfile(os.path.join(folder, "HEAD")):  # bare
        return folder, folder
    while folder:
        git_dir = os.path.join(folder, ".git")
        if os.path.isfile(os.path.join(git_dir, "HEAD")) and not os.path.islink(git_dir):
            return folder, git_dir
        folder = parent if (parent := os.path.dirname(folder)) != folder else ""
    return "", ""
