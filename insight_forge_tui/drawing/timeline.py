"""A chart of one rule over time: kept above the axis, broken below, with a line where it was written or enforced."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from math import ceil
from typing import NamedTuple

from insight_forge_tui.drawing.lines import Line, Span, spread, width_of
from insight_forge_tui.drawing.page import Page
from pipeline.stages.audit.scorecards import Phase

STAGE_STYLE = {"unwritten": "muted", "written": "info", "enforced": "accent"}
_LABELS = 8
_BAR = 2
_MOST_BARS = 36


class _Bar(NamedTuple):
    kept: int
    broken: int


def draw_timeline(page: Page, phases: Sequence[Phase], height: int) -> None:
    """`height` is the most lines on either side of the axis. Each bar covers an equal stretch of time."""
    times = [case.time for phase in phases for case in phase.replay.having("kept", "broken") if case.time]
    if not times:
        return
    count = max(1, min(_MOST_BARS, (page.width - _LABELS - 10) // (_BAR + 1)))
    groups = _bars(phases, min(times), max(times), count)
    kept, broken = (max(bar[side] for bars in groups for bar in bars) for side in (0, 1))
    top = max(kept, broken, 2)

    def halves(number: int) -> int:
        return ceil(2 * height * number / top)

    def row(label: Span, cells: list[list[Span]], mark: str = "┊", gap: str = " ") -> Line:
        line = [(label[0].ljust(_LABELS), label[1])]
        for phase, own in zip(phases, cells, strict=True):
            if phase.since:
                line += [(mark, STAGE_STYLE[phase.stage]), (gap, "rule")]
            line += [span for text, style in own for span in ((text * _BAR, style), (gap, "rule"))]
        return line

    def side(index: int, level: int) -> Line:
        name, style, half = (("kept", "good", "▄"), ("broken", "bad", "▀"))[index]
        glyphs = (" ", half, "█")
        cells = [[(glyphs[max(0, min(2, halves(bar[index]) - 2 * level))], style) for bar in own] for own in groups]
        return row(("" if level else name, style), cells)

    axis = row(("", ""), [[("─", "rule")] * len(bars) for bars in groups], "┼", "─")
    if names := _mark_names(phases, groups, page.width):
        page.line(names)
    for level in reversed(range(ceil(halves(kept) / 2))):
        page.line(side(0, level))
    page.line(axis)
    for level in range(ceil(halves(broken) / 2)):
        page.line(side(1, level))
    scale = f"tallest bar: {max(kept, broken)}".center(max(0, width_of(axis) - _LABELS - 20))
    left = [(" " * _LABELS + min(times)[:10], "faint"), (scale, "faint")]
    page.line(spread(left, [(max(times)[:10], "faint")], width_of(axis)))


def _bars(phases: Sequence[Phase], first: str, last: str, count: int) -> list[list[_Bar]]:
    """For each phase. A stretch of time in which a phase begins has a bar on either side of the mark."""
    start = _seconds(first)
    length = max(_seconds(last) - start, 1)

    def slot(time: str) -> int:
        return max(0, min(count - 1, int((_seconds(time) - start) / length * count)))

    edges = [0, *(slot(phase.since) for phase in phases[1:]), count - 1]
    groups = []
    for phase, low, high in zip(phases, edges, edges[1:], strict=False):
        cases = phase.replay.having("kept", "broken")
        counts = Counter((max(low, min(high, slot(case.time or first))), case.outcome) for case in cases)
        slots = range(low, high + 1) if cases or low < high else ()
        groups.append([_Bar(counts[at, "kept"], counts[at, "broken"]) for at in slots])
    return groups


def _seconds(time: str) -> float:
    try:
        return (datetime.fromisoformat(time[:19]) - datetime(1970, 1, 1)).total_seconds()
    except ValueError:
        return 0


def _mark_names(phases: Sequence[Phase], groups: list[list[_Bar]], width: int) -> Line:
    """Each stands to the right of its mark, or to the left where there is no room."""
    line: Line = []
    at = _LABELS
    for phase, bars in zip(phases, groups, strict=True):
        after = at + (2 if phase.since else 0) + len(bars) * (_BAR + 1)
        if phase.since:
            name = f"╭ {phase.stage}"
            room = (width if phase is phases[-1] else after - 1) - at
            if room < len(name) and at - width_of(line) >= len(name) - 1:
                line.append((f"{phase.stage} ╮".rjust(at + 1 - width_of(line)), STAGE_STYLE[phase.stage]))
            else:
                line.append((" " * (at - width_of(line)) + name, STAGE_STYLE[phase.stage]))
        at = after
    return line
