import json
import re
import subprocess

import pytest
import yaml

from pipeline.agents.claude import CLAUDE
from pipeline.agents.codex import CODEX
from pipeline.agents.registry import having
from pipeline.errors import ForgeError
from pipeline.hooks import settings, skill

LOCAL = ".claude/settings.local.json"
THEIRS = {"hooks": [{"type": "command", "command": "say done"}]}
SETTINGS = {"env": {"API_KEY": "sk-secret", "NAME": "Zoë"}, "hooks": {"Stop": [THEIRS], "PreCompact": []}, "n": 1.50}


def install(world, everywhere=False):
    return settings.install(world.base, having("hooks"), everywhere=everywhere)


def uninstall(world, everywhere=False):
    return settings.uninstall(world.project, having("hooks"), everywhere=everywhere)


def states(world):
    return [step.outcome for step in settings.status(world.project)]


@pytest.mark.parametrize(
    "original",
    [
        "",
        "{}",
        "{\n}\n",
        '{"hooks": {}}',
        '{\n  "hooks": {\n  }\n}',
        '{\n    "model": "opus"\n}\n',
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n",
        "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n"),
    ],
)
def test_install_merges_once_and_uninstall_restores_every_byte(world, original):
    world.write(LOCAL, original)
    install(world)
    installed = world.read(LOCAL)
    was, now = (json.loads(text.lstrip("\ufeff") or "{}") for text in (original, installed))
    for event in settings.EVENTS:
        *others, ours = now["hooks"][event]
        assert others == was.get("hooks", {}).get(event, [])
        assert ours["hooks"][0]["command"].endswith("insight-forge hook --agent claude")
    assert now | {"hooks": 0} == was | {"hooks": 0}
    assert "\r" not in original or installed.count("\n") == installed.count("\r\n")
    assert [step.outcome for step in install(world)] == ["already installed"] * 2
    assert world.read(LOCAL) == installed
    uninstall(world)
    assert world.read(LOCAL) == original
    assert not (world.root / ".codex").exists()


def test_uninstall_keeps_later_edits(world):
    install(world)
    edited = json.loads(world.read(LOCAL)) | {"model": "opus"}
    edited["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    world.write(LOCAL, json.dumps(edited, indent=2))
    uninstall(world)
    assert json.loads(world.read(LOCAL)) == {"hooks": {"Stop": [THEIRS]}, "model": "opus"}


@pytest.mark.parametrize("broken", ["{", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', "{}".encode("utf-16"), "}{"])
def test_one_broken_file_is_named_and_nothing_changes(world, broken):
    world.write(".codex/hooks.json", broken)
    with pytest.raises(ForgeError, match=r"hooks\.json:1"):
        install(world)
    assert [path.name for path in world.root.iterdir()] == [".codex"]


def test_a_link_in_the_project_is_refused_but_one_in_the_home_is_followed(world, tmp_path):
    (elsewhere := tmp_path / "dotfiles").mkdir()
    (world.root / ".claude").symlink_to(elsewhere)
    for attempt in (install, lambda world: skill.install(world.project, having("hooks"), everywhere=False)):
        with pytest.raises(ForgeError, match="symbolic link"):
            attempt(world)
    assert list(elsewhere.iterdir()) == []
    (elsewhere / "settings.json").write_text("{}")
    CLAUDE.home().mkdir()
    (CLAUDE.home() / "settings.json").symlink_to(elsewhere / "settings.json")
    install(world, everywhere=True)
    assert (CLAUDE.home() / "settings.json").is_symlink() and "Stop" in (elsewhere / "settings.json").read_text()
    assert not world.forge.exists()


def test_status_tells_of_trust_and_of_a_moved_program(world):
    assert "trust" in world.cli("hooks", "install").stdout
    assert states(world) == ["installed", "installed, but not yet trusted in Codex", *["not installed"] * 2]
    CODEX.home().mkdir()
    events = ("session_start", "stop", "subagent_stop", "pre_compact")
    records = [f"[hooks.state.'{world.root}/.codex/hooks.json:{event}:0:0']\ntrusted_hash = 'x'\n" for event in events]
    (CODEX.home() / "config.toml").write_text("".join(records))
    installed = world.read(LOCAL)
    world.write(LOCAL, re.sub(r'"[^"]*insight-forge hook', "\"'/old place/insight-forge' hook", installed))
    assert states(world)[:2] == ["runs another copy of insight-forge; install again", "installed"]
    install(world)
    assert world.read(LOCAL) == installed


def test_the_installed_command_captures_into_the_chosen_folder(world, tmp_path):
    elsewhere = tmp_path / "my forge"
    world.cli("hooks", "install", "--agent", "claude", "--forge-dir", str(elsewhere))
    command = json.loads(world.read(LOCAL))["hooks"]["Stop"][0]["hooks"][0]["command"]
    session = world.claude().user("look").agent("LEARNED: prices are integer cents")
    payload = json.dumps({"hook_event_name": "Stop", "transcript_path": str(session.path), "cwd": session.cwd})
    subprocess.run(command, shell=True, input=payload.encode(), check=True)
    assert world.json("status", "--forge-dir", str(elsewhere))["observations"] == 1


def test_the_skill_is_user_invoked_and_may_give_no_verdict(world):
    world.cli("skill", "install")
    front = yaml.safe_load(world.read(".claude/skills/insight-forge/SKILL.md").split("---\n")[1])
    assert front["name"] == "insight-forge" and front["disable-model-invocation"] is True
    allowed = {re.fullmatch(r"Bash\(\S*insight-forge (\w+).*:\*\)", tool)[1] for tool in front["allowed-tools"]}
    assert "run" in allowed and not allowed & {"accept", "reject", "resolve", "edit", "undo", "forget", "ideas"}
    policy = yaml.safe_load(world.read(".agents/skills/insight-forge/agents/openai.yaml"))
    assert policy == {"policy": {"allow_implicit_invocation": False}}
    world.cli("skill", "uninstall")
    assert list(world.root.iterdir()) == []


def test_an_edited_skill_is_never_lost_unasked(world):
    name = ".agents/skills/insight-forge/SKILL.md"
    skill.install(world.project, having("hooks"), everywhere=False)
    original = world.read(name)
    world.write(name, original.replace("\n", "\r\n"))
    skill.install(world.project, having("hooks"), everywhere=False)
    world.write(name, original.replace("five best", "ten best"))
    for action in (skill.install, skill.uninstall):
        with pytest.raises(ForgeError, match="edited"):
            action(world.project, having("hooks"), everywhere=False)
    skill.install(world.project, having("hooks"), everywhere=False, force=True)
    assert world.read(name) == original
