import json
from pathlib import Path

import pytest

from pipeline.hooks import settings, setup


@pytest.mark.parametrize(
    ("windows", "agent", "folder", "start"),
    [
        (True, "codex", "/Users/ana", "/Users/ana/insight-forge.exe"),
        (True, "codex", "/Users/Ana Li", '& "/Users/Ana Li/insight-forge.exe"'),
        (True, "codex", "/Users/O'Neil(2)", '& "/Users/O\'Neil(2)/insight-forge.exe"'),
        (True, "codex", "/Users/a$b", '& "/Users/a`$b/insight-forge.exe"'),
        (True, "claude", "/Users/Ana Li", '"/Users/Ana Li/insight-forge.exe"'),
        (False, "codex", "/home/Ana O'Li", "'/home/Ana O'\"'\"'Li/insight-forge.exe'"),
    ],
)
def test_the_command_suits_the_agents_shell_and_is_known_again(world, monkeypatch, windows, agent, folder, start):
    monkeypatch.setattr(setup, "_WINDOWS", windows)
    monkeypatch.setattr(setup, "executable", lambda: Path(folder, "insight-forge.exe"))
    (step,) = settings.install(world.base, [agent], everywhere=False)
    (group,) = json.loads(step.path.read_text())["hooks"]["Stop"]
    assert group["hooks"][0]["command"] == f"{start} hook --agent {agent}"
    assert settings.install(world.base, [agent], everywhere=False)[0].outcome == "already installed"
    assert settings.uninstall(world.project, [agent], everywhere=False)[0].outcome == "removed"


def test_a_command_that_powershell_cannot_run_is_replaced_in_its_place(world, monkeypatch):
    monkeypatch.setattr(setup, "_WINDOWS", True)
    monkeypatch.setattr(setup, "executable", lambda: Path("/My Tools/insight-forge.exe"))
    (step,) = settings.install(world.base, ["codex"], everywhere=False)
    right = step.path.read_text()
    step.path.write_text(right.replace("& ", ""))
    assert any("install again" in found.outcome for found in settings.status(world.project))
    assert settings.install(world.base, ["codex"], everywhere=False)[0].outcome == "updated"
    assert step.path.read_text() == right
