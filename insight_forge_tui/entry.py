"""The `insight-forge` executable."""

import gc
import os
import sys


def main() -> None:
    # PYTHONPATH may name a project that has a `pipeline` or `styles` of its own.
    if os.environ.get("PYTHONPATH"):
        sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    arguments = sys.argv[1:]
    # An agent waits for its hooks, and importing click alone takes longer than one may.
    if arguments[:1] == ["hook"] and not {"--help", "-h"}.intersection(arguments):
        gc.disable()
        words = iter(part for word in arguments[1:] for part in (word.split("=", 1) if word[:2] == "--" else [word]))
        options = dict(zip(words, words, strict=False))
        hook(*(options.get(name, "") for name in ("--agent", "--project", "--forge-dir", "--guards")))
        gc.freeze()
        return
    # Only the app and the watcher live long enough for collecting garbage to repay its cost.
    if not {"tui", "watch"}.intersection(arguments):
        gc.disable()
    from insight_forge_tui.cli.main import main as command_line

    try:
        command_line()
    finally:
        gc.freeze()  # spares the collection at exit


def hook(agent: str, project: str, forge: str, guards: str) -> None:
    """Never fails: a client shows any other exit status as an error, and takes 2 as an order to go on working."""
    try:
        from pipeline.agents.registry import having
        from pipeline.hooks.respond import PAYLOAD_LIMIT, HookCall, respond

        if agent not in having("hooks") or sys.stdin.isatty():
            raise ValueError(f"it needs --agent {' or --agent '.join(having('hooks'))}, and a payload on stdin")
        call = HookCall(sys.stdin.buffer.read(PAYLOAD_LIMIT + 1), agent, project, forge, guards)
        if answer := respond(call):
            os.write(1, answer.encode() + b"\n")
        problems = call.problems
    except Exception as error:
        problems = [str(error) or type(error).__name__]
    for problem in problems:
        print(f"insight-forge hook: {repr(problem)[1:-1]}", file=sys.stderr)
