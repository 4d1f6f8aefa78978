"""Finds the line that a rule has become in the instruction files, wherever it stands and however it is worded."""

import re

from pipeline.instructions.sentences import RuleSentence
from pipeline.stages.guards.bans import bans_in
from pipeline.stages.guards.certain import CHECKLIST, certain_check, certain_checks
from pipeline.stages.guards.hints import has_words, literal_in
from pipeline.store.checks import Act, Check
from pipeline.text.lazy import regex
from pipeline.text.stance import polarities, stance
from pipeline.text.words import overlap

_LIFTED = regex(r"\b(?:no need|need not|no longer|optional|feel free|is fine|are fine|is ok|you (?:may|can))\b", re.I)
_SUBJECT_FIRST = regex(
    r"\b(?:off[- ]limits|banned|forbidden|prohibited|not (?:be )?(?:allowed|used|edited|run))\b", re.I
)


def is_in_a_checklist(line: RuleSentence) -> bool:
    """It opens an item of a list whose title is a moment, such as "Before committing"."""
    is_item = bool(line.statement.marker) and not line.offset and not line.statement.indent
    return is_item and bool(CHECKLIST.fullmatch(line.lead or line.heading))


def checks_of(line: RuleSentence) -> tuple[Check, ...]:
    return certain_checks(line.meaning, (line.lead or line.heading) if is_in_a_checklist(line) else "")


def recognise(rule: str, written: list[RuleSentence], target: str = "") -> RuleSentence | None:
    """By its meaning. Of several, the one in the file `target`."""
    own = stance(rule)
    bans = set(bans_in(rule))

    def likeness(sentence: RuleSentence) -> float:
        if rule in (sentence.whole, sentence.text, sentence.meaning):
            return 2
        other = sentence.stance
        if not own.topic & other.topic or own.opposes(other) or own.banned & (other.wanted - own.wanted - other.banned):
            return 0
        if other.covers(own) or (bans and bans.intersection(bans_in(sentence.meaning))):
            return 1
        # Words may have been added or left out; with one swapped for another it is a different rule.
        return overlap(own.core, other.core) if own.core <= other.core or other.core <= own.core else 0

    scored = [(score, sentence) for sentence in written if (score := likeness(sentence)) > 0.5]
    best = max(scored, key=lambda pair: (pair[1].source.name == target, pair[0]), default=None)
    return best[1] if best else None


def line_of(rule: str, check: Check, written: list[RuleSentence], file: str = "") -> RuleSentence | None:
    """The line that a guard checks. One that has been lifted, or given an exception, is no longer it."""
    if not written:
        return None
    if same := [line for line in written if rule in (line.text, line.meaning, line.whole)]:
        return next((line for line in same if line.source.name == file), same[0])
    scoped = stance(rule).scoped
    standing = [line for line in written if not _LIFTED.search(line.text) and (scoped or not line.stance.scoped)]
    if found := next((line for line in standing if check in checks_of(line)), None):
        return found
    named = (line for line in standing if line.source.name == file and _names(line.meaning, check))
    found = recognise(rule, standing, file) or next(named, None)
    other = certain_check(found.meaning) if found else None
    is_another_rule = other is not None and other != certain_check(rule) and not _asks_the_same(other, check)
    return None if is_another_rule else found


def _asks_the_same(first: Check, second: Check) -> bool:
    acts = [(own.needs or own.on) for own in (first, second)]
    same_moment = first.kind != "before" or set(first.on.command) & set(second.on.command)
    shared = set.intersection(*({*act.command, *act.edit, *act.use} for act in acts))
    return first.kind == second.kind and bool(same_moment and shared)


def _names(sentence: str, check: Check) -> bool:
    """It forbids what the guard bans; or it names the step that the guard needs, and the moment."""
    if check.kind == "on_error":
        return check.text.lower() in sentence.lower()
    text = sentence.lower()
    if check.kind == "never":
        return _has(text if _SUBJECT_FIRST.search(text) else " ".join(no for _, no in polarities(text)), check.on)
    moments = [command.split()[-1] for command in check.on.command] or [literal_in(glob) for glob in check.on.edit]
    return _has(text, check.needs) and any(moment in text for moment in moments)


def _has(text: str, act: Act) -> bool:
    names = [command.lower().removeprefix("git ") for command in act.command] + [literal_in(glob) for glob in act.edit]
    return any(name and has_words(text, [name]) for name in (*names, *act.use))
