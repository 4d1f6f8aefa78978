"""Keeps `proposals/` holding a summary and a patch for each pending proposal."""

import re

from pipeline.errors import ForgeError
from pipeline.stages.propose.plan import Plan, plan
from pipeline.stages.propose.proposals import lesson_of, pending_proposals
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import write_if_changed
from pipeline.store.views.generated import remove_report, write_report
from pipeline.text.literal import markdown_literal

_OURS = re.compile(r"\d{4}-\d\d-\d\d-P\d+")
_MOST_QUOTES = 5


def publish(base: KnowledgeBase, *, force: bool = False) -> None:
    """Update the readable files from the journal. Call it after verdicts, off the keypress path."""
    with base.locked():
        base.write_views(force=force)
        current = set()
        for proposal in pending_proposals(base.state):
            name = f"{proposal.created[:10]}-{proposal.id}"
            try:
                planned = plan(base.project, base.state, proposal)
            except ForgeError:
                continue
            if _OURS.fullmatch(name):
                current.add(name)
                write_if_changed(base.path(f"proposals/{name}.patch"), planned.diff().encode())
                write_report(base.project.forge, f"proposals/{name}.md", _summary(base, planned, name), force=force)
        for path in base.path("proposals").glob("*-P*.*"):
            if _OURS.fullmatch(path.stem) and path.stem not in current:
                remove_report(path, force=force or path.suffix == ".patch")


def _summary(base: KnowledgeBase, planned: Plan, name: str) -> str:
    proposal = planned.proposal
    lesson = lesson_of(base.state, proposal)
    quotes = lesson.evidence[-_MOST_QUOTES:] if lesson else ()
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
