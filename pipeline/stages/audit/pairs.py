"""Rules that are said twice, and rules that oppose each other or a later statement."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from msgspec import structs

from pipeline.instructions.sentences import RuleSentence
from pipeline.stages.audit.findings import Finding, quoted, rewriting
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.store.intent import digest
from pipeline.store.journal import State
from pipeline.store.records import Conflict
from pipeline.text.relation import keywords, opposes, says_all
from pipeline.text.stance import StanceIndex, stance

_POINTER = re.compile(r"\b(?:it|them|these|those|this(?! (?:project|repo))|above|below|following)\b", re.IGNORECASE)
_MOST_COMPARED = 25
_SHORTEST_PASSAGE = 3


def duplicates_and_conflicts(rules: list[RuleSentence]) -> Iterator[Finding]:
    """A copied item is one finding. So is a copied passage, which should not be removed rule by rule."""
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


def _pairs(rules: list[RuleSentence]) -> Iterator[tuple[Finding, RuleSentence, RuleSentence]]:
    by_term: defaultdict[str, list[RuleSentence]] = defaultdict(list)
    copied = None
    for rule in rules:
        own = stance(rule.body)
        if not rule.readers or rule.block == copied or (len(own.topic) < 4 and _POINTER.search(rule.meaning)):
            continue
        if len(own.topic) < 2 and rule.text != rule.whole:  # as "Never interrupt." is about the rest of its item
            continue
        # Whatever repeats or opposes a rule has one of its rarest terms.
        known = (term for term in keywords(rule.gist) if term in by_term)
        rarest = sorted(known, key=lambda term: (len(by_term[term]), term))
        near = dict.fromkeys(other for term in rarest[:3] for other in by_term.get(term, [])[-_MOST_COMPARED:])
        compared = ((_compare(earlier, rule), earlier) for earlier in near)
        if match := next(((f, other) for f, other in compared if f and not _for_different_things(other, rule)), None):
            finding, earlier = match
            yield finding, earlier, rule
            if finding.kind == "duplicate" and (finding.file, finding.line) == (rule.source.name, rule.line):
                copied = rule.block if finding.rule == rule.whole else None
                continue
        for term in keywords(rule.body):
            by_term[term].append(rule)


def overruled(conflicts: list[Conflict], written: list[RuleSentence]) -> Iterator[tuple[Conflict, RuleSentence]]:
    """Each conflict with the written sentences that hold its older side."""
    index: StanceIndex[RuleSentence] = StanceIndex()
    for sentence in written if conflicts else ():
        index.add(sentence.meaning, sentence)
    for conflict in conflicts:
        opposed = [s for s in index.opposing(conflict.new.rule) if conflict.old.rule in (s.whole, s.statement.meaning)]
        # A model's judgement is of a whole item, which may have several sentences.
        whole = (s for s in written if s.source.name == conflict.old.file and s.statement.meaning == conflict.old.rule)
        yield from ((conflict, rule) for rule in opposed or index.covering(conflict.old.rule)[:1] or islice(whole, 1))


def later_statements(state: State, written: list[RuleSentence]) -> Iterator[Finding]:
    """The open conflicts of which one side is still written down."""
    for conflict, rule in overruled(open_conflicts(state), written):
        lesson = state.observations.get(conflict.new.observation)
        yield Finding(
            "conflict",
            rule.source.name,
            rule.line,
            f"On {conflict.new.timestamp[:10]} you said otherwise: {quoted(conflict.new.rule)}",
            rule.text,
            f"Settle it with `insight-forge resolve {conflict.id}`, which makes a diff.",
            related=(conflict.id,),
            evidence=lesson.evidence if lesson else (),
        )


def _compare(earlier: RuleSentence, later: RuleSentence) -> Finding | None:
    # A label may make its rule an exception, so it is set aside only if the other has it too.
    pair = (earlier.body, later.body) if earlier.label == later.label else (earlier.meaning, later.meaning)
    repeats = _repeat(earlier.body, later.body)
    if not (repeats or _oppose(*pair)) or earlier.place == later.place or earlier.setting != later.setting:
        return None
    if repeats:
        return _duplicate(earlier, later)
    # A narrower file is meant to override the general rule.
    return _conflict(earlier, later) if earlier.source.scope == later.source.scope else None


# The files are compared again with each fix in place.
@lru_cache(maxsize=65536)
def _repeat(first: str, second: str) -> bool:
    return says_all(first, second) or says_all(second, first)


_oppose = lru_cache(maxsize=65536)(opposes)


def _for_different_things(first: RuleSentence, second: RuleSentence) -> bool:
    """By their labels, the items that they are nested in, or the languages that they stand under."""
    owners = [(rule.label or (rule.lead if rule.statement.indent else "")) for rule in (first, second)]
    a, b = (stance(f"{rule.heading} {rule.lead} {rule.label}").areas for rule in (first, second))
    return (all(owners) and owners[0] != owners[1]) or bool(a and b and not a & b)


def _duplicate(earlier: RuleSentence, later: RuleSentence) -> Finding | None:
    """Only if one of the two can go without any agent, folder or person losing the rule."""
    fuller_first = sorted((earlier, later), key=lambda rule: (-len(stance(rule.body).core), bool(rule.label)))
    for kept, spare in (fuller_first, fuller_first[::-1]):
        same_people = spare.source.audience in (kept.source.audience, "local")
        reaches = spare.readers <= kept.readers and kept.source.scope in ("", spare.source.scope)
        # GitHub's reviews and editor extensions read the files in .github, and perhaps no other.
        stays = spare.source.name.startswith(".github/") and spare.source is not kept.source
        if same_people and reaches and not stays and says_all(kept.body, spare.body):
            detail = f"Repeats {kept.place}: {quoted(kept.text)}"
            keeps_its_reason = spare.gist == spare.body or stance(spare.body).core <= stance(kept.body).core
            if spare.whole == kept.whole and spare.block != kept.block:
                spare = replace(spare, text=spare.whole, offset=0)
            can_go = keeps_its_reason and kept.label in ("", spare.label) and not spare.is_needed_by_what_follows
            fixes = rewriting(spare, "", detail) if can_go else ()
            advice = "Keep the other line alone."
            return Finding(
                "duplicate", spare.source.name, spare.line, detail, spare.text, advice, (kept.place,), (), fixes
            )
    return None


def _conflict(earlier: RuleSentence, later: RuleSentence) -> Finding:
    """Only the person knows which is right, so there is a proposal for each side. Global rules serve elsewhere too."""
    choice = digest(repr((earlier.text, later.text)).encode())
    fixes = tuple(
        structs.replace(fix, choice=choice)
        for loser, winner in ((earlier, later), (later, earlier))
        if loser.source.audience != "global" or winner.source.audience == "global"
        for fix in rewriting(loser, "", f"Accept this to keep the opposite rule, {winner.place}: {quoted(winner.text)}")
    )
    detail = f"Contradicts {earlier.place}: {quoted(earlier.text)}"
    advice = "Remove one of the two, or say when each holds."
    return Finding("conflict", later.source.name, later.line, detail, later.text, advice, (earlier.place,), (), fixes)
