"""Pictures of the app. After a deliberate change: `make test ARGS=--snapshot-update`, then look at `snapshots/`."""

import os

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from insight_forge_tui.demo.screenshot import picture_of
from tests.conftest import NOW
from tests.reviewing import furnish, no_runs, seated, with_a_record, with_lapses  # noqa: F401
from tests.world import World

pytestmark = pytest.mark.usefixtures("no_runs")
PANES = {"staging": "1", "tree": "2 v j", "entries": "3", "conflicts": "4", "proposals": "5"}
OTHERS = {
    "diff": "3 j y",
    "stale": "S r",
    "marked": "space space",
    "expanded": "enter",
    "form": "3 e",
    "help": "question_mark",
    "light": "T 5",
}
AUDITED = {"findings": "A", "files": "A v", "receipts": "A v v", "entry": "3 G", "notes": "V V"}
THREADS = {"list": "2", "graph": "2 v v"}
RULES = {"list": "6", "unchecked": "6 G", "enforce": "6 j y", "enforced": "6 y y", "guard": "6 G e j j enter enter"}
SEARCHED = {"hits": "F n p m enter", "heading": "5 j h", "lines": "5 j l", "summary": "5 j y M"}


class Svg(SingleFileSnapshotExtension):
    file_extension = "svg"
    _write_mode = WriteMode.TEXT


async def picture(world, size, keys):
    async with seated(world, size=size) as seat:
        for key in keys.split():
            await seat.press(key)
            await seat.settle()
        await seat.pilot.pause(0.05)  # a frame, so that a new pane is laid out
        await seat.settle()
        return picture_of(seat.app)


@pytest.mark.parametrize("name", PANES)
async def test_wide(world, snapshot, name):
    furnish(world)
    assert await picture(world, (160, 45), PANES[name]) == snapshot(extension_class=Svg)


@pytest.mark.parametrize("name", PANES | OTHERS)
async def test_narrow(world, snapshot, name):
    furnish(world)
    assert await picture(world, (80, 24), (PANES | OTHERS)[name]) == snapshot(extension_class=Svg)


@pytest.mark.parametrize("size", [(160, 45), (80, 24)], ids=["wide", "narrow"])
@pytest.mark.parametrize("name", AUDITED)
async def test_audited(world, snapshot, name, size):
    furnish(world)
    with_a_record(world)
    assert await picture(world, size, AUDITED[name]) == snapshot(extension_class=Svg)


@pytest.mark.parametrize("size", [(160, 45), (80, 24)], ids=["wide", "narrow"])
@pytest.mark.parametrize("name", RULES)
async def test_rules(world, snapshot, name, size):
    with_lapses(world)
    assert await picture(world, size, RULES[name]) == snapshot(extension_class=Svg)


@pytest.mark.parametrize("size", [(160, 45), (80, 24)], ids=["wide", "narrow"])
@pytest.mark.parametrize("name", THREADS)
async def test_threads(world, snapshot, name, size):
    for request, font in (("Print the daily menu on one page", "Serif"), ("Show sold-out loaves in grey", "Mono")):
        session = world.claude().user(request).asked("Which font should we use?", ["Serif", "Mono"], font)
        session.edited("menu.py").ran("python menu.py", "bash: python: command not found", 127).ran("python3 menu.py")
    world.claude().user("Sort the menu by baking time").edited("menu.py")
    world.run()
    assert await picture(world, size, THREADS[name]) == snapshot(extension_class=Svg)


@pytest.mark.parametrize("name", [*PANES, "rules", "audit"])
async def test_empty(world, snapshot, name):
    assert await picture(world, (80, 24), (PANES | {"tree": "2", "rules": "6", "audit": "A"})[name]) == snapshot(
        extension_class=Svg
    )


@pytest.mark.parametrize("name", SEARCHED)
async def test_search(world, snapshot, name):
    furnish(world)
    assert await picture(world, (80, 24), SEARCHED[name]) == snapshot(extension_class=Svg)


async def test_switching(isolated, snapshot):
    furnish(shop := World(isolated / "code/shop"))
    for name, days in (("blog", 2), ("clients/northwind/services/billing-and-invoicing-api", 40)):
        session = World(isolated / "code" / name).claude().user("add a feed")
        os.utime(session.path, (0, NOW.timestamp() - days * 86400))
    assert await picture(shop, (80, 24), "P") == snapshot(extension_class=Svg)
