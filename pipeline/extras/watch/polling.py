"""Looks at transcripts that their agent holds open, since macOS reports no append to an open file."""

import time
from collections.abc import Iterable
from pathlib import Path

from pipeline.agents.protocol import Agent, file_of
from pipeline.stages.harvest.discover import Found, transcripts_in

_RECENT_EVERY_SECONDS = 0.5
_ALL_EVERY_SECONDS = 5.0
_RECENT_SECONDS = 24 * 3600


class Poll:
    def __init__(self, agent: Agent, folders: list[Path]) -> None:
        self._agent, self._folders = agent, folders
        self._known: dict[str, tuple[int, int]] = {}
        self._recent: set[str] = set()
        self._due = self._all_due = 0.0

    def seconds_left(self) -> float:
        return max(0.0, self._due - time.monotonic())

    def grown(self, reported: set[str]) -> set[str]:
        """The files that changed since the last look. It takes in those `reported`, so that none is named twice."""
        now, files = time.monotonic(), filter(self._is_own, set(map(self._agent.transcript_file, reported)))
        paths = {key for file in files for key in transcripts_in(Path(file), self._agent, Found())}
        if now >= self._all_due:
            paths = paths | {path for folder in self._folders for path in transcripts_in(folder, self._agent, Found())}
            self._all_due = now + _ALL_EVERY_SECONDS
        if now >= self._due:
            paths = paths | self._recent
            self._due = now + _RECENT_EVERY_SECONDS
        return self._changed(paths)

    def _is_own(self, path: str) -> bool:
        return bool(path) and any(map(Path(path).is_relative_to, self._folders))

    def _changed(self, paths: Iterable[str]) -> set[str]:
        changed = set()
        for path in paths:
            try:
                stamp = self._agent.stamp(path)
            except OSError:
                self._recent.discard(path)
                continue
            if self._known.get(path) != stamp:
                self._known[path] = stamp
                changed.add(file_of(path))
            if time.time() - stamp[1] / 1e9 < _RECENT_SECONDS:
                self._recent.add(path)
            else:
                self._recent.discard(path)
        return changed
