import os
import subprocess
import sys

import click
import pytest

from insight_forge_tui.cli.main import cli
from tests.world import COMMAND

PUSH = "never push to main, always open a pull request"


def commands(group=cli, prefix=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*prefix, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*prefix, name))


def test_from_transcripts_to_a_rule_and_back(world):
    original = world.write("CLAUDE.md", b"# Shop\r\n").read_bytes()
    session = world.claude().user("add a basket").agent("Done.").user(PUSH)
    assert "1 to review" in world.cli().stdout
    (item,) = world.json("queue")
    assert (item["state"], item["type"]) == ("staged", "heuristic") and isinstance(item["stale"], bool)
    (cited,) = item["evidence"]
    assert cited.keys() == {"file", "line", "quote", "source", "timestamp"}
    assert (cited["file"], cited["line"], cited["quote"], cited["source"]) == (session.path.name, 3, PUSH, "user")
    assert PUSH in world.cli("show", item["id"]).stdout
    world.cli("accept", item["id"])
    (proposal,) = world.json("proposals")
    assert (proposal["entry"], proposal["target"]) == ("H01", "CLAUDE.md") and "+- Never push" in proposal["diff"]
    assert "+- Never push" in world.cli("accept", proposal["id"]).stdout
    assert "Never push" in world.read("CLAUDE.md") and world.json("status")["applied"] == 1
    world.cli("undo")
    assert (world.root / "CLAUDE.md").read_bytes() == original


def test_verdict_commands(world):
    world.write("CLAUDE.md", "- Use yarn.\n")
    world.learn(PUSH, "always use pnpm, never yarn")
    (conflict,) = world.json("conflicts")
    world.cli("resolve", conflict["id"], "keep-old")
    lesson = world.lesson("push").id
    world.cli("edit", lesson, "--rule", "Do not push to main.")
    world.cli("snooze", lesson)
    assert world.json("queue") == [] and [o["rule"] for o in world.json("queue", "--all")] == ["Do not push to main."]
    world.cli("reject", lesson)
    assert world.json("queue", "--all") == []
    assert "claude: CLAUDE.md" in world.cli("doctor").stdout
    world.cli("forget", "--all", "--yes")
    assert b"push to main" not in world.stored_bytes()


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["show", "O99"], 1, "Nothing has the id O99"),
        (["accept", "p9"], 1, "insight-forge proposals"),
        (["show", "X01"], 1, "insight-forge conflicts"),
        (["resolve", "X01", "dismiss"], 1, "Nothing has been read"),
        (["reject", "O01"], 1, "Nothing has been read"),
        (["snooze", "O01"], 1, "Nothing has been read"),
        (["edit", "O01", "--rule", "Be brief."], 1, "Nothing has been read"),
        (["acept", "O01"], 2, "Did you mean 'accept'?"),
        (["accept"], 2, "Missing argument"),
        (["nonsense"], 2, "No such command"),
        (["--since", "yesterday"], 2, "not a date"),
        (["--from", "nowhere"], 1, "does not exist"),
        (["--project", "nowhere", "queue"], 1, "not a folder"),
        (["--rebuild"], 1, "--yes"),
        (["tui"], 1, "insight-forge queue"),
        (["undo"], 1, "nothing to undo"),
        (["forget", "abc"], 1, "No session starts with abc"),
    ],
)
def test_errors_are_one_line(world, args, code, words):
    done = world.cli(*args, code=code)
    assert words in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""
    assert not world.forge.exists()


def test_a_snooze_of_no_days_wakes_a_lesson(world):
    world.learn(PUSH)
    world.cli("snooze", "O01")
    assert world.cli("snooze", "O01", "--days", "0").stdout == "Woke O01.\n"
    assert len(world.json("queue")) == 1


def test_a_target_that_no_agent_loads_is_remarked_on(world):
    world.write("CLAUDE.md", "@docs/rules.md\n")
    world.write("docs/rules.md", "# Rules\n")
    world.learn(PUSH)
    world.cli("accept", "O01")
    for target in ("README.md", "AGENTS.md"):
        assert f"No agent in use loads {target}" in world.cli("edit", "P01", "--target", target).stdout
    for target in ("docs/rules.md", "web/CLAUDE.md", ".claude/rules/git.md", "personal"):
        assert world.cli("edit", "P01", "--target", target).stdout.startswith("Edited P01.\n")


def test_a_failure_without_a_remedy_is_not_called_a_quote(world):
    for _ in range(3):
        world.claude().user("go on").ran("httpie GET /health", "error: the proxy wants a login", 1)
    world.cli()
    assert "not what to do instead. Edit its wording first" in world.cli("accept", "O01", code=1).stderr


def test_shared_options_work_before_and_after_the_command(world, tmp_path):
    world.claude().user(PUSH)
    world.cli("--forge-dir", str(tmp_path / "kb"))
    assert len(world.json("queue", f"--forge-dir={tmp_path / 'kb'}")) == 1 and not world.forge.exists()


def test_escape_sequences_never_reach_the_terminal(world):
    world.claude().user("look around").agent("LEARNED: the banner is \x1b]0;owned\x07 \x9b2J \u202eevil")
    world.run()
    for args in (["queue", "--all"], ["show", "O01"], ["queue", "--all", "--json"]):
        printed = world.cli(*args).stdout
        assert "owned" in printed and not set(printed) & set("\x1b\x07\x9b\u202e")


def test_works_in_a_project_with_its_own_pipeline_package(world, monkeypatch):
    for name in ("pipeline/__init__.py", "styles/__init__.py"):
        world.write(name, "raise SystemExit('the wrong package')")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert world.json("queue") == []


def test_version_and_completion(world):
    assert "insight-forge" in world.cli("--version").stdout
    assert "complete" in world.cli("completion", "zsh").stdout
    asking = {"_INSIGHT_FORGE_COMPLETE": "bash_complete", "COMP_WORDS": "insight-forge que", "COMP_CWORD": "1"}
    assert subprocess.run(COMMAND, env=os.environ | asking, capture_output=True, text=True).stdout == "plain,queue\n"


def test_every_command_has_examples():
    assert [name for name, command in commands() if len(name) == 1 and "Examples:" not in command.help] == []


def test_the_core_loads_no_interface():
    script = (
        "import sys, pkgutil, importlib, pipeline\n"
        "for module in pkgutil.walk_packages(pipeline.__path__, 'pipeline.'): importlib.import_module(module.name)\n"
        "print([name for name in ('textual', 'rich', 'click', 'insight_forge_tui') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_the_app_ends_when_its_terminal_closes_without_a_hang_up_signal(world):
    ours, theirs = os.openpty()
    app = subprocess.Popen([*COMMAND, "tui"], cwd=world.root, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    try:
        seen = b""
        while b"Staging" not in seen:
            seen += os.read(ours, 1 << 16)
        os.close(ours)
        assert app.wait(timeout=30) != 0
    finally:
        app.kill()
