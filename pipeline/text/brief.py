"""Shortens commands, errors and paths to what a reader needs in one line."""

import re

from pipeline.text.lazy import regex
from pipeline.text.literal import one_line

_LONG_PATH = regex(r"(?<![\w.:/~$)}-])~?(?:/[^\s/'\"`:]+){2,}((?:/[^\s/'\"`:]+){2})")
_ERROR_LABELS = regex(r"(?i)^(?:(?:zsh|bash|sh|\(eval\))(?::\d+|: line \d+)?: |(?:error|fatal|warning): )+")
_SEPARATOR = regex(r" (?:&&|\|\|?|↵) |; ")
_HERE_DOCUMENT = regex(r"\$\(cat <<'?\w+'?\n")
_LONGEST_COMMAND = 4000
_SHORT_OPENING = 24


def short_paths(text: str) -> str:
    """Long absolute paths are cut to their last two parts."""
    return _LONG_PATH.sub(r"…\1", text) if "/" in text else text


def brief_error(error: str) -> str:
    """Without labels such as `zsh:1:` and `error:`."""
    return short_paths(_ERROR_LABELS.sub("", one_line(error))).rstrip(":")


def brief_command(command: str, folder: str = "", *about: str) -> str:
    """On one line, with paths that start at `folder`. A long chain starts at the first command that it is `about`."""
    command = _HERE_DOCUMENT.sub("", command[:_LONGEST_COMMAND].replace("\\\n", " "))
    if folder.strip("/"):
        command = re.sub(rf"^cd {re.escape(folder)}/?(?: &&|;|\n)", "", command).replace(f"{folder}/", "")
    lines = [line for line in map(str.strip, command.splitlines()) if line and not line.startswith("# ")]
    line = short_paths(one_line(" ↵ ".join(lines) or command))
    for start, part in _parts(line) if about else ():
        if any({*name.split()} <= {*part.split()} for name in about):
            return line if start <= _SHORT_OPENING else f"… {line[start:]}"
    return line


def brief_step(command: str, folder: str, about: str) -> str:
    """Only that command of a chain which it is `about`."""
    line = brief_command(command, folder)
    for start, part in _parts(line):
        if {*about.split()} <= {*part.split()}:
            return part if start + len(part) == len(line) else f"{part} …"
    return line


def _parts(line: str) -> list[tuple[int, str]]:
    starts = [0, *(found.end() for found in _SEPARATOR.finditer(line))]
    return list(zip(starts, _SEPARATOR.split(line), strict=True))
