"""Times `bundle list` on a large transcript against a bare `json.loads` loop (F), and takes its peak memory."""

import argparse
import statistics
import sys
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import bare_loop, peak_megabytes, scratch


class Indexing(NamedTuple):
    megabytes: float
    bare_seconds: float
    seconds: float
    peak_megabytes: float


def join_sessions(corpus: Path, agent: str, megabytes: int, target: Path) -> None:
    """One agent's sessions end to end and byte for byte, over again if they are too few."""
    own = [p for p in sorted(corpus.rglob("*.jsonl")) if p.name.startswith("rollout-") == (agent == "codex")]
    own = [path for path in own if path.stat().st_size and not path.name.startswith("agent-")]
    if not own:
        sys.exit(f"No {agent} transcripts in {corpus}.")
    with target.open("wb") as file:
        for path in cycle(own):
            with path.open("rb") as source:
                file.writelines(line if line.endswith(b"\n") else line + b"\n" for line in source)
            if file.tell() >= megabytes * 1_000_000:
                return


def measure_indexing(corpus: Path, agent: str = "claude", megabytes: int = 200, repeats: int = 5) -> Indexing:
    with scratch() as place:
        transcript = place.home / ("rollout-large.jsonl" if agent == "codex" else "large.jsonl")
        join_sessions(corpus, agent, megabytes, transcript)
        pairs = [(bare_loop(transcript), place.time("bundle", "list", transcript)) for _ in range(repeats)]
        bare, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
        peak = peak_megabytes(place.start("bundle", "list", transcript))
        return Indexing(transcript.stat().st_size / 1e6, bare, ours, peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of transcripts to build the large one from")
    parser.add_argument("--agent", choices=["claude", "codex"], default="claude")
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    result = measure_indexing(args.corpus, args.agent, args.megabytes, args.repeats)
    print(
        f"{result.megabytes:.0f} MB: F {result.bare_seconds:.2f} s, index {result.seconds:.2f} s: "
        f"{result.seconds / result.bare_seconds:.2f} F, peak {result.peak_megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
