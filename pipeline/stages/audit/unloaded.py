"""Rules that an agent in use never sees: cut off, hidden, overridden, or in a file that it cannot read."""

import os
import re
from collections.abc import Iterator

from pipeline.agents.registry import AGENTS, DEFAULT, having
from pipeline.instructions.loading import (
    INSTRUCTION_NAMES,
    PRIVATE_NAMES,
    RULES_FOLDERS,
    label,
)
from pipeline.instructions.sentences import EMPHATIC, RuleSentence
from pipeline.instructions.survey import Survey, Surveyed, own_files
from pipeline.stages.audit.findings import UNSAVED, Finding
from pipeline.store.proposal_kinds import Move
from pipeline.store.records import Proposal
from pipeline.text.literal import plural
from pipeline.text.stance import StanceIndex

MOST_MOVED = 3
_GLOB = re.compile(r"^paths\s*:(.*(?:\n[ \t-].*)*)", re.MULTILINE)
# Each agent's copy of a file has its own words for these. The default agent's name is often used for any agent.
_ABOUT_AN_AGENT = re.compile(
    "|".join(rf"\b{re.escape(name)}" for name in INSTRUCTION_NAMES if name not in PRIVATE_NAMES)
    + "".join(rf"|\b{agent.title}\b|\.{name}/" for name, agent in AGENTS.items() if name != DEFAULT)
)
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
        for agent in (agent for agent in survey.agents if agent in having("audit")):
            yield from AGENTS[agent].audit.defects(survey, own, sentences)
            unread = [sentence for sentence in sentences if agent not in sentence.readers]
            if unread and (missed := _unsaid(unread, written, agent)):
                yield from AGENTS[agent].audit.unread(survey, own, missed)


def _unsaid(unread: list[RuleSentence], written: list[RuleSentence], agent: str) -> list[RuleSentence]:
    """Those that the agent does not get from another place either."""
    loaded = [s for s in written if agent in s.readers and s.source.scope in ("", unread[0].source.scope)]
    texts = {sentence.text for sentence in loaded}
    index: StanceIndex[RuleSentence] = StanceIndex()
    for sentence in loaded:
        index.add(sentence.meaning, sentence)
    missed = (s for s in unread if s.text not in texts and not _ABOUT_AN_AGENT.search(s.text))
    return [sentence for sentence in missed if not index.covering(sentence.meaning)]


def missed_finding(
    missed: list[RuleSentence], cause: str, advice: str, fixes: tuple[Proposal, ...]
) -> Iterator[Finding]:
    first = missed[0]
    count = plural(len({sentence.line for sentence in missed}), "line")
    yield Finding(
        "not-loaded", first.source.name, first.line, f"{cause} It misses {count}.", first.text, advice, fixes=fixes
    )


def moves(missed: list[RuleSentence], target: str, reason: str) -> tuple[Proposal, ...]:
    """For the few rules that are put most strongly and mean the same anywhere."""
    movable = [s for s in missed if s.is_rule and not (s.has_children or s.setting or s.negated)]
    strongest = {s.whole: s for s in sorted(movable, key=lambda sentence: not EMPHATIC.search(sentence.text))}
    return tuple(
        Proposal(id=UNSAVED, kind=Move(source=s.source.name, old=s.whole, line=s.line), target=target, reason=reason)
        for s in list(strongest.values())[:MOST_MOVED]
    )


def _dangling_links(survey: Survey) -> Iterator[Finding]:
    root = survey.project.root
    named = [root / name for name in own_files(survey.tree, *INSTRUCTION_NAMES)]
    for path in named + sorted(path for folder in RULES_FOLDERS for path in (root / folder).rglob("*.md")):
        if path.is_symlink() and not os.path.exists(path) and not survey.tree.is_foreign(label(survey.project, path)):
            detail = f"It is a link to {os.readlink(path)}, which leads nowhere."
            yield Finding("not-loaded", label(survey.project, path), 1, detail, advice="Repair or delete the link.")


def _scoped_to_nothing(survey: Survey, own: Surveyed) -> Iterator[Finding]:
    listed = _GLOB.search(own.file.outline.front_matter)
    globs = re.findall(r"""(?:\{[^}]*\}|[^\s"',\[\]])+""", listed[1]) if listed else []
    folders = {re.split(r"[*?{]", glob)[0].rpartition("/")[0].removeprefix("./") for glob in globs if glob != "-"}
    if folders and not any(folder in ("", ".") or survey.tree.has_ending(folder) for folder in folders):
        detail = f"It is loaded only for files in {', '.join(sorted(folders))}, and there is no such folder."
        yield Finding("not-loaded", own.name, 1, detail, advice="Correct its `paths`, or delete the file.")
