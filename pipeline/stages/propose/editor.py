"""Edits files in memory on behalf of a proposal."""

import codecs
import re
from itertools import pairwise
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.instructions.loading import (
    agents_concerned,
    encode,
    read_instructions,
    shown_text,
)
from pipeline.instructions.managed import closed_spans
from pipeline.instructions.markdown import Outline, Statement, imports_in, outline
from pipeline.instructions.pointers import text_link
from pipeline.project import Project
from pipeline.stages.propose.permissions import agent_of_settings, settings_path, with_denial
from pipeline.stages.propose.placement import place
from pipeline.stages.propose.removal import removed_lines
from pipeline.stages.propose.splices import lines_of, splice, splice_to
from pipeline.stages.propose.targets import resolve_target
from pipeline.store.change import FileEdit
from pipeline.store.journal import Splice
from pipeline.store.records import Proposal
from pipeline.store.views.yaml_syntax import scalar
from pipeline.text.invisible import without_invisible
from pipeline.text.literal import markdown_literal, one_line, visible
from pipeline.text.relation import relate
from pipeline.text.words import common_ends

_ROOM_FOR_HEADING = 40
# Bold words hide nothing, and many files open each rule with them. In Chinese or Japanese no space comes before.
# A glob's asterisks do not match.
_BOLD = re.compile(r"(?<![!-~])\*\*([\w`][^*]*(?<![\s/]))\*\*(?![*/@])")
_LINK_MARK = re.compile(r"\]\(|[\[)]")
_BOLD_MARK = "⁂"


def _adds_only_plain_text(old: str, new: str) -> bool:
    """Where the two have the same link marks, the pieces between those are compared one by one."""
    before, after = _LINK_MARK.split(old), _LINK_MARK.split(new)
    same_links = _LINK_MARK.findall(old) == _LINK_MARK.findall(new)
    for was, now in zip(before, after, strict=True) if same_links else [(old, new)]:
        head, tail = common_ends(was, now)
        changed = now[head : len(now) - tail].strip()
        if markdown_literal(changed) != changed:
            return False
    return True


class Editor:
    """The `Files` that a kind of proposal plans with."""

    def __init__(self, project: Project, proposal: Proposal) -> None:
        self._project, self._proposal = project, proposal
        self.steps: dict[Path, tuple[FileEdit, Splice]] = {}
        """One for each file, in the order of their first edits."""

    def literal(self, text: str, old: str = "") -> str:
        """The rule as inert Markdown, bold words aside. A small change to a line keeps its links and emphasis."""
        if old and _adds_only_plain_text(old, text) and set(imports_in(text)) <= set(imports_in(old)):
            return one_line(text)
        if _BOLD_MARK in text:
            return markdown_literal(text)
        marked = _BOLD.sub(rf"{_BOLD_MARK}\1{_BOLD_MARK}", text)
        return markdown_literal(marked).replace(_BOLD_MARK, "**")

    def insert(self, target: str, rule: str, heading: str = "", after: str = "") -> None:
        path = resolve_target(self._project, target)
        before = self._read(path)
        lines = lines_of(before)
        shape = outline("".join(lines))
        if not rule:
            raise ForgeError(f"{self._proposal.id} has lost its lesson. Reject it.")
        if any(relate(said.meaning, rule) == "same" for said in shape.statements):
            raise ForgeError(f"{target} already says this. Reject {self._proposal.id}, or reword it.")
        last_line = _last_loaded_line(self._project, path, before, heading + rule)
        at, block = place(shape, lines, rule, heading=heading, after=after, before_line=last_line)
        if not "".join(lines).strip():
            block = _preamble(self._project, self._proposal, path) + block
        self._keep(*splice(path, before, at, at, block))

    def replace(self, target: str, old: str, line: int, rule: str) -> None:
        """With no `rule`, the old one is taken out."""
        path = resolve_target(self._project, target)
        before = self._read(path)
        lines = lines_of(before)
        shape = outline("".join(lines))
        found = [statement for statement in shape.statements if statement.text == old]
        if not found and any(shown_text(statement) == old for statement in shape.statements):
            raise ForgeError(f"That rule in {target} holds a secret or is not UTF-8. Edit its line by hand.")
        if not found:
            raise ForgeError(f"{target} no longer holds the rule that this would change. Reject the diff.")
        statement = min(found, key=lambda s: abs(s.start + 1 - line)) if line else found[-1]
        _require_unmanaged(target, shape, lines, statement.start, statement.end)
        # Under "Never:", a rule that is worded to stand alone would say its opposite.
        leaves_list = statement.meaning != statement.text and rule.split()[:1] != statement.text.split()[:1]
        if rule and not leaves_list:
            self._keep(*splice(path, before, statement.start, statement.end, _wrapped(statement, rule)))
            return
        self._keep(*splice(path, before, *removed_lines(shape, lines, statement), []))
        if rule:
            self.insert(target, rule)

    def write(self, target: str, old: str, text: str) -> None:
        if text_link(self._project.root / target):
            raise ForgeError(f"{target} is a link that git checked out as text, and an edit would break it.")
        path = resolve_target(self._project, target)
        before = self._read(path)
        lines, replaced = [line.rstrip("\r\n") for line in lines_of(before)], old.splitlines()
        start = max((i for i in range(len(lines) + 1) if lines[i : i + len(replaced)] == replaced), default=None)
        if start is None:
            raise ForgeError(f"{target} no longer holds the text that this would change. Reject the diff.")
        if path.suffix != ".yaml" and replaced:
            _require_unmanaged(target, outline("".join(lines_of(before))), lines, start, start + len(replaced))
        self._keep(*splice(path, before, start, start + len(replaced), visible(text).splitlines()))

    def deny(self, target: str, command: str) -> None:
        path = settings_path(self._project, target)
        before = self._read(path)
        self._keep(*splice_to(path, before, with_denial(target, "".join(lines_of(before)), command)))

    def turn_off(self, target: str, setting: str) -> None:
        path = settings_path(self._project, target)
        before = self._read(path)
        text = agent_of_settings(target).permissions.with_setting(target, "".join(lines_of(before)), setting)
        self._keep(*splice_to(path, before, text))

    def _read(self, path: Path) -> bytes | None:
        return self.steps[path][0].after if path in self.steps else read_target(path)

    def _keep(self, edit: FileEdit, record: Splice) -> None:
        """A second edit of a file joins the first, so that one splice takes both back."""
        if edit.path in self.steps:
            edit, record = splice_to(edit.path, self.steps[edit.path][0].before, "".join(lines_of(edit.after)))
            if edit.after == edit.before:
                raise ForgeError(f"The rule is already in its place in {self._proposal.target}. Choose another target.")
        self.steps[edit.path] = edit, record


def read_target(path: Path) -> bytes | None:
    file = read_instructions(path)
    if file is None and path.exists():
        raise ForgeError(f"{path} is not a regular file. Choose another target.")
    content = encode(file.text) if file else None
    if content and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ForgeError(f"{path} is saved as UTF-16. Save it as UTF-8, which the agents expect.")
    return content


def _preamble(project: Project, proposal: Proposal, path: Path) -> list[str]:
    if proposal.paths:
        return ["---", "paths:", *(f"  - {scalar(without_invisible(glob))}" for glob in proposal.paths), "---", ""]
    imports = [line for agent in agents_concerned(path) for line in agent.instructions.preamble(project, path)]
    return [*imports, ""] if imports else []


def _last_loaded_line(project: Project, path: Path, content: bytes | None, rule: str) -> int | None:
    limits = [limit for a in agents_concerned(path) if (limit := a.instructions.byte_limit(project, path)) is not None]
    if content is None or not limits:
        return None
    room = min(limits) - len(rule.encode()) - _ROOM_FOR_HEADING
    return None if len(content) <= room else content[: max(0, room)].count(b"\n")


def _require_unmanaged(target: str, shape: Outline, lines: list[str], start: int, end: int) -> None:
    for span in closed_spans(shape, len(lines)):
        if span.managed and span.start < end and start < span.end:
            raise ForgeError(
                f"A tool writes lines {span.start + 1} to {span.end} of {target}, and would undo this. "
                "Make the change in that tool's source, and reject the diff."
            )


def _wrapped(statement: Statement, new: str) -> list[str]:
    """The new text, with the statement's own line breaks wherever it is unchanged."""
    head, tail = common_ends(statement.text, new)
    growth = len(new) - len(statement.text)
    kept = [at if at < head else at + growth for at in statement.breaks if not head <= at < len(statement.text) - tail]
    pieces = [new[start + 1 : end] for start, end in pairwise([-1, *kept, len(new)])]
    hanging = re.sub(r"[^>\s]", " ", statement.prefix)
    return [statement.prefix + pieces[0], *(hanging + piece for piece in pieces[1:])]
