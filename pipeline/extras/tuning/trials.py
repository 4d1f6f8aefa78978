"""Mines the ledger again under each candidate edit, and compares the short queue with the person's verdicts."""

from collections import Counter
from dataclasses import dataclass

from pipeline.extras.tuning.edits import LEAST_FIXED, Edit, candidate_edits
from pipeline.stages.harvest.history import History
from pipeline.stages.lessons.matching import QuoteIndex
from pipeline.stages.mining.miner import Miner
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Observation

MOST_TRIALS = 24


@dataclass(frozen=True)
class Trial:
    edit: Edit
    fixed: tuple[str, ...]
    """Lessons on which the rules would now agree with the person."""
    broken: tuple[str, ...]
    """Lessons on which they would no longer, and contracts that would fail."""
    hidden: int
    surfaced: int
    """With `hidden`: how the edit changes the queue beyond the judged lessons."""

    @property
    def sound(self) -> bool:
        """It helps, breaks nothing, and rests on at least as many verdicts as it has other effects."""
        return not self.broken and len(self.fixed) >= max(LEAST_FIXED, self.hidden + self.surfaced)


@dataclass(frozen=True)
class Tuning:
    verdicts: int
    agreed: int
    """Verdicts that the rules as they are agree with."""
    trials: list[Trial]

    @property
    def best(self) -> Trial | None:
        sound = (trial for trial in self.trials if trial.sound)
        return max(sound, key=lambda trial: (len(trial.fixed), -trial.hidden - trial.surfaced), default=None)


def try_edits(base: KnowledgeBase) -> Tuning:
    """Changes nothing. An edit that the person has rejected is not tried again."""
    state, rules = base.state, Rulebook.load(base.project.forge)
    lessons = [
        o for o in state.observations.values() if not o.merged_into and any(c.source == "user" for c in o.evidence)
    ]
    judged = [o for o in lessons if o.verdict != "pending" and o.verdict_by == base.author]
    if not judged:
        return Tuning(0, 0, [])
    queue = _Queue(History(base.ledger.batches()), rules, lessons)
    before, unknown = queue.under(rules)
    missed = [lesson for lesson in judged if (lesson.id in before) != (lesson.verdict == "accepted")]
    refused = {p.subject for p in state.proposals.values() if p.prompted_by == "tuning" and p.state == "rejected"}
    edits = [edit for edit in candidate_edits(rules, missed, judged) if edit.name not in refused]
    wrong, decided = {lesson.id for lesson in missed}, {lesson.id for lesson in judged}
    trials = []
    for edit in edits[:MOST_TRIALS]:
        after, now_unknown = queue.under(Rulebook([*rules.rules, edit.rule]))
        moved = before ^ after
        broken = (*sorted(moved & decided - wrong), *edit.rule.broken_contracts())
        surfaced = len(after - before - decided) + max(0, now_unknown - unknown)
        trials.append(Trial(edit, tuple(sorted(moved & wrong)), broken, len(before - after - decided), surfaced))
    return Tuning(len(judged), len(judged) - len(missed), trials)


class _Queue:
    def __init__(self, history: History, rules: Rulebook, lessons: list[Observation]) -> None:
        self._history = history
        self._quotes = QuoteIndex(lessons)
        self._sizes = {lesson.id: len(lesson.evidence) for lesson in lessons}

    def under(self, rules: Rulebook) -> tuple[set[str], int]:
        """The staged lessons that would be worth the queue, and how many others would."""
        known: set[str] = set()
        unknown = 0
        for found in Miner(None, rules).update(self._history).changed:
            if found.worthy:
                votes = Counter(holder for cited in found.evidence for holder in self._quotes.holders(cited))
                same = [h for h, count in votes.items() if 2 * count >= min(len(found.evidence), self._sizes[h])]
                known.update(same)
                unknown += not same
        return known, unknown
