"""Where Codex keeps hooks, and what a hook needs of its rollouts."""

from __future__ import annotations

import os
import re

from pipeline.agents.hooks import Hooks, blocks_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pipeline.stages.harvest.reader import Reader
    from pipeline.store.events import CallStatus

_DAYS_SEARCHED = 7


class _Hooks(Hooks):
    project_file = ".codex/hooks.json"
    home_file = "hooks.json"
    in_main_checkout = True
    after_install = "Codex skips hooks until you trust them: start `codex` here and accept when it asks."
    work_signs = (b'"user_message"', b'"UserMessage"', b'_call"')
    guard_events = (("PreToolUse", "Bash|Edit|Write"), ("PostToolUse", "Bash"), ("Stop", ""))
    edit_sign = rb'"FileChange"|\*\*\* Begin Patch'
    shares_call_ids = False

    def attempt(self, payload: dict[str, Any]) -> tuple[str, list[str], bool]:
        tool, text = payload.get("tool_name"), (payload.get("tool_input") or {}).get("command") or ""
        if tool == "apply_patch":
            return "", re.findall(r"(?m)^\*\*\* (?:Update|Add|Delete) File: (.*\S)", text), False
        return text if tool == "Bash" else "", [], False

    def outcome(self, payload: dict[str, Any]) -> tuple[CallStatus, str]:
        output = payload.get("tool_response")
        return "unknown", output if isinstance(output, str) else ""

    def transcripts(self, payload: dict[str, Any]) -> tuple[str, list[str]]:
        """A subagent's rollout lies among all others, and names the session in its first line."""
        from glob import escape, glob

        given, session = os.path.expanduser(payload.get("transcript_path") or ""), payload.get("session_id") or ""
        if not (given and session):
            return given, []
        own_day = os.path.dirname(given)
        days = sorted(glob(os.path.join(escape(own_day.rsplit(os.sep, 3)[0]), "[0-9]" * 4, "*", "*")))[-_DAYS_SEARCHED:]
        rollouts = [path for day in {own_day, *days} for path in glob(os.path.join(escape(day), "rollout-*.jsonl"))]
        own = max((path for path in rollouts if session in path), default=given) if payload.get("agent_id") else given
        started = os.path.basename(own)[: len("rollout-2000-01-01T00-00-00")]
        later = (path for path in rollouts if session not in path and os.path.basename(path) >= started)
        return own, [path for path in later if path != own and _is_spawned_by(session, path)]

    def read_end(self, path: str, size: int) -> Reader:
        from pipeline.agents.codex.reading import PART

        return PART.read_end(path, size)

    def read_row(self, row: dict[str, Any]) -> tuple[list[str], bool, bool]:
        kind, payload = row.get("type"), row.get("payload") or {}
        if kind == "event_msg":
            return [], False, (payload.get("item") or payload).get("type") in ("user_message", "UserMessage")
        if kind != "response_item":
            return [], False, False
        said = [block.get("text") or "" for block in blocks_of(payload)] if payload.get("role") == "assistant" else []
        return said, payload.get("type") in ("function_call", "custom_tool_call", "local_shell_call"), False

    def trusts(self, path: Path, hooks: list[tuple[str, int, int]]) -> bool:
        """It has a trust record for each. Whether the record's hash still matches, only Codex knows."""
        from pathlib import Path

        from pipeline.agents.codex.instructions import user_settings

        table = user_settings().get("hooks")
        records = table.get("state", {}) if isinstance(table, dict) else {}
        known = {(Path(file).resolve(), *rest) for file, *rest in (key.rsplit(":", 3) for key in records)}
        return all((path, re.sub(r"\B([A-Z])", r"_\1", event).lower(), *map(str, at)) in known for event, *at in hooks)


def _is_spawned_by(session: str, rollout: str) -> bool:
    with open(rollout, "rb") as file:
        header = file.read(2000)
    return session.encode() in header and b'"parent_thread_id"' in header


PART = _Hooks()
