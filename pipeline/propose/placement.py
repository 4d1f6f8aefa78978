"""Finds the place in an instruction file where a new rule belongs."""

from typing import NamedTuple

from pipeline.instructions.markdown import Outline, Section
from pipeline.text.words import terms


class Topic(NamedTuple):
    heading: str
    rule_words: frozenset[str]
    heading_words: frozenset[str]


def _topic(heading: str, rule_words: str, heading_words: str) -> Topic:
    return Topic(heading, frozenset(terms(rule_words)), frozenset(terms(f"{heading} {heading_words}")))


_TOPICS = (
    _topic("Git", "git commit branch push merge rebase pr gh worktree", "commits branches version control pull pr"),
    _topic("Testing", "test pytest jest vitest coverage e2e mock fixture", "quality verification"),
    _topic("Documentation", "docs documentation readme changelog", "docs writing"),
    _topic(
        "Commands",
        "npm pnpm yarn bun pip uv cargo install build lint path sandbox command run script",
        "build tools tooling setup development environment scripts",
    ),
    _topic("Code style", "tabs spaces naming comments types format imports function", "conventions coding standards"),
)
_GENERAL = _topic("Conventions", "", "rules guidelines workflow working instructions preferences practices")


class Insertion(NamedTuple):
    line: int
    lines: list[str]
    """What to insert before that line, without line ends."""


def place(outline: Outline, lines: list[str], rule: str, *, before_line: int | None = None) -> Insertion:
    """Add `rule` as a list item under the fitting heading. `before_line` bounds the part that the agent loads."""
    words = frozenset(terms(rule))
    topic = max(_TOPICS, key=lambda topic: len(topic.rule_words & words))
    topic = topic if topic.rule_words & words else _GENERAL
    last_line = min(bound for bound in (before_line, outline.unclosed, len(lines)) if bound is not None)
    sections = [section for section in outline.sections if section.end <= last_line] or outline.sections[:1]
    headed = [section for section in sections if section.level > 1]
    for wanted in (topic.heading_words, _GENERAL.heading_words):
        fitting = [section for section in headed if wanted & set(terms(section.title))]
        if fitting:
            return _into(max(fitting, key=lambda s: (bool(s.statements), -len(s.title))), lines, rule, last_line)
    last = sections[-1]
    if not headed and (last.statements[-1:] and last.statements[-1].marker):
        return _into(last, lines, rule, last_line)
    end = min(last.end, last_line) if last_line < len(lines) else len(lines)
    if end < len(lines) and last.level == 0 and len(sections) == 1:
        return _spaced(lines, min(last.start, end), [f"- {rule}"])
    return _spaced(lines, end, [f"## {topic.heading}", "", f"- {rule}"])


def _into(section: Section, lines: list[str], rule: str, last_line: int) -> Insertion:
    end = min(section.end, last_line)
    items = [statement for statement in section.statements if statement.marker in ("-", "*", "+")]
    last = section.statements[-1] if section.statements else None
    marker = items[0].marker if items else "-"
    if last and last in items and last.end == end:
        return Insertion(end, [f"{' ' * items[0].indent}{marker} {rule}"])
    return _spaced(lines, end, [f"{marker} {rule}"])


def _spaced(lines: list[str], at: int, block: list[str]) -> Insertion:
    above = [""] if at and lines[at - 1].strip() else []
    below = [""] if at < len(lines) and lines[at].strip() else []
    return Insertion(at, above + block + below)
