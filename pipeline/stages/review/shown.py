"""Remembers each diff that the person was shown, so that a later `accept` writes nothing else."""

import re
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from pipeline.caller import agent_variable
from pipeline.stages.propose.plan import Plan
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import read_if_present, write_if_changed
from pipeline.store.records import Proposal

_LIST_MARKER = re.compile(rb"^(?:[-*+]|\d+[.)])\s+")


class _Shown(msgspec.Struct, frozen=True):
    """A diff without its context. It holds only hashes, so `forget` has nothing to erase here."""

    intent: str
    """The action, its wording and the files that it writes."""
    lines: tuple[str, ...]
    """The lines that it adds and removes."""


def _summarize(planned: Plan) -> _Shown:
    proposal, main = planned.proposal, planned.project.main
    files = [str(e.path.relative_to(main) if e.path.is_relative_to(main) else e.path) for e in planned.edits]
    lines: list[str] = []
    # A ban is one value in a JSON list; the rest of its lines is punctuation and the bans beside it.
    for number, edit in enumerate(() if proposal.kind.enforced else planned.edits):
        before, after = _lines(edit.before), _lines(edit.after)
        lines += [_hash(b"%d+%s" % (number, line)) for line in after - before]
        lines += [_hash(b"%d-%s" % (number, line)) for line in before - after]
    intent = repr((proposal.action, planned.rule, proposal.paths, files))
    return _Shown(_hash(intent.encode()), tuple(sorted(lines)))


def remember_shown(base: KnowledgeBase, planned: Plan) -> None:
    path = _path(base, planned.proposal)
    # What an agent looks at must not replace what the person saw.
    if not (agent_variable() and path.exists()):
        with suppress(OSError):  # looking works in a sandbox, and on a full disk
            write_if_changed(path, msgspec.json.encode(_summarize(planned)))


def was_shown(base: KnowledgeBase, proposal: Proposal) -> bool:
    return _path(base, proposal).exists()


def changed_since_shown(base: KnowledgeBase, planned: Plan) -> bool:
    """False if it was never shown. It may have fewer lines, as when another rule has brought their heading."""
    stored = read_if_present(_path(base, planned.proposal))
    if stored is None:
        return False
    try:
        shown = msgspec.json.decode(stored, type=_Shown)
    except msgspec.DecodeError:
        return True
    now = _summarize(planned)
    return now.intent != shown.intent or not set(now.lines) <= set(shown.lines)


def _lines(content: bytes | None) -> Counter[bytes]:
    """Blank lines, indents and list numbers follow from the context, so they are left out."""
    lines = (content or b"").removeprefix(b"\xef\xbb\xbf").splitlines()
    return Counter(_LIST_MARKER.sub(b"", line.strip()) for line in lines if line.strip())


def _path(base: KnowledgeBase, proposal: Proposal) -> Path:
    return base.private / "shown" / _hash(proposal.id.encode())


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()[:24]
