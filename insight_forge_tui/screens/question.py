"""Shows what an action would send or write, and asks. No key agrees before that is on screen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Size
from textual.screen import ModalScreen

from insight_forge_tui.backend import describe_failure, in_thread
from insight_forge_tui.drawing.lines import safe
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.widgets.bar import Bar, key_chip
from insight_forge_tui.widgets.canvas import PageView

Action = Callable[[], object]


@dataclass(frozen=True)
class Offer:
    write: Callable[[Page], None]
    verb: str = ""
    action: Action | None = None
    """What a yes does; without one, the dialog only informs."""


class _Body(PageView):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self.area = Size(width, viewport.height)
        return min(self.total, max(1, viewport.height - 8))


class Question(ModalScreen[Action]):
    BINDINGS = [  # noqa: RUF012
        Binding("y", "agree", priority=True),
        Binding("n,escape,q", "dismiss", priority=True),
        Binding("tab", "next_option", priority=True),
        Binding("j,down", "scroll(1)"),
        Binding("k,up", "scroll(-1)"),
    ]

    def __init__(self, title: str, prepare: Callable[[str], Offer], options: Sequence[str] = ()) -> None:
        """`prepare` runs in a thread, and is given the chosen option."""
        super().__init__()
        self._title, self._prepare, self._options = title, prepare, list(options)
        self._offer: Offer | None = None
        self._painted: Offer | None = None
        self._body, self._answers = _Body(self._write), Bar()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = Content(safe(self._title))
            yield from (self._body, self._answers)

    def on_mount(self) -> None:
        self._show(None)
        self.run_worker(self._work_out(), exclusive=True)

    def action_next_option(self) -> None:
        if len(self._options) > 1:
            self._options.append(self._options.pop(0))
            self.on_mount()

    def action_scroll(self, lines: int) -> None:
        self._body.scroll_lines(lines)

    def action_agree(self) -> None:
        if self.is_active and self._offer and self._offer is self._painted and self._offer.action:
            self.dismiss(self._offer.action)

    async def _work_out(self) -> None:
        option = next(iter(self._options), "")
        try:
            self._show(await in_thread(lambda: self._prepare(option)))
        except Exception as error:
            cause = describe_failure(error)
            self._show(Offer(lambda page: page.warning(cause)))

    def _show(self, offer: Offer | None) -> None:
        self._offer = offer
        self._body.rewrite(from_top=True)
        self._body.refresh(layout=True)
        chips = [key_chip("y", offer.verb, "agree")] if offer and offer.action else []
        chips.append(key_chip("n", "Cancel" if chips or not offer else "Close", "dismiss"))
        self._answers.show(chips + [key_chip("tab", f"Use {other}", "next_option") for other in self._options[1:2]])

    def _write(self, page: Page) -> None:
        self._painted = self._offer
        if self._offer:
            self._offer.write(page)
        else:
            page.text("Working it out…", "muted")
