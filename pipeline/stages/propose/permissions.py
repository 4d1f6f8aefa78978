"""Command bans in the agents' own permission rules. All that can be written here is a denial of plain words."""

import json
import re
from fnmatch import fnmatchcase
from itertools import dropwhile
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.store.files import inside
from pipeline.text.json_text import appended, children, member, removed, value_at
from pipeline.text.shell import simple_commands

CLAUDE_SHARED = ".claude/settings.json"
CLAUDE_LOCAL = ".claude/settings.local.json"
CODEX_RULES = ".codex/rules/insight-forge.rules"
_PLAIN_COMMAND = re.compile(r"[\w./][\w./+-]*(?: [\w./:=@+-]+){0,7}", re.ASCII)
# Codex applies its rules only to a script of literal words: no pipe, redirect, variable, glob or subshell.
_PLAIN_SCRIPT = re.compile(r"""(?:[\w ./:=@%+,;-]|&&|\|\||'[^']*'|"[^"$`\\]*")++""", re.ASCII)
_INNER_SCRIPT = re.compile(r"""\b(?:ba|z)?sh\s+-l?c\s+(?:'[^']*'|"(?:[^"\\]|\\.)*"|\S+)""")
_ASSIGNMENT = re.compile(r"\w+=")
_BASH_ENTRY = re.compile(r'"Bash\([^"\\]*\)"')
_SAME_COMMAND = ({"git push --force", "git push -f"}, {"git add --all", "git add -A"}, {"rm -rf", "rm -fr"})


def settings_path(project: Project, target: str) -> Path:
    if target not in (CLAUDE_SHARED, CLAUDE_LOCAL, CODEX_RULES):
        raise ForgeError(f"A command ban goes into {CLAUDE_SHARED}, {CLAUDE_LOCAL} or {CODEX_RULES}. Reject this one.")
    return inside(project.root, target)


def stops(target: str, text: str, call: str) -> bool:
    """Whether the file's denials surely stop this command line, as the agent gave it to a POSIX shell."""
    if target == CODEX_RULES:
        commands = simple_commands(call) if _PLAIN_SCRIPT.fullmatch(call) and not _INNER_SCRIPT.search(call) else ()
        if any("=" in words[0] for words in commands):
            return False
        return any(_forbids(target, text, " ".join(words)) for words in commands)
    bare = (dropwhile(_ASSIGNMENT.match, words) for words in simple_commands(_INNER_SCRIPT.sub("sh", call)))
    return any(_forbids(target, text, " ".join(words)) for words in bare)


def _forbids(target: str, text: str, command: str) -> bool:
    if target == CODEX_RULES:
        words, lines = command.split(), text.splitlines()
        return any(_codex_rule(" ".join(words[:count])) in lines for count in range(1, min(len(words), 8) + 1))
    entries = (entry for entry in _denied(target, text) if isinstance(entry, str) and entry.startswith("Bash("))
    return any(_matches(entry[5:-1], command) for entry in entries)


def gaps(target: str, command: str) -> str:
    """What a denial of the command lets through, for the person who decides on it."""
    head, _, flag = command.partition(" -")
    if flag and target == CODEX_RULES:
        spread = f"{head} … -{flag}"
    else:  # Claude Code's wildcards stand only before the flag
        spread = " … ".join(head.split()) + f" -{flag}" * bool(flag)
    apart = f"`{spread}`, with other words in between, " if spread != command else ""
    unseen = "a call with a pipe, redirect, variable or glob" if target == CODEX_RULES else "a call through PowerShell"
    return f"It does not stop {apart}{unseen}, or a script that runs the command."


def with_denial(target: str, text: str, command: str) -> str:
    """The file's text with one insertion, which forbids the command in each form that the agent can match."""
    if not _PLAIN_COMMAND.fullmatch(command):
        raise ForgeError("A command ban is a program and up to seven plain words, such as `git push --force`. Edit it.")
    spellings = [command, *(other for same in _SAME_COMMAND if command in same for other in same - {command})]
    forms = spellings if target == CODEX_RULES else [form for own in spellings for form in _claude_forms(own)]
    missing = [form for form in forms if not _forbids(target, text, form.replace(":*", " *"))]
    if not missing:
        raise ForgeError(f"{target} already forbids `{command}`. Reject the proposal.")
    newline = "\r\n" if "\r\n" in text else "\n"
    if target == CODEX_RULES:
        added = "".join(_codex_rule(form) + newline for form in missing)
        return text + newline * bool(text and not text.endswith("\n")) + added
    entries = [f"Bash({form})" for form in missing]
    if not text.strip():
        return text + json.dumps({"permissions": {"deny": entries}}, indent=2).replace("\n", newline) + newline
    root = value_at(text)
    permissions = member(text, root, "permissions")
    if permissions is None:
        return appended(text, root, {"permissions": {"deny": entries}})
    deny = member(text, permissions, "deny")
    return appended(text, deny, entries) if deny else appended(text, permissions, {"deny": entries})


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
    item = next((item for item in children(text, deny) if json.dumps(item.value) in ours), None)
    if item is None:
        return None
    rest = removed(text, deny, item)
    return without_denial(rest, after, before) or rest


def _claude_forms(command: str) -> list[str]:
    """A flag may also come after the operands. `--force*` would be shorter, but would catch `--force-with-lease`."""
    head, _, flag = command.partition(" -")
    return [f"{command}:*", *([f"{head} * -{flag}", f"{head} * -{flag} *"] if flag else [])]


def _matches(pattern: str, call: str) -> bool:
    """`*` is any text. A lone one at the end, also written `:*`, may be nothing at all."""
    glob = re.sub(r"[\[?]", r"[\g<0>]", re.sub(r":\*$", " *", pattern))
    return fnmatchcase(call, glob) or (glob.count("*") == 1 and call == glob.removesuffix(" *"))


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
