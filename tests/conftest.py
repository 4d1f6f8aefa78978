import os
import shutil
import signal
from datetime import UTC, datetime

import pytest

from pipeline import clock
from pipeline.agents.registry import AGENTS
from pipeline.caller import AGENT_VARIABLES
from pipeline.hooks.background import OFF_VARIABLE
from tests.world import World

NOW = datetime(2027, 3, 1, 12, tzinfo=UTC)
_SYSTEM_PATH = os.environ.get("PATH", os.defpath)


def pytest_configure():
    # A background job ignores SIGINT, and so would every process that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--corpus", help="real transcripts, in one folder for each project; without it, those tests skip")
    parser.addoption("--kills", type=int, default=16, help="how many seeded moments the fault tests strike at")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the real home, the agents' own folders or their clients."""
    home = tmp_path_factory.mktemp("home")
    tools = home / "bin"
    tools.mkdir()
    for name in ("git", "sh"):
        if found := shutil.which(name, path=_SYSTEM_PATH):
            (tools / name).symlink_to(found)
    folders = {
        "HOME": "",
        "USERPROFILE": "",
        "CLAUDE_CONFIG_DIR": ".claude",
        "CODEX_HOME": ".codex",
        "INSIGHT_FORGE_HOME": "private",
        "XDG_CACHE_HOME": ".cache",
        "XDG_CONFIG_HOME": ".config",
        "XDG_DATA_HOME": ".local/share",
        "XDG_STATE_HOME": ".local/state",
        "PATH": "bin",
    }
    for agent in AGENTS.values():
        for variable in (agent.home_variable, *agent.folder_variables):
            monkeypatch.delenv(variable, raising=False)
    for variable, folder in folders.items():
        monkeypatch.setenv(variable, str(home / folder))
    for variable in ("NO_COLOR", "EDITOR", "VISUAL", "CLAUDE_PROJECT_DIR", *AGENT_VARIABLES):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv(OFF_VARIABLE, "1")  # a hook's run would race with the test
    monkeypatch.chdir(home)
    monkeypatch.setattr(clock, "now", lambda: NOW)
    return home


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "shop")
