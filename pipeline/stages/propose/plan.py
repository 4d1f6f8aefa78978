"""Works out what a proposal would do to the files as they are now."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.instructions.loading import (
    decode,
    newly_imported,
    shown,
    with_imports,
)
from pipeline.project import Project
from pipeline.stages.propose.diffs import unified
from pipeline.stages.propose.editor import Editor
from pipeline.stages.propose.own_lines import write_own_lines
from pipeline.stages.propose.tool_grants import require_same_grants
from pipeline.stages.propose.warnings import warnings_for
from pipeline.store.change import FileEdit
from pipeline.store.intent import digest
from pipeline.store.journal import Splice, State
from pipeline.store.records import Proposal
from pipeline.text.literal import estimate_tokens, one_line
from pipeline.text.redact import redact


@dataclass(frozen=True)
class Plan:
    project: Project
    proposal: Proposal
    rule: str
    edits: tuple[FileEdit, ...]
    splices: tuple[Splice, ...]

    @property
    def seal(self) -> str:
        """Changes whenever the diff or a file under it does; `accept` takes it as proof of what was shown."""
        return "".join(digest(bytes(edit.path)) + digest(edit.before) + digest(edit.after) for edit in self.edits)

    @property
    def token_cost(self) -> int:
        """With the files that a new import brings in. Permission rules never reach the model, and cost nothing."""
        edits = () if self.proposal.kind.enforced else self.edits
        cost = 0
        for edit in edits:
            before, after = decode(edit.before or b""), decode(edit.after or b"")
            imported = newly_imported(self.project, edit.path, before, after)
            cost += estimate_tokens(after) - estimate_tokens(before) + sum(estimate_tokens(f.text) for f in imported)
        return cost

    @property
    def file_tokens(self) -> int:
        """The target's total afterwards, with what it imports."""
        edit = self.edits[0]
        return sum(estimate_tokens(f.text) for f in with_imports(self.project, edit.path, decode(edit.after or b"")))

    @property
    def outside(self) -> list[Path]:
        """The real paths of files outside the project, personal or behind a link. The person must be shown them."""
        return [edit.path for edit in self.edits if not edit.path.is_relative_to(self.project.root)]

    @cached_property
    def warnings(self) -> list[str]:
        """What the person must be told with the diff, besides `outside`."""
        return [shown(one_line(text)) for text in warnings_for(self.project, self.proposal, self.rule, self.edits)]

    def diff(self) -> str:
        """A patch that `git apply` takes. A secret nearby narrows the context, and is never shown."""
        for context in (3, 2, 1):
            patch = "".join(unified(self.project, edit, context) for edit in self.edits)
            if redact(patch) == patch:
                break
        return redact(patch)


def rule_text(state: State, proposal: Proposal) -> str:
    entry = state.entries.get(proposal.entry)
    return proposal.text or (entry.rule if entry else "")


def plan(project: Project, state: State, proposal: Proposal) -> Plan:
    """Raises ForgeError, with the reason, if the proposal no longer fits its file."""
    editor = Editor(project, proposal)
    rule = proposal.kind.plan(editor, proposal.target, rule_text(state, proposal))
    if markdown := proposal.kind.own_lines():
        rule = write_own_lines(editor, markdown)
    steps = list(reversed(editor.steps.values()))  # the target is edited last, and shown first
    for edit, record in steps:
        if edit.path.suffix != ".yaml":
            require_same_grants(edit)
        # The journal keeps what a splice removed.
        if shown(record.removed) != record.removed:
            raise ForgeError(f"{edit.path} holds a secret or is not UTF-8 at that place. Edit it by hand.")
    return Plan(project, proposal, rule, tuple(edit for edit, _ in steps), tuple(record for _, record in steps))
