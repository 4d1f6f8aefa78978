"""`forget` leaves no word of a session, whatever features were used, and costs nothing else."""

import json
import multiprocessing
import os
import random
import signal

import pytest

from pipeline.extras.forget.sessions import forget, matching_sessions
from pipeline.extras.notes.recording import record_note
from pipeline.stages.distill.steps import take_answer_file
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.stages.review.editing import edit
from pipeline.stages.review.resolve import resolve
from pipeline.stages.review.verdicts import accept_lesson, drop_quote, merge, reject
from tests.outside import leave_agent
from tests.striking import count_writes, posix_only, strike
from tests.test_distill import answer, cite, prepare

PNPM = "always use pnpm, never npm"
TESTS = ("Always run the tests before committing", "Never mock the database in tests")


@pytest.fixture(autouse=True)
def no_agent(monkeypatch):
    leave_agent(monkeypatch)


def with_every_feature(world, monkeypatch):
    """The session to forget is the only one that says zebrafish."""
    world.write("CLAUDE.md", "## Git\n\n- Always squash commits when merging.\n")
    private = world.claude(days_ago=5).user("feed the zebrafish").agent("LEARNED: zebrafish are the client")
    private.user("always use pnpm, never npm, for zebrafish").user("never squash zebrafish commits when merging")
    private.user("Always check zebrafish test coverage with pytest").user("the zebrafish staff like plain prose")
    private.ran("make ship", "make: *** No rule to make target 'ship' zebrafish", 2).ran("make zebrafish-ship")
    private.asked("Which zebrafish?", ["big zebrafish"], "big zebrafish").declined("rm zebrafish", "spare zebrafish")
    world.claude().user("use plain prose for the staff").ran("make ship", "make: *** No rule to make target 'ship'", 2)
    world.learn(PNPM, *TESTS)
    later = world.claude(days_ago=1).user("it is fine to mock the zebrafish database in tests this time")
    later.user("never use pnpm for zebrafish, use npm")
    world.run()
    packet = prepare(world)
    lesson = {"rule": "Write plain prose for zebrafish keepers.", "form": "repeated"}
    lesson["evidence"] = [cite(packet, "staff like plain prose"), cite(packet, "plain prose for the staff")]
    take_answer_file(world.base, world.write("a.json", json.dumps({"packet": packet.key.id, "lessons": [lesson]})))
    with monkeypatch.context() as agent:
        agent.setenv("CLAUDE_CODE_SESSION_ID", private.session)
        record_note(world.base, "The zebrafish tank leaks", "insight", at_terminal=False)
    for conflict in open_conflicts(world.state):
        resolve(world.base, conflict.id, "dismiss" if conflict.old.observation else "take-new")
    accept_lesson(world.base, world.lesson("coverage").id)
    accept_lesson(world.base, world.lesson("plain prose for zebrafish").id)
    world.adopt("run the tests")
    with (world.forge / "staging/observations.yaml").open("a") as file:
        file.write("# my own comment\n")
    world.run(rebuild=True)
    return [private.session, later.session]


def test_no_feature_keeps_a_word(world, monkeypatch):
    sessions = with_every_feature(world, monkeypatch)
    entry = world.lesson("coverage").promoted_to
    for command in ("challenge", "audit", "evidence", f"council {entry}", "instincts evolve", "distill --prepare"):
        world.cli(*command.split())
    (world.forge / "evidence/bundles/.H99.yaml.forge-draft").write_text("zebrafish, left by a crash")
    for session in sessions:
        world.cli("forget", session[:8])
    assert b"zebrafish" not in world.stored_bytes().lower()
    world.reopen()
    world.run()
    assert b"zebrafish" not in world.stored_bytes().lower() and b"my own comment" in world.stored_bytes()
    assert [world.lesson(words).verdict for words in ("run the tests", "plain prose")] == ["accepted"] * 2
    assert [p.state for p in world.state.proposals.values()].count("applied") == 1


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("moment", range(6))
def test_a_killed_forget_is_finished_by_repeating_it(tmp_path, world, monkeypatch, moment):
    rehearsal = type(world)(tmp_path / "rehearsal")
    sessions = with_every_feature(rehearsal, monkeypatch)
    at = random.Random(moment).randint(1, count_writes(lambda: forget(rehearsal.base, sessions)))
    sessions = with_every_feature(world, monkeypatch)
    blow = (lambda: forget(world.base, sessions), at, lambda _: os.kill(os.getpid(), signal.SIGKILL))
    child = multiprocessing.get_context("fork").Process(target=strike, args=blow)
    child.start()
    child.join()
    world.reopen()
    if moment % 2:
        world.run()
    forget(world.base, [found for session in sessions for found in matching_sessions(world.base, session)])
    assert b"zebrafish" not in world.stored_bytes().lower()
    assert world.lesson("run the tests").verdict == "accepted"


def test_forgetting_a_fork_spares_what_it_copied(world):
    original = world.claude().user(PNPM).agent("Done.")
    fork = world.claude()
    fork.path.write_text(original.path.read_text().replace(original.session, fork.session))
    fork.user("now the zebrafish")
    world.run()
    forget(world.base, [fork.session])
    assert world.turns() == [PNPM]


def test_the_persons_wording_and_notes_stay(world):
    record_note(world.base, "Never edit generated migrations", "imperative", at_terminal=True)
    private = world.claude().user(PNPM).user("never edit generated migrations")
    world.learn(PNPM)
    edit(world.base, world.lesson("pnpm").id, rule="Install with pnpm only.")
    assert world.lesson("migrations").evidence
    forget(world.base, [private.session])
    assert world.lesson("pnpm").rule == "Install with pnpm only."
    assert world.lesson("migrations").evidence == ()


def test_a_remedy_goes_with_the_session_that_found_it(world):
    sessions = [world.claude().user("test it").ran("shfmt a.sh", "bash: shfmt: command not found", 127) for _ in "abc"]
    sessions[-1].ran("zebrafish x shfmt -- shfmt a.sh")
    world.run()
    lesson = world.lesson("zebrafish")
    forget(world.base, [sessions[-1].session])
    assert b"zebrafish" not in world.stored_bytes() and len(world.state.observations[lesson.id].evidence) == 2


def test_a_settled_conflict_stays_settled(world):
    private = world.claude().user("Always squash feature commits")
    world.learn("Always squash feature commits")
    world.learn("Never squash feature commits")
    (conflict,) = open_conflicts(world.state)
    resolve(world.base, conflict.id, "dismiss")
    forget(world.base, [private.session])
    world.run()
    assert open_conflicts(world.state) == []


@pytest.mark.parametrize("step", ["merge", "drop"])
def test_wording_goes_although_a_verdict_fixed_it(world, step):
    private = world.claude().user("never deploy zebrafish on fridays")
    world.claude().user("always wait for monday to release")
    world.run()
    lesson = world.lesson("zebrafish")
    merge(world.base, [lesson.id, world.lesson("monday").id])
    if step == "drop":
        drop_quote(world.base, lesson.id, lesson.evidence[0].key)
    forget(world.base, [private.session])
    assert b"zebrafish" not in world.stored_bytes() and world.lesson("monday").id == lesson.id


def test_forget_erases_a_session_everywhere_and_for_good(world):
    world.learn("always use pnpm, never npm")
    private = (
        world.claude().user("never mention zebrafish in commits, always say fish").ran("feed zebrafish", "boom", 1)
    )
    private.agent("LEARNED: zebrafish are the client").user("always use pnpm, never npm, zebrafish")
    world.run()
    reject(world.base, [world.lesson("mention").id])
    world.run(rebuild=True)
    copy = private.path.with_name("00000000-0000-0000-0000-000000000000.jsonl")
    copy.write_bytes(private.path.read_bytes())
    world.run()
    highest = world.state.highest["O"]
    forget(world.base, [private.session])
    assert b"zebrafish" not in world.stored_bytes()
    private.user("more about zebrafish")
    world.reopen()
    world.run(rebuild=True)
    assert b"zebrafish" not in world.stored_bytes()
    assert len(world.lesson("pnpm").evidence) == 2 and world.state.highest["O"] >= highest


def test_a_models_headings_and_guards_go_with_the_session_that_they_came_from(world):
    world.write("CLAUDE.md", "# Mill\n\n- Leave the old tools alone.\n- Sweep up afterwards.\n")
    said = "always weigh the sacks before you close a batch"
    world.learn(said)
    lesson = world.lesson("weigh the sacks")
    world.claude().user("tidy up").ran("broom --all", "")
    world.run()
    earlier = set(world.state.sessions)
    world.claude().user(said).ran("ocelotctl sync", "")
    world.run()
    packet = prepare(world)
    placed = {"rule": lesson.rule, "evidence": [cite(packet, said)], "file": "CLAUDE.md", "heading": "Ocelot batches"}
    guards = [
        {"kind": "guard", "line": {"ref": f"CLAUDE.md:{line}", "quote": quote}, "guard": f"never: {{command: {tool}}}"}
        for line, quote, tool in [(3, "old tools", "ocelotctl"), (4, "Sweep up", "broom")]
    ]
    answer(world, packet, placed, written=guards)
    assert b"Ocelot batches" in world.stored_bytes() and len(world.state.guards) == 2
    forget(world.base, list(world.state.sessions.keys() - earlier))
    assert b"ocelot" not in world.stored_bytes().lower()
    assert [guard.check.commands for guard in world.state.guards.values()] == [("broom",)]
    assert world.lesson("weigh the sacks").id == lesson.id
