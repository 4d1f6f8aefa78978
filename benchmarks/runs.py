"""Times `run`: first over a folder of transcripts, with nothing new, and on one huge transcript."""

import argparse
import statistics
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.histories import one_long_transcript
from benchmarks.measure import bare_loop, median, peak_megabytes, scratch, warm
from insight_forge_tui.demo.transcripts import ClaudeScript, CodexScript


def first_run_seconds(folder: Path) -> float:
    warm(folder)
    with scratch() as place:
        return place.time("run", "--from", folder)


def first_run(folder: Path, repeats: int = 7) -> tuple[float, float]:
    """F and our time, taken in turns."""
    warm(folder)
    pairs = [(bare_loop(folder), first_run_seconds(folder)) for _ in range(repeats)]
    bare, ours = zip(*pairs, strict=True)
    return statistics.median(bare), statistics.median(ours)


def nothing_new(transcripts: int = 5000) -> float:
    """The hardest case: every transcript on disk is this project's."""
    with scratch() as place:
        start = datetime(2026, 1, 1, tzinfo=UTC)
        for number in range(transcripts):
            kind, home = (ClaudeScript, ".claude") if number % 2 else (CodexScript, ".codex")
            session = kind(place.home / home, f"session {number}", place.project, start)
            session.user(f"look into ticket {number}").ran("make test", "ok").agent("Done.")
        place.output("run", "--active-grace", 0)
        if not place.output("run").startswith(b"Nothing new"):
            raise RuntimeError("the second run found something new")
        return median(lambda: place.time("run"), 9)


def huge_transcript_megabytes(corpus: Path, size: int = 2 * 10**9) -> float:
    with scratch() as place:
        transcript = one_long_transcript(corpus, place.home / "long.jsonl", size)
        return peak_megabytes(place.start("run", "--from", transcript))


def main() -> None:
    parser = argparse.ArgumentParser(description="Times a first run against a bare json.loads loop (F).")
    parser.add_argument("transcripts", type=Path)
    bare, ours = first_run(parser.parse_args().transcripts.resolve())
    print(f"F {bare:.2f} s, first run {ours:.2f} s: {ours / bare:.2f} F")


if __name__ == "__main__":
    main()
