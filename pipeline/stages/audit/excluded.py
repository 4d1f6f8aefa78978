"""The paths that a project keeps out of its audit."""

from fnmatch import fnmatchcase
from pathlib import Path

from pipeline.errors import BrokenFile

IGNORE_FILE = ".insight-forge-ignore"


class Excluded:
    """One glob to a line. A folder covers what is in it, and a glob without a slash matches at any depth."""

    def __init__(self, root: Path) -> None:
        path = root / IGNORE_FILE
        try:
            lines = path.read_text("utf-8-sig").splitlines() if path.is_file() else []
        except UnicodeDecodeError:
            raise BrokenFile(path, 1, "it is not UTF-8") from None
        self._globs: list[str] = []
        for number, line in enumerate(lines, 1):
            glob = line.strip().replace("\\", "/").rstrip("/")
            if glob.startswith("!"):
                raise BrokenFile(path, number, "`!` is not supported; list only what to leave out")
            if glob and not glob.startswith("#"):
                rooted = "/" + glob.removeprefix("./").lstrip("/") if "/" in glob else f"*/{glob}"
                self._globs += [rooted, rooted.replace("/**/", "/")]

    def __contains__(self, path: str) -> bool:
        return any(fnmatchcase(f"/{path}/", f"{glob}/*") for glob in self._globs)
