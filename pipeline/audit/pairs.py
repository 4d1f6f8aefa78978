"""Rules that are said twice, and rules that oppose each other or a later statement."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from msgspec import structs

from pipeline.audit.findings import Finding, quoted, rewriting
from pipeline.audit.wording import narrowed_by, placed_apart, plain, turned_round
from pipeline.audit.written import Written
from pipeline.mature.conflicts import open_conflicts
from pipeline.propose.proposals import EITHER
from pipeline.store.intent import digest
from pipeline.store.journal import State
from pipeline.text.stance import StanceIndex, stance
from pipeline.text.words import overlap

_SPECIFIC = re.compile(r"(?<=`)[^`\s][^`]*(?=`)|(?<![\w-])--?[a-zA-Z][\w-]*|\d+(?:\.\d+)*")
_LIMIT = re.compile(
    r"\b(?:max\w*|min\w*|limit\w*|under|below|least|most|exceed|length|indent\w*|wrap)\b", re.IGNORECASE
)
_POINTER = re.compile(r"\b(?:it|them|these|those|this(?! (?:project|repo))|above|below|following)\b", re.IGNORECASE)
_SPECIAL_CASE = re.compile(r"(?:if|when|only (?:the|an?))\b", re.IGNORECASE)
_FORBIDS = re.compile(r"(?:never|do not|don['’]t|avoid|no)\b", re.IGNORECASE)
_RANKS = re.compile(r"\b(?:prefer|favou?r)\b.{1,80}?\bover\b", re.IGNORECASE)
_MOST_COMPARED = 25
_SHORTEST_PASSAGE = 3


def same_rule(first: str, second: str) -> bool:
    """Stricter than `Stance.repeats`, as one of the two may be deleted: no word or number is swapped for another."""
    a, b = stance(first), stance(second)
    if not (a.core <= b.core or b.core <= a.core) or overlap(a.core, b.core) < 0.8 or a.scoped != b.scoped:
        return False
    if bool(a.banned) != bool(b.banned):
        return False
    mine, theirs = _specifics(first), _specifics(second)
    return (mine <= theirs or theirs <= mine) and a.repeats(b)


def duplicates_and_conflicts(rules: list[Written]) -> Iterator[Finding]:
    """A copied item is one finding. So is a copied passage, which taking out rule by rule would leave in tatters."""
    passages: defaultdict[tuple[str, str, int], dict[int, Finding]] = defaultdict(dict)
    for finding, earlier, later in _pairs(rules):
        if finding.kind == "duplicate" and earlier.whole == later.whole and earlier.block != later.block:
            shift = later.statement.start - earlier.statement.start
            passages[earlier.source.name, later.source.name, shift].setdefault(later.statement.start, finding)
        else:
            yield finding
    for passage in passages.values():
        first, *rest = copies = list(passage.values())
        if len(copies) < _SHORTEST_PASSAGE:
            yield from copies
        else:
            detail = f"{first.detail} At least {len(rest)} more items are copied with it, down to line {rest[-1].line}."
            yield replace(first, detail=detail, advice="Compare the two passages, and keep one.", fixes=())


def _pairs(rules: list[Written]) -> Iterator[tuple[Finding, Written, Written]]:
    by_term: defaultdict[str, list[Written]] = defaultdict(list)
    copied = None
    for rule in rules:
        own = stance(rule.body)
        if not rule.readers or rule.block == copied or (len(own.topic) < 4 and _POINTER.search(rule.meaning)):
            continue
        # Whatever repeats or opposes a rule has one of its rarest terms, or a rival of the tool that it chooses.
        known = (term for term in stance(rule.gist).topic if term in by_term)
        rarest = sorted(known, key=lambda term: (len(by_term[term]), term))
        sought = [*rarest[:3], *sorted(own.rivals)]
        near = dict.fromkeys(other for term in sought for other in by_term.get(term, [])[-_MOST_COMPARED:])
        compared = ((_compare(earlier, rule), earlier) for earlier in near)
        if match := next(((f, other) for f, other in compared if f and not _for_different_things(other, rule)), None):
            finding, earlier = match
            yield finding, earlier, rule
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
    # The gist of one may stand for it, but two that both go on may go on differently.
    wordings = dict.fromkeys(((earlier.body, later.body), (earlier.gist, later.body), (earlier.body, later.gist)))
    if any(same_rule(*pair) and not _one_is_narrower(*pair) for pair in wordings):
        return _duplicate(earlier, later)
    if not _can_clash(earlier, later):
        return None
    # A label may make its rule an exception, so it is set aside only if the other has it too.
    pairs = wordings if earlier.label == later.label else [(plain(earlier.meaning), plain(later.meaning))]
    return _conflict(earlier, later) if any(_opposed(*pair) for pair in pairs) else None


def _can_clash(first: Written, second: Written) -> bool:
    a, b = first.stance, second.stance
    # A narrower file, an exception and a special case are meant to override the general rule.
    if first.source.scope != second.source.scope or a.scoped or b.scoped:
        return False
    if bool(_SPECIAL_CASE.match(first.body)) != bool(_SPECIAL_CASE.match(second.body)):
        return False
    if _FORBIDS.match(first.body) and _FORBIDS.match(second.body):
        return False  # doing nothing obeys both
    if _RANKS.search(first.body) and _RANKS.search(second.body):
        # "A over B" and "B over C" make a ranking.
        return bool((a.wanted - a.banned) & b.banned and (b.wanted - b.banned) & a.banned)
    return True


def _one_is_narrower(first: str, second: str) -> bool:
    a, b = stance(first), stance(second)
    if placed_apart(first, second) or placed_apart(second, first):
        return True
    return narrowed_by(first, a.core - b.topic) or narrowed_by(second, b.core - a.topic)


def _for_different_things(first: Written, second: Written) -> bool:
    """By their labels, the items that they are nested in, or the languages that they stand under."""
    owners = [(rule.label or (rule.lead if rule.statement.indent else "")) for rule in (first, second)]
    a, b = (stance(f"{rule.heading} {rule.lead} {rule.label}").areas for rule in (first, second))
    return (all(owners) and owners[0] != owners[1]) or bool(a and b and not a & b)


def _opposed(first: str, second: str) -> bool:
    """Also if they differ in just one word, which is turned into its opposite, or in the number of a limit."""
    a, b = stance(first), stance(second)
    differing = a.core ^ b.core
    if len(differing) == 2 and len(a.core) == len(b.core) > 1 and bool(a.banned) == bool(b.banned):
        is_limit = all(term[0].isdigit() for term in differing) and _LIMIT.search(first)
        if is_limit or (b.core in turned_round(a.core) and not a.banned):
            return True
    return a.opposes(b)


def _duplicate(earlier: Written, later: Written) -> Finding | None:
    """Only if one of the two can go without any agent, folder or person losing the rule."""
    fuller_first = sorted((earlier, later), key=lambda rule: (-len(stance(rule.body).core), bool(rule.label)))
    for kept, spare in (fuller_first, fuller_first[::-1]):
        same_people = spare.source.audience in (kept.source.audience, "local")
        if same_people and spare.readers <= kept.readers and kept.source.scope in ("", spare.source.scope):
            detail = f"Repeats {kept.place}: {quoted(kept.text)}"
            said = stance(spare.body).core in (stance(kept.body).core, stance(kept.gist).core)
            if spare.whole == kept.whole and spare.block != kept.block:
                spare = replace(spare, text=spare.whole, offset=0)
            can_go = said and kept.label in ("", spare.label) and not spare.is_leaned_on
            fixes = rewriting(spare, "", detail) if can_go else ()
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
