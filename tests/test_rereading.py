"""What an older reader stored is read again, and verdicts last."""

from msgspec import structs

from pipeline.stages.review.verdicts import reject
from tests.test_speakers import with_header

BRIEF = "From now on, never touch the vendor folder."


def age(world):
    """Make the knowledge base look as the first reader left it."""
    with world.base.change("run") as change:
        change.state.facts.read = ""
    with world.base.locked():
        batches = world.base.ledger.batches()
        world.base.ledger.rewrite([structs.replace(b, cursor=structs.replace(b.cursor, reader=0)) for b in batches])


def misread_briefs(world, monkeypatch, *prompts, **selection):
    for _ in range(2):
        session = with_header(world.codex(), source="mcp")
        for prompt in prompts:
            session.user(prompt)
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.agents.codex.reading.CodexCarry.briefed", property(lambda _: "never", lambda *_: None))
        world.run(**selection)
    age(world)


def test_a_misread_lesson_goes_and_verdicts_ids_and_deleted_transcripts_stay(world, monkeypatch):
    world.learn("From now on, always use pnpm, never npm.")
    for path in world.claude().path.parent.iterdir():
        path.unlink()
    misread_briefs(world, monkeypatch, BRIEF, "Always answer in French.", "Never log card numbers.")
    assert world.lesson("vendor").promoted
    reject(world.base, [world.lesson("French").id])
    world.adopt("card numbers")
    kept = world.lesson("pnpm")

    assert "3 lessons quoted words that you did not type" in world.run().notices[0]
    records = [*world.state.observations.values(), *world.state.entries.values()]
    assert not any("vendor" in record.rule for record in records)
    assert all(p.entry in world.state.entries for p in world.state.proposals.values())
    assert (world.lesson("French").verdict, world.lesson("card").verdict) == ("rejected", "accepted")
    assert structs.replace(world.lesson("pnpm"), searched=kept.searched) == kept
    assert BRIEF not in world.turns()
    again = world.run()
    assert (again.summary(), again.notices) == ("Nothing new.", [])


def test_transcripts_that_from_named_are_read_again_too(world, monkeypatch, tmp_path):
    misread_briefs(world, monkeypatch, BRIEF)
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "empty"))
    world.run()
    assert world.turns() == [] and world.queue() == []
