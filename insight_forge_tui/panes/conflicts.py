"""Pane 4: rules that contradict each other."""

from functools import partialmethod

from insight_forge_tui.drawing.diff import marked_words
from insight_forge_tui.drawing.lesson import LONGEST_RULE, mention_count
from insight_forge_tui.drawing.lines import Line, dotted, fit, rule_title, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.messages import FormRequested
from insight_forge_tui.panes.pane import Listing, Pane
from pipeline.stages.review.resolve import resolve
from pipeline.stages.review.verdicts import Outcome
from pipeline.stages.review.wording import side_rule
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Conflict, Resolution, Side
from pipeline.text.literal import one_line

_LONG_OPENING = 20


def _from_first_difference(rules: list[str]) -> list[str]:
    """A model rewrites as little of a line as it can, so both sides may open alike."""
    differs = next((at for at, (old, new) in enumerate(zip(*rules, strict=False)) if old != new), 0)
    start = rules[0].rfind(" ", 0, differs) + 1
    return [f"…{rule[start:]}" for rule in rules] if start > _LONG_OPENING else rules


def _compared(old: str, new: str) -> list[Line]:
    """Where the two are mostly the same, the words that differ are marked."""
    sides = marked_words(old, new)
    shared = sum(len(text) for text, style in sides[0] if not style.endswith("-word"))
    if 2 * shared < max(len(old), len(new)):
        return [with_code(old, "strong"), with_code(new, "strong")]
    return [[(text, style if style.endswith("-word") else "strong") for text, style in side] for side in sides]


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
        return side_rule(self.lists.state, side)

    def row(self, item: Conflict, width: int) -> list[Line]:
        rules = [one_line(self._rule(side)[:400]) for side in (item.old, item.new)]
        old, new = map(rule_title, _from_first_difference(rules))
        return [[(f"{item.id:<4} ", "faint"), *fit(old, max(1, width // 2 - 7)), ("  ≠  ", "warn"), *new]]

    def describe(self, page: Page, item: Conflict) -> None:
        sides = page.split(60)
        old, new = _compared(*(one_line(self._rule(side), LONGEST_RULE) for side in (item.old, item.new)))
        self._describe_side(sides[0], item.old, old, "Old", f"· press {self.key('reject')} to keep it", "info")
        self._describe_side(sides[1], item.new, new, "New", f"· press {self.key('accept')} to take it", "accent")
        page.join(sides)

    def _describe_side(self, page: Page, side: Side, rule: Line, title: str, hint: str, style: str) -> None:
        lesson = self.lists.state.observations.get(side.observation)
        page.heading(title, hint, f"strong {style}")
        page.text(rule)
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
