"""An edit as a unified diff."""

import difflib
import re

from pipeline.instructions.loading import label
from pipeline.instructions.markdown import split_lines
from pipeline.project import Project
from pipeline.store.change import FileEdit
from pipeline.text.words import common_ends

_LINE_NUMBER = re.compile(r"(?<=[-+])\d+")


def unified(project: Project, edit: FileEdit, context: int) -> str:
    name = label(project, edit.path) if edit.path.is_relative_to(project.root) else edit.path.as_posix().lstrip("/")
    old, new = (split_lines((content or b"").decode(errors="replace")) for content in (edit.before, edit.after))
    # Only the part that differs is compared, which keeps a large file fast.
    head, tail = (max(0, shared - context) for shared in common_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    lines = [
        _LINE_NUMBER.sub(lambda number: str(int(number[0]) + head), line) if line.startswith("@@") else line
        for line in difflib.unified_diff(
            old, new, "/dev/null" if edit.before is None else f"a/{name}", f"b/{name}", n=context
        )
    ]
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
