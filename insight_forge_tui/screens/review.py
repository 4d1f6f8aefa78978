"""Tabs, the pane in use, a status line and the key bar. It handles the requests of panes and actions."""

import asyncio
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip
from textual.timer import Timer

from insight_forge_tui import keys, messages
from insight_forge_tui.backend import READING, Backend, describe_failure, in_thread
from insight_forge_tui.panes.pane import WIDE_FROM, Pane
from insight_forge_tui.panes.staging import StagingPane
from insight_forge_tui.screens import bars
from insight_forge_tui.widgets.banner import Banner
from insight_forge_tui.widgets.bar import Bar, key_chip
from insight_forge_tui.widgets.canvas import backdrop
from pipeline.errors import ForgeError
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line

_PANES = {
    "tree": "tree.TreePane",
    "entries": "entries.EntriesPane",
    "conflicts": "conflicts.ConflictsPane",
    "proposals": "proposals.ProposalsPane",
    "rules": "rules.RulesPane",
    "search": "search.SearchPane",
    "similar": "search.SimilarPane",
    "stale": "stale.StaleTriage",
    "diffs": "proposals.DiffStep",
}
"""Each is imported and mounted when it is first opened."""
_PANE_OF_ID = {"O": "staging", "N": "tree", "X": "conflicts", "P": "proposals"}
_PUBLISH_AFTER_SECONDS = 1.0
_SLOW_SECONDS = 0.3


class ReviewScreen(Screen[None], inherit_bindings=False):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_FROM, "-wide")]  # noqa: RUF012

    def __init__(self, backend: Backend, remapped: dict[str, str]) -> None:
        super().__init__()
        self.backend, self.remapped = backend, remapped
        self.back_stack: list[tuple[str, int, str]] = []
        """The panes, views and items to go back to."""
        self.activities = {READING: "Reading…"}
        """What each background job is doing."""
        self.showing = "staging"
        self._panes: dict[str, Pane[Any]] = {"staging": StagingPane(backend, remapped)}
        self.status = ("", "")
        self._tabs, self._status_bar, self._keys = Bar(id="tabs"), Bar(id="status"), Bar(id="keys")
        self.banner = messages.BannerChanged()
        self._banner: Banner | None = None
        self._publishing: Timer | None = None

    @property
    def pane(self) -> Pane[Any]:
        return self._panes[self.showing]

    @property
    def tab(self) -> str:
        """The pane in use, or the one that stale triage or the diff step was entered from."""
        names = [self.showing, *(step[0] for step in self.back_stack[::-1])]
        return next(name for name in names if name in bars.PLACES)

    def render_lines(self, crop: Region) -> list[Strip]:
        return backdrop(self, crop)

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self.pane, self._status_bar, self._keys)

    def on_mount(self) -> None:
        self.pane.load(self.backend.lists)

    async def on_verdict_requested(self, request: messages.VerdictRequested) -> bool:
        """Record the verdict, or say why not. Returns whether it was recorded."""
        try:
            outcome = await self._record(request.verdict)
        except Exception as error:
            self.reload()
            if refused := isinstance(error, ForgeError):
                self.say(str(error), "warn")
            if not refused or len(str(error)) > self.size.width - 16:
                self.backend.post(messages.ProblemFound(describe_failure(error), failed=not refused))
            return False
        await self._show(outcome, request.then)
        return True

    async def on_form_requested(self, request: messages.FormRequested) -> None:
        from insight_forge_tui.screens.form import Form

        async def saved(outcome: Outcome | None) -> None:
            if outcome:
                await self._show(outcome, request.then)

        form = Form(request, lambda texts: self._record(lambda base: request.save(base, *texts)), self.pane.key)
        await self.app.push_screen(form, saved)

    async def on_choice_requested(self, request: messages.ChoiceRequested) -> None:
        from insight_forge_tui.screens.picker import Picker

        await self.app.push_screen(Picker(request))

    async def on_confirmation_requested(self, request: messages.ConfirmationRequested) -> None:
        from insight_forge_tui.screens.confirmation import Confirmation

        await self.app.push_screen(Confirmation(request))

    def on_job_requested(self, request: messages.JobRequested) -> None:
        def run() -> None:
            summary = ""
            self.backend.post(messages.Progressed(request.job, request.activity))
            try:
                summary = request.work(self.backend.base)
            finally:
                self.backend.post(messages.Changed(summary))
                self.backend.post(messages.Progressed(request.job, ""))
                self.backend.publish()

        self.in_background(run)

    async def on_diffs_requested(self, request: messages.DiffsRequested) -> None:
        if request.proposals:
            await self._enter("diffs", request.proposals)
            if not self.pane.current:
                await self.go_back()

    async def on_similar_requested(self, request: messages.SimilarRequested) -> None:
        from insight_forge_tui.panes.search import SimilarPane

        await self._enter("similar")
        if isinstance(pane := self.pane, SimilarPane):
            pane.lesson_id, pane.offered = request.lesson_id, request.hits
            pane.relist()

    async def on_link_requested(self, request: messages.LinkRequested) -> None:
        """Go to a linked record, asking which if there are several."""
        from insight_forge_tui.drawing.links import link_labels

        choices, post = link_labels(self.backend.lists, request.ids), self.backend.post
        if len(choices) > 1:
            post(messages.ChoiceRequested("Go to", choices, lambda chosen: post(messages.LinkRequested([chosen]))))
        elif choices:
            [record_id] = choices
            await self._enter(_PANE_OF_ID.get(record_id[0], "entries"))
            self.pane.reveal(record_id)

    async def on_back_requested(self) -> None:
        await self.go_back()

    async def on_filter_requested(self) -> None:
        from insight_forge_tui.panes.filter import FilterInput

        await self.mount(box := FilterInput(self.pane), before=self._keys)
        self.set_focus(box)

    def on_status_requested(self, request: messages.StatusRequested) -> None:
        if request.replace or not self.status[0]:
            self.say(request.warning, "warn")

    async def show_banner(self, banner: messages.BannerChanged) -> None:
        self.banner = banner
        if self._banner is None:
            self._banner = Banner()
            await self.mount(self._banner, after=self._tabs)
        usable = [name for name in banner.keys if not keys.gives_way(name, self.remapped)]
        chips = [key_chip(self.pane.key(name), banner.keys[name], f"press('{name}')") for name in usable]
        self._banner.show(banner.text, chips)
        self._banner.display = bool(banner.text) and self.showing == "staging"

    def in_background(self, work: Callable[[], object], group: str = "default") -> None:
        job: Callable[[], Any] = partial(in_thread, work)
        self.app.run_worker(job, group=group, exit_on_error=False)

    def publish_soon(self) -> None:
        self._publishing = self.set_timer(_PUBLISH_AFTER_SECONDS, lambda: self.in_background(self.backend.publish))

    async def go_back(self, *, reveal: bool = True) -> None:
        name, view, item_id = self.back_stack.pop()
        self._panes[name].view = view
        await self._open(name)
        if item_id and reveal:
            self.pane.reveal(item_id)

    def say(self, text: str, style: str = "") -> None:
        self.status = one_line(text, 400), style
        self.update_bars()

    def reload(self, *, asked: bool = True) -> None:
        self.pane.load(self.backend.latest(), asked=asked)

    def update_bars(self) -> None:
        tab = "" if self.showing == "search" else self.tab
        self._tabs.show(*bars.tabs(self.backend.lists, tab, self.pane.key, self.app.size.width))
        self._status_bar.show(*bars.status(self.status, self.activities.values(), self.backend.watching))
        self._keys.show(*bars.key_bar(self.pane, self.backend.lists))

    on_resize = on_bars_requested = update_bars

    async def _record(self, verdict: Callable[[KnowledgeBase], Outcome]) -> Outcome:
        slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self.say, "Waiting for a run to finish writing…")
        if self._publishing:
            self._publishing.stop()
        try:
            return await in_thread(lambda: self.backend.write(verdict))
        finally:
            slow.cancel()
            self.publish_soon()

    async def _show(self, outcome: Outcome, then: messages.Then | None) -> None:
        with self.app.batch_update():
            self.status = f"✓ {one_line(outcome.message, 400)}", "good"
            self.reload()
            if self.showing in ("diffs", "similar") and not self.pane.current:
                await self.go_back()
            elif self.showing == "conflicts" and self.back_stack and not self.pane.current:
                await self.go_back(reveal=False)  # to the next lesson, not after the settled one into another view
            if then:
                then(outcome)

    async def _enter(self, name: str, step_ids: tuple[str, ...] = ()) -> None:
        left = self.pane.current.id if self.pane.current and not step_ids else ""
        self.back_stack.append((self.showing, self.pane.view, left))
        await self._open(name)
        if step_ids:
            self.pane.step_ids = step_ids
            self.pane.relist()

    async def _open(self, name: str, view: int | None = None) -> None:
        with self.app.batch_update():
            if name not in self._panes:
                module, kind = _PANES[name].split(".")
                pane_class = getattr(import_module(f"insight_forge_tui.panes.{module}"), kind)
                self._panes[name] = pane_class(self.backend, self.remapped)
                await self.mount(self._panes[name], after=self._tabs)
            self.pane.display = False
            self.showing = name
            if self._banner:
                self._banner.display = bool(self.banner.text) and name == "staging"
            self.pane.display, self.pane.can_go_back = True, bool(self.back_stack)
            self.set_focus(self.pane, scroll_visible=False)
            if view is None or view == self.pane.view:
                self.pane.load(self.backend.lists)
            else:
                self.pane.action_view(view)
            self.refresh(layout=True)  # asked for here, it makes the next frame rather than the one after
