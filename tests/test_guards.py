"""Where guards come from: by hand, from a rule's own words and from a model."""

import json
import os

import pytest

from pipeline.errors import ForgeError
from pipeline.hooks.briefing import brief
from pipeline.stages.guards.certain import certain_check
from pipeline.stages.guards.library import guards_in_force
from pipeline.stages.guards.suggested import Grounds, keep_guard
from pipeline.stages.guards.syntax import check_from, described, guard_yaml, read_guard
from pipeline.store.checks import Act
from tests.guarding import CHANGELOG, CHECK, GENERATED, GLOBS, PNPM, REVIEW, TIDY


@pytest.mark.parametrize("text", [PNPM, GENERATED, CHECK, CHANGELOG, GLOBS, REVIEW, TIDY])
def test_a_guard_reads_back_as_it_was_written(text):
    assert read_guard(guard_yaml(*read_guard(text))) == read_guard(text)


def test_a_guard_may_be_pasted_with_its_fence():
    assert read_guard("```yaml\r\n" + PNPM.replace(": ", ":\xa0") + "\r\n```\r\n") == read_guard(PNPM)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is a mapping"),
        ("rule: x\nnever: {edit: **/gen}", "not valid YAML at line 2"),
        ("never: {command: npm}", "`rule` is missing"),
        ("rule: x", "has no kind"),
        ("{rule: x, never: {command: a}, on_error: {text: b}}", "has `never` and `on_error`"),
        ("rule: x\nnever: {command: a}\nnever: {command: b}", "`never` is given twice"),
        ("{rule: x, nevr: {command: a}}", "`nevr` is not a field"),
        ("{rule: x, never: npm}", "`never` must be a mapping"),
        ("{rule: x, never: {command: a, edit: b}}", "`never` needs either"),
        ("{rule: x, never: {command: 'npm .*'}}", "`never.command` holds `\\*`"),
        ("{rule: x, never: {command: {a: b}}}", "`never.command` must be text"),
        ("{rule: x, never: {command: []}}", "`never.command` is missing or empty"),
        ("{rule: x, never: {edit: /etc/hosts}}", "`never.edit` must be a path from the project's root"),
        ("{rule: x, never: {edit: '*a*a*a*a*a'}}", "`never.edit` has more than 4 wildcards"),
        ("{rule: x, before: {command: git push}}", "`before.needs` is missing"),
        ("{rule: x, before: {command: a, needs: {run: b}}}", "`before.needs.run` is not a field"),
        ("{rule: x, before: {command: a, needs: {use: b c}}}", "`before.needs.use` must be the name of a skill"),
        ("{rule: x, before: {command: a, needs: {use: b, edit: c}}}", "`before.needs` takes `edit` only by itself"),
        ("{rule: x, never: {command: a, instead: {use: b}}}", "`never.instead.use` is not a field"),
        ("{rule: x, after: {needs: {edit: b}}}", "`after.edit` is missing"),
        ("[" * 5000, "not valid YAML"),
        ("x" * 20_000, "characters at most"),
    ],
)
def test_a_malformed_guard_is_refused_with_its_field_and_cause(text, cause):
    with pytest.raises(ForgeError, match=cause):
        read_guard(text)


NOT_MARKDOWN = ", given an edit to any file except `*.md`"


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("Never force push.", "never `git push --force`; instead `git push`"),
        ("Do not run `pytest` directly; use `make test`.", "never `pytest`; instead `make test`"),
        ("Run `make check` before pushing.", f"before `git push`: `make check`{NOT_MARKDOWN}"),
        (
            "**Always** run `a` or `b` before you commit or push",
            f"before `git commit` or `git push`: `a` or `b`{NOT_MARKDOWN}",
        ),
        ("Before opening a PR, update `NEWS.md`.", "before `gh pr create`: an edit to `NEWS.md`"),
        ("Never commit without running `tox`.", f"before `git commit`: `tox`{NOT_MARKDOWN}"),
        ("Run `make gen` after changing `api/*.proto`.", "after an edit to `api/*.proto`: `make gen`"),
        ("Do not edit files in `gen/` by hand.", "never an edit to `gen/`"),
        ("Run `python3 x.py`; `python` is not on the PATH.", "never bare `python`; instead `python3`"),
        ("Run `make api` before `git commit`; it has failed without that step.", None),
        (
            "Linting: always run `just lint` before committing changes",
            f"before `git commit`: `just lint`{NOT_MARKDOWN}",
        ),
        ("Run `tox` and fix any errors before trying to commit.", f"before `git commit`: `tox`{NOT_MARKDOWN}"),
        ("`tox` must pass before you push.", f"before `git push`: `tox`{NOT_MARKDOWN}"),
        ("Run `/review` before opening a PR.", "before `gh pr create`: use of `review`"),
        ("`api/gen.ts` is generated; do not edit it by hand.", "never an edit to `api/gen.ts`"),
        ("Frontend: run `just lint` before committing.", None),
        ("Run `cd web && npm test` before committing.", None),
        ("Say `job` (not `work`) in titles, even for `src/run.rs`.", None),
        ("Use `job` (not `work`), as in `src/run.rs`.", None),
        ("Run `make check` before pushing to main.", None),
        ("Run `make check` before pushing if you changed Go code.", None),
        ("Do not run `make check` before pushing.", None),
        ("Run `pytest <file>` before committing.", None),
        ("Run the tests before committing.", None),
        ("Do not edit `gen/` unless asked.", None),
        ("Use `slice`, not `substr`.", None),
        ("Never force push unless I ask.", None),
    ],
)
def test_code_gives_a_guard_only_where_the_words_leave_no_doubt(rule, words):
    check = certain_check(rule)
    assert (check and described(check)) == words


def test_each_step_of_a_sentence_or_a_checklist_gets_a_guard(world):
    sentence = "- Run `a && b`, then `c` before pushing.\n"
    checklist = "## Before committing\n\n1. Run `d`.\n2. Run `e` if the schema changed.\n"
    world.write("CLAUDE.md", f"{sentence}\n{checklist}\n## Before releasing\n\n- Run `f`.\n")
    assert [described(guard.check) for guard in guards_in_force(world.base)] == [
        *(f"before `git push`: `{step}`{NOT_MARKDOWN}" for step in "abc"),
        f"before `git commit`: `d`{NOT_MARKDOWN}",
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            {"before": {"command": "git push", "edit": "api/**", "needs": {"command": "make gen"}}},
            "before `git push`: `make gen`, given an edit to `api/**`",
        ),
        (
            {"never": {"edit": ["gen/", "!gen/README.md", "!gen/keep"]}},
            "never an edit to `gen/` except `gen/README.md` and `gen/keep`",
        ),
    ],
)
def test_a_guard_is_described_with_the_edits_that_count(fields, words):
    assert described(check_from(fields)) == words


def test_the_list_puts_the_least_kept_first(world):
    world.write("CLAUDE.md", "- Never run `git stash`.\n- Run `make check` before pushing.\n- Never force push.\n")
    session = world.claude().user("go").edited("a.py").ran("git push")
    session.edited("a.py").ran("make check").ran("git push").edited("a.md").ran("git push")
    world.cli("run")
    listed = world.json("guards")
    assert [(own["place"], own["kind"], own["opportunities"], own["broken"]) for own in listed] == [
        ("CLAUDE.md:2", "before", 2, 1),
        ("CLAUDE.md:3", "never", 3, 0),
        ("CLAUDE.md:1", "never", 0, 0),
    ]
    assert [cited["quote"] for cited in listed[0]["evidence"]] == ["git push"]
    refused = world.cli("guards", "enforce", listed[0]["id"], code=1)
    assert "It would have refused 1 call." in refused.stdout
    assert not (world.root / ".claude").exists()


def test_a_guard_by_hand_replaces_that_from_code_and_can_be_removed(world):
    world.write("CLAUDE.md", "- Run `make check` before pushing.\n")
    text = "\ufeffrule: Run `make check` before pushing.\r\nbefore: {command: git push, needs: {command: make ci}}\r\n"
    world.cli("guards", "add", "-", stdin=text)
    (own,) = world.json("guards")
    assert (own["origin"], own["place"]) == ("hand", "CLAUDE.md:1")
    world.cli("guards", "remove", own["id"])
    assert [own["origin"] for own in world.json("guards")] == ["code"]


def test_a_models_guard_names_only_what_is_in_the_sessions_or_the_project(world):
    world.write("Makefile", "lint:\n\truff check\n")
    world.claude().user("go").edited("src/a.py").ran("cd src && git commit -m 'make typecheck'")
    world.run()
    grounds = Grounds(world.project, world.history())
    grounds.checked({"before": {"command": "git commit", "needs": {"command": "make lint"}}})
    grounds.checked({"after": {"edit": "src/**", "needs": {"edit": "Makefile"}}})
    for fields in (
        {"never": {"command": "make typecheck"}},
        {"never": {"edit": "gen/**"}},
        {"on_error": {"text": "x"}},
    ):
        with pytest.raises(ForgeError, match="neither the sessions nor the project"):
            grounds.checked(fields)


def test_a_models_guard_loses_only_the_choices_that_occur_nowhere(world):
    world.write(".claude/agents/proofreader.md", "Proofread.\n")
    world.claude().user("go, then /tidy, but do not amend").edited("src/a.py").ran("make lint && git commit -m x")
    world.run()
    grounds = Grounds(world.project, world.history())
    lint = grounds.checked({"after": {"edit": ["src/**", "gen/**"], "needs": {"command": ["make lint", "ruff"]}}})
    assert (lint.on.edit, lint.needs.command) == (("src/**",), ("make lint",))
    bans = grounds.checked({"never": {"command": ["git commit --amend", "git commit --fixup", "git gc --amend"]}})
    assert bans.on.command == ("git commit --amend",)
    review = {"before": {"command": "git commit", "needs": {"use": ["tidy", "proofreader", "polish"]}}}
    assert grounds.checked(review).needs.use == ("tidy", "proofreader")
    either = {"before": {"command": "git commit", "needs": {"command": "make lint", "use": "polish"}}}
    assert grounds.checked(either).needs == Act(("make lint",))
    with pytest.raises(ForgeError, match="gen/"):
        grounds.checked({"before": {"command": "git commit", "edit": "gen/**", "needs": {"command": "make lint"}}})


def test_a_lessons_guard_applies_while_the_lesson_is_written(world):
    world.learn("Always keep the changelog up to date.")
    with world.base.change("distill") as change:
        keep_guard(change, read_guard(CHANGELOG)[1], lesson=world.lesson("changelog").id)
    assert guards_in_force(world.reopen()) == []
    world.adopt("changelog")
    (guard,) = guards_in_force(world.base)
    world.write(guard.lines[0].source.name, "- Write short functions.\n")
    assert guards_in_force(world.base) == []


def test_a_rule_that_no_agent_loads_is_listed_as_such_and_is_not_held_against_the_agent(world):
    os.utime(world.write("GEMINI.md", "- Run `make check` before pushing.\n"), (1e9, 1e9))
    for _ in range(2):
        world.claude().user("go").edited("a.py").ran("git push")
    world.run()
    assert "GEMINI.md:1 · no agent in use loads it" in world.cli("guards").stdout
    assert "lately kept" not in brief(world.base).text()


def test_the_briefing_leaves_out_the_lapses_of_an_agent_that_does_not_load_the_rule(world):
    os.utime(world.write("CLAUDE.md", "- Never run `git stash`.\n"), (1e9, 1e9))
    world.claude().user("go").ran("git status")
    for _ in range(2):
        world.codex().user("go").ran("git stash")
    world.run()
    assert world.json("guards")[0]["broken"] == 2
    assert brief(world.base).broken_rules == []


def test_the_briefing_and_the_audit_name_a_rule_that_is_being_broken(world):
    os.utime(world.write("CLAUDE.md", "- Run `make check` before pushing.\n"), (1e9, 1e9))
    for _ in range(2):
        world.claude().user("go").edited("a.py").ran("git push")
    world.run()
    (guard,) = guards_in_force(world.base)
    assert f"{guard.id} Run `make check` before pushing. (lately kept 0 of 2)" in brief(world.base).text()
    (finding,) = world.json("audit")
    assert (finding["kind"], finding["advice"]) == (
        "ignored",
        f"Enforce it with `insight-forge guards enforce {guard.id}`.",
    )
    world.cli("guards", "enforce", guard.id, "--yes")
    assert (brief(world.reopen()).broken_rules, world.json("audit")) == ([], [])


def test_a_wish_for_no_attribution_gets_the_clients_own_setting(world):
    world.write("CLAUDE.md", "- Never add a Co-Authored-By line to commits.\n")
    world.write(".claude/settings.json", '{"model": "x"}')
    (finding,) = world.json("audit")
    world.reopen()
    world.apply(*finding["proposals"])
    settings = json.loads(world.read(".claude/settings.json"))
    assert settings == {"model": "x", "attribution": {"commit": ""}}
    assert world.json("audit") == []
    world.write(".claude/settings.json", json.dumps(settings | {"theme": "dark"}, indent=4))
    world.cli("undo")
    assert json.loads(world.read(".claude/settings.json")) == {"model": "x", "theme": "dark"}


@pytest.mark.parametrize("rule", ["Always add a Co-Authored-By line.", "Never omit the Co-Authored-By line."])
def test_a_wish_for_attribution_gets_none(world, rule):
    world.write("CLAUDE.md", f"- {rule}\n")
    assert world.json("audit") == []
