"""Command bans in the agents' own permission rules. All that can be written here is a denial of plain words."""

import json
import re
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.store.files import inside
from pipeline.text.json_text import appended, children, member, removed, value_at

CLAUDE_SHARED = ".claude/settings.json"
CLAUDE_LOCAL = ".claude/settings.local.json"
CODEX_RULES = ".codex/rules/insight-forge.rules"
_PLAIN_COMMAND = re.compile(r"[\w./][\w./+-]*(?: [\w./:=@+-]+){0,7}", re.ASCII)
_BASH_ENTRY = re.compile(r'"Bash\([^"\\]*\)"')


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
    root = value_at(text)
    permissions = member(text, root, "permissions")
    if permissions is None:
        return appended(text, root, {"permissions": {"deny": [entry]}})
    deny = member(text, permissions, "deny")
    return appended(text, deny, [entry]) if deny else appended(text, permissions, {"deny": [entry]})


def without_denial(text: str, after: str, before: str) -> str | None:
    """Take what a splice added out of settings that have been rewritten since. None if it is not there."""
    ours = set(_BASH_ENTRY.findall(after)) - set(_BASH_ENTRY.findall(before))
    try:
        permissions = member(text, value_at(text), "permissions")
    except ValueError:
        return None
    deny = member(text, permissions, "deny") if permissions else None
    if deny is None or not isinstance(deny.value, list):
        return None
    return next((removed(text, deny, item) for item in children(text, deny) if json.dumps(item.value) in ours), None)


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
