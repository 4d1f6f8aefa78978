"""Lessons, proposals and conflicts as text and as JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from insight_forge_tui.cli.output import pick, say, say_diff, styled, warn
from pipeline.stages.review.queue import shown_rule
from pipeline.stages.review.wording import how_often, side_rule
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import State
from pipeline.store.records import Conflict, Evidence, Flag, Observation, Side
from pipeline.text.literal import one_line

if TYPE_CHECKING:
    from pipeline.stages.audit.backtest import Backtest
    from pipeline.stages.audit.receipt import Receipt
    from pipeline.stages.propose.plan import Plan


def quotes_json(quotes: Sequence[Evidence]) -> list[dict[str, object]]:
    return [pick(cited, "file", "line", "quote", "source", "timestamp") for cited in quotes]


def lesson_json(lesson: Observation) -> dict[str, object]:
    return {
        "id": lesson.id,
        "rule": lesson.rule,
        "type": lesson.type,
        "state": "crystallized" if lesson.promoted else "staged",
        "stale": lesson.stale,
        "evidence": quotes_json(lesson.evidence),
        "entry": lesson.promoted_to,
        "form": lesson.form,
        "provenance": lesson.provenance,
        "score": lesson.score,
        "reasons": lesson.reasons,
        "needs_edit": lesson.needs_edit,
        "related": lesson.related,
        "also_in": lesson.also_in,
        "decided_elsewhere": lesson.decided_elsewhere,
        "context": lesson.context,
        "remedies": quotes_json(lesson.remedies),
        "counter_evidence": quotes_json(lesson.against),
        "challenged": lesson.challenged or None,
        "flags": flags_json(lesson.flags),
    }


def flags_json(flags: Sequence[Flag]) -> list[dict[str, object]]:
    return [{"axis": flag.axis} | quotes_json([flag.quote])[0] for flag in flags]


def backtest_json(tested: "Backtest | None") -> dict[str, object] | None:
    if tested is None:
        return None
    return {
        "first_said": tested.first_said or None,
        "later_sessions": tested.later_sessions,
        "failed_calls": tested.failed_calls,
        "wrong": quotes_json(tested.wrong),
    }


def receipt_json(receipt: "Receipt") -> dict[str, object]:
    periods = {"before": receipt.before, "after": receipt.after}
    counts = {name: asdict(period) | {"opportunities": period.opportunities} for name, period in periods.items()}
    return asdict(receipt) | counts | {"place": receipt.place or None, "enough": receipt.enough}


def say_receipt(receipt: "Receipt") -> None:
    place = receipt.place or "no longer in any instruction file"
    say(f"\nReceipt for {receipt.proposal}, applied on {receipt.applied[:10]} · {place}", bold=True)
    say(f"  {one_line(receipt.rule)}")
    say(f"  {receipt.summary()}")
    if receipt.enough:
        say(f"  {receipt.chart()}", fg="cyan")


def say_flags(flags: Sequence[Flag]) -> None:
    for flag in flags:
        say(f"  {flag.axis}: “{one_line(flag.quote.quote)}”", fg="yellow")
        _say_source(flag.quote)


def say_lesson_line(lesson: Observation) -> None:
    marks = [how_often(lesson)] if lesson.evidence else list(lesson.reasons[:1])
    optional = {
        "confirmed": lesson.promoted,
        "less certain": lesson.unsure and not lesson.worthy,
        "has worked since": lesson.outdated,
        "stale": lesson.stale,
        "lead: word it to accept": lesson.needs_edit,
    }
    marks += [mark for mark, holds in optional.items() if holds]
    if lesson.also_in:
        marks.append(f"said in {lesson.also_in + 1} projects: for your personal file")
    if lesson.decided_elsewhere:
        marks.append("decided in another project")
    if lesson.covered_by:
        marks.append(f"already in {lesson.covered_by}")
    click.echo(f"{styled(lesson.id.ljust(5), fg='cyan')} {styled(shown_rule(lesson))}")
    say(f"      {' · '.join(marks)}", dim=True)


def say_quotes(title: str, quotes: Sequence[Evidence]) -> None:
    if quotes:
        say(f"\n{title}", bold=True)
    for cited in quotes:
        say(f"  “{one_line(cited.quote)}”")
        _say_source(cited)


def say_quote_line(cited: Evidence) -> None:
    say(f"    {cited.timestamp[:10]} “{one_line(cited.quote, 100)}” {cited.file}:{cited.line}", dim=True)


def _say_source(cited: Evidence) -> None:
    say(f"    {cited.timestamp[:10]} · {cited.source} · {cited.file}:{cited.line}", dim=True)


def say_plan(planned: "Plan", tested: "Backtest | None" = None) -> None:
    """Print a diff, and remember that it was shown."""
    from pipeline.stages.review.shown import remember_shown

    proposal = planned.proposal
    cost = f"{planned.token_cost:+} tokens, {planned.file_tokens} in all"
    cost = "no tokens" if proposal.kind.enforced else cost
    say(f"{proposal.id}  {proposal.action} · {proposal.target} · {cost}", bold=True)
    if proposal.reason:
        say(proposal.reason)
    if tested and tested.first_said:
        say(f"Backtest: {tested.summary()}", dim=True)
    for path in planned.outside:
        say(f"This writes outside the project, to {path}", fg="yellow")
    for warning in planned.warnings:
        warn(f"warning: {warning}")
    say_diff(planned.diff())
    remember_shown(KnowledgeBase(planned.project), planned)


def offer_proposals(base: KnowledgeBase, proposal_ids: Iterable[str]) -> None:
    """Print each one's diff, and the command that applies it."""
    from pipeline.stages.propose.plan import plan

    for proposal_id in proposal_ids:
        say()
        say_plan(plan(base.project, base.state, base.state.proposals[proposal_id]))
        say(f"To apply it: insight-forge accept {proposal_id}")


def side_json(state: State, side: Side) -> dict[str, object]:
    lesson = state.observations.get(side.observation)
    return {
        "rule": side_rule(state, side),
        "observation": side.observation or None,
        "file": side.file or None,
        "line": side.line or None,
        "timestamp": side.timestamp or None,
        "evidence": quotes_json(lesson.evidence if lesson else ()),
    }


def say_conflict(state: State, conflict: Conflict) -> None:
    say(f"{conflict.id}  {conflict.resolution or 'open'}", bold=True)
    for name, side in (("old", conflict.old), ("new", conflict.new)):
        where = [side.observation, side.timestamp[:10], f"{side.file}:{side.line}" if side.file else ""]
        say(f"  {name}: {side_rule(state, side)} ({', '.join(filter(None, where))})")
