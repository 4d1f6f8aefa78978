"""An agent is one package and one entry in the registry."""

import ast
import json
import re
import sqlite3
import subprocess
import sys
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest

from pipeline import clock
from pipeline.agents.registry import AGENTS
from pipeline.caller import agent_variable
from pipeline.errors import ForgeError
from pipeline.extras.bundles.index import index_transcript
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.report import audit
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.propose.targets import default_targets
from pipeline.stages.review.status import diagnose
from tests.quill import Quill
from tests.test_watch import Watching

ROOT = Path(__file__).parent.parent
RULE = "From now on, always use pnpm, never npm."
# The miner's patterns and the demo's history hold what people type, such as "add this to CLAUDE.md".
MAY_NAME = ("pipeline/agents/registry.py", "pipeline/stages/mining/", "insight_forge_tui/demo/")


def code_words(path):
    """Names and strings, with their lines. Comments and docstrings may tell of an agent."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in (node for node in nodes if node not in docstrings and hasattr(node, "lineno")):
        yield from ((node.lineno, value) for _, value in ast.iter_fields(node) if isinstance(value, str))


@pytest.mark.parametrize("name", AGENTS)
def test_only_the_agents_packages_name_an_agent(name):
    named = re.compile(rf"(?<![a-z])(?:{name}|{name.upper()})(?![a-zA-Z])|{name.title()}(?![a-z])")
    if name == "cursor":  # a list has a cursor too, and so has the reading of a file
        named = re.compile(r"\.cursor|CURSOR|Cursor\W|\WCursor")
    paths = [path for folder in ("pipeline", "insight_forge_tui") for path in (ROOT / folder).rglob("*.py")]
    found = {
        f"{path.relative_to(ROOT).as_posix()}:{line}"
        for path in paths
        for line, word in code_words(path)
        if named.search(word)
    }
    assert any(place.startswith(f"pipeline/agents/{name}/") for place in found)
    packages = [f"pipeline/agents/{agent}/" for agent in AGENTS]  # one agent may load another's files
    assert sorted(place for place in found if not place.startswith((*packages, *MAY_NAME))) == []


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_every_part_that_an_agent_lists_exists(agent):
    assert all(getattr(agent, part) for part in ("reading", "instructions", *agent.optional_parts))


def test_a_run_loads_no_part_of_an_agent_that_is_not_installed(world):
    world.learn(RULE)
    world.claude().user("add a search page")
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    code += "; import insight_forge_tui.entry as e; e.main()"
    done = subprocess.run([sys.executable, "-P", "-c", code, "run"], cwd=world.root, capture_output=True, text=True)
    assert {name.split(".")[2] for name in re.findall(r"pipeline\.agents\.\w+\.\w+", done.stdout)} == {"claude"}


class Client:
    """Writes as the made-up agent does."""

    def __init__(self, world):
        self.world, self.ticks = world, count(1)
        self.path = Quill().home() / "data" / "all.db"
        self.path.parent.mkdir(parents=True)
        self.database = sqlite3.connect(self.path, isolation_level=None)
        self.database.execute("PRAGMA journal_mode = WAL")
        self.database.execute("CREATE TABLE rows (session, id, changed, data, PRIMARY KEY (session, id))")

    def row(self, session, number, folder=None, **fields):
        time = clock.stamp(clock.now() - timedelta(days=3) + timedelta(minutes=number))
        folder = str(folder or self.world.root)
        return {"session": session, "id": f"{session}:{number}", "folder": folder, "time": time, **fields}

    def put(self, session, number, **fields):
        values = (session, number, next(self.ticks), json.dumps(self.row(session, number, **fields)))
        self.database.execute("REPLACE INTO rows VALUES (?, ?, ?, ?)", values)


@pytest.fixture
def quill(world, monkeypatch):
    monkeypatch.setitem(AGENTS, "quill", Quill())
    client = Client(world)
    yield client
    client.database.close()


def test_a_rule_typed_in_a_third_agent_reaches_its_file(world, quill, tmp_path):
    for session in ("a", "b"):
        quill.put(session, 1, typed=f"add page {session}")
        quill.put(session, 2, typed=RULE)
    quill.put("c", 1, typed="another project's secret plan", folder=tmp_path / "other")
    assert world.run().sessions == 2
    assert {session.agent for session in world.state.sessions.values()} == {"quill"}
    assert b"secret plan" not in world.stored_bytes()
    world.adopt("pnpm")
    assert "pnpm" in world.read("QUILL.md") and not (world.root / "CLAUDE.md").exists()
    result = diagnose(world.base, Selection())
    assert (result.read, result.gone, result.found.elsewhere) == (2, 0, 1)
    assert world.run().summary() == "Nothing new."


def test_its_broken_rules_are_found_though_it_has_no_permission_rules(world, quill, monkeypatch):
    world.write("QUILL.md", "- Never run `git push --force`.\n")
    later = clock.now() + timedelta(days=20_000)  # after the file's own time
    monkeypatch.setattr(clock, "now", lambda: later)
    quill.put("a", 1, typed="ship it")
    for number in (2, 3):
        quill.put("a", number, ran="git push --force", exit=0)
    world.run()
    findings = audit(world.base, Activity(world.base)).findings
    assert [finding.advice for finding in findings if finding.kind == "ignored"] == ["Sharpen it."]


def test_rows_that_change_in_place_count_once_and_earlier_turns_are_not_stored_again(world, quill):
    for number in range(1, 21):
        quill.put("a", number, typed=f"step {number}")
    quill.put("a", 21, ran="make", exit=None)
    quill.put("b", 1, typed="untouched")
    world.run()
    quill.put("a", 21, ran="make", exit=2)
    quill.put("a", 22, typed="step 22")
    assert world.run().sessions == 1
    assert [event.id for event in world.base.ledger.batches()[-1].events] == ["a:20", "a:21", "a:22"]
    assert [call.status for _, call in world.history().calls()] == ["failed"]
    turns = world.turns()
    assert len(turns) == len(set(turns)) == 22
    world.run(rebuild=True)
    assert world.turns() == turns and len(world.base.ledger.batches()) == 2


def test_what_the_client_deletes_stays_in_the_ledger(world, quill):
    for number in (1, 2, 3):
        quill.put("a", number, typed=f"step {number}")
    world.run()
    quill.database.execute("DELETE FROM rows WHERE id = 1")
    quill.put("a", 4, typed="step 4")
    world.run()
    world.run(rebuild=True)
    assert sorted(world.turns()) == ["step 1", "step 2", "step 3", "step 4"]


def test_from_reads_each_file_as_its_own_agent_s(world, quill, tmp_path):
    folder = tmp_path / "copies"
    folder.mkdir()
    for session in (world.claude().user("to claude"), world.codex().user("to codex")):
        session.path.rename(folder / f"{type(session).__name__}.jsonl")
    (folder / "package.json").write_text('{"name": "shop"}')
    export = folder / "export.json"
    rows = [quill.row("e", 1, typed="exported")]
    export.write_text(json.dumps({"quill": rows}))
    quill.put("a", 1, typed="in the database", folder="/elsewhere")
    assert not world.run(folders=(folder, quill.path)).notices
    export.write_text(json.dumps({"quill": [*rows, quill.row("e", 2, typed="rewritten")]}, separators=(",", ":")))
    world.run(folders=(folder,))
    assert sorted((t.source.agent, turn.text) for t, turn in world.history().turns()) == [
        ("claude", "to claude"),
        ("codex", "to codex"),
        ("quill", "exported"),
        ("quill", "in the database"),
        ("quill", "rewritten"),
    ]
    with pytest.raises(ForgeError, match="No bundle can be made"):
        index_transcript(export)


def test_a_corrupt_store_is_named_and_the_rest_is_read(world, quill):
    broken = quill.path.with_name("broken.db")
    broken.write_bytes(b"x" * 5000)
    quill.put("a", 1, typed="to quill")
    world.claude().user("to claude")
    torn = quill.path.with_name("torn.json")
    torn.write_text('{"quill": [{"id"')
    assert world.run().notices == [
        f"Could not read {broken}: file is not a database.",
        f"Could not read {torn}: it is half-written or damaged.",
    ]
    assert sorted(world.turns()) == ["to claude", "to quill"]


def test_watch_follows_a_database_through_its_log(world, quill):
    quill.put("a", 1, typed="first")
    with Watching(world) as watching:
        quill.put("b", 1, typed="second")
        watching.until(lambda: "second" in world.turns())


def test_its_shell_is_known(quill, monkeypatch):
    monkeypatch.setenv("QUILL_SHELL", "1")
    assert agent_variable() == "QUILL_SHELL"


@pytest.mark.parametrize(
    ("others", "files", "targets"),
    [
        ("claude", {}, ["AGENTS.md"]),
        ("claude codex", {}, ["AGENTS.md"]),
        ("codex", {"QUILL.md": "- Be brief.\n"}, ["AGENTS.md"]),
        ("claude codex", {"CLAUDE.md": "- Be brief.\n"}, ["CLAUDE.md", "AGENTS.md"]),
        ("claude codex", {"CLAUDE.md": "@AGENTS.md\n\n- Be brief.\n", "AGENTS.md": "- Use tabs.\n"}, ["AGENTS.md"]),
        ("claude", {"CLAUDE.md": "@QUILL.md\n\n- Be brief.\n", "QUILL.md": "- Use tabs.\n"}, ["QUILL.md"]),
    ],
)
def test_a_rule_goes_to_the_fewest_files_that_reach_every_agent(world, quill, others, files, targets):
    quill.put("a", 1, typed="add a page")
    for agent in others.split():
        getattr(world, agent)().user(f"add a page with {agent}")
    for name, text in files.items():
        world.write(name, text)
    world.run()
    assert default_targets(world.project, world.state) == targets
