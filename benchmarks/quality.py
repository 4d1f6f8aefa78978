"""Measures the short queue against reference lessons; docs/lessons.md explains the figures.

Each PROJECT is a folder of transcripts with a `lessons.json`: {"lessons": [{id, form, grade, evidence}]}, where
`grade` is "keep" or "maybe" and each piece of evidence is a {file, line, quote}.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from benchmarks.measure import scratch

Json = dict[str, Any]


def cites(ours: Json, theirs: Json, form: str) -> bool:
    """The same call, or mostly the same words, in the same transcript."""
    if ours["file"] != theirs["file"]:
        return False
    quoted, wanted = (" ".join(side["quote"].casefold().split()) for side in (ours, theirs))
    if form == "failed-command":
        return bool(ours["line"] == theirs["line"] or quoted == wanted)
    run = SequenceMatcher(None, quoted, wanted, autojunk=False).find_longest_match().size
    return run >= min(0.7 * len(wanted), max(20, 0.7 * len(quoted)))


def judge(item: Json, reference: list[Json], found: set[str]) -> tuple[str, str, float]:
    """The item's grade, the lesson that it matches, and the share of that lesson's transcripts that it cites."""
    matches = []
    for lesson in reference:
        backing = [e for e in item["evidence"] if any(cites(e, own, lesson["form"]) for own in lesson["evidence"])]
        if backing and len(backing) >= len(item["evidence"]) / 2:
            matches.append(((lesson["id"] not in found, lesson["grade"] == "keep", len(backing)), lesson, backing))
    if not matches:
        return "wrong", "", 0
    (new, _, _), lesson, backing = max(matches, key=lambda match: match[0])
    share = len({e["file"] for e in backing}) / len({e["file"] for e in lesson["evidence"]})
    return lesson["grade"] if new else "wrong", lesson["id"], share


def count(project: Path) -> Counter[str]:
    reference = json.loads((project / "lessons.json").read_bytes())["lessons"]
    with scratch() as place:
        place.output("run", "--from", project.resolve())
        queue, everything = (json.loads(place.output("queue", "--json", *more)) for more in ([], ["--all"]))
    counts = Counter(wanted=sum(lesson["grade"] == "keep" for lesson in reference))
    found: set[str] = set()
    for rank, item in enumerate(queue + [item for item in everything if item not in queue]):
        queued, crystallized = rank < len(queue), item["state"] == "crystallized"
        if queued or crystallized:
            grade, lesson_id, share = judge(item, reference, found)
            counts[f"crystallized {grade}"] += crystallized
        if queued:
            found.add(lesson_id)
            counts.update({f"queued {grade}": 1, f"top {grade}": rank < 5, f"ready {grade}": not item["needs_edit"]})
            counts["percent covered"] += round(100 * share) * (grade == "keep")
    return counts


def report(counts: Iterable[Counter[str]]) -> str:
    total = sum(counts, Counter[str]())

    def precision(among: str) -> float:
        return total[f"{among} keep"] / (total[f"{among} keep"] + total[f"{among} wrong"] or 1)

    right = total["queued keep"]
    figures = {
        "F1": 2 * right / (total["wanted"] + right + total["queued wrong"] or 1),
        "precision": precision("queued"),
        "recall": right / (total["wanted"] or 1),
        "top five": precision("top"),
        "coverage": total["percent covered"] / 100 / (right or 1),
        "ready precision": precision("ready"),
        "ready share": total["ready keep"] / (right or 1),
        "crystallized precision": precision("crystallized"),
        "crystallized share": total["crystallized keep"] / (right or 1),
    }
    return ", ".join(f"{name} {value:.2f}" for name, value in figures.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path, nargs="+", metavar="PROJECT")
    print(report(map(count, parser.parse_args().projects)))


if __name__ == "__main__":
    main()
