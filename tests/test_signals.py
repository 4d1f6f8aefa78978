"""The four closure signals, and what falls short of each."""

import pytest

from pipeline.stages.mature.signals import QUIET_SESSIONS

RULE = "Never edit a merged migration"


def after(world, words, *messages):
    for message in messages:
        world.claude().user(message).agent("Done.")
    world.run()
    return world.lesson(words)


def test_restating_a_rule_in_another_session_affirms_it(world):
    assert not after(world, "migration", RULE).promoted
    assert after(world, "migration", "again: never edit merged migrations").crystallized_via == "verbal-affirmation"


@pytest.mark.parametrize("again", ["maybe never edit a merged migration", "never edit a merged migration?"])
def test_a_tentative_restatement_does_not(world, again):
    assert not after(world, "migration", RULE, again).promoted


def test_a_frequent_request_ranks_high_but_does_not_crystallize(world):
    lesson = after(world, "changelog", *["ok, and update the changelog"] * 8)
    assert lesson.score > 0.6
    assert not lesson.promoted


@pytest.mark.parametrize(
    ("answer", "signals"),
    [("yes, make that a rule", ["verbal-affirmation"]), ("yes", []), ("yes, maybe make that a rule", [])],
)
def test_only_an_explicit_endorsement_affirms_the_agents_idea(world, answer, signals):
    world.claude().user("what went wrong?").agent("Always run the migrations before the tests.").user(answer)
    world.run()
    assert [entry.crystallized_via for entry in world.state.entries.values()] == signals


def test_a_recurring_failure_with_a_working_remedy_is_resolved(world):
    def stumble():
        session = world.claude().user("go on").ran("pytest", "bash: pytest: command not found", 127)
        session.ran("uv run pytest", "3 passed")
        world.run()
        return world.lesson("pytest").crystallized_via

    assert [stumble(), stumble()] == [None, "empirical-resolution"]


def test_a_remedy_seen_only_once_settles_nothing(world):
    for remedied in (True, False):
        session = world.claude().user("go on").ran("pytest", "bash: pytest: command not found", 127)
        if remedied:
            session.ran("uv run pytest", "3 passed")
    world.run()
    assert [(lesson.needs_edit, lesson.promoted) for lesson in world.queue()] == [(False, False)]


def test_a_file_that_depends_on_the_rule_commits_to_it(world):
    assert not after(world, "pnpm", "use pnpm, never npm").promoted
    world.write("pnpm-lock.yaml", "lockfileVersion: 9\n")
    lesson = after(world, "pnpm", "hello")
    assert (lesson.crystallized_via, lesson.signal_note) == ("artifact-commitment", "pnpm-lock.yaml depends on it.")


def test_such_a_file_is_noticed_without_a_new_session(world):
    after(world, "pnpm", "use pnpm, never npm")
    world.write("pnpm-lock.yaml", "lockfileVersion: 9\n")
    world.run()
    assert world.lesson("pnpm").promoted
    (world.root / "pnpm-lock.yaml").unlink()
    world.run()
    assert not world.lesson("pnpm").promoted


def test_a_file_that_is_saved_during_a_run_is_read_by_the_next(world, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("pipeline.derive.credit_sessions", lambda change: world.write("CLAUDE.md", f"- {RULE}\n"))
        assert not after(world, "migration", RULE).covered_by
    world.run()
    assert world.lesson("migration").covered_by == "CLAUDE.md:1"


def test_a_standing_statement_closes_after_enough_quiet_sessions(world):
    assert not after(world, "migration", RULE, *["hello"] * (QUIET_SESSIONS - 1)).promoted
    assert after(world, "migration", "hello").crystallized_via == "topic-abandonment"


@pytest.mark.parametrize(
    "messages",
    [
        ["don't edit a merged migration"],
        [RULE, "it's fine to edit the merged migration this once"],
        ["Always keep this migration"],
    ],
    ids=["not-standing", "opposed", "unclear"],
)
def test_silence_closes_nothing_else(world, messages):
    assert not after(world, "migration", *messages, *["hello"] * QUIET_SESSIONS).promoted
