"""Keeps `proposals/` holding a summary and a patch for each pending proposal."""

import os
import re

from pipeline.errors import ForgeError
from pipeline.stages.propose.plan import Plan, plan, rule_text
from pipeline.stages.propose.proposals import lesson_of, pending_proposals
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import identity, write_if_changed
from pipeline.store.proposal_kinds import Move
from pipeline.store.records import Proposal
from pipeline.store.views.generated import changed_reports, remove_report, write_report
from pipeline.text.literal import markdown_literal

_OURS = re.compile(r"\d{4}-\d\d-\d\d-P\d+")
_MOST_QUOTES = 5
"""The first ones, so that more evidence does not have the diff planned again."""


def publish(base: KnowledgeBase, *, force: bool = False) -> None:
    """Update the readable files from the journal. Call it after verdicts, off the keypress path."""
    with base.locked():
        base.write_views(force=force)
        write_proposals(base, force=force)


def write_proposals(base: KnowledgeBase, *, force: bool = False) -> None:
    """The caller holds the lock."""
    current = set()
    with changed_reports(base.project.forge, "proposals", force=force) as is_due:
        for proposal in pending_proposals(base.state):
            name = f"{proposal.created[:10]}-{proposal.id}"
            patch, summary = f"proposals/{name}.patch", f"proposals/{name}.md"
            if not _OURS.fullmatch(name):
                continue
            if is_due([patch, summary], _sources(base, proposal)):
                try:
                    planned = plan(base.project, base.state, proposal)
                except ForgeError:
                    continue
                write_if_changed(base.path(patch), planned.diff().encode())
                write_report(base.project.forge, summary, _summary(base, planned, name), force=force)
            current.add(name)
    for path in base.path("proposals").glob("*-P*.*"):
        if _OURS.fullmatch(path.stem) and path.stem not in current:
            remove_report(path, force=force or path.suffix == ".patch")


def _sources(base: KnowledgeBase, proposal: Proposal) -> object:
    """All that a proposal's files are made from. `matured` changes with any instruction file."""
    state, lesson = base.state, lesson_of(base.state, proposal)
    names = [proposal.target, *([proposal.kind.source] if isinstance(proposal.kind, Move) else [])]
    files = [
        identity(os.path.join(base.project.root, os.path.expanduser(name))) for name in names if name.isprintable()
    ]
    return proposal, rule_text(state, proposal), lesson and lesson.evidence[:_MOST_QUOTES], files, state.facts.matured


def _summary(base: KnowledgeBase, planned: Plan, name: str) -> str:
    proposal = planned.proposal
    lesson = lesson_of(base.state, proposal)
    quotes = lesson.evidence[:_MOST_QUOTES] if lesson else ()
    lines = [
        f"# {proposal.id}: {proposal.action} {proposal.kind.noun} in {markdown_literal(proposal.target)}",
        "",
        f"> {markdown_literal(proposal.kind.wording(planned.rule))}",
        "",
        f"{planned.token_cost:+} tokens, {planned.file_tokens} in the file afterwards. The patch is `{name}.patch`.",
        *(["", markdown_literal(proposal.reason)] if proposal.reason else []),
        *(["", "## Evidence", ""] if quotes else []),
        *(f"- {markdown_literal(f'{q.timestamp[:10]}: “{q.quote}” ({q.file}:{q.line})')}" for q in quotes),
    ]
    return "\n".join(lines) + "\n"
