"""The page of a lesson. To show more about lessons, add a function to `SECTIONS`."""

from collections.abc import Callable

from insight_forge_tui.drawing.lines import Line, Span, dotted
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import ago, draw_quotes, sparkline
from pipeline import clock
from pipeline.review.board import Board
from pipeline.review.queue import is_snoozed, is_undecided
from pipeline.store.records import Observation
from pipeline.text.literal import one_line, plural

LONGEST_RULE = 2000
PROVENANCE = {
    "user": "your words",
    "user-revised": "endorsed by you",
    "ai-executed": "seen in tool results",
    "ai-suggested": "the agent's idea",
}
_FORMS = {"stated": "said", "corrected": "corrected", "repeated": "asked", "failed-command": "failed"}


def spoken(name: str) -> str:
    return name.replace("_", " ").replace("-", " ")


def draw_rule(page: Page, rule: str) -> None:
    page.text(one_line(rule, LONGEST_RULE), "strong")


def state_mark(board: Board, lesson: Observation) -> Span:
    if lesson.verdict == "rejected":
        return "✗", "bad"
    if not is_undecided(lesson, board.author):
        return "✓", "good"
    if lesson.id in board.contested:
        return "▲", "warn"
    return ("◆", "info") if lesson.promoted else ("◇", "muted")


def tags(board: Board, lesson: Observation) -> list[Span]:
    """What sets a lesson apart from one that simply awaits a verdict."""
    found = {
        ("rejected", "bad"): lesson.verdict == "rejected",
        ("accepted", "good"): lesson.alive and not is_undecided(lesson, board.author),
        ("conflict", "warn"): lesson.id in board.contested,
        ("needs rewording", "warn"): lesson.needs_edit,
        (f"snoozed until {lesson.snoozed_until}", "info"): is_snoozed(lesson, clock.day()),
        ("stale", "faint"): lesson.stale,
    }
    return [tag for tag, applies in found.items() if applies]


def tally(lesson: Observation) -> str:
    if not lesson.evidence:
        return lesson.category or lesson.origin
    verb, count = _FORMS.get(lesson.form, "noted"), len(lesson.evidence)
    return f"{verb} once" if count == 1 else f"{verb} {count}× in {plural(len(lesson.sessions), 'session')}"


def closure(lesson: Observation) -> Line:
    if lesson.crystallized_via:
        return [(f"◆ {spoken(lesson.crystallized_via)}", "info"), (f"  {lesson.signal_note}", "")]
    return [("◇ none yet", "muted"), (f"  {lesson.signal_note}", "")]


def _headline(page: Page, board: Board, lesson: Observation) -> None:
    draw_rule(page, lesson.rule)
    about = [spoken(lesson.type), PROVENANCE[lesson.provenance], "personal" * lesson.personal]
    page.text(dotted([*((part, "muted") for part in about), *tags(board, lesson)]))
    page.gap()
    if conflict := board.contested.get(lesson.id):
        other = conflict.old if conflict.new.observation == lesson.id else conflict.new
        page.warning(f"Contradicts “{one_line(other.rule, 200)}” ({conflict.id}).")
    if lesson.needs_edit:
        page.warning("This quote cannot stand alone as a rule. Accepting it asks for your wording.")
    page.gap()


def _standing(page: Page, board: Board, lesson: Observation) -> None:
    mentions: Line = []
    if lesson.evidence:
        first, last = ago(lesson.evidence[0].timestamp), ago(lesson.evidence[-1].timestamp)
        span = first if first == last else f"first {first}, last {last}"
        mentions = [*sparkline(board, lesson.evidence, 24 if page.width > 76 else 16), (f"  {span}", "muted")]
    page.fields(
        {
            "Why here": "; ".join(lesson.reasons),
            "Mentions": mentions,
            "Closure": closure(lesson),
            "Already in": lesson.covered_by,
            "Context": "" if lesson.evidence else one_line(lesson.context, 400),
        }
    )


def _evidence(page: Page, board: Board, lesson: Observation) -> None:
    if lesson.evidence:
        page.heading("Evidence", tally(lesson))
        draw_quotes(page, board, lesson.evidence, talk=True)
    if lesson.remedies:
        page.heading("What worked", ink="strong good")
        draw_quotes(page, board, lesson.remedies, ink="good")


def draw_against(page: Page, board: Board, lesson: Observation) -> None:
    page.heading("Against", plural(len(lesson.against), "quote") if lesson.against else "")
    draw_quotes(page, board, lesson.against, ink="warn")
    if not lesson.against:
        page.text(f"None found. Searched {lesson.searched}." if lesson.searched else "Not searched yet.", "muted")


SECTIONS: list[Callable[[Page, Board, Observation], None]] = [_headline, _standing, _evidence, draw_against]


def draw_lesson(page: Page, board: Board, lesson: Observation) -> None:
    for section in SECTIONS:
        section(page, board, lesson)
