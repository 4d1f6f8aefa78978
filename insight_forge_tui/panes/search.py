"""Search in what the person typed, and the turns that are offered as more evidence for a lesson."""

import re
from collections.abc import Sequence

from textual.binding import Binding

from insight_forge_tui.actions.lessons import lesson_from_quote
from insight_forge_tui.drawing.lines import Line
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.messages import BackRequested
from insight_forge_tui.panes.pane import Listing, Pane
from pipeline.extras.notes.picking import add_quote
from pipeline.stages.harvest.history import History
from pipeline.stages.review.search import Hit, TypedTurns
from pipeline.store.records import Observation
from pipeline.text.literal import one_line

_DATE = 12


class _Hits(Pane[Hit]):
    def row(self, item: Hit, width: int) -> list[Line]:
        text = one_line(item.evidence.quote)
        parts = [text]
        if item.words:
            parts = re.split(f"({'|'.join(map(re.escape, item.words))})", text, flags=re.IGNORECASE)
        room = width - _DATE
        if parts[1:] and len(text) > room and len(parts[0]) > room * 2 // 3:  # keep the match in sight
            before = parts[0][-room // 2 :]
            parts[0] = f"…{before[before.find(' ') + 1 :]}"
        marked = [(part, "accent strong" if index % 2 else "") for index, part in enumerate(parts)]
        return [[(item.turn.time[:10].ljust(_DATE), "faint"), *marked]]

    def caption(self, item: Hit) -> str:
        return "Conversation"

    def describe(self, page: Page, item: Hit) -> None:
        for lesson in self._lessons(item):
            rejected = " (rejected)" if lesson.verdict == "rejected" else ""
            page.line([(f"Quoted in {lesson.id}{rejected}  ", "muted"), (one_line(lesson.rule), "")])
        page.context_lines = 1 if self.low else 4
        draw_quotes(page, self.lists, [item.evidence], in_context=True)

    def links(self, item: Hit) -> list[str]:
        return [lesson.id for lesson in self._lessons(item)]

    def _lessons(self, item: Hit) -> list[Observation]:
        return self.lists.lessons_quoting.get(item.id, [])


class SearchPane(_Hits):
    TITLE = "Search"
    PROMPT = "Search what you typed; enter goes to the results"
    views = (Listing("What you typed", lambda lists: (), ""),)
    _typed: tuple[History, TypedTurns] | None = None

    def listed(self) -> Sequence[Hit]:
        history = self.lists.history
        if history is None or not self.search:
            return ()
        if self._typed is None or self._typed[0] is not history:
            self._typed = history, TypedTurns(history, self.lists.rules)
        return self._typed[1].search(self.search)

    def empty_text(self) -> str:
        if self.lists.history is None:
            return "Reading your sessions…"
        if self.search:
            return "You typed no line with all of these words\nPastes, scripts and the agents' words are not searched."
        return "Search what you typed to your agents\nOn a result, {make_lesson} makes it a lesson. {back} goes back."

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.expanded if action == "filter" else super().check_action(action, parameters)

    def label(self, binding: Binding) -> str:
        return "Search" if binding.action == "filter" else super().label(binding)

    def action_back(self) -> None:
        if self.expanded:
            self.set_expanded(False)
        else:
            self.post(BackRequested())

    def action_make_lesson(self) -> None:
        lesson_from_quote(self.backend, self.selected.evidence)


class SimilarPane(_Hits):
    TITLE = "Similar turns"
    views = (Listing("Similar turns: is this more evidence?", lambda lists: (), ""),)
    lesson_id = ""
    offered: Sequence[Hit] = ()

    def listed(self) -> Sequence[Hit]:
        lesson = self.lists.state.observations.get(self.lesson_id)
        quoted = {cited.event for cited in lesson.evidence} if lesson else set()
        return [hit for hit in self.offered if lesson and hit.id not in quoted]

    def caption(self, item: Hit) -> str:
        return f"For {self.lesson_id}: {one_line(self.lists.state.observations[self.lesson_id].rule, 200)}"

    def empty_text(self) -> str:
        return "No similar turn is left\n{back} goes on."

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "filter" and super().check_action(action, parameters)

    def label(self, binding: Binding) -> str:
        return "Done" if binding.action == "back" and not self.expanded else super().label(binding)

    def action_accept(self) -> None:
        self.decide(add_quote, self.lesson_id, self.selected.evidence)

    def action_reject(self) -> None:
        self.offered = [hit for hit in self.offered if hit is not self.selected]
        self.load(self.lists)
        if not self.current:
            self.post(BackRequested())
