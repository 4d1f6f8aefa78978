"""What a diff does not show: that git would take a personal file, or that a rule may be doubled, lost or unread."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pipeline.instructions.loading import INSTRUCTION_NAMES, PRIVATE_NAMES, agents_concerned, decode, label
from pipeline.instructions.managed import generated_notice
from pipeline.instructions.markdown import outline
from pipeline.instructions.pointers import is_generated, text_link
from pipeline.project import Project
from pipeline.store.change import FileEdit
from pipeline.store.proposal_kinds import Addition
from pipeline.store.records import Proposal
from pipeline.text.literal import one_line
from pipeline.text.machine import is_machine_specific
from pipeline.text.stance import stance

_LONGEST_QUOTE = 100
_MOST_TERMS = 16
_MOST_OF = 0.6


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
            if isinstance(proposal.kind, Addition):
                alike = (own for own in outline(text).statements if _may_say(own.meaning, rule))
                for own in islice(alike, 1):
                    yield f"{name}:{own.start + 1} may say this already: “{one_line(own.text, _LONGEST_QUOTE)}”"


def _may_say(line: str, rule: str) -> bool:
    """Whether a short line has all of the rule's code, and most of its terms or no others."""
    wanted, written = stance(rule).core, stance(line).core
    shared = len(wanted & written)
    if shared < 2 or len(written) > _MOST_TERMS or not all(code in line for code in rule.split("`")[1::2]):
        return False
    return shared == min(len(wanted), len(written)) or (shared > 2 and shared >= _MOST_OF * len(wanted))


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
