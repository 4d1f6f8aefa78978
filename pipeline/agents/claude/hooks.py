"""Where Claude Code keeps hooks, and what a hook needs of its transcripts."""

from __future__ import annotations

from pipeline.agents.hooks import Hooks, blocks_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Hooks(Hooks):
    project_file = ".claude/settings.local.json"
    home_file = "settings.json"
    guides_compaction = True
    work_signs = (b'"user"', b'"tool_use"')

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
