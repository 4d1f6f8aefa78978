"""Keeps the readable files level with the journal.

A file's first line says which transaction it shows and carries a checksum of the rest. So, with no cache, we can tell
an untouched file (rewritten whole, which is fast) from an edited one (read, then patched value by value).
"""

import codecs
import re
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.errors import BrokenFile
from pipeline.store.change import Change
from pipeline.store.files import identity, inside, read_if_present, write_whole
from pipeline.store.journal import TABLES, State
from pipeline.store.views.document import Syntax, Unreadable, patch
from pipeline.store.views.generated import write_generated
from pipeline.store.views.layout import VIEWS, View
from pipeline.store.views.markdown_syntax import MarkdownSyntax
from pipeline.store.views.yaml_syntax import YamlSyntax

_STAMP = re.compile(rb"^(?:#|<!--) insight-forge: journal (\w+)/(\d+), (generated|edited) ([0-9a-f]{8}).*\n", re.M)
_SAVING_SECONDS = 0.05
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


@dataclass(frozen=True)
class Sheet:
    """A readable file as found on disk."""

    view: View
    raw: bytes
    body: bytes
    seq: int | None
    """The transaction that it shows; None if it was not made from this journal."""
    stamped: bool
    customised: bool
    """It holds something of the person's, so it may only be patched."""
    edited: bool
    """It changed since we last wrote it."""


class Views:
    def __init__(self, forge: Path) -> None:
        self._forge = forge
        self._clean: dict[str, tuple[tuple[int, int], int]] = {}
        self._at_rest: dict[str, tuple[int, int]] = {}
        self._generated_at = -1
        self.problems: dict[str, str] = {}

    def edited(self, state: State) -> list[Sheet]:
        sheets = [self._read(view, state) for view in VIEWS if self._clean_seq(view) is None]
        return [sheet for sheet in sheets if sheet and sheet.edited]

    def absorb(self, sheets: list[Sheet], change: Change, state_at: Callable[[int], State]) -> list[Sheet]:
        from pipeline.store.views import hand_edits

        taken = []
        for sheet in sheets:
            view = sheet.view
            try:
                written = change.base if sheet.seq is None else state_at(sheet.seq)
                if sheet.seq is None:  # without the stamp, a missing record may be newer than the file
                    written = _only_listed(written, sheet)
                text = hand_edits.absorb(view, _syntax(view), _text(sheet), written, change, own=sheet.seq is not None)
            except Unreadable as error:
                line = error.line + sheet.stamped
                self.problems[view.name] = str(BrokenFile(self._forge / view.name, line, error.cause))
            else:
                self.problems.pop(view.name, None)
                taken.append(replace(sheet, body=text.encode(), edited=False))
        return taken

    def write(self, state: State, absorbed: list[Sheet] | None = None, *, force: bool = False) -> None:
        """Update the files that lag behind `state`, or just those whose edits were `absorbed`."""
        if absorbed is not None:
            for taken in absorbed:
                self._write(taken.view, taken, state)
            return
        for view in VIEWS if state.seq else ():
            due = state.seq + 1 if force else state.changed.get(TABLES[view.kind], 0)
            if (seq := self._clean_seq(view)) is not None and due <= seq <= state.seq:
                continue
            sheet = self._read(view, state)
            if sheet is None or not (sheet.edited or due <= (sheet.seq or 0) <= state.seq):
                self._write(view, sheet, state)
        if force or self._generated_at != state.seq:
            write_generated(self._forge, state, force=force)
            self._generated_at = state.seq

    def _write(self, view: View, sheet: Sheet | None, state: State) -> None:
        syntax, records = _syntax(view), view.records(state)
        customised = bool(sheet and sheet.customised)
        if sheet and customised:
            body = patch(syntax, view, _text(sheet), records).encode()
        else:
            body = syntax.render(view, records.values())
        # The files of logic/ share one table. Those that a change does not alter are spared, as is whoever edits them.
        if view.entry_kind and sheet and body == sheet.body and self._clean_seq(view) is not None:
            self._clean[view.name] = (self._clean[view.name][0], state.seq)
            return
        kind = "edited" if customised else "generated"
        stamp = f"insight-forge: journal {state.origin}/{state.seq}, {kind} {zlib.crc32(body):08x}. Keep this line."
        content = syntax.comment(stamp).encode() + b"\n" + body
        if sheet and b"\r\n" in sheet.raw:
            content = content.replace(b"\n", b"\r\n")
        if sheet and sheet.raw.startswith(codecs.BOM_UTF8):
            content = codecs.BOM_UTF8 + content
        path = inside(self._forge, view.name)
        found = sheet.raw if sheet else read_if_present(path) or b""
        if sheet or not found.strip():
            write_whole(path, content, replacing=found)  # if an editor has just saved, it is its turn first

    def _clean_seq(self, view: View) -> int | None:
        seen, seq = self._clean.get(view.name, (None, None))
        return seq if seen == identity(self._forge / view.name) else None

    def _read(self, view: View, state: State) -> Sheet | None:
        """An editor may empty a file and fill it piece by piece. Half-way, its last records would look deleted."""
        path = self._forge / view.name
        while True:
            seen, sheet = identity(path), self._read_once(view, state)
            if seen is None or (sheet and not sheet.edited):
                return sheet
            if self._at_rest.get(view.name) != seen:
                time.sleep(_SAVING_SECONDS)
            if identity(path) == seen:
                self._at_rest[view.name] = seen
                return sheet

    def _read_once(self, view: View, state: State) -> Sheet | None:
        seen = identity(self._forge / view.name)
        raw = read_if_present(inside(self._forge, view.name))
        if not raw or raw.isspace() or seen is None:
            self.problems.pop(view.name, None)
            return None
        body = raw.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        stamp = _STAMP.search(body)
        if stamp:
            body = body[: stamp.start()] + body[stamp.end() :]
        if stamp is None or stamp[1].decode() != state.origin or int(stamp[2]) > state.seq:
            return Sheet(view, raw, body, None, stamp is not None, customised=True, edited=True)
        edited = zlib.crc32(body) != int(stamp[4], 16)
        if not edited:
            self._clean[view.name] = (seen, int(stamp[2]))
            self.problems.pop(view.name, None)
        return Sheet(view, raw, body, int(stamp[2]), True, edited or stamp[3] == b"edited", edited)


def _syntax(view: View) -> Syntax:
    return MarkdownSyntax() if view.entry_kind else YamlSyntax()


def _text(sheet: Sheet) -> str:
    try:
        text = sheet.body.decode()
    except UnicodeDecodeError as error:
        raise Unreadable(sheet.body.count(b"\n", 0, error.start) + 1, "not UTF-8 text; save it as UTF-8") from None
    if marker := _CONFLICT_MARKER.search(text):
        raise Unreadable(text.count("\n", 0, marker.start()) + 1, "git conflict marker")
    return text if text.endswith("\n") else text + "\n"


def _only_listed(state: State, sheet: Sheet) -> State:
    listed = {block.id for block in _syntax(sheet.view).parse(sheet.view, _text(sheet))}
    narrowed = state.copy()
    table = narrowed.table(sheet.view.kind)
    for record_id in table.keys() - listed:
        del table[record_id]
    return narrowed
