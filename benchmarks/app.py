"""Times the app in a pseudo-terminal, from the launch, key or appended line until the answer is on screen.

T is an empty Textual app's first paint. Each function returns (baseline, ours), as medians in seconds. POSIX only.
"""

import argparse
import fcntl
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from unittest import mock

from benchmarks.measure import PROGRAM, scratch
from insight_forge_tui.demo.project import write_demo
from insight_forge_tui.demo.transcripts import ClaudeScript
from pipeline import clock
from pipeline.agents.claude import CLAUDE
from pipeline.run import RunOptions, run
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Evidence, Observation

OBSERVATIONS = 10_000
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("painted")
Empty().run()
"""
BARE_LIST = f"""
from textual.app import App
from textual.widgets import OptionList
class Bare(App):
    def compose(self):
        yield OptionList(*(f"painted {{n}}" for n in range({OBSERVATIONS})))
Bare().run()
"""
DOWN, UP = b"\x1b[B", b"\x1b[A"


class Terminal:
    def __init__(self, command: list[str], cwd: Path) -> None:
        self._fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 45, 160, 0, 0))
        self.started = time.perf_counter()
        self._process = subprocess.Popen(command, cwd=cwd, stdin=child, stdout=child, stderr=child)
        os.close(child)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._fd)

    def until(self, text: str, since: float) -> float:
        seen = b""
        while text.encode() not in seen:
            if not select.select([self._fd], [], [], 60)[0]:
                raise TimeoutError(f"{text!r} never appeared")
            seen += os.read(self._fd, 1 << 16)
        return time.perf_counter() - since

    def settle(self, quiet: float) -> None:
        while select.select([self._fd], [], [], quiet)[0]:
            os.read(self._fd, 1 << 16)

    def press(self, key: bytes, answer: str) -> float:
        self.settle(0.15 + random.random() / 60)  # out of step with the frame timer
        pressed = time.perf_counter()
        os.write(self._fd, key)
        return self.until(answer, pressed)


@contextmanager
def project_with(observations: int) -> Iterator[Path]:
    """The demo's history and this many more observations, with every home folder in a temporary one."""
    with scratch() as place, mock.patch.dict(os.environ, place.env, COLORTERM="truecolor", clear=True):
        base = KnowledgeBase(write_demo(place.home / "crumb"))
        run(base, RunOptions())
        with base.change("fill") as change:
            for number in range(observations):
                change.put(_observation(change.new_id("O"), number))
        run(base, RunOptions())
        yield base.project.root


def _observation(record_id: str, number: int) -> Observation:
    words = random.Random(number)
    rule = "Keep " + " ".join("".join(words.choices("abcdefghiklmnoprstu", k=6)) for _ in range(6)) + "."
    when = clock.stamp(clock.now() - timedelta(days=number % 12))
    quotes = tuple(
        Evidence(event=f"{number}:{n}", session=f"s{n}", file=f"s{n}.jsonl", line=number + 1,
                 quote=rule, source="user", timestamp=when)
        for n in range(2)
    )  # fmt: skip
    ranked = {"worthy": number < 200, "score": 100 - number / 2 if number < 200 else 0}
    return Observation(id=record_id, rule=rule, timestamp=when, last_referenced=when, evidence=quotes, **ranked)


def _launch(command: list[str], cwd: Path, text: str) -> float:
    with Terminal(command, cwd) as terminal:
        return terminal.until(text, terminal.started)


def first_paint(cwd: Path) -> float:
    return _launch([sys.executable, "-c", EMPTY_APP], cwd, "painted")


def start_up(program: str = PROGRAM, repeats: int = 7, observations: int = OBSERVATIONS) -> tuple[float, float]:
    """T, and the time until the top lesson's evidence is on screen."""
    with project_with(observations) as root:
        pairs = [(first_paint(root), _launch([program, "tui"], root, "Evidence")) for _ in range(repeats)]
    return _medians(pairs)


def key_to_repaint(
    program: str = PROGRAM, repeats: int = 15, observations: int = OBSERVATIONS
) -> dict[str, tuple[float, float]]:
    """A bare OptionList's cursor move, against each kind of key. They take turns, so that both meet the same load."""
    with (
        project_with(observations) as root,
        Terminal([sys.executable, "-c", BARE_LIST], root) as bare,
        Terminal([program, "tui"], root) as app,
    ):
        bare.until("painted", 0)
        app.until("Nothing new", 0)
        bare.settle(1)
        presses = [("move", (DOWN, UP)[n % 2], "Evidence") for n in range(repeats)]
        presses += [("reject", b"n", "Rejected O")] * repeats + [("undo", b"z", "Undid")] * repeats
        presses += [("accept", b"y", "Write this"), ("write", b"y", "Applied")] * repeats
        times: dict[str, list[tuple[float, float]]] = {}
        for name, key, answer in presses:
            times.setdefault(name, []).append((bare.press(DOWN, "painted"), app.press(key, answer)))
            app.settle(0.03)
    return {name: _medians(pairs) for name, pairs in times.items()}


def _medians(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    baseline, ours = zip(*pairs, strict=True)
    return statistics.median(baseline), statistics.median(ours)


def watch_latency(
    program: str = PROGRAM, repeats: int = 7, observations: int = 0, corpus: Path | None = None
) -> tuple[float, float]:
    """T, and the time from a line's being appended to a transcript until its node is in the tree on screen."""
    with project_with(observations) as root:
        empty = statistics.median(first_paint(root) for _ in range(repeats))
        if corpus:
            subprocess.run([program, "run", "--from", corpus], cwd=root, check=True, capture_output=True)
        session = ClaudeScript(CLAUDE.home(), "live", root, clock.now()).user("look at the basket page")
        with Terminal([program, "tui", "--watch"], root) as app:
            app.until("Read 1 session", 0)
            app.press(b"2v", "basket")  # the pane opens on its threads
            times = []
            for number in range(repeats):
                app.settle(1.0 + 3 * observations / OBSERVATIONS)
                appended = time.perf_counter()
                session.user(f"why is oven{number} cold?")
                times.append(app.until(f"oven{number}", appended))
    return empty, statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["start", "keys", "watch"], help="start, keys or watch")
    parser.add_argument("--program", default=PROGRAM)
    args = parser.parse_args()

    def report(name: str, unit: str, times: tuple[float, float]) -> None:
        baseline, ours = times
        print(f"{name}: {ours * 1000:.0f} ms = {ours / baseline:.2f} {unit} ({baseline * 1000:.0f} ms)", flush=True)

    if "start" in args.parts:
        report(f"start-up, {OBSERVATIONS} observations", "T", start_up(args.program))
    if "keys" in args.parts:
        for name, times in key_to_repaint(args.program).items():
            report(f"key to repaint, {name}", "bare moves", times)
    if "watch" in args.parts:
        for observations in (0, OBSERVATIONS):
            report(f"watch, {observations} more observations", "T", watch_latency(args.program, 5, observations))


if __name__ == "__main__":
    main()
