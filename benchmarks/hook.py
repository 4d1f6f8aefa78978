"""Times a Stop hook with nothing to store, on a large transcript already seen, against `python -c pass` (P)."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import PROGRAM, scratch
from insight_forge_tui.demo.transcripts import ClaudeScript
from pipeline.store.files import lock_on


class Timings(NamedTuple):
    """Seconds; all but the first are medians."""

    first_sight: float
    bare: float
    unchanged: float
    one_more_turn: float

    @property
    def ratio(self) -> float:
        return max(self.unchanged, self.one_more_turn) / self.bare


def add_turn(session: ClaudeScript) -> None:
    session.user("add a basket page").ran("cat src/basket.js", "const total = price * count;\n" * 700).agent("Done.")


def _await_background_runs(home: Path) -> None:
    """The hook's runs go on during the measurement, as they would in use, and must end before their folder goes."""
    while any(home.rglob("background/*.waiting")):
        time.sleep(0.5)
    for path in home.rglob("background/*.lock"):
        with lock_on(path):
            pass


def measure_hook(megabytes: int = 200, repeats: int = 30) -> Timings:
    with scratch() as place:
        project, env = place.project, place.env
        session = ClaudeScript(place.home / ".claude", "long", project, datetime.now(UTC))
        add_turn(session)
        while session.path.stat().st_size < megabytes * 1_000_000:
            add_turn(session)
        where = {"session_id": session.session, "transcript_path": str(session.path), "cwd": str(project)}
        payload = json.dumps({"hook_event_name": "Stop", "last_assistant_message": "Done.", **where}).encode()

        def timed(*command: str, expected: bytes = b"") -> float:
            start = time.perf_counter()
            done = subprocess.run(command, input=payload, cwd=project, env=env, check=True, capture_output=True)
            elapsed = time.perf_counter() - start
            if done.stderr or expected not in done.stdout:  # a hook exits 0 even when it fails
                raise SystemExit(f"{command}: {done.stderr or done.stdout!r}")
            return elapsed

        hook = (PROGRAM, "hook", "--agent", "claude")
        place.output("run")
        first_sight = timed(*hook, expected=b"block")
        rounds = []
        for _ in range(repeats):
            bare, unchanged = timed(sys.executable, "-c", "pass"), timed(*hook)
            add_turn(session)
            rounds.append((bare, unchanged, timed(*hook)))
        _await_background_runs(place.home)
    return Timings(first_sight, *map(statistics.median, zip(*rounds, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=30)
    args = parser.parse_args()
    timings = measure_hook(args.megabytes, args.repeats)
    for name, seconds in timings._asdict().items():
        print(f"{name.replace('_', ' '):<14}{seconds * 1000:7.1f} ms {seconds / timings.bare:6.1f} P")


if __name__ == "__main__":
    main()
