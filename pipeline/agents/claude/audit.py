"""Why Claude Code does not see a rule."""

import os
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from pipeline.agents.claude import CLAUDE
from pipeline.agents.claude.instructions import loading
from pipeline.agents.parts import Audit
from pipeline.instructions.loading import label, read_instructions, shown
from pipeline.instructions.markdown import imports_in
from pipeline.instructions.pointers import text_link
from pipeline.instructions.sentences import RuleSentence
from pipeline.instructions.survey import Survey, Surveyed
from pipeline.stages.audit.findings import UNSAVED, Finding
from pipeline.stages.audit.unloaded import MOST_MOVED, missed_finding
from pipeline.store.proposal_kinds import Verbatim
from pipeline.store.records import Proposal

_FEWEST_IN_A_COPY = 3


class _Audit(Audit):
    def unread(self, survey: Survey, own: Surveyed, missed: list[RuleSentence]) -> Iterator[Finding]:
        path, root = own.file.path, survey.project.root
        folders = [folder for folder in (path.parent, root, *root.parents) if folder != Path.home()]
        named = (folder / name for folder in folders for name in CLAUDE.instruction_names)
        hider = next((other for other in named if survey.at(other)), None)
        if path.name != "AGENTS.md" or hider is None or _is_read_on_request(survey, own):
            return
        if (settings := loading(root)).mode == "claude-md" or settings.excluded(path):
            return  # left out on purpose
        beside = survey.at(hider) if any(hider == path.parent / name for name in CLAUDE.instruction_names) else None
        target = hider if beside else path.with_name("CLAUDE.md")
        name = label(survey.project, target)
        cause = f"Claude Code does not read this file, because {label(survey.project, hider)} exists."
        if beside and text_link(hider):
            cause = f"Claude Code does not read this file, because git checked out the link {name} as plain text."
            yield from missed_finding(
                missed, cause, f"Set git's `core.symlinks` to true, and check {name} out again.", ()
            )
            return
        if beside and _is_a_copy(own, beside):
            advice = (
                f"The two are copies that have drifted apart. Bring {name} up to date, or make it import this file."
            )
            yield from missed_finding(missed, cause, advice, _catching_up(own, beside, missed, cause))
            return
        if beside and hider.name in own.file.text and path.name not in beside.file.text:
            return  # it sends other agents on to Claude's file, so what it adds is meant for them
        line = "@" + Path(os.path.relpath(path, target.parent)).as_posix()
        fix = Proposal(id=UNSAVED, kind=Verbatim(), target=name, text=f"\n{line}" if beside else line, reason=cause)
        yield from missed_finding(missed, cause, f"Import it from {name}.", (fix,))

    def defects(self, survey: Survey, own: Surveyed, sentences: list[RuleSentence]) -> Iterator[Finding]:
        for sentence in sentences if CLAUDE.name in own.readers else ():
            for name in imports_in(sentence.text):
                path = own.file.imported(name)
                shared = path.is_relative_to(survey.project.root) and path.name != "CLAUDE.local.md"
                if shared and (file := read_instructions(path)) and file.text.strip() and not survey.at(path):
                    detail = f"Claude Code follows imports only four deep, so it does not read {name}."
                    yield Finding(
                        "not-loaded", own.name, sentence.line, detail, sentence.text, "Import it from further up."
                    )


def _is_read_on_request(survey: Survey, own: Surveyed) -> bool:
    """A file in a subfolder is meant to be read only when needed, if Claude's instructions name it."""
    loaded = (other for other in survey.files if CLAUDE.name in other.readers)
    return bool(own.scope) and any(own.name in other.file.text for other in loaded)


def _is_a_copy(own: Surveyed, other: Surveyed) -> bool:
    """Importing it would load a good part of it twice."""
    mine, theirs = ({statement.text for statement in one.file.outline.statements} for one in (own, other))
    return len(mine & theirs) >= min(_FEWEST_IN_A_COPY, len(mine) / 2)


def _catching_up(own: Surveyed, copy: Surveyed, missed: list[RuleSentence], reason: str) -> tuple[Proposal, ...]:
    """Put the lines that the copy lacks after the same line as in the original, if they are in just a few places."""
    theirs, mine = copy.file.text.splitlines(), own.file.text.splitlines()
    wanted = {sentence.line - 1 for sentence in missed}
    fixes = []
    for change, at, _, start, end in SequenceMatcher(None, theirs, mine).get_opcodes():
        if wanted.isdisjoint(range(start, end)):
            continue
        before = theirs[max(0, at - 2) : at]
        old, new = "\n".join(before), "\n".join(before + mine[start:end])
        if change != "insert" or not old.strip() or "\n".join(theirs).count(old) > 1 or shown(new) != new:
            return ()
        fixes.append(
            Proposal(id=UNSAVED, kind=Verbatim(old=f"{old}\n"), target=copy.name, text=f"{new}\n", reason=reason)
        )
    return tuple(fixes) if len(fixes) <= MOST_MOVED else ()


PART = _Audit()
