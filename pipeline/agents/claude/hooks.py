"""Where Claude Code keeps hooks, and what a hook needs of its transcripts."""

from __future__ import annotations

import os

from pipeline.agents.hooks import Hooks, blocks_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pipeline.stages.harvest.reader import Reader
    from pipeline.store.events import CallStatus

_SHELLS = "Bash|PowerShell"
_EDITORS = "Edit|Write|MultiEdit|NotebookEdit"


class _Hooks(Hooks):
    project_file = ".claude/settings.local.json"
    home_file = "settings.json"
    guides_compaction = True
    work_signs = (b'"user"', b'"tool_use"')
    guard_events = (
        ("PreToolUse", f"{_SHELLS}|{_EDITORS}"),
        ("PostToolUse", _SHELLS),  # a pipe hides many a failure
        ("PostToolUseFailure", _SHELLS),
        ("Stop", ""),
    )
    edit_sign = rb'"name": ?"(?:%s)"' % _EDITORS.encode()

    def attempt(self, payload: dict[str, Any]) -> tuple[str, list[str], bool]:
        tool, given = payload.get("tool_name"), payload.get("tool_input") or {}
        if tool in _EDITORS.split("|"):
            return "", [given.get("file_path") or given["notebook_path"]], False
        return given["command"] if tool in _SHELLS.split("|") else "", [], tool == "PowerShell"

    def outcome(self, payload: dict[str, Any]) -> tuple[CallStatus, str]:
        if error := payload.get("error"):
            return "failed", error.partition("\n")[2] if error.startswith("Exit code") else error
        result = payload.get("tool_response")
        return "ok", f"{result.get('stdout', '')}\n{result.get('stderr', '')}" if isinstance(result, dict) else ""

    def transcripts(self, payload: dict[str, Any]) -> tuple[str, list[str]]:
        own = os.path.expanduser(payload.get("transcript_path") or "")
        found = os.walk(os.path.join(own.removesuffix(".jsonl"), "subagents")) if own else ()
        return own, [
            os.path.join(folder, name) for folder, _, names in found for name in names if name.endswith(".jsonl")
        ]

    def read_end(self, path: str, size: int) -> Reader:
        from pipeline.agents.claude.reading import PART

        return PART.read_end(path, size)

    def read_row(self, row: dict[str, Any]) -> tuple[list[str], bool, bool]:
        nested = row.get("type") == "progress"  # some versions put a subagent's rows inside these
        if nested:
            row = row["data"].get("message") if "data" in row else {}
        blocks = blocks_of(row.get("message") or {})
        if row.get("type") != "assistant":
            return [], False, not nested and row.get("type") == "user" and _is_typed(row, blocks)
        return [block.get("text") or "" for block in blocks], any(b.get("type") == "tool_use" for b in blocks), False


def _is_typed(row: dict[str, Any], blocks: list[dict[str, Any]]) -> bool:
    if row.get("isMeta") or row.get("isSidechain") or row.get("isCompactSummary"):
        return False
    if (row.get("origin") or {}).get("kind", "human") != "human":
        return False
    return any(block.get("text") and not block["text"].startswith(("<", "[Request interrupted")) for block in blocks)


PART = _Hooks()
