"""The sentences of the instruction files, each with what its surroundings add to its meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pipeline.instructions.loading import sentences, shown_text
from pipeline.instructions.markdown import Section, Statement
from pipeline.instructions.survey import Surveyed
from pipeline.store.events import Agent
from pipeline.text.stance import Stance, stance

KEEP_MARK = "<!-- audit: keep -->"
_LONGEST_RULE = 600
_LABEL = re.compile(r"^\W*(?:(?:important|critical|note|rule|warning|remember)\W*:\W*)?", re.IGNORECASE)
_DIRECTIVE = re.compile(
    r"(?:^|[:,;—] )(?:add|ask|avoid|branch|bump|call|check|commit|create|delete|deploy|do|document|edit|ensure|favou?r"
    r"|follow|format|include|indent|install|keep|leave|limit|log|make|merge|mock|name|no|only|open|pin|place|prefer"
    r"|prefix|push|put|read|rebase|remove|return|run|set|sign|skip|sort|squash|store|treat|update|use|validate|verify"
    r"|wrap|write|utilise[rz]?)\s"
    r"|\b(?:always|never|must|should|don['’]t|do not|forbidden|not allowed|maximum|toujours|jamais)\b|不要|禁止|必须",
    re.IGNORECASE,
)
_NEGATIVE_LEAD = re.compile(
    r"\W*(?:(?:you|agents?|we|things to|what) )?(?:(?:do|must|should) ?n[o'’]ts?|not to do|never(?: \w+)?|avoid"
    r"|forbidden"
    r"|anti-?patterns|bad|wrong)\W*",
    re.IGNORECASE,
)
_NO_RULE = re.compile(r"[:?]$|\b(?:no need|need not|(?:not|n['’]t) (?:need|have to|required))\b", re.IGNORECASE)
_LEANS_BACK = re.compile(r"(?:Must|Should|This|These|It|They|Then|Otherwise|Only \w+s)\b")
_CONDITION = re.compile(r"^\W*(?:when|if|for|in|on|during|adding|creating|option|step|phase|example)\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Written:
    """One sentence."""

    source: Surveyed
    statement: Statement
    whole: str
    """The list item or paragraph that holds it, redacted."""
    text: str
    lead: str
    """The line that introduces its list, if any."""
    heading: str
    has_children: bool

    @property
    def line(self) -> int:
        return self.statement.start + 1

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.line}"

    @cached_property
    def negated(self) -> bool:
        """An item under "Don't:" is a ban, though its own words do not say so."""
        marked = self.text.startswith("❌") or _NEGATIVE_LEAD.fullmatch(self.lead or self.heading)
        return bool(marked) and not stance(self.text).banned

    @cached_property
    def meaning(self) -> str:
        """The sentence as it would have to be said on its own."""
        plain = self.text.replace("**", "").replace("__", "")
        plain = plain if plain.startswith("`") else _LABEL.sub("", plain)
        return f"Do not {plain}" if self.negated else plain

    @property
    def stance(self) -> Stance:
        return stance(self.meaning)

    @cached_property
    def is_rule(self) -> bool:
        """It tells the agent what to do, rather than describing something or introducing a list."""
        return not _NO_RULE.search(self.meaning) and not self.text.startswith("|") and len(self.text) <= _LONGEST_RULE and _DIRECTIVE.search(self.meaning) is not None

    @cached_property
    def setting(self) -> str:
        """What it holds for, if it is a step of a procedure or stands under a condition; else empty."""
        if (
            self.lead
            and not _NEGATIVE_LEAD.fullmatch(self.lead)
            and (self.statement.indent or _CONDITION.match(self.lead))
        ):
            return self.lead
        if _CONDITION.match(self.heading) or self.statement.marker[:1].isdigit():
            return f"{self.heading} {self.lead}".strip()
        follows = not self.whole.startswith(self.text)
        return self.whole if follows and (_CONDITION.match(self.whole) or _LEANS_BACK.match(self.text)) else ""

    @cached_property
    def readers(self) -> frozenset[Agent]:
        return frozenset(a for a, last in self.source.readers.items() if last is None or self.statement.end <= last)


def written_in(files: list[Surveyed]) -> list[Written]:
    written: list[Written] = []
    for own in files:
        examples = _example_lines(own.file.text)
        for section in own.file.outline.sections:
            written += (sentence for sentence in _section(own, section) if sentence.statement.start not in examples)
    return written


def _example_lines(text: str) -> set[int]:
    lines: set[int] = set()
    opened = None
    for number, line in enumerate(text.split("\n") if "<example" in text else ()):
        if opened is None and line.lstrip().startswith("<example"):
            opened = number
        if opened is not None and "</example" in line:
            lines.update(range(opened, number + 1))
            opened = None
    return lines


def _section(source: Surveyed, section: Section) -> Iterator[Written]:
    above: list[Statement] = []
    for statement, following in zip(section.statements, [*section.statements[1:], None], strict=False):
        while above and not _introduces(above[-1], statement):
            above.pop()
        lead = above[-1].text if above else ""
        above.append(statement)
        if KEEP_MARK in statement.text:
            continue
        whole = shown_text(statement)
        has_children = following is not None and _introduces(statement, following)
        for text in sentences(whole):
            yield Written(source, statement, whole, text, lead, section.title, has_children)


def _introduces(statement: Statement, item: Statement) -> bool:
    if statement.marker:
        return bool(item.marker) and item.indent > statement.indent
    return bool(item.marker) and statement.text.rstrip("*_").endswith(":")
