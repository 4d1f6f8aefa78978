"""Shows what an action would send or write, and asks. No key agrees before that is on screen."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Size
from textual.screen import ModalScreen

from insight_forge_tui.backend import describe_failure, in_thread
from insight_forge_tui.drawing.lines import safe
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.messages import ConfirmationRequested, Preview
from insight_forge_tui.widgets.bar import Bar, key_chip
from insight_forge_tui.widgets.canvas import PageView


class _Body(PageView):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self.area = Size(width, viewport.height)
        return min(self.total, max(1, viewport.height * 9 // 10 - 5))  # the dialog's frame and answers take 5


class Confirmation(ModalScreen[None]):
    BINDINGS = [  # noqa: RUF012
        Binding("y", "agree", priority=True),
        Binding("n,escape,q", "dismiss", priority=True),
        Binding("tab", "next_option", priority=True),
        Binding("j,down", "scroll(1)"),
        Binding("k,up", "scroll(-1)"),
        Binding("space,pagedown", "page(1)"),
        Binding("b,pageup", "page(-1)"),
    ]

    def __init__(self, request: ConfirmationRequested) -> None:
        super().__init__()
        self._title, self._prepare, self._options = request.title, request.prepare, list(request.options)
        self._preview: Preview | None = None
        self._painted: Preview | None = None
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

    def action_page(self, pages: int) -> None:
        self._body.scroll_lines(pages * self._body.size.height)

    def action_agree(self) -> None:
        if self.is_active and self._preview and self._preview is self._painted and self._preview.action:
            self.dismiss()
            self._preview.action()

    async def _work_out(self) -> None:
        option = next(iter(self._options), "")
        try:
            self._show(await in_thread(lambda: self._prepare(option)))
        except Exception as error:
            cause = describe_failure(error)
            self._show(Preview(lambda page: page.warning(cause)))

    def _show(self, preview: Preview | None) -> None:
        self._preview = preview
        self._body.rewrite(from_top=True)
        self._body.refresh(layout=True)
        chips = [key_chip("y", preview.verb, "agree")] if preview and preview.action else []
        chips.append(key_chip("n", "Cancel" if chips or not preview else "Close", "dismiss"))
        self._answers.show(chips + [key_chip("tab", f"Use {other}", "next_option") for other in self._options[1:2]])

    def _write(self, page: Page) -> None:
        self._painted = self._preview
        if self._preview:
            self._preview.write(page)
        else:
            page.text("Working it out…", "muted")
