"""Trains pipeline/stages/mining/model.json; needs the `train` extra. Run it again after changing the built-in rules.

It learns from the made-up sentences in benchmarks/sentences/ and from each PROJECT, a folder as for
`benchmarks.quality`. A word gets a weight only if three projects or a made-up sentence have it, so no project's names
get in. Afterwards raise `_FORMAT` in the miner.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.measure import scratch
from benchmarks.quality import cites
from pipeline.stages.harvest.history import History
from pipeline.stages.mining.agreement import agreeing
from pipeline.stages.mining.clauses import clauses_in
from pipeline.stages.mining.cues import ALONE, STANDING, context, traits, word_share
from pipeline.stages.mining.grouping import features, gathered, recurs, typed
from pipeline.stages.mining.mentions import Mention, by_turn, mentions_in
from pipeline.stages.mining.model import FILE, Model, Weights, model
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Batch
from pipeline.text.words import stems

SENTENCES = Path(__file__).with_name("sentences")
RULES = Rulebook.load(SENTENCES)
FOLDS = 7
LEAST_PROJECTS = 3
POINTS_PER_LOG_ODDS = 0.6
QUEUED_FROM = {"rule": 0.4, "habit": 0.0}
"""The log-odds that are mapped to the weight that is worth the queue."""

Json = dict[str, Any]
Example = tuple[dict[str, float], bool, float]
"""Features, label and weight."""


class Sentence(NamedTuple):
    features: dict[str, float]
    lessons: list[Json]
    """The reference lessons that cite it."""


def described(sentence: str, around: list[str]) -> dict[str, float]:
    return dict.fromkeys(stems(sentence), word_share(sentence)) | Counter(traits(sentence, RULES) + around)


class Project:
    def __init__(self, history: History, lessons: list[Json]) -> None:
        self.history = history
        self.clauses = [clauses_in(transcript, RULES) for transcript in history.transcripts]
        quotes: defaultdict[str, list[tuple[Json, Json]]] = defaultdict(list)
        for lesson in lessons:
            for cited in lesson["evidence"] if lesson["form"] != "failed-command" else ():
                quotes[cited["file"]].append((cited, lesson))
        self.sentences: dict[tuple[str, str], Sentence] = {}
        for turn in (turn for own in self.clauses for turn in by_turn(own)):
            for clause, around in zip(turn, context(turn, RULES), strict=True):
                ours = {"file": clause.transcript.source.name, "quote": clause.text}
                citing = [lesson for cited, lesson in quotes[ours["file"]] if cites(ours, cited, "typed")]
                self.sentences[clause.turn.id, clause.text] = Sentence(described(clause.text, around), citing)

    @classmethod
    def read(cls, folder: Path) -> "Project":
        with scratch() as place:
            place.output("run", "--from", folder.resolve())
            _, *lines = (place.project / ".insight-forge/evidence/ledger.jsonl").read_bytes().splitlines()
        history = History([msgspec.json.decode(line, type=Batch) for line in lines])
        return cls(history, json.loads((folder / "lessons.json").read_bytes())["lessons"])

    def habits(self) -> Iterator[Example]:
        """The groups that recur under the sentence weights now in use, except those of optional lessons."""
        filed: defaultdict[str, list[Mention]] = defaultdict(list)
        for key, mention in (pair for own in self.clauses for pair in mentions_in(own, RULES)):
            filed[key].append(mention)
        found = (gathered(key, typed(own)) for key, own in filed.items() if not key.startswith("said "))
        for group in filter(recurs, (own for whole in found if recurs(whole) for own in agreeing(whole, RULES))):
            cited = (self.sentences[mention.cited.event, mention.sentence].lessons for mention in group.mentions)
            votes = Counter(pair for own in cited for pair in {(lesson["id"], lesson["grade"]) for lesson in own})
            grades = {grade for (_, grade), count in votes.items() if 2 * count >= len(group.mentions)}
            if grades != {"maybe"}:
                yield features(group, RULES), "keep" in grades, 1


def made_up() -> Iterator[tuple[str, dict[str, float]]]:
    """Each stands alone in a turn, with what may come before and after it drawn by chance."""
    chance = random.Random(0)
    before = [["@first"], ["@after Reply"], ["@after Turn"], ["@after Call"], ["@after Reply", "@corrects"]]
    for kind in ("rules", "habits", "others"):
        for line in (SENTENCES / f"{kind}.txt").read_text(encoding="utf-8").splitlines():
            if not line.startswith("#"):
                around = [*ALONE, *chance.choice(before), *chance.choice([[], ["@then edit"]])]
                yield kind, described(line, around)


def fitted(examples: list[Example], freedom: float) -> Weights:
    """With the intercept under the empty name."""
    vectors = DictVectorizer()
    rows, labels, weights = zip(*examples, strict=True)
    fit = LogisticRegression(C=freedom, max_iter=500).fit(vectors.fit_transform(rows), labels, sample_weight=weights)
    return dict(zip(vectors.feature_names_, map(float, fit.coef_[0]), strict=True)) | {"": float(fit.intercept_[0])}


def shipped(weights: Weights, constant: str, queued_from: float | None) -> Weights:
    """The intercept goes to the trait that everything has, and log-odds become points if they decide the queue."""
    factor = 1 if queued_from is None else POINTS_PER_LOG_ODDS
    scaled = {name: factor * weight for name, weight in weights.items()}
    scaled[constant] += scaled.pop("") + (0 if queued_from is None else STANDING - factor * queued_from)
    return {name: round(weight, 3) for name, weight in sorted(scaled.items()) if abs(weight) >= 0.005}


def sentence_weights(projects: list[Project]) -> tuple[Weights, Weights]:
    invented = list(made_up())
    spread = Counter(name for own in projects for name in {n for s in own.sentences.values() for n in s.features})
    known = {name for name, count in spread.items() if count >= LEAST_PROJECTS}.union(*(own for _, own in invented))

    def vector(own: dict[str, float]) -> dict[str, float]:
        return {name: amount for name, amount in own.items() if name in known}

    rule: list[Example] = [(vector(own), kind == "rules", 2.5) for kind, own in invented if kind != "habits"]
    # Lessons are far commoner among the made-up sentences. A feature of their own absorbs that, and is not shipped.
    working: list[Example] = [(vector(own) | {"(made up)": 3}, kind != "others", 1.5) for kind, own in invented]
    for own, lessons in (sentence for project in projects for sentence in project.sentences.values()):
        quotes, found = len(lessons[0]["evidence"]) if lessons else 0, vector(own)
        working.append((found, bool(lessons), 2 * min(1, 3 / quotes) if lessons else 1))
        if not lessons or any(lesson["grade"] == "keep" and lesson["form"] != "repeated" for lesson in lessons):
            rule.append((found, bool(lessons), 2 * min(1, 2 / quotes) if lessons else 1))
    first, second = fitted(rule, 0.2), fitted(working, 0.2)
    del second["(made up)"]
    return shipped(first, "^", QUEUED_FROM["rule"]), shipped(second, "^", None)


def habit_examples(projects: list[Project]) -> list[list[Example]]:
    """For each project. They are weighed by sentence models that never saw it, as a new project's will be."""
    examples: list[list[Example]] = [[] for _ in projects]
    for fold in range(min(FOLDS, len(projects))):
        model().rule, model().working = sentence_weights([p for at, p in enumerate(projects) if at % FOLDS != fold])
        for at in range(fold, len(projects), FOLDS):
            examples[at] = list(projects[at].habits())
    return examples


def trained(projects: list[Project], habits: list[list[Example]]) -> Model:
    habit = fitted([example for own in habits for example in own], 0.5)
    return Model(*sentence_weights(projects), shipped(habit, "any", QUEUED_FROM["habit"]))


def write(made: Model) -> None:
    FILE.write_text(json.dumps(msgspec.to_builtins(made), ensure_ascii=False, indent=0) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path, nargs="+", metavar="PROJECT")
    projects = list(map(Project.read, parser.parse_args().projects))
    write(trained(projects, habit_examples(projects)))
    print(f"Wrote {FILE}.")


if __name__ == "__main__":
    main()
