"""Lessons that the person makes from a place in the history: a search hit or a node of the tree."""

from typing import NamedTuple

from msgspec import structs

from pipeline import clock
from pipeline.errors import ForgeError
from pipeline.stages.harvest.history import History
from pipeline.stages.lessons.merge import counted, reword_entry, stage_added, with_more_evidence
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.clauses import own_lines
from pipeline.stages.mining.markers import NOTE
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import as_rule
from pipeline.stages.review.context import moment
from pipeline.stages.review.editing import reword, tidy_rule
from pipeline.stages.review.lookup import find_lesson
from pipeline.stages.review.verdicts import Outcome, deciding, put_lesson
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import Action, Call, Marker, Reply, Turn
from pipeline.store.journal import State
from pipeline.store.records import Evidence, Node, Observation, Origin, derive
from pipeline.text.literal import one_line
from pipeline.text.machine import is_machine_specific

_SCORE = 0.6
_REASON = "picked from the history by you"


class Picked(NamedTuple):
    lesson: Observation
    outcome: Outcome


def suggested_rule(cited: Evidence) -> str:
    """The person's words as a rule. A command or an agent's words suggest none."""
    return as_rule(cited.quote)[0] if cited.source == "user" else ""


def node_evidence(history: History, rules: Rulebook, node: Node) -> Evidence:
    """A quote of the event at which the node stands."""
    own = (
        transcript for transcript in history.sessions.get(node.session_id, ()) if transcript.source.name == node.file
    )
    for transcript, event in ((t, event) for t in own for event in t.events if event.line == node.line):
        match event:
            case Turn() if not event.scripted and (lines := own_lines(event, rules)):
                opening = node.title[:30].rstrip("…")
                line = next((line for line in lines if opening in line), lines[0])
                return transcript.cite(event, line.strip(), "user")
            case Turn() if event.kind == "answer" and not event.scripted:  # one of the agent's options
                return transcript.cite(event, event.text, "user-revised")
            case Call():
                return transcript.cite(event, event.command, "ai-executed")
            case Action() if event.detail:
                return transcript.cite(event, event.detail, "ai-executed")
            case Reply() | Marker():
                return transcript.cite(event, moment(event).text, "ai-suggested")
    raise ForgeError(f"{node.id} has no typed words or command to quote. Write a note instead.")


def pick_lesson(base: KnowledgeBase, cited: Evidence, text: str) -> Picked:
    """Stage a lesson with this wording and quote. If one holds the quote or says the same, it is that one."""
    rule = tidy_rule(text)
    suggested, is_lead = as_rule(cited.quote) if cited.source == "user" else ("", False)
    candidate = Candidate(
        rule=rule,
        type="heuristic",
        form="noted",
        provenance="user" if cited.source == "user" else "user-revised",
        evidence=(cited,),
        score=_SCORE,
        reasons=(_REASON,),
        worthy=True,
        needs_edit=is_lead and rule == suggested,
    )
    with deciding(base, "pick") as change:
        _require_remembered(change.state, cited)
        ((lesson, new),) = stage_added(change, [candidate], NOTE)
        known = change.base.observations.get(lesson.id, lesson)
        if not new:  # one quote must not describe a lesson that has more
            lesson = with_more_evidence(structs.replace(known, origin=_kept_origin(known)), [cited])
        # The person's own wording wins over the miner's, but never over a verdict or an earlier edit of theirs.
        is_open = lesson.alive and lesson.verdict == "pending"
        if new or (is_open and "rule" not in lesson.pinned and (rule != suggested or not lesson.worthy)):
            # A wording that is only the quote is not pinned, so that `forget` erases it with its session.
            lesson = derive(lesson, rule=rule) if rule == suggested else reword(change, lesson, rule)
            reword_entry(change, lesson)
            lesson = derive(lesson, needs_edit=candidate.needs_edit, personal=is_machine_specific(rule))
            lesson = derive(lesson, reasons=(_REASON,), type=lesson.type if lesson.promoted else candidate.type)
        if is_open:
            lesson = derive(lesson, worthy=True, score=max(lesson.score, _SCORE), stale=False, snoozed_until="")
            note = lesson.signal_note if lesson.promoted else ""  # the next run says what is missing now
            lesson = structs.replace(lesson, kept_on=clock.day(), signal_note=note)
        put_lesson(change, lesson)
        change.label = f"Made lesson {lesson.id}"
    if not new and known.worthy and known.rule != lesson.rule:
        return Picked(lesson, Outcome(f"Reworded {lesson.id}, which had this quote: {one_line(known.rule, 200)}"))
    if new or (is_open and not known.worthy):
        return Picked(lesson, Outcome(f"{change.label}."))
    standing = "" if lesson.alive else ", and stays rejected"
    return Picked(lesson, Outcome(f"{lesson.id} has this already{standing}: {one_line(lesson.rule, 200)}"))


def add_quote(base: KnowledgeBase, lesson_id: str, cited: Evidence) -> Outcome:
    with deciding(base, "add-quote") as change:
        _require_remembered(change.state, cited)
        lesson = find_lesson(change.state, lesson_id)
        dropped = tuple(key for key in lesson.dropped if key != cited.key)
        lesson = with_more_evidence(structs.replace(lesson, origin=_kept_origin(lesson), dropped=dropped), [cited])
        put_lesson(change, derive(lesson, reasons=(*counted(lesson.evidence), _REASON)))
        change.label = f"Added a quote to {lesson.id}"
    return Outcome(f"{change.label}.")


def _kept_origin(lesson: Observation) -> Origin:
    """A run derives a mined lesson afresh, without what the person added."""
    return NOTE if lesson.origin in ("mined", "distilled") else lesson.origin


def _require_remembered(state: State, cited: Evidence) -> None:
    if cited.session in state.forgotten:
        raise ForgeError("That session has been forgotten meanwhile.")
