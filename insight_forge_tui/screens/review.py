"""Tabs, the pane in use, a status line and the key bar. Panes act through this screen."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip
from textual.timer import Timer

from insight_forge_tui import keys
from insight_forge_tui.backend import READING, describe_failure, in_thread
from insight_forge_tui.messages import Changed, ProblemFound, Progressed
from insight_forge_tui.panes.pane import WIDE_FROM, Pane
from insight_forge_tui.panes.staging import StagingPane
from insight_forge_tui.screens import bars
from insight_forge_tui.widgets.bar import Bar
from insight_forge_tui.widgets.canvas import backdrop
from pipeline.errors import ForgeError
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line

if TYPE_CHECKING:
    from insight_forge_tui.app import ForgeApp
    from insight_forge_tui.screens.question import Offer

Verdict = Callable[[KnowledgeBase], Outcome]
Then = Callable[[Outcome], Awaitable[None]]

_PANES = {
    "tree": "tree.TreePane",
    "entries": "entries.EntriesPane",
    "conflicts": "conflicts.ConflictsPane",
    "proposals": "proposals.ProposalsPane",
    "audit": "audit.AuditPane",
    "stale": "stale.StaleTriage",
    "diffs": "proposals.DiffStep",
}
"""Each is imported and mounted when it is first opened."""
_PANE_OF_ID = {"O": "staging", "N": "tree", "X": "conflicts", "P": "proposals"}
_PUBLISH_AFTER_SECONDS = 1.0
_SLOW_SECONDS = 0.3


class ReviewScreen(Screen[None], inherit_bindings=False):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_FROM, "-wide")]  # noqa: RUF012

    def __init__(self, forge: "ForgeApp") -> None:
        super().__init__()
        self.forge = forge
        self.backend = forge.backend
        self.trail: list[tuple[str, int, str]] = []
        """The panes, views and items to go back to."""
        self.activities = {READING: "Reading…"}
        """What each background job is doing."""
        self.showing = "staging"
        self._panes: dict[str, Pane[Any]] = {"staging": StagingPane(self)}
        self.said = ("", "")
        self._tabs, self._status, self._keys = Bar(id="tabs"), Bar(id="status"), Bar(id="keys")
        self._publishing: Timer | None = None

    @property
    def pane(self) -> Pane[Any]:
        return self._panes[self.showing]

    @property
    def tab(self) -> str:
        """The pane in use, or the one that a flow was entered from."""
        return next(name for name in (self.showing, *(step[0] for step in self.trail[::-1])) if name in bars.PLACES)

    def key(self, name: str) -> str:
        return keys.key_names(name, self.forge.remapped)[0]

    def render_lines(self, crop: Region) -> list[Strip]:
        return backdrop(self, crop)

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self.pane, self._status, self._keys)

    def on_mount(self) -> None:
        self.pane.load(self.backend.lists)

    def on_resize(self) -> None:
        self.update_bars()

    # What panes call.

    async def decide(self, verdict: Verdict, then: Then | None = None) -> Outcome | None:
        """Record a verdict. Later keys wait for it, so each acts on what the one before left on screen."""
        try:
            outcome = await self._record(verdict)
        except Exception as error:
            self.reload()
            if isinstance(error, ForgeError):
                self.say(str(error), "warn")
            if not isinstance(error, ForgeError) or len(str(error)) > self.size.width - 16:
                self.post_message(ProblemFound(describe_failure(error), failed=not isinstance(error, ForgeError)))
            return None
        await self._show(outcome, then)
        return outcome

    async def edit(
        self,
        title: str,
        fields: dict[str, str],
        save: Callable[..., Outcome],
        *,
        then: Then | None = None,
        multiline: bool = False,
    ) -> None:
        """Ask for text, and pass `save` the knowledge base and each field. A refusal leaves the form open."""
        from insight_forge_tui.screens.form import Form

        async def saved(outcome: Outcome | None) -> None:
            if outcome:
                await self._show(outcome, then)

        form = Form(title, fields, lambda texts: self._record(lambda base: save(base, *texts)), self.key, multiline)
        await self.app.push_screen(form, saved)

    async def pick(
        self, title: str, choices: dict[str, str], then: Callable[[str], Awaitable[object]], current: str = ""
    ) -> None:
        from insight_forge_tui.screens.picker import Picker

        async def picked(choice: str | None) -> None:
            if choice is not None:
                await then(choice)

        await self.app.push_screen(Picker(title, choices, current), picked)

    async def ask(self, title: str, prepare: Callable[[str], "Offer"], options: Sequence[str] = ()) -> None:
        """Show what `prepare` works out for one of the options, and carry it out after a yes."""
        from insight_forge_tui.screens.question import Action, Question

        def answered(action: Action | None) -> None:
            if action:
                action()

        await self.app.push_screen(Question(title, prepare, options), answered)

    def launch(self, activity: str, work: Callable[[KnowledgeBase], str], job: str = "errand") -> None:
        """Run slow work while the review goes on. What it returns goes to the status line."""

        def carry_out() -> None:
            summary = ""
            self.app.post_message(Progressed(job, activity))
            try:
                summary = work(self.backend.base)
            finally:
                self.app.post_message(Changed(summary))
                self.app.post_message(Progressed(job, ""))
                self.backend.publish()

        self.forge.in_background(carry_out)

    def publish_soon(self) -> None:
        self._publishing = self.set_timer(
            _PUBLISH_AFTER_SECONDS, lambda: self.forge.in_background(self.backend.publish)
        )

    async def show_diffs(self, outcome: Outcome) -> None:
        if outcome.proposals:
            await self._enter("diffs", outcome.proposals)
            if not self.pane.current:
                await self.go_back()

    async def follow(self, ids: list[str]) -> None:
        """Go to a linked record, asking which if there are several."""
        from insight_forge_tui.drawing.links import link_labels

        async def jump(record_id: str) -> None:
            await self._enter(_PANE_OF_ID.get(record_id[0], "entries"))
            self.pane.reveal(record_id)

        choices = link_labels(self.backend.lists, ids)
        if len(choices) > 1:
            await self.pick("Go to", choices, jump)
        elif choices:
            await jump(*choices)

    async def go_back(self, *, reveal: bool = True) -> None:
        name, view, item_id = self.trail.pop()
        self._panes[name].view = view
        await self._open(name)
        if item_id and reveal:
            self.pane.reveal(item_id)

    async def ask_filter(self) -> None:
        from insight_forge_tui.widgets.filter import FilterInput

        await self.mount(box := FilterInput(self.pane), before=self._keys)
        self.set_focus(box)

    def say(self, text: str, ink: str = "") -> None:
        self.said = one_line(text, 400), ink
        self.update_bars()

    def reload(self, *, asked: bool = True) -> None:
        self.pane.load(self.backend.latest(), asked=asked)

    def offered(self) -> list[Binding]:
        """The bindings that would do something now, the pane's own first."""
        own = [binding for binding in self.pane.KEYS + keys.LISTS if self.pane.check_action(binding.action, ())]
        return own + keys.EVERYWHERE

    def update_bars(self) -> None:
        self._tabs.show(*bars.tabs(self))
        self._status.show(*bars.status(self))
        self._keys.show(*bars.key_bar(self))

    async def _record(self, verdict: Verdict) -> Outcome:
        slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self.say, "Waiting for a run to finish writing…")
        if self._publishing:
            self._publishing.stop()
        try:
            return await in_thread(lambda: self.backend.write(verdict))
        finally:
            slow.cancel()
            self.publish_soon()

    async def _show(self, outcome: Outcome, then: Then | None) -> None:
        with self.app.batch_update():
            self.said = f"✓ {one_line(outcome.message, 400)}", "good"
            self.reload()
            if self.showing == "diffs" and not self.pane.current:
                await self.go_back()
            elif self.showing == "conflicts" and self.trail and not self.pane.current:
                await self.go_back(reveal=False)  # to the next lesson, not after the settled one into another view
            if then:
                await then(outcome)

    async def _enter(self, name: str, agenda: tuple[str, ...] = ()) -> None:
        left = self.pane.current.id if self.pane.current and not agenda else ""
        self.trail.append((self.showing, self.pane.view, left))
        await self._open(name)
        self.pane.begin(agenda)

    async def _open(self, name: str) -> None:
        with self.app.batch_update():
            if name not in self._panes:
                module, kind = _PANES[name].split(".")
                self._panes[name] = getattr(import_module(f"insight_forge_tui.panes.{module}"), kind)(self)
                await self.mount(self._panes[name], after=self._tabs)
            self.pane.display = False
            self.showing = name
            self.pane.display = True
            self.set_focus(self.pane, scroll_visible=False)
            self.pane.load(self.backend.lists)
            self.refresh(layout=True)  # asked for here, it makes the next frame rather than the one after
