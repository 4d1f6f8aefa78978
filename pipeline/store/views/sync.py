"""Keeps the readable files level with the journal.

A file's first line says which transaction it shows and carries a checksum of the rest. So, with no cache, we can tell
an untouched file (rewritten whole, which is fast) from an edited one (read, then patched value by value).
"""

import re
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import BrokenFile
from pipeline.store.cache import Cache
from pipeline.store.change import Change
from pipeline.store.files import identity, inside, read_if_present, write_whole
from pipeline.store.journal import State
from pipeline.store.views.blocks import edited_part, with_blocks_updated
from pipeline.store.views.document import Syntax, Unreadable, as_saved, decoded, normalised, patch, with_line_ends
from pipeline.store.views.generated import write_generated
from pipeline.store.views.layout import VIEWS, FileLayout
from pipeline.store.views.markdown_syntax import MarkdownSyntax
from pipeline.store.views.shared import Seen, SharedFiles
from pipeline.store.views.yaml_syntax import YamlSyntax

_STAMP = re.compile(rb"^(?:#|<!--) insight-forge: journal (\w+)/(\d+), (generated|edited) ([0-9a-f]{8}).*\n", re.M)
_SAVING_SECONDS = 0.05


@dataclass(frozen=True)
class ReadableFile:
    """A readable file as found on disk."""

    view: FileLayout
    raw: bytes
    body: bytes
    seq: int | None
    """The transaction that it shows; None if it was not made from this journal."""
    stamped: bool
    customised: bool
    """It holds something of the person's, so it may only be patched."""
    edited: bool
    """It changed since we last wrote it."""
    foreign: bool = False
    """Its ids are another person's."""
    edited_ids: frozenset[str] | None = frozenset()
    """The records that do not stand as we wrote them; None if that is not known."""


class _Clean(NamedTuple):
    """A file that has not been edited since we wrote it."""

    identity: tuple[int, int]
    origin: str
    seq: int
    customised: bool


class Views:
    def __init__(self, forge: Path, shared: SharedFiles) -> None:
        self._cache = Cache(forge)
        self._forge = forge
        self._shared = shared
        self.tracked: frozenset[str] = frozenset()
        """The files that git shares with people who have another journal."""
        self._at_rest: dict[str, tuple[int, int]] = {}
        self.problems: dict[str, str] = {}

    @cached_property
    def _clean(self) -> dict[str, _Clean]:
        return self._cache.load("views", dict[str, _Clean]) or {}

    def is_known_as_generated(self, name: str) -> bool:
        clean = self._clean.get(name)
        return clean is not None and not clean.customised and clean.identity == identity(self._forge / name)

    def edited(self, state: State) -> list[ReadableFile]:
        sheets = [self._read(view, state) for view in self._unshared() if self._clean_seq(view, state) is None]
        return [s for s in sheets if s and s.edited and not (s.foreign and s.view.name in self.tracked)]

    def _unshared(self) -> list[FileLayout]:
        return [view for view in VIEWS if not (view.entry_kind and view.name in self.tracked)]

    def absorb(
        self, sheets: list[ReadableFile], change: Change, state_at: Callable[[int], State]
    ) -> list[ReadableFile]:
        taken = []
        for sheet in sheets:
            view = sheet.view
            try:
                taken.append(replace(self._absorb(sheet, change, state_at), edited=False))
            except Unreadable as error:
                line = error.line + sheet.stamped
                self.problems[view.name] = str(BrokenFile(self._forge / view.name, line, error.cause))
            else:
                self.problems.pop(view.name, None)
        return taken

    def _absorb(self, sheet: ReadableFile, change: Change, state_at: Callable[[int], State]) -> ReadableFile:
        from pipeline.store.views import hand_edits
        from pipeline.store.views.shared_edits import Merge

        view = sheet.view
        if sheet.foreign and view.entry_kind and change.base.seq:  # a new journal can take the ids as they are
            text = Merge(view, self._shared.seen().get(view.name, Seen()), change).make_own(sheet.body)
            return replace(sheet, body=text.encode())
        if sheet.foreign:
            written = State()
        elif sheet.seq is None:  # without the stamp, a missing record may be newer than the file
            written = _only_listed(change.base, sheet)
        elif change.base.last_change(view.kind) <= sheet.seq:
            written = change.base
        else:
            written = state_at(sheet.seq)
        shown, own = view.records(written), sheet.seq is not None
        if own and not view.entry_kind and (part := edited_part(view, sheet.body, shown)):
            edited = {key: record for key, record in shown.items() if key not in part[1]}
            hand_edits.absorb(view, _syntax(view), part[0], edited, change, own=True, foreign=False)
            return replace(sheet, body=sheet.body.removesuffix(b"\n") + b"\n", edited_ids=frozenset(edited))
        text = hand_edits.absorb(
            view, _syntax(view), decoded(sheet.body), shown, change, own=own, foreign=sheet.foreign
        )
        return replace(sheet, body=text.encode(), edited_ids=None)

    def write(self, state: State, absorbed: list[ReadableFile] | None = None, *, force: bool = False) -> None:
        """Update the files that lag behind `state`, or just those whose edits were `absorbed`."""
        if absorbed is not None:
            for taken in absorbed:
                self._write(taken.view, taken, state)
            self._shared.release([taken.view.name for taken in absorbed])
            return
        self._shared.write(self.tracked, state, force=force)
        for view in self._unshared() if state.seq else ():
            due = state.seq + 1 if force else state.last_change(view.kind)
            if (seq := self._clean_seq(view, state)) is not None and due <= seq <= state.seq:
                continue
            sheet = self._read(view, state)
            if sheet is None or not (sheet.edited or due <= (sheet.seq or 0) <= state.seq):
                self._write(view, replace(sheet, edited_ids=None) if sheet and force else sheet, state)
        write_generated(self._forge, state, self.tracked, force=force)
        # The files of logic/ are small, and git may make them somebody else's without touching them.
        known = {
            view.name: self._clean[view.name] for view in VIEWS if view.name in self._clean and not view.entry_kind
        }
        if known and known != self._cache.load("views", dict[str, _Clean]):
            self._cache.save("views", known)

    def _write(self, view: FileLayout, sheet: ReadableFile | None, state: State) -> None:
        syntax, customised, body = _syntax(view), bool(sheet and sheet.customised), None
        if sheet and sheet.seq and sheet.edited_ids is not None and not view.entry_kind:
            body = with_blocks_updated(view, sheet.body, sheet.seq, state, sheet.edited_ids, customised=customised)
        if body is None and sheet and customised:
            body = patch(syntax, view, decoded(sheet.body), view.records(state)).encode()
        elif body is None:
            body = syntax.render(view, view.records(state).values())
        # The files of logic/ share one table. Those that a change does not alter are spared, as is whoever edits them.
        if view.entry_kind and sheet and body == sheet.body and self._clean_seq(view, state) is not None:
            self._clean[view.name] = self._clean[view.name]._replace(seq=state.seq)
            return
        kind = "edited" if customised else "generated"
        stamp = f"insight-forge: journal {state.origin}/{state.seq}, {kind} {zlib.crc32(body):08x}. Keep this line."
        content = [syntax.comment(stamp).encode() + b"\n", body]
        if sheet:
            content = [as_saved(content[0], sheet.raw), with_line_ends(body, sheet.raw)]
        path = inside(self._forge, view.name)
        found = sheet.raw if sheet else read_if_present(path) or b""
        # If an editor has just saved, it is its turn first.
        written = (sheet or not found.strip()) and write_whole(path, *content, replacing=found)
        if written and not view.entry_kind and (seen := identity(path)) and seen[1] == sum(map(len, content)):
            self._clean[view.name] = _Clean(seen, state.origin, state.seq, customised)

    def _clean_seq(self, view: FileLayout, state: State) -> int | None:
        clean = self._clean.get(view.name)
        current = clean and clean[:2] == (identity(self._forge / view.name), state.origin) and clean.seq <= state.seq
        return clean.seq if clean and current else None

    def _read(self, view: FileLayout, state: State) -> ReadableFile | None:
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

    def _read_once(self, view: FileLayout, state: State) -> ReadableFile | None:
        seen = identity(self._forge / view.name)
        raw = read_if_present(inside(self._forge, view.name))
        if not raw or raw.isspace() or seen is None:
            self.problems.pop(view.name, None)
            return None
        body = normalised(raw)
        stamp = _STAMP.search(body)
        if stamp:
            body = body[: stamp.start()] + body[stamp.end() :]
        foreign = stamp is not None and stamp[1].decode() != state.origin
        if view.entry_kind and self._shared.seen().get(view.name, Seen()).file:  # git tracked it until now
            foreign = True
        if stamp is None or foreign or int(stamp[2]) > state.seq:
            return ReadableFile(view, raw, body, None, stamp is not None, customised=True, edited=True, foreign=foreign)
        edited = zlib.crc32(body) != int(stamp[4], 16)
        if edited:
            self._clean.pop(view.name, None)
        else:
            self._clean[view.name] = _Clean(seen, state.origin, int(stamp[2]), stamp[3] == b"edited")
            self.problems.pop(view.name, None)
        return ReadableFile(view, raw, body, int(stamp[2]), True, edited or stamp[3] == b"edited", edited)


def _syntax(view: FileLayout) -> Syntax:
    return MarkdownSyntax() if view.entry_kind else YamlSyntax()


def is_generated(raw: bytes) -> bool:
    """Whether this is a readable file with nothing of a person's in it."""
    stamp = _STAMP.match(raw)
    return stamp is not None and stamp[3] == b"generated" and zlib.crc32(raw[stamp.end() :]) == int(stamp[4], 16)


def _only_listed(state: State, sheet: ReadableFile) -> State:
    listed = {block.id for block in _syntax(sheet.view).parse(sheet.view, decoded(sheet.body))}
    narrowed = state.copy()
    table = narrowed.table(sheet.view.kind)
    for record_id in table.keys() - listed:
        del table[record_id]
    return narrowed
