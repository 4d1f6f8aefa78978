"""Draws the detail page of a lesson."""

from typing import TYPE_CHECKING

from insight_forge_tui.drawing.lines import Line, Span, dotted, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes, sparkline
from insight_forge_tui.drawing.record import backtest_line
from pipeline import clock
from pipeline.clock import ago
from pipeline.stages.mature.related import described, related_lessons
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.queue import is_snoozed, is_undecided, shown_rule
from pipeline.stages.review.verdicts import why_unusable
from pipeline.stages.review.wording import how_often, kind_name, nothing_against, side_rule, why_confirmed, why_listed
from pipeline.store.records import Observation
from pipeline.text.literal import one_line, plural

if TYPE_CHECKING:
    from pipeline.stages.audit.backtest import Backtest

LONGEST_RULE = 2000
PROVENANCE = {
    "user": "from your words",
    "user-revised": "endorsed by you",
    "ai-executed": "seen in tool results",
    "ai-suggested": "the agent's idea",
}


def humanize(name: str) -> str:
    return name.replace("_", " ").replace("-", " ")


def draw_rule(page: Page, rule: str) -> None:
    page.text(one_line(rule, LONGEST_RULE), "strong")


def failing(lesson: Observation) -> list[str]:
    """The command to keep in sight in its quotes."""
    return [lesson.failing] if lesson.failing else []


def state_mark(lists: ReviewLists, lesson: Observation) -> Span:
    if lesson.verdict == "rejected":
        return "✗", "bad"
    if not is_undecided(lesson, lists.author):
        return "✓", "good"
    if lesson.id in lists.contested:
        return "▲", "warn"
    if lesson.is_idea:
        return "✦", "code"
    return ("◆", "info") if lesson.promoted else ("◇", "muted")


def tags(lists: ReviewLists, lesson: Observation) -> list[Span]:
    """What sets a lesson apart from one that simply awaits a verdict."""
    if lesson.is_idea:
        from pipeline.extras.notes.ideas import stage_of
        from pipeline.stages.mature.advance import stale_day

        stage = stage_of(lesson, stale_day(lists.state))
        return [(f"{stage} idea", {"dropped": "bad", "adopted": "good", "stale": "faint"}.get(stage, "code"))]
    found = {
        ("rejected", "bad"): lesson.verdict == "rejected",
        ("accepted", "good"): lesson.alive and not is_undecided(lesson, lists.author),
        ("conflict", "warn"): lesson.id in lists.contested,
        ("lead", "warn"): lesson.needs_edit,
        (f"snoozed until {lesson.snoozed_until}", "info"): is_snoozed(lesson, clock.day()),
        ("note" if lesson.origin == "note" else f"{lesson.category.upper()} marker", "code"): bool(lesson.category),
        (f"in {lesson.also_in + 1} projects", "info"): bool(lesson.also_in),
        ("decided in another project", "faint"): lesson.decided_elsewhere,
        ("less certain", "faint"): lesson.unsure and not lesson.worthy,
        ("has worked since", "faint"): lesson.outdated,
        ("stale", "faint"): lesson.stale,
    }
    return [tag for tag, applies in found.items() if applies]


def mention_count(lesson: Observation) -> str:
    if not lesson.evidence:
        return f"{'imported' if lesson.origin == 'import' else 'noted'} {ago(lesson.timestamp)}".strip()
    return how_often(lesson)


def confirmation(lesson: Observation) -> Line:
    mark = ("◆ yes", "info") if lesson.crystallized_via else ("◇ no", "muted")
    return [mark, (f"  {why_confirmed(lesson)}", "")]


def _headline(page: Page, lists: ReviewLists, lesson: Observation) -> None:
    draw_rule(page, shown_rule(lesson))
    about = [
        kind_name(lesson.type),
        PROVENANCE[lesson.provenance],
        "personal" if lesson.personal or lesson.also_in else "",
    ]
    page.text(dotted([*((part, "muted") for part in about), *tags(lists, lesson)]))
    page.gap()
    if conflict := lists.contested.get(lesson.id):
        other = conflict.old if conflict.new.observation == lesson.id else conflict.new
        page.warning(f"Contradicts “{one_line(side_rule(lists.state, other), 200)}” ({conflict.id}).")
    if lesson.needs_edit:
        page.warning(f"This {why_unusable(lesson)}. Accepting it asks for your wording.")
    page.gap()


def _edit(lesson: Observation) -> Line:
    """What accepting would propose, where a model has placed the lesson."""
    placement = lesson.placement
    if placement is None or lesson.covered_by or not lesson.alive:
        return []
    if line := placement.replaced:
        why = {"overrule": ", which you have overruled", "friction": ", which causes this"}.get(placement.edit, "")
        return [(f"Rewrites {line.file}:{line.number}{why}: ", "info"), *with_code(one_line(line.text, 400))]
    if placement.edit == "said":
        return []
    file = placement.file or ("your personal file" if lesson.personal else "the instruction file")
    return [(f"Adds a line to {file}", "info"), (f", under “{placement.heading}”" if placement.heading else "", "")]


def _details(page: Page, lists: ReviewLists, lesson: Observation, backtest: "Backtest | None") -> None:
    mentions: Line = []
    if lesson.evidence and not page.compact:
        first, last = ago(lesson.evidence[0].timestamp), ago(lesson.evidence[-1].timestamp)
        span = first if first == last else f"first {first}, last {last}"
        mentions = [*sparkline(lists, lesson.evidence, 24 if page.width > 76 else 16), (f"  {span}", "muted")]
    page.fields(
        {
            "Proposes": _edit(lesson),
            "Why here": "; ".join(why_listed(lesson)),
            "Mentions": mentions,
            "Backtest": backtest_line(backtest) if lesson.evidence else "",
            "Confirmed": "" if lesson.is_idea or lesson.needs_edit else confirmation(lesson),
            "Related": "; ".join(map(described, related_lessons(lists.state, lesson))),
            "Already in": lesson.covered_by,
            "Context": "" if lesson.evidence else one_line(lesson.context, 400),
        }
    )


def _evidence(page: Page, lists: ReviewLists, lesson: Observation) -> None:
    if lesson.evidence:
        page.heading("Evidence", mention_count(lesson))
        draw_quotes(page, lists, lesson.evidence, in_context=True, about=failing(lesson))
    if lesson.remedies:
        page.heading("What worked", style="strong good")
        draw_quotes(page, lists, lesson.remedies, style="good")


def draw_against(page: Page, lists: ReviewLists, lesson: Observation, backtest: "Backtest | None") -> None:
    """With the times that the backtest says it would have been wrong."""
    quotes = {cited.event: cited for cited in (*(backtest.wrong if backtest else ()), *lesson.against)}.values()
    tested = len(quotes) - len({cited.event for cited in lesson.against})
    counts = [plural(len(quotes), "quote") if quotes else "", f"{tested} from the backtest" if tested else ""]
    page.heading("Against", ", ".join(filter(None, counts)))
    draw_quotes(page, lists, sorted(quotes, key=lambda cited: cited.timestamp), style="warn")
    if not quotes:
        page.text(nothing_against(lesson), "muted")


def draw_lesson(page: Page, lists: ReviewLists, lesson: Observation, backtest: "Backtest | None") -> None:
    _headline(page, lists, lesson)
    _details(page, lists, lesson, backtest)
    _evidence(page, lists, lesson)
    if not lesson.is_idea:
        draw_against(page, lists, lesson, backtest)
