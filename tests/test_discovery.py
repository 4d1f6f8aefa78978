import os
from datetime import timedelta

import pytest

from pipeline import clock
from pipeline.agents.claude import CLAUDE
from pipeline.agents.codex import CODEX
from pipeline.project import Project, normal_remote
from tests.world import World


@pytest.fixture
def repo(world):
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "start")
    return world


def test_subfolders_and_worktrees_belong_but_nested_repositories_do_not(repo, tmp_path):
    repo.git("worktree", "add", str(tmp_path / "feature"))
    repo.git("init", "vendor/lib")
    repo.claude(cwd=repo.root / "My App/café 日本語").user("subfolder")
    repo.codex(cwd=tmp_path / "feature").user("worktree")
    repo.claude(cwd=repo.root / "vendor/lib").user("nested")
    repo.claude(cwd=tmp_path / "shop-two").user("neighbour")
    repo.claude(cwd=tmp_path).user("parent")
    repo.run()
    assert repo.turns() == ["subfolder", "worktree"]
    repo.run(fuzzy_cwd=True)
    assert repo.turns() == ["subfolder", "worktree", "parent"]


def test_worktrees_share_the_knowledge_base_and_outlive_their_removal(repo, tmp_path):
    repo.git("worktree", "add", str(tmp_path / "feature"))
    inside = World(tmp_path / "feature")
    inside.claude().user("said in the worktree")
    inside.run()
    assert inside.forge == repo.forge
    repo.git("worktree", "remove", str(tmp_path / "feature"))
    repo.run()
    assert repo.turns() == ["said in the worktree"]


def test_a_removed_codex_worktree_is_known_by_its_remote(repo):
    repo.git("remote", "add", "origin", "git@example.com:team/shop.git")
    for url, text in (("https://me:hunter2@example.com/team/shop", "ours"), ("https://example.com/x/shop", "theirs")):
        session = repo.codex(cwd=CODEX.home() / "worktrees/ab12/shop").user(text)
        header = f'"git": {{"repository_url": "{url}"}}, "source"'
        session.path.write_text(session.path.read_text().replace('"source"', header, 1))
    repo.run()
    assert repo.turns() == ["ours"]
    assert b"hunter2" not in repo.stored_bytes()


def test_remote_forms_agree():
    forms = ["git@h.org:A/b.git", "ssh://git@h.org:22/a/b", "https://u:p@ss@h.org/a/b.git/", "https://h.org/a/b"]
    assert set(map(normal_remote, forms)) == {"h.org/a/b"}


def test_two_projects_with_one_encoded_folder_name_stay_apart(tmp_path):
    dotted, dashed = World(tmp_path / "a.b"), World(tmp_path / "a-b")
    assert dotted.claude().user("dotted").path.parent == dashed.claude().user("dashed").path.parent
    dotted.run()
    assert dotted.turns() == ["dotted"]


def test_the_default_project_is_the_enclosing_git_root(repo, monkeypatch):
    monkeypatch.chdir(repo.write("src/deep/x", "").parent)
    assert Project.locate().root == repo.root


def test_an_empty_git_folder_makes_no_project(world, tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(world.root)
    assert Project.locate().root == world.root


def test_nothing_found_says_where_we_looked_and_leaves_no_folder(world):
    (notice,) = world.run().notices
    assert os.environ["CLAUDE_CONFIG_DIR"] in notice and os.environ["CODEX_HOME"] in notice and "--from" in notice
    assert not world.forge.exists()


@pytest.mark.parametrize("flag", ["agent", "excluded", "since", "active_grace"])
def test_what_a_flag_skips_is_read_later(world, flag):
    skipped = world.codex(days_ago=9).user("skipped")
    world.claude(days_ago=1).user("read")
    for path in (skipped.path, *skipped.path.parents[5].rglob("*.jsonl")):
        os.utime(path, (clock.now().timestamp() - 5,) * 2)
    values = {"agent": "claude", "excluded": (skipped.session[:6],), "since": clock.now() - timedelta(days=3)}
    world.run(**{flag: values.get(flag, 60)})
    assert world.turns() == ["read"]
    world.run()
    assert world.turns() == ["skipped", "read"]


def test_an_unreadable_file_is_named_and_the_others_are_read(world, monkeypatch):
    locked = world.claude().user("locked").path
    world.claude().user("open")
    real = CLAUDE.reading.read_new

    def read_new(_, path, known):
        if path == str(locked):
            raise PermissionError(13, "Permission denied")
        return real(path, known)

    monkeypatch.setattr(type(CLAUDE.reading), "read_new", read_new)
    assert world.run().notices == [f"Could not read {locked}: Permission denied."]
    assert world.turns() == ["open"]


def test_windows_paths_in_transcripts(world):
    session = world.claude(cwd="C:\\Users\\Zoë\\my shop").user("fix the basket")
    session.tool("Edit", {"file_path": "C:\\Users\\Zoë\\my shop\\src\\basket.ts"}, "ok")
    world.run(folders=(session.path,))
    assert world.history().transcripts[0].events[1].detail == "src\\basket.ts"
