"""How the command line and the app say what is known about a lesson, with one count of its sessions."""

import re

from pipeline.store.journal import State
from pipeline.store.records import NOT_EXPLORED, Entry, Observation, Side
from pipeline.text.literal import plural

_VERBS = {"stated": "said", "corrected": "corrected", "repeated": "asked", "failed-command": "failed"}
_KINDS = {"heuristic": "practice", "question": "request", "unknown": ""}
_SESSION_COUNT = re.compile(r" in \d+ sessions?")
_BARE_COUNT = re.compile(r"(?:said|failed \d+ times?) in \d+ sessions?")


def kind_name(kind: str) -> str:
    """For the stored type of a lesson, rule or node."""
    return _KINDS.get(kind, kind.replace("_", " "))


def how_often(lesson: Observation) -> str:
    """Empty for a lesson without quotes."""
    verb, count, sessions = _VERBS.get(lesson.form, "noted"), len(lesson.evidence), len(lesson.sessions)
    if count < 2:
        return f"{verb} once" if count else ""
    weak = sessions - len({cited.session for cited in lesson.evidence if not cited.weak})
    return f"{verb} {count}× in {plural(sessions, 'session')}" + (f" ({weak} scripted or rewound)" if weak else "")


def why_listed(lesson: Observation) -> list[str]:
    """Its reasons without their counts, which are of only some of the quotes."""
    return [_SESSION_COUNT.sub("", reason) for reason in lesson.reasons if not _BARE_COUNT.fullmatch(reason)]


def why_confirmed(lesson: Observation) -> str:
    """Why it became a rule, or what is missing. The count is left out, since more sessions may have come since."""
    return _SESSION_COUNT.sub(" in more than one session", lesson.signal_note)


def found_against(lesson: Observation | None, entry: Entry) -> str:
    """Quotes that a challenge has flagged count too."""
    if lesson and (quotes := {cited.event for cited in lesson.all_against}):
        return f"{len(quotes)} against"
    if entry.counter != NOT_EXPLORED:
        return "has a limit"
    return "none against" if lesson and lesson.searched else "not searched"


def nothing_against(lesson: Observation) -> str:
    return f"None found. Searched {lesson.searched}." if lesson.searched else "Not searched yet."


def side_rule(state: State, side: Side) -> str:
    """A side of a conflict as it is worded now."""
    lesson = state.observations.get(side.observation)
    return lesson.rule if lesson else side.rule
