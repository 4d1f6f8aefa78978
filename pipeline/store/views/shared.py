"""Files of `logic/` that other people write too.

Each person numbers entries alone, so an id in such a file says nothing: entries are known by their rule. What git
brought can add entries, and never changes one of this person's. The file is written only after their verdict or edit.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import structs

from pipeline.errors import BrokenFile
from pipeline.store.change import Change
from pipeline.store.files import identity, inside, read_if_present, write_whole
from pipeline.store.intent import digest
from pipeline.store.journal import State
from pipeline.store.records import Entry, number
from pipeline.store.views.document import Block, Unreadable, as_saved, decoded, edited, normalised
from pipeline.store.views.layout import LOCAL, VIEWS, FileLayout
from pipeline.store.views.markdown_syntax import MarkdownSyntax

_SYNTAX = MarkdownSyntax()


class Seen(msgspec.Struct):
    """A shared file as last read. It holds digests, and no text."""

    file: tuple[int, int] | None = None
    committed: str = ""
    blocks: list[tuple[str, dict[str, str]]] = []
    """Each block's id in the file, and its values by label."""
    entries: dict[str, str] = {}
    """Our entry for each wording that the file has ever had."""
    theirs: set[str] = set()
    """Our entries that came from the file."""


@dataclass(frozen=True)
class _Verdict:
    before: State
    after: State
    author: str


class SharedFiles:
    def __init__(self, forge: Path, private: Path) -> None:
        self._forge = forge
        self._store = private / "shared.json"
        self._unwritten: list[_Verdict] = []

    def seen(self) -> dict[str, Seen]:
        with suppress(OSError, ValueError):
            return msgspec.json.decode(self._store.read_bytes(), type=dict[str, Seen])
        return {}

    def remember(self, seen: dict[str, Seen]) -> None:
        write_whole(self._store, msgspec.json.encode(seen))

    def release(self, names: list[str]) -> None:
        """These files have our own ids again."""
        seen = self.seen()
        if released := {name: structs.replace(seen[name], file=None) for name in names if name in seen}:
            self.remember(seen | released)

    def changed(self, tracked: frozenset[str]) -> list[FileLayout]:
        views = [view for view in VIEWS if view.entry_kind and view.name in tracked]
        seen = self.seen() if views else {}
        return [view for view in views if identity(self._forge / view.name) != seen.get(view.name, Seen()).file]

    def take(self, views: list[FileLayout], change: Change, problems: dict[str, str]) -> dict[str, Seen]:
        """Take in what is new in these files. `remember` the result once the change is committed."""
        from pipeline.git import git
        from pipeline.store.views.shared_edits import Merge

        seen = self.seen()
        for view in views:
            path = inside(self._forge, view.name)
            file, raw = identity(path), read_if_present(path) or b""
            staged = git(self._forge, "cat-file", "blob", f":./{view.name}")
            committed = staged.encode(errors="surrogateescape") if staged and raw.strip() else raw
            try:
                merge = Merge(view, seen.get(view.name, Seen()), change)
                seen[view.name] = structs.replace(merge.take(normalised(committed), normalised(raw)), file=file)
                problems.pop(view.name, None)
            except Unreadable as error:
                problems[view.name] = str(BrokenFile(path, error.line, error.cause))
        return seen

    def note_verdict(self, change: Change) -> None:
        self._unwritten.append(_Verdict(change.base, change.state, change.author))

    def write(self, tracked: frozenset[str], state: State, *, force: bool) -> None:
        """Show the verdicts given since the last call. With `force`, also drop whatever text `state` has lost."""
        verdicts, self._unwritten = self._unwritten, []
        views = [view for view in VIEWS if view.entry_kind and view.name in tracked and (verdicts or force)]
        seen = self.seen() if views else {}
        for view in views:
            path, last = inside(self._forge, view.name), seen.get(view.name)
            if last is None or last.file is None or last.file != identity(path):  # unreadable, or an editor's turn
                continue
            raw = path.read_bytes()
            text = old = decoded(normalised(raw))
            for verdict in verdicts:
                text = _with_verdict(view, text, last, verdict)
            if force:
                text = _level_with(view, text, last, state)
            if text != old and write_whole(path, as_saved(text.encode(), raw), replacing=[raw]):
                last.file, last.blocks = identity(path), digests(_SYNTAX.parse(view, text))
                self.remember(seen)


def digests(blocks: list[Block]) -> list[tuple[str, dict[str, str]]]:
    return [(b.id, {label: digest(str(f.value).encode()) for label, f in b.fields.items()}) for b in blocks]


def wording(view: FileLayout, block: Block) -> str:
    rule = block.fields.get(view.rule_label)
    return digest(str(rule.value).encode()) if rule else ""


def wording_of(rule: str) -> str:
    return digest(str(_SYNTAX.plain(rule)).encode())


def entry_ids(view: FileLayout, seen: Seen, state: State) -> dict[str, str]:
    """Our entry for each wording, past or present. It may have been rejected since."""
    return seen.entries | {wording_of(e.rule): e.id for e in state.entries.values() if e.kind == view.entry_kind}


def _with_verdict(view: FileLayout, text: str, seen: Seen, verdict: _Verdict) -> str:
    before, after = view.records(verdict.before), view.records(verdict.after)
    was_accepted, accepted = (_accepted(view, state, verdict.author) for state in (verdict.before, verdict.after))
    touched = {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
    if not touched and accepted == was_accepted:
        return text
    ids, blocks = entry_ids(view, seen, verdict.before), _SYNTAX.parse(view, text)
    edits, shown = [], set()
    for block in blocks:
        shown.add(key := ids.get(wording(view, block), ""))
        withdrawn = (key in before and key not in after) or key in was_accepted - accepted
        if withdrawn and key not in seen.theirs:
            edits.append((block.start, block.end, ""))
        elif key in before and key in after:
            names = {name for name in view.fields.values() if getattr(before[key], name) != getattr(after[key], name)}
            edits += _value_edits(view, block, verdict.after.entries[key], names, seen)
    # What a teammate took out stays out, until this person accepts it anew.
    never_shared = accepted - set(seen.entries.values())
    added, taken = [], {block.id for block in blocks}
    for key in sorted((never_shared | (accepted - was_accepted)) - shown, key=number):
        entry = verdict.after.entries[key]
        seen.entries[wording_of(entry.rule)] = key
        if key in taken:
            entry = structs.replace(entry, id=f"{view.prefix}{max(map(number, taken)) + 1:02d}")
        taken.add(entry.id)
        added.append(entry)
    return _SYNTAX.append(view, edited(text, edits), list(added))


def _level_with(view: FileLayout, text: str, seen: Seen, state: State) -> str:
    ids, edits = entry_ids(view, seen, state), []
    for block in _SYNTAX.parse(view, text):
        key = ids.get(wording(view, block))
        if key is None or key in seen.theirs:
            continue
        if entry := state.entries.get(key):
            edits += _value_edits(view, block, entry, set(view.fields.values()) - {"from_staging"}, seen)
        else:
            edits.append((block.start, block.end, ""))
    return edited(text, edits)


def _value_edits(
    view: FileLayout, block: Block, entry: Entry, names: set[str], seen: Seen
) -> list[tuple[int, int, str]]:
    edits = []
    if entry.id in seen.theirs:  # accepting it must not replace its author's account of it
        names = names.intersection(entry.pinned) - LOCAL
    for label, name in view.fields.items():
        value, shown = getattr(entry, name), block.fields.get(label)
        if name in names and shown is None and value:
            edits.append((block.end, block.end, _SYNTAX.new_field(block, label, value)))
        elif name in names and shown and shown.value != _SYNTAX.plain(value):
            edits.append((shown.start, shown.end, _SYNTAX.value(value)))
    seen.entries[wording_of(entry.rule)] = entry.id
    return edits


def _accepted(view: FileLayout, state: State, author: str) -> set[str]:
    lessons = (o for o in state.observations.values() if (o.verdict, o.verdict_by) == ("accepted", author))
    return {lesson.promoted_to or "" for lesson in lessons} & view.records(state).keys()
