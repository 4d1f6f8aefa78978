"""Looks in later sessions for what speaks against each supported entry, along six axes. It only flags."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from pipeline import clock
from pipeline.errors import ForgeError
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.later_actions import actions_against
from pipeline.stages.mature.entries import Quadrant, quadrant
from pipeline.stages.review.lookup import find_lesson
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import State
from pipeline.store.records import Entry, Flag, Observation, number
from pipeline.text.literal import plural
from pipeline.text.relation import relate
from pipeline.text.shell import simple_commands
from pipeline.text.stance import Stance, stance
from pipeline.text.wording import gist

# Each names trouble on its axis, and not merely the subject.
_TROUBLE = {
    "accessibility": r"inaccessible|unreadable|(?:hard|impossible) to (?:read|see)|screen ?readers?|colou?r.?blind"
    r"|(?:low|poor|insufficient) contrast|keyboard (?:navigation|users?)|a11y|wcag|breaks? accessibility",
    "performance": r"slow(?:er|s|ed|ly)?|sluggish|takes? (?:forever|ages|too long|\d+ min\w*)|time[ds] out|hangs"
    r"|out of memory|too (?:expensive|heavy|much memory)|bottleneck|trop lent",
    "security": r"insecure|unsafe|vulnerab\w+|cve-\d+|leak(?:s|ed|ing)?|injection|security (?:risk|hole|issue"
    r"|problem)s?"
    r"|expos(?:es|ed|ing) (?:\w+ ){0,2}(?:secret|token|key)s?",
    "maintenance": r"deprecated|unmaintained|no longer (?:works|maintained|supported)|(?:hard|painful) to maintain"
    r"|brittle|flaky|keeps? (?:breaking|failing)|tech(?:nical)? debt|end.of.life|maintenance burden",
    "legal": r"licen[cs]e (?:violation|conflict|issue|problem|forbids)|incompatible licen[cs]e|a?gpl|gdpr|hipaa"
    r"|copyright|non.?complian\w+|legal (?:team|said|says|risk|issue)|illegal to",
    "organizational": r"(?:team|reviewers?|maintainers?|colleagues?|manager|company)(?: \w+)? "
    r"(?:complain\w*|objected|rejected|refus\w*|hates?|forbids?|(?:does|do)(?:n't| not) (?:want|allow|like))"
    r"|(?:against|violates) (?:\w+ ){0,2}policy|blocks? the (?:\w+ )?team",
}
AXES = tuple(_TROUBLE)
_ANY_TROUBLE = re.compile(r"\b(?:" + "|".join(f"(?P<{axis}>{words})" for axis, words in _TROUBLE.items()) + r")\b")
_DENIED = re.compile(r"(?:\bnot?|n't|\bnever|\bavoid|\bprevents?|\b0) (?:\w+ )?$")
_MOST_PER_AXIS = 3
_MOST_COMPARED = 200
_LEAST_EXAMINED_FIRST: tuple[Quadrant, ...] = ("unexamined", "foggy", "anchored")


@dataclass(frozen=True)
class Challenge:
    entry: Entry
    quadrant: Quadrant
    sessions: int
    """How many later sessions were searched."""
    flags: tuple[Flag, ...]


class _Trouble(NamedTuple):
    flag: Flag
    about: Stance


def empty_axes(flags: tuple[Flag, ...]) -> tuple[str, ...]:
    """Where nothing was found, which shows only that nobody has spoken of it."""
    return tuple(axis for axis in AXES if all(flag.axis != axis for flag in flags))


def challenge(base: KnowledgeBase, activity: Activity, ids: tuple[str, ...] = ()) -> list[Challenge]:
    """Challenge the named entries, or all supported ones. The flags are kept on each entry's lesson."""
    entry_ids = {_entry_id(base.state, typed) for typed in ids}
    if not base.state.entries:
        return []
    by_term: defaultdict[str, list[_Trouble]] = defaultdict(list)
    for trouble in _troubles(activity):
        for term in trouble.about.topic:
            by_term[term].append(trouble)
    sessions = sorted(activity.sessions, key=lambda key: activity.sessions[key].started)
    starts, results = [activity.sessions[key].started[:19] for key in sessions], []
    with base.change("challenge") as change:
        for entry in change.state.entries.values():
            lesson = change.state.observations.get(entry.from_staging)
            wanted = entry.id in entry_ids if entry_ids else entry.status == "supported" and not entry.hidden
            if wanted and lesson and lesson.alive:
                first = (lesson.timestamp or entry.timestamp)[:19]
                later = set(sessions[bisect_right(starts, first) :])  # those that began after it first came up
                found = [*_complaints(stance(gist(entry.rule)), by_term), *actions_against(entry.rule, activity)]
                flags = _latest(found, lesson, later)
                change.put(structs.replace(lesson, flags=flags, challenged=clock.day()))
                results.append(Challenge(entry, quadrant(entry, activity.rulebook), len(later), flags))
    return sorted(results, key=lambda c: (_LEAST_EXAMINED_FIRST.index(c.quadrant), not c.flags, number(c.entry.id)))


def summary(results: list[Challenge]) -> str:
    rules = plural(len(results), "rule")
    if not (sessions := max((result.sessions for result in results), default=0)):
        return f"There is no later session to search for {rules}."
    flagged = ", ".join(result.entry.id for result in results if result.flags)
    found = f"found something against {flagged}. No rule was changed" if flagged else "found nothing"
    return f"Searched {plural(sessions, 'later session')} for evidence against {rules}, and {found}."


def _entry_id(state: State, typed: str) -> str:
    lesson = find_lesson(state, typed)
    if lesson.promoted_to is None:
        raise ForgeError(f"{lesson.id} is not a rule yet. Accept it first.")
    return lesson.promoted_to


def _troubles(activity: Activity) -> Iterator[_Trouble]:
    for clause in activity.clauses:
        for axis in _axes(clause.text):
            yield _Trouble(Flag(axis, clause.cite()), stance(clause.text))
    for transcript, call in activity.history.calls():
        for axis in _axes(call.error) if call.error and call.status == "failed" else ():
            heads = " ".join(word for words in simple_commands(call.command) for word in words[:3])
            quote = transcript.cite(call, call.error, "ai-executed")
            yield _Trouble(Flag(axis, quote), stance(heads))


def _axes(text: str) -> set[str]:
    lowered = text.lower().replace("’", "'")
    found = _ANY_TROUBLE.finditer(lowered)
    return {str(match.lastgroup) for match in found if not _DENIED.search(lowered[: match.start()][-30:])}


def _complaints(rule: Stance, by_term: dict[str, list[_Trouble]]) -> list[Flag]:
    near = {trouble for term in rule.core for trouble in by_term.get(term, [])[-_MOST_COMPARED:]}
    return [trouble.flag for trouble in near if _speaks_against(rule, trouble.about)]


def _latest(flags: list[Flag], lesson: Observation, later: set[str]) -> tuple[Flag, ...]:
    """What the lesson rests on does not speak against it."""
    own = {cited.event for cited in (*lesson.evidence, *lesson.remedies)}
    found = [flag for flag in flags if flag.quote.session in later and flag.quote.event not in own]
    found.sort(key=lambda flag: (flag.quote.timestamp, flag.quote.key))
    found = list({(flag.axis, flag.quote.quote): flag for flag in found}.values())
    return tuple(flag for axis in AXES for flag in [f for f in found if f.axis == axis][-_MOST_PER_AXIS:])


def _speaks_against(rule: Stance, trouble: Stance) -> bool:
    """Trouble with what the rule asks for, or with doing without what it bans. Trouble with the latter supports it."""
    if relate(rule.text, trouble.text) == "same":
        return False
    asked, banned = rule.wanted & rule.core, rule.banned & rule.core
    same_tool = rule.excluded and rule.excluded == trouble.rivals
    return bool(same_tool) or _is_most_of(asked & trouble.wanted, asked) or _is_most_of(banned & trouble.banned, banned)


def _is_most_of(shared: frozenset[str], whole: frozenset[str]) -> bool:
    return len(shared) >= max(min(2, len(whole)), len(whole) / 2, 1)
