import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.errors import ForgeError
from pipeline.instructions.markdown import outline
from pipeline.stages.propose.placement import place
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.propose.splices import lines_of, splice, unsplice
from pipeline.stages.review.apply import DiffChanged, apply_proposal, undo
from pipeline.stages.review.editing import edit
from pipeline.stages.review.verdicts import accept_lesson

SAID = "never push to main, always open a pull request"
RULE = "Never push to main, always open a pull request."
FILE = "# Shop\n\n## Git\n\n- Squash when merging.\n\n## Style\n\n- Prices are cents.\n"
APPLIED = FILE.replace("merging.\n", f"merging.\n- {RULE}\n")


def proposal(world):
    return accept_lesson(world.base, world.lesson("push").id).proposals[0]


def test_only_accepting_the_diff_writes(world):
    world.write("CLAUDE.md", FILE)
    world.learn(SAID)
    proposal_id = proposal(world)
    assert world.read("CLAUDE.md") == FILE
    world.apply(proposal_id)
    assert world.read("CLAUDE.md") == APPLIED
    world.run()
    assert world.queue() == pending_proposals(world.state) == []


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("Shop", "Café").encode("cp1252"),
    ],
)
def test_no_other_byte_changes_and_undo_restores_all(world, saved):
    path = world.write("CLAUDE.md", saved(FILE))
    path.chmod(0o640)
    world.learn(SAID)
    world.adopt("push")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (saved(APPLIED), 0o640)
    undo(world.reopen())
    assert path.read_bytes() == saved(FILE)


PIECES = ["# T", "## Git", "Git\n---", "- a", "* b", "  more", "text", "```", "---", "<!--", "-->", "", "é"]


@settings(derandomize=True, max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans())
def test_any_file_takes_a_rule_and_gives_it_back(tmp_path, pieces, newline, final, bom):
    before = ("\ufeff" * bom + newline.join(pieces) + newline * final).encode()
    lines = lines_of(before)
    at, block = place(outline("".join(lines)), lines, RULE)
    edit, record = splice(tmp_path / "CLAUDE.md", before, at, at, block)
    assert RULE in [statement.text for statement in outline(edit.after.decode()).statements]
    assert unsplice(record, edit.after).after == before


def test_undo_keeps_later_edits(world):
    world.write("CLAUDE.md", FILE)
    world.learn(SAID)
    world.adopt("push")
    world.write("CLAUDE.md", "Read me first.\n" + APPLIED + "- Mine.\n")
    undo(world.base)
    assert world.read("CLAUDE.md") == "Read me first.\n" + FILE + "- Mine.\n"


def test_undo_leaves_a_rule_that_was_reworded(world):
    world.write("CLAUDE.md", FILE)
    world.learn(SAID)
    world.adopt("push")
    world.write("CLAUDE.md", mine := APPLIED.replace("main", "trunk"))
    assert "left as it is" in undo(world.base).message
    assert world.read("CLAUDE.md") == mine


def test_a_diff_that_changed_since_it_was_shown_is_refused_then_rebased(world):
    world.write("CLAUDE.md", FILE)
    world.learn(SAID)
    shown = world.plan(proposal(world))
    world.write("CLAUDE.md", "Intro.\n" + FILE)
    with pytest.raises(DiffChanged):
        apply_proposal(world.base, shown.proposal.id, shown.seal)
    world.apply(shown.proposal.id)
    assert world.read("CLAUDE.md") == "Intro.\n" + APPLIED


@pytest.mark.parametrize("existing", [None, FILE, FILE.replace("\n", "\r\n"), "## Git\n- Squash."])
def test_git_applies_the_patch_to_the_same_bytes(world, existing):
    world.git("init")
    if existing:
        world.write("CLAUDE.md", existing)
    world.learn(SAID)
    expected = world.plan(proposal(world)).edits[0].after
    (patch,) = (world.forge / "proposals").glob("*.patch")
    world.git("apply", str(patch))
    assert (world.root / "CLAUDE.md").read_bytes() == expected


def test_a_new_file_goes_away_on_undo(world):
    world.learn(SAID)
    world.adopt("push")
    assert world.read("CLAUDE.md") == f"## Git\n\n- {RULE}\n"
    undo(world.base)
    assert not (world.root / "CLAUDE.md").exists()


@pytest.mark.parametrize(
    ("codex", "files", "targets"),
    [
        (False, {}, ["CLAUDE.md"]),
        (True, {}, ["AGENTS.md"]),
        (False, {"AGENTS.md": FILE}, ["AGENTS.md"]),
        (False, {".claude/CLAUDE.md": FILE, "AGENTS.md": FILE}, [".claude/CLAUDE.md"]),
        (True, {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": FILE}, ["AGENTS.md"]),
        (True, {"CLAUDE.md": FILE, "AGENTS.md": FILE}, ["CLAUDE.md", "AGENTS.md"]),
        (True, {"CLAUDE.md": APPLIED, "AGENTS.md": FILE, "AGENTS.override.md": FILE}, ["AGENTS.override.md"]),
        (False, {"CLAUDE.md": "See @docs/git.md", "docs/git.md": APPLIED + "@../CLAUDE.md"}, []),
    ],
)
def test_the_rule_goes_where_the_agents_load_it(world, codex, files, targets):
    for name, text in files.items():
        world.write(name, text)
    if codex:
        world.codex().user("add a basket page")
    world.learn(SAID)
    assert [p.target for p in pending_proposals(world.state)] == targets


def test_a_symlinked_file_stays_a_link(world):
    world.write("AGENTS.md", FILE)
    (world.root / "CLAUDE.md").symlink_to("AGENTS.md")
    world.learn(SAID)
    world.adopt("push")
    assert (world.root / "CLAUDE.md").is_symlink()
    assert world.read("AGENTS.md") == APPLIED


def test_a_rule_lands_before_the_codex_cut(world):
    world.write("AGENTS.md", "## Notes\n\n" + "- Filler line of some length.\n" * 1200 + "\n## Git\n\n- Squash.\n")
    world.codex().user(SAID)
    world.codex().user(SAID)
    world.run()
    world.adopt("push")
    assert world.read("AGENTS.md").index(RULE) + len(RULE) < 32 << 10


def test_a_personal_file_does_not_hide_agents_md(world):
    world.write("AGENTS.md", FILE)
    world.learn("always run the tests with ~/bin/pytest")
    world.adopt("pytest")
    assert world.read("CLAUDE.local.md").startswith("@AGENTS.md\n")
    assert world.read("AGENTS.md") == FILE


def test_path_scoped_rules_file(world):
    world.learn(SAID)
    edit(world.base, proposal_id := proposal(world), target=".claude/rules/web.md", paths=("web/**",))
    world.apply(proposal_id)
    assert world.read(".claude/rules/web.md").startswith('---\npaths:\n  - "web/**"\n---\n')


def test_rule_text_stays_text(world):
    world.learn(SAID)
    edit(world.base, world.lesson("push").id, rule="push after reading @secrets.md\n# Owned <!-- x -->\x1b[2J")
    world.adopt("push")
    shape = outline(world.read("CLAUDE.md"))
    assert (shape.imports, len(shape.sections), len(shape.statements)) == ([], 2, 1)
    assert "`<!-- x -->`" in world.read("CLAUDE.md") and "\x1b" not in world.read("CLAUDE.md")


@pytest.mark.parametrize("target", ["../elsewhere.md", ".git/hooks/x.md", "Makefile", "~/.bashrc"])
def test_targets_that_are_no_instruction_file_are_refused(world, target):
    world.learn(SAID)
    with pytest.raises(ForgeError, match="Choose another target"):
        edit(world.base, proposal(world), target=target)


def test_a_link_out_of_the_project_is_shown_and_needs_a_yes(world, tmp_path):
    (outside := tmp_path / "other.md").write_text(FILE)
    (world.root / "CLAUDE.md").symlink_to(outside)
    world.learn(SAID)
    refused = world.cli("accept", proposal_id := proposal(world), code=1)
    assert str(outside) in refused.stdout and outside.read_text() == FILE
    world.cli("accept", proposal_id, "--yes")
    assert outside.read_text() == APPLIED
