"""Rules that look alike, from what was said to what is proposed."""

import json
from datetime import timedelta

import pytest

from pipeline import clock
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.stages.mining.wording import as_rule
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.resolve import resolve
from pipeline.stages.review.verdicts import reject

TWINS = [
    ("Always use Java 17.", "Always use Java 21."),
    ("Never push to main.", "Never push to release."),
    ("Never edit files in vendor/.", "Never edit files in dist/."),
    ("Always run mypy before committing.", "Always run pyright before committing."),
    ("Always run the formatter before merging.", "Always run the formatter after merging."),
    ("Always update the changelog before tagging.", "Always update the changelog before merging."),
    ("Never use `git clean -x`.", "Never use `git clean -X`."),
    ("Never mock the network.", "Never mock the network in integration tests."),
    ("Always write commit messages in German.", "Always write commit messages in English."),
    ("Don't use lodash in tests.", "Don't use moment in tests."),
]


def quotes(world):
    return {o.rule: {cited.quote for cited in o.evidence} for o in world.state.observations.values()}


@pytest.mark.parametrize(("first", "second"), TWINS)
@pytest.mark.parametrize("verdict", ["none", "reject", "adopt"])
def test_each_twin_keeps_its_own_quotes_and_verdict(world, first, second, verdict):
    world.learn(first)
    if verdict == "reject":
        reject(world.base, ["O01"])
    elif verdict == "adopt":
        world.adopt(first)
    world.learn(second)
    assert quotes(world) == {first: {first}, second: {second}}
    twin = world.lesson(second)
    assert twin in world.queue() and twin.related == ("O01",)
    assert verdict != "reject" or not twin.promoted


def test_two_rules_about_branches_are_not_one_habit(world):
    world.learn("Never push to main.", "Always create a branch named after the ticket number.")
    assert len(world.queue()) == 2


def test_requests_that_recur_with_another_value_are_two_lessons(world):
    for day, task in enumerate(("cart", "login", "search"), start=1):
        for kind in ("graphql", "protobuf"):
            world.claude(days_ago=day).user(f"fix the {task}, then regenerate the {kind} client stubs")
    world.run()
    assert sorted(len(lesson.evidence) for lesson in world.queue()) == [3, 3]


def test_a_lesson_names_the_rejected_one_that_it_resembles(world):
    world.learn("Never add docstrings to private helpers.")
    reject(world.base, ["O01"])
    world.learn("Always leave private helpers undocumented, with no docstrings.")
    assert pending_proposals(world.state) == []
    assert "O01 “Never add docstrings to private helpers.” (rejected)" in world.cli("show", "O02").stdout


def settled(world):
    (conflict,) = open_conflicts(world.state)
    for proposal_id in resolve(world.base, conflict.id, "take-new").proposals:
        world.apply(proposal_id)
    return world.read("CLAUDE.md")


def test_the_winner_of_a_conflict_stays_out_of_a_list_of_bans(world):
    world.write("CLAUDE.md", "# Shop\n\n## Never\n\n- Squash commits.\n- Log tokens.\n")
    world.learn("Always squash commits.")
    text = settled(world)
    assert "## Never\n\n- Log tokens.\n" in text and "Always squash commits." in text
    assert "- Log tokens.\n- Always" not in text


def test_settling_a_conflict_keeps_the_rest_of_the_item(world):
    world.write("CLAUDE.md", "# Shop\n\n- Use Java 17. Pin every plugin.\n")
    world.learn("Always use Java 21.")
    text = settled(world)
    assert "Pin every plugin." in text and "Java 21" in text and "17" not in text


def test_a_replaced_rule_is_a_conflict_and_is_not_stressed(world):
    world.write("CLAUDE.md", "- Always use npm.\n")
    world.git("init")
    world.claude(days_ago=-400).user("add zod").ran("pnpm add zod").user("always use pnpm, never npm")
    world.run()
    assert [finding["kind"] for finding in world.json("audit")] == ["conflict"]


def test_a_lost_line_is_proposed_again_only_once_it_is_said_again(world, monkeypatch):
    world.learn("Never squash commits.")
    world.adopt("squash")
    world.write("CLAUDE.md", "# Shop\n")
    world.run()
    assert pending_proposals(world.state) == []
    later = clock.now() + timedelta(days=10)
    monkeypatch.setattr(clock, "now", lambda: later)
    world.learn("Never squash commits.")
    (again,) = pending_proposals(world.state)
    reject(world.base, [again.id])
    world.learn("Never squash commits.")
    assert pending_proposals(world.state) == []


def test_an_import_is_not_queued_if_the_file_says_it(world):
    world.write("CLAUDE.md", "## Never\n\n- Log tokens.\n")
    rules = ["Do not log tokens.", "Do not log emails."]
    world.write("team.json", json.dumps([{"id": str(at), "action": rule} for at, rule in enumerate(rules)]))
    world.cli("instincts", "import", "team.json")
    assert [lesson["rule"] for lesson in world.json("queue")] == rules[1:]


@pytest.mark.parametrize(
    "said",
    ["Don't touch the bloody config", "stop rewriting my tests!", "Hold on why are you pushing", "never guess!!!"],
)
def test_an_outburst_stays_a_quote(said):
    assert as_rule(said) == (said, True)
