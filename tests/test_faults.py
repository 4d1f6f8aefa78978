"""Crashes, full disks, rivals and hostile clones. `make test ARGS="--kills 200 -k killed"` tries more moments."""

import errno
import json
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from pipeline.agents import json_lines
from pipeline.agents.codex.reading import CodexReader
from pipeline.errors import ForgeError
from pipeline.extras.instincts.registry import identify, unregister
from pipeline.project import Project
from pipeline.stages.harvest.discover import was_rewritten
from pipeline.stages.propose.patches import publish
from pipeline.stages.review.apply import undo
from pipeline.stages.review.editing import edit
from pipeline.stages.review.verdicts import accept_lesson, reject, snooze
from pipeline.store import base as store
from pipeline.store import replay
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import Cursor, Progress, Source
from pipeline.store.files import draft_of
from pipeline.store.journal import State
from pipeline.store.views import sync
from tests.striking import posix_only, strike
from tests.world import COMMAND, World

PUSH = "never push to main, always open a pull request"
PNPM = "always use pnpm, never npm"
FILE = "## Git\n\n- Squash when merging.\n"


def pytest_generate_tests(metafunc):
    if "moment" in metafunc.fixturenames:
        metafunc.parametrize("moment", range(metafunc.config.getoption("kills") // len(ACTIONS)))


def prepared(root, action):
    world = World(root)
    world.write("CLAUDE.md", FILE)
    world.learn(PUSH, PNPM)
    reject(world.base, [world.lesson("pnpm").id])
    accept_lesson(world.base, world.lesson("push").id)
    if action == "undo":
        apply(world)
    world.claude().user("add a footer").agent("Done.").user(PUSH)
    return world


def apply(world):
    (proposal,) = world.state.proposals.values()
    world.apply(proposal.id)


ACTIONS = {
    "run": World.run,
    "accept": apply,
    "undo": lambda world: (undo(world.base), publish(world.base)),
    "rebuild": lambda world: world.run(rebuild=True),
}


def interrupted(world, action, at, fault):
    world.reopen()
    return strike(lambda: ACTIONS[action](world), at, fault)


def assert_whole(world):
    world.reopen()
    world.run()
    assert world.base.problems == []
    assert len(world.turns()) == 8
    assert (world.lesson("pnpm").verdict, world.lesson("push").verdict) == ("rejected", "accepted")
    assert len(world.lesson("push").evidence) == 3 and len(world.state.entries) == 1
    (proposal,) = world.state.proposals.values()
    assert world.read("CLAUDE.md").count("push to main") == (proposal.state == "applied")
    if proposal.state == "applied":
        undo(world.base)
    assert world.read("CLAUDE.md") == FILE
    assert [path.name for path in world.root.iterdir() if "draft" in path.name] == []


def seeded_moment(tmp_path, action, moment):
    total = interrupted(rehearsal := prepared(tmp_path / "rehearsal", action), action, 0, None)
    unregister(identify(rehearsal.project).id)  # or its rules would be habits of two projects
    return random.Random(f"{action}{moment}").randint(1, total)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("action", ACTIONS)
def test_killed(tmp_path, action, moment):
    at, world = seeded_moment(tmp_path, action, moment), prepared(tmp_path / "shop", action)
    child = multiprocessing.get_context("fork").Process(
        target=interrupted, args=(world, action, at, lambda _: os.kill(os.getpid(), signal.SIGKILL))
    )
    child.start()
    child.join()
    assert child.exitcode in (-signal.SIGKILL, 0)  # a rehearsal also warms caches, so it can count a few more
    assert_whole(world)


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=["full", "ctrl-c"]
)
@pytest.mark.parametrize("action", ACTIONS)
def test_failing_part_way(tmp_path, action, error, moment):
    at, world = seeded_moment(tmp_path, action, moment), prepared(tmp_path / "shop", action)

    def fail(operation):
        if operation != "__exit__":
            raise type(error)(*error.args)

    with suppress(type(error), shutil.Error):
        interrupted(world, action, at, fail)
    assert_whole(world)


@pytest.mark.parametrize("log", ["trace/journal.jsonl", "evidence/ledger.jsonl"])
def test_a_torn_last_line_is_dropped(tmp_path, log):
    world = prepared(tmp_path / "shop", "run")
    with (world.forge / log).open("ab") as file:
        file.write(b'{"at": "2027')
    assert_whole(world)


@posix_only
def test_a_full_disk_is_one_line_and_changes_nothing(tmp_path):
    import resource

    world = prepared(tmp_path / "shop", "accept")
    (proposal,) = world.state.proposals
    limit = (world.base.journal.path.stat().st_size + 20,) * 2
    done = subprocess.run(
        [*COMMAND, "accept", proposal],
        cwd=world.root,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would leave a cut-off .pyc file behind
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "disk space" in done.stderr
    assert world.read("CLAUDE.md") == FILE
    assert_whole(world)


def test_a_read_only_folder_can_be_read_and_refuses_verdicts(world, monkeypatch):
    world.learn(PUSH)

    def refuse(path, *args, **kwargs):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    with monkeypatch.context() as read_only:
        read_only.setattr(os, "open", refuse)
        read_only.setattr(os, "replace", refuse)
        world.reopen()
        assert len(world.queue()) == 1
        with pytest.raises(OSError, match="Read-only"):
            reject(world.base, ["O01"])
    assert world.reopen().state.observations["O01"].verdict == "pending"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("blow", ["SIGKILL", "SIGINT"])
def test_no_worker_outlives_its_parent(world, blow):
    for _ in range(2):
        world.claude().user("hello there")
    stall = (
        "import os, time; from pipeline.stages.harvest import pool; os.sched_getaffinity = lambda _: {0, 1}; "
        "pool.POOL_FROM_BYTES = {'fork': 0}; pool._CHUNK_BYTES = 1; "
        "from pipeline.agents.json_lines import JsonLines; "
        "JsonLines.read_new = lambda *_: (os.write(1, b'%d\\n' % os.getpid()), time.sleep(120)); "
    )
    command = [*COMMAND[:-1], stall + COMMAND[-1], "run"]
    parent = subprocess.Popen(command, cwd=world.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert all(parent.stdout.readline().strip().isdigit() for _ in range(2))
    parent.send_signal(getattr(signal, blow))
    # The pipes close only when every worker has gone too.
    assert "Traceback" not in parent.communicate(timeout=60)[1]


def test_rival_writers_lose_and_double_nothing(world):
    rules = [f"never commit {name} files" for name in ("alpha beta", "gamma delta", "kappa sigma", "omega theta")]
    world.claude().user("look around").agent("\n".join(f"LEARNED: {rule}" for rule in rules))
    world.run()
    lessons = list(world.state.observations)
    sessions = [world.claude().user(f"request number {i}") for i in range(6)]
    with ThreadPoolExecutor(8) as threads:
        jobs = [threads.submit(world.cli, "run") for _ in range(2)]
        jobs += [threads.submit(world.cli, "reject", lesson) for lesson in lessons[:2]]
        jobs += [threads.submit(reject, KnowledgeBase(world.project), [lessons[2]])]
        jobs += [threads.submit(snooze, world.base, [lessons[3]]), threads.submit(world.run)]
    for job in jobs:
        job.result()
    world.reopen()
    assert len(world.turns()) == len(world.state.nodes) == len(sessions) + 1
    assert [o.verdict for o in world.state.observations.values()] == ["rejected"] * 3 + ["pending"]
    assert world.state.observations[lessons[3]].snoozed_until


def test_a_run_two_hooks_the_app_and_an_editor_at_once(world):
    world.learn(PUSH, PNPM)
    push, pnpm = world.lesson("push").id, world.lesson("pnpm").id
    facts = ["The till rounds every price down", "Baskets expire after one hour"]
    sessions = [world.claude().user("look around").agent(f"LEARNED: {facts[0]}")]
    sessions += [world.codex().user("look further").agent(f"LEARNED: {facts[1]}")]

    def hook(session):
        told = {"session_id": session.session, "transcript_path": str(session.path), "cwd": session.cwd}
        world.cli("hook", stdin=json.dumps({"hook_event_name": "Stop", **told}))

    def app():
        for number in range(30):
            edit(world.base, pnpm, rule=f"Use pnpm {number}.")
            publish(world.base)
        world.adopt("push")

    def editor():
        buffer = world.read(".insight-forge/logic/claims.md")
        time.sleep(0.2)
        world.write(".insight-forge/logic/claims.md", buffer + "\n## C70: Mine\n- **Statement**: Tills are slow.\n")

    with ThreadPoolExecutor(5) as threads:
        jobs = [threads.submit(world.cli, "run"), *(threads.submit(hook, session) for session in sessions)]
        jobs += [threads.submit(app), threads.submit(editor)]
    for job in jobs:
        job.result()
    world.reopen()
    world.run()
    assert [len(world.lesson(fact).evidence) for fact in facts] == [1, 1] and len(world.turns()) == 8
    assert (world.lesson("pnpm").rule, world.state.observations[push].verdict) == ("Use pnpm 29.", "accepted")
    assert world.lesson("Tills are slow").promoted_to == "C70" and world.read("CLAUDE.md").count("push to main") == 1


@pytest.mark.parametrize("written", [0, 0.5])
def test_a_file_that_an_editor_is_still_saving_is_waited_for(world, monkeypatch, written):
    world.learn(PUSH, PNPM)
    path = world.forge / "logic/heuristics.md"
    content = path.read_bytes().replace(b"Rationale**:", b"Rationale**: mine,")
    cut = content.rindex(b"## H") if written else 0
    with path.open("wb", buffering=0) as editor:
        editor.write(content[:cut])
        rest = [content[cut:]]
        monkeypatch.setattr(sync.time, "sleep", lambda _: rest and editor.write(rest.pop()))
        world.reopen()
    assert rest == [] and [entry.rationale[:5] for entry in world.state.entries.values()] == ["mine,"] * 2
    assert all(lesson.alive for lesson in world.state.observations.values())


def test_an_editor_saving_during_an_apply_wins(tmp_path, monkeypatch):
    world = prepared(tmp_path / "shop", "accept")
    real = store.intent.carry_out
    monkeypatch.setattr(store.intent, "carry_out", lambda *args: (world.write("CLAUDE.md", "Mine.\n"), real(*args)))
    with pytest.raises(ForgeError, match="changed just now"):
        apply(world)
    assert world.read("CLAUDE.md") == "Mine.\n"
    assert [p.state for p in world.reopen().state.proposals.values()] == ["pending"]


def test_an_editor_saving_while_our_draft_is_flushed_wins(tmp_path, monkeypatch):
    world = prepared(tmp_path / "shop", "accept")
    draft = draft_of(world.root / "CLAUDE.md")
    monkeypatch.setattr(os, "fsync", lambda _: draft.exists() and world.write("CLAUDE.md", "Mine.\n"))
    with pytest.raises(ForgeError, match="changed just now"):
        apply(world)
    assert world.read("CLAUDE.md") == "Mine.\n"


def test_a_verdict_leaves_the_other_files_of_logic_alone(world):
    world.learn(PUSH, PNPM)
    before = world.read(".insight-forge/logic/claims.md")
    world.cli("reject", "O01")
    assert world.read(".insight-forge/logic/claims.md") == before


def test_a_held_lock_is_reported(world):
    world.learn(PUSH)
    with world.base.locked(), pytest.raises(ForgeError, match="locked"):
        reject(KnowledgeBase(world.project, lock_wait=0.05), ["O01"])


@pytest.mark.parametrize("mishap", ["truncated", "rewritten", "compressed", "deleted"])
def test_a_transcript_that_changes_in_mid_read(world, monkeypatch, mishap):
    import zstandard

    session = world.codex()
    said = [f"message {i} " + "x" * 20_000 for i in range(60)]
    for text in said:
        session.user(text)
    content = session.path.read_bytes()
    real = CodexReader.feed

    def feed(reader, line):
        if reader.line == 5:
            monkeypatch.setattr(CodexReader, "feed", real)
            if mishap in ("truncated", "rewritten"):
                with session.path.open("r+b") as file:
                    file.truncate(0)
                    file.write(content.replace(b'": ', b'":') if mishap == "rewritten" else content[:100_000])
            else:
                session.path.unlink()
            if mishap == "compressed":
                session.path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(content))
        real(reader, line)

    monkeypatch.setattr(CodexReader, "feed", feed)
    world.run()
    if mishap == "truncated":
        session.path.write_bytes(content)
    world.run()
    assert world.turns() == said


@pytest.mark.parametrize("damage", [None, b"", b"garbage", b"\0" * 500])
def test_the_cache_may_be_deleted_or_damaged(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(replay, "_SNAPSHOT_AFTER_RECORDS", 1)
    world = prepared(tmp_path / "shop", "undo")
    assert world.base.cache.load("state", replay.Snapshot).state.seq > State().seq
    for path in (world.forge / ".cache").iterdir():
        path.unlink() if damage is None else path.write_bytes(damage)
    assert_whole(world)


def test_git_clean_costs_nothing(world, isolated):
    world.git("init")
    world.learn(PUSH, PNPM)
    reject(world.base, [world.lesson("pnpm").id])
    shutil.rmtree(isolated / ".claude")
    world.git("clean", "-xdf")
    assert "restored it from the backup" in world.cli("run").stderr
    world.reopen()
    assert world.lesson("pnpm").verdict == "rejected" and len(world.turns()) == 6
    assert "push" in world.read(".insight-forge/logic/heuristics.md")


def test_an_emptied_journal_is_restored_and_a_shortened_one_is_reported(world):
    world.learn(PUSH, PNPM)
    journal = world.base.journal.path
    earlier = journal.read_bytes()
    reject(world.base, ["O01"])
    journal.write_bytes(b"")
    assert world.reopen().state.observations["O01"].verdict == "rejected"
    journal.write_bytes(earlier)
    assert "set-aside" in world.cli("snooze", "O02").stderr


def test_a_newer_format_is_refused_untouched(world):
    world.learn(PUSH)
    journal = world.base.journal.path
    journal.write_bytes(newer := journal.read_bytes().replace(b'"format":2', b'"format":99', 1))
    assert "Upgrade Insight Forge" in world.cli("run", code=1).stderr
    assert journal.read_bytes() == newer


def test_a_damaged_journal_names_the_line_and_the_cure_works(world):
    world.learn(PUSH)
    reject(world.base, ["O01"])
    journal = world.base.journal.path
    header, rest = journal.read_bytes().split(b"\n", 1)
    journal.write_bytes(header + b"\n<<<<<<< HEAD\n" + rest)
    assert "journal.jsonl:2: git conflict marker" in world.cli("queue", code=1).stderr
    journal.unlink()
    assert world.reopen().state.observations["O01"].verdict == "rejected"


@pytest.mark.parametrize(
    "link",
    ["", "logic", "trace/journal.jsonl", "staging/observations.yaml", ".cache", ".lock", "proposals", "INSIGHTS.md"],
)
def test_links_in_a_cloned_knowledge_base_lead_nowhere(world, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    path = world.forge / link
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(outside / "file" if "." in link[1:] or link == ".lock" else outside)
    world.claude().user(PUSH)
    assert "symbolic link" in world.cli("run", code=1).stderr
    assert list(outside.iterdir()) == []


@posix_only
@pytest.mark.parametrize("kind", ["pipe", "link"])
@pytest.mark.parametrize(
    "name",
    ["trace/journal.jsonl", "logic/claims.md", "rules.yaml", ".gitignore", ".cache/state", "evidence/bundles/H90.yaml"],
)
def test_a_pipe_in_the_knowledge_base_is_refused_unread(world, tmp_path, name, kind):
    (path := world.forge / name).parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(path if kind == "pipe" else tmp_path / "pipe")
    if kind == "link":
        path.symlink_to(tmp_path / "pipe")
    world.claude().user(PUSH)
    done = subprocess.run([*COMMAND, "run"], cwd=world.root, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and f"{path} is" in done.stderr


@pytest.mark.parametrize(
    ("log", "old", "new"),
    [
        ("evidence/ledger.jsonl", b'"carry":{', b'"carry":{"pending":7,'),
        ("trace/journal.jsonl", b'"node_ids":{', b'"node_ids":{"nobody":{"N77":"nothing"},'),
        ("trace/journal.jsonl", b'"record":"observation",', b'"record":"observation","pinned":["nothing"],'),
        ("trace/journal.jsonl", b'"facts":{', b'"highest":{"":3},"facts":{"nothing":7,'),
    ],
    ids=["carry", "node", "observation", "highest"],
)
def test_odd_values_in_a_cloned_log_do_not_stop_a_run(world, log, old, new):
    session = world.claude().user(PUSH)
    world.run()
    content = (world.forge / log).read_bytes()
    assert old in content
    (world.forge / log).write_bytes(content.replace(old, new))
    shutil.rmtree(world.forge / ".cache")
    session.user(PNPM)
    world.reopen()
    world.run()
    assert world.turns() == [PUSH, PNPM] and world.reopen().state.observations["O02"]


@posix_only
def test_a_pipe_that_a_cloned_ledger_names_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert was_rewritten(Progress(str(tmp_path / "pipe"), Source("claude", "pipe"), Cursor()))


def test_a_made_up_worktree_cannot_move_the_knowledge_base(world, tmp_path):
    world.write(".git", "gitdir: fake")
    world.write("fake/commondir", str(tmp_path))
    assert World(world.root).forge == world.root / ".insight-forge"


def test_a_folder_with_other_files_is_no_knowledge_base(world):
    world.write("docs/.cache/mine", "")
    assert "a folder of its own" in world.cli("run", "--forge-dir", "docs", code=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_odd_folders_get_one_clear_line(world):
    (world.root / "caf\udce9").mkdir()
    assert "not UTF-8" in world.cli("status", "--project", "caf\udce9", code=1).stderr
    assert "does not exist" in world.cli("run", "--from", "~nobody-at-all", code=1).stderr
    assert "not a folder" in world.cli("status", "--project", "~nobody-at-all", code=1).stderr


def test_the_knowledge_base_is_found_from_inside_it(world, monkeypatch):
    world.learn(PUSH)
    monkeypatch.chdir(world.forge / "logic")
    assert Project.locate() == world.project


def test_undo_in_a_copy_of_the_project_leaves_the_original_alone(world, tmp_path):
    world.learn(PUSH)
    world.adopt("push")
    undo(World(shutil.copytree(world.root, tmp_path / "copy")).base)
    assert "push" in world.read("CLAUDE.md")


def test_a_cloned_journal_cannot_make_undo_write(world, tmp_path):
    world.write("CLAUDE.md", FILE)
    world.learn(PUSH)
    world.adopt("push")
    (victim := tmp_path / "victim.md").write_text(applied := world.read("CLAUDE.md"))
    journal = world.base.journal.path
    journal.write_bytes(journal.read_bytes().replace(bytes(world.root / "CLAUDE.md"), bytes(victim)))
    undo(world.reopen())
    assert victim.read_text() == applied


def test_a_decompression_bomb_is_refused(world, tmp_path, monkeypatch):
    import zstandard

    monkeypatch.setattr(json_lines, "DECOMPRESSED_LIMIT", 1 << 20)
    (tmp_path / "rollout-bomb.jsonl.zst").write_bytes(zstandard.compress((b" " * 1000 + b"\n") * 5000))
    assert "once decompressed" in world.run(folders=(tmp_path,)).notices[0]
