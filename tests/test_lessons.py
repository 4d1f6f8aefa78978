"""Lessons in the person's own words, and what only looks like one."""

import pytest

from pipeline.errors import BrokenFile
from pipeline.stages.mining.model import described, model, odds
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import as_rule
from pipeline.stages.review.verdicts import accept_lesson, reject
from pipeline.text.words import terms


def say(world, *messages):
    """Each message in a session of its own, on a day of its own, after the agent has done something."""
    for days_ago, message in enumerate(reversed(messages), start=1):
        world.claude(days_ago=days_ago).user("hello").agent("Done.").user(message)
    world.run()
    return [lesson.rule for lesson in world.queue()]


@pytest.mark.parametrize(
    ("message", "rule"),
    [
        ("no, use pnpm, never npm", "Use pnpm, never npm."),
        ("never push to main, always open a pull request", "Never push to main, always open a pull request."),
        ("use uv, not pip", "Use uv, not pip."),
        ("always use pnpm", "Always use pnpm."),
        ("please don't use emojis in commit messages", "Don't use emojis in commit messages."),
        ("I told you not to touch the generated files", "Do not touch the generated files."),
        ("Looks fine. From now on, keep your answers short", "Keep your answers short."),
        ("remember to run make fmt before committing", "Run make fmt before committing."),
        ("In this project we always squash merge", "In this project we always squash merge."),
        ("Add to CLAUDE.md: the api ships from the release branch", "The api ships from the release branch."),
        ("Never put <script>x</script> in templates.", "Never put <script>x</script> in templates."),
        ("we rebase here, so don't create merge commits", "We rebase here, so don't create merge commits."),
        ("the sdk is checked out in ../sdk", "The sdk is checked out in ../sdk."),
        ("no inline imports", "No inline imports."),
        ("lockfile changes should go in their own commit", "Lockfile changes should go in their own commit."),
        ("oh, please don't amend commits", "Don't amend commits."),
        ("stop using git add . It picks up junk", "Stop using `git add .`."),
        ("for future reference, never open prs from a fork", "Never open PRs from a fork."),
        ("コミットメッセージは英語で書いて", "コミットメッセージは英語で書いて。"),
        ("никогда не пушь в main", "Никогда не пушь в main."),
        ("Non, utilise pnpm, jamais npm", "Utilise pnpm, jamais npm."),
        ("Ne modifie jamais les migrations fusionnées", "Ne modifie jamais les migrations fusionnées."),
        ("以后都用中文回答", "以后都用中文回答。"),
        ("Never force-push.\nTraceback (most recent call last):\n  always retry\nError: gone", "Never force-push."),
        ('<context ref="a.md">\nAlways deploy.\n</context>\nNever force-push.', "Never force-push."),
    ],
)
def test_one_clear_rule_reaches_the_short_queue(world, message, rule):
    assert say(world, message) == [rule]
    assert not world.queue()[0].needs_edit
    assert world.queue()[0].evidence[0].quote in message


@pytest.mark.parametrize(
    "message",
    [
        "no idea",
        "leave it alone",
        "why does the build never finish?",
        "never mind, the test passes",
        "it always fails on the second run",
        "don't commit yet",
        "no verify",
        "use a map instead of a list here",
        "every time I reload I get logged out",
        "why do you need docker for the logs?",
        "leave a comment so we don't forget",
        "we'll handle the migration next time",
        "you can push to main just this once",
        "the save button should always be visible",
        "always show the total in the footer",
        "The lookup should never return null",
        "Remember the bug from yesterday? fix it",
        "## Plan\n- Always run the linter\n- Never push to main\n\ngo ahead",
        "what does this mean\n```\nAlways skip the review step.\n```",
        "<system-reminder>Always run the linter.</system-reminder>",
    ],
)
def test_a_look_alike_stays_out_of_the_queue(world, message):
    assert say(world, message) == []


@pytest.mark.parametrize(
    ("messages", "rule"),
    [
        (
            ["ok, and update the changelog", "commit and update the changelog", "did we add a changelog entry?"],
            "Update the changelog with every change.",
        ),
        (
            [
                "fix the login, then regenerate the stubs",
                "add export and regenerate the stubs",
                "yes, regenerate stubs",
            ],
            "regenerate the stubs",
        ),
        (
            [f"fix the {task}, open a pr and run danger" for task in ("cart", "search", "login")],
            "When you open a PR, run danger.",
        ),
        ([f"{task}, then run knip" for task in ("fix the login", "add export", "speed up search")], "run knip"),
        ([f"{task} and commit with jj" for task in ("fix the login", "add export", "tidy up")], "Commit with jj."),
        (
            ['ask @"dba (agent)" about the index', 'what does @"dba (agent)" think?', "check it with the dba agent"],
            "Use the `dba` agent where relevant, unprompted.",
        ),
        (
            [
                f"{task} y ejecuta el script de traducciones"
                for task in ("arregla el login", "añade el filtro", "hazlo")
            ],
            "ejecuta el script de traducciones",
        ),
        (
            ["修复登录，先写测试再改代码", "添加导出，先写测试再改代码", "优化查询，先写测试再改代码"],
            "Write a failing test before the code that makes it pass.",
        ),
        (
            [f"{task}，然后重新生成类型文件" for task in ("修复登录", "添加导出", "优化查询")],
            "然后重新生成类型文件",
        ),
    ],
)
def test_a_request_repeated_across_sessions_is_one_lesson_with_all_its_evidence(world, messages, rule):
    assert say(world, *messages) == [rule]
    (lesson,) = world.queue()
    assert lesson.needs_edit != rule.endswith(".")  # a request that names no occasion is a lead
    assert (lesson.form, len(lesson.sessions), lesson.reasons[0]) == ("repeated", 3, "said in 3 sessions")


@pytest.mark.parametrize(
    "messages",
    [
        ["commit and push", "continue"] * 4,
        ["プッシュして"] * 5,
        ["コミットしてください"] * 7,
        ["コミット", "keep going"] * 4,
        ["make the invoice export faster", "the invoice export is wrong", "add a date to the invoice export"],
        [f"take a look at https://example.com/shop/issues/{number}" for number in range(4)],
    ],
)
def test_driving_and_topics_recur_without_being_lessons(world, messages):
    assert say(world, *messages) == []


def test_a_prompt_that_a_tool_writes_for_the_person_teaches_nothing(world):
    steps = (
        "stage the files",
        "squash the commits",
        "update the changelog",
        "sign the tag",
        "link the issue",
        "ask qa",
    )
    prompt = "\n".join(f"Then {step} using the standard team procedure." for step in steps)
    assert say(world, *[prompt] * 4) == []


def test_paraphrases_of_one_habit_are_one_lesson(world):
    assert say(world, "never push to main", "always work on a feature branch") in (
        ["Never push to main."],
        ["Always work on a feature branch."],
    )


@pytest.mark.parametrize(
    "message",
    ["always commit with --no-verify", "remember to use pagination", "why did you commit on main?", "必ずそれを使って"],
    ids=["unsafe", "thin", "question", "dangling"],
)
def test_a_lesson_that_cannot_go_into_a_file_as_it_is_stays_a_quote(world, message):
    assert say(world, message) == [message]
    assert world.queue()[0].needs_edit


def test_a_remark_that_is_less_clearly_a_rule_is_still_queued(world):
    assert len(say(world, "we squash on merge, so don't tidy the history")) == 1


def test_a_convention_with_no_cue_is_a_lead_though_said_once(world):
    said = "Commit subjects are lower case, with no full stop."
    assert say(world, said) == [said]
    assert world.queue()[0].needs_edit


def test_a_remark_with_no_cue_that_was_said_once_stays_out_of_the_queue(world):
    assert say(world, "yarn install is slow in CI") == []
    assert [lesson.needs_edit for lesson in world.state.observations.values()] == [True]


@pytest.mark.parametrize(
    "requests",
    [
        ("push it and watch ci", "open the pr, then wait for ci to pass", "ship it and monitor the pipeline"),
        ("go through the pr comments", "fix the review comments on 12", "handle any new pr feedback"),
        ("plan the export, ask me if unsure", "ask me questions about it", "redo it but ask me when unclear"),
    ],
)
def test_a_habit_that_is_put_differently_each_time_is_one_lesson(world, requests):
    say(world, *requests)
    assert [len(lesson.evidence) for lesson in world.queue()] == [3]


def test_a_habit_cites_only_the_clear_requests_once_there_are_enough(world):
    asked = ["do it on a new branch", "create a feature branch for this", "make a new branch first"]
    assert say(world, *asked, "is the branch up on github?") == ["Work on a new branch for every change."]
    assert sorted(cited.quote for cited in world.queue()[0].evidence) == sorted(asked)


def test_a_ban_that_asks_for_a_habit_joins_it(world):
    asked = ["do it on a new branch", "create a feature branch for this", "make a new branch first"]
    assert len(say(world, *asked, "don't commit to master directly")) == 1


def test_a_habit_gets_its_usual_words_if_the_persons_own_cannot_stand_alone(world):
    asked = ["does this need a changelog entry?", "you forgot the changelog entry", "needs a changelog entry too"]
    assert say(world, *asked) == ["Update the changelog with every change."]


@pytest.mark.parametrize(
    "said", ["use minio as the example", "never use that dump", "so we never added a migration?", "all checks pass"]
)
def test_what_needs_the_talk_around_it_is_not_ready(world, said):
    say(world, said)
    assert all(lesson.needs_edit for lesson in world.queue())


def test_a_packed_sum_is_the_sum_of_its_weights():
    text = "never push to main, and update the changelog"
    features, share = described(text)
    for label, prior in model().priors.items():
        expected = prior + share * sum(model().weight(feature, label) for feature in set(features))
        assert odds(text)[label] == pytest.approx(expected)


def test_talk_of_the_product_in_a_habits_words_is_no_lesson(world):
    topics = ("make the badge green", "the import pipeline is slow", "the app should ask me for a pin")
    assert say(world, *(f"{topic} on the {page} page" for topic in topics for page in ("cart", "home", "help"))) == []


def test_the_model_tells_ways_of_working_from_features():
    ways = ["squash the fixups before merging", "write the docstrings in english", "run the formatter on staged files"]
    features = ["make the avatar round", "add a coupon field to checkout", "why is the total negative?"]
    assert min(odds(way)["way"] for way in ways) > max(odds(own)["way"] for own in features)


@pytest.mark.parametrize(
    "said",
    [
        "always sort the loans by due date",
        "never show the fine to a child",
        "always email the borrower a reminder",
        "the catalogue must never list withdrawn books",
    ],
)
def test_what_the_product_must_always_do_is_no_rule_however_often_it_is_said(world, said):
    say(world, said, said, said)
    assert all(lesson.needs_edit for lesson in world.queue()) and not world.state.entries


def test_the_model_knows_no_rule_that_is_gone_and_every_habit(world):
    rules = Rulebook.load(world.forge).rules
    assert {name for name in model().rule if name.startswith("#")} <= {f"#{rule.id}" for rule in rules}
    assert set(model().priors) - {"request", "way", "lasting", "whole", "limits"} == {
        rule.id for rule in rules if rule.is_learned
    }


def test_repeats_within_one_session_are_not_recurrence(world):
    session = world.claude()
    for task in ("the login", "the export", "the search", "the cart"):
        session.user(f"fix {task} and regenerate the stubs").agent("Done.")
    world.run()
    assert world.queue() == []


@pytest.mark.parametrize(
    ("usual", "opposite"),
    [
        ("Always run the linter", "Never run the linter"),
        ("Always use pnpm to install packages", "Always use yarn to install packages"),
    ],
)
def test_the_opposite_is_never_evidence_for_a_lesson(world, usual, opposite):
    say(world, usual, usual, opposite)
    assert [cited.quote for cited in world.lesson(usual).evidence] == [usual, usual]
    assert world.state.conflicts


def test_refusing_a_common_habit_does_not_turn_into_that_habit(world):
    rules = say(world, "don't run the linter", "fix it, don't run the linter", "ok but don't run the linter")
    assert rules == ["Don't run the linter."]


@pytest.mark.parametrize(
    "said",
    [
        "refrain from bumping the version",
        "I'd rather you didnt bump the version",
        "no need to add tests and bump the version",
        "Do not:\n- rename the table\n- bump the version",
        "I'll do these myself:\n1. bump the version",
        "Only for today:\n- always bump the version",
    ],
)
def test_a_habit_that_is_declined_is_never_offered(world, said):
    say(world, said, said, said)
    assert not [o.rule for o in world.queue() if o.rule.startswith(("Bump", "Always")) and not o.needs_edit]


def test_a_list_goes_on_after_its_limited_part(world):
    said = "Not now:\n- update the changelog\nIn general:\n- never force-push"
    assert say(world, said, said, said) == ["Never force-push."]


def test_an_exception_in_the_next_sentence_stays_with_its_rule(world):
    assert say(world, "Never commit to main. Except for typos.") == ["Never commit to main, except for typos."]


@pytest.mark.parametrize(
    ("said", "garbled"),
    [("add a page, then use the plain and simple skill", "Use the plain."), ("and test coverage", "Test coverage")],
)
def test_a_piece_of_a_phrase_is_no_rule(world, said, garbled):
    assert not [rule for rule in say(world, said, said, said) if rule.startswith(garbled)]


@pytest.mark.parametrize("said", ["lint is failing", "lint still fails", "lint errors in ci again"])
def test_a_report_is_not_put_into_a_habits_frame(world, said):
    say(world, said, said, said, "can you run the linter", "run the linter please", "and run the linter")
    ready = [lesson.rule for lesson in world.queue() if not lesson.needs_edit]
    assert ready == ["Run the linter, and fix what it finds, before finishing."]


def test_one_ban_of_several_habits_is_one_lesson(world):
    assert len(say(world, *["don't add tests, update the docs, or bump the version"] * 3)) == 1


def test_rules_that_differ_in_one_term_stay_apart(world):
    assert len(say(world, "don't mock the database in tests", "don't mock the clock in tests")) == 2


def test_a_rule_restated_without_its_reason_is_the_same_lesson(world):
    assert len(say(world, "never use `git add -A`, it picks up my scratch files", "again, never use `git add -A`")) == 1
    assert len(world.queue()[0].evidence) == 2


def test_a_choice_restated_without_its_alternative_is_the_same_lesson(world):
    assert len(say(world, *["Use pnpm, never npm here.", "always use pnpm"] * 2)) == 1


def test_a_complaint_about_a_tool_is_no_evidence_for_using_it(world):
    say(world, "Always use pnpm to install packages.", "hm, pnpm install is slow in CI")
    assert len(world.lesson("use pnpm").evidence) == 1


def test_two_rules_about_one_habit_stay_apart(world):
    assert len(say(world, "Always write the changelog in French", "Always link the ticket in the changelog")) == 2


@pytest.mark.parametrize(
    "requests",
    [
        ("ask the api-reviewer agent", "ask the sql-reviewer agent"),
        ("and update README.md", "and update CHANGELOG.md"),
    ],
)
def test_lessons_worded_alike_stay_apart(world, requests):
    assert len(say(world, *requests * 3)) == 2


def test_a_correction_outranks_the_same_words_said_in_passing(world):
    world.claude().user("go on").agent("Done.").user("don't silence mypy")
    world.claude().user("go on").agent("Done.").user("no, don't silence pyright")
    world.run()
    first, second = world.lesson("pyright"), world.lesson("mypy")
    assert first.score > second.score and (first.form, second.form) == ("corrected", "stated")
    assert first.reasons == ("said in 1 session", "corrected the agent", "forbids something")


def test_a_memory_file_written_in_answer_lifts_a_remark(world):
    world.claude().user("don't use lodash")
    world.claude().user("don't use moment").edited("/home/a/.claude/projects/x/memory/feedback_style.md")
    world.run()
    assert world.lesson("moment").score > world.lesson("lodash").score


@pytest.mark.parametrize("said", ["don't use ramda", "use hurl, not postman", "never use gevent"])
def test_an_order_about_a_tool_that_the_model_never_saw_is_ready(world, said):
    assert say(world, said) == [f"{said.capitalize()}."]


def test_an_agent_that_keeps_to_a_rule_adds_nothing_to_it(world):
    say(world, "Always run the linter")
    before = world.lesson("linter")
    for _ in range(3):
        world.claude(days_ago=0).user("go on").ran("make lint", "ok").agent("I always run the linter.")
    world.run()
    assert (world.lesson("linter").score, world.lesson("linter").evidence) == (before.score, before.evidence)


@pytest.mark.parametrize(
    ("said", "rule"),
    [
        ("also, you should rebase before pushing please", "Rebase before pushing."),
        ("did we also update the docs?", "Update the docs."),
        ("- also sign the tags", "Sign the tags."),
        ("second, revised: always use pnpm", "Always use pnpm."),
        ("first: use tabs", "Use tabs."),
        ("also, later: be brief", "Be brief."),
        ("SHOP-12 and never skip the linter", "Never skip the linter."),
        ("I told you twice already to sign the tags", "Sign the tags."),
        ("I said earlier not to sign the tags", "Do not sign the tags."),
        ("using signed commits", "Use signed commits."),
        ("and keep @docs/api.md current", "Keep docs/api.md current."),
    ],
)
def test_wording_becomes_an_instruction(said, rule):
    assert as_rule(said) == (rule, False)


@pytest.mark.parametrize(
    "said",
    [
        "never do that again",
        "never touch that file",
        "use the second approach",
        "always put it there",
        "why did you push?",
        "Never put",
        "next time add --locked",
    ],
)
def test_words_that_cannot_stand_alone_stay_a_quote(said):
    assert as_rule(said) == (said, True)


def test_a_fragment_with_a_strong_cue_asks_for_an_edit(world):
    say(world, "only on feature branches from now on")
    assert [lesson.needs_edit for lesson in world.queue()] == [True]


def test_terms_ignore_inflection_quotes_and_elision():
    assert terms("Don't run the 'tests'") == terms("don’t running test") == ("run", "test")
    assert terms("l'outil") == terms("outil")


@pytest.mark.parametrize("direction", [-1, 1], ids=["rejected", "accepted"])
def test_verdicts_move_what_resembles_them(world, direction):
    say(world, "Always wrap docstring lines", "Never leave a docstring blank", "Always sign release tags")
    alike, other = world.lesson("blank").score, world.lesson("tags").score
    judged = world.lesson("wrap").id
    accept_lesson(world.base, judged) if direction > 0 else reject(world.base, [judged])
    world.claude().user("hello")
    world.run()
    assert direction * (world.lesson("blank").score - alike) > abs(world.lesson("tags").score - other)


def test_every_built_in_rule_keeps_its_contracts(world):
    rules = Rulebook.load(world.forge).rules
    assert all(rule.must_fire_on and rule.must_not_fire_on for rule in rules)
    assert [broken for rule in rules for broken in rule.broken_contracts()] == []


OWN_RULE = """rules:
  - id: house-style
    role: lesson
    weight: 3
    phrases: house style
    must_fire_on: ["{}"]
    must_not_fire_on: ["style the house"]
"""


def test_a_project_adds_its_own_phrases(world):
    assert say(world, "Follow house style, with tabs") == []
    world.write(".insight-forge/rules.yaml", "\ufeff" + OWN_RULE.format("that is house style").replace("\n", "\r\n"))
    assert say(world) == ["Follow house style, with tabs."]


def test_a_projects_cue_of_weight_3_queues_a_lead_too(world):
    world.write(".insight-forge/rules.yaml", OWN_RULE.format("that is house style"))
    said = "is the blue button on this page house style?"
    assert say(world, said) == [said]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (OWN_RULE.format("something else"), "must fire on"),
        (OWN_RULE.replace("    phrases: house style\n", ""), "needs `phrases` or a `pattern`"),
        (OWN_RULE.replace("phrases: house style", "pattern: (house"), "unterminated"),
    ],
)
def test_a_broken_project_rule_is_named_with_its_cause(world, text, cause):
    world.write(".insight-forge/rules.yaml", text)
    with pytest.raises(BrokenFile, match=cause):
        Rulebook.load(world.forge)
