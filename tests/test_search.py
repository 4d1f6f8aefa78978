"""Searching what the person typed, and making a lesson of it."""

import pytest

from pipeline.extras.notes.picking import add_quote, node_evidence, pick_lesson, suggested_rule
from pipeline.stages.harvest.history import History
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.review.apply import undo
from pipeline.stages.review.search import TypedTurns
from pipeline.stages.review.verdicts import accept_lesson, reject
from pipeline.store.events import Batch, Cursor, Source, Turn
from pipeline.store.records import Node
from tests.reviewing import seated

FIRST = "the invoice totals looked off by a cent again"
SECOND = "invoice totals are off by one cent on the summary page"
RULE = "Round invoice totals once, at the end."


def typed(world):
    return TypedTurns(world.history(), Rulebook.load(world.forge))


def found(world, text):
    return [hit.evidence.quote for hit in typed(world).search(text)]


@pytest.fixture
def invoices(world):
    world.claude(5).user("add a basket page").agent("The basket is there.").user(FIRST).agent("I will look.")
    world.codex(3).user(f"Good morning. {SECOND}").agent("Fixed.").user("rename the header")
    world.run()
    return world


def test_only_typed_words_are_found(world):
    session = world.claude().user("where does the heron nest?").agent("A heron nests in trees.")
    session.ran("grep heron birds.txt", "heron: error").user("see this\n```\nheron = 1\n```")
    session.user("<system-reminder>heron</system-reminder>go on").user("<bash-input>echo heron</bash-input>")
    session.user('look <pasted_content id="a1">heron facts</pasted_content id="a1">')
    world.run()
    [hit] = world.json("search", "HERON")
    assert list(hit) == ["file", "line", "quote", "timestamp"]
    assert (hit["file"], hit["quote"]) == (session.path.name, "where does the heron nest?")
    assert hit["quote"] in session.path.read_text().splitlines()[hit["line"] - 1]


def test_the_phrase_comes_first_and_then_the_newest(invoices):
    assert found(invoices, "cent invoice") == [SECOND, FIRST]
    assert found(invoices, "off by a") == [FIRST, SECOND]
    assert found(invoices, "invoice header") == found(invoices, ".*") == found(invoices, " ") == []


def test_accents_apostrophes_and_other_scripts(world):
    said = ["don’t touch the Cafe\u0301 menu", "コミットの前にテストを実行して", f"{'so on, ' * 150}mind the walrus"]
    for text in said:
        world.claude().user(text)
    world.run()
    assert found(world, "don't CAFÉ") == said[:1]
    assert found(world, "テスト") == said[1:2]
    [quote] = found(world, "walrus")
    assert quote.endswith("mind the walrus") and quote in said[2]


def test_searching_creates_nothing_and_refuses_an_empty_text(world):
    assert "insight-forge run" in world.cli("search", "x").stderr
    assert "empty" in world.cli("search", " ", code=2).stderr
    assert not world.forge.exists()


def test_a_hit_becomes_a_lesson_that_outlasts_runs_and_can_be_undone(invoices):
    before = invoices.queue()
    lesson, _ = pick_lesson(invoices.base, typed(invoices).search("looked off")[0].evidence, RULE)
    similar = typed(invoices).similar([RULE, FIRST], {cited.event for cited in lesson.evidence})
    assert [hit.evidence.quote for hit in similar] == [SECOND]
    add_quote(invoices.base, lesson.id, similar[0].evidence)
    for rebuild in (False, True):
        invoices.claude().user("add a till")
        invoices.run(rebuild=rebuild)
        kept = invoices.lesson(RULE)
        assert (kept.id, [cited.quote for cited in kept.evidence]) == (lesson.id, [FIRST, SECOND])
        assert kept in invoices.queue()
    undo(invoices.base)
    assert [cited.quote for cited in invoices.lesson(RULE).evidence] == [FIRST]
    undo(invoices.base)
    invoices.run()
    assert invoices.queue() == before and not invoices.state.entries


def test_a_quote_of_a_known_lesson_makes_no_second_one_and_a_rejection_stands(world):
    world.learn("always use pnpm, never npm")
    known, cited = world.lesson("pnpm"), typed(world).search("pnpm")[0].evidence
    lesson, _ = pick_lesson(world.base, cited, "Install with pnpm only.")
    assert (lesson.id, lesson.evidence) == (known.id, known.evidence)
    assert world.lesson("pnpm").rule == world.state.entries[known.promoted_to].rule == "Install with pnpm only."
    reject(world.base, [known.id])
    _, outcome = pick_lesson(world.base, cited, "Use pnpm.")
    assert "stays rejected" in outcome.message and not world.queue()


def test_a_failed_command_is_quoted_as_the_agents(world):
    world.claude().user("ship it").ran("make deploy", "no rule to make target")
    world.run()
    [(transcript, call)] = world.history().calls()
    where = {"session_id": transcript.source.session, "file": transcript.source.name, "line": call.line}
    cited = node_evidence(
        world.history(), Rulebook.load(world.forge), Node(id="N9", type="dead_end", title="", **where)
    )
    lesson, _ = pick_lesson(world.base, cited, "Deploy with `just ship`.")
    assert (cited.quote, cited.source, lesson.provenance) == ("make deploy", "ai-executed", "user-revised")


def test_a_chosen_option_is_quoted_as_endorsed_and_is_no_typed_word(world):
    answer = Turn(
        "a1", 1, "2027-02-01T09:00:00Z", "Redis", "answer", question="Which cache?", options=("Redis", "None")
    )
    history = History([Batch("a.jsonl", Source("claude", "a.jsonl", "a", "/shop"), Cursor(), [answer])])
    rules, node = (
        Rulebook.load(world.forge),
        Node(id="N9", type="decision", title="", session_id="a", file="a.jsonl", line=1),
    )
    cited = node_evidence(history, rules, node)
    assert (cited.quote, cited.source) == ("Redis", "user-revised")
    assert TypedTurns(history, rules).search("redis") == []


async def test_from_a_search_to_a_written_rule(invoices):
    async with seated(invoices, size=(80, 24)) as seat:
        await seat.press("F")
        await seat.type("looked off")
        await seat.press("enter")
        await seat.sees(FIRST, "I will look.")
        await seat.press("plus", "ctrl+u")
        await seat.type(RULE)
        await seat.press("enter")
        await seat.sees("Similar turns", SECOND)
        await seat.press("y")
        assert seat.at == ("staging", invoices.lesson(RULE).id)
        await seat.press("y")
        await seat.sees("Write this to")
        await seat.press("y")
    assert len(invoices.lesson(RULE).evidence) == 2
    assert RULE in "".join(path.read_text() for path in invoices.root.glob("*.md"))


@pytest.mark.parametrize("key", ["F", "M", "P", "W"])
async def test_the_new_keys_give_way_to_a_remapped_one(invoices, key):
    async with seated(invoices, keys={"tree": key, "reject": "h"}) as seat:
        await seat.press(key)
        assert seat.at[0] == "tree"


async def test_a_line_with_markup_and_control_characters_stays_text(world):
    world.claude().user("mind the [bold red]gap[/] \x1b[2J and (this")
    world.run()
    async with seated(world, size=(80, 24)) as seat:
        await seat.press("F")
        await seat.type("(this [bold")
        await seat.sees("[bold red]gap[/]")
        assert "\x1b" not in seat.text


@pytest.mark.parametrize("accepted", [False, True])
def test_forgetting_a_session_erases_the_lesson_that_was_made_of_its_words(invoices, accepted):
    cited = typed(invoices).search("looked off")[0].evidence
    lesson, _ = pick_lesson(invoices.base, cited, "Check that no invoice totals looked off by a cent again.")
    if accepted:
        accept_lesson(invoices.base, lesson.id)
    invoices.cli("forget", cited.session, "--yes")
    assert FIRST.encode() not in invoices.stored_bytes()
    invoices.reopen()
    assert found(invoices, "looked off") == []
    assert accepted or b"looked off" not in invoices.stored_bytes()


def test_a_wording_that_was_only_the_quote_is_forgotten_though_the_lesson_stays(invoices):
    second, first = (hit.evidence for hit in typed(invoices).search("invoice totals"))
    lesson, _ = pick_lesson(invoices.base, first, suggested_rule(first))
    add_quote(invoices.base, lesson.id, second)
    invoices.run(rebuild=True)
    assert "looked off" in invoices.state.observations[lesson.id].rule
    invoices.cli("forget", first.session, "--yes")
    assert invoices.reopen().state.observations[lesson.id].evidence == (second,)
    assert b"looked off" not in invoices.stored_bytes()
