"""The review screen with the keys that work in every pane."""

from functools import partialmethod

from insight_forge_tui import keys, themes
from insight_forge_tui.backend import READING
from insight_forge_tui.messages import BannerChanged, VerdictRequested
from insight_forge_tui.screens.bars import PLACES
from insight_forge_tui.screens.review import ReviewScreen


class MainScreen(ReviewScreen, inherit_bindings=False):
    BINDINGS = [*keys.EVERYWHERE, *keys.OFFER]  # noqa: RUF012

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if keys.gives_way(action, self.remapped):
            return False
        if any(binding.action == action for binding in keys.OFFER):
            return self.showing == "staging" and action in self.banner.keys
        return True

    def read(self, *, quietly: bool = False, may_send: bool = False) -> None:
        """Read new transcripts, then offer the model pass."""

        def work() -> None:
            ledger = self.backend.base.ledger
            before = ledger.end()
            self.backend.harvest(quietly=quietly)
            from insight_forge_tui.actions.distill import show_offer

            show_offer(self.backend, may_send=may_send, mention_clients=ledger.end() != before)

        self.in_background(work)

    async def action_press(self, name: str) -> None:
        """Do what a binding's key would, for the mouse and the palette."""
        await self.app.run_action(name, self.pane if hasattr(self.pane, f"action_{name}") else self)

    async def _switch(self, name: str, view: int | None = None) -> None:
        self.back_stack.clear()
        self.status = ("", "")
        await self._open(name, view)

    action_staging = partialmethod(_switch, "staging")
    action_tree = partialmethod(_switch, "tree")
    action_entries = partialmethod(_switch, "entries")
    action_conflicts = partialmethod(_switch, "conflicts")
    action_proposals = partialmethod(_switch, "proposals")
    action_rules = partialmethod(_switch, "rules", 0)
    action_audit = partialmethod(_switch, "rules", 1)

    async def action_next_pane(self, step: int = 1) -> None:
        await self._switch(PLACES[(PLACES.index(self.tab) + step) % len(PLACES)])

    action_previous_pane = partialmethod(action_next_pane, -1)

    def action_view(self, index: int) -> None:
        self.pane.action_view(index)

    async def action_undo(self) -> None:
        from pipeline.stages.review.apply import next_undo, undo

        latest = next_undo(self.backend.lists.state, self.backend.lists.author)
        if latest and latest[1].action == "distill":
            from insight_forge_tui.actions.distill import offer_to_undo

            offer_to_undo(self.backend)
        elif await self.on_verdict_requested(VerdictRequested(undo)) and latest:
            restored = {record.id for record in latest[1].before}
            if self.showing == "diffs" and latest[1].action in ("accept", "resolve"):
                await self.go_back()  # the diff can outlast the verdict that led to it, as a run's proposal
            if back := next((item.id for item in self.pane.rows.items if item.id in restored), ""):
                self.pane.load(self.backend.lists, select=back)

    async def action_triage(self) -> None:
        if not self.backend.lists.stale:
            self.say("Nothing is stale: a lesson goes stale after 14 days without a mention.")
        elif self.showing != "stale":
            await self._switch("staging")
            await self._enter("stale", tuple(lesson.id for lesson in self.backend.lists.stale))

    async def action_find(self) -> None:
        if self.showing != "search":
            self.status = ("", "")
            await self._enter("search")
        self.pane.set_expanded(False)
        await self.on_filter_requested()

    def action_summary(self) -> None:
        from insight_forge_tui.actions.summary import offer_summary

        offer_summary(self.backend, self.app.copy_to_clipboard)

    def action_note(self) -> None:
        from insight_forge_tui.actions.notes import note

        note(self.backend)

    def action_distill(self, *, always: bool = False) -> None:
        from insight_forge_tui.actions.distill import distill

        distill(self.backend, always=always)

    action_always = partialmethod(action_distill, always=True)

    def action_preview(self) -> None:
        from insight_forge_tui.actions.distill import preview, show_dropped

        if self.banner.problems:
            show_dropped(self.backend, self.banner.problems)
        else:
            preview(self.backend)

    async def action_later(self) -> None:
        self.backend.offer_put_off = True
        await self.show_banner(BannerChanged())

    def action_never(self) -> None:
        from insight_forge_tui.actions.distill import turn_off

        self.in_background(lambda: turn_off(self.backend))

    def action_harvest(self) -> None:
        self.activities[READING] = "Reading…"
        self.update_bars()
        self.read()

    def action_watch(self) -> None:
        if self.backend.watching:
            self.backend.stop_watching()
        else:
            self.in_background(self.backend.start_watching(), group="watch")
        self.pane.detail.rewrite()
        self.update_bars()

    async def action_projects(self) -> None:
        from insight_forge_tui.actions.projects import offer_projects

        await offer_projects(self.backend, self.app.size.width, self.app.exit)

    def action_theme(self) -> None:
        self.app.theme = (themes.LIGHT if self.app.current_theme.dark else themes.DARK).name

    def action_palette(self) -> None:
        self.app.action_command_palette()

    def action_help(self) -> None:
        from insight_forge_tui.screens.help import Help

        self.app.push_screen(Help(self.pane.TITLE, self.remapped))

    def action_quit(self) -> None:
        if self.backend.client:
            from insight_forge_tui.actions.models import offer_to_stop

            offer_to_stop(self.backend, "Stop it and quit", self.app.exit)
        else:
            self.app.exit()
