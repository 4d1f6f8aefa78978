"""Pane 1: the lessons that await a verdict."""

import time
from collections.abc import Callable, Sequence

from insight_forge_tui import keys
from insight_forge_tui.drawing.lesson import draw_lesson, mention_count, state_mark, tags
from insight_forge_tui.drawing.lines import Line, dotted, rule_title, spread, tall_row
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import sparkline
from insight_forge_tui.messages import (
    ChoiceRequested,
    FormRequested,
    LinkRequested,
    StatusRequested,
    Then,
    VerdictRequested,
)
from insight_forge_tui.panes.pane import Arguments, Listing, Pane, rewording
from pipeline.agents.registry import AGENTS, title_of
from pipeline.errors import ForgeError
from pipeline.stages.review import verdicts
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.queue import shown_rule
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Observation
from pipeline.text.literal import plural

_UNREAD_SECONDS = 1.0


def _reads_alike(before: Observation | None, now: Observation) -> bool:
    return before is not None and (before.rule, before.merged_into) == (now.rule, now.merged_into)


class LessonPane(Pane[Observation]):
    """The verdicts that the queue and stale triage share."""

    _answered_at = -_UNREAD_SECONDS
    """When a model's answer last changed what is under the cursor."""

    def load(self, lists: ReviewLists, *, asked: bool = True, select: str = "") -> None:
        before = self.current
        super().load(lists, asked=asked, select=select)
        if not asked and (now := self.current) and now.origin == "distilled" and not _reads_alike(before, now):
            self._answered_at = time.monotonic()

    def decide(
        self, verdict: Callable[[KnowledgeBase, *Arguments], Outcome], *arguments: *Arguments, then: Then | None = None
    ) -> None:
        """A key that was meant for a lesson does not act on what a model has just made of it."""
        shown, unread = self.current, time.monotonic() - self._answered_at < _UNREAD_SECONDS

        def unless_changed(base: KnowledgeBase) -> Outcome:
            now = base.state.observations.get(shown.id) if shown else None
            if unread or (now and not _reads_alike(shown, now)):
                raise ForgeError("This lesson has just changed, so nothing was done. Look again.")
            return verdict(base, *arguments)

        self.post(VerdictRequested(unless_changed, then))

    def row(self, item: Observation, width: int) -> list[Line]:
        style = "" if item.alive and not item.needs_edit else "muted"
        mark, rule = [self.mark_of(item), (" ", "")], rule_title(shown_rule(item), style)
        if not self.wide:
            count = f"{len(item.evidence)}×" if item.evidence else ""
            telling = [tag for tag in tags(self.lists, item) if tag[0] != "stale"]  # over old history, all are
            return [spread(mark + rule, [(" ", ""), *dotted(telling[:1]), (f" {count:>3}", "muted")], width)]
        about = dotted([(mention_count(item), "muted"), *tags(self.lists, item)])
        mentions = [(" ", ""), *sparkline(self.lists, item.evidence, 10)] if item.evidence else []
        return tall_row(mark, rule, spread(about, mentions, width - 2), width)

    def mark_of(self, item: Observation) -> tuple[str, str]:
        return state_mark(self.lists, item)

    def describe(self, page: Page, item: Observation) -> None:
        page.compact = self.low
        draw_lesson(page, self.lists, item, self.backend.analyses.backtest(self.lists, item))

    def caption(self, item: Observation) -> str:
        return f"{item.id} → {item.promoted_to}" if item.promoted else item.id

    def searchable(self, item: Observation) -> str:
        return f"{item.rule} {item.type} {item.category}"

    def links(self, item: Observation) -> list[str]:
        conflict = self.lists.contested.get(item.id)
        return [*filter(None, [conflict.id if conflict else "", item.promoted_to]), *item.bound_to[::-1]]

    def chosen(self) -> list[str]:
        return [self.selected.id]

    def action_accept(self) -> None:
        lesson = self.selected

        def accept(_: object = None) -> None:
            self.decide(verdicts.accept_lesson, lesson.id, then=self.show_diffs)

        if conflict := self.lists.contested.get(lesson.id):
            self.post(LinkRequested([conflict.id]))
            self.post(StatusRequested(f"{lesson.id} contradicts another rule. Settle that first."))
        elif lesson.needs_edit and not lesson.is_idea:
            title = "Word it as a rule, then accept"
            self.post(FormRequested(title, {"Rule": lesson.rule}, rewording(lesson.id), accept))
        else:
            accept()

    def action_reject(self) -> None:
        self.decide(verdicts.reject, self.chosen())

    def action_snooze(self) -> None:
        self.decide(verdicts.snooze, self.chosen())

    def action_keep(self) -> None:
        self.decide(verdicts.keep, self.selected.id)

    def action_edit(self) -> None:
        lesson = self.selected
        self.post(FormRequested(f"Edit {lesson.id}", {"Rule": lesson.rule}, rewording(lesson.id)))


class StagingPane(LessonPane):
    TITLE = "Staging"
    views = (
        Listing("Queue", lambda lists: lists.queue, "The queue is clear"),
        Listing(
            "Stale", lambda lists: lists.stale, "Nothing is stale\nA lesson goes stale after 14 days without a mention."
        ),
        Listing("Snoozed", lambda lists: lists.snoozed, "Nothing is snoozed\n{snooze} hides a lesson for two weeks."),
        Listing(
            "Rejected",
            lambda lists: lists.rejected,
            "Nothing is rejected\nLessons that you reject stay here, and can be restored.",
        ),
        Listing(
            "Notes",
            lambda lists: lists.notes,
            "No notes yet\n{note} writes down a rule, an insight or an idea. What an agent marks with LEARNED: and the "
            "like shows here too.",
        ),
        Listing("All", lambda lists: lists.lessons, "No lessons yet\nPress {harvest} to read transcripts."),
    )

    marked: Sequence[str] = ()
    unfolded = False
    """Whether the queue goes on with its second tier."""

    def unfiltered(self) -> Sequence[Observation]:
        if self.unfolded and not self.view:
            return self.lists.queue + self.lists.second_tier
        return super().unfiltered()

    def action_unsure(self) -> None:
        self.unfolded = not self.unfolded
        self.load(self.lists, select=self.lists.second_tier[0].id if self.unfolded else "")

    def empty_text(self) -> str:
        lists, text = self.lists, super().empty_text()
        if text != self.views[0].empty:
            return text
        if not lists.state.sessions and not lists.state.observations:
            return (
                f"No sessions to learn from yet\nWork with {' or '.join(map(title_of, AGENTS))} here; "
                "{watch} follows them as they run."
            )
        steps = {
            f"{{unsure}} unfolds {plural(len(lists.second_tier), 'less certain lesson')}.": lists.second_tier,
            f"{{conflicts}} has {plural(len(lists.conflicts), 'conflict')} to settle.": lists.conflicts,
            f"{{proposals}} has {plural(len(lists.proposals), 'diff')} to look at.": lists.proposals,
            "{distill} has a model look for lessons that were missed.": lists.state.sessions,
            "{audit} audits the rules that you already have.": True,
            "{previous_view} lists all lessons, weaker ones included.": lists.lessons,
            "{watch} follows your agents, and adds lessons as they come up.": not self.backend.watching,
        }
        return "\n".join([text, "Nothing else here is worth your time.", *(s for s, due in steps.items() if due)])

    def load(self, lists: ReviewLists, *, asked: bool = True, select: str = "") -> None:
        super().load(lists, asked=asked, select=select)
        if self.marked:
            listed = {lesson.id for lesson in self.rows.items}
            if (still := [marked for marked in self.marked if marked in listed]) != self.marked:
                self.marked = still
                super().load(lists, asked=asked)

    def mark_of(self, item: Observation) -> tuple[str, str]:
        return ("■", "accent") if item.id in self.marked else super().mark_of(item)

    def remarks(self) -> list[str]:
        marked = [f"{len(self.marked)} marked"] if self.marked else []
        stale = self.views[self.view].name == "Stale" and self.current
        folded = []
        if self.check_action("unsure", ()):
            verb = "folds" if self.unfolded else "unfolds"
            folded = [f"{self.key('unsure')} {verb} {len(self.lists.second_tier)} less certain"]
        return super().remarks() + marked + folded + ([f"{self.key('triage')} triages them"] if stale else [])

    def chosen(self) -> list[str]:
        marked, self.marked = self.marked, []
        return list(marked) or super().chosen()

    def can(self, action: str, item: Observation) -> bool:
        offered = {
            "accept": not self.marked,
            "edit": not self.marked,
            "merge": len(self.marked) > 1,
            "keep": not self.marked and (not item.alive or bool(item.snoozed_until) or bool(self.view and item.stale)),
            "reject": item.alive or bool(self.marked),
            "snooze": item.alive or bool(self.marked),
            "drop_quote": len(item.evidence) > 1,
        }
        return offered.get(action, True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "unsure" and not keys.gives_way(action, self.remapped):
            return not (self.view or self.expanded) and bool(self.lists.second_tier)
        return (action == "back" and bool(self.marked)) or super().check_action(action, parameters)

    def action_back(self) -> None:
        if self.marked and not self.expanded:
            self.marked = []
            self.load(self.lists)
        else:
            super().action_back()

    def action_mark(self) -> None:
        others = [marked for marked in self.marked if marked != self.selected.id]
        self.marked = others if self.selected.id in self.marked else [*others, self.selected.id]
        self.load(self.lists, asked=False)
        self.move_to(self.rows.cursor + 1)

    def action_merge(self) -> None:
        ids = self.chosen()
        self.decide(verdicts.merge, ids, then=lambda _: self.reveal(ids[0]))

    def action_drop_quote(self) -> None:
        lesson, drop = self.selected, verdicts.drop_quote
        quotes = {cited.key: f"{cited.timestamp[:10]}  {cited.quote}" for cited in lesson.evidence[::-1]}
        self.post(ChoiceRequested("Drop which quote?", quotes, lambda key: self.decide(drop, lesson.id, key)))
