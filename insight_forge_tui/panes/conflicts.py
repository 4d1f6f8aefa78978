"""Pane 4: rules that contradict each other."""

from functools import partialmethod

from insight_forge_tui.drawing.lesson import draw_rule, mention_count
from insight_forge_tui.drawing.lines import Line, dotted, fit, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.messages import FormRequested
from insight_forge_tui.panes.pane import Listing, Pane
from pipeline.stages.review.resolve import resolve
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Conflict, Resolution, Side
from pipeline.text.literal import one_line


class ConflictsPane(Pane[Conflict]):
    TITLE = "Conflicts"
    DEFAULT_CLASSES = "-stacked"
    views = (
        Listing(
            "Open conflicts",
            lambda lists: lists.conflicts,
            "No conflicts\nWhen a lesson contradicts another, or a line of an instruction file, both sides show here. "
            "{staging} shows the lessons.",
        ),
    )

    def _rule(self, side: Side) -> str:
        lesson = self.lists.state.observations.get(side.observation)
        return lesson.rule if lesson else side.rule

    def row(self, item: Conflict, width: int) -> list[Line]:
        old, new = (with_code(one_line(self._rule(side)[:400])) for side in (item.old, item.new))
        return [[(f"{item.id:<4} ", "faint"), *fit(old, max(1, width // 2 - 7)), ("  ≠  ", "warn"), *new]]

    def describe(self, page: Page, item: Conflict) -> None:
        sides = page.split(60)
        self._describe_side(sides[0], item.old, "Old", f"· press {self.key('reject')} to keep it", "info")
        self._describe_side(sides[1], item.new, "New", f"· press {self.key('accept')} to take it", "accent")
        page.join(sides)

    def _describe_side(self, page: Page, side: Side, title: str, hint: str, style: str) -> None:
        lesson = self.lists.state.observations.get(side.observation)
        page.heading(title, hint, f"strong {style}")
        draw_rule(page, self._rule(side))
        place = f"{side.file}:{side.line}" if side.file else ""
        about = [place, side.timestamp[:10], mention_count(lesson) if lesson else ""]
        page.text(dotted((part, "muted") for part in about))
        page.gap()
        if lesson:
            draw_quotes(page, self.lists, lesson.evidence, in_context=True, style=style)
        else:
            page.text("It stands in that file; no session is known to have said it.", "faint")

    def searchable(self, item: Conflict) -> str:
        return f"{self._rule(item.old)} {self._rule(item.new)}"

    def links(self, item: Conflict) -> list[str]:
        return [link for link in (item.old.observation, item.new.observation, item.node) if link]

    def _settle(self, how: Resolution) -> None:
        self.decide(resolve, self.selected.id, how, then=self.show_diffs)

    action_accept = partialmethod(_settle, "take-new")
    action_reject = partialmethod(_settle, "keep-old")
    action_dismiss = partialmethod(_settle, "dismiss")

    def action_edit(self) -> None:
        conflict = self.selected

        def save(base: KnowledgeBase, old: str, new: str) -> Outcome:
            return resolve(base, conflict.id, "scope-both", old, new)

        fields = {"Old rule": self._rule(conflict.old), "New rule": self._rule(conflict.new)}
        self.post(FormRequested("Say when each rule holds", fields, save, self.show_diffs))
