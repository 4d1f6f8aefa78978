"""The run that hooks start, and staleness after a pause."""

import os
import shutil
import time

import pytest

from pipeline.hooks import background
from pipeline.hooks.briefing import brief
from tests.outside import pass_days
from tests.test_hooks import RULE, call, payload


@pytest.fixture
def started(monkeypatch):
    """The arguments of each run that a hook starts. None really does."""
    runs = []
    monkeypatch.delenv(background.OFF_VARIABLE)
    monkeypatch.setattr(background, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(os, "posix_spawn", lambda _, command, *__, **___: runs.append(command[-2:]))
    return runs


def test_a_stop_brings_the_briefing_up_to_date_without_anybody_typing_run(world, monkeypatch):
    world.learn("never push to main")
    monkeypatch.delenv(background.OFF_VARIABLE)
    world.write("pipeline/__init__.py", "raise SystemExit('the project’s own package')")
    world.claude().user(RULE).agent("Understood.")
    session = world.claude().user(RULE).agent("Understood.")
    done = world.cli("hook", "--agent", "claude", stdin=payload(session))
    assert (done.stdout, done.stderr) == ("", "")
    deadline = time.monotonic() + 60
    while not os.path.exists(background._file(str(world.forge), "ended")) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert "pnpm" in brief(world.reopen()).text()
    assert not (world.root / "CLAUDE.md").exists()


def test_turns_share_the_run_that_waits_and_an_unchanged_transcript_starts_none(world, started):
    world.learn(RULE)
    session = world.claude().user("go on")
    call(session)
    call(session.user("and on"))
    call(world.codex().user("elsewhere"), "SessionStart")
    assert started == [[str(world.root), str(world.forge)]]
    background.run_in_turn(*started.pop())
    world.reopen()
    assert "and on" in world.turns()
    call(session)
    assert not started
    call(session.user("once more"))
    assert len(started) == 1


def test_a_run_that_was_killed_while_it_waited_is_given_up(world, started):
    world.learn(RULE)
    session = world.claude().user("go on")
    call(session)
    os.utime(background._file(str(world.forge), "waiting"), (0, time.time() - 601))
    call(session.user("and on"))
    assert len(started) == 2


def test_no_run_makes_a_knowledge_base_or_brings_one_back(world, started):
    session = world.claude().user(RULE)
    call(session)
    call(session, "SessionStart")
    assert not started
    world.run()
    call(session.user("go on"))
    shutil.rmtree(world.forge)
    background.run_in_turn(*started.pop())
    assert not world.forge.exists()


def test_the_briefing_says_why_a_background_run_failed(world, started):
    world.learn(RULE)
    call(world.claude().user("go on"))
    rules = world.write(".insight-forge/rules.yaml", "{")
    background.run_in_turn(*started[0])
    rules.unlink()
    assert "The last background run failed" in brief(world.base).text()
    background.run_in_turn(*started[0])
    assert "failed" not in brief(world.base).text()


def test_a_pause_makes_nothing_stale_but_later_sessions_do(world, monkeypatch):
    world.learn(RULE)
    pass_days(monkeypatch, 60)
    world.run()
    assert not world.lesson("pnpm").stale
    world.claude(days_ago=0).user("add a checkout page")
    world.run()
    assert world.lesson("pnpm").stale
