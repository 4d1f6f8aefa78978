"""Tells cheaply whether a growing file still holds what was read from it. Hooks use this, so it imports nothing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

_SAMPLED = 512


def sample(file: BinaryIO, offset: int) -> bytes:
    """The bytes at the start and just before `offset`. Appending leaves them alone; a rewrite almost never does."""
    length = min(offset, _SAMPLED)
    file.seek(0)
    head = file.read(length)
    file.seek(offset - length)
    return head + file.read(length)
