import pytest

from tests.reviewing import furnish, no_runs, seated  # noqa: F401

MOVES = ("pagedown", "pageup", "end", "down", "home", "up")
SCREENS = {
    "picker": ("N",),
    "form": ("e",),
    "help": ("question_mark",),
    "question": ("D",),
    "palette": ("ctrl+p",),
    "filter": ("slash",),
    "page": ("enter",),
}


@pytest.mark.usefixtures("no_runs")
@pytest.mark.parametrize("size", [(1, 1), (8, 3), (60, 2)])
@pytest.mark.parametrize("screen", SCREENS)
async def test_every_screen_takes_the_moving_keys_with_no_room(world, screen, size):
    furnish(world)
    async with seated(world, size=size) as seat:
        await seat.press(*SCREENS[screen])
        await seat.settle()
        await seat.press(*MOVES, "escape")
        assert seat.app.is_running
        assert seat.app.screen is seat.app.review


@pytest.mark.usefixtures("no_runs")
async def test_a_picker_with_room_still_pages(world):
    furnish(world)
    async with seated(world) as seat:
        await seat.press("N", "pagedown")
        assert seat.app.focused.highlighted == 2
