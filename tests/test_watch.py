"""Watch mode, on real file events."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from queue import Empty, SimpleQueue

import pytest
from click.testing import CliRunner
from msgspec import structs

from insight_forge_tui.cli.commands import watch
from pipeline.agents.claude import CLAUDE
from pipeline.extras.watch.watcher import Watcher
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.propose.patches import publish
from pipeline.stages.review.verdicts import reject
from pipeline.store.base import KnowledgeBase
from tests.reviewing import PNPM, furnish, lesson, no_runs, put, seated  # noqa: F401
from tests.world import COMMAND

RULE = "From now on, always use pnpm, never npm."


class Watching:
    """Runs whenever the watcher says so."""

    def __init__(self, world, **selection):
        self.world = world
        self.watcher = Watcher(world.base, Selection(**selection))
        self.runs = SimpleQueue()
        self.thread = threading.Thread(
            target=lambda: [self.runs.put(world.run(**selection)) for _ in self.watcher.changes()]
        )

    def __enter__(self):
        self.thread.start()
        self.runs.get(timeout=30)
        return self

    def __exit__(self, *_):
        self.watcher.close()
        self.thread.join()

    def until(self, condition):
        self.runs.get(timeout=30)
        while not condition():
            self.runs.get(timeout=30)

    def ran(self):
        """Whether a run comes before things go quiet."""
        count = 0
        try:
            while True:
                self.runs.get(timeout=0.8)
                count += 1
        except Empty:
            return bool(count)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_it_follows_folders_that_did_not_exist_new_days_and_growing_files(world, agent):
    start = getattr(world, agent)
    with Watching(world) as watching:
        start(days_ago=3).user("first day")
        watching.until(lambda: world.turns() == ["first day"])
        session = start(days_ago=1).user("second day")
        watching.until(lambda: "second day" in world.turns())
        session.user("and more")
        watching.until(lambda: "and more" in world.turns())


def test_it_survives_the_removal_of_a_watched_folder(world):
    world.claude().user("before")
    with Watching(world) as watching:
        shutil.rmtree(CLAUDE.home())
        world.claude().user("after")
        watching.until(lambda: "after" in world.turns())
        watching.ran()
        world.claude().user("later still")
        watching.until(lambda: "later still" in world.turns())


def test_it_follows_a_single_file_given_with_from(world):
    session = world.claude().user("before")
    (path,) = CLAUDE.home().rglob("*.jsonl")
    with Watching(world, folders=(path,)) as watching:
        watching.ran()
        session.user("after")
        watching.until(lambda: "after" in world.turns())


def test_only_outside_changes_to_this_project_wake_it(world, tmp_path):
    world.claude().user("hello")
    world.write("CLAUDE.md", "# Shop\n")
    put(world, lesson(1, PNPM), lesson(2, "Be brief."))
    with Watching(world) as watching:
        watching.ran()
        with watching.watcher.own_writes():
            world.adopt("pnpm")
        publish(world.base)
        world.claude(cwd=tmp_path / "elsewhere").user("another project")
        world.write("README.md", "not an instruction file")
        assert not watching.ran()

        world.write("CLAUDE.md", "# Shop\n\n- Be brief.\n")
        watching.until(lambda: world.state.observations["O02"].covered_by)
        name = ".insight-forge/staging/observations.yaml"
        world.write(name, world.read(name).replace("Be brief.", "Be short."))
        watching.until(lambda: world.state.observations["O02"].rule == "Be short.")
        reject(KnowledgeBase.open(world.project), ["O02"])
        watching.until(lambda: not world.state.observations["O02"].alive)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_new_lessons_and_stops_cleanly(world):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "watch"], cwd=world.root, **pipes) as process:
        deadline = threading.Timer(30, process.kill)
        deadline.start()
        assert "Watching" in process.stderr.readline()
        for _ in range(2):
            world.claude().user("add a page").agent("Done.").user(RULE)
        assert any("pnpm" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        deadline.cancel()
    assert not (world.root / "CLAUDE.md").exists()


async def test_a_first_launch_harvests_and_the_watch_key_follows(world):
    world.claude().user("why is the oven cold?")
    async with seated(world) as seat:
        await seat.press("2", "w")
        assert "oven" in seat.text
        world.codex().user("why is the till empty?")
        await seat.until(lambda: "till empty" in seat.text)
        await seat.press("w")
        assert "watching" not in seat.text


@pytest.mark.usefixtures("no_runs")
async def test_outside_changes_move_no_cursor_and_lose_no_edit(world):
    furnish(world)
    other = type(world)(world.root)
    async with seated(world, watch=True) as seat:
        await seat.press("e", *" Ever")
        put(other, lesson(9, "A new favourite.", score=99))
        await seat.until(lambda: seat.listed[0] == "O09")
        await seat.press("enter")
        assert world.state.observations["O01"].rule == f"{PNPM} Ever"
        assert seat.at == ("staging", "O01")

        put(other, structs.replace(world.state.observations["O01"], worthy=False))
        await seat.until(lambda: "just left the list" in seat.text)
        await seat.press("n")
    assert [o.id for o in world.state.observations.values() if not o.alive] == ["O01"]


def test_codex_rollouts_are_followed_without_file_events(world, monkeypatch):
    def no_events(*_, stop_event, **__):
        yield set()
        stop_event.wait()

    monkeypatch.setattr("watchfiles.watch", no_events)
    monkeypatch.setattr("pipeline.extras.watch.polling._ALL_EVERY_SECONDS", 1)
    recent, resumed = world.codex().user("one"), world.codex(days_ago=40).user("long ago")
    os.utime(resumed.path, (0, 0))
    with Watching(world) as watching:
        recent.user("two")
        watching.until(lambda: "two" in world.turns())
        resumed.user("back again")
        watching.until(lambda: "back again" in world.turns())
        world.codex(cwd=world.root.parent / "other").user("elsewhere")
        assert not watching.ran()


def test_the_command_says_once_that_there_are_no_transcripts(world, monkeypatch):
    def changes(_):
        yield
        for start in (world.claude, world.codex):  # each makes its agent's folder
            start(cwd=world.root.parent / "other").user("add a page")
            yield

    monkeypatch.setattr(Watcher, "changes", changes)
    said = CliRunner().invoke(watch.command, ["--project", str(world.root)], catch_exceptions=False).stderr
    assert said.count("No transcripts") == 1
