"""Instruction files that are no place for a rule: they lead to another file, or a tool writes them."""

import os
import re
from pathlib import Path

from pipeline.agents.registry import AGENTS
from pipeline.instructions.loading import SHARED_NAME, InstructionFile, read_instructions
from pipeline.instructions.managed import generated_notice, manual_span
from pipeline.instructions.markdown import Statement
from pipeline.instructions.phrasing import EMPHATIC, IMPERATIVE
from pipeline.text.lazy import regex

_LONGEST_LINK = 300
_LONGEST_POINTER = 2000
_MOST_HOPS = 4
_AGENT = "|".join(AGENTS)
_MENTION = regex(r"[\w./-]+\.md\b")
_FOR_AGENTS = regex(rf"agents?|{_AGENT}|(?:\w+[-_])?(?:instructions|rules|guidelines|conventions)", re.IGNORECASE)
_ABOUT_ITSELF = regex(r"\b(?:this file|that file|here|there|it first|source of truth)\b", re.IGNORECASE)
_ONE_CLIENT = regex(rf"\b(?:{_AGENT})(?: code)?(?:[- ](?:specific|only)| notes|$)", re.IGNORECASE)


def text_link(path: Path) -> Path | None:
    """Where a symbolic link leads that git checked out as a file holding the link's text, as it does on Windows."""
    if not os.path.isfile(path) or path.stat().st_size > _LONGEST_LINK:
        return None
    text = path.read_text("utf-8", "replace").strip()
    if not text.isprintable() or not text.lower().endswith((".md", ".mdc")) or text[0] in "@#[":
        return None
    linked = Path(os.path.normpath(path.parent / text))
    return linked if linked != path and (" " not in text or os.path.isfile(linked)) else None


def behind_links(path: Path) -> Path:
    for _ in range(_MOST_HOPS):
        if (linked := text_link(path)) is None:
            break
        path = linked
    return path


def behind_pointers(root: Path, path: Path) -> Path:
    """The file in the project that holds the rules which `path` stands for."""
    visited = [path]
    while len(visited) <= _MOST_HOPS and (file := read_instructions(visited[-1])):
        following = text_link(file.path) or _pointed_to(root, file)
        if following is None or following in visited or not following.is_relative_to(root):
            break
        visited.append(following)
    return visited[-1]


def _pointed_to(root: Path, file: InstructionFile) -> Path | None:
    if len(file.text) > _LONGEST_POINTER or any(map(_is_own_rule, file.outline.statements)):
        return None
    if any(block.kind in ("fence", "table") for section in file.outline.sections for block in section.blocks):
        return None
    mentioned = [name for statement in file.outline.statements for name in _MENTION.findall(statement.text)]
    paths = [file.imported(name) for name in file.outline.imports + mentioned if name.isprintable()]
    fitting = [
        path
        for path in paths
        if path.is_relative_to(root)
        and path.suffix == ".md"
        and _FOR_AGENTS.fullmatch(path.stem)
        and os.path.isfile(path)
        and not path.samefile(file.path)
    ]
    # The file of a subfolder holds only for that folder.
    fitting = [p for p in fitting if p.parent == root or p.relative_to(root).parts[0].startswith((".", "doc"))]
    return min(fitting, key=lambda path: path.name != SHARED_NAME, default=None)


def _is_own_rule(statement: Statement) -> bool:
    text = statement.text
    if _MENTION.search(text) or _ABOUT_ITSELF.search(text) or any(map(_ONE_CLIENT.search, statement.headings[:1])):
        return False
    return bool(statement.marker or IMPERATIVE.match(text) or EMPHATIC.search(text))


def is_generated(path: Path) -> bool:
    """A tool writes all of it, and keeps no part for people."""
    if (file := read_instructions(path)) is None:
        return False
    count = file.text.count("\n") + 1
    return bool(generated_notice(file.outline, count)) and manual_span(file.outline, count) is None
