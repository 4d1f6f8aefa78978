"""Command bans, and the switch for attribution, in Claude Code's settings."""

import json
import re
from fnmatch import fnmatchcase
from itertools import dropwhile

from pipeline.agents.parts import Permissions
from pipeline.errors import ForgeError
from pipeline.text.json_text import appended, children, member, removed, value_at
from pipeline.text.shell import simple_commands
from pipeline.text.stance import polarities, stance

SHARED = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
_ASSIGNMENT = re.compile(r"\w+=")
_INNER_SCRIPT = re.compile(r"""\b(?:ba|z)?sh\s+-l?c\s+(?:'[^']*'|"(?:[^"\\]|\\.)*"|\S+)""")
_ATTRIBUTION = re.compile(r"co-?author|generated (?:with|by) \W*claude|\b(?:ai|claude(?: code)?) attribution", re.I)
_KEEPS_IT = re.compile(r"\b(?:remove|omit|drop|strip|delete|forget|skip|leave out|without|human|other)", re.I)
_PLACES = {"attribution.commit": r"commit|co-?author", "attribution.pr": r"\bPRs?\b|pull request"}
_BASH_ENTRY = re.compile(r'"Bash\([^"\\]*\)"')


class _Permissions:
    files: tuple[str, ...] = (SHARED, LOCAL)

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
        for name in _PLACES:
            entry = json.dumps({name.split(".")[1]: ""})[1:-1]
            if entry in after and entry not in before:
                return _without_setting(text, name)
        return self._without_denials(text, after, before)

    def _without_denials(self, text: str, after: str, before: str) -> str | None:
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
        return self._without_denials(rest, after, before) or rest

    def wishes_in(self, rule: str) -> list[str]:
        if not _ATTRIBUTION.search(rule) or _KEEPS_IT.search(rule) or stance(rule).scoped:
            return []
        is_banned = any(_ATTRIBUTION.search(forbidden) for _, forbidden in polarities(rule))
        return [name for name, place in _PLACES.items() if is_banned and re.search(place, rule, re.IGNORECASE)]

    def has_setting(self, text: str, name: str) -> bool:
        """Whatever its value: the person has then chosen."""
        settings = _parsed(SHARED, text)
        chosen = settings.get("attribution", {})
        return "includeCoAuthoredBy" in settings or not isinstance(chosen, dict) or name.split(".")[1] in chosen

    def with_setting(self, target: str, text: str, name: str) -> str:
        if name not in _PLACES:
            raise ForgeError(f"The settings that can be turned off are {' and '.join(_PLACES)}. Edit it.")
        _parsed(target, text)
        if self.has_setting(text, name):
            raise ForgeError(f"{target} already sets the attribution. Reject the diff.")
        value = {name.split(".")[1]: ""}
        if not text.strip():
            return text + json.dumps({"attribution": value}, indent=2) + "\n"
        present = member(text, value_at(text), "attribution")
        return appended(text, present, value) if present else appended(text, value_at(text), {"attribution": value})

    def checked(self, call: str) -> list[str]:
        return [" ".join(dropwhile(_ASSIGNMENT.match, w)) for w in simple_commands(_INNER_SCRIPT.sub("sh", call))]

    def gaps(self, head: str, flag: str) -> tuple[str, str]:
        """Its wildcards stand only before the flag."""
        return " … ".join(head.split()) + (f" -{flag}" if flag else ""), "a call through PowerShell"


def _matches(pattern: str, call: str) -> bool:
    """`*` is any text. A lone one at the end, also written `:*`, may be nothing at all."""
    glob = re.sub(r"[\[?]", r"[\g<0>]", re.sub(r":\*$", " *", pattern))
    return fnmatchcase(call, glob) or (glob.count("*") == 1 and call == glob.removesuffix(" *"))


def _without_setting(text: str, name: str) -> str | None:
    try:
        group = member(text, value_at(text), "attribution")
    except ValueError:
        return None
    item = member(text, group, name.split(".")[1]) if group else None
    if group is None or item is None or item.value != "":
        return None
    return removed(text, group, item) if len(group.value) > 1 else removed(text, value_at(text), group)


def _parsed(target: str, text: str) -> dict[str, object]:
    try:
        settings = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ForgeError(f"{target} is not valid JSON ({error}). Correct it and try again.") from None
    if not isinstance(settings, dict):
        raise ForgeError(f"{target} is not a JSON object. Correct it and try again.")
    return settings


def _denied(target: str, text: str) -> list[object]:
    permissions = _parsed(target, text).get("permissions", {})
    denied = permissions.get("deny", []) if isinstance(permissions, dict) else None
    if not isinstance(denied, list):
        raise ForgeError(f"In {target}, `permissions.deny` is not a list. Correct it and try again.")
    return denied


PART: Permissions = _Permissions()
