"""What is journalled, what is cached, and how the readable files follow."""

import shutil

import pytest
import yaml
from msgspec import structs

from pipeline.stages.propose.patches import publish
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.verdicts import snooze
from pipeline.store import replay
from pipeline.store.records import Observation, derive
from pipeline.store.views import yaml_syntax

PUSH = "never push to main, always open a pull request"
TREE = ".insight-forge/trace/exploration_tree.yaml"


def sessions(world, count):
    for number in range(count):
        world.claude().user(f"fix page {number} of the catalogue").agent("Done.").user(PUSH).agent("Understood.")
    world.run()


def test_the_tree_is_not_journalled_and_returns_with_its_ids(world):
    sessions(world, 3)
    world.claude(days_ago=9).user("paint the shed")  # read last, though it is the oldest
    world.run()
    nodes, journal, tree = world.state.nodes, world.base.journal.path.read_bytes(), world.read(TREE)
    assert b'"record":"node"' not in journal
    shutil.rmtree(world.forge / ".cache")
    assert world.reopen().state.nodes == nodes and nodes["N07"].title == "paint the shed"
    assert (world.base.journal.path.read_bytes(), world.read(TREE)) == (journal, tree)


def test_one_more_quote_costs_the_journal_that_quote(world):
    sessions(world, 40)
    size = world.base.journal.path.stat().st_size
    sessions(world, 1)
    snooze(world.base, [world.lesson("push").id])
    assert len(world.lesson("push").evidence) == 41 and world.base.journal.path.stat().st_size - size < 4000


def test_the_cache_does_not_grow_with_the_number_of_runs(world, monkeypatch):
    monkeypatch.setattr(replay, "_SNAPSHOT_AFTER_RECORDS", 100)
    for _ in range(12):
        sessions(world, 1)
        assert len(list((world.forge / ".cache").glob("nodes-*"))) < 5
    assert world.state == world.reopen().state


@pytest.mark.parametrize("lose_cache", [False, True])
def test_an_old_buffer_of_the_tree_pins_only_what_was_edited(world, lose_cache):
    session = world.claude().user("add a basket page")
    world.run()
    buffer = world.read(TREE)
    session.ran("make test", "ok").agent("Done.")
    world.run()
    status = world.state.nodes["N01"].status
    assert f'"{status}"' not in buffer
    if lose_cache:
        shutil.rmtree(world.forge / ".cache")
    world.write(TREE, buffer.replace('title: "add a basket page"', "title: The basket"))
    node = world.reopen().state.nodes["N01"]
    assert (node.title, node.pinned, node.status) == ("The basket", ("title",), status)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_comment_does_not_have_the_whole_file_parsed(world, monkeypatch, end):
    sessions(world, 20)
    parsed, compose = [], yaml_syntax.compose
    monkeypatch.setattr(yaml_syntax, "compose", lambda text: parsed.append(text) or compose(text))
    commented = world.read(TREE).replace('  - id: "N09"', '  # mine\n  - id: "N09"')
    world.write(TREE, commented.replace("\n", end).rstrip())
    for days in range(1, 15):
        snooze(world.base, [world.lesson("push").id], days)
    sessions(world, 1)
    assert parsed and max(text.count("- id:") for text in parsed) == 1
    assert world.read(TREE).replace("\r", "").partition("\n")[2].startswith(commented.partition("\n")[2])
    assert '"N42"' in world.read(TREE) and not any(n.hidden or n.pinned for n in world.state.nodes.values())


def test_many_changed_records_are_found_in_one_pass(world):
    sessions(world, 12)
    world.write(TREE, world.read(TREE) + "# mine\n")
    with world.base.change("run") as change:
        for node in list(change.state.nodes.values())[::2]:
            change.put(structs.replace(node, title="Retitled"))
    publish(world.base)
    assert [node["title"] for node in yaml.safe_load(world.read(TREE))["tree"]] == ["Retitled", PUSH] * 12


def test_a_patch_follows_its_target_and_returns_when_deleted(world):
    world.write("CLAUDE.md", "## Git\n\n- Tag each release.\n")
    world.learn(PUSH)
    (proposal,), (patch,) = pending_proposals(world.state), (world.forge / "proposals").glob("*.patch")
    world.write("CLAUDE.md", "## Git\n\n- Sign each commit and tag.\n")
    publish(world.base)
    assert "Sign each" in patch.read_text()
    patch.unlink()
    publish(world.base)
    assert patch.read_text() == world.plan(proposal.id).diff()


def test_lessons_that_only_become_stale_cost_the_journal_their_ids(world):
    with world.base.change("fill") as change:
        for number in range(200):
            change.put(Observation(id=change.new_id("O"), rule=f"Keep oven {number} clean."))
    before = world.base.journal.path.stat().st_size
    with world.base.change("run") as change:
        for lesson in list(change.state.observations.values()):
            change.put(derive(lesson, stale=True))
    assert world.base.journal.path.stat().st_size - before < 2000
    shutil.rmtree(world.base.path(".cache"), ignore_errors=True)
    assert [lesson.stale for lesson in world.reopen().state.observations.values()] == [True] * 200
