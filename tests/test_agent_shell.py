import json

import click
import pytest

from insight_forge_tui.cli.agent_shell import OPEN_TO_AGENTS
from insight_forge_tui.cli.main import cli
from pipeline.extras.notes.recording import record_note
from pipeline.hooks.skill import ALLOWED
from tests.fake_client import FakeClient

AGENTS = [
    {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"},
    {"CLAUDECODE": "1", "CLAUDE_CODE_ENTRYPOINT": "cli"},
    {"CODEX_THREAD_ID": "t", "CODEX_TOOL_CALL_ID": "call_1"},
    {"CODEX_THREAD_ID": "t", "CODEX_CI": "1"},
    {"CURSOR_AGENT": "1"},
]
IDE_TERMINAL = {"CLAUDECODE": "1", "CLAUDE_CODE_SSE_PORT": "4100"}
CODEX_BANG_COMMAND = {"CODEX_THREAD_ID": "t", "CODEX_SESSION_ID": "t"}
RULE = "never commit the vendor folder"


def enter(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("variables", AGENTS)
def test_no_agent_applies_a_diff(world, monkeypatch, variables):
    world.learn(RULE)
    enter(monkeypatch, variables)
    assert "agent's shell" in world.cli("accept", "P01", "--yes", code=1).stderr
    assert not (world.root / "CLAUDE.md").exists()


@pytest.mark.parametrize("variables", [{}, IDE_TERMINAL, CODEX_BANG_COMMAND])
def test_the_person_applies_it_from_a_script(world, monkeypatch, variables):
    world.learn(RULE)
    enter(monkeypatch, variables)
    world.cli("accept", "P01")
    assert "vendor folder" in world.read("CLAUDE.md")


def test_an_agent_decides_installs_and_sends_nothing(world, monkeypatch):
    world.learn(RULE)
    client = FakeClient("claude", "answer = {}")
    before = world.stored_bytes()
    enter(monkeypatch, AGENTS[0])
    commands = (
        "accept O01, reject O01, snooze O01, edit O01 --rule x, resolve X01 dismiss, undo, forget --all --yes, "
        "ideas --drop O01, ideas --adopt O01, ideas --keep O01, instincts projects --remove x, tui, "
        "hooks install, hooks uninstall, skill install, skill uninstall, --project . skill install --global, "
        "distill --with claude --yes, council H01 --with=claude --yes"
    )
    for command in commands.split(", "):
        assert "agent's shell" in world.cli(*command.split(), code=1).stderr, command
    assert world.stored_bytes() == before
    assert [path.name for path in world.root.iterdir()] == [".insight-forge"]
    assert not client.calls


def test_an_agent_can_do_what_the_skill_asks(world, monkeypatch):
    world.learn(RULE)
    enter(monkeypatch, AGENTS[2])
    assert {name.split()[0] for name in ALLOWED} <= OPEN_TO_AGENTS.keys()
    for command in (f"council {next(iter(world.state.entries))}", "distill --prepare", "ideas", "run --rebuild --yes"):
        world.cli(*command.split())
    assert "ai-suggested" in world.cli("note", "The importer reads only UTF-8").stdout
    assert json.loads(world.cli("proposals", "--json").stdout)


def test_the_table_names_real_commands_and_options():
    for name, reserved in OPEN_TO_AGENTS.items():
        command = cli
        for word in name.split():
            command = command.get_command(click.Context(command), word)
        assert set(reserved) <= {flag for option in command.params for flag in option.opts}, name


@pytest.mark.parametrize(
    ("variables", "provenance"),
    [*((agent, "ai-suggested") for agent in (AGENTS[0], *AGENTS[2:])), (IDE_TERMINAL, "user")],
)
def test_a_note_at_a_terminal_is_the_persons_only_outside_an_agent(world, monkeypatch, variables, provenance):
    enter(monkeypatch, variables)
    lesson, _ = record_note(world.base, "Always sign release tags", "imperative", at_terminal=True)
    assert lesson.provenance == provenance
