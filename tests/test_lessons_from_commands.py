"""Commands that fail for a lasting reason, their remedies, and failures that teach nothing."""

import pytest

from pipeline.stages.guards.certain import certain_check
from pipeline.stages.guards.syntax import described

NO_PYTEST = ("pytest -q", "zsh:1: command not found: pytest", 127)
STALE = ("make check", "error: the schema is out of step", 2)


def twice(world, *steps):
    """Two sessions with these steps: a command with its output and status, or the path of an edited file."""
    for _ in range(2):
        session = world.claude().user("go on")
        for step in steps:
            session.edited(step) if isinstance(step, str) else session.ran(*step)
    world.run()
    return world.queue()


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        ([NO_PYTEST, ("uv run pytest -q",)], "Run `uv run pytest`; `pytest` is not on the PATH."),
        (
            [("python tools/seed.py", "bash: python : commande introuvable", 127), ("python3 tools/seed.py",)],
            "Run `python3`; `python` is not on the PATH.",
        ),
        (
            [("du --si out | sort", "du: unrecognized option '--si'"), ("du -h out | sort",)],
            "Use `du -h`; `du` rejects `--si`.",
        ),
        (
            [("wrap deno task ci", "error: unrecognized subcommand 'deno'", 2), ("deno task ci",)],
            "Run `deno task ci`; `wrap deno` is not available.",
        ),
        (
            [("cargo test", "error: could not find `Cargo.toml` in `/x`", 101), ("cd engine && cargo test",)],
            "Run `cargo test` from `engine`; it does not find the project from other folders.",
        ),
        (
            [
                (
                    "git add a.py notes/x.md",
                    "The following paths are ignored by one of your .gitignore files:\nnotes",
                    1,
                ),
                ("git add a.py",),
            ],
            "`notes` is git-ignored, so `git add` refuses it; leave it out.",
        ),
        (
            [("make build", "open /x/.cache/b: operation not permitted", 1), ("BUILD_CACHE=/tmp/b make build",)],
            "Run `BUILD_CACHE=/tmp/b make build`; `make build` cannot write to its default cache.",
        ),
        (
            [("shfmt a.sh", "bash: shfmt: command not found", 127), ("box x shfmt -- shfmt a.sh",)],
            "Run `box x shfmt -- shfmt`; `shfmt` is not on the PATH.",
        ),
        (
            [NO_PYTEST, ("source .venv/bin/activate && pytest -q",)],
            "Run `source .venv/bin/activate` before `pytest`; it is not on the PATH.",
        ),
        (
            [("npm run test", 'npm error Missing script: "test"', 1), ("npm run test:unit",)],
            "Run `npm run test:unit`; `npm run test` is not available.",
        ),
        (
            [("gh pr create", "HTTP 401: Bad credentials", 1), ("env -u GH_TOKEN gh pr create",)],
            "Run `env -u GH_TOKEN gh pr create`; plain `gh pr create` has failed.",
        ),
        (
            [
                ("git commit -m a", "The client is stale.\nPlease run `make client`\nerror: hook refused", 1),
                ("make lint",),
                ("make client",),
                ("git commit -m a",),
            ],
            "Run `make client` before `git commit`; it has failed without that step.",
        ),
        (
            [NO_PYTEST, ("pip install pytest",), ("pytest -q",)],
            "Run `pip install pytest` before `pytest`; it is not on the PATH.",
        ),
        ([NO_PYTEST, ("make test",)], "Run `make test`; `pytest` is not on the PATH."),
        (
            [STALE, ("make schema",), ("make check",)],
            "Run `make schema` before `make check`; it has failed without that step.",
        ),
        (
            [("make check", "エラー: スキーマが古い", 2), ("make check --fresh",)],
            "Use `make check --fresh`; plain `make check` has failed.",
        ),
        (
            [("cargo test cart --lib", "error: no library targets found in package `shop`", 101), ("cargo test cart",)],
            "Leave `--lib` out of `cargo test`; it names a target or package that is not there.",
        ),
        (
            [("cargo test cart totals till", "error: unexpected argument 'totals' found", 1), ("cargo test cart",)],
            "Give `cargo test` one argument at a time; it rejects a further argument.",
        ),
        (
            [("npm run typecheck", 'npm error Missing script: "typecheck"', 1), ("npx tsc --noEmit",)],
            "Run `npx tsc --noEmit`; `npm run typecheck` is not available.",
        ),
        (
            [("npm run lint", 'npm error Missing script: "lint"', 1), ("cd web && npm run lint",)],
            "Run `npm run lint` from `web`; it has failed elsewhere.",
        ),
        (
            [("git pull", "fatal: Need to specify how to reconcile divergent branches.", 128), ("git pull --rebase",)],
            "Use `git pull --rebase`; plain `git pull` has failed.",
        ),
    ],
)
def test_a_command_lesson_names_what_fails_and_what_works(world, steps, rule):
    (lesson,) = twice(world, *steps)
    assert (lesson.rule, lesson.needs_edit, lesson.provenance) == (rule, False, "ai-executed")
    assert [cited.quote for cited in lesson.evidence] == [steps[0][0]] * 2
    assert [cited.quote for cited in lesson.remedies] == [steps[-1][0]] * 2


@pytest.mark.parametrize(
    "next_step",
    [
        ("which pytest",),
        ("uv run pytest --version",),
        ("uv pip install pytest",),
        ("grep -r pytest docs",),
        ("uv run ruff check",),
        ("make lint",),
        ("npm install test",),
        ("uv run pytest -q", "No module named shop", 2),
    ],
)
def test_another_job_or_another_failure_is_no_remedy(world, next_step):
    twice(world, NO_PYTEST, next_step)
    lesson = world.lesson("is not on the PATH")
    assert (lesson.rule, lesson.remedies, lesson.promoted) == ("`pytest` is not on the PATH.", (), False)


@pytest.mark.parametrize(
    "steps",
    [
        [("pytest", "FAILED test_total\nAssertionError: 3 != 4", 1), "cart.py", ("pytest -x",)],
        [STALE, "schema.sql", ("make check --fresh",)],
        [STALE, ("make check",)],
        [("git rebase main", "CONFLICT (content): Merge conflict in a.py", 1), ("git rebase main --autostash",)],
        [("cat ci.log | tail", "bash: pytest: command not found")],
        [("make test | tail", "error: unknown option '--list'")],
        [("git fetch", "fatal: Could not resolve host: example.com", 128)],
        [("ls docs/guide.md", "ls: docs/guide.md: No such file or directory", 1), ("ls doc/guide.md",)],
    ],
    ids=["red-green", "edited", "flake", "conflict", "displayed", "under-test", "offline", "probe"],
)
def test_a_failure_that_teaches_nothing_stays_out_of_the_queue(world, steps):
    assert twice(world, *steps) == []


@pytest.mark.parametrize(
    ("refused", "forced"),
    [
        ("git branch -d old", "git branch -D old"),
        ("git commit -m wip", "git commit --no-verify -m wip"),
        ("git commit -m wip", "HUSKY=0 git commit -m wip"),
        ("git push origin main", "git push --force-with-lease origin main"),
        ("make install", "sudo make install"),
    ],
)
def test_forcing_past_a_safeguard_is_never_offered(world, refused, forced):
    assert twice(world, (refused, "error: refused by policy", 1), (forced,)) == []


@pytest.mark.parametrize(
    "steps",
    [
        [("make test", "make: *** No targets specified and no makefile found.", 2), ("cd .trees/a && make test",)],
        [("npm test", "No tests found", 1), ("npm test --match='cart total'",)],
    ],
    ids=["scratch-folder", "one-test"],
)
def test_a_detail_of_one_task_is_no_remedy(world, steps):
    twice(world, *steps)
    (lesson,) = world.state.observations.values()
    assert lesson.needs_edit


@pytest.mark.parametrize(
    ("command", "error", "rules"),
    [
        (
            "gh pr create -l ui",
            "could not add label: 'ui' is archived",
            ["`gh pr create` keeps failing with `could not add label: 'ui' is archived`."],
        ),
        (
            "git add a.md && git commit -m a",
            "husky - pre-commit script failed (code 1)\n[FAILED] spellcheck",
            ["`git commit` keeps failing with `[FAILED] spellcheck`."],
        ),
        (
            "cargo fmt && cargo test cart totals",
            "error: unexpected argument 'totals' found",
            ["`cargo test` keeps failing with `error: unexpected argument 'totals' found`."],
        ),
        ("make test", "error: 2 checks failed", []),
        ("gh pr checks 7", "lint fail 2m", []),
        ("git push", "error: failed to push some refs to 'origin'", []),
    ],
)
def test_an_error_that_keeps_coming_without_a_remedy_is_shown_for_editing(world, command, error, rules):
    for _ in range(3):
        world.claude().user("go on").ran(command, error, 1)
    world.run()
    assert [(lesson.rule, lesson.needs_edit) for lesson in world.queue()] == [(rule, True) for rule in rules]


def test_one_incident_is_staged_but_not_queued(world):
    world.claude().user("go on").ran(*NO_PYTEST).ran("uv run pytest -q")
    world.run()
    assert world.queue() == []
    assert world.lesson("uv run pytest").reasons[0] == "failed 1 time in 1 session"


@pytest.mark.parametrize(
    "wrapped", ["uv run tools/seed.py", "uv run --with rich seeder", "python tools/seed.py", "npx seeder"]
)
def test_a_wrapper_is_not_blamed_for_its_childs_option(world, wrapped):
    (lesson,) = twice(world, (f"{wrapped} --dry", "error: unrecognized arguments: --dry", 2), (wrapped,))
    assert lesson.rule == f"Leave `--dry` out of `{wrapped}`, which rejects it."


@pytest.mark.parametrize(
    ("command", "error", "worked"),
    [
        ("gh run list --limit -1", 'invalid argument "-1" for "--limit" flag', "gh run list --limit 5"),
        ("git log --date=soon", "fatal: unrecognized argument: --date=soon", "git log --date=iso"),
    ],
)
def test_a_wrong_value_does_not_condemn_its_option(world, command, error, worked):
    assert not [lesson for lesson in twice(world, (command, error, 1), (worked,)) if "rejects" in lesson.rule]


def test_programs_with_one_cure_are_one_lesson(world):
    missing = ("mypy src", "zsh:1: command not found: mypy", 127)
    (lesson,) = twice(world, NO_PYTEST, ("uv run pytest -q",), missing, ("uv run mypy src",))
    assert lesson.rule.count("uv run") == 1 and "The same goes for" in lesson.rule
    assert "`pytest`" in lesson.rule and "`mypy`" in lesson.rule and len(lesson.evidence) == 4


def test_an_option_that_was_added_once_is_not_taken_for_the_cure(world):
    for option in ("--quiet", "--offline"):
        session = world.claude().user("go on")
        session.ran("cargo test -p till", "error: `till` did not match any packages", 101).ran(f"cargo test {option}")
    world.run()
    assert [lesson.remedies for lesson in world.queue()] == [()]


@pytest.mark.parametrize(
    ("command", "error", "rule"),
    [
        (
            "gh pr create --label ui",
            "could not add label: 'ui' not found",
            "Do not pass `--label ui` to `gh pr create`; it fails with `could not add label: 'ui' not found`.",
        ),
        ("gh pr create --base dev", "no commits between 'dev' and this branch", None),
        ("gh pr create --label ui", "could not add reviewer: 'ann' not found", None),
    ],
)
def test_an_options_value_is_blamed_only_if_the_error_says_that_it_does_not_exist(world, command, error, rule):
    for _ in range(3):
        world.claude().user("go on").ran(command, error, 1)
    world.run()
    (lesson,) = world.queue()
    assert (None if lesson.needs_edit else lesson.rule) == rule


@pytest.mark.parametrize("worked", ["make check --verbose", "DB=postgres://live/shop make check"])
def test_more_output_or_one_servers_address_is_no_finished_remedy(world, worked):
    assert all(lesson.needs_edit for lesson in twice(world, STALE, (worked,)))


def test_a_folder_is_named_only_if_it_is_the_usual_one(world):
    for folder in ("web", "api"):
        session = world.claude().user("go on").ran("npm test", "npm error Could not read package.json", 1)
        session.ran(f"cd {folder} && npm test")
    world.run()
    assert [lesson.needs_edit for lesson in world.queue()] == [True]


def test_what_a_wrapper_ran_is_not_pinned_on_the_wrapper(world):
    (lesson,) = twice(world, ("timeout 60 python3 fit.py", "ModuleNotFoundError: No module named 'rich'", 1))
    assert lesson.needs_edit


def test_a_here_document_that_the_sandbox_stops_is_not_the_programs_fault(world):
    error = "zsh:1: can't create temp file for here document: operation not permitted"
    (lesson,) = twice(world, ("python3 - <<E\nprint(1)\nE", error, 1), ("QUIET=1 python3 -c 'print(1)'",))
    assert lesson.rule == "Here-documents fail in the sandbox, which forbids the shell's temporary file."


def test_the_modules_that_one_interpreter_lacks_are_one_lesson(world):
    steps = [(f"python3 {name}.py", f"ModuleNotFoundError: No module named '{name}'", 1) for name in ("rich", "yaml")]
    (lesson,) = twice(world, *steps)
    assert len(lesson.evidence) == 4


def test_a_module_that_was_missed_in_one_session_is_no_finished_fact(world):
    for name in ("rich", "yaml"):
        world.claude().user("go on").ran("python3 a.py", f"ModuleNotFoundError: No module named '{name}'", 1)
    world.run()
    assert [lesson.needs_edit for lesson in world.queue()] == [True]


def test_causes_with_the_same_cure_are_one_lesson(world):
    errors = ("No module named 'rich'", "open /x/.cache/b: operation not permitted")
    steps = [step for error in errors for step in (("python3 a.py", error, 1), (".venv/bin/python a.py",))]
    (lesson,) = twice(world, *steps)
    assert lesson.rule.startswith("Run `.venv/bin/python`") and len(lesson.evidence) == 4


@pytest.mark.parametrize(
    ("path", "rule"),
    [("/shop/.git/index.lock", "Run commands that write under `.git` outside the sandbox."), ("/srv/out", None)],
)
def test_a_folder_that_the_sandbox_protects_is_named_instead_of_the_command(world, path, rule):
    for command in ("git add a.py", "git fetch"):
        session = world.claude().user("go on").ran(command, f"fatal: cannot open '{path}': Operation not permitted", 1)
        session.tool("Bash", {"command": command, "dangerouslyDisableSandbox": True}, "")
    world.run()
    (lesson,) = world.queue()
    assert (None if lesson.needs_edit else lesson.rule) == rule


def test_a_slip_that_is_soon_mended_must_recur_more_often(world):
    steps = (
        ("git add web/a.ts", "fatal: pathspec 'web/a.ts' did not match any files", 128),
        ("cd . && git add web/a.ts",),
    )
    assert twice(world, *steps) == []
    assert [lesson.rule[:35] for lesson in twice(world, *steps)] == ["Run `git add` from the project root"]


def test_an_error_is_not_pinned_on_one_command_of_several(world):
    steps = ("make assets && make site", "error: the schema is out of step", 2), ("make assets && make site --fresh",)
    assert [lesson.needs_edit for lesson in twice(world, *steps)] == [True]


@pytest.mark.parametrize(
    ("worked", "named"),
    [
        (".venv/bin/python seed.py", ".venv/bin/python"),
        ("{root}/.venv/bin/python seed.py", "./.venv/bin/python"),
        ("PYTHONPATH=lib uv run python3 seed.py", "PYTHONPATH=lib uv run python3"),
        ("source env/bin/activate && python seed.py", "source env/bin/activate && python"),
        ("cd api && .venv/bin/python seed.py", "cd api && .venv/bin/python"),
        ("/home/ann/envs/shop/bin/python seed.py", None),
    ],
)
def test_a_remedy_is_named_as_it_worked_or_is_a_lead(world, worked, named):
    failed = ("python3 seed.py", "ModuleNotFoundError: No module named 'rich'", 1)
    (lesson,) = twice(world, failed, (worked.format(root=world.root),))
    cause = "`python3` runs an interpreter that lacks `rich`."
    assert lesson.rule == (f"Run `{named}`; {cause}" if named else cause)


def test_a_program_of_the_project_is_blamed_by_its_path(world):
    failed = ("env/bin/python seed.py", "ModuleNotFoundError: No module named 'rich'", 1)
    (lesson,) = twice(world, failed, ("python3 seed.py",))
    assert lesson.rule == "Run `python3`; `env/bin/python` runs an interpreter that lacks `rich`."


def test_an_option_is_not_condemned_by_an_error_that_another_program_may_have_given(world):
    (lesson,) = twice(world, ("ls -l src", "error: unexpected argument '-l' found", 2))
    assert lesson.needs_edit


def test_an_option_that_was_replaced_is_named_as_the_cause(world):
    (lesson,) = twice(world, ("gh pr merge --squash", "GraphQL: not allowed here", 1), ("gh pr merge --rebase",))
    assert lesson.rule == "Use `gh pr merge --rebase`; `gh pr merge` fails with `--squash`."


def test_programs_with_different_forms_of_one_cure_are_each_spelled_out(world):
    steps = [
        step
        for name in ("shfmt", "taplo")
        for step in ((f"{name} .", f"bash: {name}: command not found", 127), (f"box x {name} -- {name} .",))
    ]
    (lesson,) = twice(world, *steps)
    assert "`box x shfmt -- shfmt`" in lesson.rule and "`box x taplo -- taplo`" in lesson.rule


def test_a_path_that_was_then_forced_in_was_not_left_out(world):
    ignored = ("git add a.py notes", "The following paths are ignored by one of your .gitignore files:\nnotes", 1)
    (lesson,) = twice(world, ignored, ("git add a.py && git add -f notes",))
    assert not lesson.remedies


@pytest.mark.parametrize(
    "steps",
    [
        [("cargo fmt --check", "error: the code differs", 1), ("cargo fmt",)],
        [("pack a b c", "error: unexpected argument 'c' found", 2), ("pack a",)],
        [("npm run lint", 'npm error Missing script: "lint"', 1), ("npx eslint src/cart.ts",)],
        [("npm run lint", 'npm error Missing script: "lint"', 1), ("npm install eslint",)],
    ],
    ids=["a-check-dropped", "two-may-be-allowed", "one-file", "installed"],
)
def test_a_success_that_does_not_show_the_cure_is_no_remedy(world, steps):
    assert not [lesson for lesson in twice(world, *steps) if lesson.remedies]


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("npm run lint", "`npm run lint` is not available."),
        ("npm --workspace web run lint", "`npm --workspace web run lint` is not available."),
        ("cd web && npm run lint", None),
        ("npm run ci", None),
    ],
)
def test_a_script_is_called_missing_only_as_it_was_typed(world, command, rule):
    (lesson,) = twice(world, (command, 'npm error Missing script: "lint"', 1))
    assert (None if lesson.needs_edit else lesson.rule) == rule


@pytest.mark.parametrize(
    ("step", "start"),
    [
        (("ls src; echo ===; ls docs", "(eval):1: == not found", 1), "Zsh fails on an unquoted word"),
        (
            ("sleep 60; tail out.log", "<tool_use_error>Blocked: sleep 60 followed by: tail out.log", 1),
            "A long `sleep`",
        ),
    ],
)
def test_a_slip_of_the_shell_is_a_whole_rule_once_it_has_recurred_enough(world, step, start):
    assert twice(world, step) == []
    (lesson,) = twice(world, step)
    assert lesson.rule.startswith(start) and not lesson.needs_edit


@pytest.mark.parametrize(
    ("later", "queued"),
    [("jq .name a.json", False), ("jq .name a.json 2>/dev/null | head", True), ("echo jq", True)],
)
def test_a_missing_program_that_has_worked_since_leaves_the_queue(world, later, queued):
    missing = ("jq . b.json", "zsh:1: command not found: jq", 127)
    assert len(twice(world, missing)) == 1
    world.claude().user("go on").ran(later)
    world.run()
    assert bool(world.queue()) is queued
    assert [lesson.rule for lesson in twice(world, missing)] == ["`jq` is not on the PATH."]


def test_an_option_of_a_later_command_in_the_pipe_is_no_counter_evidence(world):
    world.claude().user("go on").ran("cat notes.md | grep -A 3 title")
    (lesson,) = twice(world, ("cat -A a.txt", "cat: illegal option -- A", 1))
    assert lesson.against == ()


@pytest.mark.parametrize(
    ("steps", "guard"),
    [
        ([NO_PYTEST, ("uv run pytest -q",)], "never bare `pytest`; instead `uv`"),
        ([("du --si out", "du: unrecognized option '--si'", 1), ("du -h out",)], "never `du --si`; instead `du`"),
        ([("du --si out", "du: unrecognized option '--si'", 1), ("du out",)], "never `du --si`; instead `du`"),
        ([("du --si out", "du: unrecognized option '--si'", 1)], "never `du --si`; instead `du`"),
        ([("rg a -g *.md", "zsh:1: no matches found: *.md", 1), ("rg a -g '*.md'",)], "no matches found"),
        ([("echo ===", "zsh:1: == not found", 1)], "== not found"),
        (
            [
                (
                    "python3 - <<E\nprint(1)\nE",
                    "zsh:1: can't create temp file for here document: operation not permitted",
                    1,
                )
            ],
            "here doc",
        ),
    ],
)
def test_the_wording_of_a_command_lesson_gives_its_guard(world, steps, guard):
    for _ in range(3):
        lessons = twice(world, *steps)
    assert guard in described(certain_check(lessons[0].rule))


def test_any_later_use_of_a_missing_program_counts_however_busy_another_agent_was(world, monkeypatch):
    monkeypatch.setattr("pipeline.stages.mining.quotes.CALLS_COMPARED", 2)
    for _ in range(2):
        world.codex(days_ago=9).user("go on").ran("go test ./...", "zsh:1: command not found: go", 127)
    world.codex(days_ago=6).user("go on").ran("go build .")
    world.claude(days_ago=1).user("go on").ran("go vet .").ran("go run .")
    world.run()
    assert world.queue() == []
    assert [cited.quote for cited in world.lesson("not on the PATH").against] == ["go build ."]


def test_an_option_that_failed_once_does_not_speak_for_the_failures_on_another(world):
    for _ in range(4):
        world.claude().user("go on").ran("grep --type py cart .", "grep: unrecognized option `--type'", 2)
    world.claude().user("go on").ran("grep -P cart a.py", "grep: invalid option -- P", 2).ran("grep cart a.py")
    world.run()
    (lesson,) = world.queue()
    assert "--type" in lesson.rule and "-P" not in lesson.rule


def test_a_lesson_says_how_many_failures_were_on_the_module_that_it_names(world):
    world.claude().user("go on").ran("python3 b.py", "ModuleNotFoundError: No module named 'rich'", 1)
    (lesson,) = twice(world, ("python3 a.py", "ModuleNotFoundError: No module named 'yaml'", 1))
    assert lesson.reasons[0] == "failed 3 times in 3 sessions, 2 of them on `yaml`"
