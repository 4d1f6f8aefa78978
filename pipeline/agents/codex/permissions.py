"""Command bans in Codex's rules."""

import json
import re

from pipeline.agents.parts import Permissions
from pipeline.stages.harvest.reader import COMMAND_LIMIT
from pipeline.stages.propose.permissions import INNER_SCRIPT
from pipeline.text.shell import simple_commands

RULES = ".codex/rules/insight-forge.rules"
# Codex applies its rules only to a script of literal words: no pipe, redirect, variable, glob or subshell.
_PLAIN_SCRIPT = re.compile(r"""(?:[\w ./:=@%+,;-]|&&|\|\||'[^']*'|"[^"$`\\]*")++""", re.ASCII)


class _Permissions:
    files: tuple[str, ...] = (RULES,)
    condition = "It applies once you trust the project."

    def forms(self, command: str) -> list[str]:
        return [command]

    def forbids(self, target: str, text: str, command: str) -> bool:
        words, lines = command.split(), text.splitlines()
        return any(_rule(" ".join(words[:count])) in lines for count in range(1, min(len(words), 8) + 1))

    def with_rules(self, text: str, forms: list[str], newline: str) -> str:
        if text and not text.endswith("\n"):
            text += newline
        return text + "".join(_rule(form) + newline for form in forms)

    def without_rules(self, text: str, after: str, before: str) -> str | None:
        return None  # Codex never rewrites this file

    def checked(self, call: str) -> list[str]:
        # The ledger lacks the end of a long call, where a pipe may be.
        if len(call) >= COMMAND_LIMIT or not _PLAIN_SCRIPT.fullmatch(call) or INNER_SCRIPT.search(call):
            return []
        commands = simple_commands(call)
        return [] if any("=" in words[0] for words in commands) else [" ".join(words) for words in commands]

    def gaps(self, head: str, flag: str) -> tuple[str, str]:
        spread = f"{head} … -{flag}" if flag else " … ".join(head.split())
        return spread, "a call with a pipe, redirect, variable or glob"


def _rule(command: str) -> str:
    return f'prefix_rule(pattern={json.dumps(command.split())}, decision="forbidden")'


PART: Permissions = _Permissions()
