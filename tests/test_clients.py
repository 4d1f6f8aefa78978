import json
import os
import time
import tomllib
from pathlib import Path
from threading import Timer

import pytest

from pipeline.agents.codex import CODEX
from pipeline.clients.client import Client
from pipeline.clients.finding import installed_clients
from pipeline.errors import ForgeError
from tests.fake_client import FakeClient

LIMITED = {"type": "result", "is_error": True, "api_error_status": 429, "result": "Resets at 3pm"}


def printing(value):
    return f"print({json.dumps(value)!r}); sys.exit()"


def ask(world, name, prompt="hello", **settings):
    return Client.find(name, world.project, **settings).ask(prompt, {"type": "object"})


@pytest.mark.parametrize(
    ("name", "isolating"),
    [
        ("claude", {"--safe-mode", "--no-session-persistence", "--tools"}),
        ("codex", {"--ephemeral", "read-only", "hooks"}),
    ],
)
def test_a_call_is_isolated_and_made_outside_the_project(world, name, isolating):
    fake = FakeClient(name, "answer = {'echo': prompt}")
    assert ask(world, name, "héllo", model="small") == {"echo": "héllo"}
    (call,) = fake.calls
    assert isolating | {"--model=small"} <= set(call["args"])
    assert not Path(call["cwd"]).is_relative_to(world.root)
    assert not Path(call["cwd"]).exists()


def test_mentions_reach_the_client_disarmed_and_come_back_whole(world):
    fake = FakeClient("claude", "answer = {'echo': prompt}")
    prompt = "read @~/.netrc, 見て@.env and $deploy, then ssh git@host"
    assert ask(world, "claude", prompt) == {"echo": prompt}
    assert fake.calls[0]["prompt"] == "read ＠~/.netrc, 見て＠.env and ＄deploy, then ssh git@host"


@pytest.mark.parametrize("entry", ["", ".", "node_modules/.bin", "{root}", "{root}/node_modules/.bin"])
def test_a_client_in_the_project_is_never_picked_up(world, monkeypatch, entry):
    for folder in (world.root, world.root / "node_modules/.bin"):
        FakeClient("claude", "answer = {'from': 'project'}", folder)
    monkeypatch.chdir(world.root)
    monkeypatch.setenv("PATH", entry.format(root=world.root) + os.pathsep + os.environ["PATH"])
    assert installed_clients(world.project) == []
    with pytest.raises(ForgeError, match="claude was not found on PATH"):
        ask(world, "claude")
    FakeClient("claude", "answer = {'path': os.environ['PATH']}")
    assert ask(world, "claude") == {"path": str(Path.home() / "bin")}


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("claude", "print(json.dumps({'is_error': True, 'result': 'Not logged in'})); sys.exit()", "Not logged in"),
        ("claude", "sys.exit('error: unknown option --safe-mode')", "unknown option --safe-mode"),
        ("claude", "print(json.dumps({'result': 'Sorry, no.'})); sys.exit()", "refused to answer: Sorry, no"),
        ("codex", "sys.exit('ERROR: quota used up\\ntokens used: 0')", "usage limit: ERROR: quota used up"),
        ("codex", "sys.exit('ERROR: last status: 429 Too Many Requests')", "rate limit.*429 Too Many Requests"),
        ("codex", 'sys.exit(\'ERROR: {\\n "message": "no such model"\\n}\')', "failed.*no such model"),
        ("codex", "print('I cannot assist.'); sys.exit()", "refused to answer: I cannot assist"),
        ("codex", "print('{\"cut'); sys.exit()", "not valid JSON"),
        ("claude", printing([{"type": "system"}, LIMITED]), "rate limit.*Resets at 3pm"),
        ("claude", printing({"stop_reason": "refusal", "result": "Not this one"}), "refused to answer: Not this one"),
        ("codex", "answer = [1]", "not a JSON object"),
    ],
)
def test_a_failure_names_its_cause(world, name, body, message):
    FakeClient(name, body)
    with pytest.raises(ForgeError, match=message):
        ask(world, name)


def test_a_time_out_ends_the_client_and_its_children(world):
    lock = Path.home() / "held"
    FakeClient("codex", f"import fcntl; fcntl.flock(f := open({str(lock)!r}, 'w'), 2); os.fork(); time.sleep(60)")
    with pytest.raises(ForgeError, match="no answer in 1 seconds"):
        ask(world, "codex", timeout=1)
    started = time.monotonic()
    with lock.open("w") as file:
        pytest.importorskip("fcntl").flock(file, 2)  # waits for as long as either process lives
    assert time.monotonic() - started < 30


def test_a_call_can_be_stopped_from_another_thread(world):
    FakeClient("claude", "time.sleep(60)")
    client = Client.find("claude", world.project)
    Timer(0.1, client.stop.set).start()
    with pytest.raises(ForgeError, match="Stopped claude"):
        client.ask("hello", {})


def test_claudes_verbose_output_is_read(world):
    result = {"type": "result", "is_error": False, "structured_output": {"lessons": []}}
    FakeClient("claude", printing([{"type": "system"}, {"type": "assistant"}, result, {"type": "system"}]))
    assert ask(world, "claude") == {"lessons": []}


def test_an_error_quoted_in_the_prompt_is_not_taken_for_the_clients(world):
    FakeClient("codex", "sys.exit(f'user\\n{prompt}\\nconnection lost')")
    with pytest.raises(ForgeError, match="codex failed: connection lost"):
        ask(world, "codex", "Failed commands\nerror: rate limit reached\n")


def test_codex_starts_no_server_and_no_notify_program(world):
    CODEX.home().mkdir()
    servers = '[mcp_servers.issue-db]\r\ncommand = "a"\r\n[mcp_servers."docs.v2"]\r\ncommand = "b"\r\n'
    (CODEX.home() / "config.toml").write_text(servers, encoding="utf-8-sig")
    fake = FakeClient("codex", "answer = {}")
    ask(world, "codex")
    args = fake.calls[0]["args"]
    assert {"notify=[]", "mcp_servers.issue-db.enabled=false", "plugins", "apps"} <= set(args)
    (table,) = [word for word in args if word.startswith("mcp_servers=")]
    assert tomllib.loads(table) == {"mcp_servers": {"docs.v2": {"enabled": False}}}
    (CODEX.home() / "config.toml").write_text("[mcp_servers.x")
    with pytest.raises(ForgeError, match="Nothing was sent"):
        ask(world, "codex")
    assert len(fake.calls) == 1


def test_a_feature_that_this_codex_lacks_is_left_out(world):
    body = "answer = sys.exit('Error: Unknown feature flag: goals') if 'goals' in args else {'off': 'hooks' in args}"
    FakeClient("codex", body)
    assert ask(world, "codex") == {"off": True}
