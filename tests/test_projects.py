"""Several projects: the list, runs over all, habits that they share, and transcripts from further folders."""

import json
import shutil
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from insight_forge_tui.chooser import Chooser
from insight_forge_tui.demo.transcripts import ClaudeScript, CodexScript
from pipeline import clock
from pipeline.agents.claude import CLAUDE
from pipeline.config import Config, config_path
from pipeline.extras.projects.listing import list_projects
from pipeline.extras.watch.watcher import Watcher
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.apply import undo
from pipeline.stages.review.verdicts import accept_lesson, reject
from tests.reviewing import seated
from tests.world import World

HABIT = "Never add emojis to commit messages."
PERSONAL = "~/.claude/CLAUDE.md"


@pytest.fixture
def blog(tmp_path):
    return World(tmp_path / "blog")


def files_in(*folders):
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


def configure(text):
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_bytes(text.encode())


def elsewhere(kind, home, name, cwd, remote=None):
    session = kind(home, name, cwd, clock.now() - timedelta(days=2)).user(f"look at {name}").agent("Done.")
    if remote:
        first, rest = session.path.read_text().split("\n", 1)
        header = json.loads(first)
        header["payload"]["git"] = {"repository_url": remote}
        session.path.write_text(f"{json.dumps(header)}\n{rest}")
    return session


def targets(world):
    return [proposal.target for proposal in pending_proposals(world.state)]


def learn_everywhere(*worlds):
    for world in worlds:
        world.learn(HABIT)
    for world in worlds:
        world.run()


def test_listing_folds_worktrees_and_subfolders_and_creates_nothing(world, blog, tmp_path, isolated):
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "start")
    for name in ("beside", "removed"):
        world.git("worktree", "add", str(tmp_path / name))
    shutil.rmtree(tmp_path / "removed")
    for folder in (world.write("src/a.py", "").parent, tmp_path / "beside", tmp_path / "removed", tmp_path / "lost"):
        world.codex(cwd=folder).user("add a basket page")
    blog.claude().user("add a feed")
    blog.claude(cwd=blog.write("posts/a.md", "").parent).user("add a post")
    before = files_in(tmp_path, isolated)
    done = world.cli("projects", "--json")
    listed = {row["path"]: (row["sessions"], row["waiting"], row["read"]) for row in json.loads(done.stdout)}
    assert listed == {str(world.root): (3, 0, False), str(blog.root): (2, 0, False)}
    assert str(tmp_path / "lost") in done.stderr
    assert files_in(tmp_path, isolated) == before


def test_listing_counts_the_queue_and_names_a_broken_project(world, blog, tmp_path, isolated):
    world.learn(HABIT)
    world.claude().user("not read yet")
    blog.learn("Always write dates in ISO form.")
    with (blog.forge / "trace/journal.jsonl").open("a") as journal:
        journal.write("<<<<<<< HEAD\n")
    shutil.rmtree(world.forge / ".cache")
    before = files_in(tmp_path, isolated)
    listed = {project.path: project for project in list_projects().projects}
    assert files_in(tmp_path, isolated) == before
    assert (len(listed[world.root].sessions), listed[world.root].waiting) == (3, len(world.queue()))
    assert world.queue()
    assert "conflict marker" in listed[blog.root].problem


def test_all_projects_are_updated_past_a_broken_one_and_none_is_created(world, blog, tmp_path):
    unread = World(tmp_path / "unread")
    for each in (world, blog):
        each.learn()
    for each in (world, blog, unread):
        each.claude().user("one more thing")
    with (blog.forge / "trace/journal.jsonl").open("a") as journal:
        journal.write("<<<<<<< HEAD\n")
    done = unread.cli("run", "--all-projects", code=1)
    assert f"{blog.root}: Failed." in done.stdout
    assert "conflict marker" in done.stderr
    assert len(world.reopen().state.sessions) == 3
    assert not unread.forge.exists()
    unread.cli("run", "--all-projects", "--from", str(tmp_path), code=2)


def test_a_shared_habit_is_offered_for_the_personal_file_and_one_accept_settles_it(world, blog):
    blog.learn("Never use ISO form for dates.")
    learn_everywhere(world, blog)
    assert [(lesson.also_in, lesson.rule) for lesson in world.queue() if lesson.also_in] == [(1, HABIT)]
    assert targets(world) == [PERSONAL]
    (proposal,) = accept_lesson(world.base, world.lesson("emojis").id).proposals
    blog.run()
    assert HABIT not in [lesson.rule for lesson in blog.queue()]
    assert PERSONAL not in targets(blog)
    world.apply(proposal)
    blog.run()
    assert HABIT in (CLAUDE.home() / "CLAUDE.md").read_text()
    assert HABIT not in [lesson.rule for lesson in blog.queue()]
    assert targets(blog) == ["CLAUDE.md"]
    stored = world.stored_bytes()
    assert b"ISO form" not in stored
    assert not [
        session
        for session in blog.state.sessions
        if session.encode() in (world.forge / "trace/journal.jsonl").read_bytes()
    ]


def test_a_rejected_habit_stays_out_of_every_queue_until_that_is_undone(world, blog, tmp_path):
    learn_everywhere(world, blog)
    reject(world.base, [world.lesson("emojis").id])
    assert HABIT not in [lesson["rule"] for lesson in blog.json("queue")]
    later = World(tmp_path / "later")
    later.learn(HABIT)
    assert later.lesson("emojis") not in later.queue()
    assert targets(later) == []
    undo(world.base)
    later.run()
    assert later.lesson("emojis").also_in == 2
    assert targets(later) == [PERSONAL]


def test_rejecting_only_the_personal_diff_leaves_the_rule_to_each_project(world, blog):
    learn_everywhere(world, blog)
    reject(world.base, [pending_proposals(world.state)[0].id])
    world.run()
    blog.run()
    assert targets(blog) == ["CLAUDE.md"]
    (proposal,) = accept_lesson(world.base, world.lesson("emojis").id).proposals
    assert world.state.proposals[proposal].target == "CLAUDE.md"


def test_rejecting_one_projects_own_lesson_says_nothing_about_another(world, blog):
    world.learn(HABIT)
    reject(world.base, [world.lesson("emojis").id])
    blog.learn(HABIT)
    assert blog.lesson("emojis") in blog.queue()
    assert targets(blog) == ["CLAUDE.md"]


def test_a_rule_that_a_third_project_opposes_is_no_habit(world, blog, tmp_path):
    World(tmp_path / "third").learn("Always indent with tabs.")
    for each in (world, blog):
        each.learn("Always indent with spaces.")
    assert targets(blog) == ["CLAUDE.md"]


def test_a_chore_asked_for_in_two_projects_stays_with_each(world, blog):
    for each in (world, blog):
        for request in ("update the readme", "please update the readme", "can you update the readme"):
            each.claude().user("add a feed").edited("feed.py").agent("Done.").user(request).agent("Done.")
        each.run()
    assert [(lesson.form, lesson.also_in) for lesson in blog.queue()] == [("repeated", 0)]


def test_the_same_sessions_read_twice_make_no_habit(world, blog):
    world.learn(HABIT)
    blog.run(folders=(CLAUDE.home() / "projects",))
    assert blog.lesson("emojis").also_in == 0


def test_one_run_over_all_finds_a_habit_in_both(world, blog):
    for each in (world, blog):
        each.learn()
        each.claude().user(HABIT).agent("Understood.")
    world.cli("run", "--all-projects")
    for each in (world, blog):
        each.reopen()
        assert each.lesson("emojis").also_in == 1


def test_one_project_reads_no_library(world, monkeypatch):
    monkeypatch.setattr("pipeline.extras.instincts.habits.Library", None)
    world.learn(HABIT)
    assert targets(world) == ["CLAUDE.md"]


def test_further_sessions_join_by_folder_remote_or_mapping(world, tmp_path):
    world.git("init")
    world.git("remote", "add", "origin", "git@example.com:ada/shop.git")
    second, laptop = tmp_path / "second home", tmp_path / "laptop"
    elsewhere(ClaudeScript, second, "folder", world.root)
    elsewhere(CodexScript, laptop / "a", "remote", "D:\\work\\x", "https://example.com/ada/shop")
    elsewhere(CodexScript, laptop / "a", "another repository", world.root, "https://example.com/ada/blog")
    elsewhere(ClaudeScript, laptop / "b", "mapping", "/Users/ada/code/shop/src")
    elsewhere(ClaudeScript, laptop / "b", "windows", "c:\\code\\shop")
    elsewhere(ClaudeScript, laptop / "b", "a longer name", "/Users/ada/code2/blog")
    mapping = f"folder_map:\r\n  /Users/ada/code/: {tmp_path}\r\n  C:\\code\\shop: {world.root}\r\n"
    configure(f"\ufefftranscript_folders:\r\n  - {second}\r\n  - {laptop}\r\n  - {tmp_path}/absent\r\n{mapping}")
    assert [(row["path"], row["sessions"]) for row in world.json("projects")] == [(str(world.root), 4)]
    world.run()
    assert sorted(world.turns()) == ["look at folder", "look at mapping", "look at remote", "look at windows"]
    said = world.cli("doctor").stdout
    assert "absent (does not exist)" in said
    assert "not mapped: /Users/ada/code2/blog (1)" in said


def test_a_copied_home_folder_is_searched_past_folders_with_familiar_names(world, tmp_path):
    for name in ("projects", "tmp"):
        (tmp_path / "laptop" / name).mkdir(parents=True)
    elsewhere(ClaudeScript, tmp_path / "laptop/.claude", "first", world.root)
    elsewhere(CodexScript, tmp_path / "laptop/work", "second", world.root)
    configure(f"transcript_folders: {tmp_path / 'laptop'}\n")
    world.run()
    assert sorted(world.turns()) == ["look at first", "look at second"]


def test_a_copy_counts_once_even_if_it_is_older_or_went_on(world, tmp_path):
    session = world.claude().user(HABIT).agent("Understood.")
    shutil.copytree(CLAUDE.home(), tmp_path / "copy")
    session.user("add a feed").agent("Done.")
    world.run()
    configure(f"transcript_folders: {tmp_path / 'copy'}\n")
    world.run()
    assert world.turns() == [HABIT, "add a feed"]
    assert len(world.lesson("emojis").evidence) == 1
    assert [record.turn_count for record in world.state.sessions.values()] == [2]
    assert [row["sessions"] for row in world.json("projects")] == [1]


@pytest.mark.parametrize("text", ["transcript_folders: [copy]", "transcript_folders: {a: b}", "folder_map: [a]"])
def test_a_wrong_setting_is_named(world, text):
    configure(text)
    assert f"`{text.partition(':')[0]}`" in world.cli("run", code=1).stderr


def test_watch_follows_a_further_folder(world, tmp_path):
    session = elsewhere(ClaudeScript, tmp_path / "second", "first", world.root)
    configure(f"transcript_folders: [{tmp_path / 'second'}]\n")
    with closing(Watcher(world.base, Selection())) as watcher:
        limit = threading.Timer(20, watcher.close)
        limit.start()
        for count, _ in enumerate(watcher.changes()):
            world.run()
            if not count:
                session.user("add a feed")
            if len(world.turns()) == 2:
                break
        limit.cancel()
    assert world.turns() == ["look at first", "add a feed"]


async def test_the_picker_ends_the_app_with_the_chosen_project(world, blog):
    world.learn(HABIT)
    blog.claude().user("add a feed")
    async with seated(world) as seat:
        await seat.press("P")
        await seat.press("enter")
        assert seat.app.return_value is None
        await seat.press("P")
        await seat.pilot.press("j", "enter")
    assert seat.app.return_value.path == blog.root


@pytest.mark.parametrize(("key", "chosen"), [("enter", True), ("escape", False)])
async def test_outside_a_project_the_list_stands_alone(blog, key, chosen):
    blog.claude().user("add a feed")
    chooser = Chooser(list_projects().projects, Config())
    async with chooser.run_test() as pilot:
        await pilot.press(key)
    assert (chooser.chosen is not None, chooser.return_code) == (chosen, 0)
    assert not blog.forge.exists()
