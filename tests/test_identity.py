"""A project keeps its private folder when it moves, and nobody else gets it."""

import shutil
import time

import pytest

from pipeline.agents.claude import CLAUDE
from pipeline.errors import ForgeError
from pipeline.extras.forget.sessions import forget, matching_sessions
from pipeline.extras.instincts.registry import register
from pipeline.places import data_home
from pipeline.stages.review.apply import undo
from pipeline.stages.review.verdicts import reject
from pipeline.store.identity import Identity
from tests.world import World

BEFORE = "# Bakery\n"


def lived_in(root, *, git=True, remote=""):
    world = World(root)
    if git:
        world.git("init")
    if remote:
        world.git("remote", "add", "origin", remote)
    world.write("CLAUDE.md", BEFORE)
    world.claude().user("send the reminder to Ottoline Vasquez").agent("Sent.")
    world.learn("always use pnpm, never npm")
    world.adopt("pnpm")
    register(world.base)
    return world


def opened(root):
    world = World(root)
    world.reopen()
    return world


def as_before_cards(world):
    (world.base.private / "identity.json").unlink()
    (world.root / ".git/insight-forge-id").unlink(missing_ok=True)


def holders(*folders):
    files = [path for folder in (data_home(), *folders) for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if b"Ottoline" in path.read_bytes()]


def transcripts():
    return sorted(map(str, CLAUDE.home().rglob("*.jsonl")))


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("cards", [True, False])
def test_undo_and_forget_work_after_two_moves(tmp_path, git, cards):
    first = lived_in(tmp_path / "bakery", git=git)
    if not cards:
        as_before_cards(first)
    second = opened(first.root.rename(tmp_path / "patisserie"))
    third = opened(shutil.move(second.root, tmp_path / "cafe", copy_function=shutil.copy))
    assert third.base.identity.former_folders == [first.root, second.root]
    assert third.base.identity.claims(transcripts()[0], str(first.root / "src")) is True
    assert "edited" not in undo(third.base).message and third.read("CLAUDE.md") == BEFORE
    forget(third.base, matching_sessions(third.base, None))
    assert holders(third.root) == []


def test_a_move_and_then_git_clean_lose_no_verdict(tmp_path):
    first = lived_in(tmp_path / "bakery")
    shutil.rmtree(first.forge)
    assert opened(first.root.rename(tmp_path / "cafe")).lesson("pnpm").verdict == "accepted"


def test_two_projects_can_swap_places(tmp_path):
    one, other = lived_in(tmp_path / "one"), World(tmp_path / "other")
    other.git("init")
    other.learn("never push to main, always open a pull request")
    for world in (one, other):
        shutil.rmtree(world.forge)
    one.root.rename(tmp_path / "between")
    other.root.rename(one.root)
    (tmp_path / "between").rename(other.root)
    assert opened(one.root).lesson("push") and opened(other.root).lesson("pnpm")


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("cards", [True, False])
def test_a_new_project_at_the_same_path_inherits_nothing(tmp_path, git, cards):
    old = lived_in(tmp_path / "app", git=git)
    if not cards:
        as_before_cards(old)
    earlier = transcripts()
    shutil.rmtree(old.root)
    old.root.mkdir()
    if git:
        old.git("init")
    new = opened(old.root)
    assert not new.state.observations and not new.forge.exists()
    assert [new.base.identity.claims(path, str(new.root)) for path in earlier] == [False] * 3
    new._sessions = 10
    new.learn("never push to main, always open a pull request")
    assert opened(new.root).lesson("push") and holders(), "the old backup is kept"


def test_a_fresh_clone_of_the_same_remote_gets_the_backup(tmp_path):
    old = lived_in(tmp_path / "app", remote="git@example.com:team/app.git")
    shutil.rmtree(old.root / ".git")
    shutil.rmtree(old.forge)
    old.git("init")
    old.git("remote", "add", "origin", "https://example.com/team/app")
    assert opened(old.root).lesson("pnpm").verdict == "accepted"


@pytest.mark.parametrize("git", [True, False])
def test_a_copy_goes_its_own_way(tmp_path, git):
    original = lived_in(tmp_path / "bakery", git=git)
    backup, rules = original.base.journal.backup.read_bytes(), original.read("CLAUDE.md")
    copy = opened(shutil.copytree(original.root, tmp_path / "trial"))
    undo(copy.base)
    reject(copy.base, [copy.lesson("pnpm").id])
    assert (copy.read("CLAUDE.md"), original.read("CLAUDE.md")) == (BEFORE, rules)
    assert original.base.journal.backup.read_bytes() == backup
    shutil.rmtree(copy.root)
    forget(original.reopen(), matching_sessions(original.base, None))
    assert holders(original.root) == []


def test_a_clone_cannot_claim_the_private_folder(tmp_path):
    original = lived_in(tmp_path / "bakery")
    original.git("add", "-f", ".insight-forge/trace/journal.jsonl")
    original.git("commit", "-m", "Share the journal")
    original.git("clone", ".", tmp_path / "clone")
    moved = original.root.rename(tmp_path / "elsewhere")
    clone = World(tmp_path / "clone")
    clone.run()
    assert not clone.base.ledger.progress()
    assert not (clone.base.private / "edits").exists() and clone.base.identity.former_folders == []
    shutil.rmtree(moved / ".insight-forge")
    assert opened(moved).lesson("pnpm").verdict == "accepted"


def test_a_folder_left_behind_by_a_rename_before_cards_is_adopted(tmp_path):
    first = lived_in(tmp_path / "bakery")
    as_before_cards(first)
    shutil.copytree(first.base.private, hidden := tmp_path / "hidden")
    shutil.rmtree(first.base.private)
    root = first.root.rename(tmp_path / "cafe")
    shutil.copytree(hidden, Identity(World(root).project).folder, ignore=shutil.ignore_patterns("edits", "project.*"))
    hidden.rename(first.base.private)
    second = opened(root)
    undo(second.base)
    assert second.read("CLAUDE.md") == BEFORE and not first.base.private.exists()


def test_a_process_that_outlives_a_move_does_not_start_over_at_the_old_place(tmp_path):
    first = lived_in(tmp_path / "bakery")
    first.root.rename(tmp_path / "cafe")
    with pytest.raises(ForgeError, match="moved"):
        reject(first.base, ["O01"])
    assert not first.root.exists()


def test_sessions_at_the_old_place_are_claimed_only_while_they_were_ours(tmp_path):
    first = lived_in(tmp_path / "bakery")
    first.git("init", "vendor/oven")
    (ours, *_) = transcripts()
    identity = opened(first.root.rename(tmp_path / "cafe")).base.identity
    assert identity.claims(ours, str(first.root)) is True
    assert identity.claims(ours, str(first.root / "vendor/oven")) is None
    time.sleep(0.02)  # file times are coarser than the clock
    later = tmp_path / "later.jsonl"
    later.touch()
    assert identity.claims(str(later), str(first.root)) is None
