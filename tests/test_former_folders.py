"""Sessions that ran in a folder which no longer exists."""

import pytest

from tests.test_speakers import with_header
from tests.world import World

REMOTE = "git@h.org:team/store.git"


@pytest.fixture
def repo(world):
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "start")
    world.git("remote", "add", "origin", REMOTE)
    world.claude().user("here")
    return world


def head(repo):
    return repo.git("rev-parse", "HEAD").stdout.decode().strip()


@pytest.mark.parametrize("proof", ["repository_url", "commit_hash"])
def test_a_recorded_remote_or_commit_proves_the_folder(repo, tmp_path, proof):
    gone = tmp_path / "far/away"
    with_header(repo.codex(cwd=gone), git={proof: REMOTE if proof == "repository_url" else head(repo)}).user("codex")
    repo.claude(cwd=gone / "src").user("claude")
    assert repo.run().notices == []
    assert repo.turns() == ["here", "codex", "claude"]


def test_a_fork_and_a_living_clone_are_not_read(repo, tmp_path):
    fork = {"repository_url": "https://h.org/client/store", "commit_hash": head(repo)}
    with_header(repo.codex(cwd=tmp_path / "far/fork"), git=fork).user("fork")
    repo.git("init", str(tmp_path / "clone"))
    repo.git("-C", str(tmp_path / "clone"), "remote", "add", "origin", REMOTE)
    for folder in ("clone", "clone/deleted"):
        with_header(repo.codex(cwd=tmp_path / folder), git={"repository_url": REMOTE}).user("clone")
    (notice,) = repo.run().notices
    assert repo.turns() == ["here"]
    assert "Left out 1 transcript" in notice and "fork" in notice


def test_a_worktree_that_was_read_before_its_removal_stays_the_projects(repo, tmp_path):
    tree = tmp_path / "trees/search"
    repo.git("worktree", "add", str(tree))
    repo.claude(cwd=tree).user("early")
    repo.run()
    repo.claude(cwd=tree).user("late")
    repo.git("worktree", "remove", str(tree))
    repo.run()
    assert repo.turns() == ["here", "early", "late"]


def test_a_renamed_project_keeps_its_unread_sessions(repo, tmp_path):
    repo.run()
    repo.claude(cwd=repo.root / "docs").user("unread")
    moved = World(repo.root.rename(tmp_path / "bazaar"))
    moved.run()
    assert moved.turns() == ["here", "unread"]


def test_likely_sessions_are_counted_and_can_be_included(repo, tmp_path):
    repo.git("branch", "fix/totals")
    beside, on_branch = repo.root.with_name("old name"), tmp_path / "trees/quiet-river"
    repo.claude(cwd=beside).user("one")
    repo.claude(cwd=beside).user("two")
    repo.claude(cwd=on_branch).row("user", "three", gitBranch="fix/totals")
    repo.claude(cwd="/nowhere/blog").user("unrelated")
    (notice,) = repo.run().notices
    assert "Left out 3 transcripts" in notice and f"run --also '{beside}'" in notice and "blog" not in notice
    assert repo.run().notices == []
    assert f"{on_branch} (1)" in repo.cli("doctor").stdout
    repo.cli("run", "--also", str(beside))
    repo.reopen()
    assert repo.turns() == ["here", "one", "two"]
