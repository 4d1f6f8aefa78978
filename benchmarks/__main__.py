"""Measures every speed target as a ratio, then every command and pane on three sizes of history. Linux only."""

import argparse
import statistics
from pathlib import Path

from benchmarks import app, audit, bundle_index, guards, hook, runs
from benchmarks.everything import time_everything
from benchmarks.histories import multiply
from benchmarks.measure import median, scratch


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ratio_row(work: str, target: float, unit: str, baseline: float, ours: float) -> None:
    row(work, f"{target} {unit}", f"{ours / baseline:.2f} {unit}", f"{ours * 1000:.0f} ms / {baseline * 1000:.0f} ms")


def targets(corpus: Path, tenfold: Path) -> None:
    row("Work", "Target", "Measured", "Ours / yardstick")
    row("---", "---", "---", "---")
    bare, first = runs.first_run(corpus)
    ratio_row("First `run` over the corpus", 0.5, "F", bare, first)
    row("Memory, all processes, 2 GB transcript", "250 MB", f"{runs.huge_transcript_megabytes(corpus):.0f} MB", "")
    empty, start = app.start_up()
    more, tenfold_more = runs.one_more_session(corpus), runs.one_more_session(tenfold)
    ratio_row("`run` after one more session", 2, "T", empty, more.seconds)
    ratio_row("The same, at ten times the history", 5, "T", empty, tenfold_more.seconds)
    row("Memory for that", "250 MB", f"{tenfold_more.megabytes:.0f} MB", "")
    stored = max(more.stored_bytes, tenfold_more.stored_bytes)
    row("Stored for a short session with no lesson", "5 KB", f"{stored / 1000:.1f} KB", "")
    ratio_row("`run` with nothing new, 5,000 transcripts", 1, "T", empty, runs.nothing_new())
    ratio_row("`projects`, 50 projects of 20 sessions", 3, "T", empty, runs.listing())
    ratio_row("`search` over the corpus", 3, "T", empty, runs.searching(corpus))
    ratio_row("`tui` usable, 10,000 observations", 2, "T", empty, start)
    for key, times in app.key_to_repaint().items():
        ratio_row(f"Key to repaint, same size: {key}", 3, "× a bare move", *times)
    for size in (0, app.OBSERVATIONS):
        ratio_row(
            f"Appended line to screen, {size:,} extra observations", 2, "T", *app.watch_latency(observations=size)
        )
    ratio_row("Appended line to screen, the corpus in the ledger", 1, "T", *app.watch_latency(corpus=corpus))
    hooked = hook.measure_hook()
    ratio_row("A hook with nothing to store, 200 MB", 4, "P", hooked.bare, hooked.ratio * hooked.bare)
    guarded = guards.measure_hook()
    idle, refusing = max(guarded["idle call"], guarded["idle stop"]), max(guarded["ban"], guarded["missing step"])
    ratio_row("A hook with nothing to do, 50 guards, 200 MB", 3, "P", guarded["bare"], idle)
    ratio_row("A hook that refuses a call", 8, "P", guarded["bare"], refusing)
    paint, first_replay, replay = guards.measure_replay(corpus)
    ratio_row("Replaying 50 guards over the corpus, all of them new", 3, "T", paint, first_replay)
    ratio_row("The same, after one more session", 3, "T", paint, replay)
    ratio_row("Ten times the history", 12, "×", first, median(lambda: runs.first_run_seconds(tenfold), 3))
    index = bundle_index.measure_indexing(corpus)
    ratio_row(
        f"`bundle list`, 200 MB (peak {index.peak_megabytes:.0f} MB)", 0.5, "F", index.bare_seconds, index.seconds
    )
    run, audited, *_ = (
        statistics.median(times) for times in zip(*(audit.measure([corpus]) for _ in range(3)), strict=True)
    )
    ratio_row("`audit`, 500 rules, the corpus's ledger", 1, "× a first run", run, audited)


def commands(histories: dict[str, Path]) -> None:
    columns = [time_everything(folder) for folder in histories.values()]
    row("Milliseconds, one run each", *histories)
    row(*["---"] * (1 + len(histories)))
    for name in columns[0]:
        row(f"`{name}`", *(f"{times[name] * 1000:.0f}" for times in columns))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path, help="transcripts, in one folder for each project")
    parser.add_argument("--only", choices=["targets", "commands"])
    parser.add_argument("--tenfold", type=Path, help="keep the tenfold history here, for the next time")
    args = parser.parse_args()
    corpus = args.corpus.resolve()
    projects = sorted((p for p in corpus.iterdir() if p.is_dir()), key=lambda p: len(list(p.rglob("*.jsonl"))))
    with scratch() as place:
        tenfold = (args.tenfold or place.home / "tenfold").resolve()
        if not tenfold.exists():
            multiply(corpus, tenfold, 10)
        if args.only != "commands":
            targets(corpus, tenfold)
            print()
        if args.only != "targets":
            commands({"One project": projects[len(projects) // 2], "Corpus": corpus, "Ten times": tenfold})


if __name__ == "__main__":
    main()
