"""The offer of a model pass, standing consent and the call, at the command line and in the app."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from insight_forge_tui.app import ForgeApp
from insight_forge_tui.demo.project import write_demo
from pipeline import clock
from pipeline.config import Config, config_path
from pipeline.extras.model_pass import size
from pipeline.extras.model_pass.consent import Consent, consent_of, set_consent
from pipeline.stages.distill.steps import plan_distill
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase
from tests.conftest import NOW
from tests.fake_client import FakeClient
from tests.reviewing import Seat, seated
from tests.world import COMMAND, World

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in client is a script")

PROSE = "Describe each change in plain prose."
CITES = (
    "import re\ncite = lambda words: [{'ref': re.search(rf'^ ?(T\\d+) .*{words}', prompt, re.M)[1], 'quote': words}]\n"
)
FINDS = f"{CITES}answer = {{'lessons': [{{'rule': {PROSE!r}, 'evidence': cite('like plain prose')}}]}}"
NOTHING = "answer = {'lessons': []}"
WAITS = "while not (pathlib.Path.home() / 'go').exists(): time.sleep(0.02)\n"
LIMITED = "print(json.dumps({'is_error': True, 'api_error_status': 429, 'result': 'Resets at 3pm'})); sys.exit()"


def talk(world, turns, agent="claude"):
    session = getattr(world, agent)()
    for number in range(turns):
        session.user(f"Add shelf number {number} to the shop page").agent("Done.")


@pytest.fixture
def talked(world):
    """Five turns."""
    world.claude().user("Add a basket. The staff like plain prose.").ran("pytest", "3 passed").agent("Done.")
    world.learn("Never push to the main branch.")
    return world


def allow(world, client="claude"):
    set_consent(world.base, Consent("always", client))


def at_a_terminal(world, *args, **variables):
    import pty

    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    subprocess.run([*COMMAND, *args], cwd=world.root, env=os.environ | variables, check=True, **streams)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        return screen.read(1 << 16).decode()


def test_run_and_queue_end_with_the_offer_until_it_is_answered(talked):
    client = FakeClient("claude", FINDS)
    tokens = plan_distill(talked.base).tokens
    for args in (["run"], ["queue"], ["queue", "--json"]):
        done = talked.cli(*args)
        (line,) = done.stderr.splitlines()
        assert int(re.search(r"about 5 turns and ([\d,]+) tokens", line)[1].replace(",", "")) == pytest.approx(
            tokens, 0.3
        )
        assert line.endswith("insight-forge distill --with claude")
    assert json.loads(done.stdout)
    assert not client.calls
    talked.cli("distill", "--with", "claude", "--yes")
    assert talked.cli("run").stderr == talked.cli("queue").stderr == ""
    talk(talked, 3)
    assert "about 3 turns" in talked.cli("run").stderr


@pytest.mark.parametrize("command", ["run", "queue"])
def test_a_known_offer_builds_no_packet_and_reads_no_settings(talked, command):
    FakeClient("claude", FINDS)
    config_path().parent.mkdir(parents=True)
    config_path().write_text("theme: nord\n")
    talked.cli("run")
    done = subprocess.run([COMMAND[0], "-Ximporttime", *COMMAND[1:], command], cwd=talked.root, capture_output=True)
    assert b"distill --with claude" in done.stderr
    assert not [
        name for name in (b"stages.distill", b"pydantic", b"filelock", b"clients.client") if name in done.stderr
    ]


def test_the_estimate_counts_only_what_is_new_even_without_its_cache(talked):
    FakeClient("claude", NOTHING)
    talked.cli("distill", "--with", "claude", "--yes")
    talk(talked, 2)
    talked.run()
    talked.base.cache.remove("unread")
    assert size.unread_size(talked.reopen()).turns == 2


def test_the_default_client_wrote_most_sessions_and_another_vendor_is_named(talked):
    FakeClient("codex", FINDS)
    said = talked.cli("run").stderr
    assert "--with codex" in said
    assert "Your Claude Code sessions would go to another vendor, OpenAI." in said
    FakeClient("claude", FINDS)
    said = talked.cli("run").stderr
    assert "--with claude" in said
    assert "vendor" not in said


def test_without_a_client_one_line_says_what_one_would_add(talked):
    talk(talked, 1)
    (line,) = talked.cli("run").stderr.splitlines()
    assert "`model_command`" in line
    assert talked.cli("run").stderr == ""


def test_standing_consent_needs_a_terminal_twenty_turns_and_a_day_between_calls(talked):
    client = FakeClient("claude", NOTHING)
    assert "through claude without asking" in talked.cli("distill", "--always").stdout
    talk(talked, 14)
    assert "19 turns" in at_a_terminal(talked, "run")
    talk(talked, 1)
    talked.cli("run")
    at_a_terminal(talked, "queue")
    assert "distill --prepare" in at_a_terminal(talked, "run", AI_AGENT="1")
    assert not client.calls
    assert "Distilled" in at_a_terminal(talked, "run")
    talk(talked, 25)
    assert "--with claude" in at_a_terminal(talked, "run")
    assert len(client.calls) == 1


def test_consent_is_for_one_client(talked):
    FakeClient("claude", NOTHING)
    talked.cli("distill", "--always")
    (Path.home() / "bin/claude").unlink()
    codex = FakeClient("codex", NOTHING)
    talk(talked, 20)
    assert "--with codex" in at_a_terminal(talked, "run")
    assert not codex.calls


@pytest.mark.parametrize("flag", ["--always", "--ask", "--never"])
def test_an_agent_cannot_change_consent(talked, monkeypatch, flag):
    FakeClient("claude", NOTHING)
    monkeypatch.setenv("AI_AGENT", "1")
    assert "is for the user to run" in talked.cli("distill", flag, code=1).stderr
    assert not config_path().parent.exists()


def test_consent_follows_a_moved_project_but_no_copy_or_newcomer(talked, tmp_path):
    talked.git("init")
    talked.reopen()
    allow(talked)
    assert b"always" not in talked.stored_bytes()
    shutil.copytree(talked.root, tmp_path / "copy")
    talked.root.rename(tmp_path / "moved")
    moved = World(tmp_path / "moved")
    newcomer = World(talked.root)
    newcomer.git("init")
    assert consent_of(moved.base).choice == "always"
    assert consent_of(newcomer.reopen()).choice == consent_of(World(tmp_path / "copy").base).choice == "ask"


def test_a_choice_for_all_projects_withdraws_each_consent_but_keeps_a_never(talked, tmp_path):
    FakeClient("claude", NOTHING)
    other, third = World(tmp_path / "other"), World(tmp_path / "third")
    other.learn("Use pnpm.")

    def choices():
        return [consent_of(KnowledgeBase(world.project)).choice for world in (talked, other, third)]

    other.cli("distill", "--never")
    assert other.cli("run").stderr == ""
    talked.cli("distill", "--always", "--all-projects")
    assert choices() == ["always", "never", "always"]
    talked.cli("distill", "--always")
    other.cli("distill", "--ask", "--all-projects")
    assert choices() == ["ask", "never", "ask"]


def test_a_damaged_consent_file_allows_nothing_and_fails_no_run(talked):
    client = FakeClient("claude", NOTHING)
    allow(talked)
    talk(talked, 20)
    path = config_path().with_name("consent.json")
    path.write_bytes(path.read_bytes()[:-4])
    assert "consent.json cannot be read" in at_a_terminal(talked, "run")
    assert not client.calls


def test_an_answer_that_cannot_be_parsed_is_kept_with_its_cost_and_can_be_corrected(talked):
    body = (
        f"{FINDS}\nanswer['packet'] = re.search(r'`packet` to \"(\\w+)', prompt)[1]\n"
        "usage = {'input_tokens': 4000, 'cache_read_input_tokens': 1000, 'output_tokens': 321}\n"
        "print(json.dumps({'result': json.dumps(answer)[:-1], 'usage': usage, 'total_cost_usd': 0.0712})); sys.exit()"
    )
    client = FakeClient("claude", body)
    said = talked.cli("distill", "--with", "claude", "--yes", code=1).stderr
    (kept,) = talked.forge.glob("distill/answer-*")
    assert all(part in said for part in ("not valid JSON", str(kept), "claude reports 5,321 tokens, $0.07"))
    kept.write_text(kept.read_text() + "}")
    assert "1 new lesson" in talked.cli("distill", "--answer", str(kept)).stdout
    assert len(client.calls) == 1


def test_codex_reports_its_tokens(talked):
    FakeClient("codex", f"{NOTHING}\nprint(prompt, 'tokens used', '6,107', sep='\\n', file=sys.stderr)")
    assert "codex reports 6,107 tokens." in talked.cli("distill", "--with", "codex", "--yes").stderr


def test_a_model_command_is_the_default_client_and_never_a_program_of_the_project(talked, monkeypatch):
    FakeClient("claude", FINDS)
    body = f"{FINDS}\nprint('Thinking about {{it}}...', json.dumps(answer), sep='\\n'); sys.exit()"
    local = FakeClient("llm", body, talked.root / "bin")
    monkeypatch.setenv("PATH", f"{talked.root / 'bin'}{os.pathsep}{os.environ['PATH']}")
    config_path().parent.mkdir(parents=True)
    for program in ("bin/llm", "llm"):
        config_path().write_text(f"model_command: {program} --name 'small one'\n")
        assert "was not found" in talked.cli("distill", "--with", "command", "--yes", code=1).stderr
    assert not local.calls
    FakeClient("llm", body)
    assert talked.cli("queue").stderr.endswith("--with command\n")
    done = talked.cli("distill", "--with", "command", "--yes")
    assert "1 new lesson" in done.stdout
    assert "model_command did not report its cost" in done.stderr
    assert local.calls[0]["args"] == ["--name", "small one"]


async def test_the_app_opens_with_the_offer_and_only_d_then_y_sends(talked):
    client = FakeClient("claude", FINDS)
    async with seated(talked, (80, 24)) as seat:
        await seat.sees(
            "can find more", "through claude", "5 turns", "tokens", "D Distill", "X Never", "Never push to the main"
        )
        await seat.press("enter", "escape", "y", "y", "enter", "W")
        await seat.sees("From your project")
        await seat.press(*["space"] * 40, "b", "y", "enter", "escape")
        await seat.settle()
        assert not client.calls
        await seat.press("D")
        await seat.sees("y Send")
        await seat.press("y")
        await seat.sees("Distilled: 1 new lesson", "did not report its cost", PROSE)
    assert len(client.calls) == 1


async def test_the_offer_is_put_off_for_a_launch_or_turned_off(talked):
    FakeClient("claude", FINDS)
    for keys in ("LR", "X", ""):
        async with seated(talked) as seat:
            assert ("can find more" in seat.text) == bool(keys)
            await seat.press(*keys)
            await seat.settle()
            assert "can find more" not in seat.text
    assert consent_of(talked.base).choice == "never"


async def test_a_remapped_key_wins_over_the_offers(talked):
    FakeClient("claude", FINDS)
    async with seated(talked, keys={"reject": "X"}) as seat:
        await seat.press("X")
        await seat.sees("can find more", "Rejected O01")
    assert consent_of(talked.base).choice == "ask"


async def test_consent_given_in_the_app_allows_one_call_a_day(talked, monkeypatch):
    client = FakeClient("claude", NOTHING)
    async with seated(talked) as seat:
        await seat.press("exclamation_mark")
        await seat.sees("without asking")
        await seat.press("n")
        assert consent_of(talked.base).choice == "ask"
        await seat.press("exclamation_mark")
        await seat.sees("without asking")
        await seat.press("y")
        await seat.sees("Distilled")
    talk(talked, 20)
    for hours, watch, calls, shown in [
        (23, False, 1, "20 turns"),
        (25, True, 1, "20 turns"),
        (25, False, 2, "Distilled"),
    ]:
        monkeypatch.setattr(clock, "now", lambda hours=hours: NOW + timedelta(hours=hours))
        async with seated(talked, watch=watch) as seat:
            await seat.sees(shown)
        assert len(client.calls) == calls


async def test_a_failed_call_names_its_cause_and_is_not_made_again(talked):
    client = FakeClient("claude", LIMITED)
    allow(talked)
    talk(talked, 20)
    async with seated(talked, (80, 24)) as seat:
        await seat.sees("usage limit: Resets at 3pm", "D Try again")
        await seat.press("R")
        await seat.settle()
    async with seated(talked) as seat:
        await seat.sees("can find more")
    assert len(client.calls) == 1


async def test_a_call_shows_its_time_and_can_be_stopped(talked):
    client = FakeClient("claude", WAITS + FINDS)
    async with seated(talked, (80, 24)) as seat:
        await seat.press("D")
        await seat.sees("y Send")
        await seat.press("y")
        await seat.sees("claude is reading", "D Stop")
        await seat.until(lambda: "claude 0:00" not in seat.text)
        await seat.sees("claude 0:")
        await seat.press("D")
        await seat.sees("still answering")
        await seat.press("y")
        await seat.sees("Stopped claude")
    assert len(client.calls) == 1
    assert not talked.reopen().state.distilled


async def test_an_answer_leaves_the_cursor_and_a_key_for_the_old_wording_does_nothing(talked, monkeypatch):
    monkeypatch.setattr("insight_forge_tui.panes.staging._UNREAD_SECONDS", 60)
    reworded = "Never push to the main branch, even for a small fix."
    again = f"\nanswer['lessons'].append({{'rule': {reworded!r}, 'evidence': cite('Never push'), 'same_as': ['O01']}})"
    FakeClient("claude", WAITS + FINDS + again)
    async with seated(talked) as seat:
        await seat.press("D")
        await seat.sees("y Send")
        await seat.press("y")
        await seat.sees("claude is reading")
        (Path.home() / "go").touch()
        await seat.sees("Distilled", reworded, PROSE)
        assert seat.at == ("staging", "O01")
        await seat.press("n")
        await seat.sees("has just changed")
        assert talked.lesson("main branch").alive
        monkeypatch.setattr("insight_forge_tui.panes.staging._UNREAD_SECONDS", 0)
        await seat.press("n")
    assert not talked.lesson("main branch").alive


async def test_what_the_model_was_unsure_of_is_folded(talked):
    FakeClient("claude", f"{FINDS}\nanswer['lessons'][0]['strength'] = 'unsure'")
    talked.cli("distill", "--with", "claude", "--yes")
    folded = talked.cli("queue")
    assert PROSE not in folded.stdout
    assert "1 less certain lesson" in folded.stderr
    assert PROSE in talked.cli("queue", "--unsure").stdout
    talked.reopen()
    async with seated(talked, (80, 24)) as seat:
        await seat.sees("f unfolds 1 less certain")
        assert PROSE not in seat.text
        await seat.press("f")
        await seat.sees(PROSE, "f folds")
        await seat.press("y")
    assert talked.lesson("plain prose").verdict == "accepted"


async def test_the_demo_takes_its_stored_answer_through_the_checks_and_starts_no_client(tmp_path):
    client = FakeClient("claude", FINDS)
    base = KnowledgeBase.open(write_demo(tmp_path / "crumb", reviewed=True))
    set_consent(base, Consent("always", "claude"), everywhere=True)
    app = ForgeApp(base, Selection(), Config(), demo=True)
    async with app.run_test(size=(160, 45)) as pilot:
        await (seat := Seat(app, pilot)).sees("the answer is stored")
        assert "phone width" not in seat.text
        await seat.press("D")
        await seat.sees("Use the stored answer")
        await seat.press("y")
        await seat.sees("Distilled", "no model was called", "phone width")
        assert not app.review.banner.problems
        await seat.press("slash", *"floats", "enter")
        await seat.sees("Rewrites AGENTS.md:")
    assert not client.calls


async def test_a_line_that_the_model_rewrote_shows_where_it_differs(world):
    opening = "Before each release of the shop, send the notes"
    world.write("CLAUDE.md", f"# Shop\n\n- {opening} by fax.\n")
    world.claude(days_ago=0).user("we gave up the fax, release notes go by e-mail now")
    world.run()
    line = {"ref": "CLAUDE.md:3", "quote": "by fax"}
    given = f"'rule': '{opening} by e-mail.', 'evidence': cite('notes go by e-mail')"
    lesson = f"{{{given}, 'edit': 'overrule', 'line': {line}}}"
    FakeClient("claude", f"{CITES}answer = {{'lessons': [{lesson}]}}")
    async with seated(world, (80, 24)) as seat:
        await seat.press("D")
        await seat.sees("y Send")
        await seat.press("y")
        await seat.sees("1 conflict", "Rewrites CLAUDE.md:3, which you have overruled")
        await seat.click("4 Conflicts  L")
        await seat.sees("…fax.", "≠  …e-mail.")


async def test_a_finding_leads_to_its_lesson_and_undo_asks_before_it_takes_the_answer_back(world):
    world.write("CLAUDE.md", "# Shop\n\n- Always ask before you run a command.\n")
    for _ in range(2):
        world.claude(days_ago=0).user("stop asking me before you run the tests")
    world.run()
    lesson = {"rule": "Always ask before you run a command, except the tests.", "edit": "friction"}
    lesson["line"] = {"ref": "CLAUDE.md:3", "quote": "Always ask"}
    FakeClient("claude", f"{CITES}answer = {{'lessons': [{lesson} | {{'evidence': cite('stop asking me')}}]}}")
    async with seated(world) as seat:
        await seat.press("D")
        await seat.sees("y Send")
        await seat.press("y")
        await seat.sees("Distilled")
        await seat.settle()
        await seat.press("A")
        await seat.sees("Press y to see the lesson")
        await seat.press("y")
        await seat.sees("Rewrites CLAUDE.md:3, which causes this")
        await seat.press("z")
        await seat.sees("Take it back")
        assert world.lesson("except the tests")
        await seat.press("y")
        await seat.settle()
        assert "Distilled:" not in seat.text
    assert not [lesson for lesson in world.state.observations.values() if "except the tests" in lesson.rule]
