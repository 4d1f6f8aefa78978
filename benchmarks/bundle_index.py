"""Times `bundle list` on a large transcript against a bare `json.loads` loop (F), and takes its peak memory."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from first_run import bare_loop


class Indexing(NamedTuple):
    megabytes: float
    bare_seconds: float
    seconds: float
    peak_megabytes: float


def grow_transcript(transcripts: Path, agent: str, megabytes: int, target: Path) -> None:
    """Join one agent's transcripts into one file, over again if they are too few."""
    own = [p for p in sorted(transcripts.rglob("*.jsonl")) if p.name.startswith("rollout-") == (agent == "codex")]
    own = [path for path in own if path.stat().st_size and not path.name.startswith("agent-")]
    if not own:
        sys.exit(f"No {agent} transcripts in {transcripts}.")
    with target.open("wb") as file:
        for path in cycle(own):
            with path.open("rb") as source:
                file.writelines(line for line in source if line.endswith(b"\n"))
            if file.tell() >= megabytes * 1_000_000:
                return


def _list_segments(program: str, transcript: Path) -> tuple[float, float]:
    env = {"HOME": str(transcript.parent), "PATH": os.defpath}
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([program, "bundle", "list", transcript], env=env, stdout=quiet, stderr=quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"`bundle list {transcript}` failed.")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(program: str, transcripts: Path, agent: str = "claude", megabytes: int = 200, repeats: int = 5) -> Indexing:
    with tempfile.TemporaryDirectory() as scratch:
        transcript = Path(scratch, "rollout-large.jsonl" if agent == "codex" else "large.jsonl")
        grow_transcript(transcripts, agent, megabytes, transcript)
        runs = [(bare_loop(transcript.parent), *_list_segments(program, transcript)) for _ in range(repeats)]
        bare, ours, peaks = zip(*runs, strict=True)
        return Indexing(transcript.stat().st_size / 1e6, statistics.median(bare), statistics.median(ours), max(peaks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="a folder of transcripts to build the large one from")
    parser.add_argument("--program", default=str(Path(sys.executable).with_name("insight-forge")))
    parser.add_argument("--agent", choices=["claude", "codex"], default="claude")
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    result = measure(args.program, args.transcripts, args.agent, args.megabytes, args.repeats)
    print(
        f"{result.megabytes:.0f} MB: F {result.bare_seconds:.2f} s, index {result.seconds:.2f} s: "
        f"{result.seconds / result.bare_seconds:.2f} F, peak {result.peak_megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
