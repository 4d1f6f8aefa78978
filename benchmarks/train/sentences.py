"""The labelled sentences: made-up ones, and those of projects. benchmarks/sentences/README.md explains the labels."""

import json
import random
import re
from collections import defaultdict
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from benchmarks.measure import scratch
from benchmarks.quality import cites
from pipeline.stages.harvest.history import History
from pipeline.stages.mining.clauses import clauses_in
from pipeline.stages.mining.cues import ALONE, context
from pipeline.stages.mining.mentions import by_turn
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Batch

FOLDER = Path(__file__).parents[1] / "sentences"
RULES = Rulebook.load(FOLDER)
LASTING = {"rule", "lead", "lasting"}
_FILES = ("habits", "rules", "look-alikes", "requests", "languages", "histories")
_FRAMED = 4
"""Into how many frames each made-up order is put."""
_MANNER = re.compile(r"^(use|prefer|keep|name|put|indent|write) .* |^(use|prefer) | (before|after|with|through) ")
"""Such an order lasts without a frame that says so."""

Json = dict[str, Any]


class Sentence(NamedTuple):
    text: str
    labels: set[str]
    around: list[str]
    lessons: list[Json]
    """The reference lessons that cite it."""
    origin: int = 0
    """The same for all framings of a made-up order."""
    made_up: bool = False

    @property
    def teaches(self) -> bool:
        return bool(self.labels - {"passing", "product", "framed"})

    @property
    def lasts(self) -> bool:
        return bool(self.labels & LASTING)

    @property
    def may_last(self) -> bool:
        """It may be a rule, though not labelled so: a reference lesson cites it, or it asks for a habit with a cue."""
        return bool(self.lessons or (self.labels.intersection(RULES.learned) and RULES.says("lesson", self.text)))


def lines_of(name: str) -> list[tuple[str, set[str]]]:
    """Each line of a file, with the labels before its `|`."""
    lines = (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    split = (line.partition("|") if "|" in line else ("", "", line) for line in lines if not line.startswith("#"))
    return [(text, set(labels.split()) - {"-"}) for labels, _, text in split]


@cache
def made_up() -> list[Sentence]:
    """Each stands alone in a turn, with what may come before and after it drawn by chance."""
    chance, frames = random.Random(0), lines_of("frames")
    before = [["@first"], ["@after Reply"], ["@after Turn"], ["@after Call"], ["@after Reply", "@corrects"]]

    def around(labels: set[str]) -> list[str]:
        heeded = ["#written-to-memory"] if chance.random() < (0.15 if labels & LASTING else 0.01) else []
        return [*ALONE, *chance.choice(before), *chance.choice([[], ["@then edit"]]), *heeded]

    lines = [[line] for name in _FILES for line in lines_of(name)]
    for name in ("ways", "features"):
        for order, _ in lines_of(name):
            framed = chance.sample(frames, _FRAMED)
            if _MANNER.search(order):
                framed[0] = chance.choice(["{}", "please {}", "make sure to {}"]), {"rule"}
                framed = [(frame, kind) for frame, kind in framed if kind != {"request"}]
            lines.append(
                [(f.format(order), {*kind, "framed"} if name == "ways" else {"product"}) for f, kind in framed]
            )
    return [
        Sentence(text, labels, around(labels), [], at, made_up=True)
        for at, framings in enumerate(lines)
        for text, labels in framings
    ]


@cache
def _labels_by_hash() -> dict[str, set[str]]:
    return dict(lines_of("labels"))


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
            labels = _labels_by_hash().get(blake2b(clause.text.encode(), digest_size=6).hexdigest(), set())
            self.sentences[clause.turn.id, clause.text] = Sentence(
                clause.text, labels, context(clause, turn, RULES), citing
            )
        self.distinct = list({own.text: own for own in self.sentences.values()}.values())

    @classmethod
    def read(cls, folder: Path) -> "Project":
        with scratch() as place:
            place.output("run", "--from", folder.resolve())
            _, *lines = (place.project / ".insight-forge/evidence/ledger.jsonl").read_bytes().splitlines()
        history = History([msgspec.json.decode(line, type=Batch) for line in lines])
        return cls(history, json.loads((folder / "lessons.json").read_bytes())["lessons"])
