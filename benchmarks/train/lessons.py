"""Fits what makes a lesson of a sentence, or of sentences that recur."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.train.sentences import RULES, Project, Sentence, lines_of
from benchmarks.train.words import lasting_counts
from pipeline.stages.harvest.history import History
from pipeline.stages.mining.agreement import agreeing
from pipeline.stages.mining.clauses import Clause, clauses_in
from pipeline.stages.mining.cues import STANDING, traits
from pipeline.stages.mining.grouping import Group, features, gathered, recurs, typed
from pipeline.stages.mining.mentions import Mention, mentions_in
from pipeline.stages.mining.model import Weights
from pipeline.store.events import Batch, Cursor, Source, Turn

_POINTS_PER_LOG_ODDS = 0.6
_MADE_UP_COUNTS = 0.3
"""Made-up sentences are easier to judge than real ones, and would make the model too sure."""
_LASTING_COUNTS = 1.2
"""Missing a rule costs more than showing a remark."""
_MOST_GROUPS = 30

Example = tuple[Weights, bool, float]
"""Features, label and weight."""


def sentence_example(own: Sentence) -> Example:
    counts = lasting_counts(own) * (_MADE_UP_COUNTS if own.made_up else 1) * (_LASTING_COUNTS if own.lasts else 1)
    return traits(own.text, RULES, own.around), own.lasts, counts


def rule_weights(examples: list[Example]) -> Weights:
    return _fitted(examples, 0.1)


def group_examples(project: Project) -> list[Example]:
    """The groups that recur, except those of optional lessons. A project with very many must not decide for all."""
    found: list[tuple[Weights, bool]] = []
    held: set[tuple[object, str]] = set()
    for group in sorted(_groups_in(project.clauses), key=lambda group: (not group.rule, -group.sessions)):
        said = [(mention.cited, mention.part) for mention in group.mentions]
        if not group.rule and 3 * len(held.intersection(said)) >= len(said):
            continue  # the miner will join it to an earlier one
        held.update(said)
        cited = (project.sentences[mention.cited.event, mention.sentence].lessons for mention in group.mentions)
        votes = Counter(pair for own in cited for pair in {(lesson["id"], lesson["grade"]) for lesson in own})
        grades = {grade for (_, grade), count in votes.items() if 2 * count >= len(group.mentions)}
        if grades != {"maybe"}:
            found.append((features(group), "keep" in grades))
    return [(own, wanted, min(1, _MOST_GROUPS / len(found))) for own, wanted in found]


def made_up_group_examples(requests: Iterable[str]) -> Iterator[Example]:
    """A request is a lesson once it follows three different tasks."""
    chance, tasks = random.Random(0), [line for line, _ in lines_of("features")]
    for request in requests:
        said = [f"{task}, {chance.choice(['and', 'then'])} {request}" for task in chance.sample(tasks, 3)]
        days = {f"2027-01-0{day}": Turn(str(day), 1, f"2027-01-0{day}", text) for day, text in enumerate(said, 1)}
        history = History([Batch(day, Source("", day, day), Cursor(), [turn]) for day, turn in days.items()])
        for group in list(_groups_in([clauses_in(own, RULES) for own in history.transcripts]))[:1]:
            yield features(group), True, 0.1


def recurrence_weights(examples: list[Example]) -> Weights:
    return _fitted(examples, 0.25)


def _groups_in(clauses: list[list[Clause]]) -> Iterator[Group]:
    filed: defaultdict[str, list[Mention]] = defaultdict(list)
    for key, mention in (pair for own in clauses for pair in mentions_in(own, RULES)):
        filed[key].append(mention)
    found = (gathered(key, typed(own)) for key, own in filed.items() if not key.startswith("said "))
    return filter(recurs, (own for whole in found if recurs(whole) for own in agreeing(whole, RULES)))


def _fitted(examples: Iterable[Example], freedom: float) -> Weights:
    """On the miner's scale, where even odds are the weight that is worth the queue. `^` is the intercept."""
    columns = DictVectorizer()
    rows, labels, weights = zip(*examples, strict=True)
    fit = LogisticRegression(C=freedom, max_iter=500).fit(columns.fit_transform(rows), labels, sample_weight=weights)
    points = dict(zip(columns.feature_names_, _POINTS_PER_LOG_ODDS * fit.coef_[0], strict=True))
    points["^"] += _POINTS_PER_LOG_ODDS * fit.intercept_[0] + STANDING
    return {name: round(float(weight), 3) for name, weight in points.items() if abs(weight) >= 0.005}
