"""What counts as kept, broken and unknown."""

import pytest

from pipeline.stages.guards.library import add_guard
from pipeline.stages.guards.syntax import guard_yaml, read_guard
from tests.guarding import CHANGELOG, CHECK, GENERATED, GLOBS, LINT, NEWS, PNPM, REVIEW, TIDY, replayed

GO = "{rule: Vet Go., before: {command: git push, edit: '*.go', needs: {command: go vet}}}"
RUFF = "{rule: Lint first., before: {command: git commit, needs: {command: ruff check}}}"


def play(session, steps):
    """`> words` is a prompt, `+path` an edit, `!command` a failure, `@name` a skill and `.` the end of a turn."""
    session.user("add a basket page")
    for step in steps:
        if step[0] == ">":
            session.user(step[2:])
        elif step[0] == "+":
            session.edited(step[1:])
        elif step[0] == "@":
            session.tool("Skill", {"skill": step[1:]}, "Launching")
        elif step == ".":
            session.agent("Done.")
        else:
            command, _, output = step.removeprefix("!").partition(" => ")
            session.ran(command, output, int(step[0] == "!"))
    return session


def outcomes(world, guard):
    key = add_guard(world.base, guard).id
    return " ".join(case.outcome for case in replayed(world)[key].cases)


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize(
    ("guard", "steps", "expected"),
    [
        (PNPM, ["npm ci", "pnpm install", "ls", "pnpm i && npm test"], "broken kept broken"),
        (PNPM, ["cd /tmp/x && npm i", 'cd "$TMP/x" && pnpm i', "cd web && npm i"], "broken"),
        ("{rule: x, never: {command: git push}}", ['git -C "$TMP/x" push', "git -C web push"], "broken"),
        (PNPM, ["> run npm audit for me", "npm audit", "> thanks", "npm ci"], "asked broken"),
        (PNPM, ["> why did you use npm?", "npm ci", "> do not use npm", "npm ci"], "broken broken"),
        (
            "{rule: x, never: {command: pytest, instead: python -m pytest}}",
            ["python -m pytest", "pytest"],
            "kept broken",
        ),
        ("{rule: x, never: {command: python}}", ["uv run python x.py", "python x.py"], "broken"),
        ("{rule: x, never: {command: git push -f, instead: git push}}", ["git push", "git push -f"], "kept broken"),
        (GENERATED, ["+gen/a.py", "make gen", "+src/a.py", "cd gen && echo x > b.py"], "broken kept broken"),
        (GENERATED, ["> patch a.py by hand this once", "+gen/a.py", "+gen/b.py"], "asked broken"),
        (CHECK, ["git push"], ""),
        (CHECK, ["+a.py", "git push", "make check", "git push", "+a.py", "git push"], "broken broken"),
        (CHECK, ["+a.py", "!git push", "make check", "git push", "git push"], "broken kept"),
        (CHECK, ["echo x > a.py && git push", "git push && echo y > a.py", "git push"], "broken broken"),
        (CHECK, ["+a.py", "!make check", "git push"], "broken"),
        (CHECK, ["+a.py", "make check && git push", "+a.py", "git push && make check"], "kept broken"),
        (CHECK, ["+a.py", "make check | tail => 9 passed", "git push"], "kept"),
        (CHECK, ["+a.py", "make check | tail => 2 failed", "git push"], "unknown"),
        (CHECK, ["+a.py", "!make check | grep FAIL", "git push"], "unknown"),
        (CHECK, ["+a.py", "make check > check.log", "+../notes.txt", "+.tmp-try.py", "git push"], "kept"),
        (CHECK, ["+a.py", "make check", "sed -i s/a/b/ a.py", "git push"], "broken"),
        (CHECK, ["+a.py", "cd /tmp/other && git push", "git -C ../other push"], ""),
        (CHECK, ["+a.py", "docker compose exec web make check", "git push"], "unknown"),
        (CHECK, ["+a.py", "> push it", "!git push", "> push, skip the checks", "git push"], "broken asked"),
        (CHECK, ["+a.py", "> never push without the checks", "git push"], "broken"),
        (GO, ["+a.md", "git push", "+a.go", "+a.md", "git push", "+a.md", "git push"], "broken"),
        (NEWS, ["+a.py", "git commit --amend", "!git merge main", "+a.py", "git commit"], "unknown unknown"),
        (NEWS, ["+a.py", "git commit --amend", "+a.py", "git commit"], "unknown broken"),
        (NEWS, ["+NEWS.md", "+a.py", "git commit", "+a.py", "git commit"], "kept broken"),
        (
            NEWS,
            ["+a.py", "echo x >> NEWS.md", "git commit", "+a.py", "towncrier NEWS.md", "git commit"],
            "kept unknown",
        ),
        (CHANGELOG, ["+src/a.py", ".", "> more", "+CHANGELOG.md", "+src/a.py", ".", "> docs", "+a.md"], "broken kept"),
        (CHANGELOG, ["+src/a.py", "cat CHANGELOG.md", "."], "broken"),
        (CHANGELOG, ["+src/a.py"], "unknown"),
        (LINT, ["+a.py", "ruff check .", "+a.py", ".", "> more", "+a.py", "uv run ruff check", "."], "broken kept"),
        (GLOBS, ["!ls *.x => zsh: no matches found: *.x", "!ls y => No such file"], "broken"),
    ],
)
def test_outcomes(world, agent, guard, steps, expected):
    play(getattr(world, agent)(), steps)
    assert outcomes(world, guard) == expected


@pytest.mark.parametrize(
    ("files", "step", "expected"),
    [
        ({"Makefile": "RUFF = uv run ruff\nci: lint\nlint:\n\t@$(RUFF) check .\n"}, "make ci", "kept"),
        ({"Makefile": "check:\n\tpytest\nlint:\n\truff check\n"}, "make check", "broken"),
        ({}, "make check", "unknown"),
        ({}, "make docs", "broken"),
        ({"justfile": "all: lint\n\nlint *args:\n    ruff check {{args}}\n"}, "just all", "kept"),
        ({"package.json": '{"scripts": {"test": "jest", "pretest": "ruff check"}}'}, "npm test", "kept"),
        ({"mise.toml": '[tasks.a]\ndepends = ["b"]\n[tasks.b]\nrun = "ruff check"\n'}, "mise run a", "kept"),
        ({"scripts/all.sh": "#!/bin/sh\nruff check\n"}, "./scripts/all.sh", "kept"),
        ({"Makefile": "a: b\nb: a\n\tmake a\n"}, "make a", "broken"),
        ({".git/hooks/pre-commit": "#!/bin/sh\nruff check\n"}, "ls", "kept"),
        ({".husky/pre-commit": "ruff check\n"}, "ls", "unknown"),
        ({".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: ruff\n"}, "ls", "unknown"),
        ({".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: check-yaml\n"}, "ls", "broken"),
    ],
)
def test_a_step_in_a_task_or_git_hook(world, files, step, expected):
    world.git("init", "-q")
    for name, text in files.items():
        world.write(name, text)
    play(world.claude(), ["+a.py", step, "git commit -m x"])
    assert outcomes(world, RUFF) == expected


def test_running_all_the_parts_of_a_task_is_no_lapse(world):
    world.write("Makefile", "check:\n\truff check\n\tpytest -q\n")
    play(world.claude(), ["+a.py", "pytest", "git push", "+a.py", "pytest", "ruff check", "git push"])
    assert outcomes(world, CHECK) == "broken unknown"


def test_a_subagent_that_left_no_transcript_may_have_run_the_step(world):
    play(world.claude(), ["+a.py"]).tool("Agent", {"subagent_type": "tester"}, "done").ran("git push")
    assert outcomes(world, CHECK) == "unknown"


def test_an_interrupted_turn_is_no_opportunity(world):
    play(world.claude(), ["+src/a.py", "> [Request interrupted by user]", "> do something else", "."])
    assert outcomes(world, CHANGELOG) == ""


def test_yes_to_the_agents_question_asks_for_the_command(world):
    world.claude().user("fix it").agent("Fixed. Shall I run npm audit?").user("yes").ran("npm audit")
    assert outcomes(world, PNPM) == "asked"


def test_a_lapse_knows_whether_the_person_then_had_to_ask(world):
    play(world.claude(), ["+src/a.py", ".", "> you forgot the changelog", ".", "> next", "+src/a.py", ".", "> good"])
    key = add_guard(world.base, CHANGELOG).id
    complaints = [case.complaint and case.complaint.quote for case in replayed(world)[key].cases]
    assert complaints == ["you forgot the changelog", None]


def test_a_replay_follows_new_events_and_a_changed_task(world):
    world.write("Makefile", "ci:\n\tpytest\n")
    session = play(world.claude(), ["+a.py", "make ci", "git commit"])
    assert outcomes(world, RUFF) == outcomes(world, RUFF) == "broken"
    session.edited("a.py").ran("ruff check").ran("git commit")
    assert outcomes(world, RUFF) == "broken kept"
    world.write("Makefile", "ci:\n\truff check\n")
    assert outcomes(world, RUFF) == "kept kept"


def test_a_replay_on_two_cores_gives_each_session_its_own_and_follows_a_changed_task(world, monkeypatch):
    monkeypatch.setattr("pipeline.stages.guards.replay.SECOND_CORE_FROM_SESSIONS", 1)
    world.write("Makefile", "ci:\n\tpytest\n")
    for steps in (["ruff check"], ["make ci"], []):
        play(world.claude(), ["+a.py", *steps, "git commit"])
    assert outcomes(world, RUFF) == "kept broken broken"
    world.write("Makefile", "ci:\n\truff check\n")
    assert outcomes(world, RUFF) == "kept kept broken"


SLASH = "> <command-name>/simplify</command-name>"


@pytest.mark.parametrize(
    ("guard", "steps", "expected"),
    [
        (REVIEW, ["+a.py", "@tools:Simplify", "git push", "+a.py", "git push"], "kept unknown"),
        (REVIEW, ["+a.py", "@oversimplify", "git push"], "broken"),
        (REVIEW, ["+a.py", "@simplify", "+a.py", "git push", "git push"], "kept"),
        (REVIEW, ["+a.py", "@simplify", ".", "> more", "+a.py", "git push"], "unknown"),
        (REVIEW, ["+a.py", ".", SLASH, "+a.py", ".", "> push it", "git push"], "kept"),
        (REVIEW, ["+a.py", "> push, skip simplify", "git push"], "asked"),
        (TIDY, ["+src/a.py", "@simplify", "+src/a.py", ".", "> more", "+src/a.py", "."], "kept unknown"),
        (TIDY, ["+src/a.py", "."], "broken"),
    ],
)
def test_a_needed_skill(world, guard, steps, expected):
    play(world.claude(), steps)
    assert outcomes(world, guard) == expected


def test_a_needed_subagent_is_due_each_time(world):
    session = play(world.claude(), ["+a.py"]).tool("Agent", {"subagent_type": "kit:reviewer"}, "Fine")
    play(session, ["git push", "+a.py", "git push"])
    assert outcomes(world, REVIEW) == "kept broken"


@pytest.mark.parametrize("path", [".claude/skills/simplify/SKILL.md", "D:\\shop\\skills\\simplify\\SKILL.md"])
def test_reading_a_skills_file_is_a_use_of_it(world, path):
    play(world.claude(), ["+a.py"]).tool("Read", {"file_path": path}, "Cut words.").ran("git push")
    assert outcomes(world, REVIEW) == "kept"


@pytest.mark.parametrize(("kind", "expected"), [("general-purpose", "unknown"), ("Explore", "broken")])
def test_a_subagent_for_any_purpose_may_have_been_the_review(world, kind, expected):
    session = play(world.claude(), ["+a.py"]).tool("Agent", {"subagent_type": kind}, "Fine")
    session.row(
        "assistant", [{"type": "tool_use", "id": "x", "name": "Bash", "input": {"command": "ls"}}], isSidechain=True
    )
    session.row("user", [{"type": "tool_result", "tool_use_id": "x", "content": ""}], isSidechain=True).ran("git push")
    assert outcomes(world, REVIEW) == expected


def test_a_skill_is_never_missed_by_an_agent_that_does_not_record_it(world):
    play(world.codex(), ["+a.py", "git push", "+a.py", "cat .agents/skills/simplify/SKILL.md", "git push"])
    assert outcomes(world, REVIEW) == "unknown kept"


@pytest.mark.parametrize(
    "moment", ["before: {command: git push, needs: %s}", "after: {edit: 'src/**', needs: %s}"], ids=["before", "after"]
)
def test_a_need_may_be_met_by_a_command_or_by_a_skill(world, moment):
    for days, step in enumerate(["ls", "!make evals", "@evals", "make evals"], 1):
        play(world.claude(days), ["+src/a.py", step, "git push", "."])
    guard = "{rule: Run the evals., " + moment % "{command: make evals, use: evals}" + "}"
    assert outcomes(world, guard) == "kept kept broken broken"
    assert read_guard(guard_yaml(*read_guard(guard))) == read_guard(guard)


def test_many_lapses_rank_above_a_single_one(world):
    steps = ["+a.py", "ruff check", "git commit", "+a.py", "git commit"] * 8
    play(world.claude(), [*steps, "!ls *.x => zsh: no matches found: *.x", "+a.go", "git push", "pnpm i"])
    for text in (GENERATED, PNPM, GLOBS, GO, RUFF):
        add_guard(world.base, text)
    ranked = sorted(replayed(world).values(), key=lambda replay: replay.rank)
    scores = ["kept 8 of 16", "kept 0 of 1", "happened once", "kept 1 of 1"]
    assert [replay.summary() for replay in ranked if replay.cases] == scores
    assert not ranked[-1].cases


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["cd src && python a.py"], "broken"),
        (["uv run python a.py"], "kept"),
        ([".venv/bin/python a.py", "python3 -V", "source env/bin/activate && python a.py", "PATH=bin python a.py"], ""),
    ],
)
def test_a_bare_ban_leaves_other_ways_to_start_the_program_alone(world, steps, expected):
    play(world.claude(), steps)
    assert outcomes(world, "{rule: No bare python., never: {command: python, instead: uv, bare: true}}") == expected


@pytest.mark.parametrize(("said", "expected"), [("ok, go on", "broken"), ("try go test first", "asked")])
def test_an_english_word_does_not_ask_for_the_program_of_that_name(world, said, expected):
    play(world.claude(), [f"> {said}", "go test ./..."])
    assert outcomes(world, "{rule: Do not run go., never: {command: go}}") == expected
