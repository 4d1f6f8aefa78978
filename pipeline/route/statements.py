"""Lessons in the person's own words: stated rules, corrections, and requests repeated across sessions."""

from collections import defaultdict
from dataclasses import dataclass, field

from pipeline.route.candidate import Candidate
from pipeline.route.clauses import Clause
from pipeline.route.rulebook import Rulebook
from pipeline.route.wording import as_rule
from pipeline.store.records import Form
from pipeline.text.literal import plural
from pipeline.text.stance import StanceIndex, stance

STAGED_FROM = 2.0
WORTHY_FROM = 3.0
REPEATED_IN = 3
_PAIR_REACH = 2


@dataclass
class _Scored:
    clause: Clause
    score: float
    cues: list[str]
    process: bool


@dataclass
class _Group:
    members: list[_Scored] = field(default_factory=list)

    @property
    def sessions(self) -> int:
        return len({member.clause.session for member in self.members if not member.clause.turn.weak})


def statement_lessons(clauses: list[Clause], rules: Rulebook) -> list[Candidate]:
    scored = [_score(clause, rules) for clause in clauses if clause.terms and not rules.says("driving", clause.text)]
    repeated = _repeated([item for item in scored if item.process and item.score >= 0])
    grouped = {id(member) for group in repeated for member in group.members}
    stated = _stated([item for item in scored if id(item) not in grouped])
    return [_candidate(group) for group in repeated + stated]


def _score(clause: Clause, rules: Rulebook) -> _Scored:
    fired = rules.fired("lesson", clause.text)
    process = rules.says("process", clause.text)
    score = sum(rule.weight for rule in fired)
    if score > 0:
        score += process + clause.corrects - clause.text.endswith("?") - (len(clause.terms) > 14)
    return _Scored(clause, score, [rule.id for rule in fired if rule.weight > 0], process)


def _stated(scored: list[_Scored]) -> list[_Group]:
    index: StanceIndex[_Group] = StanceIndex()
    groups = []
    for item in sorted(scored, key=lambda item: -item.score):
        if item.score <= 0:
            break
        if same := index.repeating(item.clause.text):
            same[0].members.append(item)
        elif item.score >= STAGED_FROM:
            groups.append(_Group([item]))
            index.add(item.clause.text, groups[-1])
    return groups


def _repeated(scored: list[_Scored]) -> list[_Group]:
    """Short clauses about the way of working that share a pair of neighbouring words, commonest pair first."""
    by_pair: defaultdict[tuple[str, ...], list[_Scored]] = defaultdict(list)
    for item in scored:
        words = item.clause.terms
        if len(words) <= 10:
            pairs = {
                tuple(sorted((a, b))) for i, a in enumerate(words) for b in words[i + 1 : i + 1 + _PAIR_REACH] if a != b
            }
            for pair in sorted(pairs):
                by_pair[pair].append(item)
    taken: set[int] = set()
    groups = []
    for members in sorted((m for m in by_pair.values() if len(m) >= REPEATED_IN), key=lambda m: -_Group(m).sessions):
        free = [item for item in members if id(item) not in taken]
        lead = stance(max(free, key=lambda item: item.score).clause.text) if free else None
        group = _Group([item for item in free if lead and not lead.opposes(stance(item.clause.text))])
        if group.sessions >= REPEATED_IN and 2 * len(free) > len(members):
            taken.update(map(id, group.members))
            groups.append(group)
    return groups


def _candidate(group: _Group) -> Candidate:
    members = sorted(group.members, key=lambda item: item.clause.turn.time)
    best = min(
        members,
        key=lambda item: (item.clause.turn.weak, as_rule(item.clause.text)[1], -item.score, len(item.clause.text)),
    )
    rule, needs_edit = as_rule(best.clause.text)
    strength = max(item.score for item in members) + 0.8 * min(group.sessions - 1, 6)
    form: Form = "repeated" if best.score < STAGED_FROM else "corrected" if best.clause.corrects else "stated"
    reasons = [
        f"said in {plural(group.sessions, 'session')}" if group.sessions else "only in scripted or rewound turns"
    ]
    reasons += ["corrected the agent"] * best.clause.corrects + [f"cue: {cue}" for cue in best.cues]
    return Candidate(
        rule=rule,
        type="constraint" if stance(rule).banned and not stance(rule).wanted else "heuristic",
        form=form,
        provenance="user",
        evidence=tuple(item.clause.cite() for item in members),
        score=strength / (strength + WORTHY_FROM),
        reasons=tuple(reasons),
        worthy=strength >= WORTHY_FROM and group.sessions > 0,
        needs_edit=needs_edit,
    )
