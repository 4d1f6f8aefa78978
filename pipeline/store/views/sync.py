"""Keeps the readable files level with the journal.

A file's first line says which transaction it shows and carries a checksum of the rest. So, with no cache, we can tell
an untouched file (rewritten whole, which is fast) from an edited one (read, then patched value by value).
"""

import re
import time
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import BrokenFile
from pipeline.store.cache import Cache
from pipeline.store.change import Change
from pipeline.store.files import Pieces, checksum, first_line_and_rest, identity, inside, read_if_present, write_whole
from pipeline.store.journal import State
from pipeline.store.views.blocks import edited_part, with_blocks_updated
from pipeline.store.views.document import Syntax, Unreadable, as_saved, decoded, normalised, patch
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
    raw: tuple[bytes, bytes]
    """Its first line and the rest, which is usually the `body` too. Copying a large file is slow."""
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
        files = [self._read(view, state) for view in self._unshared() if self._clean_seq(view, state) is None]
        return [f for f in files if f and f.edited and not (f.foreign and f.view.name in self.tracked)]

    def _unshared(self) -> list[FileLayout]:
        return [view for view in VIEWS if not (view.entry_kind and view.name in self.tracked)]

    def absorb(self, files: list[ReadableFile], change: Change, state_at: Callable[[int], State]) -> list[ReadableFile]:
        taken = []
        for file in files:
            view = file.view
            try:
                taken.append(replace(self._absorb(file, change, state_at), edited=False))
            except Unreadable as error:
                line = error.line + file.stamped
                self.problems[view.name] = str(BrokenFile(self._forge / view.name, line, error.cause))
            else:
                self.problems.pop(view.name, None)
        return taken

    def _absorb(self, file: ReadableFile, change: Change, state_at: Callable[[int], State]) -> ReadableFile:
        from pipeline.store.views import hand_edits
        from pipeline.store.views.shared_edits import Merge

        view = file.view
        if file.foreign and view.entry_kind and change.base.seq:  # a new journal can take the ids as they are
            text = Merge(view, self._shared.seen().get(view.name, Seen()), change).make_own(file.body)
            return replace(file, body=text.encode())
        if file.foreign:
            written = State()
        elif file.seq is None:  # without the stamp, a missing record may be newer than the file
            written = _only_listed(change.base, file)
        elif change.base.last_change(view.kind) <= file.seq:
            written = change.base
        else:
            written = state_at(file.seq)
        shown, own = view.records(written), file.seq is not None
        if own and not view.entry_kind and (part := edited_part(view, file.body, shown)):
            edited = {key: record for key, record in shown.items() if key not in part[1]}
            hand_edits.absorb(view, _syntax(view), part[0], edited, change, own=True, foreign=False)
            return replace(file, body=file.body.removesuffix(b"\n") + b"\n", edited_ids=frozenset(edited))
        text = hand_edits.absorb(view, _syntax(view), decoded(file.body), shown, change, own=own, foreign=file.foreign)
        return replace(file, body=text.encode(), edited_ids=None)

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
            file = self._read(view, state)
            if file is None or not (file.edited or due <= (file.seq or 0) <= state.seq):
                self._write(view, replace(file, edited_ids=None) if file and force else file, state)
        write_generated(self._forge, state, self.tracked, force=force)
        # The files of logic/ are small, and git may make them somebody else's without touching them.
        known = {
            view.name: self._clean[view.name] for view in VIEWS if view.name in self._clean and not view.entry_kind
        }
        if known and known != self._cache.load("views", dict[str, _Clean]):
            self._cache.save("views", known)

    def _write(self, view: FileLayout, file: ReadableFile | None, state: State) -> None:
        customised, body = bool(file and file.customised), _new_body(view, file, state)
        # The files of logic/ share one table. Those that a change does not alter are spared, as is whoever edits them.
        if view.entry_kind and file and body == [file.body] and self._clean_seq(view, state) is not None:
            self._clean[view.name] = self._clean[view.name]._replace(seq=state.seq)
            return
        kind = "edited" if customised else "generated"
        stamp = f"insight-forge: journal {state.origin}/{state.seq}, {kind} {checksum(body):08x}. Keep this line."
        content = [_syntax(view).comment(stamp).encode() + b"\n", *body]
        path = inside(self._forge, view.name)
        found = file.raw if file else (read_if_present(path) or b"",)
        if file and (found[0].startswith(BOM_UTF8) or any(b"\r" in part for part in found)):
            content = [as_saved(b"".join(content), b"".join(found))]
        # If an editor has just saved, it is its turn first.
        written = (file or not found[0].strip()) and write_whole(path, *content, replacing=found)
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
            seen, file = identity(path), self._read_once(view, state)
            if seen is None or (file and not file.edited):
                return file
            if self._at_rest.get(view.name) != seen:
                time.sleep(_SAVING_SECONDS)
            if identity(path) == seen:
                self._at_rest[view.name] = seen
                return file

    def _read_once(self, view: FileLayout, state: State) -> ReadableFile | None:
        seen = identity(self._forge / view.name)
        raw = first_line_and_rest(inside(self._forge, view.name))
        if seen is None or all(not part or part.isspace() for part in raw):
            self.problems.pop(view.name, None)
            return None
        if (stamp := _STAMP.fullmatch(raw[0])) and not any(b"\r" in part for part in raw):
            body = raw[1]
        elif stamp := _STAMP.search(body := normalised(b"".join(raw))):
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


def _new_body(view: FileLayout, file: ReadableFile | None, state: State) -> Pieces:
    """By the cheapest way that keeps what is the person's."""
    if file and file.seq and file.edited_ids is not None and not view.entry_kind:
        body = with_blocks_updated(view, file.body, file.seq, state, file.edited_ids, customised=file.customised)
        if body:
            return body
    if file and file.customised:
        return [patch(_syntax(view), view, decoded(file.body), view.records(state)).encode()]
    return [_syntax(view).render(view, view.records(state).values())]


def _syntax(view: FileLayout) -> Syntax:
    return MarkdownSyntax() if view.entry_kind else YamlSyntax()


def is_generated(raw: bytes) -> bool:
    """Whether this is a readable file with nothing of a person's in it."""
    stamp = _STAMP.match(raw)
    return stamp is not None and stamp[3] == b"generated" and zlib.crc32(raw[stamp.end() :]) == int(stamp[4], 16)


def _only_listed(state: State, file: ReadableFile) -> State:
    listed = {block.id for block in _syntax(file.view).parse(file.view, decoded(file.body))}
    narrowed = state.copy()
    table = narrowed.table(file.view.kind)
    for record_id in table.keys() - listed:
        del table[record_id]
    return narrowed
