import click
import msgspec

from insight_forge_tui.cli.listing import (
    backtest_json,
    lesson_json,
    receipt_json,
    say_conflict,
    say_flags,
    say_plan,
    say_quotes,
    say_receipt,
)
from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say, say_fields, say_json
from pipeline import clock
from pipeline.extras.council.verdict import council_verdict
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.backtest import Backtest, backtest, backtest_proposal
from pipeline.stages.audit.receipt import Receipt, receipts
from pipeline.stages.mature.conflicts import contested
from pipeline.stages.mature.related import described, related_lessons
from pipeline.stages.propose.plan import plan, rule_text
from pipeline.stages.review.lookup import find, find_lesson, pending_diffs
from pipeline.stages.review.queue import is_snoozed
from pipeline.stages.review.wording import how_often, kind_name, nothing_against, why_confirmed, why_listed
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import NOT_EXPLORED, Conflict, Entry, Node, Observation, Proposal


@click.command("show")
@click.argument("record_id", metavar="ID")
@json_option
@with_base
def command(base: KnowledgeBase, record_id: str, as_json: bool) -> None:
    """Show a lesson with its evidence, or a diff, conflict or node.

    \b
    Examples:
      insight-forge show O03
      insight-forge show P01
    """
    record = find(base.state, record_id)
    if isinstance(record, Observation | Entry):
        _show_lesson(base, record, as_json)
    elif isinstance(record, Proposal):
        _show_proposal(base, record, as_json)
    elif as_json:
        say_json(record)
    elif isinstance(record, Conflict):
        say_conflict(base.state, record)
    elif isinstance(record, Node):
        say(f"{record.id}  {record.title}", bold=True)
        fields = msgspec.structs.asdict(record)
        say_fields(
            {name.rstrip("_"): value for name, value in fields.items() if value and name not in ("id", "key", "title")}
        )


def _show_proposal(base: KnowledgeBase, proposal: Proposal, as_json: bool) -> None:
    activity = Activity(base)
    tested = backtest_proposal(base.state, proposal, activity)
    earned = receipts(base, activity, [proposal])
    if as_json:
        fields = msgspec.to_builtins(proposal)
        kind = fields.pop("kind", {"action": proposal.action})
        say_json(fields | kind | _record_json(tested, earned))
    elif proposal.state == "pending":
        say_plan(plan(base.project, base.state, proposal), tested)
        say_quotes("Where it would have been wrong", tested.wrong if tested else ())
    else:
        say(f"{proposal.id}  {proposal.state} on {proposal.decided[:10]} · {proposal.target}", bold=True)
        say(proposal.kind.wording(rule_text(base.state, proposal)))
        for receipt in earned:
            say_receipt(receipt)


def _show_lesson(base: KnowledgeBase, record: Observation | Entry, as_json: bool) -> None:
    lesson = find_lesson(base.state, record.id)
    entry = record if isinstance(record, Entry) else base.state.entry_of(lesson)
    activity = Activity(base)
    tested = backtest(lesson, activity)
    earned = receipts(base, activity, [p for p in base.state.proposals.values() if entry and p.entry == entry.id])
    if as_json:
        say_json(lesson_json(lesson) | {"verdict": lesson.verdict, "details": entry} | _record_json(tested, earned))
        return
    _say_lesson(base, lesson, entry, tested)
    if lesson.flags:
        say(f"\nFound by the challenge of {lesson.challenged[:10]}", bold=True)
        say_flags(lesson.flags)
    for receipt in earned:
        say_receipt(receipt)


def _record_json(tested: Backtest | None, earned: list[Receipt]) -> dict[str, object]:
    return {"backtest": backtest_json(tested), "receipts": list(map(receipt_json, earned))}


def _say_lesson(base: KnowledgeBase, lesson: Observation, entry: Entry | None, tested: Backtest) -> None:
    conflict = contested(base.state).get(lesson.id)
    state = f"lesson {lesson.id}, confirmed as rule {entry.id}" if entry else "not confirmed yet"
    say(f"{entry.id if entry else lesson.id}  {entry.rule if entry else lesson.rule}", bold=True)
    say_fields(
        {
            "state": f"{state}. {why_confirmed(lesson)}".strip(),
            "kind": kind_name(lesson.type),
            "status": entry.status if entry else "",
            "verdict": lesson.verdict
            + (f", snoozed until {lesson.snoozed_until}" if is_snoozed(lesson, clock.day()) else ""),
            "source": lesson.provenance,
            "seen": how_often(lesson),
            "why listed": why_listed(lesson),
            "backtest": tested.summary(),
            "council": verdict.headline if entry and (verdict := council_verdict(base, entry.id)) else "",
            "limit": entry.counter if entry and entry.counter != NOT_EXPLORED else "",
            "diffs": [f"{diff.id} for {diff.target}" for diff in pending_diffs(base.state, lesson.id)],
            "stale": f"last came up on {lesson.last_referenced}" if lesson.stale else "",
            "conflict": conflict.id if conflict else "",
            "related": "; ".join(map(described, related_lessons(base.state, lesson))),
            "already in": lesson.covered_by,
            "context": lesson.context,
            "nodes": lesson.bound_to,
        }
    )
    say_quotes("Evidence", lesson.evidence)
    say_quotes("What worked", lesson.remedies)
    say_quotes("Against", lesson.against)
    if not lesson.against:
        say("\nAgainst", bold=True)
        say(f"  {nothing_against(lesson)}")
    say_quotes("Where it would have been wrong", [cited for cited in tested.wrong if cited not in lesson.against])
