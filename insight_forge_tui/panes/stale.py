"""Stale triage: the stale lessons, one at a time."""

from insight_forge_tui.drawing.lines import spread
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.record import meter
from insight_forge_tui.panes.pane import Listing
from insight_forge_tui.panes.staging import LessonPane
from pipeline.clock import ago
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.records import Observation
from pipeline.text.literal import plural

_METER = 24


class StaleTriage(LessonPane):
    TITLE = "Stale triage"
    DEFAULT_CLASSES = "-flow"
    views = (Listing("Stale triage", lambda lists: lists.stale, ""),)

    def caption(self, item: Observation) -> str:
        return f"Stale triage · {item.id}"

    def describe(self, page: Page, item: Observation) -> None:
        done = len(self.step_ids) - len(self.rows.items)
        place = (f"{done + self.rows.cursor + 1} of {len(self.step_ids)}  ", "strong")
        progress = [place, *meter(done / len(self.step_ids), _METER)]
        page.line(spread(progress, [(f"last came up {ago(item.last_referenced)}", "muted")], page.width))
        page.gap()
        super().describe(page, item)

    def empty_text(self) -> str:
        diffs = len(self.lists.proposals)
        waiting = f"{{proposals}} has {plural(diffs, 'diff')} to look at. " if diffs else ""
        return (
            f"Stale triage is done\nYou settled {plural(len(self.step_ids), 'lesson')}.\n{waiting}{{back}} goes back."
        )

    def show_diffs(self, outcome: Outcome) -> None:
        """The diff waits in Proposals, so that triage takes one key for each lesson."""
