"""A rule's track record: its backtest, receipt, confidence, challenge and council."""

from typing import TYPE_CHECKING

from insight_forge_tui.drawing.lines import Line, Span, dotted
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from pipeline.clock import ago
from pipeline.stages.review.lists import ReviewLists
from pipeline.store.records import Observation
from pipeline.text.literal import one_line, plural

if TYPE_CHECKING:
    from pipeline.extras.council.verdict import CouncilVerdict
    from pipeline.extras.instincts.library import Instinct
    from pipeline.stages.audit.backtest import Backtest
    from pipeline.stages.audit.receipt import Period, Receipt

_RULING_STYLE = {"keep": "good", "retire": "bad"}


def meter(share: float, cells: int, style: str = "accent") -> Line:
    filled = min(cells, max(share > 0, round(cells * share)))
    return [("━" * filled, style), ("─" * (cells - filled), "rule")]


def backtest_line(backtest: "Backtest | None", *, dated: bool = False) -> Line:
    """It keeps its place on the page while it is being worked out."""
    if backtest is None:
        return [("…", "faint")]
    if not backtest.first_said:
        return [("has not come up in any session", "muted")]
    from pipeline.stages.mature.counter import MOST_KEPT

    first = f"first seen {ago(backtest.first_said)}" if dated else ""
    again = (backtest.recurrence(), "") if backtest.later_sessions else ("has not come up again", "muted")
    saved = f"would have saved {plural(backtest.failed_calls, 'failed call')}" if backtest.failed_calls else ""
    more = "+" if len(backtest.wrong) >= MOST_KEPT else ""
    wrong = f"would have been wrong {len(backtest.wrong)}{more}×" if backtest.wrong else ""
    return dotted([(first, "muted"), again, (wrong, "warn"), (saved, "good")])


def instinct_fields(instinct: "Instinct | None") -> dict[str, Line]:
    if instinct is None:
        return {}
    confidence = instinct.confidence
    scope = "all your projects" if instinct.scope == "global" else "this project"
    reasons = ", ".join(map(str, confidence.reasons))
    return {
        "Applies": dotted([(one_line(instinct.trigger, 400), ""), (instinct.domain, "muted"), (scope, "muted")]),
        "Confidence": [(f"{confidence.value:.2f} {confidence.label}", "info"), (f"  {reasons}", "muted")],
    }


def trend(receipt: "Receipt") -> Span:
    """Lapses per session in which the subject came up. It says no more than the counts do."""
    if not receipt.enough:
        return "too few sessions", "muted"
    before, after = (sum(side.by_session) / side.opportunities for side in (receipt.before, receipt.after))
    return f"{before:.1f} → {after:.1f} a session", "good" if after < before else "warn" if after else "muted"


def chart(receipt: "Receipt") -> Line:
    styles = {"·": "good", "│": "strong"}
    return [(mark, styles.get(mark, "warn")) for mark in receipt.chart()]


def draw_receipt(page: Page, receipt: "Receipt") -> None:
    page.heading("Receipt", " · ".join(filter(None, [f"written {ago(receipt.applied)}", receipt.place])))
    if not receipt.place:
        page.warning("No instruction file holds this rule any more.")
    result = [*chart(receipt), ("  ", ""), trend(receipt)] if receipt.enough else "Too few sessions to compare yet."
    page.fields({"Lapses": result, "Before": _period(receipt.before), "After": _period(receipt.after)})
    if receipt.enforced:
        page.fields({"Guard": receipt.enforced})


def _period(period: "Period") -> str:
    if not period.opportunities:
        return "its subject has not come up"
    counts = f"{plural(period.repeats, 'repeat')} by you and {plural(period.violations, 'violation')}"
    return f"{counts}, in {plural(period.opportunities, 'session')} on its subject"


def draw_challenge(page: Page, lists: ReviewLists, lesson: Observation) -> None:
    if not lesson.challenged:
        return
    found = plural(len(lesson.flags), "flag") if lesson.flags else "nothing found in later sessions"
    page.heading("Challenge", f"{found} · {ago(lesson.challenged)}")
    for axis in dict.fromkeys(flag.axis for flag in lesson.flags):
        page.line([(f"⚑ {axis}", "warn")])
        draw_quotes(page, lists, [flag.quote for flag in lesson.flags if flag.axis == axis], style="warn")
        page.gap()


def council_line(verdict: "CouncilVerdict | None") -> Line:
    if verdict is None:
        return []
    ruling = (verdict.ruling or "no ruling", f"strong {_RULING_STYLE.get(verdict.ruling, 'warn')}")
    return [ruling, (f"  {verdict.reason}", ""), (f" ({ago(verdict.date)})", "muted")]


def draw_council(page: Page, verdict: "CouncilVerdict | None") -> None:
    """The whole verdict, on the full page only."""
    if verdict and page.full:
        page.heading("Council", f"a model's opinion · {verdict.date}")
        for paragraph in verdict.text.splitlines():
            page.text(paragraph) if paragraph.strip() else page.gap()
