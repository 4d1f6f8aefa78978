"""A file with two names is written in place, and still changes whole or not at all."""

import pytest

from pipeline.store import intent
from pipeline.store.change import FileEdit
from pipeline.store.journal import Transaction

BEFORE, AFTER = b"# Rules\n- Use tabs.\n", b"# Rules\n- Lint first.\n- Use tabs.\n"


@pytest.fixture
def written(tmp_path):
    path, other = tmp_path / "CLAUDE.md", tmp_path / "AGENTS.md"
    path.write_bytes(BEFORE)
    other.hardlink_to(path)
    intent.carry_out(tmp_path / "note", 1, Transaction(at="", action="apply"), [FileEdit(path, BEFORE, AFTER)])
    return other


def test_both_names_show_the_edit(written):
    assert written.read_bytes() == AFTER


@pytest.mark.parametrize("reached", [12, 25])
def test_a_write_that_a_crash_cut_short_is_taken_back(written, reached):
    written.write_bytes(AFTER[:reached] + BEFORE[reached:])
    assert intent.recover(written.with_name("note"), 1) is None and written.read_bytes() == BEFORE


def test_an_edit_made_after_the_crash_stays(written):
    written.write_bytes(b"# Mine\n")
    intent.recover(written.with_name("note"), 1)
    assert written.read_bytes() == b"# Mine\n"
