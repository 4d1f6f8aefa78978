import pytest

from pipeline.errors import ForgeError
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.apply import undo
from pipeline.stages.review.resolve import resolve
from pipeline.stages.review.verdicts import accept_lesson

FILE = "## Tools\n\n- Use yarn.\n- Prices are cents.\n"


@pytest.fixture
def clash(world):
    world.write("CLAUDE.md", FILE)
    world.learn("always use pnpm, never yarn")
    return world


def settle(world, *how):
    for proposal_id in resolve(world.base, "X01", *how).proposals:
        world.apply(proposal_id)
    world.run()
    assert open_conflicts(world.state) == []
    return world.read("CLAUDE.md")


def test_a_conflict_holds_back_promotion_and_leaves_an_unresolved_decision(clash):
    (conflict,) = open_conflicts(clash.state)
    node = clash.state.nodes[conflict.node]
    assert (conflict.old.file, conflict.old.line, node.type, node.status) == ("CLAUDE.md", 3, "decision", "unresolved")
    assert not clash.lesson("pnpm").promoted and pending_proposals(clash.state) == []
    with pytest.raises(ForgeError, match="X01"):
        accept_lesson(clash.base, "O01")


def test_take_new_rewrites_the_line(clash):
    assert settle(clash, "take-new") == FILE.replace("Use yarn.", "Always use pnpm, never yarn.")
    undo(clash.base)
    undo(clash.base)
    assert clash.read("CLAUDE.md") == FILE and len(open_conflicts(clash.state)) == 1


def test_a_conflict_is_listed_in_its_lessons_present_wording(clash):
    clash.cli("edit", "O01", "--rule", "Install with pnpm, never yarn.")
    assert "new: Install with pnpm" in clash.cli("conflicts").stdout
    assert "new: Install with pnpm" in clash.cli("show", "X01").stdout


def test_keep_old_rejects_the_new(clash):
    assert settle(clash, "keep-old") == FILE
    assert clash.lesson("pnpm").verdict == "rejected"


def test_scope_both(clash):
    text = settle(clash, "scope-both", "Use yarn in docs/.", "Use pnpm in web/.")
    assert "- Use yarn in docs/.\n" in text and "- Use pnpm in web/.\n" in text and "Use yarn.\n" not in text


def test_dismiss_lets_the_lesson_go_on(clash):
    assert settle(clash, "dismiss") == FILE
    assert clash.lesson("pnpm").promoted


def test_a_conflict_ends_when_the_person_deletes_the_line(clash):
    clash.write("CLAUDE.md", "- Prices are cents.\n")
    clash.run()
    assert open_conflicts(clash.state) == [] and clash.lesson("pnpm").promoted


def test_a_later_statement_against_an_applied_rule(world):
    world.learn("always use yarn, never pnpm")
    world.adopt("use yarn")
    world.run()
    world.learn("always use pnpm, never yarn")
    assert len(open_conflicts(world.state)) == 1
    assert "use yarn" not in settle(world, "take-new") and "use pnpm" in world.read("CLAUDE.md")


def test_scripted_turns_open_no_conflict(world):
    world.write("CLAUDE.md", FILE)
    for _ in range(2):
        world.claude().row("user", "always use pnpm, never yarn", entrypoint="sdk-cli")
    world.run()
    assert open_conflicts(world.state) == [] and world.state.entries == {}
