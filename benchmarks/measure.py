"""What the benchmarks share: a scratch home, timers, and the yardsticks F, T and P."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("insight-forge"))


@dataclass(frozen=True)
class Scratch:
    """An empty home and project, with none of this machine's agents in reach."""

    home: Path

    @property
    def project(self) -> Path:
        return self.home / "project"

    @property
    def env(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": str(self.home / "bin"), "LANG": "C.UTF-8", "TERM": "xterm-256color"}

    def start(self, *args: object) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        command = [PROGRAM, *map(str, args)]
        return subprocess.Popen(command, cwd=self.project, env=self.env, stdin=quiet, stdout=quiet, stderr=quiet)

    def output(self, *args: object) -> bytes:
        command = [PROGRAM, *map(str, args)]
        return subprocess.run(command, cwd=self.project, env=self.env, check=True, capture_output=True).stdout

    def time(self, *args: object) -> float:
        return seconds(lambda: self.output(*args))


@contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="insight-forge-benchmark-") as folder:
        place = Scratch(Path(folder).resolve())
        place.project.mkdir()
        yield place


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median(sample: Callable[[], float], repeats: int = 5) -> float:
    return statistics.median(sample() for _ in range(repeats))


def warm(folder: Path) -> None:
    """Bring the transcripts into the system's file cache, so that we time the program and not the disk."""
    for path in folder.rglob("*.jsonl"):
        path.read_bytes()


def bare_loop(*paths: Path) -> float:
    """F: `json.loads` on every line of these files, or of the transcripts in these folders."""

    def loop() -> None:
        for path in (file for given in paths for file in (given.rglob("*.jsonl") if given.is_dir() else [given])):
            with path.open("rb") as file:
                for line in file:
                    try:  # noqa: SIM105 (suppress would slow the yardstick)
                        json.loads(line)
                    except ValueError:
                        pass

    return seconds(loop)


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """The most that a process and its workers held at once, shared pages counted once. Linux only."""
    peak = 0
    while process.poll() is None:
        with suppress(OSError, IndexError):
            workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            reports = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (process.pid, *workers)]
            peak = max(peak, sum(int(report.partition("\nPss:")[2].split()[0]) for report in reports))
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{process.args!r} failed")
    return peak * 1024 / 1e6
