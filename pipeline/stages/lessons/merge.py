"""Merges candidates into the staged lessons, so that ids and verdicts last while evidence grows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Final, NamedTuple

from msgspec import Struct, structs

from pipeline.stages.lessons.matching import KnownLessons, QuoteIndex
from pipeline.stages.lessons.ranking import Ranking
from pipeline.stages.lessons.settled import decided_wordings, may_quote, quoted_events, settled_homes
from pipeline.stages.mining.candidate import Candidate
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.records import Evidence, Observation, Origin, Provenance, derive
from pipeline.text.literal import plural
from pipeline.text.machine import is_machine_specific

DISTILLED: Final = "distilled"
"""The origin of a lesson that a model worded or judged."""
_STRONGEST_FIRST: tuple[Provenance, ...] = ("user", "user-revised", "ai-executed", "ai-suggested")


class Staged(NamedTuple):
    observation: Observation
    """Where the candidate went. It may be a rejected one, which stays rejected."""
    new: bool


class Placed(Struct):
    """What staging leaves for the next time, by the candidates' keys."""

    homes: dict[str, str] = {}
    """The id of each one's lesson."""
    unquoted: dict[str, Candidate] = {}
    """Each without its quotes, which are most of it."""


def stage(
    change: Change,
    found: list[Candidate],
    gone: Collection[str] = (),
    last: Placed | None = None,
    look_up: Callable[[Collection[str]], list[Candidate]] = lambda keys: [],
) -> Placed:
    """Stage what the miner has `found` since the `last` time, going over only what that or a verdict bears on."""
    state, last = change.state, last or Placed()
    whole, changed = {c.key: c for c in found}, {*gone, *(c.key for c in found)}
    unquoted = {key: c for key, c in last.unquoted.items() if key not in changed}
    unquoted |= {c.key: replace(c, evidence=(), remedies=(), context="") for c in found}
    # Wording joins a candidate only to a worthy one, so those come first. Weak finds are many, and grouped already.
    ordered = sorted(unquoted.values(), key=lambda c: (not c.worthy, -c.score, c.key))
    reviewed, decided = reviewed_lessons(state), decided_wordings(state)
    settled = settled_homes(state, ordered, changed, reviewed, last.homes) if last.homes else {}

    def with_quotes(keys: Collection[str]) -> list[Candidate]:
        whole.update((c.key, c) for c in look_up([key for key in keys if key not in whole]))
        return [whole[key] for key in keys]

    placing = with_quotes(unquoted.keys() - settled.keys())
    known = KnownLessons(state, (o for o in state.observations.values() if not o.untouched), quoted_events(placing))
    known.taken.update(settled.values())
    homes: dict[str, str] = {}
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for candidate in ordered:
        key = candidate.key
        home = homes[key] = settled.get(key) or _place(change, known, whole[key], "mined")[0].id
        groups[home].append(key)
        if candidate.worthy and state.observations[home].untouched:
            known.add_wording(candidate, home)
    opened, ranking = open_lessons(state), Ranking(state)
    for home, keys in groups.items():
        lesson = state.observations[home]
        if any(key in changed or key not in settled for key in keys):
            own = list(map(ranking.applied, with_quotes(keys)))
            reword_entry(change, change.put(_updated(state, lesson, own, afresh=lesson.untouched and home in opened)))
    if (updated := Ranking(state)).likings != ranking.likings or reviewed:
        for home, keys in groups.items():
            lesson = state.observations[home]
            if lesson.origin == "mined" and (own := _speaking_for(lesson, [unquoted[key] for key in keys])):
                best = updated.applied(own[0])
                change.put(derive(lesson, score=round(best.score, 3), reasons=best.reasons, worthy=best.worthy))
    lost = [lesson for key, lesson in state.observations.items() if key not in groups and lesson.untouched]
    events, anew = quoted_events(whole.values()), reviewed.union(last.homes.values())
    if lost := [o for o in lost if o.id in anew or not last.homes or not events.isdisjoint(quoted_events([o]))]:
        _retire(change, lost, with_quotes(may_quote(state, quoted_events(lost), ordered, homes)), homes, opened)
    if not decided_wordings(state) <= decided:  # such a lesson has gained a quote, which other candidates may repeat
        return stage(change, [], (), Placed(homes, unquoted), with_quotes)
    return Placed(homes, unquoted)


def reviewed_lessons(state: State) -> set[str]:
    """The ids of the lessons that something other than a run has changed since the last run, or their entries."""
    if not state.undigested:
        return set()
    before = state.as_digested()
    entries = (own.entries.get(key) for key in state.undigested.get("entries", ()) for own in (before, state))
    ids = {*state.undigested.get("observations", ()), *(entry.from_staging for entry in entries if entry)}
    return ids | (open_lessons(state) ^ open_lessons(before))


def stage_added(change: Change, candidates: list[Candidate], origin: Origin) -> list[Staged]:
    """Add lessons that no run would find again, such as notes, and say where each one went.

    One that is staged already keeps its wording and verdict, and gains the evidence. The rest of staging is left alone.
    """
    known = KnownLessons(change.state, by_wording=change.state.observations.values())
    results = []
    for candidate in candidates:
        lesson, new = _place(change, known, candidate, origin)
        if new:
            known.add_wording(candidate, lesson.id)
            lesson = _described(lesson, candidate, reword=True)
        elif lesson.origin == "mined" and _updated(change.state, lesson, [candidate]) is not lesson:
            # Otherwise the next run would derive it afresh, without what is added here.
            lesson = structs.replace(lesson, origin=origin)
        results.append(Staged(change.put(_updated(change.state, lesson, [candidate])), new))
    return results


def open_lessons(state: State) -> set[str]:
    """The ids of the lessons that the person has neither worded nor acted on, nor on their entry or proposals."""
    decided = {p.entry for p in state.proposals.values() if p.state != "pending" or p.pinned}
    decided.update(entry.id for entry in state.entries.values() if entry.pinned or entry.hidden)
    return {
        lesson.id
        for lesson in state.observations.values()
        if lesson.origin in ("mined", DISTILLED)
        and lesson.verdict == "pending"
        and "rule" not in lesson.pinned
        and lesson.promoted_to not in decided
    }


def reword_entry(change: Change, lesson: Observation) -> None:
    """An entry that says what its lesson said before goes on saying what the lesson says."""
    entry, before = change.state.entry_of(lesson), change.base.observations.get(lesson.id)
    if entry and before and before.rule != lesson.rule:
        change.put(derive(entry, rule=lesson.rule))


def without_entry(change: Change, lesson: Observation) -> Observation:
    """Drops an open lesson's entry; its proposals go when proposals are next made."""
    if entry := change.state.entry_of(lesson):
        change.drop(entry)
    return structs.replace(lesson, promoted_to=None, crystallized_via=None)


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


def counted(evidence: tuple[Evidence, ...]) -> tuple[str, ...]:
    """What speaks for a lesson, from its checked quotes alone."""
    said = {cited.session for cited in evidence if cited.source == "user" and not cited.weak}
    failed = [cited.session for cited in evidence if cited.source == "ai-executed"]
    reasons = [f"said in {plural(len(said), 'session')}"] if said else []
    if failed:
        reasons.append(f"failed {plural(len(failed), 'time')} in {plural(len(set(failed)), 'session')}")
    return tuple(reasons or ["only in scripted or rewound turns"])


def distilled_to(state: State, file: str) -> int:
    """The last line of a transcript that a model has seen."""
    return state.distilled.get(file.removesuffix(".zst"), 0)


def _place(change: Change, known: KnownLessons, candidate: Candidate, origin: Origin) -> Staged:
    same = known.same(candidate)
    lesson = same[0] if same else change.put(Observation(id=change.new_id("O"), rule=candidate.rule, origin=origin))
    known.taken.add(lesson.id)
    return Staged(lesson, not same)


def _speaking_for(lesson: Observation, candidates: list[Candidate], *, afresh: bool = False) -> list[Candidate]:
    """An agent that echoes one of the person's rules in a marker or note adds no evidence for it."""
    others = [c for c in candidates if not c.category or c.provenance != "ai-suggested"]
    return others or (candidates if afresh or lesson.category or not lesson.evidence else [])


def _updated(state: State, before: Observation, candidates: list[Candidate], *, afresh: bool = False) -> Observation:
    """`afresh` makes it what these candidates alone would make it."""
    if not (candidates := _speaking_for(before, candidates, afresh=afresh)):
        return before
    best = candidates[0]
    found = [cited for candidate in candidates for cited in candidate.evidence]
    if before.origin == DISTILLED:
        # What a model saw and did not cite is no evidence for its lesson. A note has no line.
        found = [cited for cited in found if not 0 < cited.line <= distilled_to(state, cited.file)]
    if afresh:
        observation = with_evidence(structs.replace(before, provenance="ai-suggested", remedies=(), context=""), found)
    else:
        observation = with_more_evidence(before, found)
    provenance = min([c.provenance for c in candidates] + [observation.provenance], key=_STRONGEST_FIRST.index)
    observation = derive(observation, provenance=provenance, remedies=best.remedies or observation.remedies)
    if observation.origin == "mined":
        return _described(observation, best, reword=afresh or not observation.promoted)
    if observation.origin == DISTILLED and observation.evidence != before.evidence:
        observation = derive(observation, reasons=(*counted(observation.evidence), *observation.reasons[-1:]))
    if observation.origin == DISTILLED and observation.sessions == before.sessions:
        return observation  # the model has weighed all of this already
    return derive(
        observation, score=max(observation.score, round(best.score, 3)), worthy=observation.worthy or best.worthy
    )


def _described(observation: Observation, best: Candidate, *, reword: bool) -> Observation:
    if reword and "rule" not in observation.pinned:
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


def _retire(
    change: Change, lost: list[Observation], candidates: list[Candidate], homes: dict[str, str], opened: set[str]
) -> None:
    """An untouched lesson that is no longer found leaves the short queue, or follows its quotes to their new group."""
    events = quoted_events(lost)
    owners = {cited.key: homes[c.key] for c in candidates for cited in c.evidence if cited.event in events}
    for lesson in lost:
        heirs = [owners.get(cited.key, "") for cited in lesson.evidence]
        heir = heirs[0] if heirs and all(heirs) else ""
        # What an agent suggested may come from a subagent, and those are read only on request.
        if heir or lesson.provenance != "ai-suggested":
            kept = without_entry(change, lesson) if lesson.id in opened else lesson
            change.put(structs.replace(kept, merged_into=heir, worthy=False))
