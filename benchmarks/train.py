"""Trains pipeline/stages/mining/model.json by logistic regression. Run it again after changing the built-in rules.

It learns from the made-up sentences in benchmarks/sentences/ and from each PROJECT, a folder as for
`benchmarks.quality`. A word gets a weight only if a made-up sentence has it, so no project's names get in.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Iterator
from math import exp, sqrt
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.measure import scratch
from benchmarks.quality import cites
from pipeline.stages.harvest.history import History
from pipeline.stages.mining.clauses import clauses_of
from pipeline.stages.mining.model import WEIGHTS, traits, word_share
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Batch
from pipeline.text.words import stems

SENTENCES = Path(__file__).with_name("sentences")
MADE_UP = "(made up)"
PASSES, STEP, SHRINKAGE = 25, 0.3, 1.0


class Example(NamedTuple):
    sentence: str
    lesson: bool
    weight: float
    source: str


def made_up() -> Iterator[Example]:
    for name, lesson in (("rules", True), ("habits", True), ("others", False)):
        lines = (SENTENCES / f"{name}.txt").read_text(encoding="utf-8").splitlines()
        yield from (Example(line, lesson, 1, MADE_UP) for line in lines if not line.startswith("#"))


def history_of(project: Path) -> History:
    with scratch() as place:
        place.output("run", "--from", project.resolve())
        _, *lines = (place.project / ".insight-forge/evidence/ledger.jsonl").read_bytes().splitlines()
        return History([msgspec.json.decode(line, type=Batch) for line in lines])


def labelled(project: Path, history: History, rules: Rulebook) -> Iterator[Example]:
    """The quotes of the reference lessons, and the sentences that none of them cites."""
    lessons = json.loads((project / "lessons.json").read_bytes())["lessons"]
    typed = [lesson for lesson in lessons if lesson["form"] != "failed-command"]
    for lesson in typed:
        if lesson["form"] != "workflow":
            for cited in lesson["evidence"]:
                yield Example(cited["quote"], True, min(1, 3 / len(lesson["evidence"])), project.name)
    quotes = [cited for lesson in typed for cited in lesson["evidence"]]
    for text, file in {clause.text: clause.transcript.source.name for clause in clauses_of(history, rules)}.items():
        if not any(cites({"file": file, "quote": text}, cited, "typed") for cited in quotes):
            yield Example(text, False, 0.5, project.name)


def features(example: Example, rules: Rulebook) -> dict[str, float]:
    found = {word: count * word_share(example.sentence) for word, count in Counter(stems(example.sentence)).items()}
    # Lessons are far commoner among the made-up sentences. A feature of their own absorbs that, and is not shipped.
    return found | dict.fromkeys(traits(example.sentence, rules) + [MADE_UP] * (example.source == MADE_UP), 1.0)


def train(examples: list[Example], rules: Rulebook) -> dict[str, float]:
    rows = [(features(example, rules), example) for example in examples]
    kept = {name for found, example in rows if example.source == MADE_UP for name in found}
    uses = Counter(name for found, _ in rows for name in found)
    rows = [({name: value for name, value in found.items() if name in kept}, example) for found, example in rows]
    weights, squares = dict.fromkeys(kept, 0.0), dict.fromkeys(kept, 1.0)
    order = random.Random(0)
    for _ in range(PASSES):
        order.shuffle(rows)
        for found, example in rows:
            odds = sum(weights[name] * value for name, value in found.items())
            error = example.weight * (1 / (1 + exp(-odds)) - example.lesson)
            for name, value in found.items():
                slope = error * value + SHRINKAGE * weights[name] / uses[name]
                squares[name] += slope * slope
                weights[name] -= STEP * slope / sqrt(squares[name])
    return {name: round(weights[name], 2) for name in sorted(kept - {MADE_UP}) if abs(weights[name]) >= 0.05}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path, nargs="+", metavar="PROJECT")
    rules = Rulebook.load(SENTENCES)
    real = [example for path in parser.parse_args().projects for example in labelled(path, history_of(path), rules)]
    weights = train([*made_up(), *real], rules)
    WEIGHTS.write_text(json.dumps(weights, ensure_ascii=False, indent=0) + "\n", encoding="utf-8")
    print(f"Wrote {len(weights)} weights to {WEIGHTS}.")


if __name__ == "__main__":
    main()
