"""Decides whether a session belongs to the project, also when the folder that it ran in is gone."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.project import Project, enclosing_checkout, real_path
from pipeline.store.base import KnowledgeBase

Membership = Literal["own", "likely", "other"]

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_COMMON_BRANCHES = frozenset({"", "HEAD", "main", "master", "dev", "develop", "trunk"})


class Launch(NamedTuple):
    """Where a session was started. Only Codex records the remote and commit."""

    cwd: str
    remote: str
    commit: str
    branch: str


def memberships(
    base: KnowledgeBase, launches: set[Launch], *, fuzzy: bool, also: tuple[Path, ...]
) -> dict[Launch, Membership]:
    project, named = base.project, [real_path(folder) for folder in also]

    @cache
    def is_own(cwd: str) -> bool:
        if project.owns(cwd) or (fuzzy and project.main.is_relative_to(cwd)):
            return True
        return any(real_path(Path(cwd)).is_relative_to(folder) for folder in named)

    result: dict[Launch, Membership] = dict.fromkeys(launches, "other")
    placed = [launch for launch in launches if os.path.isabs(launch.cwd) and "\0" not in launch.cwd]
    result.update({launch: "own" for launch in placed if is_own(launch.cwd)})
    is_gone = cache(_is_gone)
    if gone := [launch for launch in placed if result[launch] == "other" and is_gone(launch.cwd, launch.remote)]:
        result.update(_of_gone_folders(base, gone))
    return result


def _is_gone(cwd: str, remote: str) -> bool:
    """Whether no other project stands where the session ran. A removed worktree can leave ignored files behind."""
    exists = os.path.exists(cwd)
    if exists and not remote:
        return False
    checkout = enclosing_checkout(Path(cwd))
    return checkout is None or not (exists or Project(checkout, checkout, checkout).remote() == remote)


def _of_gone_folders(base: KnowledgeBase, launches: list[Launch]) -> dict[Launch, Membership]:
    project = base.project
    remote = project.remote()
    # A fork or a copy of a template shares commits, so under another remote a commit is only a hint.
    foreign = {launch for launch in launches if remote and launch.remote not in ("", remote)}
    held = _held_by_git(project, launches)
    proven = {
        launch
        for launch in launches
        if launch not in foreign and ((remote and launch.remote == remote) or launch.commit in held)
    }
    # One session's proof serves those beside it that record nothing, as Claude Code's do.
    folders = {launch.cwd for launch in proven} | {read.source.cwd for read in base.ledger.progress().values()}
    folders -= {launch.cwd for launch in foreign}
    former = base.identity.former_folders  # who had these, and when, is for the identity to say

    def membership(launch: Launch) -> Membership:
        if launch in proven:
            return "own"
        if launch in foreign:
            return "likely" if launch.commit in held else "other"
        folder = Path(launch.cwd)
        if any(map(folder.is_relative_to, former)):
            return "likely"
        missing = [step for step in (folder, *folder.parents) if not os.path.exists(step)]
        if any(str(step) in folders for step in missing):
            return "own"
        hinted = f"refs/heads/{launch.branch}" in held or any(_resembles(step, project.main) for step in missing)
        return "likely" if hinted else "other"

    return {launch: membership(launch) for launch in launches}


def _resembles(gone: Path, project: Path) -> bool:
    """A folder is renamed where it stands, and is moved or given a worktree under its name."""
    return gone.parent == project.parent or bool(re.match(rf"{re.escape(project.name)}(?:$|[-_.])", gone.name))


def _held_by_git(project: Project, launches: list[Launch]) -> set[str]:
    """Those of the sessions' commits and uncommon branches that the repository has."""
    names = {launch.commit for launch in launches if _COMMIT.fullmatch(launch.commit)}
    branches = {launch.branch for launch in launches} - _COMMON_BRANCHES
    names |= {f"refs/heads/{branch}" for branch in branches if re.fullmatch(r"[\w./-]+", branch)}
    if not names or enclosing_checkout(project.root) != project.root:
        return set()
    from pipeline.git import git

    asked = sorted(names)
    answer = git(project.root, "cat-file", "--batch-check=%(objecttype)", stdin="\n".join(asked) + "\n") or ""
    return {name for name, kind in zip(asked, answer.splitlines(), strict=False) if kind == "commit"}
