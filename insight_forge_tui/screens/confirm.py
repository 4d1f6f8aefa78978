"""A question before something that cannot be undone."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Label

from insight_forge_tui.widgets.bar import Bar, key_chip
from pipeline.text.literal import visible


class Confirm(ModalScreen[bool]):
    BINDINGS = [Binding("y", "dismiss(True)"), Binding("n,escape,q", "dismiss(False)")]  # noqa: RUF012

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(Content(visible(self._question)))
            yield (answers := Bar())
        answers.show([key_chip("y", "Yes", "dismiss(True)"), key_chip("n", "No", "dismiss(False)")])
