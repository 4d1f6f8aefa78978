"""Notes: an insight, an imperative or an idea, staged at once."""

from typing import Literal

from msgspec import structs

from pipeline import clock
from pipeline.caller import agent_variable, calling_session
from pipeline.errors import ForgeError
from pipeline.stages.lessons.merge import Staged, stage_added
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.markers import NOTE, RULE_LENGTH
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.records import ObservationType, derive
from pipeline.text.invisible import without_invisible
from pipeline.text.literal import one_line
from pipeline.text.markers import LONGEST
from pipeline.text.redact import redact, remembering_secrets

Kind = Literal["insight", "imperative", "idea"]
_TYPES: dict[Kind, ObservationType] = {"insight": "claim", "imperative": "heuristic", "idea": "unknown"}


def record_note(base: KnowledgeBase, text: str, kind: Kind, *, at_terminal: bool) -> Staged:
    """Stage a note. A lesson that says the same already keeps its wording and verdict, and counts as fresh."""
    if not one_line(text):
        raise ForgeError("The note is empty. Give it some text.")
    if len(text) > LONGEST:
        raise ForgeError(f"The note has {len(text):,} characters, and the limit is {LONGEST:,}. Shorten it.")
    # An agent can run a command in a terminal of its own.
    typed = at_terminal and not calling_session() and not agent_variable()
    with remembering_secrets():
        text = one_line(redact(without_invisible(text)))
    with base.change("note", undoable=typed) as change:
        staged = _stage(change, _candidate(text, kind, typed))
        change.label = f"Noted {staged.observation.id}"
    return staged


def _candidate(text: str, kind: Kind, typed: bool) -> Candidate:
    rule = one_line(text, RULE_LENGTH)
    return Candidate(
        rule=rule,
        type=_TYPES[kind],
        form="noted",
        category=kind,
        provenance="user" if typed else "ai-suggested",
        evidence=(),
        context=text if rule != text else "",
        score=0.1 if kind == "idea" else 0.6 if typed else 0.3,
        reasons=(f"noted by {'you' if typed else 'an agent or a script'} as an {kind}",),
        worthy=kind != "idea",
        needs_edit=rule != text,
    )


def _stage(change: Change, candidate: Candidate) -> Staged:
    ((lesson, new),) = stage_added(change, [candidate], NOTE)
    if new:
        # Pinned, so that an idea keeps its date when a later session adds a quote.
        lesson = structs.replace(lesson, timestamp=clock.stamp(), session_id=calling_session(), pinned=("timestamp",))
        lesson = derive(lesson, last_referenced=clock.day())
    else:
        # A note has no quote to add, so the lesson stays as it was; only the person's own word raises it.
        lesson = change.base.observations[lesson.id]
        if candidate.provenance == "user" and candidate.worthy and lesson.alive:
            endorsed = "user" if lesson.provenance == "user" or lesson.rule == candidate.rule else "user-revised"
            lesson = derive(
                lesson, provenance=endorsed, origin=NOTE, worthy=True, score=max(lesson.score, candidate.score)
            )
            if lesson.is_idea:
                lesson = derive(lesson, category=candidate.category, type=candidate.type)
        lesson = structs.replace(lesson, kept_on=clock.day(), stale=False)
    return Staged(change.put(lesson), new)
