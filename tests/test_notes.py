import pytest

from pipeline.errors import ForgeError
from pipeline.extras.forget.sessions import forget
from pipeline.extras.notes import ideas
from pipeline.extras.notes.recording import record_note
from pipeline.stages.mature.advance import stale_day
from pipeline.stages.review.apply import undo
from pipeline.stages.review.verdicts import reject
from tests.outside import pass_days

RULE = "Never edit generated migrations"
IDEA = "Try a read replica for the reports"


def note(world, text, kind="imperative", typed=True):
    return record_note(world.base, text, kind, at_terminal=typed).observation


def test_only_a_note_typed_at_a_terminal_is_the_persons_word(world, monkeypatch):
    assert note(world, RULE).provenance == "user"
    assert "ai-suggested" in world.cli("note", "Prices are integer cents").stdout
    monkeypatch.setenv("CODEX_THREAD_ID", "thread")
    assert note(world, "Mail goes through the queue").provenance == "ai-suggested"


def test_a_note_waits_for_its_verdict_and_survives_a_rebuild(world):
    note(world, RULE)
    world.learn("always use pnpm, never npm")
    world.run(rebuild=True)
    assert world.lesson("migrations") in world.queue() and not world.lesson("migrations").promoted
    world.adopt("migrations")
    assert RULE in world.read("CLAUDE.md")


def test_a_repeated_note_is_one_lesson_and_a_rejected_one_stays_rejected(world):
    first = note(world, RULE, typed=False)
    assert (again := note(world, RULE)).id == first.id and again.provenance == "user"
    reject(world.base, [first.id])
    assert not note(world, RULE.lower()).alive and world.queue() == []


def test_an_agents_note_does_not_change_what_the_person_said(world):
    world.learn("always use pnpm, never npm")
    before = world.lesson("pnpm")
    after = note(world, before.rule, typed=False)
    assert (after.id, after.evidence, after.origin, after.score) == (before.id, before.evidence, "mined", before.score)


def test_forgetting_a_session_erases_its_agents_notes(world, monkeypatch):
    session = world.codex().user("look around")
    world.run()
    monkeypatch.setenv("CODEX_THREAD_ID", session.session)
    note(world, RULE)
    forget(world.base, [session.session])
    assert b"migrations" not in world.stored_bytes()


def test_a_note_is_redacted_and_kept_whole(world):
    lesson = note(world, "Deploy with\n# password=hunter2hunter2 " + "and more " * 50 + "to the end")
    assert lesson.needs_edit and lesson.context.endswith("to the end") and "\n" not in lesson.rule
    assert b"hunter2" not in world.stored_bytes()


@pytest.mark.parametrize("text", [" ", "x" * 10_001], ids=["empty", "huge"])
def test_a_bad_note_is_refused_and_creates_nothing(world, text):
    with pytest.raises(ForgeError):
        note(world, text)
    assert not world.forge.exists()


def test_the_life_of_an_idea(world, monkeypatch):
    def stage():
        return ideas.stage_of(world.lesson("replica"), stale_day(world.state))

    idea = note(world, IDEA, "idea")
    assert stage() == "open" and world.queue() == []
    pass_days(monkeypatch, 14)
    assert stage() == "stale"
    note(world, IDEA, "idea")
    assert stage() == "resurfaced"
    pass_days(monkeypatch, 14)
    assert stage() == "stale"
    ideas.keep(world.base, idea.id)
    assert stage() == "resurfaced"
    ideas.adopt(world.base, idea.id)
    world.run()
    assert stage() == "adopted" and not world.state.proposals
    undo(world.base)
    assert stage() == "resurfaced"
    ideas.drop(world.base, idea.id)
    assert stage() == "dropped"


def test_accepting_an_idea_adopts_it_and_makes_no_diff(world):
    world.cli("ideas", "--adopt", "O1", code=1)
    assert not world.forge.exists()
    world.cli("note", "--kind", "idea", IDEA)
    assert world.cli("accept", "O1").stdout == "Adopted O01.\n"
    assert world.json("proposals") == [] and world.json("status")["entries"] == 0


def test_the_ideas_command(world):
    world.cli("note", "--kind", "idea", IDEA)
    world.cli("note", RULE)
    assert [(idea["text"], idea["state"]) for idea in world.json("ideas")] == [(IDEA, "open")]
    assert "not an idea" in world.cli("ideas", "--drop", "O2", code=1).stderr
    world.cli("ideas", "--adopt", "O1")
    assert world.json("ideas") == [] and world.json("ideas", "--all")[0]["state"] == "adopted"
