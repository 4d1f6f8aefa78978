"""Rules that an agent in use never sees: cut off, hidden, overridden, or in a file that it cannot read."""

import os
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from pipeline.instructions.loading import CLAUDE_NAMES, CODEX_NAMES, codex_byte_limit, label, read_instructions, shown
from pipeline.instructions.markdown import imports_in
from pipeline.instructions.pointers import text_link
from pipeline.instructions.settings import claude_loading
from pipeline.instructions.survey import Survey, Surveyed
from pipeline.stages.audit.findings import UNSAVED, Finding
from pipeline.stages.audit.sentences import EMPHATIC, RuleSentence
from pipeline.store.events import Agent
from pipeline.store.proposal_kinds import Move, Verbatim
from pipeline.store.records import Proposal
from pipeline.text.literal import plural
from pipeline.text.stance import StanceIndex

_MOST_MOVED = 3
_GLOB = re.compile(r"^paths\s*:(.*(?:\n[ \t-].*)*)", re.MULTILINE)
# Each agent's copy of a file has its own words for these.
_ABOUT_AN_AGENT = re.compile(r"\b(?:CLAUDE|AGENTS)\.md|\bCodex\b|\.codex/")
_FEWEST_IN_A_COPY = 3
_UTF16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")


def not_loaded(survey: Survey, written: list[RuleSentence]) -> Iterator[Finding]:
    yield from _dangling_links(survey)
    by_file: dict[Surveyed, list[RuleSentence]] = {own: [] for own in survey.files if own.audience != "global"}
    for sentence in written:
        by_file.get(sentence.source, []).append(sentence)
    for own, sentences in by_file.items():
        if own.file.text.startswith(_UTF16_MARKS):
            yield Finding(
                "not-loaded", own.name, 1, "It is saved as UTF-16; agents read UTF-8.", advice="Save it as UTF-8."
            )
            continue
        yield from _scoped_to_nothing(survey, own)
        yield from _imports_too_deep(survey, own, sentences)
        for agent in survey.agents:
            unread = [sentence for sentence in sentences if agent not in sentence.readers]
            explain = _hidden_from_claude if agent == "claude" else _kept_from_codex
            if unread and (missed := _unsaid(unread, written, agent)):
                yield from explain(survey, own, missed)


def _unsaid(unread: list[RuleSentence], written: list[RuleSentence], agent: Agent) -> list[RuleSentence]:
    """Those that the agent does not get from another place either."""
    loaded = [s for s in written if agent in s.readers and s.source.scope in ("", unread[0].source.scope)]
    texts = {sentence.text for sentence in loaded}
    index: StanceIndex[RuleSentence] = StanceIndex()
    for sentence in loaded:
        index.add(sentence.meaning, sentence)
    missed = (s for s in unread if s.text not in texts and not _ABOUT_AN_AGENT.search(s.text))
    return [sentence for sentence in missed if not index.covering(sentence.meaning)]


def _finding(missed: list[RuleSentence], cause: str, advice: str, fixes: tuple[Proposal, ...]) -> Iterator[Finding]:
    first = missed[0]
    count = plural(len({sentence.line for sentence in missed}), "line")
    yield Finding(
        "not-loaded", first.source.name, first.line, f"{cause} It misses {count}.", first.text, advice, fixes=fixes
    )


def _hidden_from_claude(survey: Survey, own: Surveyed, missed: list[RuleSentence]) -> Iterator[Finding]:
    path, root = own.file.path, survey.project.root
    folders = [folder for folder in (path.parent, root, *root.parents) if folder != Path.home()]
    named = (folder / name for folder in folders for name in CLAUDE_NAMES)
    hider = next((other for other in named if survey.at(other)), None)
    if path.name != "AGENTS.md" or hider is None or _is_read_on_request(survey, own):
        return
    if (settings := claude_loading(root)).mode == "claude-md" or settings.excluded(path):
        return  # left out on purpose
    beside = survey.at(hider) if any(hider == path.parent / name for name in CLAUDE_NAMES) else None
    target = hider if beside else path.with_name("CLAUDE.md")
    name = label(survey.project, target)
    cause = f"Claude Code does not read this file, because {label(survey.project, hider)} exists."
    if beside and text_link(hider):
        cause = f"Claude Code does not read this file, because git checked out the link {name} as plain text."
        yield from _finding(missed, cause, f"Set git's `core.symlinks` to true, and check {name} out again.", ())
        return
    if beside and _is_a_copy(own, beside):
        advice = f"The two are copies that have drifted apart. Bring {name} up to date, or make it import this file."
        yield from _finding(missed, cause, advice, _catching_up(own, beside, missed, cause))
        return
    if beside and hider.name in own.file.text and path.name not in beside.file.text:
        return  # it sends other agents on to Claude's file, so what it adds is meant for them
    line = "@" + Path(os.path.relpath(path, target.parent)).as_posix()
    fix = Proposal(id=UNSAVED, kind=Verbatim(), target=name, text=f"\n{line}" if beside else line, reason=cause)
    yield from _finding(missed, cause, f"Import it from {name}.", (fix,))


def _is_read_on_request(survey: Survey, own: Surveyed) -> bool:
    """A file in a subfolder is meant to be read only when needed, if Claude's instructions name it."""
    loaded = (other for other in survey.files if "claude" in other.readers)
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
    return tuple(fixes) if len(fixes) <= _MOST_MOVED else ()


def _kept_from_codex(survey: Survey, own: Surveyed, missed: list[RuleSentence]) -> Iterator[Finding]:
    folder = own.file.path.parent
    override = survey.at(folder / CODEX_NAMES[0])
    if "codex" in own.readers:
        cause = f"Codex reads only the first {codex_byte_limit(survey.project):,} bytes of the project's instructions."
        advice = "Shorten the file, or move what matters most to before the cut."
        yield from _finding(missed, cause, advice, _moves(missed, own.name, cause))
    elif own.file.path.name == "AGENTS.md" and override:
        cause = f"Codex reads {override.name} in place of this file."
        yield from _finding(missed, cause, f"Move its rules to {override.name}.", _moves(missed, override.name, cause))
    elif own.name == "CLAUDE.md" and not any(survey.at(folder / name) for name in CODEX_NAMES):
        cause = "Codex does not read CLAUDE.md, and there is no AGENTS.md."
        yield from _finding(missed, cause, "Rename it AGENTS.md, which both agents then read.", ())
    elif importer := _importer(survey, own):
        cause = f"{importer.name} imports this file, but Codex does not follow imports."
        yield from _finding(missed, cause, f"Move its rules to {importer.name}.", _moves(missed, importer.name, cause))


def _importer(survey: Survey, own: Surveyed) -> Surveyed | None:
    read = (other for other in survey.files if "codex" in other.readers)
    return next((o for o in read if own.file.path in map(o.file.imported, o.file.outline.imports)), None)


def _moves(missed: list[RuleSentence], target: str, reason: str) -> tuple[Proposal, ...]:
    """For the few rules that are put most strongly and mean the same anywhere."""
    movable = [s for s in missed if s.is_rule and not (s.has_children or s.setting or s.negated)]
    strongest = {s.whole: s for s in sorted(movable, key=lambda sentence: not EMPHATIC.search(sentence.text))}
    return tuple(
        Proposal(id=UNSAVED, kind=Move(source=s.source.name, old=s.whole, line=s.line), target=target, reason=reason)
        for s in list(strongest.values())[:_MOST_MOVED]
    )


def _dangling_links(survey: Survey) -> Iterator[Finding]:
    root = survey.project.root
    named = [root / name for name in survey.tree.named("CLAUDE.md", "CLAUDE.local.md", *CODEX_NAMES)]
    for path in named + sorted((root / ".claude" / "rules").rglob("*.md")):
        if path.is_symlink() and not os.path.exists(path) and not survey.tree.is_foreign(label(survey.project, path)):
            detail = f"It is a link to {os.readlink(path)}, which leads nowhere."
            yield Finding("not-loaded", label(survey.project, path), 1, detail, advice="Repair or delete the link.")


def _imports_too_deep(survey: Survey, own: Surveyed, sentences: list[RuleSentence]) -> Iterator[Finding]:
    for sentence in sentences if "claude" in own.readers else ():
        for name in imports_in(sentence.text):
            path = own.file.imported(name)
            shared = path.is_relative_to(survey.project.root) and path.name != "CLAUDE.local.md"
            if shared and (file := read_instructions(path)) and file.text.strip() and not survey.at(path):
                detail = f"Claude Code follows imports only four deep, so it does not read {name}."
                yield Finding(
                    "not-loaded", own.name, sentence.line, detail, sentence.text, "Import it from further up."
                )


def _scoped_to_nothing(survey: Survey, own: Surveyed) -> Iterator[Finding]:
    listed = _GLOB.search(own.file.outline.front_matter)
    globs = re.findall(r"""(?:\{[^}]*\}|[^\s"',\[\]])+""", listed[1]) if listed else []
    folders = {re.split(r"[*?{]", glob)[0].rpartition("/")[0].removeprefix("./") for glob in globs if glob != "-"}
    if folders and not any(folder in ("", ".") or survey.tree.has_ending(folder) for folder in folders):
        detail = f"It is loaded only for files in {', '.join(sorted(folders))}, and there is no such folder."
        yield Finding("not-loaded", own.name, 1, detail, advice="Correct its `paths`, or delete the file.")
