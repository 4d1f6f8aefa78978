"""A knowledge base that 933b00f wrote opens whole. `format1/make.py` made it."""

import json
import multiprocessing
import os
import random
import shutil
import signal
from hashlib import sha256
from pathlib import Path

import msgspec
import pytest

from pipeline.extras.instincts.library import Library
from pipeline.stages.distill.steps import plan_distill
from pipeline.stages.review.apply import undo
from pipeline.store.log import header_of
from tests.striking import count_writes, posix_only, strike
from tests.world import World

STORED = json.loads((Path(__file__).parent / "format1/stored.json").read_text())
JOURNAL = STORED["files"]["shop/.insight-forge/trace/journal.jsonl"]
APPLIED = "- Never mock the database in tests."


def unpacked(root):
    """The stored files, as if the project had always been at `root`. Its transcripts are gone."""
    world = World(root)
    world.git("init")
    private = world.base.private
    edited = json.dumps(str(world.root / "CLAUDE.md"))
    for name, text in STORED["files"].items():
        top, *rest = name.split("/")
        if name.endswith("journal.jsonl"):
            text = text.replace('"/tmp/format-1/shop/CLAUDE.md"', edited)
        elif name.endswith("project.json"):
            text = json.dumps(json.loads(text) | {"root": str(world.root)})
        elif "edits" in rest:  # a receipt is named after the edit, path included
            (splice,) = json.loads(JOURNAL.splitlines()[-1])["splices"]
            assert rest[-1] == sha256(msgspec.json.encode(splice)).hexdigest()[:16]
            rest[-1] = sha256(msgspec.json.encode(splice | {"path": json.loads(edited)})).hexdigest()[:16]
        folder, rest = (
            (world.root, rest) if top == "shop" else (private, rest[2:]) if rest[1:] else (private.parents[1], rest)
        )
        folder.joinpath(*rest).parent.mkdir(parents=True, exist_ok=True)
        folder.joinpath(*rest).write_bytes(text.encode())
    return world


def released_records(kind):
    records = {}
    for line in map(json.loads, JOURNAL.splitlines()[1:]):
        records |= {record["id"]: record for record in line.get("put", []) if record["record"] == kind}
        for table, record_id in line.get("drop", []):
            if table.startswith(kind[:4]):
                del records[record_id]
    return records


def changed_lines(diff):
    """Without headings, since which section a rule goes to is decided when it is shown."""
    return [line for line in diff.splitlines() if line[0] in "+-" and line[1:2] not in ("", "#")]


def assert_as_released(world):
    state = world.state
    tables = {"observation": state.observations, "entry": state.entries, "node": state.nodes}
    for kind, table in (tables | {"conflict": state.conflicts, "session": state.sessions}).items():
        released = released_records(kind)
        assert table.keys() == released.keys()
        for key, record in table.items():
            assert record == msgspec.convert(released[key], type(record))
    assert [lesson.id for lesson in world.queue()] == STORED["queue"]
    for key, diff in STORED["diffs"].items():
        assert changed_lines(world.plan(key).diff()) == changed_lines(diff)
    assert [header_of(path).format for path in (world.base.journal.path, world.base.journal.backup)] == [2, 2]
    assert world.base.journal.path.read_bytes() == world.base.journal.backup.read_bytes()
    assert not list(world.base.private.glob("*.set-aside")) and world.base.problems == []


def assert_decisions_last(world):
    assert world.lesson("pnpm").verdict == "rejected" and world.lesson("UTC").snoozed_until == "2027-03-15"
    assert world.lesson("Keep card numbers").pinned == ("rule",)
    assert [world.lesson(words).origin for words in ("plain prose for the shop", "rounds")] == ["distilled", "note"]
    assert "buyer's language" in world.state.entries["H40"].rule and not plan_distill(world.base).packets
    assert '"The first page"' in world.read(".insight-forge/trace/exploration_tree.yaml")


@pytest.mark.parametrize("lost", [None, ".insight-forge"])
def test_format_1_opens_whole(tmp_path, lost):
    world = unpacked(tmp_path / "shop")
    if lost:
        shutil.rmtree(world.root / lost)
    world.reopen()
    assert_as_released(world)
    assert world.base.journal.path.stat().st_size < len(JOURNAL) / 2
    assert {world.state.proposals[key].action for key in STORED["diffs"]} == {
        "add",
        "rewrite",
        "move",
        "remove",
        "write",
        "deny",
    }
    ids = set(world.state.observations), set(world.state.nodes)
    world.run()
    assert (set(world.state.observations), set(world.state.nodes)) == ids
    assert_decisions_last(world)
    assert lost or "  # mine" in world.read(
        ".insight-forge/trace/exploration_tree.yaml"
    )  # 933b00f backed up no comment
    assert APPLIED in world.read("CLAUDE.md")
    undo(world.base)
    assert world.read("CLAUDE.md") == STORED["files"]["shop/CLAUDE.md"].split("\n## Testing")[0]
    world.run(rebuild=True)
    assert_decisions_last(world)


def test_an_edit_made_before_the_upgrade_is_taken_in(tmp_path):
    world = unpacked(tmp_path / "shop")
    name = ".insight-forge/staging/observations.yaml"
    world.write(name, world.read(name).replace("Always write dates in UTC.", "Store UTC."))
    world.reopen()
    assert [o.rule for o in world.state.observations.values() if "rule" in o.pinned and "UTC" in o.rule] == [
        "Store UTC."
    ]
    assert not any(node.pinned for node in world.state.nodes.values() if node.title != "The first page")


def test_another_projects_backup_is_read_in_format_1(tmp_path):
    unpacked(tmp_path / "shop")
    library = Library(World(tmp_path / "blog").base)
    assert library.problems == [] and any("migrations" in lesson.rule for lesson in library.others[0].lessons)


def test_a_read_only_folder_is_read_as_it_is(tmp_path, monkeypatch):
    world = unpacked(tmp_path / "shop")
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    world.reopen()
    assert world.lesson("pnpm").verdict == "rejected" and header_of(world.base.journal.path).format == 1


def test_a_backup_that_knows_more_than_a_pulled_journal_is_set_aside(tmp_path):
    theirs, ours = unpacked(tmp_path / "theirs"), unpacked(tmp_path / "ours")
    ours.base.journal.path.write_bytes(b"".join(theirs.reopen().journal.path.read_bytes().splitlines(True)[:-1]))
    assert "set-aside" in ours.reopen().take_notices()[0]


def test_an_accept_that_crashed_in_format_1_is_finished(tmp_path):
    world = unpacked(tmp_path / "shop")
    header, *lines, last = world.base.journal.path.read_bytes().splitlines(True)
    for path in (world.base.journal.path, world.base.journal.backup):
        path.write_bytes(b"".join([header, *lines]))
    (splice,) = json.loads(last)["splices"]
    step = {"path": splice["path"], "before": "", "after": splice["result"], "content": None}
    note = {"seq": len(lines), "transaction": json.loads(last), "steps": [step]}
    (world.base.private / "intent.json").write_text(json.dumps(note))
    undo(world.reopen())
    assert APPLIED not in world.read("CLAUDE.md")


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_upgrade_loses_nothing(tmp_path, request):
    writes = count_writes(unpacked(tmp_path / "rehearsal").reopen)
    seen = set()
    for at in random.Random(0).sample(range(1, writes + 1), min(writes, request.config.getoption("kills"))):
        world = unpacked(tmp_path / f"shop{at}")
        blow = (world.reopen, at, lambda _: os.kill(os.getpid(), signal.SIGKILL))
        child = multiprocessing.get_context("fork").Process(target=strike, args=blow)
        child.start()
        child.join()
        seen.add(header_of(world.base.journal.path).format)
        if at % 2:
            shutil.rmtree(world.forge)
        world.reopen()
        assert_as_released(world)
    assert seen == {1, 2}
