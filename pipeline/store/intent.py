"""Makes a change that also edits outside files all-or-nothing.

The intent is noted first, in the private folder, where no repository can plant one. After a crash it is finished if
any of its files was written, and forgotten if none was.
"""

import operator
import os
from hashlib import sha256
from itertools import takewhile
from pathlib import Path

import msgspec

from pipeline.errors import ForgeError
from pipeline.store.change import FileEdit
from pipeline.store.files import draft_of, read_if_present, write_whole
from pipeline.store.journal import Transaction
from pipeline.text.invisible import escaped_in_json


class _Step(msgspec.Struct):
    path: str
    before: str
    after: str
    content: bytes | None
    """Kept only for the second and later files, which recovery may have to write."""
    overwritten: tuple[bytes, bytes] | None = None
    """Before and after, for a file that is written in place, which a crash can leave half done."""


class _Intent(msgspec.Struct):
    seq: int
    transaction: Transaction
    steps: list[_Step]


def digest(content: bytes | None) -> str:
    return "" if content is None else sha256(content).hexdigest()[:16]


def carry_out(note: Path, seq: int, transaction: Transaction, edits: list[FileEdit]) -> None:
    steps = [_Step(str(e.path), digest(e.before), digest(e.after), e.after if i else None) for i, e in enumerate(edits)]
    for step, edit in zip(steps, edits, strict=True):
        if _is_hard_linked(edit.path):
            step.overwritten = edit.before or b"", edit.after or b""
    write_whole(note, escaped_in_json(msgspec.json.encode(_Intent(seq, transaction, steps))), durable=True)
    for edit in edits:
        if read_if_present(edit.path) != edit.before:
            raise _changed(edit)
        if edit.before is not None and not os.access(edit.path, os.W_OK):
            raise ForgeError(f"{edit.path} is read-only. Make it writable, or choose another target.")
    for edit in edits:
        if not _write(edit.path, edit.after, replacing=edit.before or b""):
            raise _changed(edit)


def _changed(edit: FileEdit) -> ForgeError:
    return ForgeError(f"{edit.path} changed just now. Look at the new diff and try again.")


def roll_back(note: Path, edits: list[FileEdit]) -> None:
    for edit in edits:
        if read_if_present(edit.path) == edit.after or _is_half_written(edit.path, edit.before, edit.after):
            _write(edit.path, edit.before)
    note.unlink(missing_ok=True)


def recover(note: Path, seq: int) -> Transaction | None:
    """Finish the files of an interrupted change, and return its transaction if the journal still lacks it."""
    intent = msgspec.json.decode(note.read_bytes(), type=_Intent)
    for step in intent.steps:
        draft_of(Path(step.path)).unlink(missing_ok=True)
        if step.overwritten and _is_half_written(Path(step.path), *step.overwritten):
            _write(Path(step.path), step.overwritten[0])
    first, *rest = intent.steps
    if intent.seq != seq or digest(read_if_present(Path(first.path))) != first.after:
        return None
    for step in rest:
        if digest(read_if_present(Path(step.path))) == step.before:
            _write(Path(step.path), step.content)
    return intent.transaction


def _write(path: Path, content: bytes | None, replacing: bytes | None = None) -> bool:
    """False if, at the last moment, the file does not hold `replacing`."""
    if content is None:
        path.unlink(missing_ok=True)
        return True
    if not _is_hard_linked(path):
        return write_whole(path, content, durable=True, replacing=None if replacing is None else [replacing])
    with path.open("r+b") as file:  # replacing the file would part it from its other names
        if replacing is not None and file.read() != replacing:
            return False
        file.seek(0)
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())
    return True


def _is_hard_linked(path: Path) -> bool:
    return path.exists() and path.stat().st_nlink > 1


def _is_half_written(path: Path, before: bytes | None, after: bytes | None) -> bool:
    """Whether it holds the start of `after`, and then the rest of `before`."""
    found = read_if_present(path)
    if found is None or before is None or after is None or found in (before, after) or not _is_hard_linked(path):
        return False
    written = sum(1 for _ in takewhile(bool, map(operator.eq, found, after)))
    return found == after[:written] + before[written:]
