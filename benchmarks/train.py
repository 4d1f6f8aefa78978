"""Trains pipeline/stages/mining/model.json; needs the `train` extra. Run it again after changing the built-in rules.

It learns from benchmarks/sentences/ and from each PROJECT, a folder as for `benchmarks.quality`. A word is given a
weight of its own only if three projects or a made-up sentence have it, so no project's names get in. Any other English
word counts only through its likeness to those. Afterwards raise `_FORMAT` in the miner.
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import blake2b
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.measure import scratch
from benchmarks.quality import cites
from benchmarks.word_vectors import word_vectors
from pipeline.stages.harvest.history import History
from pipeline.stages.mining.agreement import agreeing
from pipeline.stages.mining.clauses import Clause, clauses_in, parts
from pipeline.stages.mining.cues import ALONE, STANDING, context, traits
from pipeline.stages.mining.grouping import Group, features, gathered, recurs, typed
from pipeline.stages.mining.mentions import Mention, by_turn, mentions_in
from pipeline.stages.mining.model import FILE, Model, Weights, described, model, score
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import english_words
from pipeline.store.events import Batch, Cursor, Source, Turn
from pipeline.text.words import stems, words

SENTENCES = Path(__file__).with_name("sentences")
RULES = Rulebook.load(SENTENCES)
FOLDS = 4
LEAST_PROJECTS = 3
POINTS_PER_LOG_ODDS = 0.6
FRAMED = 4
"""Into how many frames each made-up order is put."""
VECTOR_SCALE = 2
OTHER_TALK = 3
"""For each sentence that only names a habit's topic, this many more are made."""
MOST_GROUPS = 30
MANNER = re.compile(r"^(use|prefer|keep|name|put|indent|write) .* |^(use|prefer) | (before|after|with|through) ")
"""Such an order lasts without a frame that says so."""
LASTING = {"rule", "lead"}

Json = dict[str, Any]
Example = tuple[dict[str, float], bool, float]
"""Features, label and weight."""


class Sentence(NamedTuple):
    text: str
    labels: set[str]
    around: list[str]
    lessons: list[Json]
    """The reference lessons that cite it."""
    fold: int = 0
    """The same for all framings of a made-up order."""
    weight: float = 1

    @property
    def features(self) -> set[str]:
        """All that it could have."""
        return {*featured(self.text), *traits(self.text, RULES, inf), *self.around}

    @property
    def teaches(self) -> bool:
        return bool(self.labels - {"passing", "product"})


def lines_of(name: str) -> list[tuple[str, str]]:
    """Each line of a file, with the `##` heading above it."""
    found, heading = [], name
    for line in (SENTENCES / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("## "):
            heading = line[3:]
        elif not line.startswith("#"):
            found.append((line, heading))
    return found


LABELS = {line.split()[0]: set(line.split()[1:]) for line, _ in lines_of("labels")}


@cache
def made_up() -> list[Sentence]:
    """Each stands alone in a turn, with what may come before and after it drawn by chance."""
    chance, frames = random.Random(0), lines_of("frames")
    before = [["@first"], ["@after Reply"], ["@after Turn"], ["@after Call"], ["@after Reply", "@corrects"]]

    def around(labels: set[str]) -> list[str]:
        heeded = ["#written-to-memory"] if chance.random() < (0.15 if "rule" in labels else 0.01) else []
        return [*ALONE, *chance.choice(before), *chance.choice([[], ["@then edit"]]), *heeded]

    lines = [[(line, {"rule"})] for line, _ in lines_of("rules")]
    lines += [[(line, {"request", habit})] for line, habit in lines_of("habits")]
    lines += [[(line, {kind} - {"others"})] for line, kind in lines_of("others")]
    for name in ("ways", "features"):
        for order, _ in lines_of(name):
            framed = chance.sample(frames, FRAMED)
            if MANNER.search(order):
                framed[0] = chance.choice(["{}", "please {}", "make sure to {}"]), "rule"
                framed = [(frame, kind) for frame, kind in framed if kind != "request"]
            lines.append([(frame.format(order), {kind if name == "ways" else "product"}) for frame, kind in framed])
    return [
        Sentence(text, labels, around(labels), [], at % FOLDS, 2 / len(framings))
        for at, framings in enumerate(lines)
        for text, labels in framings
    ]


@cache
def vectors() -> dict[str, Any]:
    invented = sorted({word for own in made_up() for word in words(own.text) if word.isascii() and word.isalpha()})
    return word_vectors(sorted(english_words(), key=lambda word: (len(word), word)) + invented)


class Project:
    def __init__(self, history: History, lessons: list[Json]) -> None:
        self.clauses = [clauses_in(transcript, RULES) for transcript in history.transcripts]
        quotes: defaultdict[str, list[tuple[Json, Json]]] = defaultdict(list)
        for lesson in lessons:
            for cited in lesson["evidence"] if lesson["form"] != "failed-command" else ():
                quotes[cited["file"]].append((cited, lesson))
        self.sentences: dict[tuple[str, str], Sentence] = {}
        turns = [turn for own in self.clauses for turn in by_turn(own)]
        for clause, turn in [(clause, whole) for whole in turns for clause in whole]:
            ours = {"file": clause.transcript.source.name, "quote": clause.text}
            citing = [lesson for cited, lesson in quotes[ours["file"]] if cites(ours, cited, "typed")]
            labels = LABELS.get(blake2b(clause.text.encode(), digest_size=6).hexdigest(), set())
            self.sentences[clause.turn.id, clause.text] = Sentence(
                clause.text, labels, context(clause, turn, RULES), citing
            )
        self.distinct = list({own.text: own for own in self.sentences.values()}.values())
        self.features = {name for own in self.distinct for name in own.features}

    @classmethod
    def read(cls, folder: Path) -> "Project":
        with scratch() as place:
            place.output("run", "--from", folder.resolve())
            _, *lines = (place.project / ".insight-forge/evidence/ledger.jsonl").read_bytes().splitlines()
        history = History([msgspec.json.decode(line, type=Batch) for line in lines])
        return cls(history, json.loads((folder / "lessons.json").read_bytes())["lessons"])

    def recurring(self) -> Iterator[Example]:
        """The groups that recur under the weights now in use, except those of optional lessons."""
        for group in groups_in(self.clauses):
            cited = (self.sentences[mention.cited.event, mention.sentence].lessons for mention in group.mentions)
            votes = Counter(pair for own in cited for pair in {(lesson["id"], lesson["grade"]) for lesson in own})
            grades = {grade for (_, grade), count in votes.items() if 2 * count >= len(group.mentions)}
            if grades != {"maybe"}:
                yield features(group, RULES), "keep" in grades, 1


def groups_in(clauses: list[list[Clause]]) -> Iterator[Group]:
    filed: defaultdict[str, list[Mention]] = defaultdict(list)
    for key, mention in (pair for own in clauses for pair in mentions_in(own, RULES)):
        filed[key].append(mention)
    found = (gathered(key, typed(own)) for key, own in filed.items() if not key.startswith("said "))
    return filter(recurs, (own for whole in found if recurs(whole) for own in agreeing(whole, RULES)))


def made_up_recurring() -> Iterator[Example]:
    """A request is a lesson once it follows three different tasks."""
    chance, tasks = random.Random(0), [line for line, _ in lines_of("features")]
    for request in (line for line, habit in lines_of("habits") if habit == "other"):
        said = [f"{task}, {chance.choice(['and', 'then'])} {request}" for task in chance.sample(tasks, 3)]
        days = {f"2027-01-0{day}": Turn(str(day), 1, f"2027-01-0{day}", text) for day, text in enumerate(said, 1)}
        history = History([Batch(day, Source("", day, day), Cursor(), [turn]) for day, turn in days.items()])
        for group in list(groups_in([clauses_in(own, RULES) for own in history.transcripts]))[:1]:
            yield features(group, RULES), True, 0.15


@cache
def featured(text: str) -> dict[str, float]:
    own, share, shape = described(text)
    return {name: share * count for name, count in Counter(own).items()} | dict.fromkeys(shape, 1)


def fitted(
    examples: Iterable[Example], freedom: float, known: set[str] | None = None, *, alike: bool = False
) -> Weights:
    """The intercept is the weight of `^`. With `alike`, every word gets the weight of its vector too."""
    columns = DictVectorizer()
    rows, labels, weights = zip(*examples, strict=True)
    whole = columns.fit_transform(rows)
    kept = [at for at, name in enumerate(columns.feature_names_) if known is None or name in known]
    table = whole[:, kept]
    if alike:
        nothing = 0 * vectors()["word"]
        meanings = numpy.array([vectors().get(name, nothing) for name in columns.feature_names_])
        table = sparse.hstack([table, VECTOR_SCALE * (whole @ meanings)]).tocsr()
    fit = LogisticRegression(C=freedom, max_iter=500).fit(table, labels, sample_weight=weights)
    found = Counter(dict(zip((columns.feature_names_[at] for at in kept), map(float, fit.coef_[0]), strict=False)))
    found["^"] += float(fit.intercept_[0])
    if alike:
        found.update({word: VECTOR_SCALE * float(own @ fit.coef_[0][len(kept) :]) for word, own in vectors().items()})
    return dict(found)


def shipped(weights: Weights, least: float = 0.08) -> Weights:
    return {name: round(weight, 2) for name, weight in sorted(weights.items()) if abs(weight) >= least}


def as_points(weights: Weights) -> Weights:
    """Even odds become the weight that is worth the queue."""
    points = {name: POINTS_PER_LOG_ODDS * weight for name, weight in weights.items()}
    return shipped(points | {"^": points["^"] + STANDING}, 0.01)


def way_weights(sentences: list[Sentence], known: set[str]) -> Weights:
    """A sentence that teaches nothing may still be about the work, unless it is an order, so it counts for little."""
    examples: list[Example] = [(featured(s.text), s.labels != {"product"}, 1) for s in sentences if s.labels]
    for own in sentences:
        if not (own.labels or own.lessons):
            examples.append((featured(own.text), False, 0.4 if RULES.says("lesson", own.text) else 0.1))
    for topic, kind in lines_of("topics"):
        examples.append((dict.fromkeys(stems(topic), 1 / len(stems(topic))), kind == "working", 3))
    return shipped(fitted(examples, 0.5, known, alike=True))


def request_weights(sentences: list[Sentence], known: set[str]) -> Weights:
    """Only one part of a sentence need be what its label says. Weights from whole sentences pick it."""
    sure = [own for own in sentences if own.teaches or not (own.lessons or "passing" in own.labels)]
    whole = fitted([(featured(own.text), own.teaches, own.weight) for own in sure], 1, known)
    examples = [(featured(part), False, own.weight) for own in sure if not own.teaches for part in parts(own.text)]
    for own in (own for own in sure if own.teaches):
        examples.append((featured(max(parts(own.text), key=lambda part: score(whole, part))), True, own.weight))
    return shipped(fitted(examples, 1, known))


def habit_weights(sentences: list[Sentence], known: set[str]) -> dict[str, Weights]:
    """Each learns from the parts that hold one of its phrases, and from other talk into which a phrase is put."""
    seen: defaultdict[str, list[tuple[str, bool]]] = defaultdict(list)
    for own in sentences:
        for part in parts(own.text):
            for rule in RULES.fired("practice", part):
                seen[rule.id].append((part, rule.id in own.labels))
    chance, weights = random.Random(0), {}
    talk = [part.split() for own in sentences if not (own.teaches or own.lessons) for part in parts(own.text)]
    for habit, said in sorted(seen.items()):
        examples = [(featured(part), asks, 2 if asks else 1.0) for part, asks in said]
        phrases = list(map(str.strip, RULES.by_id[habit].phrases.split(",")))
        examples += [(featured(phrase), False, 1) for phrase in phrases if " " not in phrase]
        used = [phrase for part, asks in said for phrase in phrases if asks and phrase in part.lower()]
        for other in chance.sample(talk, OTHER_TALK * sum(not asks for _, asks in said)):
            at = chance.randint(0, len(other))
            examples.append((featured(" ".join([*other[:at], chance.choice(used), *other[at:]])), False, 0.3))
        weights[habit] = shipped(fitted(examples, 3, known))
    return weights


def rule_weights(sentences: list[Sentence], known: set[str]) -> Weights:
    """A sentence is judged by weights of `way` that never saw it, as a new one will be."""
    ways = [way_weights([own for own in sentences if own.fold != fold], known) for fold in range(FOLDS)]
    examples = []
    for own in sentences:
        more = Counter(traits(own.text, RULES, score(ways[own.fold], own.text)) + own.around)
        lasts = bool(own.labels & LASTING)
        examples.append((featured(own.text) | more, lasts, own.weight if lasts or not own.lessons else 0.3))
    return as_points(fitted(examples, 0.1, known))


def train_sentences(projects: list[Project]) -> None:
    """Puts new weights for sentences into the model in use."""
    real = [own._replace(fold=at % FOLDS) for at, project in enumerate(projects) for own in project.distinct]
    spread, now = Counter(name for project in projects for name in project.features), model()
    known = {name for name, count in spread.items() if count >= LEAST_PROJECTS}
    invented = Counter(name for own in made_up() for name in own.features)
    known.update(name for name, count in invented.items() if count > 1 or " " not in name)
    known.update(*(stems(topic) for topic, _ in lines_of("topics")))
    every = real + made_up()
    now.way, now.request, now.rule = (fit(every, known) for fit in (way_weights, request_weights, rule_weights))
    # Made-up rules and ways are labelled with no habit, though they may ask for one.
    unlabelled = ({"rule"}, {"lead"}, {"request"}, {"passing"})
    now.habits = habit_weights(real + [own for own in made_up() if own.labels not in unlabelled], known)


def recurrence_weights(examples: list[list[Example]]) -> Weights:
    """A project with very many groups must not decide for all."""
    weighed = [(found, label, min(1, MOST_GROUPS / len(own))) for own in examples for found, label, _ in own]
    return as_points(fitted([*weighed, *made_up_recurring()], 0.25))


def train(projects: list[Project]) -> Model:
    """Groups are weighed by sentence models that never saw their project, as a new project's will be."""
    examples: list[list[Example]] = []
    for fold in range(min(FOLDS, len(projects))):
        train_sentences([project for at, project in enumerate(projects) if at % FOLDS != fold])
        examples += [list(project.recurring()) for project in projects[fold::FOLDS]]
    train_sentences(projects)
    model().recurrence = recurrence_weights(examples)
    return model()


def write(made: Model) -> None:
    FILE.write_text(json.dumps(msgspec.to_builtins(made), ensure_ascii=False, indent=0) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path, nargs="+", metavar="PROJECT")
    write(train(list(map(Project.read, parser.parse_args().projects))))
    print(f"Wrote {FILE}.")


if __name__ == "__main__":
    main()
