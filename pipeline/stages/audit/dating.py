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

_BLAMED_LINE = re.compile(r"^committer-time (\d+)\n(?:[^\t\n].*\n)*\t(.*)", re.MULTILINE)


class RuleDates:
    def __init__(self, state: State) -> None:
        applied = (p for p in state.proposals.values() if p.state == "applied" and p.kind.writes_text)
        self._applied = {(proposal.target, proposal.text): proposal.decided for proposal in applied}
        self._lines: dict[Surveyed, list[str]] = {}

    def since(self, rule: RuleSentence) -> str:
        """The earliest of: when we applied it, when its lines were committed, and when its file last changed."""
        if rule.source not in self._lines:
            self._lines[rule.source] = _line_dates(rule.source)
        written = max(self._lines[rule.source][rule.statement.start : rule.statement.end])
        return min(written, self._applied.get((rule.source.name, rule.whole), written))


def _line_dates(source: Surveyed) -> list[str]:
    path = Path(os.path.realpath(source.file.path))
    changed = _stamp(path.stat().st_mtime)
    blame = git(path.parent, "blame", "--line-porcelain", "-M", "--", path.name) or ""
    committed = {_bare(text): _stamp(int(seconds)) for seconds, text in _BLAMED_LINE.findall(blame)}
    return [min(changed, committed.get(_bare(line), changed)) for line in split_lines(source.file.text)]


def _bare(line: str) -> str:
    return line.strip("\ufeff \t\r\n")


def _stamp(seconds: float) -> str:
    return clock.stamp(datetime.fromtimestamp(min(max(seconds, 0), 2**32), UTC))
