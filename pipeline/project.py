"""Which folders make up a project. Git's own files are read directly, so no repository can make us run anything."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import ForgeError

FORGE_FOLDER = ".insight-forge"


@dataclass(frozen=True)
class Project:
    root: Path
    """The checkout in use; its instruction files receive the rules."""
    main: Path
    """The main checkout, which is `root` unless that is a linked worktree."""
    forge: Path

    @classmethod
    def locate(cls, folder: Path | None = None, forge: Path | None = None) -> "Project":
        start = real_path(folder or Path.cwd())
        if FORGE_FOLDER in start.parts and not folder:
            start = Path(*start.parts[: start.parts.index(FORGE_FOLDER)])
        if not start.is_dir():
            raise ForgeError(f"{start} is not a folder. Give --project the folder of a project.")
        root = start if folder else enclosing_checkout(start) or start
        main = main_checkout(root)
        if forge is None and (main / FORGE_FOLDER).is_symlink():
            raise ForgeError(f"{main / FORGE_FOLDER} is a symbolic link. Remove it, or name its target in --forge-dir.")
        place = real_path(forge or main / FORGE_FOLDER)
        for path in map(str, (root, place)):
            if path.encode(errors="replace").decode() != path:
                raise ForgeError(f"The name of {path} is not UTF-8. Rename the folder.")
        if forge and _has_another_use(place):
            raise ForgeError(f"{place} holds other files. Give --forge-dir a folder of its own.")
        return cls(root, main, place)

    def owns(self, cwd: str) -> bool:
        """Whether a session started in `cwd` belongs here: subfolders and worktrees do, nested repositories do not."""
        if not os.path.isabs(cwd) or "\0" in cwd:
            return False
        folder = Path(os.path.realpath(cwd))
        checkout = enclosing_checkout(folder)
        if checkout and main_checkout(checkout) == self.main:
            return True
        if folder.is_relative_to(self.main):
            return checkout is None or not checkout.is_relative_to(self.main)
        return any(folder.is_relative_to(worktree) for worktree in self._listed_worktrees())

    def remote(self) -> str:
        """The `origin` remote in normal form, or ""."""
        config = _read(self.main / ".git" / "config")
        found = re.search(r'^\[remote "origin"\][^\[]*?^\s*url\s*=\s*(\S+)', config, re.MULTILINE)
        return normal_remote(found[1]) if found else ""

    def _listed_worktrees(self) -> list[Path]:
        """Worktrees that git still lists, even if their folder is gone."""
        links = (self.main / ".git" / "worktrees").glob("*/gitdir")
        return [(link.parent / target).resolve().parent for link in links if (target := _read(link).strip())]


def real_path(path: Path) -> Path:
    """Unlike the methods of `Path`, it does not raise for an unknown `~user` or a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def _has_another_use(folder: Path) -> bool:
    """We hide the knowledge base's folder from git, and `forget` deletes parts of it."""
    names = set(os.listdir(folder)) if folder.is_dir() else set()
    return bool(names - {".gitignore", ".DS_Store"}) and names.isdisjoint({".lock", "trace", "logic", "rules.yaml"})


def normal_remote(url: str) -> str:
    """`host/owner/name`: no credentials, and the same for the ssh and https forms."""
    address = re.sub(r"^(?:\w[\w+]*://)?(?:.*@)?", "", url.strip()).split("?")[0]
    address = re.sub(r":(?:\d+/)?/?", "/", address, count=1)
    return address.rstrip("/").removesuffix(".git").lower()


def enclosing_checkout(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if _is_checkout(parent)), None)


def _is_checkout(folder: Path) -> bool:
    # An empty `.git` is only a placeholder, such as a sandbox leaves.
    return os.path.exists(folder / ".git" / "HEAD") or _read(folder / ".git").startswith("gitdir:")


def git_folder(checkout: Path) -> Path:
    """The checkout's `.git`, or the folder that it names if it is a file, as in a worktree or submodule."""
    link = _read(checkout / ".git")
    return checkout / link.removeprefix("gitdir:").strip() if link.startswith("gitdir:") else checkout / ".git"


def main_checkout(checkout: Path) -> Path:
    git_dir = git_folder(checkout)
    if git_dir == checkout / ".git":
        return checkout
    common = _read(git_dir / "commondir").strip()
    if not common:  # a submodule is a project of its own
        return checkout
    shared = (git_dir / common).resolve()
    if git_dir.resolve().parent != shared / "worktrees":  # an unpacked archive can name any folder
        return checkout
    return shared.parent if shared.name == ".git" else shared


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").replace("\0", "") if path.is_file() else ""
    except OSError:
        return ""
