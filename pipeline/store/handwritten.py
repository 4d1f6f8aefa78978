"""Copies, in the private folder, of the files that a person wrote or edited in the knowledge base."""

import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.store.cache import Cache
from pipeline.store.files import FILE_LIMIT, draft_of, identity, inside, read_if_present, write_whole
from pipeline.store.views.generated import is_untouched
from pipeline.store.views.sync import Views, is_generated

DERIVED_FOLDERS = (".cache", "council", "distill", "evidence/pages")
"""Folders of the knowledge base that hold nothing of the person's, and may quote any session."""
_OURS = {*DERIVED_FOLDERS, ".git", ".lock", ".last_run", "trace/journal.jsonl", "evidence/ledger.jsonl"}
_DRAFT_END = draft_of(Path("x")).suffix
_Listing = dict[str, tuple[int, int] | None]


class Handwritten:
    def __init__(self, forge: Path, private: Path, views: Views) -> None:
        self._views = views
        self._forge = forge
        self._copies = private / "handwritten"
        self._cache = Cache(private)

    def changed(self) -> bool:
        """Whether `back_up` has anything to do."""
        return any(self._differences(self._listing()))

    def back_up(self) -> None:
        """The caller holds the lock, and has restored what was lost: a missing file was deleted on purpose."""
        listing = self._listing()
        for copy, content in self._differences(listing):
            if content is None:
                copy.unlink()
            else:
                write_whole(copy, content)
        self._copies.mkdir(exist_ok=True)
        if listing != self._cache.load("handwritten", _Listing):
            self._cache.save("handwritten", listing)

    def set_aside(self, name: str) -> Path | None:
        """Keep the copy of a file that git has overwritten, if it holds a line that the file now lacks."""
        copy = self._copies / name
        lines = set((read_if_present(copy) or b"").splitlines()[1:])
        if lines <= set((read_if_present(self._forge / name) or b"").splitlines()):
            return None
        return copy.rename(self._copies.with_name(f"{copy.name}.{os.urandom(4).hex()}.set-aside"))

    def restore(self) -> None:
        for name in _names(self._copies):
            if not (path := inside(self._forge, name)).exists():
                write_whole(path, (self._copies / name).read_bytes())

    def _listing(self) -> _Listing:
        return {name: identity(f"{self._forge}/{name}") for name in _names(self._forge)}

    def _differences(self, listing: _Listing) -> Iterator[tuple[Path, bytes | None]]:
        """Each copy that is out of date, and what it should hold."""
        known = (self._cache.load("handwritten", _Listing) or {}) if self._copies.exists() else {}
        for name in _names(self._copies):
            if name not in listing:
                yield self._copies / name, None
        for name, seen in listing.items():
            if seen and seen != known.get(name) and seen[1] <= FILE_LIMIT:
                content = None if self._views.is_known_as_generated(name) else read_if_present(self._forge / name)
                if content and (content == b"*\n" or is_generated(content) or is_untouched(content)):
                    content = None
                if content != read_if_present(self._copies / name):
                    yield self._copies / name, content


def _names(folder: Path, prefix: str = "") -> Iterator[str]:
    try:
        entries = list(os.scandir(folder / prefix))
    except OSError:
        return
    for entry in entries:
        name = prefix + entry.name
        is_patch = prefix == "proposals/" and name.endswith(".patch")
        if name in _OURS or is_patch or name.endswith(_DRAFT_END) or not name.isprintable():
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _names(folder, f"{name}/")
        elif entry.is_file(follow_symlinks=False) and os.access(entry.path, os.R_OK):
            yield name
