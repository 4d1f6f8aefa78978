"""Command bans in Claude Code's settings."""

import json
import re
from fnmatch import fnmatchcase
from itertools import dropwhile

from pipeline.agents.parts import Permissions
from pipeline.errors import ForgeError
from pipeline.stages.propose.permissions import INNER_SCRIPT
from pipeline.text.json_text import appended, children, member, removed, value_at
from pipeline.text.shell import simple_commands

SHARED = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
_ASSIGNMENT = re.compile(r"\w+=")
_BASH_ENTRY = re.compile(r'"Bash\([^"\\]*\)"')


class _Permissions:
    files: tuple[str, ...] = (SHARED, LOCAL)
    condition = ""

    def forms(self, command: str) -> list[str]:
        """A flag may also follow the operands. `--force*` would be shorter, but would catch `--force-with-lease`."""
        head, _, flag = command.partition(" -")
        return [f"{command}:*", *([f"{head} * -{flag}", f"{head} * -{flag} *"] if flag else [])]

    def forbids(self, target: str, text: str, command: str) -> bool:
        entries = (entry for entry in _denied(target, text) if isinstance(entry, str) and entry.startswith("Bash("))
        return any(_matches(entry[5:-1], command) for entry in entries)

    def with_rules(self, text: str, forms: list[str], newline: str) -> str:
        entries = [f"Bash({form})" for form in forms]
        if not text.strip():
            return text + json.dumps({"permissions": {"deny": entries}}, indent=2).replace("\n", newline) + newline
        root = value_at(text)
        permissions = member(text, root, "permissions")
        if permissions is None:
            return appended(text, root, {"permissions": {"deny": entries}})
        deny = member(text, permissions, "deny")
        return appended(text, deny, entries) if deny else appended(text, permissions, {"deny": entries})

    def without_rules(self, text: str, after: str, before: str) -> str | None:
        ours = set(_BASH_ENTRY.findall(after)) - set(_BASH_ENTRY.findall(before))
        try:
            permissions = member(text, value_at(text), "permissions")
        except ValueError:
            return None
        deny = member(text, permissions, "deny") if permissions else None
        if deny is None or not isinstance(deny.value, list):
            return None
        item = next((item for item in children(text, deny) if json.dumps(item.value) in ours), None)
        if item is None:
            return None
        rest = removed(text, deny, item)
        return self.without_rules(rest, after, before) or rest

    def checked(self, call: str) -> list[str]:
        return [" ".join(dropwhile(_ASSIGNMENT.match, w)) for w in simple_commands(INNER_SCRIPT.sub("sh", call))]

    def gaps(self, head: str, flag: str) -> tuple[str, str]:
        """Its wildcards stand only before the flag."""
        return " … ".join(head.split()) + (f" -{flag}" if flag else ""), "a call through PowerShell"


def _matches(pattern: str, call: str) -> bool:
    """`*` is any text. A lone one at the end, also written `:*`, may be nothing at all."""
    glob = re.sub(r"[\[?]", r"[\g<0>]", re.sub(r":\*$", " *", pattern))
    return fnmatchcase(call, glob) or (glob.count("*") == 1 and call == glob.removesuffix(" *"))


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


PART: Permissions = _Permissions()
