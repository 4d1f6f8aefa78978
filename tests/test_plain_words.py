"""A lesson's id does for its diff, and what is printed speaks of lessons, rules and diffs."""

import re
from pathlib import Path

from msgspec import structs

from insight_forge_tui.cli.main import SECTIONS
from insight_forge_tui.drawing.links import link_labels
from insight_forge_tui.keys import GROUPS
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.verdicts import accept_lesson
from pipeline.stages.review.wording import how_often, why_confirmed, why_listed
from tests.test_cli import commands

PUSH = "never push to main, always open a pull request"
JARGON = re.compile(r"(?i)\b(observations?|entry|entries|heuristic|proposal|crystalli\w+|unexamined|not_explored)\b")


def test_help_leads_with_the_daily_commands_and_lists_each_command_once(world):
    listed = [name for names in SECTIONS.values() for name in names]
    assert [name for name, _ in commands() if len(name) == 1 and listed.count(name[0]) != 1] == []
    assert "Show this message and exit.\n\nEvery day:\n  tui " in world.cli("--help").stdout


def test_the_first_accept_of_a_lesson_shows_its_diff_and_the_second_writes_it(world):
    world.write("CLAUDE.md", "# Shop\n")
    world.learn(PUSH)
    world.cli("proposals")  # having seen the diff is no verdict on the lesson
    assert "+- Never push" in world.cli("accept", "O01").stdout and world.read("CLAUDE.md") == "# Shop\n"
    world.cli("accept", "O01")
    assert "Never push" in world.read("CLAUDE.md")


def test_a_lessons_id_writes_no_diff_that_was_not_shown_as_it_is(world):
    world.write("CLAUDE.md", "# Shop\n")
    world.learn(PUSH)
    accept_lesson(world.base, "O01")
    assert "+- Never push" in world.cli("accept", "O01").stdout and world.read("CLAUDE.md") == "# Shop\n"
    with world.base.change("run") as change:
        change.put(structs.replace(change.state.proposals["P01"], text="Push anywhere."))
    assert "has changed since it was shown" in world.cli("accept", "O01", code=1).stderr
    assert world.read("CLAUDE.md") == "# Shop\n"


def test_a_lesson_with_two_diffs_writes_neither(world):
    world.write("CLAUDE.md", "# Shop\n")
    world.write("AGENTS.md", "# Shop\n")
    world.codex().user("add a page").agent("Done.")
    world.learn(PUSH)
    world.cli("accept", "O01")
    assert "2 diffs to" in world.cli("accept", "O01").stdout
    assert world.read("CLAUDE.md") == world.read("AGENTS.md") == "# Shop\n"
    assert "Name one: P01, P02" in world.cli("edit", "O01", "--target", "personal", code=1).stderr


def test_a_lessons_id_edits_its_only_diff(world):
    world.learn(PUSH)
    world.cli("edit", "O01", "--target", "web/CLAUDE.md", "--heading", "Shipping")
    (diff,) = world.json("proposals")
    assert diff["target"] == "web/CLAUDE.md" and "# Shipping" in diff["diff"]


def test_y_and_n_are_accept_and_reject_in_every_pane():
    named = {(key.key, key.description.split()[0]) for group in GROUPS.values() for key in group if key.key in "yn"}
    assert named == {("y", "Accept"), ("n", "Reject")}


def test_a_review_at_the_command_line_needs_no_jargon(world):
    for _ in range(2):
        world.claude().user("add a page").agent("Done.").user(PUSH)
    steps = ["run", "queue", "show O01", "accept O01", "challenge", "status", "accept O01", "undo", "reject O01"]
    printed = "\n".join(world.cli(*step.split()).stdout for step in steps)
    assert JARGON.findall(printed) == [] and "legal" not in printed
    assert "None found. Searched your turns in every session" in printed


def test_links_and_the_evidence_page_need_no_jargon(world):
    world.learn(PUSH)
    labels = link_labels(ReviewLists(world.project, world.state, ""), ["N01", "H01", "P01"])
    assert [label.split()[1] for label in labels.values()] == ["request", "rule", "diff"]
    page = Path(world.cli("evidence", "O01").stdout.strip()).read_text(encoding="utf-8").partition("<body>")[2]
    assert JARGON.findall(page) == [] and "said 2× in 2 sessions" in page


def test_a_woken_lesson_is_not_shown_as_snoozed(world):
    world.learn(PUSH)
    world.cli("snooze", "O01")
    assert "snoozed until" in world.cli("show", "O01").stdout
    world.cli("snooze", "O01", "--days", "0")
    assert "snoozed until" not in world.cli("show", "O01").stdout


def test_a_lesson_has_one_count_of_sessions_and_says_which_are_weak(world):
    world.learn(PUSH)
    lesson = world.lesson("push")
    more = [structs.replace(lesson.evidence[0], session=name, weak=name == "scripted") for name in ("scripted", "new")]
    lesson = structs.replace(lesson, evidence=(*lesson.evidence, *more))
    assert how_often(lesson) == "said 4× in 4 sessions (1 scripted or rewound)"
    assert not re.search(r"\d", " ".join([*why_listed(lesson), why_confirmed(lesson)]))
