"""Keys are pressed, and the stored result is checked."""

import sys
from contextlib import nullcontext

import pytest
from msgspec import structs

from insight_forge_tui.messages import JobRequested
from pipeline.agents.claude import CLAUDE
from pipeline.errors import ForgeError
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Conflict, Entry, Proposal, Side
from tests.reviewing import INSTRUCTIONS, PNPM, furnish, lesson, no_runs, node, put, quote, seated  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_runs")
CLEAR = "ctrl+u"


@pytest.fixture
def shop(world):
    furnish(world)
    return world


def stored(world, record_id):
    state = KnowledgeBase.open(world.project).state
    tables = (state.observations, state.entries, state.proposals, state.conflicts)
    return next((table[record_id] for table in tables if record_id in table), None)


async def test_two_keys_write_the_top_lesson_and_show_its_diff_on_the_way(shop):
    async with seated(shop) as seat:
        await seat.press("y")
        assert f"+ - {PNPM}" in seat.text
        assert shop.read("CLAUDE.md") == INSTRUCTIONS
        await seat.press("y")
        assert PNPM in shop.read("CLAUDE.md")
        assert seat.at == ("staging", "O02")
    assert seat.app.backend.close() == [
        "Reviewed: 1 accepted.",
        "Wrote 1 change to CLAUDE.md.",
        "For a commit message or pull request: insight-forge summary",
        "Still waiting: 5 lessons, 1 conflict, 2 diffs.",
    ]
    assert PNPM in shop.read(".insight-forge/logic/heuristics.md")


async def test_a_diff_left_for_later_waits_in_proposals(shop):
    async with seated(shop) as seat:
        await seat.press("y", "escape", "5")
        assert seat.listed == ["P01", "P02", "P03"]
    assert shop.read("CLAUDE.md") == INSTRUCTIONS


async def test_undo_goes_back_many_steps_across_restarts(shop):
    async with seated(shop) as seat:
        await seat.press("y", "y", "n")
    shop.reopen()
    async with seated(shop) as seat:
        await seat.press("z")
        assert seat.at == ("staging", "O02")
        await seat.press("z", "z")
        assert seat.at == ("staging", "O01")
        await seat.press("z")
        assert "nothing to undo" in seat.text
    assert shop.read("CLAUDE.md") == INSTRUCTIONS
    assert stored(shop, "O01").verdict == stored(shop, "O02").verdict == "pending"


async def test_undoing_an_accept_leaves_its_diff_even_if_a_run_had_proposed_it(shop):
    async with seated(shop) as seat:
        await seat.press("y", "escape")
    put(shop, structs.replace(stored(shop, "O01"), verdict="pending"))
    async with seated(shop) as seat:
        await seat.press("y", "e", "x", "enter", "z")
        assert seat.at[0] == "diffs"
        await seat.press("z")
        assert seat.at == ("staging", "O01")
    assert any(proposal.state == "pending" for proposal in shop.state.proposals.values())


async def test_keys_typed_ahead_each_act_on_the_next_lesson(shop):
    async with seated(shop) as seat:
        seat.burst(*"nnjs")
        await seat.until(lambda: len(seat.listed) == 3)
    assert stored(shop, "O01").verdict == stored(shop, "O02").verdict == "rejected"
    assert stored(shop, "O04").snoozed_until


async def test_text_typed_ahead_lands_whole_in_its_field(shop):
    async with seated(shop) as seat:
        seat.burst("e", *"nyq1", "enter", "d", "j", "enter", "slash", *"changelog", "enter", "n")
        await seat.until(lambda: len(shop.state.undo_stack) == 3)
    assert (stored(shop, "O01").rule, len(stored(shop, "O01").evidence)) == (f"{PNPM}nyq1", 1)
    assert [o.id for o in shop.state.observations.values() if not o.alive] == ["O05"]


async def test_a_key_typed_ahead_waits_for_what_a_form_leads_to(shop):
    async with seated(shop) as seat:
        seat.burst("G", "y", *"round", "enter", "n")  # saving the wording accepts the lesson, and `n` meets its diff
        await seat.until(lambda: len(shop.state.undo_stack) == 3)
    lesson = stored(shop, "O06")
    assert lesson.verdict == "accepted"
    assert [p.state for p in shop.state.proposals.values() if p.entry == lesson.promoted_to] == ["rejected"]


async def test_a_diff_that_was_never_painted_is_not_written(shop):
    async with seated(shop) as seat:
        with seat.app.batch_update():
            seat.burst("y", "y")
            await seat.until(lambda: "Nothing was written" in seat.app.review.status[0])
    assert shop.read("CLAUDE.md") == INSTRUCTIONS


async def test_a_rejected_lesson_can_be_restored_from_its_view(shop):
    async with seated(shop) as seat:
        await seat.press("n", "v", "v", "v")
        assert seat.listed == ["O01"]
        await seat.press("r")
    assert stored(shop, "O01").verdict == "pending"


@pytest.mark.parametrize(
    ("key", "field", "values"),
    [("n", "verdict", ["rejected"] * 2), ("s", "snoozed_until", ["2027-03-15"] * 2), ("m", "merged_into", ["", "O04"])],
)
async def test_marked_lessons_get_one_verdict_together(shop, key, field, values):
    async with seated(shop) as seat:
        await seat.press("j", "j", "j", "space", "space", key)
        assert not seat.app.review.pane.marked
    assert [getattr(stored(shop, record_id), field) for record_id in ("O04", "O05")] == values
    assert stored(shop, "O06").alive


async def test_a_wrong_quote_is_dropped(shop):
    async with seated(shop) as seat:
        await seat.press("d", "j", "enter")
    assert [cited.session for cited in stored(shop, "O01").evidence] == ["c"]


async def test_a_refused_edit_keeps_the_form_open(shop):
    async with seated(shop) as seat:
        await seat.press("e", CLEAR, "enter")
        assert "A rule needs" in seat.text
        await seat.type("Use yarn q1")
        await seat.press("enter")
    assert stored(shop, "O01").rule == "Use yarn q1"


@pytest.mark.skipif(sys.platform == "win32", reason="the editor is a shell script")
async def test_a_long_edit_goes_through_the_editor(shop, monkeypatch):
    editor = shop.write("editor", "#!/bin/sh\nprintf '\\357\\273\\277Use bun.\\r\\n' > \"$1\"\n")
    editor.chmod(0o755)
    async with seated(shop) as seat:
        monkeypatch.setattr(seat.app, "suspend", nullcontext)
        monkeypatch.setenv("EDITOR", "no-such-editor")
        await seat.press("e", "ctrl+o")
        assert "no-such-editor" in seat.text
        monkeypatch.setenv("EDITOR", str(editor))
        await seat.press("ctrl+o", "enter")
    assert stored(shop, "O01").rule == "Use bun."


async def test_a_bare_quote_is_reworded_before_it_is_accepted(shop):
    async with seated(shop) as seat:
        await seat.press("G", "y")
        assert stored(shop, "O06").verdict == "pending"
        await seat.press(CLEAR)
        await seat.type("Sort by date.")
        await seat.press("enter", "y")
    assert "- Sort by date." in shop.read("CLAUDE.md")


async def test_each_agent_that_lacks_the_rule_gets_its_own_diff(shop):
    shop.write("AGENTS.md", "# Shop\n")
    put(shop, structs.replace(shop.state.sessions["b"], agent="codex"))
    async with seated(shop) as seat:
        await seat.press("y", "y")
        assert "(2 of 2)" in seat.text
        await seat.press("y")
        assert seat.at == ("staging", "O02")
    assert PNPM in shop.read("CLAUDE.md")
    assert PNPM in shop.read("AGENTS.md")


@pytest.mark.parametrize(
    ("key", "field", "value"),
    [
        ("y", "verdict", "accepted"),
        ("n", "verdict", "rejected"),
        ("r", "stale", False),
        ("s", "snoozed_until", "2027-03-15"),
    ],
)
async def test_stale_triage_takes_one_key_a_lesson_and_ends(shop, key, field, value):
    async with seated(shop) as seat:
        await seat.press("S")
        assert "1 of 2" in seat.text
        await seat.press(key)
        assert "2 of 2" in seat.text
        await seat.press(key)
        assert "Stale triage is done" in seat.text
        await seat.press("escape")
        assert seat.at == ("staging", "O01")
    assert getattr(stored(shop, "O04"), field) == getattr(stored(shop, "O05"), field) == value
    assert shop.read("CLAUDE.md") == INSTRUCTIONS


async def test_the_filter_is_fuzzy_and_its_letters_are_no_verdicts(shop):
    async with seated(shop) as seat:
        await seat.press("slash")
        await seat.type("chnglg")
        await seat.press("enter")
        assert seat.listed == ["O05"]
        await seat.press("escape")
        assert (len(seat.listed), seat.at) == (6, ("staging", "O05"))
        await seat.press("slash")
        await seat.type("[^\\(y")
        await seat.press("escape")
        assert len(seat.listed) == 6
    assert not shop.state.undo_stack


async def test_cross_edges_and_bound_lessons_are_followed_and_returned_from(shop):
    async with seated(shop) as seat:
        await seat.press("2", "v", "f", "l", "l")
        assert seat.at == ("tree", "N07")
        await seat.press("o", "enter")
        assert seat.at == ("tree", "N02")
        await seat.press("o", "j", "enter")
        assert seat.at == ("staging", "O01")
        await seat.press("escape", "escape")
        assert seat.at == ("tree", "N07")


async def test_the_tree_folds_and_narrows_by_type_and_session(shop):
    async with seated(shop) as seat:
        await seat.press("2", "v", "space", "j", "space")
        assert seat.listed[:3] == ["session:c", "session:b", "N04"]
        await seat.press("v", "v", "v")
        assert seat.listed == ["session:b", "N04", "N06"]
        await seat.press("V", "V", "V", "s", "end", "enter")
        assert seat.listed == ["session:a", "N01", "N02", "N03"]


async def test_a_cycle_made_by_hand_does_not_hang_the_tree(shop):
    put(shop, node(9, "question", "c", "hen", children=("N10",)), node(10, "question", "c", "egg", children=("N09",)))
    async with seated(shop) as seat:
        await seat.press("2", "v")
        assert {"N09", "N10"} <= set(seat.listed)


async def test_an_entrys_wording_counter_clause_and_status_are_edited(shop):
    async with seated(shop) as seat:
        await seat.press("3", "j")
        assert "none against" in seat.text and "Limit" not in seat.text
        await seat.press("e", "exclamation_mark", "tab")
        await seat.type("Not in `tax.py`, which needs 4 places")
        await seat.press("enter", "s", "j", "enter")
        assert "has a limit" in seat.text and "Not in `tax.py`" in seat.text
    entry = stored(shop, "R01")
    assert (entry.rule[-2:], entry.counter[:15], entry.status) == (".!", "Not in `tax.py`", "weakened")


async def test_an_entry_is_proposed_or_withdrawn(shop):
    async with seated(shop) as seat:
        await seat.press("3", "y")
        assert seat.at == ("diffs", "P02")
        await seat.press("escape", "n")
    assert stored(shop, "H01") is stored(shop, "P02") is None


@pytest.mark.parametrize(
    ("keys", "resolution", "line"),
    [
        (["y", "y"], "take-new", "- Indent with spaces, four columns wide.\n"),
        (["n"], "keep-old", "- Indent with tabs, four columns wide.\n"),
        (["d"], "dismiss", "- Indent with tabs, four columns wide.\n"),
        (["e", *" (Go)", "enter", "y", "escape"], "scope-both", "- Indent with tabs, four columns wide. (Go)\n"),
    ],
)
async def test_settling_a_conflict_leads_to_its_diff(shop, keys, resolution, line):
    async with seated(shop) as seat:
        await seat.press("j", "j", "y")
        assert seat.at == ("conflicts", "X01")
        await seat.press(*keys)
        assert seat.at[0] == "staging" and seat.app.review.pane.view == 0
    assert stored(shop, "X01").resolution == resolution
    assert shop.read("CLAUDE.md").endswith(line)


async def test_a_proposal_is_rejected_reworded_or_retargeted(shop):
    async with seated(shop) as seat:
        await seat.press("5", "n", "e", "exclamation_mark", "enter", "t", "j", "enter", "y")
    assert stored(shop, "P01").state == "rejected"
    assert "open a pull request.!" in shop.read("CLAUDE.local.md")
    assert shop.read("CLAUDE.md") == INSTRUCTIONS


async def test_a_rule_is_scoped_to_paths(shop):
    async with seated(shop) as seat:
        await seat.press("5", "j", "t", "end", "k", "enter")
        await seat.type("web/**")
        await seat.press("enter", "y")
    assert "web/**" in shop.read(".claude/rules/h01.md")


async def test_a_file_outside_the_project_is_named(shop):
    put(shop, Proposal(id="P01", target=str(CLAUDE.home() / "CLAUDE.md"), text="Be brief."))
    async with seated(shop, size=(200, 45)) as seat:
        await seat.press("5")
        assert f"outside the project, to {CLAUDE.home().resolve()}" in seat.text


@pytest.mark.parametrize("noticed", [False, True])
async def test_a_changed_file_refreshes_the_diff_before_it_can_be_accepted(shop, noticed):
    async with seated(shop) as seat:
        await seat.press("5")
        shop.write("CLAUDE.md", INSTRUCTIONS + "- Added meanwhile.\n")
        if noticed:
            await seat.press("R")
            await seat.settle()
            assert "changed while it was open" in seat.text
        await seat.press("y")
        assert "whole cents" not in shop.read("CLAUDE.md")
        assert "Added meanwhile." in seat.text
        await seat.press("y")
    assert shop.read("CLAUDE.md").count("whole cents") == shop.read("CLAUDE.md").count("Added meanwhile.") == 1


@pytest.mark.parametrize(("width", "lines"), [(119, 2), (120, 1)])
async def test_the_diff_is_side_by_side_from_120_columns(shop, width, lines):
    async with seated(shop, size=(width, 30)) as seat:
        await seat.press("5")
        assert sum("- - Prices" in line or "+ - Store" in line for line in seat.text.splitlines()) == lines


async def test_the_mouse_chooses_tabs_views_rows_and_keys(shop):
    async with seated(shop) as seat:
        await seat.click("Stale")
        assert seat.listed == ["O04", "O05"]
        await seat.click("Update the changelog")
        await seat.click("Reject ")
        await seat.until(lambda: seat.listed == ["O04"])
        await seat.click("Entries")
        await seat.until(lambda: seat.at == ("entries", "H01"))
    assert stored(shop, "O05").verdict == "rejected"


async def test_the_palette_runs_the_panes_commands(shop):
    async with seated(shop) as seat:
        await seat.press("colon")
        await seat.type("snooze")
        await seat.until(lambda: "Hide the lesson" in seat.text and "Accept the lesson" not in seat.text)
        await seat.press("enter")
        await seat.until(lambda: "O01" not in seat.listed)
    assert stored(shop, "O01").snoozed_until


async def test_remapped_keys_work_and_show_everywhere(shop):
    async with seated(shop, keys={"reject": "x, delete", "undo": "u", "help": "f1"}) as seat:
        await seat.press("n")
        assert not shop.state.undo_stack
        await seat.press("delete", "x", "u", "f1")
        assert "x del  Reject the lesson" in seat.text
    assert [stored(shop, record_id).verdict for record_id in ("O01", "O02")] == ["rejected", "pending"]


async def test_two_keys_can_be_swapped(shop):
    async with seated(shop, keys={"reject": "s", "snooze": "n", "session": "x", "status": "x", "undo": "!"}) as seat:
        await seat.press("s", "n", "n", "!")
    assert stored(shop, "O01").verdict == "rejected"
    assert [bool(stored(shop, record_id).snoozed_until) for record_id in ("O02", "O03")] == [True, False]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"keys": {"acept": "a"}}, "`acept` is not one of"),
        ({"keys": {"accept": "n"}}, "both `accept` and `reject`"),
        ({"keys": {"accept": "/"}}, "both `filter` and `accept`"),
        ({"keys": {"accept": ""}}, "needs a key"),
        ({"theme": "beige"}, "`theme` must be one of"),
    ],
)
async def test_bad_settings_are_refused_by_name(shop, settings, cause):
    with pytest.raises(ForgeError, match=cause):
        async with seated(shop, **settings):
            pass


async def test_every_theme_draws(shop):
    async with seated(shop, size=(80, 24)) as seat:
        await seat.press("5", "T")
        assert not seat.app.current_theme.dark
        for theme in seat.app.available_themes:
            seat.app.theme = theme
            await seat.pilot.pause()
            assert "whole cents" in seat.text


async def test_failures_become_notifications(shop, monkeypatch):
    monkeypatch.setattr("pipeline.run.run", lambda *_: 1 / 0)
    monkeypatch.setattr("pipeline.stages.review.verdicts.reject", lambda *_: {}["[/bold]"])
    async with seated(shop) as seat:
        await seat.press("n")
        seat.app.post_message(JobRequested("Thinking…", lambda base: int("x")))
        await seat.settle()
        await seat.until(lambda: all(name in seat.text for name in ("ZeroDivisionError", "[/bold]", "ValueError")))
        await seat.press("s")
    assert stored(shop, "O01").snoozed_until


@pytest.mark.parametrize("size", [(160, 45), (80, 24), (20, 6)])
async def test_hostile_text_stays_text_in_every_pane(world, size):
    bad = "[/b][@click=app.quit]x \x1b[31m\u202e\x9b 漢字 👩‍👩‍👧\t" + "w" * 100_000
    world.write("CLAUDE.md", f"- {bad}\n")
    put(
        world,
        lesson(1, bad, quote("a", 1, bad), quote("b", 1, bad), reasons=(bad,), stale=True, bound_to=("N01",), score=1),
        lesson(2, bad, quote("a", 2, bad), against=(quote("b", 2, bad),), promoted_to="H01", searched=bad),
        Entry(id="H01", kind="heuristic", rule=bad, counter=bad, from_staging="O02"),
        node(1, "pivot", "a", bad, from_=bad, result=bad, file=bad),
        Conflict(id="X01", old=Side(rule=bad, file=bad), new=Side(rule=bad, observation="O01")),
        Proposal(id="P01", target="CLAUDE.md", text="Say [/b][@click=app.quit]x \x1b[31m 漢字", reason=bad),
    )
    async with seated(world, size=size) as seat:
        for keys in ("1", "j o", "escape 2", "j", "3", "4", "5", "3 C", "n 1 d", "escape S"):
            await seat.press(*keys.split())
            assert not set(seat.text) & set("\x1b\u202e\x9b\t")
            if size[0] > 20:
                assert "[/b][@click=app.quit]x ␛[31m" in seat.text, keys


def test_without_a_terminal_it_names_queue(world):
    assert "insight-forge queue" in world.cli("tui", code=1).stderr
