"""What a person wrote in the knowledge base comes back with it."""

import pytest

from pipeline.extras.forget.sessions import forget, matching_sessions
from tests.guarding import PNPM, enforced

HEURISTICS = ".insight-forge/logic/heuristics.md"


@pytest.fixture
def known(world):
    world.git("init")
    world.learn("always use pnpm, never npm")
    return world


def cleaned(world):
    world.reopen()
    world.git("clean", "-xdf")
    assert not world.forge.exists()
    world.reopen()
    world.run()


@pytest.mark.parametrize(
    "name",
    [
        "rules.yaml",
        ".gitignore",
        "INSIGHTS.md",
        "notes/why.txt",
        "logic/heuristics.md",
        "staging/observations.yaml",
        "evidence/bundles/H01.yaml",
    ],
)
def test_a_remark_survives(known, name):
    path = known.forge / name
    known.write(path, (path.read_text() if path.exists() else "rules: []\n") + "# agreed with Priya\n")
    cleaned(known)
    assert "# agreed with Priya\n" in path.read_text() and known.lesson("pnpm").alive


def test_a_run_with_nothing_new_backs_up_a_new_file(known):
    known.cli("run")
    known.write(".insight-forge/todo.md", "Ask about yarn.")
    known.cli("run")
    known.git("clean", "-xdf")
    known.cli("queue")
    assert known.read(".insight-forge/todo.md") == "Ask about yarn."


def test_a_file_deleted_on_purpose_stays_away(known):
    path = known.write(".insight-forge/todo.md", "Ask about yarn.")
    known.reopen()
    path.unlink()
    cleaned(known)
    assert not path.exists()


def test_forget_reaches_the_copies(known):
    known.write(HEURISTICS, known.read(HEURISTICS) + "\nA remark.\n")
    known.reopen()
    forget(known.base, matching_sessions(known.base, None))
    cleaned(known)
    assert b"pnpm" not in known.stored_bytes() and "A remark." in known.read(HEURISTICS)


def test_a_guard_whose_hook_was_cleaned_away_says_so(world):
    world.learn("always weigh the sacks before you close a batch")
    (guard,) = enforced(world, PNPM)
    assert "lacks the hook" not in world.cli("guards").stderr
    (world.root / ".claude/settings.local.json").unlink()
    assert all(f"guards enforce {guard.id}" in world.cli(command).stderr for command in ("guards", "run"))
    world.cli("guards", "enforce", guard.id, "--yes")
    assert "lacks the hook" not in world.cli("guards").stderr
