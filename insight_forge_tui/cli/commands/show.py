import click
import msgspec

from insight_forge_tui.cli.listing import lesson_json, say_conflict, say_plan, say_quotes
from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say, say_fields, say_json
from pipeline.mature.conflicts import contested
from pipeline.mature.entries import quadrant
from pipeline.propose.plan import plan, rule_text
from pipeline.review.lookup import find, find_lesson
from pipeline.route.rulebook import Rulebook
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import NOT_EXPLORED, Conflict, Entry, Node, Observation, Proposal


@click.command("show")
@click.argument("record_id", metavar="ID")
@json_option
@with_base
def command(base: KnowledgeBase, record_id: str, as_json: bool) -> None:
    """Show a lesson with its evidence, or an entry, proposal, conflict or node.

    \b
    Examples:
      insight-forge show O03
      insight-forge show P01
    """
    record = find(base.state, record_id)
    if isinstance(record, Observation | Entry):
        lesson = find_lesson(base.state, record.id)
        entry = record if isinstance(record, Entry) else base.state.entries.get(lesson.promoted_to or "")
        if as_json:
            say_json(lesson_json(lesson) | {"verdict": lesson.verdict, "details": entry})
        else:
            _say_lesson(base, lesson, entry)
    elif as_json:
        say_json(record)
    elif isinstance(record, Proposal):
        if record.state == "pending":
            say_plan(plan(base.project, base.state, record))
        else:
            say(f"{record.id}  {record.state} on {record.decided[:10]} · {record.target}", bold=True)
            say(rule_text(base.state, record) or record.old)
    elif isinstance(record, Conflict):
        say_conflict(record)
    elif isinstance(record, Node):
        say(f"{record.id}  {record.title}", bold=True)
        fields = msgspec.structs.asdict(record)
        say_fields(
            {name.rstrip("_"): value for name, value in fields.items() if value and name not in ("id", "key", "title")}
        )


def _say_lesson(base: KnowledgeBase, lesson: Observation, entry: Entry | None) -> None:
    conflict = contested(base.state).get(lesson.id)
    say(f"{entry.id if entry else lesson.id}  {entry.rule if entry else lesson.rule}", bold=True)
    say_fields(
        {
            "state": f"{lesson.id} crystallized as {entry.id} via {entry.crystallized_via or 'hand'}"
            if entry
            else "staged",
            "type": lesson.type,
            "status": entry.status if entry else "",
            "verdict": lesson.verdict + (f", snoozed until {lesson.snoozed_until}" if lesson.snoozed_until else ""),
            "provenance": lesson.provenance,
            "why": lesson.reasons,
            "closure": lesson.signal_note,
            "quadrant": quadrant(entry, Rulebook.load(base.project.forge)),
            "counter": entry.counter if entry else "",
            "stale": f"last came up on {lesson.last_referenced}" if lesson.stale else "",
            "conflict": conflict.id if conflict else "",
            "already in": lesson.covered_by,
            "context": lesson.context,
            "nodes": lesson.bound_to,
        }
    )
    say_quotes("Evidence", lesson.evidence)
    say_quotes("What worked", lesson.remedies)
    say_quotes("Against", lesson.against)
    if not lesson.against and (entry is None or entry.counter == NOT_EXPLORED):
        say(
            f"\nWarning, {NOT_EXPLORED}: no counter-evidence found. Searched {lesson.searched or 'nothing yet'}.",
            fg="yellow",
        )
