"""Matches freshly found lessons with the staged ones, so that ids and verdicts last while evidence grows."""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec import structs

from pipeline.route.candidate import Candidate
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.records import Evidence, Observation, Provenance, derive
from pipeline.text.stance import StanceIndex

_MACHINE_SPECIFIC = re.compile(r"(?<![\w.])(?:~/|/Users/|/home/|[A-Za-z]:\\)|\bmy (?:machine|laptop|mac)\b")
_STRONGEST_FIRST: tuple[Provenance, ...] = ("user", "user-revised", "ai-executed", "ai-suggested")


def stage(change: Change, candidates: list[Candidate]) -> list[Observation]:
    """Put candidates into staging, best first, and return the observations that are new."""
    owners = {key: o.id for o in change.state.observations.values() for key in (*_keys(o.evidence), *o.dropped)}
    wordings: StanceIndex[str] = StanceIndex()
    for observation in change.state.observations.values():
        _index(wordings, observation)
    matched: dict[str, list[Candidate]] = {}
    added = []
    for candidate in candidates:
        known = _match(change.state, candidate, owners, wordings, matched)
        if known is None:
            known = change.put(Observation(id=change.new_id("O"), rule=candidate.rule, origin="mined"))
            _index(wordings, structs.replace(known, failing=candidate.failing, form=candidate.form))
            added.append(known.id)
        matched.setdefault(known.id, []).append(candidate)
    for observation_id, own in matched.items():
        change.put(_updated(change.state.observations[observation_id], own))
    _retire_regrouped(change, matched)
    return [change.state.observations[observation_id] for observation_id in added]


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


def _keys(evidence: Iterable[Evidence]) -> list[str]:
    return [cited.key for cited in evidence]


def _index(wordings: StanceIndex[str], observation: Observation) -> None:
    """A lesson is known by its rule and by what the person said, so that a rejected one cannot return reworded."""
    if observation.form != "failed-command":
        said = [cited.quote for cited in observation.evidence[:5] if cited.source == "user"]
        for text in dict.fromkeys([observation.rule, *(said if observation.verdict != "pending" else ())]):
            wordings.add(text, observation.id)


def _match(
    state: State,
    candidate: Candidate,
    owners: dict[str, str],
    wordings: StanceIndex[str],
    matched: dict[str, list[Candidate]],
) -> Observation | None:
    votes = Counter(owners[key] for key in _keys(candidate.evidence) if key in owners)
    sharing = [(survivor(state, state.observations[owner]), count) for owner, count in votes.most_common()]
    for observation, count in sharing:
        if not observation.untouched and 2 * count >= min(len(candidate.evidence), len(observation.evidence)):
            return observation
    alike = [] if candidate.form == "failed-command" else wordings.repeating(candidate.rule)
    reworded = [survivor(state, state.observations[observation_id]) for observation_id in alike]
    decided = [observation for observation in reworded if not observation.untouched]
    free = [observation for observation, _ in sharing if observation.untouched and observation.id not in matched]
    return next(iter(decided + free + reworded), None)


def _updated(observation: Observation, candidates: list[Candidate]) -> Observation:
    best = candidates[0]
    found = [cited for candidate in candidates for cited in candidate.evidence]
    kept = () if observation.untouched and not observation.promoted else observation.evidence
    observation = with_evidence(observation, [*kept, *found])
    provenance = min([c.provenance for c in candidates] + [observation.provenance], key=_STRONGEST_FIRST.index)
    observation = derive(observation, provenance=provenance, remedies=best.remedies or observation.remedies)
    if observation.origin != "mined":
        return derive(
            observation, score=max(observation.score, round(best.score, 3)), worthy=observation.worthy or best.worthy
        )
    if not observation.promoted and "rule" not in observation.pinned:
        personal = bool(_MACHINE_SPECIFIC.search(best.rule))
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
