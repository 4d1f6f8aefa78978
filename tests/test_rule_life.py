"""Backtests, receipts and challenges."""

from datetime import timedelta

import pytest

from pipeline import clock
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.backtest import backtest
from pipeline.stages.audit.challenge import AXES, challenge, empty_axes
from pipeline.stages.audit.receipt import receipts
from pipeline.stages.review.editing import edit

SAID = "always use pnpm, never npm"


def test_backtest_of_a_ban(world):
    world.claude(days_ago=9).user("set up").ran("npm install", "ERESOLVE", code=1)
    world.claude(days_ago=8).user("set up").agent("Done.").user(SAID)
    world.claude(days_ago=7).user("add zod").ran("npm install zod", "ERESOLVE", code=1).user(SAID)
    world.claude(days_ago=6).user("add vite").ran("npm install vite")
    world.claude(days_ago=5).user("publish it with npm").ran("npm publish")
    world.claude(days_ago=4).user("add a page").ran("pnpm test", "failed", code=1)
    world.run()
    tested = backtest(world.lesson("pnpm"), Activity(world.base))
    assert (tested.first_said[:10], tested.later_sessions, tested.failed_calls) == ("2027-02-21", 2, 1)
    assert [cited.quote for cited in tested.wrong] == ["publish it with npm"]
    lesson = next(item for item in world.json("queue", "--all") if "pnpm" in item["rule"])
    assert lesson["backtest"]["failed_calls"] == 1
    assert "would have saved 1 failed call" in world.cli("show", lesson["id"]).stdout
    assert world.json("proposals")[0]["backtest"] == lesson["backtest"]


def test_backtest_of_a_failing_command(world):
    for _ in range(3):
        world.claude().user("test it").ran("pytest -q", "bash: pytest: command not found", 127).ran("uv run pytest -q")
    world.run()
    tested = backtest(world.lesson("pytest"), Activity(world.base))
    assert (tested.later_sessions, tested.failed_calls, tested.wrong) == (2, 2, ())


@pytest.fixture
def applied(world, monkeypatch):
    for _ in range(3):
        world.claude(days_ago=9).user("add zod").ran("npm install zod").user(SAID)
    world.run()
    world.adopt("pnpm")
    later = clock.now() + timedelta(days=10)
    monkeypatch.setattr(clock, "now", lambda: later)
    return world


def receipt(world):
    (only,) = receipts(world.base, Activity(world.base))
    return only


def test_a_receipt_counts_per_opportunity(applied):
    applied.claude().user("add vite").ran("pnpm add vite")
    applied.claude().user("fix the logo").ran("ls")
    applied.run()
    assert receipt(applied).summary().startswith("too few sessions") and receipt(applied).chart() == ""
    applied.claude().user("add jest").ran("npm install jest")
    applied.claude().user("test it").ran("pnpm test")
    applied.run()
    counts = [(p.repeats, p.violations, p.opportunities) for p in (receipt(applied).before, receipt(applied).after)]
    assert (counts, receipt(applied).chart()) == ([(3, 3, 3), (0, 1, 3)], "▅▅▅│·▃·")
    assert "▅▅▅│·▃·" in applied.cli("audit").stdout
    assert applied.json("show", "P01")["receipts"][0]["after"]["violations"] == 1


@pytest.mark.parametrize(
    ("line", "place"),
    [
        ("Install packages with pnpm; do not run `npm`.", "docs/tools.md:3"),
        ("Prefer pnpm over npm.", "docs/tools.md:3"),
        ("Always use npm, never pnpm.", ""),
        ("Publish to npm from CI.", ""),
    ],
)
def test_a_rule_is_recognised_after_it_was_reworded_and_moved(applied, line, place):
    applied.write("CLAUDE.md", "@docs/tools.md\n")
    applied.write("docs/tools.md", f"# Tools\n\n- {line}\n")
    assert receipt(applied).place == place


@pytest.mark.parametrize(
    ("said", "axis"),
    [
        ("the pnpm output is unreadable with a screen reader", "accessibility"),
        ("pnpm install takes forever on this machine", "performance"),
        ("that pnpm version has a vulnerability", "security"),
        ("pnpm keeps breaking in CI", "maintenance"),
        ("the legal team has doubts about pnpm", "legal"),
        ("the team complained about pnpm", "organizational"),
        ("npm is so slow", None),
        ("the basket page is slow", None),
        ("pnpm is not slow", None),
    ],
)
def test_challenge_flags_trouble_with_what_the_rule_asks_for(world, said, axis):
    world.claude(days_ago=9).user("pnpm is slow and insecure")
    world.learn(SAID)
    world.claude(days_ago=1).user(said)
    world.run()
    entries = dict(world.state.entries)
    (result,) = challenge(world.base, Activity(world.base))
    assert [(flag.axis, flag.quote.quote) for flag in result.flags] == [(axis, said)] * bool(axis)
    assert empty_axes(result.flags) == tuple(name for name in AXES if name != axis)
    assert (result.sessions, world.state.entries) == (2, entries)
    assert world.state.observations[result.entry.from_staging].flags == result.flags


def flags_against(world, rule):
    (entry,) = world.state.entries
    edit(world.base, entry, rule=rule)
    world.run()
    (result,) = challenge(world.base, Activity(world.base))
    return [flag.axis for flag in result.flags]


@pytest.mark.parametrize(
    ("rule", "said", "waived"),
    [
        ("Use a feature branch for every change.", "yes, commit to master directly", True),
        ("Use a feature branch for every change.", "don't commit to master directly", False),
        ("Use a feature branch for every change.", "did you push to main?", False),
        ("Hold multiple rounds of review.", "open it with a single round of review", True),
        ("Hold multiple rounds of review.", "review the single sign-on page", False),
        ("Run the browser tests.", "skip the browser tests today", True),
        ("Run the browser tests.", "don't skip the browser tests", False),
        ("Run the browser tests.", "skip the unit tests", False),
    ],
)
def test_challenge_flags_a_rule_that_the_person_waived(world, rule, said, waived):
    world.learn(SAID)
    world.claude(days_ago=1).user(said)
    assert flags_against(world, rule) == ["organizational"] * waived


@pytest.mark.parametrize(
    ("error", "axes"), [("bash: cd: web: No such file or directory", ["maintenance"]), ("error: 2 tests failed", [])]
)
def test_challenge_flags_a_rule_that_names_what_is_gone(world, error, axes):
    world.learn(SAID)
    world.claude(days_ago=1).user("test it").ran("cd web && cargo test", error, code=1)
    assert flags_against(world, "Run `cargo test` from `web`; it fails from the wrong folder.") == axes


@pytest.mark.parametrize("sandboxed", [True, False])
def test_challenge_flags_leaving_the_sandbox_needlessly(world, sandboxed):
    world.learn(SAID)
    session = world.claude(days_ago=1).user("test it").ran("go test ./...", "ok")
    session.tool("Bash", {"command": "git fetch", "dangerouslyDisableSandbox": sandboxed}, "")
    assert flags_against(world, "Run `go test` outside the sandbox.") == ["security"] * sandboxed


def test_challenge_takes_unexamined_entries_first_and_only_supported_ones(world):
    world.learn(SAID, "never push to main", "always squash commits when merging")
    first, second, third = world.state.entries
    edit(world.base, first, counter="The release job on Windows needs the opposite.")
    edit(world.base, third, status="weakened")
    assert [result["id"] for result in world.json("challenge")] == [second, first]
    assert "against 2 rules, and found nothing." in world.cli("run", "--challenge").stdout


def test_show_gives_the_councils_verdict(world):
    world.learn(SAID)
    (entry,) = world.state.entries
    world.cli("council", entry)
    (folder,) = (world.forge / "council").glob(f"{entry}-*")
    (folder / "verdict.md").write_text("Verdict: revise. It fails offline.\n")
    assert "It fails offline" in world.cli("show", entry).stdout


def test_rewording_a_written_rule_offers_to_rewrite_its_line(applied):
    lesson, before = applied.lesson("pnpm"), applied.read("CLAUDE.md")
    for rule in ("Install with yarn.", "Install with bun."):
        assert "A diff to CLAUDE.md awaits" in applied.cli("edit", lesson.id, "--rule", rule).stdout
    assert applied.read("CLAUDE.md") == before
    applied.run()
    (waiting,) = applied.json("proposals")
    applied.apply(waiting["id"])
    assert applied.read("CLAUDE.md") == before.replace(lesson.rule, "Install with bun.")
