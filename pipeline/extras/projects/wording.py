"""A project as a row, for the command and the picker."""

from pathlib import Path

from pipeline import clock
from pipeline.extras.projects.listing import Listed
from pipeline.text.literal import plural, tally

_SHORTEST_PATH = 20


def rows(projects: list[Listed], width: int | None = None) -> list[str]:
    """Aligned columns. To fit `width`, the count of sessions goes first, and then the beginning of each path."""
    cells = [
        (_short(p.path), f"{plural(len(p.sessions), 'session')}  ", clock.ago(p.last_activity), _awaiting(p))
        for p in projects
    ]
    paths, counts, ages, awaiting = (max((len(row[at]) for row in cells), default=0) for at in range(4))
    if width and paths + counts > (room := width - ages - awaiting - 4):
        paths, counts = min(paths, max(_SHORTEST_PATH, room)), 0
    return [
        f"{_cut(path, paths)}  {count.rjust(counts) if counts else ''}{age.ljust(ages)}  {state}"
        for path, count, age, state in cells
    ]


def _cut(path: str, width: int) -> str:
    return path.ljust(width) if len(path) <= width else f"…{path[1 - width :]}"


def _short(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


def _awaiting(project: Listed) -> str:
    if project.problem:
        return "cannot be read"
    if project.forge is None:
        return "not read yet"
    counts = {"lesson": project.waiting, "diff": project.proposals, "conflict": project.conflicts}
    return tally(counts) or "nothing to review"
