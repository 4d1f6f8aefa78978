"""Prompts that a client stores exactly like typed ones: a template's, a hook's and a script's."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from benchmarks.other_agents import WRITERS
from pipeline import clock
from tests.test_other_agents import append, cursor_row, query

START = (clock.now() - timedelta(days=2)).replace(microsecond=0)
EXPANDED = "Ship 1.2 to the staging shop. Never ship without a tag."
GATE = (
    "The work is not finished. Before you stop, you must always run the whole suite, read every failure, and then "
    "write down what you checked. Never report success without that record. These {} files have no record yet:\n- {}"
)
DONE = cursor_row("assistant", "Done.")


def at(seconds):
    return f"{START + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"


def at_home(name, text):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def begin(world, agent, prompt, seconds=0):
    return WRITERS[agent](Path.home(), world.root, "a", START + timedelta(seconds=seconds), prompt)


def typed(world):
    assert world.run().notices == []
    return [turn.text for _, turn in world.history().turns() if not turn.scripted]


def opencode_history(field, *entries):
    lines = (json.dumps({field: entry}) + "\n" for entry in entries)
    return at_home(".local/state/opencode/prompt-history.jsonl", "".join(lines))


@pytest.mark.parametrize(
    ("message", "command"),
    [
        (
            "Create or update `AGENTS.md` for this repository.\n\nThe goal is brevity.\n\n"
            "User-provided focus or constraints (honor these):\nbe brief\n\n## How\nNever guess.",
            "/init be brief",
        ),
        (
            "You are a code reviewer. Your job is to review code changes and more.\n\nInput: \n\n---\nNever flatter.",
            "/review",
        ),
    ],
)
def test_opencodes_own_commands(world, message, command):
    begin(world, "opencode", message)
    assert typed(world) == [command]


def test_opencodes_log_names_a_command_and_that_is_remembered(world):
    line = "timestamp={} level=INFO run=1 message=command session.id={} command=ship agent=build\n"
    begin(world, "opencode", EXPANDED, 1)
    begin(world, "opencode", "add a page", 3)
    begin(world, "opencode", "add a form", 61)
    world.run()
    (session,) = world.state.sessions
    log = at_home(".local/share/opencode/log/opencode.log", line.format(at(0.9), session) + line.format(at(60), "b"))
    begin(world, "opencode", "add a list", 90)
    assert typed(world) == ["/ship", "add a page", "add a form", "add a list"]
    log.unlink()
    begin(world, "opencode", "add a menu", 120)
    assert typed(world)[0] == "/ship"


@pytest.mark.parametrize("field", ["input", "text"])
@pytest.mark.parametrize(
    ("history", "read"),
    [
        (["/ship 1.2 to the staging shop"], "/ship 1.2 to the staging shop"),
        (["add a page of prices", "/ship"], "/ship"),
        (["another session's prompt", "/ship 1.2"], EXPANDED),
        (["add a page of prices", "/ship 1.3"], EXPANDED),
        (["add a page of prices", "/ship", EXPANDED], EXPANDED),
        (["add a page of prices", "/ship", "[Pasted ~3 lines] Never ship without a tag."], EXPANDED),
    ],
)
def test_opencodes_prompt_history_names_a_command(world, field, history, read):
    opencode_history(field, *history)
    begin(world, "opencode", "add a page of prices")
    begin(world, "opencode", EXPANDED, 60)
    assert typed(world) == ["add a page of prices", read]


def test_a_cursor_hook_is_known_by_coming_again(world):
    path = begin(world, "cursor", "add a page")
    append(path, query(GATE.format(2, "src/a.py\n- b.md")), DONE, query("commit and push"), DONE)
    world.run()
    append(path, query(GATE.format(1, "/shop/c.py")), DONE, query("commit and push"), DONE)
    assert typed(world) == ["add a page", "commit and push", "commit and push"]


@pytest.mark.parametrize(
    ("between", "again", "times"),
    [
        ([DONE, {"type": "turn_ended", "status": "error", "error": "Overloaded"}], "", 1),
        ([cursor_row("assistant", "", ("Shell", {"command": "ls"}))], "", 1),
        ([DONE, query("wait"), cursor_row("assistant", "", ("Shell", {"command": "ls"}))], "", 2),
        ([DONE], " And never use npm.", 2),
        ([DONE, cursor_row("user", "<mcp_server_catalog></mcp_server_catalog>")], "", 1),
    ],
)
def test_a_long_prompt_that_is_sent_again_in_cursor_stays(world, between, again, times):
    long = GATE.format(1, "a.py")
    append(begin(world, "cursor", "add a page"), query(long), *between, query(long + again), DONE)
    assert [text for text in typed(world) if len(text) > 20] == [long, long + again][:times]


@pytest.mark.parametrize(
    ("settings", "hooks"),
    [
        (".cursor/hooks.json", {"stop": [{"command": "sh tools/gate.sh"}, 7]}),
        (".claude/settings.json", {"Stop": [{"hooks": [{"command": '"$CLAUDE_PROJECT_DIR"/tools/gate.sh'}]}]}),
    ],
)
def test_a_cursor_hook_is_known_by_its_script_and_that_is_remembered(world, settings, hooks):
    world.write(settings, json.dumps({"hooks": hooks}))
    world.write("tools/gate.sh", f"echo '{json.dumps({'followup_message': GATE.format('$COUNT', '$FILES')})}'")
    path = begin(world, "cursor", "add a page")
    append(path, query(GATE.format(1, "a.py")), DONE, query("always run the whole suite"), DONE)
    assert typed(world) == ["add a page", "always run the whole suite"]
    (world.root / "tools/gate.sh").unlink()
    append(path, query("add a form"), DONE)
    assert typed(world) == ["add a page", "always run the whole suite", "add a form"]


@pytest.mark.parametrize(
    ("logged", "first_at", "read"),
    [
        (None, 0.03, ["go on"]),  # a script, and then an editor
        (None, 9, ["add a page", "go on"]),  # an editor
        (["add a page", "go on"], 0.03, ["add a page", "go on"]),  # `gemini -i`
        (["add a page"], 9, ["add a page"]),  # a script resumed it
        ("[{", 9, ["add a page", "go on"]),  # the log is being written
    ],
)
def test_geminis_log_tells_what_was_typed(world, logged, first_at, read):
    path = begin(world, "gemini", "<session_context>Today is Monday.</session_context>")
    times = {"add a page": first_at, "go on": 60}
    append(
        path, *({"id": text, "timestamp": at(when), "type": "user", "content": text} for text, when in times.items())
    )
    if isinstance(logged, list):
        logged = json.dumps([{"sessionId": "a", "message": m, "timestamp": at(times[m] - 0.01)} for m in logged])
    if logged:
        (path.parents[1] / "logs.json").write_text(logged)
    assert typed(world) == read


def test_a_gemini_hooks_follow_up_does_not_repeat_the_prompt(world):
    row = {"id": "2", "timestamp": at(5), "type": "user", "content": "Run the gate.", "displayContent": "never use npm"}
    append(begin(world, "gemini", "never use npm"), row, row | {"id": "3", "timestamp": at(9)})
    assert typed(world) == ["never use npm"]


def test_from_takes_a_gemini_session_that_lost_its_header(world):
    path = begin(world, "gemini", "add a page")
    path.with_name("session-2027-01-02T14-20-e6486b14.jsonl").write_text(path.read_text().partition("\n")[2])
    path.unlink()
    world.run(folders=(path.parent,))
    assert world.turns() == ["add a page"]


def test_a_prompt_on_pis_command_line_is_a_scripts_unless_another_follows(world):
    def prompt(text, seconds, parent):
        message = {"role": "user", "content": text}
        return {"type": "message", "id": text, "parentId": parent, "timestamp": at(seconds), "message": message}

    path = begin(world, "pi", "")
    path.write_text(path.read_text().partition("\n")[0] + "\n")
    append(path, {"type": "model_change", "id": "m", "timestamp": at(1)}, prompt("add a page", 1.02, "m"))
    assert typed(world) == []
    append(path, prompt("add a form", 30, "add a page"))
    assert typed(world) == ["add a page", "add a form"]
