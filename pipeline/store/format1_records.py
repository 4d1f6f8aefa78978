"""Converts the records of a format 1 journal, as plain JSON."""

import re
from typing import Any, get_args

from pipeline.store.records import Origin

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


def upgrade_record(record: dict[str, Any]) -> dict[str, Any]:
    """The record in today's form. One that has it already comes back unchanged."""
    if record.get("record") == "proposal" and "kind" not in record:
        return _proposal(dict(record))
    if record.get("record") == "observation" and record.get("origin", "hand") not in get_args(Origin):
        return record | {"origin": "hand"}
    return record


def _proposal(record: dict[str, Any]) -> dict[str, Any]:
    action, key = record.pop("action", "add"), record.pop("key", "")
    moved = {"old": record.pop("old", ""), "source": record.pop("source", ""), "line": record.pop("line", 0)}
    record["kind"] = {"action": action} | {name: moved[name] for name in _KIND_FIELDS.get(action, ())}
    for prompted_by, form in _KEY_FORMS.items():
        if found := re.fullmatch(form, key, re.DOTALL):
            parts = found.groupdict("")
            return record | parts | {"prompted_by": prompted_by, "sources": parts.get("sources", "").split()}
    return record
