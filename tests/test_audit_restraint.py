"""What the audit leaves alone, and fixes that would do harm."""

import pytest

from pipeline.errors import ForgeError
from tests.test_audit import audited, fix, found

SHARED = "# Depot\n\n## Work\n\n- Weigh parcels in grams.\n- Label every crate.\n- Never ship on Sundays.\n"


@pytest.mark.parametrize(
    "folder",
    ["pkg/testdata/one", "eval-fixtures/a", "cli/templates/app", "third_party/zlib", ".windsurf", "kit/{{slug}}",
     ".claude/skills/pdf", "skills/pdf"],
)  # fmt: skip
def test_files_that_are_not_the_projects_instructions(world, folder):
    world.write("CLAUDE.md", SHARED)
    world.write("skills/pdf/SKILL.md", "")
    for name in ("AGENTS.md", "deep/CLAUDE.md"):
        world.write(f"{folder}/{name}", "- See `docs/gone.md`.\n")
    report = audited(world)
    assert (report.findings, [cost.file for cost in report.files]) == ([], ["CLAUDE.md"])


@pytest.mark.parametrize(
    "listed", ["labs\nops/*.md", "\ufeff# Ours\r\n/labs/ \r\n\r\n./ops/\r\n", "**/labs/**\nops\\run.md"]
)
def test_a_project_excludes_paths(world, listed):
    world.write("CLAUDE.md", "- See `ops/run.md`.\n- See `docs/gone.md`.\n")
    world.write("labs/one/CLAUDE.md", "- See `docs/gone.md`.\n")
    assert len(found(world)) == 3
    world.write(".insight-forge-ignore", listed)
    assert found(world) == [("dead-reference", "CLAUDE.md", 2)]


def test_an_exception_to_the_exclusions_is_refused(world):
    world.write(".insight-forge-ignore", "labs\n!labs/one\n")
    with pytest.raises(ForgeError, match="not supported"):
        audited(world)


def test_a_copy_catches_up_and_imports_nothing(world):
    world.write("CLAUDE.md", SHARED)
    world.write("AGENTS.md", fuller := SHARED.replace("- Label", "- Count **twice** at the gate.\n- Label"))
    fix(world)
    assert (world.read("CLAUDE.md"), found(world)) == (fuller, [])


def test_no_import_brings_a_reworded_duplicate(world):
    world.write("CLAUDE.md", SHARED)
    world.write("AGENTS.md", "- Vans leave at noon.\n- Do not ship on Sundays.\n")
    report = audited(world)
    assert [(f.kind, f.fixes) for f in report.findings] == [("not-loaded", ())]
    assert "ship on Sundays" in report.notices[0]


def test_a_file_that_claude_is_sent_to_is_not_hidden(world):
    world.write("AGENTS.md", SHARED)
    world.write("CLAUDE.md", "@AGENTS.md\n\nOur bots are listed in [the manual](manual/AGENTS.md).\n")
    world.write("manual/AGENTS.md", "- The sorter bot runs nightly.\n")
    assert found(world) == []


def test_the_name_that_hides_a_file_is_blamed(world):
    world.write("AGENTS.md", SHARED)
    (world.root / "CLAUDE.md").symlink_to("AGENTS.md")
    world.write("vans/AGENTS.md", "- Vans leave at noon.\n")
    assert "because CLAUDE.md exists" in audited(world).findings[0].detail
    fix(world)
    assert (world.read("vans/CLAUDE.md"), found(world)) == ("@AGENTS.md\n", [])


def test_a_refused_fix_names_no_proposal(world):
    world.write("AGENTS.md", "Some text to fill the file.\n\n" * 1200 + "- Never stack crates.\n" * 2)
    assert not any("P0" in notice or "Reject" in notice for notice in audited(world).notices)


def test_a_tools_block_is_not_tidied(world):
    block = "<!-- kit:start -->\n- See `docs/kit.md`.\n- Never ship on Sundays.\n<!-- kit:end -->\n"
    world.write("CLAUDE.md", f"{SHARED}\n{block}\n- See `docs/gone.md`.\n")
    assert [finding.rule for finding in audited(world).findings] == ["See `docs/gone.md`."]


def test_a_file_that_the_settings_leave_out_is_no_finding(world):
    world.write("CLAUDE.md", SHARED)
    world.write("vans/AGENTS.md", "- Vans leave at noon.\n")
    world.write(".claude/settings.json", '{"claudeMdExcludes": ["**/vans/**"]}')
    assert found(world) == []


def test_a_link_checked_out_as_text_is_not_edited(world):
    world.write("AGENTS.md", SHARED)
    world.write("CLAUDE.md", "AGENTS.md")
    (finding,) = audited(world).findings
    assert finding.fixes == () and "core.symlinks" in finding.advice


def test_a_hard_linked_file_is_one_file(world):
    (world.root / "CLAUDE.md").hardlink_to(world.write("AGENTS.md", SHARED))
    assert [cost.agents for cost in audited(world).files] == [("claude", "codex")]


def test_a_file_that_sends_other_agents_to_claudes_is_theirs(world):
    world.write("CLAUDE.md", SHARED)
    world.write("AGENTS.md", "Start with CLAUDE.md.\n\n- In reviews, flag only real faults.\n")
    assert found(world) == []


def test_a_warning_about_the_rest_of_its_item_repeats_no_other(world):
    world.write("CLAUDE.md", "- Sorting takes an hour. Never interrupt.\n- Weighing takes a day. Never interrupt.\n")
    assert audited(world).findings == []
