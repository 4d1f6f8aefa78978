"""A person's edits to wording, status, counter clause, target, heading and lines."""

import re

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.instructions.loading import RULES_FOLDERS
from pipeline.instructions.markdown import Section, outline
from pipeline.project import Project
from pipeline.stages.mature.counter import check_counter_clause
from pipeline.stages.mature.entries import refute
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.propose.editor import read_target
from pipeline.stages.propose.own_lines import rule_line
from pipeline.stages.propose.placement import open_headings
from pipeline.stages.propose.plan import plan, rule_text
from pipeline.stages.propose.proposals import propose_rewording
from pipeline.stages.propose.splices import lines_of
from pipeline.stages.propose.targets import PERSONAL, default_targets, is_loaded, resolve_target
from pipeline.stages.review.lookup import find, find_diff, find_entry, find_lesson
from pipeline.stages.review.verdicts import Outcome, deciding, put_lesson, require_pending, with_diffs
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.journal import State
from pipeline.store.proposal_kinds import Addition
from pipeline.store.records import NOT_EXPLORED, EntryStatus, Observation, Proposal, pin
from pipeline.text.invisible import without_invisible
from pipeline.text.literal import one_line
from pipeline.text.redact import redact

RULE_LIMIT = 2000

_SCOPED = f"{RULES_FOLDERS[0]}/"
"""The folder whose files take the `paths:` front matter that we write."""


def edit(
    base: KnowledgeBase,
    record_id: str,
    *,
    rule: str | None = None,
    status: EntryStatus | None = None,
    counter: str | None = None,
    target: str | None = None,
    paths: tuple[str, ...] = (),
    heading: str | None = None,
    lines: str | None = None,
) -> Outcome:
    """Change the given parts of a lesson, an entry or a proposal, as one undoable step."""
    with deciding(base, "edit") as change:
        record, rewrites = find(change.state, record_id), []
        if rule is not None:
            if isinstance(record, Proposal) and record.kind.own_lines():
                record = change.put(pin(record, kind=structs.replace(record.kind, lines="")))
            if isinstance(record, Proposal) and record.kind.verbatim:
                change.put(pin(record, text=redact(without_invisible(rule))))
            elif isinstance(record, Proposal) and (record.text or not record.entry):
                change.put(pin(record, text=tidy_rule(rule)))
            else:
                lesson = reword(change, find_lesson(change.state, record.id), rule)
                rewrites = propose_rewording(change, entry) if (entry := change.state.entry_of(lesson)) else []
        if status is not None or counter is not None:
            _edit_entry(change, record.id, status, counter)
        remark = _retarget(change, record.id, target, paths) if target is not None or paths else ""
        if heading is not None or lines is not None:
            _edit_addition(change, record.id, heading, lines)
        change.label = f"Edited {record.id}"
    return with_diffs(change.label, rewrites) if rewrites and not remark else Outcome(f"{change.label}.{remark}")


def wording(state: State, record_id: str) -> str:
    """The text that `edit(rule=...)` would replace."""
    record = find(state, record_id)
    return rule_text(state, record) if isinstance(record, Proposal) else find_lesson(state, record_id).rule


def headings(project: Project, proposal: Proposal) -> list[Section]:
    """The sections of its target that a rule may go under."""
    lines = lines_of(read_target(resolve_target(project, proposal.target)))
    return open_headings(outline("".join(lines)), lines)


def added_lines(project: Project, state: State, proposal: Proposal) -> str:
    """The text that `edit(lines=...)` would replace: the rule's own lines, without a new heading."""
    return proposal.kind.own_lines() or rule_line(plan(project, state, proposal).splices[0])


def tidy_rule(text: str) -> str:
    rule = redact(one_line(text))
    if not rule or len(rule) > RULE_LIMIT:
        raise ForgeError(f"A rule needs between 1 and {RULE_LIMIT} characters.")
    return rule


def reword(change: Change, lesson: Observation, text: str) -> Observation:
    rule = tidy_rule(text)
    lesson = structs.replace(pin(lesson, rule=rule), needs_edit=False, covered_by="")
    if entry := change.state.entry_of(lesson):
        change.put(pin(entry, rule=rule))
    put_lesson(change, lesson)
    return lesson


def _edit_entry(change: Change, record_id: str, status: EntryStatus | None, counter: str | None) -> None:
    if not (entry := find_entry(change.state, record_id)):
        cure = "Accept it first."
        raise ForgeError(f"{record_id} is not a rule yet, so it has no status or limit. {cure}")
    if counter is not None:
        clause = redact(one_line(counter, RULE_LIMIT)) or NOT_EXPLORED
        check_counter_clause(clause, Rulebook.load(change.project.forge))
        entry = pin(entry, counter=clause)
    entry = change.put(pin(entry, status=status) if status else entry)
    if entry.kind == "claim" and entry.status == "refuted":
        refute(change, entry)


def _edit_addition(change: Change, record_id: str, heading: str | None, lines: str | None) -> None:
    """An empty heading stands for the best fit, and empty lines for the rule as it is worded."""
    proposal = find_diff(change.state, record_id)
    if not isinstance(kind := proposal.kind, Addition):
        raise ForgeError("Only a diff that adds a rule has a heading and lines. See `insight-forge proposals`.")
    require_pending(proposal)
    if max(len(heading or ""), len(lines or "")) > RULE_LIMIT:
        raise ForgeError(f"That is over the limit of {RULE_LIMIT} characters. Shorten it.")
    if heading is not None:
        title = re.sub(r"^#+ ", "", one_line(without_invisible(heading)))
        kind = structs.replace(kind, heading=redact(title), after="")
    if lines is not None:
        tidy = "\n".join(line.rstrip() for line in without_invisible(lines).splitlines())
        kind = structs.replace(kind, lines=redact(tidy.strip("\n")))
    plan(change.project, change.state, change.put(pin(proposal, kind=kind)))  # raises if it does not fit


def _retarget(change: Change, record_id: str, target: str | None, paths: tuple[str, ...]) -> str:
    """Returns a remark if the rule would go unread there."""
    proposal = find_diff(change.state, record_id)
    if not proposal.kind.free_target:
        raise ForgeError("Only a diff that adds or moves a rule has a target to change. See `insight-forge proposals`.")
    require_pending(proposal)
    if target == PERSONAL:
        target = default_targets(change.project, change.state, personal=True)[0]
    paths = tuple(map(without_invisible, paths))
    target = without_invisible(target or "") or f"{_SCOPED}{(proposal.entry or proposal.id).lower()}.md"
    proposal = change.put(pin(proposal, target=target, paths=paths))
    planned = plan(change.project, change.state, proposal)
    if planned.edits[0].path.is_relative_to(change.project.forge):
        raise ForgeError(f"No agent loads {target}, which is part of the knowledge base. Choose another target.")
    if paths and (planned.edits[0].before or not target.startswith(_SCOPED)):
        raise ForgeError(f"Path scopes need a new file under {_SCOPED}. Name one as the target.")
    if is_loaded(change.project, change.state, target):
        return ""
    return f" No agent in use loads {target} by itself, so the rule may go unread."
