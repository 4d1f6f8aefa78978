"""What the readers take from recorded sessions of OpenCode, Gemini CLI, Copilot CLI and Pi."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pipeline.store.events import Action, Break
from tests.test_readers import events_of
from tests.world import World

RECORDINGS = Path(__file__).with_name("recordings")
TYPED = json.loads((RECORDINGS / "typed.json").read_bytes())
TICKET = "Review ticket $ARGUMENTS. Always check the changelog.\n"


@pytest.fixture(autouse=True)
def templates(isolated):
    for folder in (".config/opencode/commands", ".pi/agent/prompts"):
        (isolated / folder).mkdir(parents=True)
        (isolated / folder / "ticket.md").write_text(TICKET)


def unpacked(client, folder):
    shutil.copytree(RECORDINGS / client, folder / client)
    for script in (folder / client).glob("*.sql"):
        with closing(sqlite3.connect(script.with_suffix(".db"))) as database:
            database.executescript(f"BEGIN; {script.read_text('utf-8')} COMMIT;")
    return folder / client


@pytest.mark.parametrize("client", TYPED)
def test_reads_exactly_what_was_typed(world, tmp_path, client):
    report = world.run(folders=(unpacked(client, tmp_path),))
    read = [[turn.text + " (rewound)" * turn.rewound for turn in t.turns] for t in world.history().transcripts]
    assert sorted(filter(None, read)) == sorted(TYPED[client])
    assert {t.source.agent for t in world.history().transcripts} == {client.partition("-")[0]}
    assert report.notices == []
    calls = [call for _, call in world.history().calls()]
    assert {(call.status, "command not found" in call.error) for call in calls if call.command == "pytest -q"} == {
        ("failed", True)
    }
    assert {call.status for call in calls if call.command == "make test"} == {"ok"}


@pytest.mark.parametrize(
    ("client", "refused"),
    [
        ("opencode-1.19.5", ["declined"]),
        ("opencode-2.2.5", ["declined"]),
        ("gemini", ["declined", "declined", "denied"]),
        ("copilot", ["declined", "denied"]),
        ("pi", []),
    ],
)
def test_refusals_interrupts_and_edits(world, tmp_path, client, refused):
    world.run(folders=(unpacked(client, tmp_path),))
    main = max(world.history().transcripts, key=lambda transcript: len(transcript.turns))
    assert sorted(call.status for _, call in world.history().calls() if call.command == "rm -rf dist") == refused
    assert sorted(call.status for call in main.calls if call.command == "make slow") == ["ok", "unknown"]
    assert [e.detail for e in main.events if type(e) is Action and e.kind == "edit"] == ["src/tax.js"]  # one failed
    assert any(type(event) is Break and event.kind == "interrupt" for event in main.events)
    assert {call.subagent for _, call in world.history().calls() if call.command == "ls src"} <= {True}


@pytest.mark.parametrize("client", ["opencode-1.19.5", "opencode-2.2.5", "gemini", "copilot", "pi"])
def test_guards_replay_over_commands_and_edits(world, tmp_path, client):
    world.run(folders=(unpacked(client, tmp_path),))
    world.cli("guards", "add", "-", stdin="rule: Never use npm.\nnever: {command: npm, instead: {command: pnpm}}\n")
    world.cli("guards", "add", "-", stdin="rule: Leave src alone.\nnever: {edit: 'src/**'}\n")
    broken = {guard["rule"]: guard["broken"] for guard in world.json("guards")}
    expected = {"gemini": (1, 2), "copilot": (2, 1)}.get(client, (1, 1))  # a second session; a second attempt
    assert (broken["Never use npm."], broken["Leave src alone."]) == expected


def test_a_template_that_is_gone_gives_no_lesson_in_pi(world, tmp_path, isolated):
    shutil.rmtree(isolated / ".pi")
    world.run(folders=(unpacked("pi", tmp_path),))
    assert [turn.text[:13] for _, turn in world.history().turns() if turn.scripted] == [
        "run the tests",
        "Review ticket",
    ]
    assert not any("changelog" in lesson.rule for lesson in world.state.observations.values())


def test_opencode_run_is_scripted(world, tmp_path):
    world.run(folders=(unpacked("opencode-1.19.5", tmp_path),))
    assert [turn.text for _, turn in world.history().turns() if turn.scripted] == [
        "run the tests",
        "resumed: never use floats for money",
        "forked: always round half up",
    ]


def test_a_prompt_piped_to_opencode_2_is_scripted(world, tmp_path):
    world.run(folders=(unpacked("opencode-2.2.5", tmp_path),))
    assert [turn.text for _, turn in world.history().turns() if turn.scripted] == [
        "run the tests",
        "forked: always round half up",
        "provoke an api error",
    ]


def test_gemini_p_is_scripted(world, tmp_path):
    world.run(folders=(unpacked("gemini", tmp_path),))
    resumed = "resumed: never use floats for money"
    older = ["run the tests", "no, use pnpm, never npm here", "raise the tax rate to 21%", resumed]
    assert [turn.text for _, turn in world.history().turns() if turn.scripted] == ["run the tests", resumed, *older]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("client", ["gemini", "copilot", "pi"])
def test_reading_files_in_pieces_loses_and_doubles_nothing(tmp_path, client, seed):
    whole, pieces, folder = World(tmp_path / "whole"), World(tmp_path / "pieces"), unpacked(client, tmp_path)
    whole.run(folders=(folder,))
    rng = random.Random(seed)
    contents = {path: path.read_bytes() for path in sorted(folder.rglob("*.json*")) if path.name != "logs.json"}
    cuts = {path: [*sorted(rng.choices(range(len(data) + 1), k=7)), len(data)] for path, data in contents.items()}
    for step in range(8):
        for path, data in contents.items():
            path.write_bytes(data[: cuts[path][step]])
        pieces.run(folders=(folder,))
    assert events_of(pieces) == events_of(whole)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("client", ["opencode-1.19.5", "opencode-2.2.5", "opencode-upgraded"])
def test_reading_a_database_in_pieces_loses_and_doubles_nothing(tmp_path, client, seed):
    whole, pieces, folder = World(tmp_path / "whole"), World(tmp_path / "pieces"), unpacked(client, tmp_path)
    whole.run(folders=(folder,))
    (folder / "opencode.db").rename(tmp_path / "full")
    with closing(sqlite3.connect(folder / "opencode.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript(
            "".join(line for line in (folder / "opencode.sql").read_text("utf-8").split("\n") if line[:6] == "CREATE")
        )
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master")]
        database.execute("ATTACH ? AS whole", (str(tmp_path / "full"),))
        growing = [table for table in tables if table not in ("session", "session_v2")]
        made = "substr(id, 5, 12)"  # an id begins with the time
        times = [time for table in growing for (time,) in database.execute(f"SELECT {made} FROM whole.{table}")]
        for until in [*sorted(random.Random(seed).choices(times, k=7)), max(times)]:
            for table in tables:
                due = f"{made} <= '{until}'" if table in growing else "1"
                new = f"SELECT * FROM whole.{table} WHERE {due} AND id NOT IN (SELECT id FROM main.{table})"
                database.execute(f"INSERT INTO main.{table} {new} ORDER BY id")
            pieces.run(folders=(folder,))
    assert events_of(pieces) == events_of(whole)
