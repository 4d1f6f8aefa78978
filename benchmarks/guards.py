"""Times the hook with 50 guards enforced on a large transcript (P), and replaying them over some transcripts (T)."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.app import first_paint
from benchmarks.hook import add_turn
from benchmarks.measure import PROGRAM, Scratch, scratch
from insight_forge_tui.demo.transcripts import ClaudeScript

_BANNED = (
    "npm, yarn, pip install, git add -A, git add ., git stash, git reset --hard, git commit --amend, git push --force, "
    "git push origin main, git rebase, git checkout ., gh pr merge, rm -rf, sudo, pkill, sed -i, cargo clean, "
    "docker-compose, --no-verify"
)
_STEPS = ("make check", "pnpm test", "go test", "cargo clippy", "mise run lint")
_FOLDERS = ("src", "lib", "cmd", "internal", "apps")


def guard_texts() -> list[str]:
    checks = [{"never": {"command": command}} for command in _BANNED.split(", ")]
    checks += [{"never": {"edit": glob}} for glob in ("dist/**", "*.lock", "gen/**", "vendor/**", "*.snap")]
    moments = ("git commit", "git push", "gh pr create")
    checks += [{"before": {"command": moment, "needs": {"command": step}}} for moment in moments for step in _STEPS]
    checks += [{"after": {"edit": f"{folder}/**", "needs": {"edit": "CHANGELOG.md"}}} for folder in _FOLDERS]
    errors = ("no matches found", "command not found", "not permitted", "unknown flag", "missing script")
    checks += [{"on_error": {"text": text}} for text in errors]
    return [json.dumps({"rule": f"Rule {number}.", **check}) for number, check in enumerate(checks)]


def _add_guards(place: Scratch, *, enforced: bool) -> None:
    """In one process, since fifty commands would take longer than the measurement."""
    program = (
        "import sys; from pipeline.project import Project; from pipeline.store.base import KnowledgeBase\n"
        "from pipeline.hooks.enforcing import enforce; from pipeline.stages.guards.library import add_guard\n"
        "base = KnowledgeBase.open(Project.locate(None))\n"
        f"for text in sys.argv[1:]: guard = add_guard(base, text); {enforced} and enforce(base, guard)"
    )
    subprocess.run([sys.executable, "-c", program, *guard_texts()], cwd=place.project, env=place.env, check=True)


def measure_hook(megabytes: int = 200, repeats: int = 20) -> dict[str, float]:
    """Median seconds for P, and for each kind of call."""
    with scratch() as place:
        session = ClaudeScript(place.home / ".claude", "long", place.project, datetime.now(UTC))
        add_turn(session)
        while session.path.stat().st_size < megabytes * 1_000_000:
            add_turn(session)
        _add_guards(place, enforced=True)
        where = {"session_id": session.session, "transcript_path": str(session.path), "cwd": session.cwd}

        def timed(command: list[str], event: str = "", line: str = "", expected: bytes = b"") -> float:
            payload = {"hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": line}, **where}
            start = time.perf_counter()
            done = subprocess.run(command, input=json.dumps(payload).encode(), env=place.env, capture_output=True)
            elapsed = time.perf_counter() - start
            if done.stderr or expected not in done.stdout or (done.stdout and not expected):
                raise SystemExit(f"{event} {line}: {done.stderr or done.stdout!r}")
            return elapsed

        hook = [PROGRAM, "hook", "--agent", "claude", "--guards", str(place.home / ".local/state/insight-forge/guards")]
        rounds = []
        for _ in range(repeats):
            add_turn(session.edited("tools/basket.js"))
            rounds.append(
                {
                    "bare": timed([sys.executable, "-c", "pass"]),
                    "idle call": timed(hook, "PreToolUse", "git status --short && pnpm test 2>&1 | tail"),
                    "idle stop": timed(hook, "Stop"),
                    "ban": timed(hook, "PreToolUse", "cd web && npm install | tail", b"deny"),
                    "missing step": timed(hook, "PreToolUse", "git add tools && git commit -m 'Add a basket'", b"deny"),
                }
            )
    return {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}


def measure_replay(corpus: Path, repeats: int = 5) -> tuple[float, float, float]:
    """T, and the time of `guards`: when all 50 are new, and after one more session."""
    with scratch() as place:
        place.output("run", "--from", corpus)
        _add_guards(place, enforced=False)
        rounds = []
        for number in range(repeats):
            for cached in place.home.rglob(".cache/replays"):
                cached.unlink()
            first = place.time("guards")
            session = ClaudeScript(place.home / ".claude", f"more-{number}", place.project, datetime.now(UTC))
            session.user("add a basket page").edited("src/basket.js").ran("git commit -am basket").agent("Done.")
            place.output("run")
            rounds.append((first_paint(place.project), first, place.time("guards")))
    empty, first, ours = map(statistics.median, zip(*rounds, strict=True))
    return empty, first, ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help="transcripts to replay")
    parser.add_argument("--megabytes", type=int, default=200)
    args = parser.parse_args()
    times = measure_hook(args.megabytes)
    for name, seconds in times.items():
        print(f"{name:<14}{seconds * 1000:7.1f} ms {seconds / times['bare']:6.1f} P")
    if args.corpus:
        empty, *replays = measure_replay(args.corpus.resolve())
        for name, seconds in zip(("first replay", "later replay"), replays, strict=True):
            print(f"{name:<14}{seconds * 1000:7.1f} ms {seconds / empty:6.1f} T")


if __name__ == "__main__":
    main()
