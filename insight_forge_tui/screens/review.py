"""The main screen: tabs, the pane in use, a status line and the key bar. Panes act through it."""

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

from insight_forge_tui import keys, themes
from insight_forge_tui.desk import READING, Changed, Progressed, Troubled, describe_failure, in_thread
from insight_forge_tui.panes.pane import WIDE_FROM, Pane
from insight_forge_tui.panes.staging import StagingPane
from insight_forge_tui.screens import chrome
from insight_forge_tui.screens.chrome import TABS
from insight_forge_tui.widgets.bar import Bar
from insight_forge_tui.widgets.canvas import backdrop
from pipeline.errors import ForgeError
from pipeline.review.verdicts import Outcome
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
    BINDINGS = [*keys.EVERYWHERE]  # noqa: RUF012
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_FROM, "-wide")]  # noqa: RUF012

    def __init__(self, forge: "ForgeApp") -> None:
        super().__init__()
        self.forge = forge
        self.desk = forge.desk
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
        return next(name for name in (self.showing, *(step[0] for step in self.trail[::-1])) if name in chrome.PLACES)

    def key(self, name: str) -> str:
        return keys.key_names(name, self.forge.remapped)[0]

    def render_lines(self, crop: Region) -> list[Strip]:
        return backdrop(self, crop)

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self.pane, self._status, self._keys)

    def on_mount(self) -> None:
        self.pane.load(self.desk.board)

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
                self.post_message(Troubled(describe_failure(error), failed=not isinstance(error, ForgeError)))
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
                summary = work(self.desk.base)
            finally:
                self.app.post_message(Changed(summary))
                self.app.post_message(Progressed(job, ""))
                self.desk.publish()

        self.forge.in_background(carry_out)

    def publish_soon(self) -> None:
        self._publishing = self.set_timer(_PUBLISH_AFTER_SECONDS, lambda: self.forge.in_background(self.desk.publish))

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

        choices = link_labels(self.desk.board, ids)
        if len(choices) > 1:
            await self.pick("Go to", choices, jump)
        elif choices:
            await jump(*choices)

    async def go_back(self) -> None:
        name, view, item_id = self.trail.pop()
        self._panes[name].view = view
        await self._open(name)
        if item_id:
            self.pane.reveal(item_id)

    async def ask_filter(self) -> None:
        from insight_forge_tui.widgets.filter import FilterInput

        await self.mount(box := FilterInput(self.pane), before=self._keys)
        self.set_focus(box)

    def say(self, text: str, ink: str = "") -> None:
        self.said = one_line(text, 400), ink
        self.update_bars()

    def reload(self, *, asked: bool = True) -> None:
        self.pane.load(self.desk.latest(), asked=asked)

    def offered(self) -> list[Binding]:
        """The bindings that would do something now, the pane's own first."""
        own = [binding for binding in self.pane.KEYS + keys.LISTS if self.pane.check_action(binding.action, ())]
        return own + keys.EVERYWHERE

    def update_bars(self) -> None:
        self._tabs.show(*chrome.tabs(self))
        self._status.show(*chrome.status(self))
        self._keys.show(*chrome.key_bar(self))

    async def _record(self, verdict: Verdict) -> Outcome:
        slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self.say, "Waiting for a run to finish writing…")
        if self._publishing:
            self._publishing.stop()
        try:
            return await in_thread(lambda: self.desk.write(verdict))
        finally:
            slow.cancel()
            self.publish_soon()

    async def _show(self, outcome: Outcome, then: Then | None) -> None:
        with self.app.batch_update():
            self.said = f"✓ {one_line(outcome.message, 400)}", "good"
            self.reload()
            if self.showing == "diffs" and not self.pane.current:
                await self.go_back()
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
            self.pane.load(self.desk.board)
            self.refresh(layout=True)  # asked for here, it makes the next frame rather than the one after

    # Keys.

    async def action_press(self, name: str) -> None:
        """Do what a binding's key would, for the mouse and the palette."""
        await self.app.run_action(name, self.pane if hasattr(self.pane, f"action_{name}") else self)

    async def _switch(self, name: str) -> None:
        self.trail.clear()
        self.said = ("", "")
        await self._open(name)

    async def action_staging(self) -> None:
        await self._switch("staging")

    async def action_tree(self) -> None:
        await self._switch("tree")

    async def action_entries(self) -> None:
        await self._switch("entries")

    async def action_conflicts(self) -> None:
        await self._switch("conflicts")

    async def action_proposals(self) -> None:
        await self._switch("proposals")

    async def action_audit(self) -> None:
        await self._switch("audit")

    async def action_next_pane(self, step: int = 1) -> None:
        names = list(TABS)
        at = names.index(self.tab) if self.tab in names else -(step > 0)
        await self._switch(names[(at + step) % len(names)])

    async def action_previous_pane(self) -> None:
        await self.action_next_pane(-1)

    def action_view(self, index: int) -> None:
        self.pane.action_view(index)

    async def action_undo(self) -> None:
        from pipeline.review.apply import next_undo, undo

        latest = next_undo(self.desk.board.state, self.desk.board.author)
        if await self.decide(undo) and latest:
            restored = {record.id for record in latest[1].before}
            if back := next((item.id for item in self.pane.rows.items if item.id in restored), ""):
                self.pane.load(self.desk.board, select=back)

    async def action_triage(self) -> None:
        if not self.desk.board.stale:
            self.say("Nothing is stale: a staged lesson goes stale after 14 days without a mention.")
        elif self.showing != "stale":
            await self._switch("staging")
            await self._enter("stale", tuple(lesson.id for lesson in self.desk.board.stale))

    async def action_note(self) -> None:
        from insight_forge_tui.errands.notes import note

        await note(self)

    async def action_distill(self) -> None:
        from insight_forge_tui.errands.models import distill

        await distill(self)

    def action_harvest(self) -> None:
        self.activities[READING] = "Reading…"
        self.update_bars()
        self.forge.in_background(self.desk.harvest)

    def action_watch(self) -> None:
        if self.desk.watching:
            self.desk.stop_watching()
        else:
            self.forge.in_background(self.desk.start_watching(), group="watch")
        self.pane.sheet.rewrite()
        self.update_bars()

    def action_theme(self) -> None:
        self.app.theme = (themes.LIGHT if self.app.current_theme.dark else themes.DARK).name

    def action_palette(self) -> None:
        self.app.action_command_palette()

    def action_help(self) -> None:
        from insight_forge_tui.screens.help import Help

        self.app.push_screen(Help(self.pane.TITLE, self.forge.remapped))

    async def action_quit(self) -> None:
        if self.desk.call:
            from insight_forge_tui.errands.models import offer_to_stop

            await offer_to_stop(self, "Stop it and quit", self.app.exit)
        else:
            self.app.exit()
