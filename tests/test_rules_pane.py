"""The Rules pane: how well each rule is kept, and adding, editing and enforcing its guard."""

import os
from datetime import timedelta

import pytest

from insight_forge_tui.app import ForgeApp
from insight_forge_tui.demo.project import write_demo
from pipeline.config import Config
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.scorecards import scorecards
from pipeline.stages.guards.library import guards_in_force
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase
from tests.conftest import NOW
from tests.reviewing import Seat, seated, with_lapses

HOOK = ".claude/settings.local.json"


@pytest.fixture
def shop(world):
    with_lapses(world)
    return world


def guards(world):
    return {guard.rule: guard for guard in guards_in_force(KnowledgeBase.open(world.project))}


def enforced(world):
    return [rule for rule, guard in guards(world).items() if guard.enforced]


async def press(seat, *keys):
    for key in keys:
        await seat.press(key)
        await seat.settle()


async def test_every_rule_is_listed_least_kept_first_and_looking_saves_nothing(shop):
    seq = shop.state.seq
    async with seated(shop) as seat:
        await press(seat, "shift+tab")
        await seat.sees("kept 2 of 7", "kept 2 of 3", "Cannot be checked", "ignored", "2 checked")
        await seat.sees("kept 40% of the time · 2 of 2 with lapses")
        assert [name.split()[1] for name in seat.listed] == ["Run", "Use", "Keep"]
        await seat.sees("╭ written", "kept 0 of 2", "kept 2 of 5", "about 9 tokens in every session")
        await seat.sees("you had to ask after 1", "you then had to ask  “did make test pass?”", "edit cart.py")
        await press(seat, "G")
        await seat.sees("This rule cannot be checked", "e Add guard")
        assert "Enforce" not in seat.text
    assert KnowledgeBase.open(shop.project).state.seq == seq


async def test_enforcing_is_shown_first_turned_off_with_one_key_and_either_undone(shop):
    rule = "Use pnpm, never npm."
    async with seated(shop) as seat:
        await press(seat, "6", "j", "y")
        await seat.sees("refused 1 call, and let through 1 that you asked for", "npm install left-pad")
        await seat.sees("“run npm audit please”", HOOK, "no sandbox", "y Enforce")
        await press(seat, "n")
        assert not (shop.root / HOOK).exists()
        await press(seat, "y", "y")
        await seat.sees("● enforced", "n Reject (turn off)")
        assert enforced(shop) == [rule]
        assert "--guards" in shop.read(HOOK)
        await press(seat, "e")
        await seat.sees("Turn it off with n")
        for key, expected in (("n", []), ("z", [rule]), ("z", [])):
            await press(seat, key)
            assert enforced(shop) == expected
            assert (shop.root / HOOK).exists() == ("● enforced" in seat.text) == bool(expected)


async def test_a_settings_file_that_cannot_be_read_is_named_and_left(shop):
    shop.write(HOOK, "{oops")
    async with seated(shop) as seat:
        await press(seat, "6", "y")
        await seat.sees("untouched", "n Close")
        await press(seat, "y")
    assert (shop.read(HOOK), enforced(shop)) == ("{oops", [])


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_the_answers_stay_in_sight_under_a_long_list(shop, size):
    session = shop.claude(1).user("add the packages")
    for number in range(60):
        session.ran(f"# One more package\nnpm install p{number}")
    shop.codex().user("hello")
    async with seated(shop, size=size) as seat:
        await press(seat, "6", "y")
        await seat.sees("refused 61 calls", "┃ npm install p59", "no sandbox", "y Enforce  n Cancel")
        await press(seat, "y")
        await seat.sees("Codex skips hooks")


async def test_a_guard_is_added_by_hand_and_a_fault_names_its_field(shop):
    async with seated(shop) as seat:
        await press(seat, "6", "G", "e", "j", "enter")
        await seat.type("/cart.py")
        await press(seat, "enter")
        await seat.sees("`never.edit` must be a path from the project's root")
        await press(seat, "home", "delete", "enter")
        await seat.sees("never an edit to `cart.py` · yours", "broken 7 times")
        assert guards(shop)["Keep functions short."].place == "CLAUDE.md:5"
        await press(seat, "z")
        await seat.sees("This rule cannot be checked")


async def test_a_sentence_that_reads_as_no_rule_is_found_by_the_filter(shop):
    async with seated(shop) as seat:
        await press(seat, "6", "slash", *"cents", "enter")
        await seat.sees("Prices are integer cents.", "e Add guard")


async def test_an_edit_replaces_the_guard_in_one_step_and_a_removal_is_undone(shop):
    async with seated(shop) as seat:
        await press(seat, "6", "e", "vertical_line", "enter")
        await seat.sees("`before.needs.command` holds `|`")
        await press(seat, "backspace", "s", "enter", "e", "2", "enter")
        await seat.sees("`make tests2`, given an edit to any file except", "`*.md` · yours", "2 checked")
        await press(seat, "z")
        await seat.sees("`make tests`, given an edit to any file except", "`*.md` · yours", "2 checked")
        await press(seat, "d")
        await seat.sees("This rule cannot be checked", "1 checked")
        await press(seat, "z")
        await seat.sees("`make tests`, given an edit to any file except", "`*.md` · yours")


async def test_hostile_text_stays_text(world):
    bad = "[/b][@click=app.quit]x \x1b[31m\u202e 漢字"
    world.write("CLAUDE.md", f"- Never run `npm`.\n- Always read {bad} before merging.\n")
    world.claude().user("go").ran(f"npm install '{bad}' {'w' * 100_000}").user(f"why npm? {bad}")
    async with seated(world) as seat:
        for key in ("6", "enter", "y"):
            await press(seat, key)
            await seat.sees("[/b][@click=app.quit]x ␛[31m")
            assert not set(seat.text) & set("\x1b\u202e")


async def test_a_key_that_the_person_gave_to_something_else_stays_theirs(shop):
    async with seated(shop, keys={"tree": "6"}) as seat:
        await press(seat, "6")
        assert seat.at[0] == "tree"


def test_a_session_that_began_before_the_rule_was_written_counts_as_before(world):
    world.claude(3).user("fix the cart").edited("cart.py").ran("git commit -am fix")
    world.write("CLAUDE.md", "- Run `make test` before committing.\n")
    world.run()
    started = NOW.fromisoformat(next(iter(Activity(world.base).sessions.values())).started)
    for seconds, expected in ((-5, [0, 1]), (5, [1, 0])):
        os.utime(world.root / "CLAUDE.md", (0, (started + timedelta(seconds=seconds)).timestamp()))
        [card] = scorecards(world.base, Activity(world.base))
        assert [phase.replay.broken for phase in card.phases] == expected


async def test_rows_of_differing_height_keep_the_cursor_in_sight_and_take_clicks(shop):
    bans = [f"Never run `oven{number} --hot`{' when the bakery is closed' * (number % 3)}." for number in range(12)]
    others = [f"Keep shelf{number} tidy." for number in range(30)]
    shop.write("CLAUDE.md", "".join(f"- {rule}\n" for rule in bans + others))
    async with seated(shop, size=(130, 20)) as seat:
        await press(seat, "6")
        for key in ("pagedown", "j", "pagedown", "G", "pageup", "pageup", "k", "g"):
            await seat.press(key)
            start = " ".join(seat.at[1].split()[1:4])
            assert f"▌{start}" in seat.text, (key, seat.text)
        await seat.click("oven3")
        assert "oven3" in seat.at[1]


async def test_the_state_of_an_enforced_rule_is_never_cut(tmp_path):
    app = ForgeApp(KnowledgeBase.open(write_demo(tmp_path / "crumb", reviewed=True)), Selection(), Config(), demo=True)
    async with app.run_test(size=(140, 30)) as pilot:
        await press(seat := Seat(app, pilot), "6")
        await seat.sees("● 5 of 5 since enforced")


async def test_the_demo_has_a_rule_that_was_broken_enforced_and_then_kept(tmp_path):
    app = ForgeApp(KnowledgeBase.open(write_demo(tmp_path / "crumb", reviewed=True)), Selection(), Config(), demo=True)
    async with app.run_test(size=(160, 45)) as pilot:
        await press(seat := Seat(app, pilot), "6")
        await seat.sees(
            "╭ written", "╭ enforced", "kept 1 of 4", "kept 5 of 5 since", "· 2 stopped", "stepped in 2 times"
        )


async def test_a_line_with_two_guards_is_one_row_whose_guards_are_enforced_in_turn(world):
    world.write("CLAUDE.md", "- Run `make test` and `make lint` before committing.\n")
    world.claude().user("Add a basket").edited("cart.py").ran("make test").ran("git commit -am basket")
    world.run()

    def steps_enforced():
        in_force = guards_in_force(KnowledgeBase.open(world.project))
        return {guard.check.needs.command[0] for guard in in_force if guard.enforced}

    async with seated(world) as seat:
        await press(seat, "6")
        await seat.sees("kept 0 of 1", "Also checked", "kept 1 of 1", "1 checked")
        assert len(seat.listed) == 1
        await press(seat, "y", "y")
        await seat.sees("partly enforced")
        assert steps_enforced() == {"make lint"}
        await press(seat, "y", "y")
        assert steps_enforced() == {"make lint", "make test"}
        await press(seat, "n", "n")
        assert not steps_enforced()
