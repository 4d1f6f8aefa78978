"""The type of an agent's `hooks` part. Every hook call imports it, so it uses nothing that is slow to import."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pipeline.stages.harvest.reader import Reader
    from pipeline.store.events import CallStatus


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
    guard_events: tuple[tuple[str, str], ...]
    """The events that guards need, each with the matcher for the tools that run commands or edit."""
    edit_sign: bytes
    """A pattern that is in each of a transcript's lines that records an edit, before the path."""
    shares_call_ids = True
    """A payload names a call by the id that it has in the transcript."""

    def attempt(self, payload: dict[str, Any]) -> tuple[str, list[str], bool]:
        """The command that a tool call runs, or else the paths that it edits; and whether its shell is PowerShell."""
        raise NotImplementedError

    def outcome(self, payload: dict[str, Any]) -> tuple[CallStatus, str]:
        """The status and output of a command that has run."""
        raise NotImplementedError

    def transcripts(self, payload: dict[str, Any]) -> tuple[str, list[str]]:
        """The session's own transcript, and those of its subagents."""
        raise NotImplementedError

    def read_end(self, path: str, size: int) -> Reader:
        """A reader that has been fed the whole lines among the transcript's last `size` bytes."""
        raise NotImplementedError

    def read_row(self, row: dict[str, Any]) -> tuple[list[str], bool, bool]:
        """What the agent said in a transcript's row, whether it called a tool, and whether the person typed."""
        raise NotImplementedError

    def trusts(self, path: Path, hooks: list[tuple[str, int, int]]) -> bool:
        """Whether it will run these hooks of the file, each given by its event, group and position."""
        return True


def blocks_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content") or []
    return [{"text": content}] if isinstance(content, str) else content
