"""Finds the custom command behind a prompt, for clients that store the expanded template as if it had been typed."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pipeline.project import enclosing_checkout

_LARGEST = 1 << 20
_FEWEST_CHARACTERS = 20
"""A template with less text of its own could match what a person typed."""
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---[ \t]*\n", re.DOTALL)
_PLACEHOLDER = re.compile(r"(\$(?:ARGUMENTS|@|\d+|\{[@\d][^}\n]*\})|!`[^`\n]+`)")


class Template(NamedTuple):
    name: str
    text: str


def templates_in(folders: Iterable[Path]) -> Iterator[Template]:
    for path in (path for folder in folders if os.path.isdir(folder) for path in sorted(folder.rglob("*.md"))):
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= _LARGEST:
                yield Template(path.stem, _FRONT_MATTER.sub("", path.read_text("utf-8-sig", "replace")))


def project_folders(cwd: str) -> list[Path]:
    """The folder in which a session ran, and those above it in its repository. If it is gone, ours stands in."""
    start = Path(cwd) if os.path.isabs(cwd) and os.path.isdir(cwd) else Path.cwd()
    root = enclosing_checkout(start) or start
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]


def typed_command(message: str, templates: list[Template]) -> str:
    """`/name arguments`, or "" if no template gave this message."""
    message = message.replace("\r\n", "\n").strip()
    for template in sorted(templates, key=lambda template: -len(template.text)):
        if (arguments := _arguments(message, template.text.strip())) is not None:
            return f"/{template.name} {arguments}".strip()
    return next((f"/{template.name}" for template in templates if _is_earlier_form(message, template.text)), "")


def _arguments(message: str, template: str) -> str | None:
    pieces = _PLACEHOLDER.split(template)
    literals, placeholders = [piece.strip() for piece in pieces[::2]], pieces[1::2]
    if sum(map(len, literals)) < _FEWEST_CHARACTERS or not message.startswith(literals[0]):
        return None
    rest, filled = message[len(literals[0]) :], list[str]()
    for placeholder, literal in zip(placeholders, literals[1:], strict=True):
        if literal:
            value, found, rest = rest.partition(literal)
            if not found:
                return None
        else:
            value, rest = (rest, "") if len(filled) == len(placeholders) - 1 else ("", rest)
        filled.append(value.strip() if placeholder[0] == "$" else "")
    # Arguments follow a template that has no place for them. Other text after it was cut from the template since.
    if rest.startswith("\n\n") and not any(placeholder[0] == "$" for placeholder in placeholders):
        filled.append(rest.strip())
    elif rest and not rest.startswith("\n"):
        return None
    return " ".join(dict.fromkeys(filter(None, filled)))


def _is_earlier_form(message: str, template: str) -> bool:
    """The template has been edited since, so the arguments cannot be told from its former text."""
    pieces = (line.strip() for literal in _PLACEHOLDER.split(template)[::2] for line in literal.splitlines())
    lines = [line for line in pieces if len(line) >= _FEWEST_CHARACTERS]
    kept = sum(line in message for line in lines)
    return kept >= 2 and 2 * kept >= len(lines)
