"""The keys, from the bindings, with those of the pane in use first."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from insight_forge_tui import keys
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.widgets.canvas import PageView

_MARKS = {
    "Staging": "◇ lesson, ◆ confirmed, ✦ idea, ▲ conflict, ✓ accepted, ✗ rejected, ■ marked, × times said",
    "Tree": "› request, ◆ decision, ◎ experiment, ✗ dead end, ↷ pivot, ± file, ● session, ✓ cure, ★ lesson, "
    "← builds on, → led to",
    "Rules": "━ kept, ╍ broken, ┄ unknown, ● enforced, ▲ finding",
}
_MARK_WIDTH = 14
_LEGENDS = {
    "Staging": "A lead is a quote or a failure that needs your wording.",
    "Entries": "The quadrant says how well a rule's limits are known:\n"
    "● It has quotes for it, and a known case in which it does not hold (“anchored”).\n"
    "◐ It has such a case, but no proof yet (“foggy”).\n"
    "○ No such case is known, or only silence confirmed it (“unexamined”).\n"
    "⚑ A challenge found something against it in a later session.",
}


class Help(ModalScreen[None]):
    BINDINGS = [  # noqa: RUF012
        Binding("escape,q,question_mark", "dismiss"),
        Binding(keys.DEFAULTS["down"], "scroll(1)", id="down"),
        Binding(keys.DEFAULTS["up"], "scroll(-1)", id="up"),
        Binding("pagedown,space", "scroll(15)"),
        Binding("pageup", "scroll(-15)"),
    ]

    def __init__(self, pane: str, remapped: dict[str, str]) -> None:
        super().__init__()
        self._pane, self._remapped = pane, remapped
        self._detail = PageView(self._write).add_class("dialog")
        self._detail.border_title = "Keys"
        self._detail.border_subtitle = "↑↓ scroll · esc closes"

    def compose(self) -> ComposeResult:
        yield self._detail

    def action_scroll(self, lines: int) -> None:
        self._detail.scroll_lines(lines)

    def _write(self, page: Page) -> None:
        for title in sorted(keys.GROUPS, key=lambda title: title != self._pane):
            page.heading(title)
            for binding in keys.GROUPS[title]:
                if keys.gives_way(binding.action, self._remapped):
                    continue
                names = " ".join(keys.key_names(binding.action, self._remapped))
                page.text([(binding.tooltip, "")], lead=[(f"{names:>12}  ", "key")])
            if title in _MARKS:
                page.gap()
                _draw_marks(page, _MARKS[title].split(", "))
            if title in _LEGENDS:
                page.gap()
                first, *marks = _LEGENDS[title].splitlines()
                page.text(first, "muted")
                for line in marks:
                    page.text(line[2:], "muted", lead=[(line[:2], "")])


def _draw_marks(page: Page, marks: list[str]) -> None:
    across = max(1, page.width // _MARK_WIDTH)
    for start in range(0, len(marks), across):
        cells = (mark.ljust(_MARK_WIDTH) for mark in marks[start : start + across])
        page.line([span for cell in cells for span in ((cell[0], ""), (cell[1:], "muted"))])
