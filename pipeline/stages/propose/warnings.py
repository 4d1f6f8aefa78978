"""What a diff does not show: that git would take a personal file, or that a rule may be lost or go unread."""

import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.instructions.loading import INSTRUCTION_NAMES, PRIVATE_NAMES, agents_concerned, decode, label
from pipeline.instructions.managed import generated_notice
from pipeline.instructions.markdown import outline
from pipeline.instructions.pointers import is_generated, text_link
from pipeline.project import Project
from pipeline.store.change import FileEdit
from pipeline.store.records import Proposal
from pipeline.text.machine import is_machine_specific


def warnings_for(project: Project, proposal: Proposal, rule: str, edits: tuple[FileEdit, ...]) -> Iterator[str]:
    for edit in edits:
        if edit.path.suffix in (".json", ".yaml") or not edit.path.is_relative_to(project.root):
            continue
        name, text = label(project, edit.path), decode(edit.before or b"")
        if is_generated(edit.path):
            notice = generated_notice(outline(text), text.count("\n") + 1)
            yield f"{name} is generated, so this will be overwritten unless its source changes too. It says: {notice}"
        for agent in agents_concerned(edit.path):
            yield from agent.instructions.warnings(project, edit)
        if edit is edits[0] and proposal.kind.writes_text:
            yield from _sharing(project, edit.path, "" if proposal.kind.verbatim else rule)
            yield from _text_links(project, edit.path)


def _sharing(project: Project, path: Path, rule: str) -> Iterator[str]:
    name = label(project, path)
    if path.name in PRIVATE_NAMES:
        from pipeline.git import git, in_repository, is_ignored

        if in_repository(project.root) and not is_ignored(project.root, name):
            tracked = git(project.root, "ls-files", "--", name)
            cure = f"Run `git rm --cached {name}` and add it" if tracked else "Add it"
            yield f"{name} is personal, but git does not ignore it. {cure} to .gitignore before you commit."
    elif is_machine_specific(rule) and project.root != Path.home():
        yield f"This rule is about one machine, and {name} is shared. The target `personal` keeps it to yourself."


def _text_links(project: Project, path: Path) -> Iterator[str]:
    for name in INSTRUCTION_NAMES:
        if (linked := text_link(project.root / name)) and Path(os.path.realpath(linked)) == path:
            yield (
                f"{name} is a link that was checked out as text, so its agent does not load {path.name} here. "
                f"Turn on git's core.symlinks, and check {name} out again."
            )
