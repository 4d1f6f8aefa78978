import shutil

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.stages.propose.patches import publish
from pipeline.stages.review.editing import edit
from pipeline.stages.review.verdicts import accept_lesson, reject
from pipeline.store.records import Observation
from pipeline.store.views.layout import VIEWS
from pipeline.store.views.yaml_syntax import YamlSyntax
from tests.world import World

STAGING = ".insight-forge/staging/observations.yaml"
HEURISTICS = ".insight-forge/logic/heuristics.md"
PNPM = "Always use pnpm, never npm."


@pytest.fixture
def known(world):
    world.learn("always use pnpm, never npm")
    assert world.lesson("pnpm").promoted_to == "H01"
    return world


def retype(world, name, old, new):
    assert old in world.read(name)
    world.write(name, world.read(name).replace(old, new))


def test_the_layout_and_schemas(known):
    names = {path.relative_to(known.forge).as_posix() for path in known.forge.rglob("*")}
    assert names >= {view.name for view in VIEWS} | {"INSIGHTS.md", ".last_run", "evidence/bundles/H01.yaml"}
    (staged,) = yaml.safe_load(known.read(STAGING))["observations"]
    assert (staged["id"], staged["content"], staged["promoted"], staged["promoted_to"]) == ("O01", PNPM, True, "H01")
    assert len(yaml.safe_load(known.read(".insight-forge/evidence/bundles/H01.yaml"))["evidence"]) == 2
    assert len(yaml.safe_load(known.read(".insight-forge/trace/session_index.yaml"))["sessions"]) == 2
    assert f"- **Rule**: {PNPM}\n" in known.read(HEURISTICS)


def test_git_ignores_the_folder_without_our_touching_the_projects_file(known):
    known.git("init")
    assert known.git("status", "--porcelain").stdout == b""


@pytest.mark.parametrize("name", [STAGING, HEURISTICS])
@pytest.mark.parametrize(
    "saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"), lambda t: t.rstrip().encode()]
)
def test_a_hand_edit_wins_over_later_runs(known, name, saved):
    known.write(name, saved(known.read(name).replace(PNPM, "Installe avec pnpm, à l'identique.")))
    known.learn("always use pnpm, never npm")
    assert known.lesson("pnpm").rule == known.state.entries["H01"].rule == "Installe avec pnpm, à l'identique."
    assert "à l'identique" in known.read(STAGING) and "à l'identique" in known.read(HEURISTICS)
    assert "+- Installe avec pnpm" in known.plan("P01").diff()


def test_comments_and_unknown_fields_survive(known):
    retype(known, STAGING, "    stale: false\n", "    stale: false  # why\n    owner:\n      - ops\n    # a remark\n")
    retype(known, STAGING, f'"{PNPM}"', ">\n      Use pnpm\n      everywhere.")
    retype(known, HEURISTICS, "- **Status**", "- **Owner**: ops\n\nA paragraph of mine.\n\n- **Status**")
    known.learn("never push to main, always open a pull request")
    assert known.lesson("pnpm").rule == "Use pnpm everywhere."
    edit(known.base, "H01", rule="Use pnpm.", status="weakened")
    publish(known.base)
    assert "stale: false  # why\n    owner:\n      - ops\n    # a remark\n" in known.read(STAGING)
    assert [o["content"][:9] for o in yaml.safe_load(known.read(STAGING))["observations"]] == ["Use pnpm.", "Never pus"]
    assert "- **Owner**: ops\n\nA paragraph of mine.\n\n- **Status**: weakened" in known.read(HEURISTICS)


def test_a_file_reformatted_by_a_yaml_tool_changes_nothing(known):
    before = known.lesson("pnpm")
    known.write(STAGING, yaml.safe_dump(yaml.safe_load(known.read(STAGING))))
    known.reopen()
    assert known.lesson("pnpm") == before
    known.learn("never push to main, always open a pull request")
    assert len(yaml.safe_load(known.read(STAGING))["observations"]) == 2


def test_saving_an_old_buffer_does_not_take_back_newer_verdicts(known):
    buffer = known.read(STAGING)
    known.learn("never push to main, always open a pull request")
    accept_lesson(known.base, "O01")
    publish(known.base)
    known.write(STAGING, buffer.replace(PNPM, "Use pnpm."))
    known.reopen()
    assert (known.lesson("pnpm").rule, known.lesson("pnpm").verdict) == ("Use pnpm.", "accepted")
    assert known.lesson("push").alive and "push" in known.read(STAGING)


def test_a_hand_written_entry_is_reviewed_and_survives_a_rebuild(known):
    known.write(HEURISTICS, known.read(HEURISTICS) + "\n## H02: Dates\n- **Rule**: Store dates\n  in UTC.\n")
    known.run(rebuild=True)
    assert known.lesson("Store dates in UTC.") in known.queue()


def test_deleting_a_record_rejects_it_but_deleting_a_file_does_not(known):
    (known.root / HEURISTICS).unlink()
    known.run()
    assert PNPM in known.read(HEURISTICS)
    known.write(HEURISTICS, known.read(HEURISTICS).partition("## H01")[0])
    known.learn("always use pnpm, never npm")
    assert known.lesson("pnpm").verdict == "rejected" and PNPM not in known.read(HEURISTICS)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        (STAGING, "stale: false", "stale: perhaps", "`stale`"),
        (STAGING, "stale: false", "stale: a: b", "not valid YAML"),
        (STAGING, "    stale: false", "\tstale: false", "not valid YAML"),
        (STAGING, "stale: false", "content: again", "appears twice"),
        (STAGING, "stale: false", "stale: " + "[" * 50_000, "nest"),
        (HEURISTICS, "- **Status**: supported", "- **Status**: splendid", "`Status`"),
        (HEURISTICS, "- **Status**: supported", "<<<<<<< HEAD", "git conflict marker"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_file_is_named_left_alone_and_costs_no_verdict(known, name, old, new, cause):
    good = known.read(name)
    line = good[: good.index(old)].count("\n") + 1
    retype(known, name, old, new)
    broken = known.read(name)
    reject(known.reopen(), ["O01"])
    publish(known.base)
    (problem,) = known.base.problems
    assert f"{name.partition('/')[2]}:{line}: " in problem and cause in problem
    assert known.read(name) == broken
    known.write(name, good)
    known.run()
    assert known.base.problems == [] and known.lesson("pnpm").verdict == "rejected"


@pytest.mark.parametrize("with_journal", [True, False])
def test_entries_that_arrive_by_clone_are_unreviewed(known, tmp_path, monkeypatch, with_journal):
    accept_lesson(known.base, "O01")
    publish(known.base)
    shutil.copytree(known.root, tmp_path / "clone")
    if not with_journal:
        (tmp_path / "clone/.insight-forge/trace/journal.jsonl").unlink()
        (tmp_path / "clone/.insight-forge/evidence/ledger.jsonl").unlink()
    monkeypatch.setenv("INSIGHT_FORGE_HOME", str(tmp_path / "someone-else"))
    clone = World(tmp_path / "clone")
    clone.run()
    assert [o.rule for o in clone.queue()] == [PNPM] and list(clone.state.entries) == ["H01"]


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.text(), max_size=3))
def test_any_text_survives_yaml(texts):
    records = [Observation(id=f"O{i}", rule=text) for i, text in enumerate(texts)]
    written = YamlSyntax().render(VIEWS[0], records).decode()
    assert [o["content"] for o in yaml.safe_load(written)["observations"]] == texts
    assert [block.fields["content"].value for block in YamlSyntax().parse(VIEWS[0], written)] == texts


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("## H02", "```\n## H02", "never closed"),
        ("## H02", "### H02", "heading missing"),
        ("## H02", "## H999999999", "needs an id"),
    ],
)
def test_a_slip_in_markdown_rejects_and_rewords_nothing(world, old, new, cause):
    world.learn("always use pnpm, never npm", "never push to main, always open a pull request")
    before = world.state
    world.write(
        ".insight-forge/logic/heuristics.md", world.read(".insight-forge/logic/heuristics.md").replace(old, new)
    )
    assert cause in world.reopen().problems[0] and world.state == before


def test_deleting_records_is_reported_and_can_be_undone(world):
    world.learn("always use pnpm, never npm", "never push to main, always open a pull request")
    text = world.read(".insight-forge/logic/heuristics.md")
    world.write(".insight-forge/logic/heuristics.md", text[: text.index("## H02")])
    assert "Rejected O02 by a hand edit" in world.cli("queue").stderr
    world.cli("undo")
    assert world.reopen().state.observations["O02"].alive
    assert "## H02" in world.read(".insight-forge/logic/heuristics.md")


@pytest.mark.parametrize("wrap", ["\n", "\n  ", " \n\t"])
@pytest.mark.parametrize("below", ["", "<!-- ask ops -->\n", "- a bullet of mine\n", "\nA paragraph.\n"])
def test_a_wrapped_rule_is_read_whole_and_no_further(known, wrap, below):
    retype(known, HEURISTICS, f"**Rule**: {PNPM}\n", f"**Rule**:{wrap}Install with pnpm{wrap}9 or later.\n{below}")
    known.reopen()
    assert known.lesson("pnpm").rule == "Install with pnpm 9 or later."
