"""A command that a hook refuses is a failure to learn from."""

import json

import pytest


def refuse_in_claude(world, command, reason):
    output = f"PreToolUse:Bash hook error: [/home/ann/check.sh]: {reason}"
    return world.claude().tool("Bash", {"command": command}, output, error=True)


def refuse_in_codex(world, command, reason, code_mode=False):
    output = f"Command blocked by PreToolUse hook: {reason}. Command: {command}"
    call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})}
    if code_mode:
        call = {"type": "custom_tool_call", "name": "exec", "input": f"tools.exec_command({{cmd: '{command}'}})"}
        output = f"Script failed\nWall time 0.1 seconds\nOutput:\nScript error:\n{output}"
    session = world.codex()
    for payload in (call, {"type": call["type"] + "_output", "output": output}):
        session.write({"type": "response_item", "payload": payload | {"call_id": session.session}})
    return session


@pytest.mark.parametrize("refuse", [refuse_in_claude, refuse_in_codex, lambda *given: refuse_in_codex(*given, True)])
@pytest.mark.parametrize(
    ("command", "reason", "worked", "rule"),
    [
        ("cd api && pip install rich", "use uv add", "uv add rich", "Run `uv add` instead of `pip install`"),
        ("grep -r total .", "rg is faster", "rg total .", "Run `rg` instead of `grep`"),
        (
            "git push --force",
            "no --force; use --force-with-lease",
            "git push --force-with-lease",
            "Run `git push --force-with-lease` instead of `git push --force`",
        ),
    ],
)
def test_what_the_hook_asks_for_is_the_remedy(world, refuse, command, reason, worked, rule):
    for _ in range(2):
        refuse(world, command, reason).ran(worked)
    world.run()
    assert world.lesson("hook").rule == f"{rule}, which a hook refuses."
    assert world.lesson("hook").promoted
    assert [call.status for _, call in world.history().calls()] == ["denied", "ok"] * 2


@pytest.mark.parametrize(
    "dodge", ["/bin/rm -r build", "command rm -r build", "SKIP=1 rm -r build", "find build -delete"]
)
def test_a_way_round_the_hook_is_no_remedy(world, dodge):
    for _ in range(3):
        refuse_in_claude(world, "rm -r build", "rm is not allowed").ran(dodge)
    world.run()
    assert world.lesson("hook").needs_edit and not world.lesson("hook").remedies


def test_our_own_refusals_are_no_evidence(world):
    for _ in range(3):
        refuse_in_claude(world, "npm ci", "Insight Forge: use pnpm").ran("pnpm ci")
    world.run()
    assert not world.state.observations


def test_a_refused_command_is_not_its_own_remedy(world):
    for _ in range(2):
        refuse_in_claude(world, "rtk git status -s", "plain git only: run rtk git status").ran("rtk git status")
    world.run()
    assert world.lesson("hook").needs_edit


@pytest.mark.parametrize(
    ("command", "reason", "worked", "rule"),
    [
        ("grep -r -i total .", "refused grep -r -i total . so use rg", "rg total .", "`rg` instead of `grep`"),
        ("grep -n total .", "search with rg -n", "rg -n total .", "`rg` instead of `grep`"),
        ("rm -r -f out", "no -r or -f here: use trash", "trash out", "`trash` instead of `rm` with `-r` and `-f`"),
        ("cat a.txt", "read files with box show", "box show a.txt", "`box show` instead of `cat`"),
        (
            "git status",
            "put box quiet in front",
            "box quiet git status",
            "`box quiet git status` instead of `git status`",
        ),
        (
            "python3 a.py",
            "use the virtual environment",
            ".venv/bin/python a.py",
            "`.venv/bin/python` instead of `python3`",
        ),
    ],
)
def test_a_refusal_names_just_what_was_refused_and_what_worked(world, command, reason, worked, rule):
    for _ in range(2):
        refuse_in_claude(world, command, reason).ran(worked)
    world.run()
    assert world.lesson("hook").rule == f"Run {rule}, which a hook refuses."


@pytest.mark.parametrize("worked", ["box git status", "box show a.txt", "box --quiet lint"])
def test_a_bare_wrapper_is_no_remedy(world, worked):
    for _ in range(2):
        refuse_in_claude(world, "cat a.txt", "commands go through box").ran(worked)
    world.run()
    assert world.lesson("hook").needs_edit and not world.lesson("hook").remedies


@pytest.mark.parametrize(
    ("calls", "ending"),
    [
        (
            [(own, f"try again as: box {own}", f"box {own}") for own in ("cargo test", "git status -s", "make site")],
            " The same goes for `git`, `make`.",
        ),
        (
            [
                ("grep total .", "old tools are off", "rg total ."),
                ("pip install rich", "old tools are off", "pip3 install rich"),
            ],
            " Likewise, run `pip3 install` for `pip install`.",
        ),
    ],
)
def test_one_hook_is_one_lesson(world, calls, ending):
    for command, reason, worked in [calls[0], *calls, *calls]:
        refuse_in_claude(world, command, reason).ran(worked)
    world.run()
    assert world.lesson("hook").rule.endswith(ending)


def test_all_that_a_hook_wants_run_by_one_tool_is_one_lesson(world):
    for refused, worked in 2 * [("cat a.py", "slim read a.py"), ("rg total", "slim grep total")]:
        refuse_in_claude(world, refused, f"try: {worked}").ran(worked)
    world.run()
    (lesson,) = world.queue()
    assert "`slim read`" in lesson.rule and "`slim grep`" in lesson.rule
