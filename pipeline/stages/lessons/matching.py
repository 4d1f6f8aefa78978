"""Which known lesson a candidate is, whether the miner, a model, a note or an import brings it."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable

from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.wording import as_rule
from pipeline.store.journal import State
from pipeline.store.records import Evidence, Observation
from pipeline.text.relation import are_twins, keywords, relate


def survivor(state: State, observation: Observation) -> Observation:
    """The observation that this one was merged into, or itself."""
    for _ in state.observations:  # bounded, in case a cloned journal holds a loop
        if observation.merged_into not in state.observations:
            break
        observation = state.observations[observation.merged_into]
    return observation


def survivors(state: State, ids: Iterable[str]) -> list[Observation]:
    found = (survivor(state, state.observations[key]) for key in ids if key in state.observations)
    return list({observation.id: observation for observation in found}.values())


class QuoteIndex:
    """Which observations hold, or held, a quote or a longer or shorter cut of it."""

    def __init__(self, observations: Iterable[Observation], events: Container[str] | None = None) -> None:
        """If only some `events` will be asked about, giving them saves time."""
        self._by_event: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._dropped: dict[str, str] = {}
        for observation in observations:
            self._dropped.update(dict.fromkeys(observation.dropped, observation.id))
            for cited in observation.evidence:
                if events is None or cited.event in events:
                    self._by_event[cited.event].append((cited.quote, observation.id))

    def holders(self, cited: Evidence) -> list[str]:
        near = self._by_event.get(cited.event, ())
        found = [holder for quote, holder in near if quote in cited.quote or cited.quote in quote]
        return list(dict.fromkeys([*found, self._dropped[cited.key]] if cited.key in self._dropped else found))

    def shared(self, state: State, evidence: Iterable[Evidence]) -> list[tuple[Observation, int]]:
        """The observations that hold some of these quotes, and how many; most first."""
        votes = Counter(holder.id for cited in evidence for holder in survivors(state, self.holders(cited)))
        return [(state.observations[holder], count) for holder, count in votes.most_common()]


class WordingIndex:
    """Finds the rules that say the same as a given one. Such rules have the same keywords."""

    def __init__(self) -> None:
        self._rules: defaultdict[frozenset[str], list[tuple[str, str]]] = defaultdict(list)

    def add(self, rule: str, key: str) -> None:
        self._rules[keywords(rule)].append((rule, key))

    def repeating(self, rule: str) -> list[str]:
        near = self._rules.get(keywords(rule), ()) if self._rules else ()
        return [key for other, key in near if relate(other, rule) == "same"]


class KnownLessons:
    def __init__(self, state: State, by_wording: Iterable[Observation], events: Container[str] | None = None) -> None:
        """Every lesson is known by its quotes, and those given also by their wording."""
        self._state = state
        self._quotes = QuoteIndex(state.observations.values(), events)
        self._wordings = WordingIndex()
        for lesson in by_wording:
            for text in wordings_of(lesson):
                self._wordings.add(text, lesson.id)
        self.taken: set[str] = set()
        """Lessons that an earlier candidate has gone to. Sharing a quote no longer leads to an undecided one."""

    def add_wording(self, candidate: Candidate, lesson_id: str) -> None:
        if candidate.form != "failed-command":
            self._wordings.add(candidate.rule, lesson_id)

    def same(self, candidate: Candidate, *, by_model: bool = False) -> list[Observation]:
        """The lessons that the candidate is, likeliest first. The person's verdicts come before all else."""
        sharing = [
            (lesson, count)
            for lesson, count in self._quotes.shared(self._state, candidate.evidence)
            if _shares_enough(lesson, candidate, count, by_model) and not _is_its_twin(lesson, candidate)
        ]
        free = [(o, count) for o, count in sharing if o.untouched and o.id not in self.taken]
        # A sentence can support two lessons. Deciding one must not draw in the other, which fits better.
        best_fit = (0, 0) if by_model else max((_fit(o, count) for o, count in free), default=(0, 0))
        found = [o for o, count in sharing if not o.untouched and _fit(o, count) >= best_fit]
        # Command lessons share one form of words, and are told apart by their quotes.
        alike = survivors(self._state, () if candidate.failing else self._wordings.repeating(candidate.rule))
        found += [o for o in alike if not (o.untouched or _is_models(o)) or o.id in self.taken]
        found += [o for o, _ in free] + alike + (self._rejected_in_other_words(candidate) if by_model else [])
        return survivors(self._state, [o.id for o in found])

    def _rejected_in_other_words(self, candidate: Candidate) -> list[Observation]:
        """A model words a lesson freely, so its quotes and its command are compared as well."""
        echoes = [self._wordings.repeating(cited.quote) for cited in candidate.evidence if cited.source == "user"]
        votes = Counter(key for echo in echoes for key in dict.fromkeys(echo))
        ids = [key for key, count in votes.items() if 2 * count >= len(echoes)]
        ids += [o.id for o in self._state.observations.values() if o.failing and o.failing == candidate.failing]
        return [lesson for lesson in survivors(self._state, ids) if not lesson.alive]


def wordings_of(lesson: Observation) -> list[str]:
    """A lesson is known by what the person said too, so that a rejected one cannot return reworded."""
    if lesson.form == "failed-command":
        return []
    reworded = lesson.verdict != "pending" or lesson.origin == "distilled"
    said = [cited.quote for cited in lesson.evidence[:5] if reworded and cited.source == "user"]
    return list(dict.fromkeys([lesson.rule, *said]))


def _shares_enough(lesson: Observation, candidate: Candidate, shared: int, by_model: bool) -> bool:
    """A model may pick one quote out of a loose group. The rest of the group must not follow it."""
    own, found = len(lesson.evidence), len(candidate.evidence)
    if by_model and lesson.alive:
        needed = own if lesson.untouched else max(own, found)
        return 2 * shared >= needed and relate(lesson.rule, candidate.rule) != "opposes"
    return lesson.untouched or 2 * shared >= (found if _is_models(lesson) else min(own, found))


def _fit(lesson: Observation, shared_quotes: int) -> tuple[int, int]:
    return shared_quotes, -len(lesson.evidence)


def _is_models(lesson: Observation) -> bool:
    return lesson.origin == "distilled" and lesson.verdict == "pending"


def _is_its_twin(lesson: Observation, candidate: Candidate) -> bool:
    """A lesson may hold quotes of its near twin, wrongly. Its verdict is no verdict on them."""
    if lesson.origin != "mined" or lesson.pinned or candidate.form not in ("stated", "corrected"):
        return False
    if lesson.rule == candidate.rule or not are_twins(lesson.rule, candidate.rule):
        return False
    own, found = ([as_rule(cited.quote)[0] for cited in each.evidence] for each in (lesson, candidate))
    return lesson.rule in own and lesson.rule not in found
