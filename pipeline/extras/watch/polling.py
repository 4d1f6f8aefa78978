"""Looks at Codex's rollouts by itself: Codex holds them open, and macOS reports no append to an open file."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from pipeline.stages.harvest.discover import Found, transcripts_in

_RECENT_EVERY_SECONDS = 0.5
_ALL_EVERY_SECONDS = 5.0
_RECENT_SECONDS = 24 * 3600


class RolloutPoll:
    def __init__(self, folders: list[Path]) -> None:
        self._folders = folders
        self._known: dict[str, tuple[int, int]] = {}
        self._recent: set[str] = set()
        self._due = self._all_due = 0.0

    def seconds_left(self) -> float:
        return max(0.0, self._due - time.monotonic())

    def grown(self, reported: set[str]) -> set[str]:
        """The rollouts that changed since the last look. It takes in those `reported`, so that none is named twice."""
        now, paths = time.monotonic(), reported
        if now >= self._all_due:
            paths = paths | {path for folder in self._folders for path in transcripts_in(folder, Found())}
            self._all_due = now + _ALL_EVERY_SECONDS
        if now >= self._due:
            paths = paths | self._recent
            self._due = now + _RECENT_EVERY_SECONDS
        return self._changed(path for path in paths if path.endswith(".jsonl") and "rollout-" in path)

    def _changed(self, paths: Iterable[str]) -> set[str]:
        changed = set()
        for path in paths:
            try:
                status = os.stat(path)
            except OSError:
                self._recent.discard(path)
                continue
            if self._known.get(path) != (status.st_size, status.st_mtime_ns):
                self._known[path] = (status.st_size, status.st_mtime_ns)
                changed.add(path)
            if time.time() - status.st_mtime < _RECENT_SECONDS:
                self._recent.add(path)
            else:
                self._recent.discard(path)
        return changed
