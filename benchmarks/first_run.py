"""Times a first `run` over a folder of transcripts against a bare `json.loads` loop over the same files (F)."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def bare_loop(folder: Path) -> float:
    start = time.perf_counter()
    for path in folder.rglob("*.jsonl"):
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    json.loads(line)
    return time.perf_counter() - start


def first_run(program: str, folder: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        env = {"HOME": scratch, "PATH": os.defpath}
        start = time.perf_counter()
        subprocess.run([program, "run", "--from", folder], cwd=scratch, env=env, check=True, capture_output=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--program", default=str(Path(sys.executable).with_name("insight-forge")))
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    folder = args.transcripts.resolve()
    pairs = [(bare_loop(folder), first_run(args.program, folder)) for _ in range(args.repeats)]
    bare, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"F {bare:.2f} s, first run {ours:.2f} s: {ours / bare:.2f} F")


if __name__ == "__main__":
    main()
