from graphlib import TopologicalSorter

import pytest
from msgspec import structs

from insight_forge_tui.demo.project import write_demo
from pipeline.extras.forget.sessions import forget
from pipeline.hooks.briefing import brief
from pipeline.stages.harvest.history import History
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.outcomes import summary_of
from pipeline.stages.review.threads import threads_of
from pipeline.stages.review.tree_outline import TreeOutline
from pipeline.stages.tree.recurring import recurring_failures, recurring_node
from tests.reviewing import put, seated


def story(world):
    world.run()
    return [(node.type, node.title) for node in world.state.nodes.values()]


def test_a_session_reads_as_a_story(world):
    session = world.claude().user("speed up the menu").asked("Where should it go?", ["Redis", "Memory"], "Memory")
    session.ran("make test", "error: stale menu", 1).edited("menu.py").ran("make test").ran("ls").agent("Cached.")
    session.user("ok, continue").user("revert that please").declined("rm -rf data", "no, add an index")
    session.user("is the index used?")
    assert story(world) == [
        ("question", "speed up the menu"),
        ("decision", "Memory — Where should it go?"),
        ("experiment", "make test"),
        ("dead_end", "revert that please"),
        ("dead_end", "Refused: rm -rf data"),
        ("pivot", "no, add an index"),
        ("question", "is the index used?"),
    ]
    request, decision, experiment, *_, pivot, unanswered = world.state.nodes.values()
    assert request.children == ("N02", "N03", "N04", "N05", "N06")
    assert (request.status, unanswered.status) == ("resolved", "open")
    assert (decision.alternatives, experiment.result) == (("Redis",), "passed (2 runs, 1 failed)")
    assert (pivot.from_, pivot.trigger) == ("rm -rf data", "refusal")


def test_nodes_keep_their_ids_as_a_session_grows(world):
    session = world.claude().user("why is the menu slow?")
    world.run()
    session.agent("It lacks an index.")
    assert len(story(world)) == 1 and world.state.nodes["N01"].status == "resolved"


def test_cross_edges_join_sessions_by_file_and_failure(world):
    for request in ("add a basket", "empty the basket"):
        world.claude().user(request).edited("basket.py").ran("make test", "error: port in use", 1)
    world.claude().user("write the footer").edited("footer.py")
    world.run()
    assert [node.also_depends_on for node in world.state.nodes.values()] == [(), (), ("N01",), ("N02",), ()]


def test_the_demo_has_every_kind_of_node_and_no_cycle(world):
    write_demo(world.root)
    assert {kind for kind, _ in story(world)} == {"question", "decision", "experiment", "dead_end", "pivot"}
    nodes = world.state.nodes
    assert set(TopologicalSorter({n.id: n.children + n.also_depends_on for n in nodes.values()}).static_order()) == set(
        nodes
    )
    assert all(set(o.bound_to) <= set(nodes) and o.bound_to for o in world.queue())


def test_the_briefing_lists_unanswered_questions_but_not_unanswered_requests(world):
    world.claude().user("add a footer").user("should gift cards expire?")
    world.run()
    assert [item.text for item in brief(world.base).open_questions] == ["should gift cards expire?"]


def test_client_commands_are_left_out_and_a_projects_own_are_kept(world):
    session = world.claude()
    for name, arguments in (("context", ""), ("model", "large"), ("unheard-of", ""), ("deploy", "staging")):
        session.user(f"<command-name>/{name}</command-name><command-args>{arguments}</command-args>")
    session.ran("./deploy.sh staging")
    assert story(world) == [("question", "/deploy staging")]


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("let's go with the brick oven", "decision"),
        ("is option 2 cheaper to heat?", "question"),
        ("I wonder if we go with gas some day", "question"),
        ("revert that, the crust burns", "dead_end"),
        ("do not revert the timer", "question"),
        ("no, use the clock instead", "pivot"),
        ("no, Tuesdays are quiet", "question"),
        ("wait, what does the timer show?", "question"),
    ],
)
def test_a_turn_is_a_plain_request_unless_it_is_clearly_more(world, said, kind):
    world.claude().user("time the oven").edited("oven.py").agent("Done.").user(said)
    assert story(world)[1:] == [(kind, said)]


def test_a_refusal_is_a_dead_end_only_if_the_attempt_was_dropped(world):
    session = world.claude().user("ship the timer").declined("git push", "which branch is this?")
    session.declined("git commit -am wip", "no, name the timer in the message").ran("git commit -am timer")
    session.declined("git tag v2", "don't tag, open a pull request").ran("gh pr create")
    world.run()
    (dropped,) = [node for node in world.state.nodes.values() if node.type == "dead_end"]
    assert (dropped.hypothesis, dropped.lesson) == ("git tag v2", "don't tag, open a pull request")


def test_only_undoing_the_sessions_own_edits_is_a_dead_end(world):
    session = world.claude().user("cache the menu").edited("menu.py")
    session.ran("git restore poetry.lock").ran("git reset --hard origin/main").ran("git checkout -- menu.py")
    assert story(world)[1:] == [("dead_end", "Reverted the edits to menu.py")]


def test_a_node_keeps_its_id_when_its_type_changes(world):
    world.claude().user("time the oven").edited("oven.py").user("bin the timer")
    assert story(world)[1] == ("question", "bin the timer")
    rule = "{id: bin, role: abandon, pattern: ^bin, must_fire_on: [bin it], must_not_fire_on: []}"
    world.write(".insight-forge/rules.yaml", f"rules: [{rule}]\n")
    assert story(world)[1] == ("dead_end", "bin the timer")
    assert list(world.reopen().state.nodes) == ["N01", "N02"]


def failing(world, request):
    session = world.claude().user(request).edited("menu.py")
    return session.ran("python menu.py", "bash: python: command not found", 127)


def told(world):
    world.run()
    lists = ReviewLists(world.project, world.state, "", History(world.base.ledger.batches()))
    (thread,) = threads_of(lists)
    return summary_of(lists, thread)


def test_a_failure_in_two_sessions_is_one_dead_end_with_its_cure(world):
    first = failing(world, "print the menu")
    assert [kind for kind, _ in story(world)] == ["question"]
    failing(world, "sort the menu")
    world.run()
    (before,) = [node for node in world.state.nodes.values() if node.type == "dead_end"]
    assert (before.status, before.lesson) == ("unresolved", "")
    failing(world, "price the menu").ran("python3 menu.py")
    world.run()
    after = world.state.nodes[before.id]
    assert (after.result, after.status) == ("failed 3 times in 3 sessions", "resolved") and "`python3`" in after.lesson
    forget(world.base, [first.session])
    world.run()
    assert [node.result for node in world.state.nodes.values() if node.result] == ["failed 2 times in 2 sessions"]


def test_without_a_cure_a_thread_says_only_how_the_command_next_passed(world):
    for title in ("Menu", "Till"):
        session = world.claude().user(f"publish the {title}")
        session.ran(f"gh pr create --title {title} --label bread", "error: could not add label", 1).user("go on")
        session.ran("git status").ran(f"gh pr create --title {title}")
    outcome = ("next passed without `--label`", "gh pr create --title Till", False)
    assert told(world) == ("`gh pr create` fails: could not add label", outcome, 2, "")


def test_a_thread_blames_the_command_of_a_chain_that_failed_elsewhere(world):
    error = "   Compiling till\nerror: no library targets found in package `till`"
    world.claude().user("test the till").ran("cargo test till --lib", error, 101).ran("cargo test till")
    session = world.claude().user("test the menu").ran("cargo fmt --check && cargo test menu --lib", error, 101)
    session.ran("cargo fmt && cargo test menu")
    title, outcome, sessions, _ = told(world)
    assert title == "`cargo test` fails: no library targets found in package `till`"
    assert (outcome.how, sessions) == ("worked without `--lib`", 2)


def test_an_error_of_the_shell_is_not_laid_on_a_command_nor_cured_by_another_job(world):
    for name in ("menu", "till"):
        world.claude().user(f"find the {name}").ran(f"ls {name}-*", f"zsh:1: no matches found: {name}-*", 1).ran("ls")
    title, outcome, *_ = told(world)
    assert (title, outcome) == ("Zsh aborts a command whose unquoted glob matches nothing: no matches found", None)


def test_a_missing_program_is_done_without_only_if_what_it_wrapped_ran(world):
    for then in ("pytest oven.py", "git add pytest.ini oven.py"):
        session = world.claude().user("bake").ran("timeout 5 pytest oven.py", "zsh: command not found: timeout", 127)
        session.ran(then)
    _, outcome, sessions, _ = told(world)
    assert (outcome.how, sessions) == ("next ran without `timeout`", 1)


def test_a_path_is_never_named_as_the_command_that_fails(world):
    for _ in range(2):
        world.claude().user("stage it").ran("git add core/ web/", "fatal: pathspec 'core/' did not match any files", 1)
    world.run()
    (lesson,) = world.state.observations.values()
    put(world, structs.replace(lesson, failing="core/", needs_edit=False))
    (node,) = [recurring_node(key, lesson) for key, lesson in recurring_failures(world.state).items()]
    assert node.title == "A command fails: pathspec 'core/' did not match any files"


def test_a_session_is_titled_by_its_own_request_and_repeated_runs_are_folded(world):
    routine = "review the changes on this branch"
    for _ in range(3):
        world.claude().user("summarise yesterday's orders for the baker")
    world.claude().user(routine).user("hm")
    own = (
        world.claude()
        .user(routine)
        .user("ok, can you fix [the till](https://example.com/a) as in https://example.com/shop/pull/12?x=1")
    )
    world.run()
    outline = TreeOutline(world.state)
    assert outline.title(own.session) == "fix the till as in pull/12"
    *sessions, runs = outline.branches(lambda _: False)
    assert len(sessions) == 2 and runs.record.title == "3 × summarise yesterday's orders for the baker"


def test_scripted_runs_are_one_row_and_not_the_persons(world):
    for number in (1, 2):
        world.claude().row("user", f"grade loaf {number}", entrypoint="sdk-cli")
    world.run()
    assert [row.record.title for row in TreeOutline(world.state).branches(lambda _: False)] == ["2 scripted runs"]
    assert "user" not in {node.provenance for node in world.state.nodes.values()}


async def test_the_pane_opens_on_threads_and_follows_them_across_sessions(world):
    failing(world, "print the menu").asked("Which font should I use?", ["Serif", "Mono"], "Serif")
    world.claude().user("fold the menu").edited("menu.py").asked("Which font should I use?", ["Serif", "Mono"], "Mono")
    failing(world, "price the menu").ran("python3 menu.py")
    async with seated(world) as seat:
        await seat.press("2")
        await seat.sees(
            "✗ `python` fails", "╰─✓ worked as `python3` · seen in 1 session", "◆ Which font should I use?", "± menu.py"
        )
        await seat.sees("├─✗ python menu.py", "│ ╰─✓ worked as `python3`: python3 menu.py", "╰─✗ python menu.py")
        await seat.press("j", "j", "space")
        await seat.sees("├─◆ Mono", "╰─◆ Serif")
        await seat.press("v", "v")
        await seat.sees("✗─│─±─●", "│ ◆─±─●", "✗─◆─±─●")
        await seat.press("o", "enter")
        assert seat.at == ("staging", world.lesson("python3").id)


async def test_a_node_becomes_a_lesson_with_its_turn_as_evidence(world):
    world.claude().user("the rye goes in before the wheat")
    async with seated(world) as seat:
        await seat.press("2", "j", "plus", "enter")
        await seat.until(lambda: seat.at[0] == "staging")
    assert [cited.quote for cited in world.lesson("rye").evidence] == ["the rye goes in before the wheat"]


@pytest.mark.parametrize(
    ("question", "options", "answer", "kind"),
    [
        ("Which oven should bake the rye?", ["Brick", "Gas"], "Gas", "decision"),
        ("Which oven should bake the rye?", ["Brick", "Gas"], "2, but only on Mondays", "decision"),
        ("The oven for rye?", ["Brick (Recommended)", "Gas"], "Gas", "decision"),
        ("窯はどちらにしますか？", ["薪", "ガス"], "薪", "decision"),
        ("Which oven should bake the rye?", ["Brick", "Gas"], "our customers come at six", "question"),
        ("Which oven should bake the rye?", ["Brick", "You decide"], "You decide", "question"),
        ("Does the timer ring when the door is open?", ["Yes", "No"], "No", "question"),
        ("What do you see on the display?", ["Zeros", "Nothing"], "Zeros", "question"),
        ("扉を開けるとエラーが発生しますか？", ["はい", "いいえ"], "はい", "question"),
    ],
)
def test_an_answer_is_a_decision_only_if_it_picks_what_to_do(world, question, options, answer, kind):
    world.claude().user("time the oven").asked(question, options, answer)
    assert [own for own, _ in story(world)] == ["question", kind]


@pytest.mark.parametrize(
    ("said", "kinds"),
    [
        ("bake it in the brick oven instead", ["dead_end", "pivot"]),
        ("don't run that", ["dead_end", "pivot"]),
        ("sorry, I meant 220 degrees", ["question"]),
        ("no, also grease the tin", ["question"]),
        ("don't put raisins in the loaf", ["question"]),
        ("don't open a pull request afterwards", ["question"]),
        ("here is the recipe: " + "knead and rest, " * 13 + "rye rather than wheat", ["question"]),
    ],
)
def test_stopping_the_agent_to_add_a_detail_is_no_pivot(world, said, kinds):
    world.claude().user("time the oven").declined("make loaf", said)
    assert [kind for kind, _ in story(world)[1:]] == kinds


@pytest.mark.parametrize(
    "before", ["cp menu.py /tmp/menu.py", "git diff > /tmp/menu.patch", "git stash", "git commit -am menu"]
)
def test_work_that_is_kept_is_no_dead_end(world, before):
    world.claude().user("cache the menu").edited("menu.py").ran(before).ran("git checkout -- menu.py")
    world.claude().user("cache the till").edited("till.py").user("revert that for now, it goes in another PR")
    assert {kind for kind, _ in story(world)} == {"question"}


_UNPUSHED = "gh release create v3", "error: tag v3 has not been pushed"
_NO_MODULE = "python3 -c 'import dough'", "ModuleNotFoundError: No module named 'dough'"
_NO_OPTION = "head -1 menu.txt | cat -A", "cat: illegal option -- A"


@pytest.mark.parametrize(
    ("failure", "then", "how"),
    [
        (_UNPUSHED, ["git status", "git push origin v3", _UNPUSHED[0]], "next passed after `git push`"),
        (_UNPUSHED, [f"git push origin v3 && {_UNPUSHED[0]}"], "next passed after `git push`"),
        (_UNPUSHED, ["git status", _UNPUSHED[0]], "next passed unchanged"),
        (("go build ./...", "go: cannot find main module"), ["cd src && go build ./... && ls"], "worked from `src/`"),
        (_NO_MODULE, [".venv/bin/python -c 'import dough, os; print(1)'"], "worked as `.venv/bin/python`"),
        (_NO_MODULE, [".venv/bin/python -c 'import os'"], None),
        (_NO_OPTION, ["head -1 menu.txt | od -c", "cat till.txt"], "worked with `od -c` instead"),
        (_NO_OPTION, ["cat till.txt"], None),
    ],
)
def test_a_thread_names_what_changed_before_the_job_worked(world, failure, then, how):
    for request in ("ship the menu", "ship the till"):
        session = world.claude().user(request).ran(*failure, 1)
        for command in then:
            session.ran(command)
    outcome = told(world).outcome
    assert (outcome and outcome.how) == how


@pytest.mark.parametrize(
    ("then", "shown"),
    [
        (["which fd", "rg --files menus"], "→ went on with: rg --files menus"),
        (["which fd"], "→ went on with: which fd"),
        ([], "○ no later command of that turn was seen to pass"),
    ],
)
async def test_where_no_cure_can_be_told_the_tree_shows_what_followed(world, then, shown):
    for request in ("list the menus", "count the menus"):
        session = world.claude().user(request).ran("fd -e txt", "zsh: command not found: fd", 127)
        session.ran("tree menus", "tree: cannot open", 2)
        for command in then:
            session.ran(command)
        session.user("now bake").ran("make loaf")
    world.run()
    async with seated(world) as seat:
        await seat.press("2")
        await seat.sees(shown)


async def test_the_threads_say_so_when_no_failure_recurred(world):
    for request in ("print the menu", "fold the menu", "price the menu"):
        world.claude().user(request).edited("menu.py")
    async with seated(world) as seat:
        await seat.press("2")
        await seat.sees("No failure recurred · What changed most", "± menu.py")
