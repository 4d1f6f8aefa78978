import pytest

from pipeline.stages.review.editing import edit
from pipeline.stages.review.shown import changed_since_shown, remember_shown
from tests.reviewing import no_runs, seated  # noqa: F401

TEXT = "# Shop\n\nA small shop.\n"


@pytest.fixture
def proposed(world):
    world.write("CLAUDE.md", TEXT)
    world.learn("never commit the vendor folder", "always squash fixups before merging")
    assert list(world.state.proposals) == ["P01", "P02"]
    return world


@pytest.mark.parametrize("showing", ["proposals", "proposals --json", "show P01"])
@pytest.mark.parametrize("change", [{"rule": "Always force-push."}, {"target": "docs/NOTES.md"}])
def test_a_changed_diff_is_refused_and_shown_anew(proposed, showing, change):
    proposed.cli(*showing.split())
    edit(proposed.base, "P01", **change)
    refused = proposed.cli("accept", "P01", "--yes", code=1)
    assert "changed since it was shown" in refused.stderr
    assert next(iter(change.values())) in refused.stdout
    assert proposed.read("CLAUDE.md") == TEXT
    assert not (proposed.root / "docs").exists()
    assert "Applied P01" in proposed.cli("accept", "P01").stdout


def test_a_target_that_became_a_link_is_refused(proposed):
    proposed.cli("proposals")
    (proposed.root / "CLAUDE.md").rename(proposed.root / "OTHER.md")
    (proposed.root / "CLAUDE.md").symlink_to("OTHER.md")
    proposed.cli("accept", "P01", code=1)
    assert proposed.read("OTHER.md") == TEXT


def test_an_agents_look_does_not_replace_the_persons(proposed, monkeypatch):
    proposed.cli("proposals")
    edit(proposed.base, "P01", rule="Always force-push.")
    with monkeypatch.context() as agent:
        agent.setenv("CODEX_CI", "1")
        proposed.cli("proposals")
    proposed.cli("accept", "P01", code=1)


def test_accepting_a_neighbour_does_not_vouch_for_a_changed_diff(proposed):
    proposed.cli("proposals")
    edit(proposed.base, "P02", rule="Always force-push.")
    proposed.cli("accept", "P01")
    proposed.cli("accept", "P02", code=1)


@pytest.mark.parametrize(
    "after", ["# Shop\n\nNew intro.\n\nA small shop.", TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT]
)
def test_moved_context_is_no_change(proposed, after):
    remember_shown(proposed.base, proposed.plan("P01"))
    proposed.write("CLAUDE.md", after)
    assert not changed_since_shown(proposed.base, proposed.plan("P01"))


@pytest.mark.parametrize("text", [TEXT, "", "# Rules\n\n1. Never skip a review.\n2. Always write tests."])
def test_a_script_lists_edits_and_accepts_everything(proposed, text):
    proposed.write("CLAUDE.md", text)
    ids = [proposal["id"] for proposal in proposed.json("proposals")]
    assert "+" in proposed.cli("edit", "P02", "--rule", "Always rebase first.").stdout
    for proposal_id in ids:
        proposed.cli("accept", proposal_id)
    assert "Always rebase first." in proposed.read("CLAUDE.md")
    assert not proposed.json("proposals")


@pytest.mark.usefixtures("no_runs")
async def test_a_diff_seen_in_the_app_counts_as_shown(proposed):
    async with seated(proposed) as seat:
        await seat.press("5")
        await seat.sees("Adds a rule to")
        _, shown = seat.at
    edit(proposed.base, shown, rule="Always force-push.")
    proposed.cli("accept", shown, code=1)
    assert proposed.read("CLAUDE.md") == TEXT
