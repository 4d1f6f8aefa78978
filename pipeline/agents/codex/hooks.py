"""Where Codex keeps hooks, and what a hook needs of its rollouts."""

from __future__ import annotations

import re

from pipeline.agents.hooks import Hooks, blocks_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any


class _Hooks(Hooks):
    project_file = ".codex/hooks.json"
    home_file = "hooks.json"
    in_main_checkout = True
    after_install = "Codex skips hooks until you trust them: start `codex` here and accept when it asks."
    work_signs = (b'"user_message"', b'"UserMessage"', b'_call"')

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


PART = _Hooks()
