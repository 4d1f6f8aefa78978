"""Times `audit` on a 500-rule file, with the ledger of some transcripts, against a first `run` over them."""

import argparse
import os
import statistics
from itertools import product
from pathlib import Path

from benchmarks.measure import scratch

_AREAS = [
    "billing",
    "search",
    "login",
    "export",
    "basket",
    "invoice",
    "session",
    "report",
    "upload",
    "profile",
    "admin",
    "cache",
    "queue",
    "webhook",
]
_AREAS += ["audit", "payment", "shipping", "catalog", "review", "coupon"]
_PARTS = ("handler", "schema", "client", "worker", "fixture")
_COMMANDS = (
    "git push --force",
    "git add -A",
    "rm -rf",
    "npm install",
    "gh pr merge",
    "go vet",
    "cargo clean",
    "sed -i",
)
_RULES = (
    "Always run the {area} {part} tests before you commit.",
    "Never edit the {area} {part} by hand.",
    "Keep the {area} {part} in `src/{area}/{part}.ts`.",
    "Update the changelog and docs whenever the {area} {part} changes.",
    "Use `make {area}` to review the {part} on a feature branch.",
)


def write_project(root: Path) -> None:
    """500 rules, some of them broken in any real history and some naming files that are gone."""
    rules = [f"Never run `{command}`." for command in _COMMANDS]
    rules += [rule.format(area=area, part=part) for area, part, rule in product(_AREAS, _PARTS, _RULES)]
    file = root / "AGENTS.md"
    file.write_text("# Rules\n\n" + "".join(f"- {rule}\n" for rule in rules[:500]), encoding="utf-8")
    os.utime(file, (1e9, 1e9))
    (root / "Makefile").write_text(" ".join(_AREAS) + ":\n", encoding="utf-8")
    for area, part in product(_AREAS[2:], _PARTS):
        (root / "src" / area).mkdir(parents=True, exist_ok=True)
        (root / "src" / area / f"{part}.ts").touch()


def measure(folders: list[Path]) -> list[float]:
    """The run is timed before there is an instruction file, so that the rules do not slow it."""
    with scratch() as place:
        first_run = place.time("run", *(f"--from={folder.resolve()}" for folder in folders))
        write_project(place.project)
        return [first_run, place.time("audit"), place.time("queue"), place.time("queue", "--json")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, nargs="+")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    rows = [measure(args.transcripts) for _ in range(args.repeats)]
    run, audit, queue, queue_json = (statistics.median(times) for times in zip(*rows, strict=True))
    print(f"first run {run:.2f} s, audit {audit:.2f} s: {audit / run:.2f} of a first run")
    print(f"queue {queue:.2f} s, with backtests (--json) {queue_json:.2f} s")


if __name__ == "__main__":
    main()
