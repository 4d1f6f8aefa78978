"""Rules that are said twice, and rules that oppose each other or a later statement."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from msgspec import structs

from pipeline.audit.findings import Finding, quoted, rewriting
from pipeline.audit.written import Written
from pipeline.mature.conflicts import open_conflicts
from pipeline.propose.proposals import EITHER
from pipeline.store.intent import digest
from pipeline.store.journal import State
from pipeline.text.stance import StanceIndex, stance
from pipeline.text.words import overlap

_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_SPECIFIC = re.compile(r"(?<=`)[^`\s][^`]*(?=`)|(?<![\w-])--?[a-zA-Z][\w-]*|\d+(?:\.\d+)*")
_LIMIT = re.compile(
    r"\b(?:max\w*|min\w*|limit\w*|under|below|least|most|exceed|length|indent\w*|wrap)\b", re.IGNORECASE
)
_POINTER = re.compile(r"\b(?:it|them|these|those|this(?! (?:project|repo))|above|below|following)\b", re.IGNORECASE)
_MOST_COMPARED = 25


def same_rule(first: str, second: str) -> bool:
    """Stricter than `Stance.repeats`, as one of the two may be deleted: no word or number is swapped for another."""
    a, b = stance(first), stance(second)
    if not (a.core <= b.core or b.core <= a.core) or overlap(a.core, b.core) < 0.8 or a.scoped != b.scoped:
        return False
    mine, theirs = _specifics(first), _specifics(second)
    return (mine <= theirs or theirs <= mine) and a.repeats(b)


def duplicates_and_conflicts(rules: list[Written]) -> Iterator[Finding]:
    by_term: defaultdict[str, list[Written]] = defaultdict(list)
    copied = None
    for rule in rules:
        own = rule.stance
        if not rule.readers or rule.block == copied or (len(own.topic) < 4 and _POINTER.search(rule.meaning)):
            continue
        # Whatever repeats or opposes a rule has one of its rarest terms, or a rival of the tool that it chooses.
        rarest = sorted((term for term in own.topic if term in by_term), key=lambda term: (len(by_term[term]), term))
        sought = [*rarest[:3], *sorted(own.rivals)]
        near = dict.fromkeys(other for term in sought for other in by_term.get(term, [])[-_MOST_COMPARED:])
        if finding := next((found for earlier in near if (found := _compare(earlier, rule))), None):
            yield finding
            if finding.kind == "duplicate" and (finding.file, finding.line) == (rule.source.name, rule.line):
                copied = rule.block if finding.rule == rule.whole else None
                continue
        for term in own.topic:
            by_term[term].append(rule)


def later_statements(state: State, written: list[Written]) -> Iterator[Finding]:
    """The open conflicts of which one side is still written down."""
    conflicts = open_conflicts(state)
    index: StanceIndex[Written] = StanceIndex()
    for sentence in written if conflicts else ():
        index.add(sentence.meaning, sentence)
    for conflict in conflicts:
        lesson = state.observations.get(conflict.new.observation)
        standing = [s for s in index.near(conflict.old.rule) if s.whole == conflict.old.rule]
        opposed = [s for s in standing if s.stance.opposes(stance(conflict.new.rule))]
        for rule in opposed or index.covering(conflict.old.rule)[:1]:
            yield Finding(
                "conflict",
                rule.source.name,
                rule.line,
                f"On {conflict.new.timestamp[:10]} you said otherwise: {quoted(conflict.new.rule)}",
                rule.text,
                f"Settle it with `insight-forge resolve {conflict.id}`, which proposes the edit.",
                related=(conflict.id,),
                evidence=lesson.evidence if lesson else (),
            )


@lru_cache(maxsize=4096)
def _specifics(text: str) -> frozenset[str]:
    return frozenset(_SPECIFIC.findall(text))


def _compare(earlier: Written, later: Written) -> Finding | None:
    if earlier.place == later.place or earlier.setting != later.setting:
        return None
    if same_rule(earlier.meaning, later.meaning):
        return None if _for_different_areas(earlier, later) else _duplicate(earlier, later)
    # A narrower file is meant to override a wider one.
    comparable = earlier.source.scope == later.source.scope
    if comparable and (earlier.stance.opposes(later.stance) or _other_limit(earlier, later)):
        return None if _for_different_areas(earlier, later) else _conflict(earlier, later)
    return None


def _for_different_areas(first: Written, second: Written) -> bool:
    a, b = (stance(rule.heading).areas for rule in (first, second))
    return bool(a and b and not a & b)


def _other_limit(first: Written, second: Written) -> bool:
    differing = first.stance.core ^ second.stance.core
    if len(differing) != 2 or not all(term[0].isdigit() for term in differing) or not _LIMIT.search(first.meaning):
        return False
    a, b = (stance(_NUMBER.sub("", rule.meaning)) for rule in (first, second))
    return a.core == b.core and a.repeats(b)


def _duplicate(earlier: Written, later: Written) -> Finding | None:
    """Only if one of the two can go without any agent, folder or person losing the rule."""
    fuller_first = sorted((earlier, later), key=lambda rule: -len(rule.stance.core))
    for kept, spare in (fuller_first, fuller_first[::-1]):
        same_people = spare.source.audience in (kept.source.audience, "local")
        if same_people and spare.readers <= kept.readers and kept.source.scope in ("", spare.source.scope):
            detail = f"Repeats {kept.place}: {quoted(kept.text)}"
            if spare.whole == kept.whole and spare.block != kept.block:
                spare = replace(spare, text=spare.whole, offset=0)
            fixes = rewriting(spare, "", detail) if spare.stance.core <= kept.stance.core else ()
            advice = "Merge the two into the other one."
            return Finding(
                "duplicate", spare.source.name, spare.line, detail, spare.text, advice, (kept.place,), (), fixes
            )
    return None


def _conflict(earlier: Written, later: Written) -> Finding:
    """Only the person knows which is right, so there is a proposal for each side. Global rules serve elsewhere too."""
    choice = f"{EITHER}{digest(repr((earlier.text, later.text)).encode())}"
    fixes = tuple(
        structs.replace(fix, key=choice)
        for loser, winner in ((earlier, later), (later, earlier))
        if loser.source.audience != "global" or winner.source.audience == "global"
        for fix in rewriting(loser, "", f"Accept this to keep the opposite rule, {winner.place}: {quoted(winner.text)}")
    )
    detail = f"Contradicts {earlier.place}: {quoted(earlier.text)}"
    advice = "Remove one of the two, or say when each holds."
    return Finding("conflict", later.source.name, later.line, detail, later.text, advice, (earlier.place,), (), fixes)
