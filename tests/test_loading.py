import json
import os

import pytest

from pipeline.agents.claude import CLAUDE
from pipeline.agents.codex import CODEX
from pipeline.agents.codex.instructions import chain
from pipeline.instructions.loading import label, loaded_files, read_instructions

RULE = "- Keep it short.\n"


def loaded(world, agent="claude"):
    return [label(world.base.project, file.path) for file in loaded_files(world.base.project, agent)]


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("mode", "files", "expected"),
    [
        ("", [".claude/AGENTS.md"], [".claude/AGENTS.md"]),
        ("", ["AGENTS.md", "CLAUDE.local.md"], ["CLAUDE.local.md"]),
        ("claude-md", ["AGENTS.md"], []),
        ("claude-md-and-agents-md", ["AGENTS.md", "CLAUDE.md"], ["CLAUDE.md", "AGENTS.md"]),
    ],
)
def test_claude_reads_agents_md_as_it_is_set_to(world, mode, files, expected):
    options = {"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": mode}}}}
    save(CLAUDE.home() / "settings.json", json.dumps(options))
    for name in files:
        world.write(name, RULE)
    assert loaded(world) == expected


def test_excluded_files_are_not_loaded(world):
    world.write(".claude/rules/old.md", RULE)
    world.write(".claude/rules/new.md", RULE)
    world.write(".claude/settings.local.json", '{"claudeMdExcludes": ["**/rules/old.md"]}')
    assert loaded(world) == [".claude/rules/new.md"]


def test_rules_behind_a_link_are_loaded_once(world):
    world.write("team/a.md", RULE)
    world.write(".claude/rules/b.md", RULE)
    (world.root / ".claude/rules/all").symlink_to("../../team")
    (world.root / "team/again").symlink_to(".")
    assert loaded(world) == [".claude/rules/all/a.md", ".claude/rules/b.md"]


def test_an_import_from_outside_needs_approval(world, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(CLAUDE.home()))
    save(world.root.parent / "extra.md", RULE)
    world.write("CLAUDE.md", "@../extra.md\n")
    assert len(loaded(world)) == 1
    approval = {"projects": {str(world.root): {"hasClaudeMdExternalIncludesApproved": True}}}
    save(CLAUDE.home() / ".claude.json", json.dumps(approval))
    assert len(loaded(world)) == 2


def test_hard_links_are_one_file(world):
    world.write("CLAUDE.md", "@AGENTS.md\n")
    os.link(world.root / "CLAUDE.md", world.root / "AGENTS.md")
    assert loaded(world) == ["CLAUDE.md"]


@pytest.mark.parametrize(
    ("name", "paths", "scoped"),
    [
        (".claude/rules/a.md", '\n  - "web/**"', True),
        (".claude/rules/a.md", ' "**"', False),
        (".claude/rules/a.md", " []", False),
        ("CLAUDE.md", " web/**", False),
    ],
)
def test_which_paths_delay_loading(world, name, paths, scoped):
    world.write(name, f"---\npaths:{paths}\n---\n{RULE}")
    assert read_instructions(world.root / name).scoped is scoped


@pytest.mark.parametrize(("trust", "cuts"), [("trusted", [5]), ("", [None]), ("untrusted", [])])
def test_codex_obeys_only_a_trusted_project(world, trust, cuts):
    world.write("AGENTS.md", RULE)
    world.write(".codex/config.toml", "project_doc_max_bytes = 5\n")
    save(CODEX.home() / "config.toml", f"[projects.'{world.root}']\ntrust_level = '{trust}'\n")
    assert [file.cut for file in chain(world.base.project, world.root)] == cuts


def test_a_blank_override_hides_agents_md_from_codex(world):
    world.write("AGENTS.md", RULE)
    world.write("AGENTS.override.md", "\n")
    assert loaded(world, "codex") == []
