"""Choosing a diff's heading, lines and file, and the summary of a review."""

import pytest

from pipeline.errors import ForgeError
from pipeline.stages.propose.targets import nested_targets
from pipeline.stages.review.apply import undo
from pipeline.stages.review.editing import added_lines, edit
from pipeline.stages.review.summary import summarize
from pipeline.store.proposal_kinds import Removal, Verbatim
from pipeline.store.records import Proposal
from tests.reviewing import put, seated

FILE = "# Shop\n\n## 1. Setup\n\n- Run `make` first.\n\n## Git\n\n- Never force-push.\n"
LINE = "- Always use pnpm, never npm."
OWN = "- **Packages:** install with pnpm.\n  - See [the guide](docs/deps.md)."


@pytest.fixture
def shop(world):
    world.write("CLAUDE.md", FILE)
    world.learn("always use pnpm, never npm")
    return world


@pytest.mark.parametrize(
    ("heading", "written"),
    [
        ("1. Setup", FILE.replace("first.\n", f"first.\n{LINE}\n")),
        ("## git", f"{FILE}{LINE}\n"),
        ("Tools @home.md", f"{FILE}\n## Tools `@home.md`\n\n{LINE}\n"),
    ],
)
def test_the_chosen_heading_lasts(shop, heading, written):
    edit(shop.base, "P01", heading=heading)
    shop.run(rebuild=True)
    shop.apply("P01")
    assert shop.read("CLAUDE.md") == written


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edited_lines_are_written_as_they_are_and_taken_back(shop, newline):
    shop.write("CLAUDE.md", FILE.replace("\n", newline))
    assert added_lines(shop.project, shop.state, shop.state.proposals["P01"]) == LINE
    edit(shop.base, "P01", heading="Git", lines=f"\n{OWN}\u200b  \n".replace("\n", newline))
    shop.run(rebuild=True)
    shop.apply("P01")
    shop.run()
    assert shop.read("CLAUDE.md") == f"{FILE}{OWN}\n".replace("\n", newline)
    assert [proposal.state for proposal in shop.state.proposals.values()] == ["applied"]
    undo(shop.base)
    assert shop.read("CLAUDE.md") == FILE.replace("\n", newline)
    edit(shop.base, "P01", rule="Use pnpm.")
    assert "+- Use pnpm." in shop.plan("P01").diff()


@pytest.mark.parametrize("lines", ["Use pnpm.\n```sh\npnpm i", "## Only a heading", "- Never force-push.", "x" * 2001])
def test_lines_that_would_harm_the_file_are_refused(shop, lines):
    with pytest.raises(ForgeError):
        edit(shop.base, "P01", lines=lines)
    assert f"+{LINE}" in shop.plan("P01").diff()


def test_nested_files_are_the_projects_own_that_an_agent_in_use_loads(shop):
    for name in ("web/CLAUDE.md", "node_modules/x/CLAUDE.md", "tests/fixtures/CLAUDE.md", "web/GEMINI.md"):
        shop.write(name, "- Be brief.\n")
    assert nested_targets(shop.project, shop.state) == ["web/CLAUDE.md"]


def test_the_summary_has_reasons_but_no_quote_and_nothing_personal_or_committed(shop):
    shop.git("init")
    shop.learn("never deploy on Fridays")
    edit(shop.base, "P02", target="personal")
    assert summarize(shop.project, shop.state) == ""
    shop.apply("P01")
    shop.apply("P02")
    expected = (
        "Update the agents' instructions\n\nIn CLAUDE.md:\n\n"
        "- Add: Always use pnpm, never npm.\n  - Why: The agent was told this in 2 sessions.\n"
    )
    assert shop.cli("summary").stdout == expected
    shop.git("add", "CLAUDE.md")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2027-03-01T12:05:00Z")
        shop.git("commit", "-m", "Rules")
    assert shop.cli("summary").stdout == ""
    assert shop.cli("summary", "--since", "2027-02-01").stdout == expected


def test_the_summary_gives_an_audits_reason_without_a_models_words(shop):
    audit = {"target": "CLAUDE.md", "prompted_by": "audit"}
    section, reason = "## Git\n\n- Never force-push.", "The file is over its budget. You called it useless."
    put(
        shop,
        Proposal(id="P08", kind=Removal(old="Run `make` first."), reason="There is no Makefile.", **audit),
        Proposal(id="P09", kind=Verbatim(old=section), reason=reason, **audit),
    )
    shop.apply("P08")
    shop.apply("P09")
    assert summarize(shop.project, shop.state).splitlines()[4:] == [
        "- Remove: Run `make` first.",
        "  - Why: There is no Makefile.",
        "- Remove: the text that starts “Git”",
        "  - Why: The file is over its budget.",
    ]


async def test_in_the_diff(shop):
    shop.write("web/CLAUDE.md", "# Web\n\n## Build\n\n- Use Vite.\n\n## Style\n\n- Use tabs.\n")
    async with seated(shop, size=(80, 24)) as seat:
        await seat.press("5", "t")
        await seat.sees("web/CLAUDE.md (for that folder)")
        await seat.click("web/CLAUDE.md")
        await seat.press("h", "end", "enter", "l", "ctrl+j")
        await seat.type("  - Even in CI.")
        await seat.press("enter")
        await seat.sees("Even in CI.")
        await seat.press("y")
        await seat.sees("M Summary")
        await seat.press("M")
        await seat.sees("told this in 2 sessions")
        await seat.press("y")
        assert "In web/CLAUDE.md" in seat.app.clipboard
        assert "insight-forge summary" in "".join(seat.app.backend.close())
    assert shop.read("web/CLAUDE.md").endswith(f"- Use tabs.\n{LINE}\n  - Even in CI.\n")
