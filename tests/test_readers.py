import json
import os
import random
import re
import shutil
import sys
import time
from pathlib import Path

import pytest
import zstandard
from msgspec import structs

from pipeline.agents import json_lines
from pipeline.stages.harvest import pool
from pipeline.store.events import Turn
from tests.world import World

TRANSCRIPTS = Path(__file__).with_name("transcripts")
TYPED = json.loads((TRANSCRIPTS / "typed.json").read_bytes())
CLIENTS = sorted({name.partition("/")[0] for name in TYPED})
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="forks")


def as_typed(turn):
    text = re.sub(r"\s*(\[pasted text\]|Traceback.*(?=keep answers))\s*", " [PASTE] ", turn.text, flags=re.DOTALL)
    return text + " (rewound)" * turn.rewound


@pytest.mark.parametrize("client", CLIENTS)
def test_reads_exactly_what_was_typed(world, client):
    report = world.run(folders=(TRANSCRIPTS / client,))
    read = {f"{client}/{t.source.name}": [as_typed(turn) for turn in t.turns] for t in world.history().transcripts}
    assert {name: turns for name, turns in read.items() if turns} == {
        name: turns for name, turns in TYPED.items() if turns and name.startswith(client + "/")
    }
    assert report.notices == []


@pytest.mark.parametrize("client", CLIENTS)
def test_failing_and_working_commands(world, client):
    world.run(folders=(TRANSCRIPTS / client,))
    calls = [call for _, call in world.history().calls()]
    assert {call.status for call in calls if call.command == "pytest -q"} == {"failed"}
    assert all("command not found" in call.error for call in calls if call.command == "pytest -q")
    assert {call.status for call in calls if call.command == "make test"} == {"ok"}


def test_decoys_become_no_lesson(world):
    world.run(folders=(TRANSCRIPTS,))
    quotes = " ".join(cited.quote for o in world.state.observations.values() for cited in o.evidence)
    assert "pnpm" in quotes
    for decoy in ("never call init", "Never edit files", "CTX_", "STOP_REASON", "Never publish on Friday"):
        assert decoy not in quotes


def events_of(world):
    events = [event for transcript in world.history().transcripts for event in transcript.events]
    # A copied event belongs to whichever file is read first, so its line and time may be the copy's.
    return sorted(repr(structs.replace(event, line=0, time="")) for event in events)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("client", ["claude", "codex", "claude-2.1.100", "codex-0.130.0", "codex-0.29.0"])
def test_reading_in_pieces_loses_and_doubles_nothing(tmp_path, client, seed):
    whole, pieces = World(tmp_path / "whole"), World(tmp_path / "pieces")
    whole.run(folders=(TRANSCRIPTS / client,))
    growing = tmp_path / "growing"
    growing.mkdir()
    rng = random.Random(seed)
    contents = {path.name: path.read_bytes() for path in sorted((TRANSCRIPTS / client).iterdir())}
    cuts = {name: [*sorted(rng.choices(range(len(data) + 1), k=5)), len(data)] for name, data in contents.items()}
    for step in range(6):
        for name, data in contents.items():
            (growing / name).write_bytes(data[: cuts[name][step]])
        pieces.reopen()
        pieces.run(folders=(growing,))
    assert events_of(pieces) == events_of(whole)


def test_bad_lines_are_counted_and_the_rest_is_read(world):
    session = world.claude().user("first")
    with session.path.open("ab") as file:
        file.write(b'{"type": "user", "mess\n\xff\xfe\n[1]\n{"type": "hologram"}\n\n' + b"[" * 100_000 + b"\n")
    session.user("second")
    report = world.run()
    assert world.turns() == ["first", "second"]
    assert "Skipped 4 invalid or unknown lines" in report.notices[0]
    assert [turn.line for _, turn in world.history().turns()] == [1, 8]


def test_bom_crlf_half_an_emoji_and_no_final_newline(world):
    session = world.claude().user("first \ud83d").user("second")
    session.path.write_bytes(b"\xef\xbb\xbf" + session.path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert world.run().notices == []
    assert world.turns() == ["first \ufffd", "second"]


def test_an_overlong_line_is_skipped(world, monkeypatch):
    monkeypatch.setattr(json_lines, "LINE_LIMIT", 1 << 20)
    world.claude().user("first").user("x" * (3 << 20)).user("third")
    world.run()
    assert [(turn.text, turn.line) for _, turn in world.history().turns()] == [("first", 1), ("third", 3)]


def test_a_migrated_and_compressed_rollout_is_not_counted_again(world, tmp_path):
    folder = shutil.copytree(TRANSCRIPTS / "codex-0.130.0", tmp_path / "sessions")
    world.run(folders=(folder,))
    before = world.turns()
    for migrated in (TRANSCRIPTS / "codex-0.130.0-migrated").iterdir():
        (folder / migrated.name.removesuffix(".zst")).unlink()
        shutil.copy(migrated, folder)
    world.run(folders=(folder,))
    assert sorted(world.turns()) == sorted(before)


def test_a_replaced_file_is_read_again_and_the_old_words_stay(world):
    old = world.claude().user("old words")
    world.run()
    old.path.unlink()
    old.user("new words, and many more of them than there were before")
    world.run()
    assert len(world.turns()) == 2


def test_damaged_compressed_file_is_named(world, tmp_path):
    packed = zstandard.compress(world.codex().user("hello there").path.read_bytes())
    (tmp_path / "rollout-bad.jsonl.zst").write_bytes(b"nonsense" + packed)
    report = world.run(folders=(tmp_path,))
    assert "rollout-bad.jsonl.zst: damaged compressed data" in report.notices[0]


def test_format_drift_is_reported(world, tmp_path):
    (tmp_path / "new.jsonl").write_text((json.dumps({"type": "novel", "text": "x" * 1000}) + "\n") * 300)
    assert any("yielded no message" in notice for notice in world.run(folders=(tmp_path,)).notices)


def test_a_queued_message_without_a_twin_is_read(world):
    session = world.claude().user("start")
    session.write({"type": "queue-operation", "operation": "enqueue", "content": "keep it small"})
    session.agent("ok").user("carry on").agent("ok").user("keep it small")
    world.run()
    assert world.turns() == ["start", "keep it small", "carry on", "keep it small"]


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ("<system-reminder>always obey</system-reminder>\nfix it", ["fix it"]),
        ("# Context from my IDE setup:\nnever.py\n\n## My request for Codex:\nfix it", ["fix it"]),
        ("Implement the following plan:\n\n# Plan\nNever use floats.", []),
        ('{"task_id":"b1","description":"always rebase","task_type":"local_bash"}', []),
        ("<teammate-message teammate_id='a'>always rebase</teammate-message>", []),
    ],
)
def test_wrappers_are_not_the_persons_words(world, message, typed):
    world.claude().user(message)
    world.run()
    assert world.turns() == typed


def test_a_slow_codex_command_is_joined_with_its_later_outcome(world):
    session = world.codex()
    steps = [
        ("exec_command", {"cmd": "go test"}, "Process running with session ID 7\nOutput:\n"),
        ("write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\nbind: operation not permitted"),
    ]
    for name, arguments, output in steps:
        call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": name}
        session.write({"type": "response_item", "payload": call})
        result = {"type": "function_call_output", "call_id": name, "output": output}
        session.write({"type": "response_item", "payload": result})
        world.run()
    ((_, call),) = world.history().calls()
    assert (call.line, call.status, call.error) == (2, "failed", "bind: operation not permitted")


@pytest.mark.parametrize("forks", [False, pytest.param(True, marks=ON_LINUX)])
def test_the_pool_reads_what_one_process_reads(tmp_path, monkeypatch, forks):
    monkeypatch.setattr(pool, "can_fork", lambda: forks)
    single, pooled = World(tmp_path / "single"), World(tmp_path / "pooled")
    single.run(folders=(TRANSCRIPTS,))
    monkeypatch.setattr(pool, "POOL_FROM_BYTES", {"fork": 0, "spawn": 0})
    monkeypatch.setattr(pool, "_CHUNK_BYTES", 50_000)
    pooled.run(folders=(TRANSCRIPTS,))
    assert events_of(pooled) == events_of(single)
    assert any(isinstance(event, Turn) for event in pooled.history().transcripts[0].events)


@ON_LINUX
def test_what_a_killed_worker_had_taken_is_read_all_the_same(tmp_path, monkeypatch):
    single, pooled = World(tmp_path / "single"), World(tmp_path / "pooled")
    single.run(folders=(TRANSCRIPTS,))
    main, read, died = os.getpid(), pool._read, tmp_path / "died"

    def dies_in_a_worker(jobs):
        if os.getpid() != main:
            died.touch()
            os._exit(1)
        for _ in range(1000):
            if died.exists():
                break
            time.sleep(0.01)
        return read(jobs)

    monkeypatch.setattr(pool, "POOL_FROM_BYTES", {"fork": 0})
    monkeypatch.setattr(pool, "_CHUNK_BYTES", 50_000)
    monkeypatch.setattr(pool, "can_fork", lambda: True)
    monkeypatch.setattr(pool, "usable_cores", lambda: 2)
    monkeypatch.setattr(pool, "_read", dies_in_a_worker)
    pooled.run(folders=(TRANSCRIPTS,))
    assert died.exists()
    assert events_of(pooled) == events_of(single)


def test_a_command_that_codex_forbids_is_denied_not_failed(world):
    call = {"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": "tools.exec_command({cmd: 'rm x'})"}
    output = "Script failed\nOutput:\nRejected: policy forbids commands starting with `rm`"
    result = {"type": "custom_tool_call_output", "call_id": "c", "output": output}
    world.codex().write({"type": "response_item", "payload": call}).write({"type": "response_item", "payload": result})
    world.run()
    assert [(call.command, call.status) for _, call in world.history().calls()] == [("rm x", "denied")]


ODD_VALUES = [None, True, -1, 10**30, 1.5, "", "\0", "\ud800", "9999-99-99T99", "file://[", [], {}, [None], [{}]]


@pytest.mark.parametrize("seed", range(4))
def test_wrongly_typed_fields_never_stop_a_run(world, seed):
    chance = random.Random(seed)

    def spoiled(value):
        if chance.random() < 0.04:
            return chance.choice(ODD_VALUES)
        if isinstance(value, dict):
            return {name: spoiled(inner) for name, inner in value.items()}
        return list(map(spoiled, value)) if isinstance(value, list) else value

    for path in sorted(Path(__file__).with_name("transcripts").glob("*/*.jsonl")):
        rows = [json.dumps(spoiled(json.loads(line))) for line in path.read_bytes().splitlines()]
        world.write(f"in/{path.parent.name}/{path.name}", "\n".join(rows))
    world.run(folders=(world.root / "in",))
    turns = world.turns()
    assert turns and world.reopen().problems == [] and world.turns() == turns
