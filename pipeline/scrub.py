"""Redacts what is stored already: after an upgrade that finds more secrets, and when a value becomes known as one.

It goes over every string of every file, whatever record holds it. Each file is replaced in one step and the stamp is
written last, so a scrub that was interrupted is simply done again.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from pipeline.state_folder import guards_file
from pipeline.store.events import Batch
from pipeline.store.files import draft_of, read_if_present, write_whole
from pipeline.store.handwritten import DERIVED_FOLDERS
from pipeline.store.intent import digest
from pipeline.store.views.layout import VIEWS
from pipeline.text.invisible import escaped_in_json
from pipeline.text.known_secrets import known_secrets
from pipeline.text.redact import MASK, redact_evident, remembering_secrets, without_values
from pipeline.text.scan import Literals
from pipeline.text.secret_patterns import VERSION

if TYPE_CHECKING:
    from pipeline.store.base import KnowledgeBase

Clean = Callable[[str], str]
_OnChange = Callable[[object, object], None] | None
_Record = TypeVar("_Record", bound=msgspec.Struct)
_STAMP = "scrubbed"
_JSON = (".jsonl", ".json", ".set-aside")
_PROSE = (".md", ".txt", ".yaml", ".patch", ".diff", ".html")
_OUR_FOLDERS = tuple(f"{name}/" for name in DERIVED_FOLDERS)
_VIEW_NAMES = {view.name for view in VIEWS}
_DRAFTS = draft_of(Path("*")).name
_SHORTEST_START = 6
_PATH = re.compile(r"(?:/|[A-Z]:\\)[^\s=]+")
_TRANSCRIPT = re.compile(rb'"((?:/|[A-Z]:\\)[^"]{1,400}\.jsonl)')


def last_scrub(base: "KnowledgeBase") -> bytes | None:
    return read_if_present(base.private / _STAMP)


def scrub_is_due(base: "KnowledgeBase") -> bool:
    read_only = base.project.forge.exists() and not os.access(base.project.forge, os.W_OK)
    return last_scrub(base) != _stamp() and not read_only


def scrub(base: "KnowledgeBase", write_views: Callable[[], None]) -> None:
    """The caller holds the lock. `write_views` writes the readable files again from the journal as it then is."""
    upgrade, root = _is_behind(base.private), str(base.project.root)
    files, readable = _stored_files(base.project.forge, base.private)
    if upgrade:
        _learn_from(files)
        _scrub_other_backups(base)
    stamp = _stamp()
    values = _known_values_in(files + readable, root)
    if values or (upgrade and base.journal.path.exists()):
        _rewrite(files, base.private, _cleaner(values, evident_too=upgrade))
        write_views()
        # What is left is in a comment, or in a file that cannot be parsed.
        _rewrite(readable, base.private, _cleaner(values))
        _rewrite_guards(Path(guards_file(str(base.project.main))), values)
    write_whole(base.private / _STAMP, stamp)


def without_known_secrets(batch: Batch, encoded: bytes, paths: str) -> Batch:
    """A batch about to be stored. A value that is part of `paths` stays, since files are found by it."""
    values = {value for value in known_secrets().values_in(encoded) if value not in paths}
    if not values:
        return batch
    has_start, clean = _start_finder(values), _cleaner(values)

    def cleaned(record: _Record) -> _Record:
        if not has_start(own := msgspec.json.encode(record).decode()):
            return record
        plain = _mapped(msgspec.json.decode(own), clean)
        return msgspec.json.decode(msgspec.json.encode(plain), type=type(record))

    # Event by event, since all of a huge transcript at once would take several times its memory.
    heading = cleaned(msgspec.structs.replace(batch, events=[]))
    return msgspec.structs.replace(heading, events=list(map(cleaned, batch.events)))


def _stamp() -> bytes:
    return b"%d %d" % (VERSION, known_secrets().size)


def _is_behind(private: Path) -> bool:
    return not (read_if_present(private / _STAMP) or b"").startswith(b"%d " % VERSION)


def _stored_files(forge: Path | None, private: Path) -> tuple[list[Path], list[Path]]:
    """The files that only we write, and the readable ones. A file that is all the person's own is in neither."""
    copies = private / "handwritten"
    ours = [path for path in _files(private) if not path.is_relative_to(copies)]
    readable = []
    for folder in filter(None, (forge, copies)):
        for path in _files(folder):
            name = path.relative_to(folder).as_posix()
            if name.startswith(_OUR_FOLDERS) or path.suffix in (".jsonl", ".patch") or path.match(_DRAFTS):
                ours.append(path)
            elif name in _VIEW_NAMES or (path.suffix in _PROSE and _is_stamped(path)):
                readable.append(path)
    return ours, readable


def _is_stamped(path: Path) -> bool:
    with path.open("rb") as file:
        return b"insight-forge: " in file.readline(200)


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.is_symlink() or path.name in ("rules.yaml", ".git", "edits"):
            continue
        if path.is_dir():
            yield from _files(path)
        elif path.is_file() and os.access(path, os.R_OK):
            yield path


def _scrub_other_backups(base: "KnowledgeBase") -> None:
    """Instincts are read from them, and their projects may never be opened again."""
    for folder in base.private.parent.iterdir():
        done = folder / f"{_STAMP}-{VERSION}"
        if folder != base.private and folder.is_dir() and _is_behind(folder) and not done.exists():
            with suppress(OSError):  # that project's own scrub will report it
                files, readable = _stored_files(None, folder)
                _learn_from(files)
                values = _known_values_in(files + readable, "")
                _rewrite(files, folder, _cleaner(values, evident_too=True))
                _rewrite(readable, folder, _cleaner(values))
                done.touch()


def _learn_from(files: list[Path]) -> None:
    """Done before anything is rewritten, since that takes away the context that gives a value away."""
    evident = cache(redact_evident)
    with remembering_secrets():
        for path in files:
            if path.suffix in _JSON:
                _cleaned_json(_content(path), evident)


def _known_values_in(files: list[Path], root: str) -> set[str]:
    """A value that is part of the path of the project or of a transcript is left out: files are found by it."""
    values, paths = set(), [root]
    for path in files if known_secrets().size else ():
        content = _content(path)
        values |= known_secrets().values_in(content)
        if path.name == "ledger.jsonl":
            paths += [found.decode(errors="replace") for found in _TRANSCRIPT.findall(content)]
    return {value for value in values if not any(value in path for path in paths)}


def _start_finder(values: set[str]) -> Callable[[str], bool]:
    return Literals([value[:_SHORTEST_START].lower() for value in values]).occur_in


def _cleaner(values: set[str], *, evident_too: bool = False) -> Clean:
    has_start = _start_finder(values)

    @cache
    def clean(text: str) -> str:
        if evident_too and not _PATH.fullmatch(text):
            text = redact_evident(text)
        if not has_start(text):
            return text
        text = without_values(text, values)
        for value in values:
            if value[:_SHORTEST_START] in text:
                text = _without_start(text, value)
        return text

    return clean


def _without_start(text: str, value: str) -> str:
    """A title or an excerpt can end in the middle of a value."""
    for end in range(len(value) - 1, _SHORTEST_START - 1, -1):
        start = value[:end]
        text = text.replace(f"{start}…", f"{MASK}…")
        if text.endswith(start) and not start.isalpha():
            text = text.removesuffix(start) + MASK
    return text


def _rewrite(files: list[Path], private: Path, clean: Clean) -> None:
    def renew_receipt(old: object, new: object) -> None:
        """`undo` takes back only an edit that has a receipt, which is named after the edit's text."""
        if (private / "edits" / digest(msgspec.json.encode(old))).exists():
            write_whole(private / "edits" / digest(msgspec.json.encode(new)), b"")

    for path in files:
        if path.parent.name == ".cache" or path.match(_DRAFTS):
            path.unlink(missing_ok=True)
        elif path.suffix in _JSON + _PROSE:
            content = _content(path)
            is_json = path.suffix in _JSON
            cleaned = _cleaned_json(content, clean, renew_receipt) if is_json else _cleaned_prose(content, clean)
            if cleaned != content:
                written = path.stat()
                write_whole(path, cleaned, durable=True)
                if path.parent == private:  # a backup's age tells when its project was last used
                    os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))


def _rewrite_guards(path: Path, values: set[str]) -> None:
    """The hook quotes these rules to the agent. It keeps their words in lower case too."""
    if path.is_file():
        content = _content(path)
        cleaned = _cleaned_json(content, _cleaner(values | set(map(str.lower, values))))
        if cleaned != content:
            write_whole(path, cleaned, durable=True)


def _content(path: Path) -> bytes:
    """Logs alone have no limit on their size."""
    return path.read_bytes() if path.suffix in (".jsonl", ".set-aside") else read_if_present(path) or b""


def _cleaned_prose(content: bytes, clean: Clean) -> bytes:
    text = content.decode(errors="replace")
    cleaned = clean(text)
    return content if cleaned == text else cleaned.encode()


def _cleaned_json(content: bytes, clean: Clean, on_change: _OnChange = None) -> bytes:
    """One document, or one on each line."""
    lines = [content] if content.startswith((b"{\n", b"[\n", b"{\r", b"[\r")) else content.split(b"\n")
    cleaned = []
    for line in lines:
        try:
            old = msgspec.json.decode(line)
            new = _mapped(old, clean, on_change)
            cleaned.append(line if new == old else escaped_in_json(msgspec.json.encode(new)))
        except (ValueError, RecursionError):  # torn by a crash
            cleaned.append(_cleaned_prose(line, clean))
    if cleaned != lines and lines[0].startswith(b'{"format":'):
        # A new id tells readers that the log is another one. A log and its backup get the same.
        new_id = digest(b"\n".join(cleaned[1:-1])).encode()
        cleaned[0] = re.sub(rb'(?<="id":")\w*', new_id, cleaned[0], count=1)
    return b"\n".join(cleaned)


def _mapped(value: object, clean: Clean, on_change: _OnChange = None) -> object:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list):
        return [_mapped(inner, clean, on_change) for inner in value]
    if isinstance(value, dict):
        new = {name: _mapped(inner, clean, on_change) for name, inner in value.items()}
        if on_change and new != value:
            on_change(value, new)
        return new
    return value
