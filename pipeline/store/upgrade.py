"""Reads what format 1 stored. Everything here works on plain JSON, so it does not depend on today's records."""

from typing import Any

import msgspec

from pipeline.store.format1_records import upgrade_record

Json = dict[str, Any]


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
