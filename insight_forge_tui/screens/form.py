"""Editing one or more texts, in place or in the person's own editor."""

from collections.abc import Awaitable, Callable
from functools import partial

import click
from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Label, TextArea

from insight_forge_tui import keys
from insight_forge_tui.backend import describe_failure
from insight_forge_tui.messages import FormRequested
from insight_forge_tui.widgets.bar import Bar, key_chip
from insight_forge_tui.widgets.typed import typed_in
from pipeline.stages.review.verdicts import Outcome
from pipeline.text.literal import one_line, visible


class Form(ModalScreen[Outcome]):
    BINDINGS = [*keys.FORMS, Binding("tab", "next_field", priority=True)]  # noqa: RUF012

    def __init__(
        self, request: FormRequested, save: Callable[[list[str]], Awaitable[Outcome]], key: Callable[[str], str]
    ) -> None:
        super().__init__()
        self._title, self._save, self._key, self._multiline = request.title, save, key, request.multiline
        area = partial(TextArea, compact=True, highlight_cursor_line=False)
        self._areas = {label: area(visible(text)) for label, text in request.fields.items()}
        self._fault = Label(id="fault")

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog -long" if self._multiline else "dialog") as dialog:
            dialog.border_title = Content(one_line(self._title))
            for label, area in self._areas.items():
                yield Label(Content(label))
                yield area
            yield self._fault
            yield Bar()

    def on_mount(self) -> None:
        for area in self._areas.values():
            area.cursor_blink = False
            area.move_cursor(area.document.end)
        self.set_focus(next(iter(self._areas.values())))
        chips = [key_chip(self._key(b.action), b.description, b.action) for b in keys.FORMS]
        if len(self._areas) > 1:
            chips.append(key_chip("tab", "Next field"))
        if self._multiline:
            chips.append(key_chip("ctrl+j", "New line"))
        self.query_one(Bar).show(chips)

    def key_ctrl_j(self) -> None:
        if self._multiline:
            self._area.insert("\n")

    def action_next_field(self) -> None:
        areas = list(self._areas.values())
        self.set_focus(areas[(areas.index(self._area) + 1) % len(areas)])

    @property
    def _area(self) -> TextArea:
        return self.focused if isinstance(self.focused, TextArea) else next(iter(self._areas.values()))

    async def action_save(self) -> None:
        await typed_in(*self._areas.values())
        try:
            outcome = await self._save([area.text for area in self._areas.values()])
        except Exception as error:
            self._show_error(describe_failure(error))
        else:
            self.dismiss(outcome)

    def action_cancel(self) -> None:
        self.dismiss()

    async def action_editor(self) -> None:
        await typed_in(area := self._area)
        try:
            with self.app.suspend():
                text, fault = _in_editor(area.text)
        except SuspendNotSupported:
            text, fault = None, "This terminal cannot hand over to an editor."
        self._show_error(fault)
        if text is not None:
            area.text = visible(text.removeprefix("\ufeff")).rstrip("\n")
            area.move_cursor(area.document.end)

    def _show_error(self, text: str) -> None:
        self._fault.update(Content(one_line(text, 400)))
        self._fault.display = bool(text)


def _in_editor(text: str) -> tuple[str | None, str]:
    """Never raises, because the terminal is only handed back after a clean exit."""
    try:
        return click.edit(text, extension=".md", require_save=False), ""
    except (click.ClickException, OSError, ValueError) as error:
        return None, f"{error}. Check $VISUAL and $EDITOR, and save as UTF-8."
