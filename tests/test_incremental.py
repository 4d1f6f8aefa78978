"""Any order and any cutting of incremental runs ends where one run from scratch does, up to the numbering of ids."""

import json
import random
import shutil
from collections import Counter

import pytest
from msgspec import structs

from insight_forge_tui.demo.transcripts import ClaudeScript
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.store.records import pin
from tests.world import World

SEEDS = 12
SAID = [
    "Always use pnpm, never npm.",
    "use pnpm, not npm",
    "Always use npm, never pnpm.",
    "Never push to the main branch.",
    "no, do not push to the main branch",
    "From now on, keep invoices in cents.",
    "Keep invoices in cents, except in the export.",
    "Always run the linter before you commit.",
    "run the linter before committing",
    "Never edit generated files. Always write commit messages in English.",
    "add a basket page",
    "why is the oven cold?",
    "let's go with the second option",
]


def act(session, dice):
    match dice.randrange(7):
        case 0:
            session.ran("pytest -q", "bash: pytest: command not found", 127).ran("uv run pytest -q", "3 passed")
        case 1:
            session.edited(dice.choice(["basket.py", "oven.py"])).ran(dice.choice(["pytest -q", "make test"]), "ok")
        case 2:
            session.agent(
                dice.choice(["LEARNED: The oven needs a warm start.", "LEARNED: Never push to the main branch."])
            )
        case _:
            session.user(dice.choice(SAID)).agent("Understood.")


def write_history(world, dice):
    """The lines of each transcript; the files themselves are taken away again."""
    sessions, forks = [], []
    for _ in range(dice.randint(5, 12)):
        session = dice.choice([world.claude, world.claude, world.codex])(days_ago=dice.randint(2, 30))
        originals = [other for other in sessions if type(other) is type(session) is ClaudeScript and other not in forks]
        if originals and dice.random() < 0.3:  # a fork
            original = dice.choice(originals)
            copied = {"sessionId": session.session, "forkedFrom": {"sessionId": original.session}}
            rows = map(json.loads, original.path.read_text().splitlines())
            session.path.write_text("".join(json.dumps(row | copied) + "\n" for row in rows))
            forks.append(session)
            session._parent, session._time = original._parent, original._time
        session.user(dice.choice(SAID)).agent("Done.")
        for _ in range(dice.randint(0, 5)):
            parent = getattr(session, "_parent", None)
            act(session, dice)
            if parent and dice.random() < 0.2:  # a rewind
                session._parent = parent
        sessions.append(session)
    lines = {session.path: session.path.read_bytes().splitlines(keepends=True) for session in sessions}
    for path in lines:
        path.unlink()
    return lines


def without_ids(state):
    lessons = {key: o for key, o in state.observations.items() if not o.merged_into}
    names = {key: f"lesson {o.rule} {[cited.key for cited in o.evidence]}" for key, o in lessons.items()}
    names |= {key: node.key for key, node in state.nodes.items()}
    names |= {key: f"entry of {names[entry.from_staging]}" for key, entry in state.entries.items()}

    def named(value):
        if isinstance(value, tuple):
            return [named(item) for item in value]
        return names.get(value, value) if isinstance(value, str) else value

    def table(records, *ignored):
        rows = [{k: named(v) for k, v in structs.asdict(record).items() if k not in ignored} for record in records]
        return {(row["id"], field): value for row in rows for field, value in row.items()}

    held = {side.observation for conflict in open_conflicts(state) for side in (conflict.old, conflict.new)}
    return {
        "lessons": table(structs.replace(o, signal_note="") if o.id in held else o for o in lessons.values()),
        "nodes": table(node for node in state.nodes.values() if node.key),
        "entries": table(state.entries.values(), "timestamp"),
        "sessions": table(state.sessions.values()),
        "conflicts": {(c.old.rule, c.new.rule): True for c in open_conflicts(state)},
        "proposals": Counter((names[p.entry], p.target) for p in pending_proposals(state)),
    }


def test_a_reworded_rule_gains_counter_evidence_after_a_large_history_was_mined_afresh(world, monkeypatch):
    monkeypatch.setattr("pipeline.derive.SECOND_CORE_FROM_SESSIONS", 1)
    monkeypatch.setattr("pipeline.processes.usable_cores", lambda: 2)
    world.claude(3).user("Never use yarn in this repo.").agent("Done.")
    world.run()
    (lesson,) = world.base.state.observations.values()
    with world.base.change("edit") as change:
        change.put(pin(lesson, rule="Never use yarn."))
    shutil.rmtree(world.forge / ".cache")
    world.reopen()
    world.run()
    world.claude(1).user("Always use yarn.").agent("Done.")
    world.run()
    assert [cited.quote for cited in world.base.state.observations[lesson.id].against] == ["Always use yarn."]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_incremental_runs_end_where_one_run_does(world, tmp_path, monkeypatch, seed):
    dice = random.Random(seed)
    if seed % 4 == 0:
        monkeypatch.setattr("pipeline.derive.SECOND_CORE_FROM_SESSIONS", 1)
    unwritten = write_history(world, dice)
    folders = {"folders": tuple({path.parent for path in unwritten})}
    while unwritten:
        path = dice.choice(list(unwritten))
        count = dice.choice([len(unwritten[path]), dice.randint(1, len(unwritten[path]))])
        with path.open("ab") as file:
            file.writelines(unwritten[path][:count])
        unwritten[path] = unwritten[path][count:]
        if not unwritten[path]:
            del unwritten[path]
        if dice.random() < 0.1:
            shutil.rmtree(world.forge / ".cache", ignore_errors=True)
            world.reopen()
        if dice.random() < 0.7 or not unwritten:
            world.run(**folders)
    monkeypatch.setattr("pipeline.derive.SECOND_CORE_FROM_SESSIONS", 1000)
    scratch = World(tmp_path / "scratch")
    scratch.run(**folders)
    ours, expected = without_ids(world.reopen().state), without_ids(scratch.state)
    assert expected["lessons"] and expected["nodes"]
    differences = [
        f"{name} {key}: {ours[name].get(key)} != {expected[name].get(key)}"
        for name in expected
        for key in {**ours[name], **expected[name]}
        if ours[name].get(key) != expected[name].get(key)
    ]
    assert not differences, "\n".join(differences[:10])
