"""Matches freshly found lessons with the staged ones, so that ids and verdicts last while evidence grows."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import structs

from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.wording import as_rule
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.records import Evidence, Observation, Provenance, derive
from pipeline.text.machine import is_machine_specific
from pipeline.text.relation import are_twins
from pipeline.text.stance import StanceIndex

DISTILLED = "distilled"
"""The origin of a lesson that a model worded or judged."""
DISTILLED_TO = "distilled:"
"""With a transcript's name, the fact that holds the last line which a model has seen."""
_STRONGEST_FIRST: tuple[Provenance, ...] = ("user", "user-revised", "ai-executed", "ai-suggested")


class Staged(NamedTuple):
    observation: Observation
    """Where the candidate went. It may be a rejected one, which stays rejected."""
    new: bool


def stage(change: Change, candidates: list[Candidate]) -> list[Observation]:
    """Put all that a run found into staging, best first, and return the observations that are new."""
    staging = _Staging(change)
    added = [staged.observation.id for candidate in candidates if (staged := staging.place(candidate, "mined")).new]
    for observation_id, own in staging.matched.items():
        change.put(_updated(change.state, change.state.observations[observation_id], own))
    _retire_regrouped(change, staging.matched)
    return [change.state.observations[observation_id] for observation_id in added]


def stage_added(change: Change, candidates: list[Candidate], origin: str) -> list[Staged]:
    """Add lessons that no run would find again, such as notes, and say where each one went.

    One that is staged already keeps its wording and verdict, and gains the evidence. The rest of staging is left alone.
    """
    staging = _Staging(change)
    results = []
    for candidate in candidates:
        observation, new = staging.place(candidate, origin)
        if new:
            observation = _described(observation, candidate)
        elif observation.origin == "mined" and _updated(change.state, observation, [candidate]) is not observation:
            # Otherwise the next run would derive it afresh, without what is added here.
            observation = structs.replace(observation, origin=origin)
        results.append(Staged(change.put(_updated(change.state, observation, [candidate])), new))
    return results


def with_more_evidence(observation: Observation, evidence: Iterable[Evidence]) -> Observation:
    """The observation with those of these quotes added that it has not got, not even cut differently."""
    own = QuoteIndex([observation])
    return with_evidence(observation, [*observation.evidence, *(cited for cited in evidence if not own.holders(cited))])


def with_evidence(observation: Observation, evidence: Iterable[Evidence]) -> Observation:
    """The observation with exactly these quotes, each once and in order, and the dates that follow from them."""
    unique = {cited.key: cited for cited in evidence if cited.key not in observation.dropped}
    ordered = tuple(sorted(unique.values(), key=lambda cited: (cited.timestamp, cited.line)))
    if not ordered:
        return structs.replace(observation, evidence=())
    return derive(
        observation,
        evidence=ordered,
        timestamp=ordered[0].timestamp,
        last_referenced=ordered[-1].timestamp[:10],
        session_id=ordered[0].session,
    )


def survivor(state: State, observation: Observation) -> Observation:
    """The observation that this one was merged into, or itself."""
    for _ in state.observations:  # bounded, in case a cloned journal holds a loop
        if observation.merged_into not in state.observations:
            break
        observation = state.observations[observation.merged_into]
    return observation


class QuoteIndex:
    """Which observations hold, or held, a quote or a longer or shorter cut of it."""

    def __init__(self, observations: Iterable[Observation]) -> None:
        self._by_event: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._dropped: dict[str, str] = {}
        for observation in observations:
            self._dropped.update(dict.fromkeys(observation.dropped, observation.id))
            for cited in observation.evidence:
                self._by_event[cited.event].append((cited.quote, observation.id))

    def holders(self, cited: Evidence) -> list[str]:
        near = self._by_event.get(cited.event, ())
        found = [holder for quote, holder in near if quote in cited.quote or cited.quote in quote]
        return list(dict.fromkeys([*found, self._dropped[cited.key]] if cited.key in self._dropped else found))

    def shared(self, state: State, evidence: Iterable[Evidence]) -> list[tuple[Observation, int]]:
        """The observations that hold some of these quotes, and how many; most first."""
        votes = Counter(
            holder
            for cited in evidence
            for holder in dict.fromkeys(survivor(state, state.observations[h]).id for h in self.holders(cited))
        )
        return [(state.observations[holder], count) for holder, count in votes.most_common()]


def index_wording(wordings: StanceIndex[str], observation: Observation) -> None:
    """A lesson is known by its rule and by what the person said, so that a rejected one cannot return reworded."""
    if observation.form != "failed-command":
        said = [cited.quote for cited in observation.evidence[:5] if cited.source == "user"]
        reworded = observation.verdict != "pending" or observation.origin == DISTILLED
        for text in dict.fromkeys([observation.rule, *(said if reworded else ())]):
            wordings.add(text, observation.id)


class _Staging:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._quotes = QuoteIndex(change.state.observations.values())
        self._wordings: StanceIndex[str] = StanceIndex()
        for observation in change.state.observations.values():
            index_wording(self._wordings, observation)
        self.matched: dict[str, list[Candidate]] = {}

    def place(self, candidate: Candidate, origin: str) -> Staged:
        known = self._match(candidate)
        observation = known or self._change.put(
            Observation(id=self._change.new_id("O"), rule=candidate.rule, origin=origin)
        )
        # The miner has grouped its weak finds already; comparing them again would only cost time.
        if known is None and (candidate.worthy or origin != "mined"):
            index_wording(self._wordings, structs.replace(observation, form=candidate.form))
        self.matched.setdefault(observation.id, []).append(candidate)
        return Staged(observation, known is None)

    def _match(self, candidate: Candidate) -> Observation | None:
        state = self._change.state
        sharing = [(o, n) for o, n in self._quotes.shared(state, candidate.evidence) if not _is_its_twin(o, candidate)]
        free = [(o, count) for o, count in sharing if o.untouched and o.id not in self.matched]
        # A sentence can support two lessons. Deciding one must not draw in the other, which fits better.
        best_fit = max((_fit(o, count) for o, count in free), default=(0, 0))
        for observation, count in sharing:
            # A model may have picked one quote out of a loose group; the rest of the group must not follow it there.
            picked = _is_models(observation)
            needed = len(candidate.evidence) if picked else min(len(candidate.evidence), len(observation.evidence))
            if not observation.untouched and 2 * count >= needed and _fit(observation, count) >= best_fit:
                return observation
        alike = [] if candidate.form == "failed-command" else self._wordings.repeating(candidate.rule)
        reworded = [survivor(state, state.observations[observation_id]) for observation_id in alike]
        decided = [observation for observation in reworded if not (observation.untouched or _is_models(observation))]
        return next(iter(decided + [o for o, _ in free] + reworded), None)


def distilled_to(state: State, file: str) -> int:
    line = state.facts.get(DISTILLED_TO + file.removesuffix(".zst"), "")
    return int(line) if line.isdecimal() else 0


def _fit(observation: Observation, shared_quotes: int) -> tuple[int, int]:
    return shared_quotes, -len(observation.evidence)


def _is_models(observation: Observation) -> bool:
    return observation.origin == DISTILLED and observation.verdict == "pending"


def _is_its_twin(observation: Observation, candidate: Candidate) -> bool:
    """A lesson may hold quotes of its near twin, wrongly. Its verdict is no verdict on them."""
    if observation.origin != "mined" or observation.pinned or candidate.form not in ("stated", "corrected"):
        return False
    wordings = [as_rule(cited.quote)[0] for cited in candidate.evidence]
    own = [as_rule(cited.quote)[0] for cited in observation.evidence]
    return observation.rule in own and observation.rule not in wordings and are_twins(observation.rule, candidate.rule)


def _keys(evidence: Iterable[Evidence]) -> list[str]:
    return [cited.key for cited in evidence]


def _updated(state: State, before: Observation, candidates: list[Candidate]) -> Observation:
    # An agent that echoes one of the person's rules in a marker or note adds no evidence for it.
    others = [c for c in candidates if not c.category or c.provenance != "ai-suggested"]
    if not others and before.evidence and not before.category:
        return before
    candidates = others or candidates
    best = candidates[0]
    found = [cited for candidate in candidates for cited in candidate.evidence]
    if before.origin == DISTILLED:
        # What a model saw and did not cite is no evidence for its lesson. A note has no line.
        found = [cited for cited in found if not 0 < cited.line <= distilled_to(state, cited.file)]
    afresh = before.untouched and not before.promoted
    observation = with_evidence(before, found) if afresh else with_more_evidence(before, found)
    provenance = min([c.provenance for c in candidates] + [observation.provenance], key=_STRONGEST_FIRST.index)
    observation = derive(observation, provenance=provenance, remedies=best.remedies or observation.remedies)
    if observation.origin == "mined":
        return _described(observation, best)
    if observation.origin == DISTILLED and observation.sessions == before.sessions:
        return observation  # the model has weighed all of this already
    return derive(
        observation, score=max(observation.score, round(best.score, 3)), worthy=observation.worthy or best.worthy
    )


def _described(observation: Observation, best: Candidate) -> Observation:
    if not observation.promoted and "rule" not in observation.pinned:
        personal = is_machine_specific(best.rule)
        observation = derive(observation, rule=best.rule, type=best.type, needs_edit=best.needs_edit, personal=personal)
    return derive(
        observation,
        form=best.form,
        category=best.category,
        context=best.context or observation.context,
        failing=best.failing,
        score=round(best.score, 3),
        reasons=best.reasons,
        worthy=best.worthy,
    )


def _retire_regrouped(change: Change, matched: dict[str, list[Candidate]]) -> None:
    """An untouched lesson that is no longer found leaves the short queue, or follows its quotes to their new group."""
    observations = change.state.observations
    owners = {key: owner for owner in matched for key in _keys(observations[owner].evidence)}
    for observation in list(observations.values()):
        if observation.id in matched or not observation.untouched or observation.provenance == "ai-suggested":
            continue
        heirs = [owners.get(key) for key in _keys(observation.evidence)]
        heir = heirs[0] if heirs and all(heirs) else None
        change.put(structs.replace(observation, merged_into=heir or "", worthy=False))
