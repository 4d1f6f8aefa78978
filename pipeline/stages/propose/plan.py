"""Works out what a proposal would do to the files as they are now."""

import codecs
import os
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.instructions.loading import (
    CLAUDE_NAMES,
    claude_newly_imported,
    codex_byte_limit,
    codex_choice,
    decode,
    encode,
    hidden_by_claude_md,
    label,
    read_instructions,
    shown,
    shown_text,
)
from pipeline.instructions.managed import closed_spans
from pipeline.instructions.markdown import Outline, Statement, imports_in, outline
from pipeline.instructions.pointers import text_link
from pipeline.project import Project
from pipeline.stages.propose.diffs import unified
from pipeline.stages.propose.permissions import settings_path, with_denial
from pipeline.stages.propose.placement import place
from pipeline.stages.propose.removal import removed_lines
from pipeline.stages.propose.splices import common_ends, lines_of, splice, splice_to
from pipeline.stages.propose.targets import resolve_target
from pipeline.stages.propose.tool_grants import require_same_grants
from pipeline.stages.propose.warnings import warnings_for
from pipeline.store.change import FileEdit
from pipeline.store.intent import digest
from pipeline.store.journal import Splice, State
from pipeline.store.records import Proposal
from pipeline.store.views.yaml_syntax import scalar
from pipeline.text.invisible import without_invisible
from pipeline.text.literal import estimate_tokens, markdown_literal, one_line, visible
from pipeline.text.redact import redact
from pipeline.text.stance import stance

_ROOM_FOR_HEADING = 40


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
        edits = () if self.proposal.action == "deny" else self.edits
        cost = 0
        for edit in edits:
            before, after = decode(edit.before or b""), decode(edit.after or b"")
            imported = claude_newly_imported(self.project, edit.path, before, after)
            cost += estimate_tokens(after) - estimate_tokens(before) + sum(estimate_tokens(f.text) for f in imported)
        return cost

    @property
    def file_tokens(self) -> int:
        """The target's total afterwards."""
        return _tokens(self.edits[0].after)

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
    rule = _literal(rule_text(state, proposal), proposal.old)
    if proposal.action == "add":
        steps = [_add(project, proposal, rule)]
    elif proposal.action == "write":
        rule = without_invisible(proposal.text)
        steps = [_write(project, proposal)]
    elif proposal.action == "deny":
        rule = without_invisible(proposal.text)
        steps = [_deny(project, proposal)]
    elif proposal.action == "move":
        rule = rule or without_invisible(proposal.old)
        steps = _move(project, proposal, rule)
    else:
        steps = [_replace(project, proposal.target, proposal, rule if proposal.action == "rewrite" else "")]
    for edit, record in steps:
        if edit.path.suffix != ".yaml":
            require_same_grants(edit)
        # The journal keeps what a splice removed.
        if shown(record.removed) != record.removed:
            raise ForgeError(f"{edit.path} holds a secret or is not UTF-8 at that place. Edit it by hand.")
    return Plan(project, proposal, rule, tuple(edit for edit, _ in steps), tuple(record for _, record in steps))


def _literal(text: str, old: str) -> str:
    """The rule as inert Markdown. A small change to the person's own line keeps that line's links and emphasis."""
    head, tail = common_ends(old, text)
    changed = text[head : len(text) - tail].strip()
    if old and markdown_literal(changed) == changed and set(imports_in(text)) <= set(imports_in(old)):
        return one_line(text)
    return markdown_literal(text)


def read_target(path: Path) -> bytes | None:
    file = read_instructions(path)
    if file is None and path.exists():
        raise ForgeError(f"{path} is not a regular file. Choose another target.")
    content = encode(file.text) if file else None
    if content and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ForgeError(f"{path} is saved as UTF-16. Save it as UTF-8, which the agents expect.")
    return content


def _deny(project: Project, proposal: Proposal) -> tuple[FileEdit, Splice]:
    path = settings_path(project, proposal.target)
    before = read_target(path)
    return splice_to(
        path, before, with_denial(proposal.target, "".join(lines_of(before)), without_invisible(proposal.text))
    )


def _move(project: Project, proposal: Proposal, rule: str) -> list[tuple[FileEdit, Splice]]:
    taken, record = _replace(project, proposal.source, proposal, "")
    if taken.path != resolve_target(project, proposal.target):
        return [_add(project, proposal, rule), (taken, record)]
    moved, _ = _insert(project, proposal, rule, taken.path, taken.after)
    if moved.after == taken.before:
        raise ForgeError(f"The rule is already in its place in {proposal.target}. Choose another target.")
    return [splice_to(taken.path, taken.before, "".join(lines_of(moved.after)))]


def _add(project: Project, proposal: Proposal, rule: str) -> tuple[FileEdit, Splice]:
    path = resolve_target(project, proposal.target)
    return _insert(project, proposal, rule, path, read_target(path))


def _insert(
    project: Project, proposal: Proposal, rule: str, path: Path, before: bytes | None
) -> tuple[FileEdit, Splice]:
    lines = lines_of(before)
    shape = outline("".join(lines))
    if not rule:
        raise ForgeError(f"{proposal.id} has lost its entry. Reject it.")
    if any(
        statement.meaning == rule or stance(statement.meaning).repeats(stance(rule)) for statement in shape.statements
    ):
        raise ForgeError(f"{proposal.target} already says this. Reject {proposal.id}, or reword it.")
    at, block = place(shape, lines, rule, before_line=_last_loaded_line(project, path, before, rule))
    if not "".join(lines).strip():
        block = _preamble(project, proposal, path) + block
    return splice(path, before, at, at, block)


def _write(project: Project, proposal: Proposal) -> tuple[FileEdit, Splice]:
    if text_link(project.root / proposal.target):
        raise ForgeError(f"{proposal.target} is a link that git checked out as text, and an edit would break it.")
    path = resolve_target(project, proposal.target)
    before = read_target(path)
    lines = [line.rstrip("\r\n") for line in lines_of(before)]
    old = proposal.old.splitlines()
    starts = [i for i in range(len(lines) + 1) if lines[i : i + len(old)] == old]
    if not starts:
        raise ForgeError(f"{proposal.target} no longer holds the text that this would change. Reject the proposal.")
    if path.suffix != ".yaml" and old:
        _require_unmanaged(
            proposal.target, outline("".join(lines_of(before))), lines, starts[-1], starts[-1] + len(old)
        )
    return splice(
        path, before, starts[-1], starts[-1] + len(old), visible(without_invisible(proposal.text)).splitlines()
    )


def _preamble(project: Project, proposal: Proposal, path: Path) -> list[str]:
    if proposal.paths:
        return ["---", "paths:", *(f"  - {scalar(without_invisible(glob))}" for glob in proposal.paths), "---", ""]
    # Claude reads AGENTS.md only while it has no file of its own, unless that file imports it.
    hidden = hidden_by_claude_md(project) if label(project, path) in CLAUDE_NAMES else []
    imports = [f"@{Path(os.path.relpath(other, path.parent)).as_posix()}" for other in hidden]
    return [*imports, ""] if imports else []


def _last_loaded_line(project: Project, path: Path, content: bytes | None, rule: str) -> int | None:
    for_codex = path.name.startswith("AGENTS") or path in map(Path.resolve, codex_choice(project, project.root))
    if content is None or not for_codex or not path.is_relative_to(project.root):
        return None
    room = codex_byte_limit(project) - len(rule.encode()) - _ROOM_FOR_HEADING
    return None if len(content) <= room else content[: max(0, room)].count(b"\n")


def _replace(project: Project, target: str, proposal: Proposal, new: str) -> tuple[FileEdit, Splice]:
    path = resolve_target(project, target)
    before = read_target(path)
    lines = lines_of(before)
    shape = outline("".join(lines))
    found = [statement for statement in shape.statements if statement.text == proposal.old]
    if not found and any(shown_text(statement) == proposal.old for statement in shape.statements):
        raise ForgeError(f"That rule in {target} holds a secret or is not UTF-8. Edit its line by hand.")
    if not found:
        raise ForgeError(f"{target} no longer holds the rule that this would change. Reject the proposal.")
    statement = min(found, key=lambda s: abs(s.start + 1 - proposal.line)) if proposal.line else found[-1]
    _require_unmanaged(target, shape, lines, statement.start, statement.end)
    # Under "Never:", a rule that is worded to stand alone would say its opposite.
    leaves_list = statement.meaning != statement.text and new.split()[:1] != statement.text.split()[:1]
    if new and not leaves_list:
        return splice(path, before, statement.start, statement.end, _wrapped(statement, new))
    taken, record = splice(path, before, *removed_lines(shape, lines, statement), [])
    if not new:
        return taken, record
    placed, _ = _insert(project, proposal, new, path, taken.after)
    return splice_to(path, before, "".join(lines_of(placed.after)))


def _require_unmanaged(target: str, shape: Outline, lines: list[str], start: int, end: int) -> None:
    for span in closed_spans(shape, len(lines)):
        if span.managed and span.start < end and start < span.end:
            raise ForgeError(
                f"A tool writes lines {span.start + 1} to {span.end} of {target}, and would undo this. "
                "Make the change in that tool's source, and reject the proposal."
            )


def _wrapped(statement: Statement, new: str) -> list[str]:
    """The new text, with the statement's own line breaks wherever it is unchanged."""
    head, tail = common_ends(statement.text, new)
    growth = len(new) - len(statement.text)
    kept = [at if at < head else at + growth for at in statement.breaks if not head <= at < len(statement.text) - tail]
    pieces = [new[start + 1 : end] for start, end in pairwise([-1, *kept, len(new)])]
    hanging = re.sub(r"[^>\s]", " ", statement.prefix)
    return [statement.prefix + pieces[0], *(hanging + piece for piece in pieces[1:])]


def _tokens(content: bytes | None) -> int:
    return estimate_tokens(decode(content or b""))
