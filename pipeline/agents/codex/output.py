"""Codex reports commands and their outcomes as text, in a different shape for each tool."""

import re
import shlex
from typing import NamedTuple

import msgspec

from pipeline.stages.harvest.errors import hook_reason
from pipeline.store.events import CallStatus
from pipeline.text.lazy import regex

_STATUS = regex(
    r"^(?:Process exited with code|Exit code:) (?P<exit>-?\d+)|^(?:Process|Script) running with \w+ ID (?P<handle>\w+)",
    re.MULTILINE,
)
_JSON_STATUS = regex(r'"(?:exit_code":\s*(?P<exit>-?\d+)|session_id":\s*(?P<handle>\d+))')
_JS_STRING = r""""(?:[^"\\]++|\\.)*"|'(?:[^'\\]++|\\.)*'|`(?:[^`\\]++|\\.)*`"""
# Each pattern opens with a literal, which lets `re` skip ahead; a leading `\b` would not.
_JS_COMMAND = regex(rf"""c(?<!\wc)(?:md|ommand)["']?\s*:\s*({_JS_STRING})""", re.DOTALL)
_JS_WORKDIR = regex(rf"""workdir(?<!\wworkdir)["']?\s*:\s*({_JS_STRING})""")
_JS_HANDLE = regex(r"""write_stdin\(\{[^}]*?session_id["']?\s*:\s*(\d+)""")


class _Printed(msgspec.Struct):
    output: str = ""


class CommandResult(NamedTuple):
    status: CallStatus
    output: str
    handle: str = ""
    """Set while the command still runs: later calls poll it under this id."""


def outcome(text: str) -> CommandResult:
    if hook_reason(text) is not None:
        return CommandResult("denied", text)
    head, found, body = text[:2000].partition("\nOutput:\n")
    if found:
        body = text[len(head) + len(found) :]
        status = _STATUS.search(head)
        if status is None and body.lstrip().startswith("{"):  # code mode: the script printed the whole result
            status, body = _JSON_STATUS.search(body, 0, 300), _unescaped(body)
        if status is None and head.startswith("Script failed"):
            error = body.rpartition("Script error:")[2]  # what the script printed comes before it
            if hook_reason(error) is not None:
                return CommandResult("denied", error)
            return CommandResult("denied" if "policy forbids" in body[:2000] else "failed", body)
        if status is None:
            return CommandResult("unknown", body)
        return _outcome(status, body)
    if text.startswith('{"output"') and (status := _JSON_STATUS.search(text, max(0, len(text) - 200))):
        return _outcome(status, _unescaped(text))
    if "policy forbids" in head:
        return CommandResult("denied", head)
    if "by user" in head[:300]:
        return CommandResult("declined", "")
    if "failed" in head[:80]:
        detail = text.partition('text: \\"')[2] or text.partition("message: ")[2] or text
        return CommandResult("failed", re.sub(r"\\+n", "\n", detail[:4000]).replace("\\", ""))
    return CommandResult("unknown", text)


def _outcome(status: re.Match[str], body: str) -> CommandResult:
    if status["handle"]:
        return CommandResult("unknown", body, status["handle"])
    return CommandResult("ok" if status["exit"] == "0" else "failed", body)


def _unescaped(result: str) -> str:
    """The `output` of a printed result, which the client may have cut short."""
    try:
        return msgspec.json.decode(result, type=_Printed).output
    except ValueError:
        return result.replace("\\n", "\n")


def script_text(argv: list[str] | str) -> str:
    if isinstance(argv, str):
        return argv
    return argv[-1] if len(argv) >= 3 and argv[-2].lower() in ("-lc", "-c", "-command") else shlex.join(argv)


def commands_in(script: str) -> list[str]:
    """The shell commands that a code-mode script names as literals."""
    return [_js_value(literal) for literal in _JS_COMMAND.findall(script)] if "_command" in script else []


def workdir_in(script: str) -> str:
    return _js_value(found[1]) if (found := _JS_WORKDIR.search(script)) else ""


def handle_polled_by(script: str) -> str:
    return found[1] if (found := _JS_HANDLE.search(script)) else ""


def _js_value(literal: str) -> str:
    try:
        return msgspec.json.decode(literal, type=str)
    except ValueError:
        return literal[1:-1]
