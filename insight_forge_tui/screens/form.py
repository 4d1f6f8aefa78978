"""Editing one or more texts, in place or in the person's own editor."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

import click
from textual.app import ComposeResult, SuspendNotSupported
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Label, TextArea

from insight_forge_tui import keys
from insight_forge_tui.desk import describe_failure
from insight_forge_tui.widgets.bar import Bar, key_chip
from pipeline.review.verdicts import Outcome
from pipeline.text.literal import one_line, visible


class Form(ModalScreen[Outcome]):
    BINDINGS = [replace(binding, priority=True) for binding in keys.FORMS]  # noqa: RUF012

    def __init__(
        self,
        title: str,
        fields: dict[str, str],
        save: Callable[[list[str]], Awaitable[Outcome]],
        key: Callable[[str], str],
        multiline: bool,
    ) -> None:
        super().__init__()
        self._title, self._save, self._key, self._multiline = title, save, key, multiline
        self._areas = {
            label: TextArea(visible(text), compact=True, highlight_cursor_line=False) for label, text in fields.items()
        }
        self._fault = Label(id="fault")

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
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
        chips = [key_chip(self._key(b.action), b.description, b.action) for b in keys.FORMS]
        if self._multiline:
            chips.append(key_chip("ctrl+j", "New line"))
        self.query_one(Bar).show(chips + [key_chip("tab", "Next field")] * (len(self._areas) > 1))

    def key_ctrl_j(self) -> None:
        if self._multiline and isinstance(self.focused, TextArea):
            self.focused.insert("\n")

    async def action_save(self) -> None:
        try:
            outcome = await self._save([area.text for area in self._areas.values()])
        except Exception as error:
            self._complain(describe_failure(error))
        else:
            self.dismiss(outcome)

    def action_cancel(self) -> None:
        self.dismiss()

    def action_editor(self) -> None:
        area = self.focused if isinstance(self.focused, TextArea) else next(iter(self._areas.values()))
        try:
            with self.app.suspend():
                text, fault = _in_editor(area.text)
        except SuspendNotSupported:
            text, fault = None, "This terminal cannot hand over to an editor."
        self._complain(fault)
        if text is not None:
            area.text = visible(text.removeprefix("\ufeff")).rstrip("\n")
            area.move_cursor(area.document.end)

    def _complain(self, text: str) -> None:
        self._fault.update(Content(one_line(text, 400)))
        self._fault.display = bool(text)


def _in_editor(text: str) -> tuple[str | None, str]:
    """Never raises, because the terminal is only handed back after a clean exit."""
    try:
        return click.edit(text, extension=".md", require_save=False), ""
    except (click.ClickException, OSError, ValueError) as error:
        return None, f"{error}. Check $VISUAL and $EDITOR, and save as UTF-8."
