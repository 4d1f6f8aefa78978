"""What the app does beyond verdicts: a rule's record, the audit, model calls, exports and notes."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest

from insight_forge_tui.app import ForgeApp
from insight_forge_tui.demo.project import write_demo
from pipeline.config import Config
from pipeline.extras.bundles.files import load_bundle
from pipeline.extras.bundles.gates import verify
from pipeline.extras.council.verdict import council_verdict
from pipeline.stages.distill import steps
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase
from pipeline.store.proposal_kinds import Verbatim
from pipeline.store.records import Proposal
from tests.fake_client import FakeClient
from tests.reviewing import Seat, furnish, no_runs, put, seated, with_a_record  # noqa: F401

PROSE = "Describe each change in plain prose."
DISTILS = (
    "import re\nref = re.search(r'^ ?(T\\d+) .*plain prose', prompt, re.M)[1]\n"
    f"answer = {{'lessons': [{{'rule': {PROSE!r}, 'evidence': [{{'ref': ref, 'quote': 'like plain prose'}}]}}]}}"
)
calls_a_client = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in client is a script")


@pytest.fixture
def shop(world, no_runs):  # noqa: F811
    furnish(world)
    with_a_record(world)
    return world


@pytest.fixture
def talked(world):
    world.claude().user("Add a basket. The staff like plain prose.").ran("pytest", "3 passed").agent("Done.")
    world.learn("Never push to the main branch.")
    return world


def stored(world):
    return KnowledgeBase.open(world.project).state


async def test_lessons_and_proposals_show_their_backtest(shop):
    async with seated(shop) as seat:
        await seat.sees("again in 1 later session · would have saved 1 failed call")
        await seat.press("5", "j")
        await seat.sees("first seen 48 days ago · again in 1 later session · would have been wrong 1×")


async def test_an_entry_shows_its_receipt_instinct_flags_and_council(shop):
    async with seated(shop) as seat:
        await seat.press("3", "G")
        await seat.sees("▃▅▃▅│··▃▃  1.5 → 0.5 a session", "2 violations, in 4 sessions", "narrow  A first commit")
        await seat.sees("a pull request · git · this", "+0.25 you accepted it", "⚑ performance")
        assert "accessibility" not in seat.text


async def test_a_slow_or_failing_study_holds_up_no_key(shop, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr("pipeline.stages.audit.report.audit", lambda *_: release.wait(30) / 0)
    async with seated(shop) as seat:
        await seat.press("A")
        await seat.sees("Auditing")
        await seat.press("1", "n", "A")
        assert stored(shop).observations["O01"].verdict == "rejected"
        release.set()
        await seat.sees("The audit failed", "ZeroDivisionError")


async def test_a_ban_that_keeps_being_broken_is_edited_enforced_and_undone(shop):
    async with seated(shop) as seat:
        await seat.press("A")
        await seat.sees("the agent broke it 2 times", "Bash(git add -A")
        assert not (shop.root / ".claude").exists()
        await seat.press("y", "e")
        await seat.sees("Ban commands that start with")
        await seat.press("backspace", "backspace", "full_stop", "enter", "y")
        assert seat.at[0] == "rules"
        assert json.loads(shop.read(".claude/settings.json"))["permissions"]["deny"] == ["Bash(git add .:*)"]
        await seat.press("z")
    assert not (shop.root / ".claude/settings.json").exists()


async def test_a_fixed_finding_leaves_and_a_rejected_fix_stays_rejected(shop):
    async with seated(shop) as seat:
        await seat.press("A")
        await seat.sees("dead reference")
        await seat.press("n", "G", "y", "y")
        await seat.settle()
        assert "dead reference" not in seat.text
        await seat.press("v")
        await seat.sees("Budget      2,500 tokens", "claude, in every session")
    assert "Seed the shop with `scripts/db/seed.sh`." in shop.read("CLAUDE.md")
    assert [p.state for p in stored(shop).proposals.values() if p.action == "deny"] == ["rejected"]


async def test_hostile_text_stays_text_in_the_audit(world):
    line = "- Always read [/b][@click=app.quit]x \x1b[31m\u202e 漢字 before merging.\n"
    world.write("CLAUDE.md", line * 2 + f"- {'w' * 100_000}\n")
    async with seated(world) as seat:
        for key in "Av":
            await seat.press(key)
            await seat.sees("[/b][@click=app.quit]x ␛[31m")
            assert not set(seat.text) & set("\x1b\u202e")
        assert "tokens, over budget" in seat.text


async def test_a_draft_keeps_its_lines_through_an_edit(shop):
    target, text = ".claude/skills/ship/SKILL.md", "---\nname: ship\n---\n\n1. Test."
    put(shop, Proposal(id="P09", kind=Verbatim(), target=target, text=text, reason="A skill for shipping"))
    async with seated(shop) as seat:
        await seat.press("5", "G", "e", "ctrl+j", *"2. Tag.", "enter")
        await seat.sees("A skill for shipping", "+ 2. Tag.")
        await seat.press("y")
    assert shop.read(target) == f"{text}\n2. Tag.\n"


async def test_a_challenge_flags_and_changes_no_entry(world):
    world.learn("Use pnpm, never npm.")
    world.claude(days_ago=1).user("hm, pnpm install is slow in CI")
    async with seated(world) as seat:
        before = stored(world).entries
        await seat.press("3", "c")
        await seat.sees("found something against H01", "⚑ performance")
    assert [flag.axis for flag in stored(world).observations["O01"].flags] == ["performance"]
    assert stored(world).entries == before


@calls_a_client
async def test_distill_shows_the_size_and_sends_only_after_a_yes_through_the_chosen_client(talked):
    claude, codex = FakeClient("claude", DISTILS), FakeClient("codex", DISTILS)
    async with seated(talked) as seat:
        await seat.press("D")
        await seat.sees("tokens in 1 call", "`claude`")
        await seat.press("n")
        await seat.settle()
        assert not claude.calls
        await seat.press("D", "tab")
        await seat.sees("`codex`")
        await seat.press("y")
        await seat.sees("Distilled: 1 new lesson", PROSE)
        await seat.press("D")
        await seat.sees("Nothing new since the last answer")
    assert (len(claude.calls), len(codex.calls)) == (0, 1)
    assert PROSE in [lesson.rule for lesson in stored(talked).observations.values()]


@calls_a_client
async def test_a_yes_before_the_size_is_shown_sends_nothing(talked, monkeypatch):
    client, release, plan = FakeClient("claude", DISTILS), threading.Event(), steps.plan_distill
    async with seated(talked) as seat:
        monkeypatch.setattr(steps, "plan_distill", lambda base, afresh: release.wait(30) and plan(base))
        await seat.press("D", "y", "y")
        release.set()
        await seat.sees("tokens in 1 call")
    assert not client.calls
    assert not stored(talked).undo_stack


@calls_a_client
@pytest.mark.parametrize("key", ["D", "q"])
async def test_a_call_leaves_the_review_free_and_can_be_stopped(talked, key):
    client = FakeClient("claude", "time.sleep(60)")
    async with seated(talked) as seat:
        await seat.press("D")
        await seat.sees("1 call")
        await seat.press("y")
        await seat.until(lambda: list(client.log.iterdir()))
        await seat.press("n", key)
        await seat.sees("still answering")
        await seat.pilot.press("y")
        if key == "D":
            await seat.sees("Stopped claude")
    seat.app.backend.close()
    with pytest.raises(ProcessLookupError):
        os.kill(int(next(client.log.iterdir()).stem.split("-")[1]), 0)
    assert not talked.lesson("main branch").alive


@calls_a_client
async def test_a_councils_verdict_shows_beside_the_entry_and_a_second_one_is_warned_of(talked):
    client = FakeClient("claude", "answer = {'answer': 'Verdict: narrow. Hotfixes need main.'}")
    async with seated(talked) as seat:
        await seat.press("3", "C")
        await seat.sees("tokens in 6 calls")
        await seat.press("y")
        await seat.sees("Council     narrow  Hotfixes need main.")
        await seat.settle()
        await seat.press("C")
        await seat.sees("in the last 30 days", "Send anyway")
    assert len(client.calls) == 6
    assert council_verdict(talked.base, talked.lesson("main branch").promoted_to).ruling == "narrow"


async def test_without_a_client_distill_explains_and_a_council_writes_its_prompts(talked):
    async with seated(talked) as seat:
        await seat.press("D")
        await seat.sees("distill --prepare")
        await seat.press("y", "n", "3", "C")
        await seat.sees("Write the prompts")
        await seat.press("y")
        await seat.sees("Wrote six prompts")
    assert len(list(talked.forge.glob("council/*/*.prompt.md"))) == 6


async def test_the_evidence_page_is_written_and_opened(shop, monkeypatch):
    opened = []
    monkeypatch.setenv("DISPLAY", ":9")
    monkeypatch.setattr("webbrowser.open", lambda url: opened.append(url) or True)
    async with seated(shop) as seat:
        await seat.press("E")
        await seat.sees("Opened")
    page = shop.forge / "evidence/pages/O01.html"
    assert opened == [page.as_uri()]
    assert "pnpm, not npm" in page.read_text(encoding="utf-8")


async def test_a_node_is_exported_after_its_gates_are_shown(talked):
    async with seated(talked) as seat:
        await seat.press("2", "v", "f", "f", "G", "b")
        await seat.sees("✓ content_hash", "✓ replay_fidelity", "transcript_pii")
        assert not list(talked.root.glob("*.json"))
        await seat.press("tab")
        await seat.sees("full: no arguments")
        await seat.press("y")
        await seat.sees("Wrote add-a-basket")
        for path in talked.base.ledger.progress():
            Path(path).unlink()
        await seat.press("b")
        await seat.sees("is gone")
    bundle = load_bundle(*talked.root.glob("*.bundle.json"))
    assert (bundle.profile, verify(bundle).passed) == ("full", True)


async def test_a_note_is_the_persons_word_and_an_idea_is_adopted_without_a_proposal(shop, monkeypatch):
    for variable in ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"):
        monkeypatch.delenv(variable, raising=False)
    proposals = set(shop.state.proposals)
    async with seated(shop) as seat:
        await seat.press("N", "enter", "enter")
        await seat.sees("The note is empty")
        await seat.type("Sort by date")
        await seat.press("enter")
        assert seat.at == ("staging", "O12")
        await seat.press("N", "end", "enter")
        await seat.type("Sell jam")
        await seat.press("enter")
        await seat.sees("✦ Sell jam", "open idea", "LEARNED marker")
        await seat.press("y")
        await seat.sees("adopted idea")
    state = stored(shop)
    assert (state.observations["O12"].rule, state.observations["O12"].provenance) == ("Sort by date", "user")
    assert (state.observations["O13"].verdict, set(state.proposals)) == ("accepted", proposals)


async def test_the_demo_has_findings_a_receipt_and_a_marker(tmp_path):
    app = ForgeApp(KnowledgeBase.open(write_demo(tmp_path / "crumb", reviewed=True)), Selection(), Config(), demo=True)
    async with app.run_test(size=(160, 45)) as pilot:
        await (seat := Seat(app, pilot)).sees("LEARNED marker")
        await seat.press("A")
        await seat.sees("ignored", "dead reference")
        await seat.press("v", "v")
        await seat.sees("→ 0.0 a session")
