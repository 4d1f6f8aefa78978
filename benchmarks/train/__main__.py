"""Trains pipeline/stages/mining/model.msgpack; needs the `train` extra. Run it again after changing the built-in rules.

It learns from benchmarks/sentences/ and from each PROJECT, a folder as for `benchmarks.quality`. A word is given a
weight of its own only if three projects or made-up sentences have it, so no project's names get in. Any other English
word counts only through its likeness to those. Afterwards raise `_FORMAT` in the miner.
"""

import argparse
from pathlib import Path

import msgspec
import numpy

from benchmarks.quality import count, report
from benchmarks.train.lessons import (
    Example,
    group_examples,
    made_up_group_examples,
    recurrence_weights,
    rule_weights,
    sentence_example,
)
from benchmarks.train.sentences import Project, lines_of
from benchmarks.train.words import WordTable
from pipeline.stages.mining.model import FILE, Model, model

FOLDS = 7


def use(made: Model) -> None:
    """Makes it the model that the miner's code goes by."""
    FILE.write_bytes(msgspec.msgpack.encode(made))
    model.cache_clear()


def train(projects: list[Project]) -> Model:
    """Each step learns from what the last makes of sentences that it never saw, as it will of a new project's."""
    table = WordTable(projects)
    folds = numpy.where(table.project < 0, [own.origin for own in table.sentences], table.project) % FOLDS
    models = [table.fitted(folds != fold) for fold in range(FOLDS)]
    sentences: list[Example] = []
    for fold, made in enumerate(models):
        use(made)
        unseen = (own for own, at in zip(table.sentences, folds, strict=True) if at == fold)
        sentences += [sentence_example(own) for own in unseen if not own.labels & {"topic", "neighbour"}]
    rule, requests = rule_weights(sentences), [line for line, labels in lines_of("habits") if labels == {"request"}]
    groups: list[Example] = []
    for fold, made in enumerate(models):
        use(msgspec.structs.replace(made, rule=rule))
        groups += [example for project in projects[fold::FOLDS] for example in group_examples(project)]
        groups += made_up_group_examples(requests[fold::FOLDS])
    return msgspec.structs.replace(table.fitted(folds >= 0), rule=rule, recurrence=recurrence_weights(groups))


def cross_validated(folders: list[Path], folds: int) -> str:
    """The figures of `benchmarks.quality`, with each project run on a model that did not learn from it."""
    projects, shipped, counts = list(map(Project.read, folders)), model(), []
    try:
        for fold in range(folds):
            use(train([project for at, project in enumerate(projects) if at % folds != fold]))
            counts += map(count, folders[fold::folds])
    finally:
        use(shipped)
    return report(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="PROJECT")
    parser.add_argument("--folds", type=int, help="only cross-validate over whole projects, in this many folds")
    given = parser.parse_args()
    if given.folds:
        print(cross_validated(given.folders, given.folds))
    else:
        use(train(list(map(Project.read, given.folders))))
        print(f"Wrote {FILE}.")


if __name__ == "__main__":
    main()
