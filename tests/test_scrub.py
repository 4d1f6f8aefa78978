"""What a version that found fewer secrets has stored is redacted when the knowledge base is next opened."""

import shutil

import pytest

from pipeline import scrub
from pipeline.run import RunOptions, run
from pipeline.stages.distill.steps import plan_distill, write_packet
from pipeline.stages.review.apply import undo
from pipeline.text import redact
from tests.world import World

SECRET = "Marm0set77qz"
ORIGINAL = "# Shop\n\n## Testing\n\n- Run the tests before you push.\n"


def store_in_the_clear(world, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(redact, "secret_spans", lambda text: [])
        older.setattr(scrub, "VERSION", 1)
        world.write("CLAUDE.md", ORIGINAL)
        world.claude().user(f"no luck, retry with {SECRET}")
        world.learn(f"always run the staging migrations with password {SECRET}", "never push to main")
        world.adopt("staging")
        write_packet(world.base, plan_distill(world.base).packets[0])
        run(world.base, RunOptions(rebuild=True))
        shutil.copy(world.base.journal.backup, world.base.private / "journal.0a1b2c3d.set-aside")
    assert SECRET in world.read("CLAUDE.md") and SECRET.encode() in world.stored_bytes()


@pytest.fixture
def old(world, monkeypatch):
    store_in_the_clear(world, monkeypatch)
    return world


def assert_clean_and_whole(world):
    assert SECRET[:6].encode() not in world.stored_bytes()
    assert not world.base.problems
    assert world.lesson("staging").rule.endswith("password [REDACTED].")
    assert world.lesson("staging").verdict == "accepted"


def test_opening_it_cleans_every_copy_and_changes_no_lesson(old):
    lessons = list(old.state.observations)
    old.reopen()
    assert_clean_and_whole(old)
    assert old.base.journal.backup.read_bytes() == old.base.journal.path.read_bytes()
    report = old.run()
    assert (report.sessions, report.notices, list(old.state.observations)) == (0, [], lessons)
    assert "hand-edit" not in [done.action for done in old.base.transactions()]


@pytest.mark.parametrize("later", ["", "\n## Style\n\n- Use tabs.\n"])
def test_an_earlier_accept_can_still_be_undone(old, later):
    old.write("CLAUDE.md", old.read("CLAUDE.md") + later)
    undo(old.reopen())
    assert old.read("CLAUDE.md") == ORIGINAL + later


def test_the_persons_own_files_are_left_as_they_are(old):
    note = old.write(".insight-forge/my-notes.md", f"staging password: {SECRET}\n")
    old.reopen()
    assert SECRET in note.read_text() and SECRET in old.read("CLAUDE.md")


def test_the_backups_of_other_projects_are_cleaned_too(old, tmp_path):
    World(tmp_path / "other").learn("never push to main")
    assert SECRET.encode() not in old.base.journal.backup.read_bytes() + old.base.ledger.log.backup.read_bytes()
    undo(old.reopen())
    assert old.read("CLAUDE.md") == ORIGINAL and old.run().notices == []


@pytest.mark.parametrize("writes", range(14))
def test_an_interrupted_scrub_is_finished_next_time(old, monkeypatch, writes):
    allowed, write = iter(range(writes)), scrub.write_whole

    def write_until_stopped(path, *content, **options):
        if next(allowed, None) is None or path.name == "scrubbed":
            raise KeyboardInterrupt
        write(path, *content, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(scrub, "write_whole", write_until_stopped)
        old.reopen()
    old.reopen()
    assert_clean_and_whole(old)
    undo(old.base)
    assert old.read("CLAUDE.md") == ORIGINAL


def test_a_process_that_was_open_drops_a_secret_that_only_the_tree_held(world, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(redact, "secret_spans", lambda text: [])
        older.setattr(scrub, "VERSION", 1)
        world.claude().user("add a basket page").agent("Done.").user(f"why does password={SECRET} not work?")
        world.run()
    assert SECRET in str(world.state.nodes) and SECRET.encode() not in world.base.journal.path.read_bytes()
    World(world.root).reopen()
    assert SECRET not in str(world.base.refresh().nodes) and len(world.state.nodes) == 2
