"""The review app: the queue with its evidence, and the diff that an accept leads to."""

from collections.abc import Callable
from importlib.resources import files
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from pipeline.errors import ForgeError, explain
from pipeline.propose.patches import publish
from pipeline.propose.plan import Plan, plan
from pipeline.review.apply import apply_proposal, undo
from pipeline.review.queue import short_queue
from pipeline.review.verdicts import Outcome, accept_lesson, reject
from pipeline.run import RunOptions, run
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line, visible


class ForgeApp(App[None]):
    CSS_PATH = str(files("styles") / "app.tcss")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "accept", "Accept"),
        Binding("n", "reject", "Reject"),
        Binding("z", "undo", "Undo"),
        Binding("escape", "show_lesson", "Back"),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, base: KnowledgeBase, options: RunOptions) -> None:
        super().__init__()
        self.base = base
        self.options = options
        self.shown: Plan | None = None

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield OptionList()
            with VerticalScroll():
                yield Static(id="detail")
        yield Footer()

    def on_mount(self) -> None:
        self._perform(lambda: Outcome(run(self.base, self.options).summary()))

    def on_option_list_option_highlighted(self) -> None:
        self.action_show_lesson()

    def action_show_lesson(self) -> None:
        self.shown = None
        lesson = self.base.state.observations.get(self._selected())
        lines = ["Nothing to review."]
        if lesson:
            lines = [lesson.rule, "; ".join(lesson.reasons), lesson.signal_note, ""]
            lines += [f"{cited.timestamp[:10]}  “{one_line(cited.quote)}”" for cited in lesson.evidence]
        self.query_one("#detail", Static).update(Content(visible("\n".join(lines))))

    def action_accept(self) -> None:
        shown, selected = self.shown, self._selected()
        if shown:
            self._perform(lambda: apply_proposal(self.base, shown.proposal.id, shown.seal))
        elif selected:
            self._perform(lambda: accept_lesson(self.base, selected))

    def action_reject(self) -> None:
        if selected := self.shown.proposal.id if self.shown else self._selected():
            self._perform(lambda: reject(self.base, [selected]))

    def action_undo(self) -> None:
        self._perform(lambda: undo(self.base))

    def _selected(self) -> str:
        option = self.query_one(OptionList).highlighted_option
        return option.id or "" if option else ""

    def _perform(self, action: Callable[[], Outcome]) -> None:
        def work() -> None:
            try:
                outcome = action()
                proposals = [self.base.state.proposals[key] for key in outcome.proposals]
                planned = plan(self.base.project, self.base.state, proposals[0]) if proposals else None
                self.call_from_thread(self._finished, outcome, planned)
                publish(self.base)
            except (ForgeError, OSError) as error:
                self.notify(visible(explain(error)), severity="error", markup=False)

        self.run_worker(work, thread=True)

    def _finished(self, outcome: Outcome, planned: Plan | None) -> None:
        self.notify(visible(outcome.message), markup=False)
        queue = self.query_one(OptionList)
        position = queue.highlighted or 0
        lessons = short_queue(self.base.state, self.base.author)
        with queue.prevent(OptionList.OptionHighlighted):
            queue.set_options(Option(Content(one_line(lesson.rule)), id=lesson.id) for lesson in lessons)
            queue.highlighted = min(position, len(lessons) - 1) if lessons else None
        self.action_show_lesson()
        if planned:
            self.shown = planned
            self.query_one("#detail", Static).update(Content(visible(f"Press y to apply.\n\n{planned.diff()}")))
