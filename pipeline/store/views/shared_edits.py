"""Takes a shared file of `logic/` into the journal: first what git brought, then this person's uncommitted edits."""

from typing import Any

from msgspec import structs

from pipeline.store.change import Change
from pipeline.store.intent import digest
from pipeline.store.records import Entry, number, pin
from pipeline.store.views.document import Block, Unreadable, decoded, edited
from pipeline.store.views.hand_edits import edited_values, new_record, put_edited
from pipeline.store.views.layout import LOCAL, FileLayout
from pipeline.store.views.markdown_syntax import MarkdownSyntax
from pipeline.store.views.shared import Seen, digests, entry_ids, wording, wording_of

_SYNTAX = MarkdownSyntax()
_Read = list[tuple[Block, dict[str, Any]]]


class Merge:
    def __init__(self, view: FileLayout, seen: Seen, change: Change) -> None:
        self._view = view
        self._seen = seen
        self._change = change
        self._ids = entry_ids(view, seen, change.state)
        self._rejected = {wording_of(o.rule) for o in change.state.observations.values() if o.verdict == "rejected"}

    def take(self, committed: bytes, present: bytes) -> Seen:
        now = self._read(present)
        try:
            brought = now if committed == present else self._read(committed)
        except Unreadable:  # it is being corrected
            committed, brought = present, now
        if digest(committed) != self._seen.committed or committed == present:
            self._take_brought(brought)
        if committed != present:
            self._take_own(now)
        self._seen.committed = digest(committed)
        return self._seen

    def make_own(self, content: bytes) -> str:
        """Take in someone else's file that git does not track, and return its text with our ids."""
        read, text = self._read(content), decoded(content)
        self._take_brought(read)
        edits = []
        for block, _ in read:
            start = text.index(block.id, block.start)
            edits.append((start, start + len(block.id), self._ids.get(wording(self._view, block), "X0")))
        return edited(text, edits)

    def _read(self, content: bytes) -> _Read:
        blocks = _SYNTAX.parse(self._view, decoded(content))
        values = [edited_values(self._view, _SYNTAX, block, None) for block in blocks]
        portable = [{name: value for name, value in v.items() if name not in LOCAL} for v in values]
        return list(zip(blocks, portable, strict=True))

    def _take_brought(self, read: _Read) -> None:
        replaced = self._replaced(read)
        for block, values in read:
            key = wording(self._view, block)
            entry = self._entry(key) or self._entry(replaced.get(block.id, {}).get(self._view.rule_label, ""))
            if entry and self._unreviewed(entry) and self._ids.get(key, entry.id) == entry.id:
                self._update(entry, values, "")
                self._ids[key] = entry.id
            elif key not in self._ids and key not in self._rejected:
                self._seen.theirs.add(self._add(block, values))
            elif entry and key not in self._seen.entries and set(values.get("sessions", ())) - set(entry.sessions):
                self._seen.theirs.add(entry.id)  # both learned it, and the teammate shared it
        self._have_seen(read)

    def _take_own(self, read: _Read) -> None:
        label, replaced = self._view.rule_label, self._replaced(read)
        earlier = {values.get(label): values for _, values in self._seen.blocks}
        for (block, values), (_, now) in zip(read, digests([block for block, _ in read]), strict=True):
            was = earlier.get(now[label]) or replaced.pop(block.id, {})
            if entry := self._entry(was.get(label, "")):
                names = {name for shown, name in self._view.fields.items() if now.get(shown) != was.get(shown)}
                self._update(entry, {name: values[name] for name in names & values.keys()}, self._change.author)
                self._ids[now[label]] = entry.id
            elif now[label] not in self._ids and now[label] not in self._rejected:
                self._add(block, values)
        still_shown = {self._ids.get(wording(self._view, block)) for block, _ in read}
        for deleted in replaced.values() if read else ():  # an emptied file is like a deleted one
            if (entry := self._entry(deleted.get(label, ""))) and entry.id not in still_shown:
                put_edited(self._change, structs.replace(entry, hidden=True), {}, "")
        self._have_seen(read)

    def _replaced(self, read: _Read) -> dict[str, dict[str, str]]:
        """The blocks last seen whose wording has gone, by their id in the file."""
        present = {wording(self._view, block) for block, _ in read}
        return {key: values for key, values in self._seen.blocks if values.get(self._view.rule_label) not in present}

    def _have_seen(self, read: _Read) -> None:
        self._seen.blocks = digests([block for block, _ in read])
        keys = (wording(self._view, block) for block, _ in read)
        self._seen.entries.update({key: self._ids[key] for key in keys if key in self._ids})

    def _entry(self, key: str) -> Entry | None:
        return self._change.state.entries.get(self._ids.get(key, ""))

    def _unreviewed(self, entry: Entry) -> bool:
        """It came from the file, and this person has added nothing to it."""
        lesson = self._change.state.observations.get(entry.from_staging)
        if lesson is None or entry.id not in self._seen.theirs:
            return False
        return lesson.verdict == "pending" and not lesson.evidence and wording_of(entry.rule) in self._seen.entries

    def _update(self, entry: Entry, values: dict[str, Any], author: str) -> None:
        if values := {name: value for name, value in values.items() if getattr(entry, name) != value}:
            put_edited(self._change, pin(entry, **values), values, author)

    def _add(self, block: Block, values: dict[str, Any]) -> str:
        prefix = self._view.prefix
        free = block.id.startswith(prefix) and self._change.state.highest.get(prefix, 0) < number(block.id) < 10**7
        entry_id = block.id if free else self._change.new_id(prefix)
        put_edited(self._change, new_record(self._view, entry_id, values), values, "")
        self._ids[wording(self._view, block)] = entry_id
        return entry_id
