from datetime import timedelta

import pytest

from pipeline import clock
from pipeline.clients.client import Client
from pipeline.errors import ForgeError
from pipeline.extras.council.steps import hold_council, plan_council, write_prompts
from pipeline.extras.council.verdict import council_verdict
from pipeline.stages.review.editing import edit
from tests.fake_client import FakeClient

RULE = "Never push to the main branch."
SPEAKS = (
    "title = prompt.splitlines()[0]\n"
    "answer = {'answer': 'Verdict: narrow. Hotfixes need main.' if 'prosecutor' in title else f'Said by {title[2:]}'}"
)
ONE_FAILS = f"{SPEAKS}\nif 'pre-mortem' in title: sys.exit('overloaded')"


@pytest.fixture
def entry(world):
    world.learn(RULE)
    return world.lesson("main branch").promoted_to


def hold(world, entry):
    return hold_council(world.base, plan_council(world.base, entry, resume=True), Client.find("claude", world.project))


def test_six_prompts_hold_the_evidence_and_a_verdict_saved_by_hand_is_shown(world, entry):
    folder = write_prompts(world.base, plan_council(world.base, world.lesson("main branch").id))
    assert folder == world.forge / f"council/{entry}-2027-03-01"
    texts = {path.read_text(encoding="utf-8") for path in folder.glob("*.prompt.md")}
    assert len(texts) == 6
    assert all(f"the person said: {RULE}" in text for text in texts)
    assert council_verdict(world.base, entry) is None
    (folder / "verdict.md").write_bytes("\ufeff**Verdict: Keep.** No attack\x1b holds.\r\n\r\nMore.".encode())
    assert council_verdict(world.base, entry).headline == "keep (2027-03-01): No attack␛ holds."


def test_one_council_in_thirty_days_unless_forced(world, entry, monkeypatch):
    first = write_prompts(world.base, plan_council(world.base, entry))
    (first / "verdict.md").write_text("Verdict: keep. Fine.")
    assert write_prompts(world.base, plan_council(world.base, entry, force=True)) != first
    assert council_verdict(world.base, entry).ruling == "keep"
    start = clock.now()
    monkeypatch.setattr(clock, "now", lambda: start + timedelta(days=29))
    with pytest.raises(ForgeError, match="Wait 1 day for the next, or pass --force"):
        plan_council(world.base, entry)
    monkeypatch.setattr(clock, "now", lambda: start + timedelta(days=30))
    assert plan_council(world.base, entry).folder.endswith("2027-03-31")


def test_only_the_prosecutor_hears_the_attacks_and_the_verdict_changes_nothing(world, entry):
    fake, before = FakeClient("claude", SPEAKS), world.state.seq
    assert hold(world, entry).ruling == "narrow"
    assert [call["prompt"].count("Said by") for call in fake.calls] == [0, 0, 0, 0, 0, 5]
    assert world.reopen().state.seq == before
    with pytest.raises(ForgeError, match="--force"):
        hold(world, entry)


@pytest.mark.parametrize(("reworded", "calls"), [(False, 2), (True, 6)])
def test_after_a_failure_only_what_is_missing_or_outdated_is_asked(world, entry, reworded, calls):
    fake = FakeClient("claude", ONE_FAILS)
    with pytest.raises(ForgeError, match="overloaded"):
        hold(world, entry)
    if reworded:
        edit(world.base, entry, rule="Leave main to pull requests.")
    FakeClient("claude", SPEAKS)
    assert hold(world, entry).reason == "Hotfixes need main."
    assert len(fake.calls) == 5 + calls


def test_a_staged_lesson_gets_no_council(world):
    world.claude().user(RULE)
    world.run()
    with pytest.raises(ForgeError, match="Accept it first"):
        plan_council(world.base, world.lesson("main branch").id)


def test_the_command_asks_before_it_sends_or_starts_the_thirty_days(world, entry):
    fake = FakeClient("codex", SPEAKS)
    assert "in 6 calls" in world.cli("council", entry, "--with", "codex", code=1).stderr
    assert fake.calls == []
    assert f"council/{entry}-" in world.cli("council", entry).stdout
    assert "--force" in world.cli("council", entry, code=1).stderr
    assert "Verdict: narrow" in world.cli("council", entry, "--with", "codex", "--yes").stdout
