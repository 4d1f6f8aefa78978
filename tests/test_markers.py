import pytest

from pipeline.stages.review.status import marker_counts
from pipeline.stages.review.verdicts import accept_lesson, reject
from pipeline.text.markers import find_markers
from tests.outside import pass_days

FACT = "The admin pages use the old auth module"


@pytest.mark.parametrize("word", ["PATTERN", "AntiPattern", "learned", "Decision", "INSIGHT"])
@pytest.mark.parametrize("form", ["{}: ", "  {}:", "**{}:** ", "**{}**: "])
def test_five_markers_in_any_case(word, form):
    assert find_markers(f"Done.\n{form.format(word)}{FACT}") == [(word, FACT)]


def test_a_marker_runs_to_the_next_one_across_blank_lines():
    text = "PATTERN: repositories extend Base\n\nsee src/base.ts:15\n- LEARNED: status 2 means inactive\n"
    assert find_markers(text) == [
        ("PATTERN", "repositories extend Base\n\nsee src/base.ts:15"),
        ("LEARNED", "status 2 means inactive"),
    ]


def test_an_insight_block_ends_at_its_rule():
    text = f"`★ Insight ─────────`\n- {FACT}\n- and more\n`───────────`\nNow the next step."
    assert find_markers(text) == [("Insight", f"- {FACT}\n- and more")]


@pytest.mark.parametrize(
    "text",
    [
        f"```\nPATTERN: {FACT}\n```",
        f"~~~md\nPATTERN: {FACT}",
        f"````\n```\nPATTERN: {FACT}\n```\n````",
        f"```\n```python\nPATTERN: {FACT}\n```",
        f"1. ```\n   PATTERN: {FACT}\n   ```",
        f"```\n★ Insight ───\n{FACT}\n```",
        f"`PATTERN: {FACT}`",
        f"Write `a line such as\nPATTERN: {FACT}` to record one.",
        f"I saw a pattern: {FACT}",
        f"- Decision: {FACT}",
        "Pattern::new(source).unwrap()",
        "LEARNED: ten chars!",
    ],
)
def test_what_is_no_marker(text):
    assert find_markers(text) == []


def test_code_is_left_out_and_the_quote_stays_verbatim(world):
    world.claude().user("look").agent(f"LEARNED: {FACT}\n```\nINSIGHT: not this line\n```\nas shown above").agent(
        "```make``` is inline.\nDECISION: eleven char\n```\ncode\n```"
    )
    world.run()
    first, second = world.state.observations.values()
    assert {first.evidence[0].quote, second.evidence[0].quote} == {FACT, "eleven char"}
    assert world.lesson("admin").context == f"{FACT}\n[code omitted]\nas shown above"


def test_a_long_marker_is_truncated_and_a_secret_hidden(world):
    world.codex().user("look").agent("LEARNED: token=hunter2hunter2 " + "long words " * 2000)
    world.run()
    (lesson,) = world.state.observations.values()
    assert lesson.context.endswith("... [truncated]") and len(lesson.context) == 10_000 + len("... [truncated]")
    assert lesson.needs_edit and b"hunter2" not in world.stored_bytes()


def test_one_capture_takes_a_hundred(world):
    session = world.claude().user("look")
    for part in range(3):
        session.agent("\n".join(f"LEARNED: Shard {part * 60 + n} keeps its own price table" for n in range(60)))
    session.user("and again").agent(f"LEARNED: {FACT}")
    world.run()
    assert len(world.state.observations) == 101


def test_the_same_content_is_one_lesson_that_never_promotes_itself(world):
    world.claude().user("look").agent(f"LEARNED: {FACT}").agent(f"LEARNED: {FACT}")
    world.codex().user("look around").agent(f"insight:  {FACT.upper()}")
    world.run()
    lesson = world.lesson("admin")
    assert (len(lesson.evidence), lesson.provenance, lesson.promoted) == (2, "ai-suggested", False)


def test_only_the_agents_own_prose_has_markers(world):
    world.claude().user(f"LEARNED: {FACT}").ran("cat notes", f"LEARNED: {FACT}")
    world.run()
    assert sum(marker_counts(world.state).values()) == 0


def test_only_capitals_reach_the_short_queue(world):
    world.claude().user("look").agent("**Pattern:** most files are long\nANTIPATTERN: global state in config.js")
    world.run()
    assert [lesson.rule for lesson in world.queue()] == ["Avoid: global state in config.js"]
    assert len(world.state.observations) == 2


def test_status_counts_markers_by_fate(world, monkeypatch):
    world.claude(days_ago=30).user("look").agent("LEARNED: the cache keeps stale prices")
    world.claude().user("see").agent(f"LEARNED: {FACT}\nDECISION: queue all mail\nPATTERN: wrap errors in AppError")
    world.run()
    world.adopt("AppError")
    reject(world.base, [world.lesson("mail").id])
    assert marker_counts(world.state) == {"pending": 1, "applied": 1, "rejected": 1, "archived": 1}
    accept_lesson(world.base, world.lesson("admin").id)
    pass_days(monkeypatch, 30)
    assert marker_counts(world.state)["pending"] == 1, "its diff still waits"
    assert world.json("status")["markers"]["applied"] == 1
