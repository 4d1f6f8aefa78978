"""Since when a written rule has been in force, at the latest."""

import os
import re
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from pipeline import clock
from pipeline.audit.written import Written
from pipeline.instructions.loading import decode
from pipeline.instructions.markdown import split_lines
from pipeline.instructions.survey import Surveyed
from pipeline.project import enclosing_checkout
from pipeline.store.journal import State

_GIT_SECONDS = 10
_BLAMED_LINE = re.compile(r"^committer-time (\d+)\n(?:[^\t\n].*\n)*\t(.*)", re.MULTILINE)


class Dating:
    def __init__(self, state: State) -> None:
        applied = (p for p in state.proposals.values() if p.state == "applied" and p.action != "remove")
        self._applied = {(proposal.target, proposal.text): proposal.decided for proposal in applied}
        self._lines: dict[Surveyed, list[str]] = {}

    def since(self, rule: Written) -> str:
        """The earliest of: when we applied it, when its lines were committed, and when its file last changed."""
        if rule.source not in self._lines:
            self._lines[rule.source] = _line_dates(rule.source)
        written = max(self._lines[rule.source][rule.statement.start : rule.statement.end])
        return min(written, self._applied.get((rule.source.name, rule.whole), written))


def _line_dates(source: Surveyed) -> list[str]:
    path = Path(os.path.realpath(source.file.path))
    changed = _stamp(path.stat().st_mtime)
    committed = {_bare(text): _stamp(int(seconds)) for seconds, text in _BLAMED_LINE.findall(_blame(path))}
    return [min(changed, committed.get(_bare(line), changed)) for line in split_lines(source.file.text)]


def _bare(line: str) -> str:
    return line.strip("\ufeff \t\r\n")


def _stamp(seconds: float) -> str:
    return clock.stamp(datetime.fromtimestamp(min(max(seconds, 0), 2**32), UTC))


def _blame(path: Path) -> str:
    """Blames the commit, not the working file, and with everything off by which a repository could run a program."""
    git = shutil.which("git")
    if git is None or not os.path.isabs(git) or enclosing_checkout(path.parent) is None:
        return ""
    command = [git, "-c", "core.fsmonitor=false", "blame", "--no-textconv", "--line-porcelain", "-M", "HEAD", "--"]
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        done = subprocess.run(
            [*command, path.name], cwd=path.parent, env=environment, capture_output=True, timeout=_GIT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return decode(done.stdout)
