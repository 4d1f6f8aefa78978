import shutil
from datetime import timedelta

import pytest

from pipeline import clock
from pipeline.errors import ForgeError
from pipeline.extras.notes.recording import record_note
from pipeline.stages.mature.entries import quadrant
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review import queue
from pipeline.stages.review.apply import undo
from pipeline.stages.review.editing import edit
from pipeline.stages.review.verdicts import accept_lesson, drop_quote, keep, merge, reject, snooze
from pipeline.store.records import NOT_EXPLORED
from tests.conftest import NOW

PUSH = "never push to main, always open a pull request"
PNPM = "always use pnpm, never npm"


def test_a_second_run_adds_nothing(world):
    world.learn(PUSH)
    stored = world.stored_bytes()
    assert world.run().summary() == "Nothing new."
    assert world.stored_bytes() == stored


def test_a_lesson_keeps_its_id_as_evidence_grows(world):
    world.claude().user("add a basket").agent("Done.").user(PUSH)
    world.run()
    first = world.lesson("push")
    assert not first.promoted
    world.learn(PUSH)
    grown = world.lesson("push")
    assert (grown.id, len(grown.evidence), grown.crystallized_via) == (first.id, 3, "verbal-affirmation")


def test_accepting_a_staged_lesson_crystallizes_and_proposes(world):
    world.claude().user(PUSH)
    world.run()
    outcome = accept_lesson(world.base, "o1")
    assert [p.id for p in pending_proposals(world.state)] == list(outcome.proposals) != []
    assert world.lesson("push").crystallized_via == "verbal-affirmation"
    assert world.queue() == [] and not (world.root / "CLAUDE.md").exists()


def test_a_rejected_lesson_takes_its_entry_along_and_does_not_return_reworded(world):
    world.learn(PUSH)
    reject(world.base, [world.lesson("push").id])
    assert world.state.entries == {} and pending_proposals(world.state) == []
    world.learn("always open a pull request and never push to the main branch")
    world.run(rebuild=True)
    assert queue.undecided(world.state, world.base.author) == [] and world.state.entries == {}


def test_undo_goes_back_step_by_step_across_restarts_and_runs(world):
    world.learn(PUSH, PNPM)
    before = [o.id for o in world.queue()]
    edit(world.base, world.lesson("pnpm").id, rule="Install with pnpm.")
    snooze(world.base, [world.lesson("pnpm").id])
    reject(world.base, [world.lesson("push").id])
    world.learn(PUSH, PNPM)
    for _ in range(3):
        undo(world.reopen())
    assert sorted(o.id for o in world.queue()) == sorted(before)
    assert "never npm" in world.lesson("pnpm").rule and len(world.lesson("push").evidence) == 4
    assert len(pending_proposals(world.state)) == 2
    with pytest.raises(ForgeError, match="nothing to undo"):
        undo(world.base)


def test_ids_are_never_reused(world):
    world.claude().user(PUSH)
    world.run()
    first = accept_lesson(world.base, "O01").proposals
    undo(world.base)
    assert accept_lesson(world.reopen(), "O01").proposals != first


def test_a_snooze_ends(world, monkeypatch):
    world.learn(PUSH)
    snooze(world.base, ["O01"], days=3)
    assert world.queue() == []
    monkeypatch.setattr(clock, "now", lambda: NOW + timedelta(days=3))
    assert len(world.queue()) == 1


def test_stale_is_a_flag_and_keeping_clears_it(world):
    world.claude(days_ago=14).user(PUSH)
    world.claude(days_ago=13).user(PNPM)
    world.claude(days_ago=0).user("add a basket page")
    world.run()
    assert [o.id for o in queue.stale_queue(world.state, world.base.author)] == [world.lesson("push").id]
    assert len(world.queue()) == 2
    keep(world.base, world.lesson("push").id)
    world.run()
    assert not world.lesson("push").stale


def test_merges_and_dropped_quotes_survive_later_runs(world):
    world.learn(PUSH, PNPM)
    merge(world.base, [world.lesson("push").id, world.lesson("pnpm").id])
    drop_quote(world.base, world.lesson("push").id, world.lesson("push").evidence[0].key)
    world.run(rebuild=True)
    (lesson,) = world.queue()
    assert "push" in lesson.rule and len(lesson.evidence) == 3


def test_rebuild_works_from_the_ledger_and_keeps_verdicts(world, isolated):
    world.learn(PUSH, PNPM)
    edit(world.base, world.lesson("push").id, rule="Do not push to main.")
    world.adopt("push")
    shutil.rmtree(isolated / ".claude")
    report = world.run(rebuild=True)
    assert (world.lesson("push").rule, world.lesson("push").verdict) == ("Do not push to main.", "accepted")
    assert [len(o.evidence) for o in world.queue()] == [2]
    assert "rebuilds" in report.notices[0]
    undo(world.base)
    assert not (world.root / "CLAUDE.md").exists()


def test_counter_evidence_is_quoted_or_else_not_explored(world):
    world.learn(PUSH, PNPM)
    world.claude().user("push to main just this once")
    world.run()
    rules = Rulebook.load(world.forge)
    pushed, installed = (world.state.entries[world.lesson(word).promoted_to] for word in ("push", "pnpm"))
    assert "push to main just this once" in pushed.counter and quadrant(pushed, rules) == "anchored"
    assert installed.counter == NOT_EXPLORED and quadrant(installed, rules) == "unexamined"
    assert "every session" in world.lesson("pnpm").searched


@pytest.mark.parametrize("hedge", ["It depends.", "May not apply in some cases", "There could be exceptions", "n/a"])
def test_a_hedge_is_no_counter_clause(world, hedge):
    world.learn(PNPM)
    with pytest.raises(ForgeError, match="fit any claim"):
        edit(world.base, "O01", counter=hedge)
    edit(world.base, "O01", counter="The docs site still builds with npm.")
    world.learn(PNPM)
    assert [entry.counter for entry in world.state.entries.values()] == ["The docs site still builds with npm."]


def test_a_refuted_claim_becomes_a_dead_end(world):
    world.claude().user("look around").agent("LEARNED: The cache is shared between workers")
    world.run()
    accept_lesson(world.base, "O01")
    edit(world.base, "C01", status="refuted")
    world.run()
    assert world.state.entries["D01"].hypothesis == "The cache is shared between workers"
    assert [p.entry for p in pending_proposals(world.state)] == ["D01"]


def test_only_the_same_job_working_counts_against_a_command_lesson(world):
    for _ in range(2):
        session = world.codex().user("check it").ran("pytest -q", "bash: pytest: command not found", 127)
        session.ran("uv run pytest -q").ran("git add notes/a.md", "The following paths are ignored by:\nnotes", 1)
    world.codex().user("again").ran("pytest tests/").ran("git add src/a.py").edited("x").ran("git add notes/a.md")
    world.claude().user("elsewhere").ran("pytest -x")
    world.run()
    against = [cited.quote for o in world.state.observations.values() for cited in o.against]
    assert sorted(against) == ["git add notes/a.md", "pytest tests/"]


def test_undo_takes_back_the_persons_note_but_not_an_agents(world):
    record_note(world.base, "The till rounds down", "insight", at_terminal=True)
    record_note(world.base, "Baskets expire hourly", "insight", at_terminal=False)
    assert undo(world.base).message == "Undid: Noted O01."
    assert list(world.state.observations) == ["O02"]
