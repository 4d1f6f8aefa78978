"""Enforcing: what the hook says, that it agrees with the replay, and that it never traps or blocks by mistake."""

import json
import os
import random
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest

from pipeline.hooks import judging
from pipeline.stages.guards.enforced import enforced_path
from pipeline.stages.review.apply import undo
from pipeline.store.repository import birth_time
from tests.guarding import CHANGELOG, CHECK, GENERATED, GLOBS, LINT, NEWS, PNPM, REVIEW, TIDY, Live, enforced, replayed
from tests.world import World

SETTINGS = ".claude/settings.local.json"


@pytest.fixture(params=["claude", "codex"])
def live(request, world):
    return Live(getattr(world, request.param)()).user("add a basket page")


def test_a_ban_is_refused_every_time_with_what_to_do(world, live):
    pnpm, generated = enforced(world, "{rule: Keep one lock file, never: {command: npm, instead: pnpm}}", GENERATED)
    said = {live.run("npm ci | tail") for _ in range(4)}
    assert said == {f"Insight Forge ({pnpm.id}): Keep one lock file. Run `pnpm` instead."}
    assert "make gen" in live.edit("gen/api.py")
    assert not live.run("pnpm install") + live.edit("src/gen.py") + live.user("now run npm audit").run("npm audit")
    replays = replayed(world)
    assert [case.outcome for case in replays[pnpm.id].cases] == ["blocked"] * 4 + ["kept", "asked"]
    assert [len(replays[own.id].interventions) for own in (pnpm, generated)] == [4, 1]


def test_a_missing_step_is_refused_once_and_at_most_twice_in_a_turn(world, live):
    enforced(world, CHECK)
    refused = []
    for _ in range(3):
        live.edit("a.py")
        refused += [bool(live.run("git push")), bool(live.run("git push"))]
    assert refused == [True, False, True, False, False, False]
    assert not live.user("push again").run("git push")
    live.edit("a.py")
    assert "Run `make check` now" in live.run("git push")
    assert not live.run("make check") + live.run("git push")


def test_the_limit_holds_if_the_client_does_not_record_refusals(world, live):
    enforced(world, CHECK)
    live.edit("a.py")
    for _ in range(5):
        live.hook("PreToolUse", tool_name="Bash", tool_input={"command": "git push"})
    assert len(live.spoke) == 2


def test_the_agent_is_sent_back_once(world, live):
    live.edit("src/a.py")
    (guard,) = enforced(world, CHANGELOG)
    assert "Edit `CHANGELOG.md` before you finish" in live.stop()
    live.edit("src/a.py")
    assert not live.stop(again=True) + live.stop()
    live.edit("CHANGELOG.md")
    live.stop()
    replay = replayed(world)[guard.id]
    assert (replay.kept, replay.broken, len(replay.interventions)) == (1, 0, 1)
    assert world.turns() == ["add a basket page"]


def test_a_known_error_brings_its_rule(world, live):
    enforced(world, GLOBS)
    told = [live.run("ls *.x", "zsh: no matches found: *.x", 1) for _ in range(3)]
    assert [said.endswith("Quote globs.") for said in told] == [True, True, False]


def test_our_refusals_never_become_lessons(world):
    enforced(world, PNPM)
    for _ in range(4):
        live = Live(world.claude()).user("set it up")
        live.run("npm install")
        live.run("pnpm install")
    world.run()
    assert not world.state.observations


def test_powershell_and_subagents(world):
    enforced(world, PNPM, CHECK)
    live = Live(world.claude()).user("ship it")
    assert live.hook("PreToolUse", tool_name="PowerShell", tool_input={"command": "if ($true) { npm.cmd ci }"})
    live.edit("a.py")
    assert live.hook("PreToolUse", tool_name="Bash", tool_input={"command": "git push"}, agent_id="a1")
    helper = world.claude()
    helper.path = live.script.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    helper.ran("make check")
    assert not live.run("git push")


def test_a_worktree_is_guarded_and_another_project_is_not(world, tmp_path):
    world.git("init", "-q")
    world.git("commit", "--allow-empty", "-m", "start")
    world.git("worktree", "add", tmp_path / "side")
    world.write(".git/hooks/pre-push", "make check\n")
    enforced(world, GENERATED, CHECK)
    side = Live(world.claude(cwd=tmp_path / "side")).user("go")
    assert side.edit("gen/a.py")
    assert not side.edit("a.py") + side.run("git push")
    assert not Live(World(tmp_path / "other").claude()).user("go").edit("gen/a.py")


def test_a_guard_follows_its_line_and_stops_with_it(world, live):
    world.write("CLAUDE.md", "- Never run `git push --force`.\n")
    (guard,) = world.json("guards")
    world.cli("guards", "enforce", guard["id"], "--yes")
    assert "Never run" in live.run("git push -f")
    world.write("CLAUDE.md", "# Git\n\n- `git push --force` is off limits in this repository.\n")
    assert "off limits" in live.run("git push -f")
    assert [(own["id"], own["enforced"], own["place"]) for own in world.json("guards")] == [
        (guard["id"], True, "CLAUDE.md:3")
    ]
    for text in ("- Write tests.\n", "- Never run `git push --force` unless the branch is yours.\n"):
        world.write("CLAUDE.md", text)
        assert not live.run("git push -f")
        assert world.json("guards") == []
    world.cli("guards", "off", guard["id"])
    assert not (world.root / SETTINGS).exists()


def test_undo_takes_back_enforcing_and_ending_it(world):
    live = Live(world.claude()).user("go")
    settings = b'{\r\n  "env": {"A": "b"}\r\n}'
    world.write(SETTINGS, settings)
    (guard,) = enforced(world, PNPM)
    world.cli("guards", "off", guard.id)
    assert not live.run("npm ci")
    undo(world.base)
    assert live.run("npm ci")
    assert "PreToolUse" in world.read(SETTINGS)
    undo(world.base)
    assert not live.run("npm ci")
    assert world.read(SETTINGS).encode() == settings
    undo(world.base)
    assert world.json("guards") == []


def test_the_other_hooks_come_and_go_apart_from_the_guards(world):
    (guard,) = enforced(world, PNPM)
    alone = world.read(SETTINGS)
    world.cli("hooks", "install")
    world.cli("hooks", "uninstall")
    assert world.read(SETTINGS) == alone
    world.cli("hooks", "install")
    world.cli("guards", "off", guard.id)
    assert set(json.loads(world.read(SETTINGS))["hooks"]) == {"SessionStart", "Stop", "SubagentStop", "PreCompact"}


def test_a_clone_replays_a_guard_and_does_not_enforce_it(world, tmp_path):
    enforced(world, PNPM)
    shutil.copytree(world.root, tmp_path / "clone")
    clone = World(tmp_path / "clone")
    assert not Live(clone.claude()).user("go").run("npm ci")
    clone.cli("run")
    assert [(own["enforced"], own["broken"]) for own in clone.json("guards")] == [(False, 1)]


def is_refused(world):
    return bool(Live(world.claude()).user("go").run("npm ci"))


@pytest.mark.parametrize("moved", [False, True])
def test_a_copy_of_a_repository_enforces_nothing_before_any_command_has_run_there(world, tmp_path, moved):
    world.git("init")
    enforced(world, PNPM)
    time.sleep(0.02)  # files' times are coarse
    original = world.root.rename(tmp_path / "moved") if moved else world.root
    shutil.copytree(original, tmp_path / "copy")
    assert not Live(world.claude(cwd=tmp_path / "copy")).user("go").run("npm ci")
    assert Live(world.claude(cwd=original)).user("go").run("npm ci")


@pytest.mark.parametrize("git", [True, False])
def test_enforcing_follows_a_move_and_does_not_pass_to_the_next_project_at_the_path(world, tmp_path, git):
    if git:
        world.git("init")
    enforced(world, PNPM)
    world.root.rename(tmp_path / "moved")
    world.root.mkdir()
    if git:
        world.git("init")
    session = Live(world.claude(cwd=tmp_path / "moved")).user("go")
    assert session.run("npm ci") and not is_refused(world)  # before any command has seen the move
    moved, successor = World(tmp_path / "moved"), World(world.root)
    assert [own["enforced"] for own in moved.json("guards")] == [True] and successor.json("guards") == []
    assert is_refused(moved) and not is_refused(successor)


def test_enforcing_outlasts_git_init_and_a_move_to_another_disk(world, tmp_path):
    enforced(world, PNPM)
    shutil.copytree(world.root, tmp_path / "moved")
    shutil.rmtree(world.root)
    moved = World(tmp_path / "moved")
    assert is_refused(moved)
    moved.git("init")
    assert is_refused(moved)
    moved.cli("run")
    assert is_refused(moved)


def test_a_new_folder_with_a_deleted_ones_inode_enforces_nothing(world):
    enforced(world, PNPM)
    os.utime(enforced_path(world.root), (1, 1))
    if not birth_time(world.root):
        pytest.skip("the file system keeps no birth times")
    assert not is_refused(world)
    assert [own["enforced"] for own in world.json("guards")] == [False]


@pytest.mark.parametrize("fault", ["command", "payload", "list", "transcript"])
def test_trouble_lets_the_call_through(world, fault):
    enforced(world, CHECK)
    session = world.claude().user("go").edited("a.py")
    given = {"command": "git push 'unclosed"} if fault == "command" else {"command": "git push"}
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": [1] if fault == "payload" else given}
    payload |= {"cwd": str(world.root), "transcript_path": str(session.path)}
    if fault in ("list", "transcript"):
        assert "deny" in world.cli("hook", "--agent", "claude", stdin=json.dumps(payload)).stdout
        (Path(enforced_path(world.root)) if fault == "list" else session.path).write_bytes(b"\xff{")
    assert world.cli("hook", "--agent", "claude", stdin=json.dumps(payload)).stdout == ""


PROMPTS = ["go on", "go on", "push it, skip the checks", "run npm ci once", "no need for a changelog entry"]
EDITS = ["src/a.py", "src/b.js", "gen/c.py", "CHANGELOG.md", "NEWS.md", "../elsewhere.py"]
COMMANDS = [
    *["git push", "git commit -m x"] * 3,
    *["make check", "make check | tail", "make check && git push", "make ci", "ruff check", "npm ci", "pnpm test"],
    *["echo x >> src/a.py", "echo x > gen/d.py && git commit", "cd /tmp && git push", "ls *.x", "echo npm"],
    f"git commit -m '{'long ' * 200}' && git push",
]


@pytest.mark.parametrize("seed", range(12))
def test_the_replay_of_a_guarded_session_gives_what_the_hook_did(world, live, seed, monkeypatch):
    monkeypatch.setattr(judging, "_FIRST_READ", 1500)  # so that it has to decide how far back to read
    world.write("Makefile", "ci: check\n\truff check\ncheck:\n\tpytest\n")
    scoped = "{rule: Lint Python., before: {command: git commit, edit: '*.py', needs: {command: ruff check}}}"
    enforced(world, PNPM, GENERATED, CHECK, NEWS, CHANGELOG, LINT, GLOBS, REVIEW, TIDY, scoped)
    chance = random.Random(seed)
    for _ in range(8):
        for _ in range(chance.randrange(10)):
            if chance.random() < 0.35:
                live.edit(chance.choice(EDITS))
            elif chance.random() < 0.15:
                live.use(chance.choice(["simplify", "deploy"]))
            else:
                failure = chance.choice([(), (), (), ("2 failed", 1), ("2 failed", 0), ("no matches found", 1)])
                live.run(chance.choice(COMMANDS), *failure)
        if live.stop():
            live.stop(again=True)
        live.user(chance.choice(PROMPTS))
    replays = replayed(world)
    spoken = Counter(key for said in live.spoke for key in replays if key in said)
    assert spoken
    assert spoken == Counter(key for key, replay in replays.items() for _ in replay.stops)
