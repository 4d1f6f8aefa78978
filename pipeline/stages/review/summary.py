"""The accepted changes to a project's shared files, as Markdown for a commit message or a pull request.

A reason is a count or a finding of the audit. It is never a quote, or a model's words about a session.
"""

from datetime import UTC, datetime
from pathlib import PurePath

from pipeline import clock
from pipeline.git import git
from pipeline.instructions.loading import PRIVATE_NAMES
from pipeline.project import Project
from pipeline.stages.propose.proposals import lesson_of
from pipeline.store.journal import State
from pipeline.store.proposal_kinds import Verbatim
from pipeline.store.records import Proposal
from pipeline.text.literal import markdown_literal, one_line, plural
from pipeline.text.redact import redact

_VERBS = {
    "add": "Add",
    "remove": "Remove",
    "move": "Move here",
    "move-section": "Move here",
    "deny": "Ban",
    "rewrite": "Reword",
    "sharpen": "Reword",
}
_LONGEST_GIST = 600


def summarize(project: Project, state: State, since: str | None = None) -> str:
    """What was written since that timestamp; by default, since each file's last commit. Empty if nothing was."""
    by_file: dict[str, list[Proposal]] = {}
    for proposal in sorted(state.proposals.values(), key=lambda proposal: proposal.decided):
        if proposal.state == "applied" and is_shared(project, proposal.target):
            by_file.setdefault(proposal.target, []).append(proposal)
    sections = []
    for name, proposals in by_file.items():
        start = _last_commit(project, name) if since is None else since
        if items := [_item(state, proposal) for proposal in proposals if proposal.decided >= start]:
            sections.append("\n".join([f"In {markdown_literal(name)}:", "", *items]))
    # No line starts with "#", which git would take for a comment.
    return redact("\n\n".join(["Update the agents' instructions", *sections])) if sections else ""


def is_shared(project: Project, target: str) -> bool:
    path = PurePath(target)
    personal = path.name in PRIVATE_NAMES or ".local." in path.name or target.startswith("~")
    real = (project.root / path).resolve()
    return not personal and real.is_relative_to(project.root) and not real.is_relative_to(project.forge)


def _last_commit(project: Project, name: str) -> str:
    real = (project.root / name).resolve()
    seconds = (git(project.root, "rev-list", "-1", "--timestamp", "HEAD", "--", str(real)) or "").partition(" ")[0]
    return clock.stamp(datetime.fromtimestamp(int(seconds) + 1, UTC)) if seconds.isdigit() else ""


def _item(state: State, proposal: Proposal) -> str:
    kind, verb = proposal.kind, _VERBS.get(proposal.action, "Change")
    reason = proposal.reason if proposal.prompted_by in ("audit", "promotion") else ""
    gist = kind.gist(proposal.text, reason)
    if isinstance(kind, Verbatim):
        verb = _VERBS.get(proposal.action, "Write") if proposal.text else "Remove"
        opening = next((line for line in (kind.old or proposal.text).splitlines() if line.strip("-# ")), "")
        gist = f"the text that starts “{opening.strip('-# ')}”"
        reason = "".join(reason.partition(". ")[:2])  # a model's words may follow
    lines = [f"- {verb}: {markdown_literal(one_line(gist, _LONGEST_GIST))}"]
    if why := _counted(state, proposal) or reason:
        lines.append(f"  - Why: {markdown_literal(why)}")
    return "\n".join(lines)


def _counted(state: State, proposal: Proposal) -> str:
    lesson = lesson_of(state, proposal)
    if lesson is None or not proposal.kind.endorses_lesson:
        return ""
    said = {cited.session for cited in lesson.evidence if cited.source == "user" and not cited.weak}
    failed = [cited.session for cited in lesson.evidence if cited.source == "ai-executed" and lesson.failing]
    parts = [f"the agent was told this in {plural(len(said), 'session')}"] if said else []
    if failed:
        parts.append(f"a command failed {plural(len(failed), 'time')} in {plural(len(set(failed)), 'session')}")
    if not parts and lesson.sessions:
        parts.append(f"it came up in {plural(len(lesson.sessions), 'session')}")
    return f"{', and '.join(parts) or 'it was noted by hand'}.".capitalize()
