"""The instruction files as a packet shows them: whole and numbered, or only as far as there is need and room."""

import os
from collections import Counter
from collections.abc import Container, Iterable
from math import log
from pathlib import Path

from pipeline.agents.registry import AGENTS
from pipeline.config import load_config
from pipeline.instructions.judged import shown_lines
from pipeline.instructions.loading import encode
from pipeline.instructions.managed import Span, managed_spans
from pipeline.instructions.markdown import split_lines
from pipeline.instructions.survey import Surveyed, survey
from pipeline.project import Project
from pipeline.stages.propose.targets import default_targets
from pipeline.store.intent import digest
from pipeline.store.journal import State
from pipeline.text.literal import estimate_tokens, one_line
from pipeline.text.words import terms

WHOLE_TOKENS = 12_000
"""For all files together."""
_EXCERPT_TOKENS = 1_000
_LONGEST_LINE = 2_000
_MOST_NESTED = 40


class WrittenFiles:
    def __init__(self, project: Project, state: State) -> None:
        # A cloned instruction file may import or link to any file on the machine; those are not sent.
        folders = [folder.resolve() for folder in (project.root, *(agent.home() for agent in AGENTS.values()))]
        surveyed = survey(project, state)
        self.project, self.tree = project, surveyed.tree
        own = [
            file
            for file in surveyed.files
            if file.readers
            and file.file.path.suffix == ".md"
            and any(map(Path(os.path.realpath(file.file.path)).is_relative_to, folders))
        ]
        # A link goes by the name under which its lines are shown.
        found = {name: surveyed.at(project.root / name) for name in default_targets(project, state)}
        self.main = [file.name if file and file in own else name for name, file in found.items()]
        self.personal = default_targets(project, state, personal=True)
        self.loaded = sorted((file for file in own if not file.scope), key=lambda file: file.name not in self.main)
        self.nested = [file for file in own if file.scope and file.audience == "team"][:_MOST_NESTED]

    def section(self, seen: Container[str], news: str) -> tuple[list[str], dict[str, str]]:
        """The packet's lines, and the version of each file in them.

        Of a version that is `seen`, or that finds no room, they hold the headings and what is closest to the `news`.
        """
        lines = [f"The main file is {one_line(' and '.join(self.main))}."]
        if any(name.startswith(("~", "/")) for name in self.personal):
            lines.append(
                "What is `personal` will be loaded in all of this person's projects, so it must suit them all."
            )
        room, budget, wanted = WHOLE_TOKENS, load_config().token_budget, set(terms(news))
        for file in self.loaded:
            numbered = _numbered(file)
            known = version(file) in seen
            fitting = _excerpt(file, numbered, wanted, min(room, _EXCERPT_TOKENS) if known else room)
            room -= _tokens(fitting.values())
            notes = [] if file.audience == "team" else ["personal"]
            if known:
                notes.append("checked before, so report nothing of it in `written`")
            elif (tokens := estimate_tokens(file.file.text)) > budget:
                notes.append(f"over budget: {tokens} tokens of {budget}")
            if spans := ", ".join(f"{span.start + 1}-{span.end}" for span in tool_spans(file)):
                notes.append(f"a tool writes lines {spans}, so add, change and report nothing there")
            if len(fitting) < len(numbered):
                notes.append("only some lines are shown")
            lines += [f"### File {one_line(file.name)}{''.join(f' ({note})' for note in notes)}", *fitting.values()]
        if self.nested:
            lines.append("### Nested files, loaded only for their folder or paths")
            lines += [one_line(f"{file.name} ({file.scope})", 200) for file in self.nested]
        return lines, {file.name: version(file) for file in self.loaded}


def version(file: Surveyed) -> str:
    return digest(encode(f"{file.name}\n{file.file.text}"))


def tool_spans(file: Surveyed) -> list[Span]:
    return managed_spans(file.file.outline, len(split_lines(file.file.text)))


def _numbered(file: Surveyed) -> dict[int, str]:
    return {
        at: f"{at + 1}|{' ' * min(len(line) - len(line.lstrip()), 8)}{one_line(line, _LONGEST_LINE)}"
        for at, line in enumerate(shown_lines(file.file))
        if one_line(line)
    }


def _tokens(lines: Iterable[str]) -> int:
    return estimate_tokens("\n".join(lines))


def _excerpt(file: Surveyed, numbered: dict[int, str], wanted: set[str], room: int) -> dict[int, str]:
    """Headings first, then whole items and paragraphs, by how many of their rare words are wanted."""
    if _tokens(numbered.values()) <= room:
        return numbered
    outline = file.file.outline
    spans = {at: range(at, at + 1) for at in numbered}
    for statement in outline.statements:
        spans.update(dict.fromkeys(range(statement.start, statement.end), range(statement.start, statement.end)))
    words = {span: {term for at in span for term in terms(numbered.get(at, ""))} for span in spans.values()}
    counts = Counter(term for own in words.values() for term in own)
    headings = {section.start for section in outline.sections[1:]}

    def closeness(span: range) -> float:
        return sum(log(len(words) / counts[term]) for term in sorted(words[span] & wanted)) / (len(words[span]) + 8)

    kept: list[int] = []
    for span in sorted(words, key=lambda span: (span.start not in headings, -closeness(span), span.start)):
        own = [at for at in span if at in numbered]
        if (cost := _tokens(numbered[at] for at in own) + 1) <= room:
            kept += own
            room -= cost
    return {at: numbered[at] for at in sorted(kept)}
