import subprocess

import pytest

from pipeline.git import git, ignored_paths, in_repository, is_ignored


def sh(root, *arguments):
    person = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *person, *arguments], cwd=root, check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "repository"
    (root / "web").mkdir(parents=True)
    (root / "kept.log").write_text("one\n")
    sh(root, "init")
    sh(root, "add", ".")
    sh(root, "commit", "-m", "Start")
    return root


def test_git_says_which_paths_it_ignores(repository):
    (repository / ".gitignore").write_bytes(b"\xef\xbb\xbf*.log\r\n!wanted.log\r\n")
    (repository / "web/.gitignore").write_text("made/\n")
    (repository / "linked").symlink_to("web")
    ignored = {"new.log", ":é b.log", "web/made/", "web/made/a.js"}
    others = {"kept.log", "wanted.log", "made/", "linked/a.js", "../outside.log"}
    assert ignored_paths(repository, sorted(ignored | others)) == ignored


def test_outside_a_repository_there_is_no_answer(tmp_path, repository, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(repository / ".git"))
    (tmp_path / ".gitignore").write_text("*\n")
    assert not in_repository(tmp_path)
    assert not is_ignored(tmp_path, "a")
    assert git(tmp_path, "log") is None


def test_a_repositorys_settings_start_no_program(repository, tmp_path):
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    (repository / ".gitattributes").write_text("* filter=own diff=own\n")
    (repository / "kept.log").write_text("two\n")
    for name in ("core.fsmonitor", "core.pager", "filter.own.clean", "diff.own.textconv", "diff.external"):
        sh(repository, "config", name, str(program))
    assert "one" in git(repository, "blame", "--", "kept.log")
    assert "+one" in git(repository, "log", "-p")
    assert git(repository, "ls-files") == "kept.log\n"
    assert not is_ignored(repository, "kept.log")
    for refused in (["status"], ["diff"], ["ls-files", "-m"]):
        with pytest.raises(ValueError, match="could run"):
            git(repository, *refused)
    assert not (tmp_path / "ran").exists()
