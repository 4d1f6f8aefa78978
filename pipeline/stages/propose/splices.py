"""Line edits that change no other byte, and taking them back."""

from pathlib import Path

from pipeline.instructions.loading import decode, encode
from pipeline.instructions.markdown import split_lines
from pipeline.stages.propose.permissions import without_denial
from pipeline.store.change import FileEdit
from pipeline.store.intent import digest
from pipeline.store.journal import Splice
from pipeline.text.words import common_ends

BOM = "\ufeff"


def lines_of(content: bytes | None) -> list[str]:
    return split_lines(decode(content or b"").removeprefix(BOM))


def _content(like: bytes | None, lines: list[str]) -> bytes:
    return encode((BOM if decode(like or b"").startswith(BOM) else "") + "".join(lines))


def splice(path: Path, before: bytes | None, start: int, end: int, new: list[str]) -> tuple[FileEdit, Splice]:
    """Replace lines `start` to `end` with `new`, in the file's own line ends and with its own final newline."""
    lines = lines_of(before)
    near = next((line for line in reversed(lines[: start + 1]) if line.endswith("\n")), "\n")
    newline = "\r\n" if near.endswith("\r\n") else "\n"
    inserted = "".join(line + newline for line in new)
    if lines and end == len(lines) and not lines[-1].endswith("\n") and new:
        inserted = (newline if start == end else "") + inserted.removesuffix(newline)
    return _exact_splice(path, before, start, end, inserted)


def splice_to(path: Path, before: bytes | None, text: str) -> tuple[FileEdit, Splice]:
    """The one splice that gives the file this text."""
    old, new = lines_of(before), split_lines(text)
    head, tail = common_ends(old, new)
    return _exact_splice(path, before, head, len(old) - tail, "".join(new[head : len(new) - tail]))


def _exact_splice(path: Path, before: bytes | None, start: int, end: int, inserted: str) -> tuple[FileEdit, Splice]:
    lines = lines_of(before)
    after = _content(before, [*lines[:start], inserted, *lines[end:]])
    record = Splice(
        path=str(path),
        line=start,
        removed="".join(lines[start:end]),
        inserted=inserted,
        above=_digest_above(lines, start),
        result=digest(after),
        created=before is None,
    )
    return FileEdit(path, before, after), record


def unsplice(record: Splice, content: bytes | None) -> FileEdit | None:
    """Take a splice back, keeping later edits. None if what it inserted has itself been changed."""
    if content is None:
        return None
    path, lines = Path(record.path), lines_of(content)
    if digest(content) == record.result:
        text = "".join(lines)
        at_open_end = record.inserted and not record.inserted.endswith("\n")
        offset = len(text) - len(record.inserted) if at_open_end else len("".join(lines[: record.line]))
        restored = text[:offset] + record.removed + text[offset + len(record.inserted) :]
        return FileEdit(path, content, None if record.created else _content(content, [restored]))
    if path.suffix == ".json":
        settings = without_denial("".join(lines), record.inserted, record.removed)
        return None if settings is None else FileEdit(path, content, _content(content, [settings]))
    span = _find(record, lines)
    if span is None:
        return None
    start, end = span
    return splice(path, content, start, end, [line.rstrip("\r\n") for line in split_lines(record.removed)])[0]


def _find(record: Splice, lines: list[str]) -> tuple[int, int] | None:
    bare = [line.rstrip() for line in lines]
    wanted = [line.rstrip() for line in split_lines(record.inserted)]
    if not wanted:
        anchors = [i for i in range(len(lines) + 1) if _digest_above(lines, i) == record.above]
        at = min(anchors or [min(record.line, len(lines))], key=lambda i: abs(i - record.line))
        return at, at
    filled = [line for line in wanted if line]
    # A heading that we added stays once other rules have joined ours under it.
    for block in [wanted] if record.removed.strip() else [wanted, filled[-1:]]:
        starts = [i for i in range(len(bare)) if bare[i : i + len(block)] == block]
        if starts:
            start = min(starts, key=lambda i: abs(i - record.line))
            following = next((line for line in bare[start + len(block) :] if line), "#")
            if record.removed or len(filled) == 1 or len(block) == 1 or following.startswith("#"):
                return start, start + len(block)
    return None


def _digest_above(lines: list[str], at: int) -> str:
    return digest(encode(lines[at - 1].rstrip())) if at else ""
