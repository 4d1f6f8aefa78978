"""A run passes over weak lessons only while nothing that could move them has changed."""

from datetime import timedelta

import pytest

from pipeline import clock
from pipeline.extras.notes.recording import record_note
from pipeline.stages.review.editing import edit

IDEA = "Use a read replica for the reports."


@pytest.fixture
def noted(world):
    session = world.claude().user("add a basket page")
    record_note(world.base, IDEA, "idea", at_terminal=False)
    world.run()
    session.user("and a till")
    world.run()
    return world


def test_a_new_line_in_an_instruction_file_covers_a_weak_lesson(noted):
    assert not noted.lesson("replica").covered_by
    noted.write("CLAUDE.md", f"- {IDEA}\n")
    noted.run()
    assert noted.lesson("replica").covered_by == "CLAUDE.md:1"


def test_a_weak_lesson_goes_stale(noted, monkeypatch):
    later = clock.now() + timedelta(days=14)
    monkeypatch.setattr(clock, "now", lambda: later)
    noted.claude(days_ago=0).user("add a checkout page")
    noted.run()
    assert noted.lesson("replica").stale


def test_a_weak_lesson_added_between_runs_is_gone_over(noted):
    record_note(noted.base, "Sell jam in winter.", "idea", at_terminal=False)
    noted.run()
    assert noted.lesson("jam").searched


def test_a_weak_lesson_reworded_between_runs_is_gone_over(noted):
    noted.write("CLAUDE.md", "- Sell jam in winter.\n")
    noted.run()
    edit(noted.base, noted.lesson("replica").id, rule="Sell jam in winter.")
    noted.reopen()
    noted.run()
    assert noted.lesson("jam").covered_by == "CLAUDE.md:1"
