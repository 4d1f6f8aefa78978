import pytest
import yaml
from msgspec.structs import replace

from pipeline.extras.forget.sessions import forget, matching_sessions
from pipeline.extras.instincts.evolution import find_drafts, propose_drafts
from pipeline.extras.instincts.library import Library
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.editing import edit
from pipeline.stages.review.verdicts import accept_lesson, reject

RULES = ("Always run the tests before committing", "Never mock the database in tests")
THIRD = "Always check test coverage with pytest"
SKILL = ".claude/skills/testing-practices/SKILL.md"


def evolve(world, *kinds):
    drafts = find_drafts(world.base, Library(world.base), kinds or ("skill", "command", "agent"))
    return {proposal.target: proposal for proposal in propose_drafts(world.base, drafts)}


def release(world, sessions):
    for number in range(sessions):
        script = world.claude().user("ship it").ran("ls").ran("npm run lint").ran("git status")
        script.ran("make test", "failed", 1).ran(f"make test && git commit -m 'release {number}'").agent("Done.")
    world.run()


def test_related_instincts_become_a_skill_for_each_agent_once_accepted(world):
    world.codex().user("add a page").agent("Done.")
    world.learn(*RULES, "Never push to main")
    made = evolve(world)
    assert list(made) == [SKILL, ".agents/skills/testing-practices/SKILL.md"]
    assert evolve(world) == made
    assert not (world.root / ".claude").exists()
    world.apply(made[SKILL].id)
    _, head, body = world.read(SKILL).split("---\n")
    assert yaml.safe_load(head)["name"] == "testing-practices"
    assert sorted(line for line in body.splitlines() if line.startswith("- ")) == [f"- {rule}." for rule in RULES]


def test_a_later_instinct_is_added_and_hand_edits_stay(world):
    world.learn(*RULES)
    world.apply(evolve(world)[SKILL].id)
    edited = world.read(SKILL).replace("Never mock", "Do not mock")
    world.write(SKILL, edited)
    assert evolve(world) == {}
    world.learn(THIRD)
    world.apply(evolve(world)[SKILL].id)
    assert world.read(SKILL) == f"{edited}- {THIRD}.\n"


def test_three_sure_instincts_also_give_a_reviewing_agent(world):
    world.learn(*RULES, THIRD)
    assert evolve(world, "agent") == {}
    for words in ("committing", "mock", "coverage"):
        accept_lesson(world.base, world.lesson(words).id)
    assert "tools: Read, Grep, Glob" in evolve(world, "agent")[".claude/agents/testing-reviewer.md"].text


def test_a_workflow_of_three_sessions_becomes_a_command(world):
    release(world, 2)
    assert evolve(world) == {}
    release(world, 3)
    text = evolve(world)[".claude/commands/lint-test-commit.md"].text
    assert text.endswith("1. `npm run lint`\n2. `make test`\n3. `git commit -m …`\n")


def test_a_task_that_fills_every_session_leaves_no_argument_in_a_command(world):
    steps = ["CASE=cart pytest -q tests/test_cart.py", "ruff check .", "git push origin fix-cart", "gh pr checks 412"]
    for _ in range(4):
        world.claude().user("go on with the cart").ran(" && ".join(steps) + " --repo=shop/web").agent("Done.")
    world.run()
    (draft,) = evolve(world, "command").values()
    assert draft.text.endswith(
        "1. `CASE=… pytest -q …`\n2. `ruff check .`\n3. `git push …`\n4. `gh pr checks … --repo=…`\n"
    )


def test_a_request_that_merely_recurs_stays_out_until_accepted(world):
    world.learn(*RULES)
    with world.base.change("run") as change:
        change.put(replace(world.lesson("mock"), form="repeated", promoted_to=None))
    assert evolve(world) == {}
    accept_lesson(world.base, world.lesson("mock").id)
    assert "mock" in evolve(world)[SKILL].text


def test_a_rejected_draft_does_not_return(world):
    world.learn(*RULES)
    release(world, 3)
    reject(world.base, [proposal.id for proposal in evolve(world).values()])
    release(world, 1)
    assert evolve(world) == {}


def test_a_draft_is_withdrawn_with_a_rejected_lesson(world):
    world.learn(*RULES, THIRD)
    first = evolve(world)[SKILL]
    reject(world.base, [world.lesson("mock").id])
    assert first not in pending_proposals(world.state)
    assert "mock" not in evolve(world)[SKILL].text


def test_forget_erases_drafts(world):
    world.learn(*RULES)
    release(world, 3)
    assert len(evolve(world)) == 2
    forget(world.base, matching_sessions(world.base, None))
    assert b"mock the database" not in world.stored_bytes()
    assert b"npm run lint" not in world.stored_bytes()


@pytest.mark.parametrize("rule", ["Test with !`touch x` first", "Test with !@notes and ```! x ```"])
def test_a_rule_cannot_run_a_command_when_the_skill_loads(world, rule):
    world.learn(*RULES)
    edit(world.base, world.lesson("mock").id, rule=rule)
    text = evolve(world)[SKILL].text
    assert "Test with" in text
    assert "!`" not in text and "```!" not in text


def test_dry_run_proposes_nothing(world):
    world.learn(*RULES)
    assert [(d["target"], d["proposal"]) for d in world.json("instincts", "evolve", "--dry-run")] == [(SKILL, None)]
    assert "+name: testing-practices" in world.cli("instincts", "evolve").stdout
