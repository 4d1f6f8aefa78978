"""Estimates the date on which each rule was written, from our proposals, git and the file's time."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

from pipeline import clock
from pipeline.git import git
from pipeline.instructions.markdown import split_lines
from pipeline.instructions.sentences import RuleSentence
from pipeline.instructions.survey import Surveyed
from pipeline.store.journal import State
from pipeline.store.line_dates import first_seen, line_key

_BLAMED_LINE = re.compile(r"^committer-time (\d+)\n(?:[^\t\n].*\n)*\t(.*)", re.MULTILINE)


class RuleDates:
    def __init__(self, state: State, root: Path) -> None:
        self._state, self._root = state, root
        applied = (p for p in state.proposals.values() if p.state == "applied" and p.kind.writes_text)
        self._applied = {(proposal.target, proposal.text): proposal.decided for proposal in applied}
        self._lines: dict[Surveyed, list[str]] = {}

    def since(self, rule: RuleSentence) -> str:
        """The earliest of: when we applied it, when its lines were committed or first seen, when its file changed."""
        if rule.source not in self._lines:
            self._lines[rule.source] = _line_dates(rule.source, self._state, self._root)
        written = max(self._lines[rule.source][rule.statement.start : rule.statement.end])
        return min(written, self._applied.get((rule.source.name, rule.whole), written))


def _line_dates(source: Surveyed, state: State, root: Path) -> list[str]:
    path = Path(os.path.realpath(source.file.path))
    changed, seen = path.stat().st_mtime, first_seen(state, root, path)
    blame = git(path.parent, "blame", "--line-porcelain", "-M", "--", path.name) or ""
    committed = {line_key(text): int(seconds) for seconds, text in _BLAMED_LINE.findall(blame)}
    keys = map(line_key, split_lines(source.file.text))
    return [_stamp(min(changed, seen.get(key, changed), committed.get(key, changed))) for key in keys]


def _stamp(seconds: float) -> str:
    return clock.stamp(datetime.fromtimestamp(min(max(seconds, 0), 2**32), UTC))
