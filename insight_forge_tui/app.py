"""The review app: its settings, its background work and the command palette."""

import gc
import io
import sys
import threading
from collections import deque
from collections.abc import Iterable
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from textual import events
from textual._callback import invoke
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.message import Message
from textual.screen import Screen
from textual.worker import Worker, WorkerState

from insight_forge_tui import keys, themes
from insight_forge_tui.backend import Backend, describe_failure
from insight_forge_tui.messages import BannerChanged, Changed, ProblemFound, Progressed, ScreenRequest
from insight_forge_tui.screens.bars import offered
from insight_forge_tui.screens.main import MainScreen
from pipeline.config import Config, config_path
from pipeline.errors import ForgeError
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line

if TYPE_CHECKING:
    from pipeline.extras.projects.listing import Listed  # noqa: F401 (it names the result below)


class ForgeApp(App["Listed | None"]):
    """Ends with the project that the person switched to, if any."""

    TITLE = "Insight Forge"
    CSS_PATH = [str(files("styles") / name) for name in ("review.tcss", "dialogs.tcss")]  # noqa: RUF012
    COMMAND_PALETTE_BINDING = "ctrl+p"
    BINDINGS = [Binding("pageup,pagedown", "skip_paging", show=False, priority=True)]  # noqa: RUF012

    def __init__(
        self, base: KnowledgeBase, selection: Selection, config: Config, *, watch: bool = False, demo: bool = False
    ) -> None:
        self._requests: deque[ScreenRequest] = deque()
        super().__init__()
        self.backend = Backend(base, selection, self.post_message, demo)
        self.review = MainScreen(self.backend, config.keys)
        self.was_watching = watch
        self._causes_shown: set[str] = set()
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        if config.theme and config.theme not in self.available_themes:
            raise ForgeError(f"{config_path()}: `theme` must be one of {', '.join(sorted(self.available_themes))}.")
        if fault := keys.remap_fault(config.keys):
            raise ForgeError(f"{config_path()}: under `keys`, {fault}.")
        self.theme = config.theme or themes.DARK.name

    def get_default_screen(self) -> Screen[None]:
        return self.review

    def post_message(self, message: Message) -> bool:
        """Requests have a queue of their own: in Textual's, they would wait behind the keys that were typed ahead."""
        if not isinstance(message, ScreenRequest):
            return super().post_message(message)
        self._requests.append(message)
        if threading.current_thread() is threading.main_thread():
            self.call_next(self._handle_requests)
        else:
            self.call_later(self._handle_requests)
        return True

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent):
            await self._handle_requests()
        await super().on_event(event)

    async def _handle_requests(self) -> None:
        while self._requests:
            request = self._requests.popleft()
            await invoke(getattr(self.review, request.handler_name), request)

    def on_mount(self) -> None:
        # Textual's stand-in for stderr claims a file number of -1, with which no reading process can start.
        sys.stderr = io.StringIO()
        if self.review.remapped:
            self.set_keymap({name: text.replace(" ", "") for name, text in self.review.remapped.items()})

    def on_ready(self) -> None:
        self.call_after_refresh(self._start)

    def _start(self) -> None:
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        if self.backend.demo:
            self.review.say("A made-up project in a temporary folder: try anything.")
        self.review.read(quietly=self.backend.demo, may_send=not self.was_watching)
        if self.was_watching:
            self.review.action_watch()

    def on_unmount(self) -> None:
        self.was_watching = self.backend.watching
        self.backend.stop_watching()

    def on_worker_state_changed(self, event: Worker.StateChanged) -> None:
        if event.state is WorkerState.ERROR and event.worker.error:
            self.on_problem_found(ProblemFound(describe_failure(event.worker.error), failed=True))
            self.review.update_bars()

    def on_problem_found(self, problem: ProblemFound) -> None:
        severity: Any = "error" if problem.failed else "warning"
        self.notify(one_line(problem.text, 600), severity=severity, timeout=10, markup=False)

    def on_changed(self, change: Changed) -> None:
        self.review.reload(asked=False)
        if change.summary:
            self.review.say(change.summary)

    async def on_banner_changed(self, change: BannerChanged) -> None:
        await self.review.show_banner(change)

    def on_progressed(self, progress: Progressed) -> None:
        self.review.activities[progress.job] = progress.activity
        self.review.update_bars()

    def on_analysis_requested(self) -> None:
        self.review.in_background(self.backend.analyses.work)

    def on_analysed(self) -> None:
        for cause in set(map(describe_failure, list(self.backend.analyses.failures.values()))) - self._causes_shown:
            self._causes_shown.add(cause)
            self.on_problem_found(ProblemFound(cause))
        if self.backend.base.state is not self.backend.lists.state:  # an audit saves its proposals
            self.review.reload(asked=False)
            self.review.publish_soon()
        self.review.pane.analysis_changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "skip_paging":
            return self.screen.is_modal and any(
                not o.scrollable_content_region for o in self.screen.query("OptionList")
            )
        return True

    def action_skip_paging(self) -> None:
        """Takes the page keys from a picker or palette that has no room, where Textual's list would raise."""

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is not self.review:
            return
        for binding in offered(self.review.pane):
            if binding not in keys.LISTS[:8] and binding.action != "palette":
                hint = f"{binding.tooltip} ({self.review.pane.key(binding.action)})"
                label = self.review.pane.label(binding)
                yield SystemCommand(label, hint, partial(self.review.action_press, binding.action))
        yield SystemCommand("Theme", "Choose among all themes", self.action_change_theme)
