"""Cursor, OpenCode, Gemini CLI, Copilot CLI and Pi: finding their sessions, bad input, and their instruction files."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest

from benchmarks.other_agents import WRITERS
from pipeline import clock
from pipeline.agents.registry import AGENTS
from pipeline.agents.templates import Template, typed_command
from pipeline.caller import agent_variable
from pipeline.config import config_path
from pipeline.extras.forget.sessions import forget
from pipeline.instructions.loading import label, loaded_files
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.report import audit
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.propose.targets import default_targets
from pipeline.stages.review.status import diagnose
from tests.test_identity import lived_in, opened
from tests.test_watch import Watching

RULE = "From now on, always use pnpm, never npm."
each_agent = pytest.mark.parametrize("agent", WRITERS)


@pytest.fixture
def say(world):
    minutes = count()

    def say(agent, session, prompt, folder=None):
        moment = clock.now() - timedelta(days=3) + timedelta(minutes=next(minutes))
        return WRITERS[agent](Path.home(), folder or world.root, f"{agent}-{session}", moment, prompt)

    return say


def append(path, *rows):
    with path.open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def change(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(statement)


@each_agent
def test_a_rule_reaches_the_agents_file_and_other_projects_stay_out(world, say, tmp_path, agent):
    (other := tmp_path / "shop-2").mkdir()
    for session in "ab":
        say(agent, session, f"add page {session}")
        say(agent, session, RULE)
    say(agent, "c", "another project's secret plan", other)
    assert world.run(agent="claude").sessions == 0
    assert world.run(agent=agent).sessions == 2
    assert b"secret plan" not in world.stored_bytes()
    world.adopt("pnpm")
    (file,) = loaded_files(world.project, agent)
    assert (file.path.name, "pnpm" in file.text) == ("GEMINI.md" if agent == "gemini" else "AGENTS.md", True)
    result = diagnose(world.base, Selection())
    assert (result.read, result.gone, result.found.elsewhere) == (2, 0, 1)
    assert world.run().summary() == "Nothing new."


@pytest.mark.parametrize(
    ("agent", "variable", "moved", "value"),
    [
        ("cursor", "CURSOR_DATA_DIR", ".cursor", ".cursor"),
        ("opencode", "XDG_DATA_HOME", ".local/share/opencode", ""),
        ("opencode", "OPENCODE_DB", ".local/share/opencode", "opencode/opencode.db"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini", ""),
        ("copilot", "COPILOT_HOME", ".copilot", ".copilot"),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent", "agent"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions", "sessions"),
    ],
)
def test_a_variable_moves_the_transcripts(world, say, tmp_path, monkeypatch, agent, variable, moved, value):
    say(agent, "a", RULE)
    shutil.move(Path.home() / moved, tmp_path)
    assert world.run().sessions == 0
    monkeypatch.setenv(variable, str(tmp_path / value))
    assert world.run().sessions == 1


@each_agent
def test_from_takes_a_file_under_any_name(world, say, tmp_path, agent):
    shutil.move(say(agent, "a", RULE), tmp_path / "saved")
    world.run(folders=(tmp_path / "saved",))
    assert [(t.source.agent, turn.text) for t, turn in world.history().turns()] == [(agent, RULE)]


def test_from_takes_a_folder_of_all_agents(world, say):
    for agent in WRITERS:
        say(agent, "a", f"ask {agent}")
    assert world.run(folders=(Path.home(),)).notices == []
    assert {t.source.agent: turn.text for t, turn in world.history().turns()} == {a: f"ask {a}" for a in WRITERS}


@each_agent
def test_a_folder_mapping_joins_another_machines_sessions(world, tmp_path, agent):
    for session, name in (("a", world.root.name), ("b", f"{world.root.name}-2")):
        WRITERS[agent](tmp_path / "laptop", Path("/Users/ada/code") / name, session, clock.now(), f"add page {session}")
    config_path().parent.mkdir(parents=True, exist_ok=True)
    settings = {
        "transcript_folders": [str(tmp_path / "laptop")],
        "folder_map": {"/Users/ada/code": str(world.root.parent)},
    }
    config_path().write_text(json.dumps(settings))
    world.run()
    assert world.turns() == ["add page a"]


@each_agent
def test_watch_sees_a_first_session_and_a_further_turn(world, say, agent):
    with Watching(world) as watching:
        say(agent, "a", "add a page")
        watching.until(lambda: world.turns() == ["add a page"])
        say(agent, "a", RULE)
        watching.until(lambda: world.turns() == ["add a page", RULE])


@pytest.mark.parametrize("agent", ["cursor", "gemini", "copilot", "pi"])
def test_a_byte_order_mark_crlf_and_half_an_emoji_change_nothing(world, say, agent):
    path = say(agent, "a", "cut \ud83d")
    say(agent, "a", RULE)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert world.run().notices == []
    assert world.turns() == ["cut \ufffd", RULE]


@pytest.mark.parametrize(
    ("agent", "old", "new"),
    [
        ("cursor", "user_query", "request"),
        ("gemini", '"text"', '"words"'),
        ("copilot", "user.message", "user.prompt"),
        ("pi", '"role":"user"', '"role":"human"'),
    ],
)
def test_prompts_in_a_new_form_are_reported(world, say, agent, old, new):
    path = say(agent, "a", RULE)
    path.write_text(path.read_text().replace(old, new))
    assert "may hold your prompts" in " ".join(world.run().notices)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("locked", "locked"), ("corrupt", "not a database"), ("cut", "malformed"), ("newer", "may have changed")],
)
def test_a_bad_database_is_named_and_the_other_agents_are_read(world, say, fault, cause):
    path = say("opencode", "a", RULE)
    say("pi", "a", "add a page")
    if fault == "newer":
        change(path, "ALTER TABLE session RENAME TO conversation")
    elif fault != "locked":
        path.write_bytes(b"not SQLite" * 500 if fault == "corrupt" else path.read_bytes()[:5000])
    with closing(sqlite3.connect(path, isolation_level=None)) as client:
        if fault == "locked":
            client.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        (notice,) = world.run().notices
    assert str(path) in notice and cause in notice
    assert world.turns() == ["add a page"]


def test_a_database_is_left_as_it_was_and_its_logins_unread(world, say, monkeypatch):
    path = say("opencode", "a", RULE)
    change(path, "CREATE TABLE credential (value); INSERT INTO credential VALUES ('the login')")
    tables, connect = set(), sqlite3.connect

    def observed(*args, **options):
        database = connect(*args, **options)
        if path.name in str(args[0]):
            database.set_authorizer(lambda act, table, *_: (act == sqlite3.SQLITE_READ and tables.add(table)) or 0)
        return database

    monkeypatch.setattr(sqlite3, "connect", observed)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert world.run().sessions == 1
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    assert tables == {"sqlite_master", "session", "message", "part"}


def test_a_database_is_read_in_the_middle_of_a_write_and_an_undone_prompt_is_weak(world, say):
    path = say("opencode", "a", "add a page")
    say("opencode", "a", "always use yarn")
    with closing(sqlite3.connect(path, isolation_level=None)) as client:
        client.executescript("BEGIN IMMEDIATE; DELETE FROM message WHERE rowid > 2")
        assert world.run().notices == []
        client.execute("COMMIT")
        say("opencode", "a", RULE)
        world.run()
    turns = [(turn.text, turn.rewound) for _, turn in world.history().turns()]
    assert turns == [("add a page", False), ("always use yarn", True), (RULE, False)]


def test_a_new_repository_at_the_same_path_gets_no_earlier_session_of_a_database(tmp_path):
    old = lived_in(tmp_path / "app")
    WRITERS["opencode"](Path.home(), old.root, "old", datetime.now(UTC) - timedelta(hours=1), "the old plan")
    shutil.rmtree(old.root)
    old.root.mkdir()
    old.git("init")
    WRITERS["opencode"](Path.home(), old.root, "new", datetime.now(UTC) + timedelta(hours=1), "the new plan")
    new = opened(old.root)
    new.run()
    assert new.turns() == ["the new plan"]


@each_agent
def test_a_forgotten_session_is_not_read_again(world, say, agent):
    say(agent, "a", "write to Ottoline")
    say(agent, "b", "add a page")
    world.run()
    forget(world.base, [session for session in world.state.sessions if session.endswith("-a")])
    say(agent, "a", "tell Ottoline more")
    world.run()
    assert world.turns() == ["add a page"] and b"Ottoline" not in world.stored_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("generation", [1, 2])
def test_opencode_exports(world, tmp_path, generation, encoding):
    skill = (
        "Never skip the review.\n\nBase directory for this skill: /skills/ship\nRelative paths in this skill …\n\n#7"
    )
    messages = []
    for number, text in enumerate((RULE, skill), 1):
        time = {"time": {"created": 1798886615045 + number}}
        first = {"info": {"role": "user", **time}, "parts": [{"type": "text", "text": text}]}
        messages.append(first if generation == 1 else {"type": "user", "text": text, **time})
    export = json.dumps({"info": {"id": "ses_1", "directory": "/shop"}, "messages": messages}, indent=2)
    (folder := tmp_path / "saved").mkdir()
    (folder / "monday.json").write_text(f"Exporting session: ses_1\n{export}", encoding)
    (folder / "torn.json").write_text(export[:-40], encoding)
    (folder / "package.json").write_text("{}")
    (notice,) = world.run(folders=(folder,)).notices
    assert "torn.json" in notice and "half-written" in notice
    assert world.turns() == [RULE, "/ship #7"]


@pytest.mark.parametrize(
    ("template", "message", "typed"),
    [
        (
            "Review ticket $ARGUMENTS. Check the log.",
            "Review ticket S-1, be brief. Check the log.",
            "/go S-1, be brief",
        ),
        ("Compare the branch $1 with $2", "Compare the branch main with dev", "/go main dev"),
        ("Never skip the release notes.", "Never skip the release notes.\n\nfor 1.2", "/go for 1.2"),
        ("Explain these changes: !`git diff` Be brief.", "Explain these changes: +never x Be brief.", "/go"),
        ("Fix $ARGUMENTS", "Fix the header, and never use floats", ""),
        ("Review ticket $ARGUMENTS. Check the log.", "Review ticket S-1 with care", ""),
        (
            "A new opening for $1\nAlways run the linter first.\nNever push to the main branch.",
            "Always be careful with S-1\nAlways run the linter first.\nNever push to the main branch.",
            "/go",
        ),
    ],
)
def test_only_the_arguments_of_a_template_were_typed(template, message, typed):
    assert typed_command(message, [Template("go", template)]) == typed


def test_a_projects_own_templates_are_known(world, say):
    world.write("opencode.jsonc", '{"command": {"ship": {"template": "Always tag before you ship $1",},}} // ours')
    world.write(".pi/prompts/ship.md", "---\r\ndescription: Ship\r\n---\r\nAlways tag before you ship $@\r\n")
    for agent in ("opencode", "pi"):
        say(agent, "a", "Always tag before you ship 1.2")
    world.run()
    assert world.turns() == ["/ship 1.2", "/ship 1.2"]


def test_copilots_scripted_mode_shows_after_the_prompt(world, say):
    path = say("copilot", "a", RULE)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    world.run()
    system = "You are the GitHub Copilot CLI. You are running in non-interactive mode."
    append(path, {"type": "system.message", "id": "s", "data": {"content": system}})
    world.run()
    assert [turn.scripted for _, turn in world.history().turns()] == [True]


def test_an_older_gemini_session_is_placed_by_its_hash(world, say):
    path = say("gemini", "a", f"look at {world.root}/src/tax.js")
    (path.parents[1] / ".project_root").unlink()
    hashed = sha256(str(world.root).encode()).hexdigest()
    path.write_text(path.read_text().replace('"projectHash":""', f'"projectHash":"{hashed}"'))
    assert world.run().sessions == 1


def cursor_row(role, text, *tools):
    calls = [{"type": "tool_use", "name": name, "input": given} for name, given in tools]
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *calls]}}


def query(text):
    return cursor_row("user", f"<user_query>\n{text}\n</user_query>")


CURSOR_SESSION = [
    query("add a page"),
    cursor_row("assistant", "[REDACTED]", ("Shell", {"command": "npm test"}), ("Shell", {"command": "npm test"})),
    query(RULE),
    cursor_row("user", "<mcp_server_catalog>Never call init.</mcp_server_catalog>"),
    query(RULE),
    cursor_row("assistant", "Yes.", ("CallDynamicTool", {"toolName": "Delete", "arguments": {"path": "a.js"}})),
    cursor_row("user", "<user_query>Briefly inform the user about the task result.</user_query>"),
    cursor_row("user", "<user_query>Always resume the stopped task.</user_query>"),
    cursor_row("user", "Your previous response was interrupted."),
    query("keep it small\n\nImplement the plan as specified, it is attached for your reference. Do NOT edit it."),
    cursor_row("assistant", "Done.", ("ApplyPatch", "*** Begin Patch\n*** Update File: b.js\n")),
]


def test_cursor_rewritten_turn_by_turn_and_copied_counts_once(world, say):
    path = say("cursor", "a", "")
    for length in range(1, len(CURSOR_SESSION) + 1):
        path.write_text("")
        append(path, *CURSOR_SESSION[:length], {"type": "turn_ended", "status": "success"})
        with path.open("a") as file:
            file.write('{"role":"user","mess')
        assert world.run().notices == []
    shutil.copy(path, say("cursor", "copy", ""))
    (path.parent / "subagents").mkdir()
    append(path.parent / "subagents/child.jsonl", query("Never edit files."), cursor_row("assistant", "Surveyed."))
    other = say("cursor", "b", "")
    other.write_text("")
    append(other, query("add a page"), cursor_row("assistant", "Which?"))
    assert world.run().notices == []
    assert sorted(world.turns()) == [RULE, "add a page", "add a page", "keep it small"]
    assert [(call.command, call.status) for _, call in world.history().calls()] == [("npm test", "unknown")] * 2
    events = [event for transcript in world.history().transcripts for event in transcript.events]
    assert [event.detail for event in events if hasattr(event, "detail")] == ["a.js", "b.js"]


def test_cursors_times_are_local(world, say):
    path = say("cursor", "a", "ls")
    time = "<timestamp>Monday, Aug 24, 2026, 12:10 AM (UTC+5:30)</timestamp>"
    append(path, cursor_row("user", f"{time}\n<user_query>\npwd\n</user_query>"))
    world.run()
    assert world.history().transcripts[0].turns[-1].time == "2026-08-23T18:40:00Z"


def test_a_cursor_folder_that_could_be_either_of_two_waits_for_proof(world, say):
    own, other = world.root / "web", world.root.with_name("shop-web")
    own.mkdir()
    other.mkdir()
    ours, theirs = say("cursor", "a", "ours", own), say("cursor", "b", "theirs", other)
    assert world.run().sessions == 0
    for path, folder in ((ours, own), (theirs, other)):
        append(path, cursor_row("assistant", "", ("Read", {"path": str(folder / "a.js")})))
    world.run()
    assert world.turns() == ["ours"]


@pytest.mark.parametrize("variable", ["CURSOR_AGENT", "OPENCODE", "GEMINI_CLI", "COPILOT_CLI", "PI_CODING_AGENT"])
def test_their_shells_are_known(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert agent_variable() == variable


FILES = {
    "AGENTS.md": "- One. See @docs/more.md\n",
    "CLAUDE.md": "- Two.\n",
    "GEMINI.md": "@./docs/more.md\n",
    "docs/more.md": "- Three.\n",
    ".github/copilot-instructions.md": "- Four.\n",
    ".github/instructions/web.instructions.md": "---\napplyTo: 'web/**'\n---\n- Five.\n",
    ".cursor/rules/all.mdc": "---\nalwaysApply: true\n---\n- Six.\n",
    ".cursor/rules/web.mdc": "---\nglobs: web/**\n---\n- Seven.\n",
    ".cursor/rules/plain.md": "- Never commit to main.\n",
}


@pytest.mark.parametrize(
    ("agent", "loaded"),
    [
        ("cursor", "AGENTS.md .cursor/rules/all.mdc .cursor/rules/web.mdc(scoped)"),
        ("opencode", "AGENTS.md"),
        ("gemini", "GEMINI.md docs/more.md"),
        ("pi", "AGENTS.md"),
        (
            "copilot",
            "AGENTS.md CLAUDE.md GEMINI.md docs/more.md .github/copilot-instructions.md "
            ".github/instructions/web.instructions.md(scoped)",
        ),
    ],
)
def test_which_files_each_loads(world, agent, loaded):
    for name, text in FILES.items():
        world.write(name, text)
    found = [label(world.project, file.path) + "(scoped)" * file.scoped for file in loaded_files(world.project, agent)]
    assert sorted(found) == sorted(loaded.split())


@pytest.mark.parametrize(
    ("agents", "files", "targets"),
    [
        ("cursor opencode copilot pi", {}, ["AGENTS.md"]),
        ("gemini pi", {}, ["GEMINI.md", "AGENTS.md"]),
        (
            "gemini pi",
            {".gemini/settings.json": '{"context": {"fileName": ["GEMINI.md", "AGENTS.md"]}}'},
            ["AGENTS.md"],
        ),
        ("gemini pi", {"GEMINI.md": "- Be brief.\n\n@./AGENTS.md\n", "AGENTS.md": "- Test.\n"}, ["AGENTS.md"]),
        ("gemini copilot", {}, ["GEMINI.md"]),
        ("opencode copilot pi", {"CLAUDE.md": "- Test.\n"}, ["CLAUDE.md"]),
        ("copilot", {".github/copilot-instructions.md": "- Test.\n"}, [".github/copilot-instructions.md"]),
    ],
)
def test_a_rule_goes_to_the_fewest_files(world, say, agents, files, targets):
    for agent in agents.split():
        say(agent, "a", "add a page")
    for name, text in files.items():
        world.write(name, text)
    world.run()
    assert default_targets(world.project, world.state) == targets


def test_opencode_2_does_not_fall_back_on_claude_md(world, say):
    world.write("CLAUDE.md", "- Test.\n")
    path = say("opencode", "a", "add a page")
    assert AGENTS["opencode"].instructions.target(world.project).name == "CLAUDE.md"
    change(path, "CREATE TABLE session_v2 (id)")
    assert AGENTS["opencode"].instructions.target(world.project).name == "AGENTS.md"


@each_agent
def test_a_personal_rule_is_loaded_in_every_session(world, say, agent):
    for session in "ab":
        say(agent, session, "From now on, always use the Python in /home/ada/bin, never the system one.")
    world.run()
    world.adopt("Python")
    (file,) = loaded_files(world.project, agent)
    assert "Python" in file.text and not file.scoped
    assert file.path.name == "personal.local.mdc" or not file.path.is_relative_to(world.root)


def test_the_audit_names_what_an_agent_misses_and_reads_its_files(world, say):
    for agent in ("cursor", "gemini", "pi"):
        say(agent, "a", "add a page")
    world.write("AGENTS.md", "- Never force-push.\n")
    world.write("CLAUDE.md", "- Always write the changelog in English.\n")
    world.write(".cursor/rules/plain.md", "- Never commit generated files.\n")
    world.write(".cursor/rules/all.mdc", "---\nalwaysApply: true\n---\n- Always force-push.\n")
    world.run()
    findings = audit(world.base, Activity(world.base)).findings
    assert {(finding.file, finding.advice) for finding in findings if finding.kind == "not-loaded"} == {
        ("AGENTS.md", "Import it from GEMINI.md."),
        ("CLAUDE.md", "Move its rules to AGENTS.md."),
        (".cursor/rules/plain.md", "Rename it plain.mdc."),
    }
    assert "conflict" in {finding.kind for finding in findings}


def test_a_rule_in_githubs_folder_is_no_spare_copy(world):
    for name in ("CLAUDE.md", ".github/copilot-instructions.md"):
        world.write(name, "- Never log the contents of a prompt.\n")
    assert audit(world.base, Activity(world.base)).findings == []


@pytest.mark.parametrize("folder", [".cursor", ".github"])
def test_an_agents_md_in_another_tools_folder_is_not_audited(world, folder):
    world.write("CLAUDE.md", "- Keep functions short.\n")
    world.write(f"{folder}/AGENTS.md", "- Always start the database first.\n")
    assert audit(world.base, Activity(world.base)).findings == []
