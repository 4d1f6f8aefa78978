"""Times `run`: the first, after one more session, with nothing new, and on one huge transcript."""

import argparse
import shutil
import statistics
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from benchmarks.histories import one_long_transcript
from benchmarks.measure import Scratch, bare_loop, median, peak_megabytes, scratch, warm
from benchmarks.other_agents import WRITERS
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


@dataclass(frozen=True)
class OneMore:
    seconds: float
    """The median over real sessions, which were kept out of the first run."""
    megabytes: float
    stored_bytes: int
    """What a short session with no lesson adds to the knowledge base, caches included."""


def one_more_session(folder: Path, repeats: int = 9) -> OneMore:
    with scratch() as place:
        history = place.home / "history"
        shutil.copytree(folder, history, copy_function=lambda source, link: Path(link).symlink_to(source))
        paths = sorted(path for path in history.rglob("*.jsonl") if "subagents" not in path.parts)
        *timed, weighed = later = paths[:: max(1, len(paths) // (repeats + 1))][: repeats + 1]
        for path in later:
            path.rename(path.with_suffix(".later"))
        place.output("run", "--from", history)
        times = []
        for path in timed:
            path.with_suffix(".later").rename(path)
            times.append(place.time("run", "--from", history))
        weighed.with_suffix(".later").rename(weighed)
        megabytes = peak_megabytes(place.start("run", "--from", history))
        before = _stored_bytes(place)
        session = ClaudeScript(history, "short", place.project, datetime.now(UTC))
        session.user("what is in the basket module?").agent("Two classes.")
        if not place.output("run", "--from", history).startswith(b"Read 1 session"):
            raise RuntimeError("the short session was not read")
        return OneMore(statistics.median(times), megabytes, _stored_bytes(place) - before)


def _stored_bytes(place: Scratch) -> int:
    return sum(path.stat().st_size for path in (place.project / ".insight-forge").rglob("*") if path.is_file())


def nothing_new(transcripts: int = 5000) -> float:
    """The hardest case: every transcript on disk is this project's. All agents have equally many."""
    writers = list(WRITERS.values())
    with scratch() as place:
        start = datetime(2026, 1, 1, tzinfo=UTC)
        for number in range(transcripts):
            prompt, turn = f"look into ticket {number}", number % (len(writers) + 2)
            if turn < len(writers):
                writers[turn](place.home, place.project, str(number), start + timedelta(minutes=number), prompt)
            else:
                kind, home = (ClaudeScript, ".claude") if turn % 2 else (CodexScript, ".codex")
                session = kind(place.home / home, f"session {number}", place.project, start)
                session.user(prompt).ran("make test", "ok").agent("Done.")
        place.output("run", "--active-grace", 0)
        if not place.output("run").startswith(b"Nothing new"):
            raise RuntimeError("the second run found something new")
        return median(lambda: place.time("run"), 9)


def listing(projects: int = 50, sessions: int = 20) -> float:
    """`projects`, when every other one has a knowledge base."""
    with scratch() as place:
        start = datetime(2026, 1, 1, tzinfo=UTC)
        for project in range(projects):
            root = place.home / "code" / f"project-{project}"
            (root / ".git").mkdir(parents=True)
            (root / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
            for number in range(sessions):
                kind, home = (ClaudeScript, ".claude") if number % 2 else (CodexScript, ".codex")
                session = kind(place.home / home, f"{project} {number}", root, start)
                session.user(f"look into ticket {number}").ran("make test", "ok").agent("Done.")
                session.user(f"Never edit the files in vendor{project}/.").agent("Understood.")
            if project % 2:
                place.output("run", "--active-grace", 0, "--project", root)
        if len(place.output("projects").splitlines()) != projects:
            raise RuntimeError("not every project was listed")
        return median(lambda: place.time("projects"), 9)


def searching(folder: Path) -> float:
    """The slower of a rare word and one that most turns hold."""
    with scratch() as place:
        place.output("run", "--from", folder)
        return max(median(partial(place.time, "search", word, "--json")) for word in ("rebase", "the"))


def huge_transcript_megabytes(corpus: Path, size: int = 2 * 10**9) -> float:
    with scratch() as place:
        transcript = one_long_transcript(corpus, place.home / "long.jsonl", size)
        return peak_megabytes(place.start("run", "--from", transcript))


def main() -> None:
    parser = argparse.ArgumentParser(description="Times a first run against a bare json.loads loop (F).")
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--one-more", action="store_true", help="time a run after one more session instead")
    args = parser.parse_args()
    if args.one_more:
        more = one_more_session(args.transcripts.resolve())
        print(
            f"{more.seconds * 1000:.0f} ms, {more.megabytes:.0f} MB; a short session stores {more.stored_bytes} bytes"
        )
        return
    bare, ours = first_run(args.transcripts.resolve())
    print(f"F {bare:.2f} s, first run {ours:.2f} s: {ours / bare:.2f} F")


if __name__ == "__main__":
    main()
