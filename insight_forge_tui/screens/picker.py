"""A dialog that lists choices."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList

from insight_forge_tui import keys
from insight_forge_tui.drawing.lines import safe
from insight_forge_tui.messages import ChoiceRequested


class Choices(OptionList):
    BINDINGS = [  # noqa: RUF012
        Binding(keys.DEFAULTS["down"], "cursor_down", id="down", priority=True),
        Binding(keys.DEFAULTS["up"], "cursor_up", id="up", priority=True),
        Binding("home", "first", priority=True),
        Binding("end", "last", priority=True),
    ]


class Picker(ModalScreen[None]):
    BINDINGS = [Binding("escape,q", "dismiss", priority=True), Binding("enter", "choose", priority=True)]  # noqa: RUF012

    def __init__(self, request: ChoiceRequested) -> None:
        super().__init__()
        choices, current = request.choices, request.current
        self._values, self._then = list(choices), request.then
        self._list = Choices(*(Content(safe(text[:300])) for text in choices.values()), classes="dialog")
        self._list.border_title = Content(safe(request.title))
        self._list.border_subtitle = "enter chooses · esc cancels"
        self._list.highlighted = self._values.index(current) if current in choices else 0

    def compose(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self.set_focus(self._list)

    def action_choose(self) -> None:
        if self.is_active:
            self.dismiss()
            self._then(self._values[self._list.highlighted or 0])

    def on_option_list_option_selected(self) -> None:
        self.action_choose()
