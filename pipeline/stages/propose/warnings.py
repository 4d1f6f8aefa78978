"""What a diff does not show: that git would take a personal file, or that a rule may be lost or go unread."""

import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.instructions.loading import CLAUDE_NAMES, claude_reads_agents_md, codex_byte_limit, decode, label
from pipeline.instructions.managed import generated_notice
from pipeline.instructions.markdown import outline
from pipeline.instructions.pointers import text_link
from pipeline.instructions.settings import claude_loading
from pipeline.project import Project
from pipeline.stages.propose.targets import is_generated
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
        if name == "AGENTS.md" and len(edit.after or b"") > max(len(edit.before or b""), codex_byte_limit(project)):
            limit = codex_byte_limit(project)
            yield f"Codex loads only the first {limit:,} bytes of {name}, and this pushes other text past them."
        if name in CLAUDE_NAMES and not text.strip():
            yield from _hidden_below(project, name)
        if edit is edits[0] and proposal.kind.writes_text:
            yield from _sharing(project, edit.path, "" if proposal.kind.verbatim else rule)
            yield from _text_links(project, edit.path)


def _sharing(project: Project, path: Path, rule: str) -> Iterator[str]:
    name = label(project, path)
    if path.name == "CLAUDE.local.md":
        from pipeline.git import git, in_repository, is_ignored

        if in_repository(project.root) and not is_ignored(project.root, name):
            tracked = git(project.root, "ls-files", "--", name)
            cure = f"Run `git rm --cached {name}` and add it" if tracked else "Add it"
            yield f"{name} is personal, but git does not ignore it. {cure} to .gitignore before you commit."
    elif is_machine_specific(rule) and project.root != Path.home():
        yield f"This rule is about one machine, and {name} is shared. The target `personal` keeps it to yourself."


def _text_links(project: Project, path: Path) -> Iterator[str]:
    for name in (*CLAUDE_NAMES, "AGENTS.md"):
        if (linked := text_link(project.root / name)) and Path(os.path.realpath(linked)) == path:
            yield (
                f"{name} is a link that was checked out as text, so its agent does not load {path.name} here. "
                f"Turn on git's core.symlinks, and check {name} out again."
            )


def _hidden_below(project: Project, name: str) -> Iterator[str]:
    from pipeline.git import git

    if claude_reads_agents_md(project) and claude_loading(project.root).mode != "claude-md-and-agents-md":
        nested = (git(project.root, "ls-files", "--", "*/AGENTS.md") or "").splitlines()
        if nested := [path for path in nested if path != ".claude/AGENTS.md"]:
            yield f"Once {name} exists, Claude Code no longer loads the AGENTS.md of subfolders, such as {nested[0]}."
