"""A line is offered as finished only if it passes every test. Anything else is a lead, below the finished rules."""

import pytest

from pipeline.stages.mining.clauses import split
from pipeline.stages.mining.readiness import is_ready
from pipeline.stages.mining.rulebook import Rulebook


@pytest.mark.parametrize(
    "line",
    [
        "Never edit a merged migration.",
        "Use tabs.",
        "Before a release, run `make smoke`.",
        "Commit messages must name the ticket.",
        "Don't deploy unless I say so.",
        "Always run mypy and pyright.",
        "Ne modifie jamais les migrations.",
        "今後はテストを先に書いて。",
    ],
)
def test_a_whole_rule_is_ready(tmp_path, line):
    assert is_ready(line, Rulebook.load(tmp_path))


@pytest.mark.parametrize(
    "line",
    [
        "Do not worry at all.",
        "Never touching the gateway.",
        "Always reveiw the migration.",
        "Always chek the lock file.",
        "Run the linter als o.",
        "Always use TaskLIsts.",
        "Always run the the linter.",
        "All tests pass.",
        "Lint is failing.",
        "We don't have tests for the importer.",
        "Don't run the tests, CI is down.",
        "Você sempre faz commit sem perguntar.",
        "We didn't add a migration.",
        "Don't delete the folder.",
        "Add a screenshot for it.",
        "Never deploy today.",
        "Keep the cache, I think we will want more.",
        "Never merge (unless green.",
        "The build was slow.",
        "We moved the docs.",
        "Always commit with --no-verify.",
        "キャッシュが必ず消えている。",
        "必ず見出しを直して。",
        "説明を日本語で書いて。",
        "この関数は英語で書いて。",
        "반드시 버튼을 고쳐줘.",
        "Réponds en anglais sur le ticket.",
        "My laptop runs on battery, always.",
        "Use ssh to the staging box.",
    ],
)
def test_anything_less_is_not(tmp_path, line):
    assert not is_ready(line, Rulebook.load(tmp_path))


def test_a_lead_is_a_quote_below_every_ready_rule_and_never_crystallizes(world):
    for day in range(1, 5):
        world.claude(days_ago=day).user("always sqaush the commits before merging")
    world.claude().user("use uv, not pip")
    world.run()
    rule, lead = world.queue()
    assert (rule.rule, rule.needs_edit) == ("Use uv, not pip.", False)
    assert (lead.rule, lead.needs_edit, lead.promoted) == ("always sqaush the commits before merging", True, False)
    assert lead.score > rule.score


@pytest.mark.parametrize("said", ["always wrap lines at 100 columns", "always add an index on foreign key columns"])
def test_an_absolute_that_is_restated_is_queued_however_unlike_a_rule_its_words_are(world, said):
    world.learn(said)
    assert [{cited.quote for cited in lesson.evidence} for lesson in world.queue()] == [{said}]


@pytest.mark.parametrize(
    ("line", "sentences"),
    [
        ("for logos, icons etc. never use png", 1),
        ("lint all files, incl. tests, first", 1),
        ("Fix the logos, icons etc. Never use png.", 2),
    ],
)
def test_an_abbreviation_ends_a_sentence_only_before_a_capital(line, sentences):
    assert len(split(line)) == sentences


def test_a_request_in_another_language_is_ready_once_it_is_made_again(world):
    world.learn("説明を日本語で書いて")
    assert [lesson.needs_edit for lesson in world.queue()] == [False]


@pytest.mark.parametrize(
    "said",
    [
        "Never run the browser tests. That only holds until the runner is repaired.",
        "Never run the browser tests. Wait, no, forget I said that.",
        "The old wiki page claims the following. Never run the browser tests.",
    ],
)
def test_a_rule_that_the_next_or_last_sentence_limits_is_a_lead(world, said):
    world.claude().user(said)
    world.run()
    assert [(lesson.rule, lesson.needs_edit) for lesson in world.queue()] == [("Never run the browser tests.", True)]


@pytest.mark.parametrize("beside", ["They take an hour.", "The export only fails on Windows, look into why."])
def test_a_reason_or_another_task_leaves_a_rule_ready(world, beside):
    world.claude().user(f"Never run the browser tests. {beside}")
    world.run()
    assert [(lesson.rule, lesson.needs_edit) for lesson in world.queue()] == [("Never run the browser tests.", False)]
