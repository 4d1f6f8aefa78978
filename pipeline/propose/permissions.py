"""Command bans in the agents' own permission rules. All that can be written here is a denial of plain words."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.store.files import inside

CLAUDE_SHARED = ".claude/settings.json"
CLAUDE_LOCAL = ".claude/settings.local.json"
CODEX_RULES = ".codex/rules/insight-forge.rules"
_PLAIN_COMMAND = re.compile(r"[\w./][\w./+-]*(?: [\w./:=@+-]+){0,7}", re.ASCII)
_GAP = re.compile(r"[\s,:]*")
_SPACE = re.compile(r"\s*")
_BASH_ENTRY = re.compile(r'"Bash\([^"\\]*\)"')


class _Value(NamedTuple):
    start: int
    value: Any
    end: int


def settings_path(project: Project, target: str) -> Path:
    if target not in (CLAUDE_SHARED, CLAUDE_LOCAL, CODEX_RULES):
        raise ForgeError(f"A command ban goes into {CLAUDE_SHARED}, {CLAUDE_LOCAL} or {CODEX_RULES}. Reject this one.")
    return inside(project.root, target)


def denies(target: str, text: str, command: str) -> bool:
    """Whether the file already forbids the command, or a shorter start of it."""
    words = command.split()
    starts = [" ".join(words[:count]) for count in range(1, len(words) + 1)]
    if target == CODEX_RULES:
        return any(_codex_rule(start) in text.splitlines() for start in starts)
    denied = _denied(target, text)
    return any(f"Bash({start}{rest})" in denied for start in starts for rest in (":*", " *"))


def with_denial(target: str, text: str, command: str) -> str:
    """The file's text with one insertion, which forbids commands that start with these words."""
    if not _PLAIN_COMMAND.fullmatch(command):
        raise ForgeError("A command ban is a program and up to seven plain words, such as `git push --force`. Edit it.")
    if denies(target, text, command):
        raise ForgeError(f"{target} already forbids `{command}`. Reject the proposal.")
    newline = "\r\n" if "\r\n" in text else "\n"
    if target == CODEX_RULES:
        return text + newline * bool(text and not text.endswith("\n")) + _codex_rule(command) + newline
    entry = f"Bash({command}:*)"
    if not text.strip():
        return text + json.dumps({"permissions": {"deny": [entry]}}, indent=2).replace("\n", newline) + newline
    root = _value_at(text, 0)
    permissions = _member(text, root, "permissions")
    if permissions is None:
        return _prepend(text, root, {"permissions": {"deny": [entry]}})
    deny = _member(text, permissions, "deny")
    return _prepend(text, deny, [entry]) if deny else _prepend(text, permissions, {"deny": [entry]})


def without_denial(text: str, inserted: str, removed: str) -> str | None:
    """Take our entry out of settings that have been rewritten since, as Claude Code does. None if it is not there."""
    ours = set(_BASH_ENTRY.findall(inserted)) - set(_BASH_ENTRY.findall(removed))
    try:
        root = _value_at(text, 0)
    except ValueError:
        return None
    permissions = _member(text, root, "permissions")
    deny = _member(text, permissions, "deny") if permissions else None
    items = list(_children(text, deny)) if deny and isinstance(deny.value, list) else []
    for index, item in enumerate(items):
        if text[item.start : item.end] in ours:
            if index + 1 < len(items):
                return text[: item.start] + text[items[index + 1].start :]
            return text[: items[index - 1].end if index else item.start] + text[item.end :]
    return None


def _codex_rule(command: str) -> str:
    return f'prefix_rule(pattern={json.dumps(command.split())}, decision="forbidden")'


def _denied(target: str, text: str) -> list[object]:
    try:
        settings = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ForgeError(f"{target} is not valid JSON ({error}). Correct it and try again.") from None
    permissions = settings.get("permissions", {}) if isinstance(settings, dict) else None
    denied = permissions.get("deny", []) if isinstance(permissions, dict) else None
    if not isinstance(denied, list):
        raise ForgeError(f"In {target}, `permissions.deny` is not a list. Correct it and try again.")
    return denied


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _value_at(text: str, at: int) -> _Value:
    start = _skip(_GAP, text, at)
    return _Value(start, *json.JSONDecoder().raw_decode(text, start))


def _children(text: str, parent: _Value) -> Iterator[_Value]:
    """A list's items, or an object's keys and values in turn."""
    at = parent.start + 1
    while _skip(_GAP, text, at) < parent.end - 1:
        yield (child := _value_at(text, at))
        at = child.end


def _member(text: str, parent: _Value, name: str) -> _Value | None:
    children = list(_children(text, parent)) if isinstance(parent.value, dict) else []
    return {key.value: value for key, value in zip(children[::2], children[1::2], strict=True)}.get(name)


def _prepend(text: str, parent: _Value, addition: object) -> str:
    """Make `addition`'s content the first of `parent`, laid out like what follows. No existing line needs a comma."""
    at = parent.start + 1
    lead = text[at : _skip(_SPACE, text, at)]
    comma = "," if parent.value else ""
    if "\n" not in lead or not parent.value:
        return text[:at] + json.dumps(addition)[1:-1] + comma + " " * bool(comma and not lead) + text[at:]
    unit = re.search(r"\n([ \t]+)", text)
    step = unit[1] if unit else ""
    line_start = "\r\n" * ("\r" in lead) or "\n"
    line_start += lead.rpartition("\n")[2]
    lines = json.dumps(addition, indent=step).split("\n")[1:-1]
    return text[:at] + "".join(line_start + line.removeprefix(step) for line in lines) + comma + text[at:]
