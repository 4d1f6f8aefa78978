"""The type of an agent's `hooks` part. Every hook call imports it, so it uses nothing that is slow to import."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any


class Hooks:
    project_file: str
    home_file: str
    in_main_checkout = False
    """Worktrees use the main checkout's file."""
    guides_compaction = False
    """What a hook prints before compaction reaches the model."""
    after_install = ""
    """What the person must still do."""
    work_signs: tuple[bytes, ...]
    """A transcript's line that holds a prompt or a tool call holds one of these."""

    def read_row(self, row: dict[str, Any]) -> tuple[list[str], bool, bool]:
        """What the agent said in a transcript's row, whether it called a tool, and whether the person typed."""
        raise NotImplementedError

    def trusts(self, path: Path, hooks: list[tuple[str, int, int]]) -> bool:
        """Whether it will run these hooks of the file, each given by its event, group and position."""
        return True


def blocks_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content") or []
    return [{"text": content}] if isinstance(content, str) else content
