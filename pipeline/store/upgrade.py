"""Reads what format 1 stored. Everything here works on plain JSON, so it does not depend on today's records."""

import re
from typing import Any, get_args

import msgspec

from pipeline.store.records import Origin

Json = dict[str, Any]
_KIND_FIELDS = {
    "rewrite": ("old", "line"),
    "remove": ("old", "line"),
    "move": ("old", "line", "source"),
    "write": ("old",),
}
_KEY_FORMS = {
    "audit": r"audit:(?P<subject>\S+)(?: either:(?P<choice>\S+))?",
    "promotion": r"promotion",
    "evolve": r"evolved:(?P<subject>\S+)(?P<sources>.*)",
    "tuning": r"tuned:(?P<subject>.*?)(?P<sources>(?: O\d+)*)",
}


def from_format_1(line: bytes) -> Json:
    """A journal line. Format 2 can hold whole records too; writing the journal again is what shrinks it."""
    return _transaction(msgspec.json.decode(line, type=Json))


def intent_from_format_1(note: bytes) -> bytes:
    """The note of a change that a crash interrupted."""
    intent = msgspec.json.decode(note, type=Json)
    return msgspec.json.encode(intent | {"transaction": _transaction(intent["transaction"])})


def _transaction(old: Json) -> Json:
    new = dict(old)
    for part in ("put", "before"):
        new[part] = [upgrade_record(record) for record in msgspec.convert(old.get(part, []), list[Json])]
    facts = msgspec.convert(old.get("facts", {}), dict[str, str])
    # The facts about the last run are left out, so that the next one goes over everything.
    new["facts"] = {"read": facts["read"]} if "read" in facts else {}
    new["highest"] = _numbers(facts, "highest:")
    new["distilled"] = _numbers(facts, "distilled:")
    return new


def _numbers(facts: dict[str, str], prefix: str) -> dict[str, int]:
    return {
        name.removeprefix(prefix): int(value) if value.isdecimal() and len(value) < 10 else 0
        for name, value in facts.items()
        if name.startswith(prefix)
    }


def upgrade_record(record: Json) -> Json:
    """The record in today's form. One that has it already comes back unchanged."""
    if record.get("record") == "proposal" and "kind" not in record:
        return _proposal(dict(record))
    if record.get("record") == "observation" and record.get("origin", "hand") not in get_args(Origin):
        return record | {"origin": "hand"}
    return record


def _proposal(record: Json) -> Json:
    action, key = record.pop("action", "add"), record.pop("key", "")
    moved = {"old": record.pop("old", ""), "source": record.pop("source", ""), "line": record.pop("line", 0)}
    record["kind"] = {"action": action} | {name: moved[name] for name in _KIND_FIELDS.get(action, ())}
    for prompted_by, form in _KEY_FORMS.items():
        if found := re.fullmatch(form, key, re.DOTALL):
            parts = found.groupdict("")
            return record | parts | {"prompted_by": prompted_by, "sources": parts.get("sources", "").split()}
    return record
