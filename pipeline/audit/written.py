"""The sentences of the instruction files, each with what its surroundings add to its meaning."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from pipeline.audit.wording import gist, label_of, plain
from pipeline.instructions.loading import sentences, shown_text
from pipeline.instructions.markdown import Section, Statement
from pipeline.instructions.survey import Surveyed
from pipeline.store.events import Agent
from pipeline.text.stance import Stance, stance

KEEP_MARK = "<!-- audit: keep -->"
_LONGEST_RULE = 600
_LABEL = re.compile(r"^\W*(?:(?:important|critical|note|rule|warning|remember)\W*:\W*)?", re.IGNORECASE)
_VERBS = """
add adhere allow apply ask assert assume avoid branch bump call capitalize catch check choose clean close commit
confirm consult convert create declare define delete deploy describe disable dispatch do document edit enable end
ensure escape explain export expose extract favor favour fix focus follow format group handle hardcode implement
import include indent inline install introduce keep leave limit lint log maintain make mark match mention merge mimic
minimize mirror mock modify move mutate name no only open organize pass pin place prefer prefix preserve propagate
push put raise read rebase rebuild refactor regenerate remove rename replace reply report require respect respond
restart return reuse review run sanitize separate set sign skip sort specify split squash start stick store tag throw
treat try update upgrade use utilise utiliser utilisez validate verify wait wrap write
"""
_IMPERATIVE = re.compile(rf"(?:^|[:,;—] )(?:we |please )?(?:{'|'.join(_VERBS.split())})\s", re.IGNORECASE)
_DEMAND = re.compile(r"^(?:every|each|all|new) .{1,40} (?:needs?|requires?) | required\b", re.IGNORECASE)
EMPHATIC = re.compile(
    r"\b(?:always|never|must|should|don['’]t|do not|forbidden|not allowed|maximum|toujours|jamais)\b|不要|禁止|必须",
    re.IGNORECASE,
)
_NEGATIVE_LEAD = re.compile(
    r"\W*(?:(?:you|agents?|we|things to|what) )?(?:(?:do|must|should) ?n[o'’]ts?|not to do|never(?: \w+)?|avoid"
    r"|forbidden"
    r"|anti-?patterns|bad|wrong)\W*",
    re.IGNORECASE,
)
_BANS = re.compile(r"\W*(?:do not|avoid|no)\b", re.IGNORECASE)
_NO_RULE = re.compile(r"[:?]$|\b(?:no need|need not|(?:not|n['’]t) (?:need|have to|required))\b", re.IGNORECASE)
# A table's row, a checklist's item and a numbered title.
_RESTATES = re.compile(r"\||\[[ xX]\] |\*\*\d+\. [^*]+\*\*$")
_LEANS_BACK = re.compile(
    r".*\b(?:instead(?! of)|too\W*$|as well\W*$)|Instead|(?:Must|Should|This|These|It|They|Then|Otherwise|Only \w+s)\b"
)
_RULE_LIST = re.compile(r"\b(?:rules|guidelines|conventions|principles|practices|standards)\b", re.IGNORECASE)
_CONDITION = re.compile(
    r"^\W*(?!in general|for (?:all|every))(?:when|if|for|in|on|during|adding|creating|option|step|phase|example)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Written:
    """One sentence."""

    source: Surveyed
    statement: Statement
    whole: str
    """The list item or paragraph that holds it, redacted."""
    text: str
    offset: int
    """Where `text` starts in `whole`."""
    lead: str
    """The line that introduces its list, if any."""
    heading: str
    has_children: bool

    @property
    def line(self) -> int:
        return self.line_of(self.text)

    def line_of(self, words: str) -> int:
        """The line, counted from 1, on which these words of it start."""
        return (
            self.statement.start + 1 + bisect_left(self.statement.breaks, self.offset + max(0, self.text.find(words)))
        )

    @property
    def block(self) -> tuple[Surveyed, int]:
        """The same for all sentences of one list item or paragraph."""
        return self.source, self.statement.start

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.line}"

    @property
    def is_leaned_on(self) -> bool:
        """It is the title of what follows, or what follows refers to it."""
        rest = self.whole[self.offset + len(self.text) :].strip()
        return bool(rest and (_LEANS_BACK.match(rest) or (self.text.startswith("**") and self.text.endswith("**"))))

    @cached_property
    def negated(self) -> bool:
        """An item under "Don't:" is a ban, though its own words do not say so."""
        marked = self.text.startswith("❌") or _NEGATIVE_LEAD.fullmatch(self.lead or self.heading)
        return bool(marked and _IMPERATIVE.match(self.text.lstrip("❌* "))) and not _BANS.match(self.text)

    @cached_property
    def meaning(self) -> str:
        """The sentence as it would have to be said on its own."""
        bare = self.text.replace("**", "").replace("__", "")
        bare = bare if bare.startswith("`") else _LABEL.sub("", bare)
        return f"Do not {bare}" if self.negated else bare

    @cached_property
    def label(self) -> str:
        """As in "**Tests:** mock nothing". It may limit where the rule holds, or be a mere title."""
        label = label_of(self.text)
        tells = _IMPERATIVE.match(f"{label} ") or EMPHATIC.search(label) or stance(label).banned
        return label if label and not tells and self.meaning.startswith(f"{label}:") else ""

    @cached_property
    def body(self) -> str:
        """Its meaning in plain words, without the label."""
        return plain(self.meaning[len(self.label) + 1 :].strip() if self.label else self.meaning)

    @cached_property
    def gist(self) -> str:
        return gist(self.body)

    @cached_property
    def stance(self) -> Stance:
        return stance(self.meaning)

    @cached_property
    def is_rule(self) -> bool:
        """It tells the agent what to do, rather than describing something or introducing a list."""
        if len(self.text) > _LONGEST_RULE or _RESTATES.match(self.whole) or _NO_RULE.search(self.meaning):
            return False
        return bool(_IMPERATIVE.search(self.meaning) or EMPHATIC.search(self.meaning) or _DEMAND.search(self.meaning))

    @cached_property
    def setting(self) -> str:
        """What it holds for, if it stands under a condition or is a step of a procedure; else empty."""
        if self.offset and (_CONDITION.match(self.whole) or _LEANS_BACK.match(self.text)):
            return self.whole
        if condition := next(filter(_CONDITION.match, (self.lead, self.heading)), None):
            return condition
        is_step = self.statement.marker[:1].isdigit() or (self.lead and self.statement.indent)
        stands_alone = EMPHATIC.search(self.meaning) or _RULE_LIST.search(
            f"{self.heading} {self.lead}" if self.statement.indent else self.lead or self.heading
        )
        return f"{self.heading} {self.lead}".strip() if is_step and not stands_alone else ""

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
        offset = 0
        for text in _sentences(statement, whole):
            offset = whole.index(text, offset)
            yield Written(source, statement, whole, text, offset, lead, section.title, has_children)
            offset += len(text)


def _sentences(statement: Statement, whole: str) -> list[str]:
    """People also write a rule to a line, with no full stop. A table's row stays whole."""
    starts = [at + 1 for at in statement.breaks if whole == statement.text]
    own = [
        at
        for at in starts
        if whole[at].isupper()
        and whole[at + 1 : at + 2].islower()
        and (_IMPERATIVE.match(whole[at : at + 30]) or EMPHATIC.match(whole, at))
    ]
    lines = [whole[start:end].rstrip() for start, end in pairwise([0, *own, len(whole)])]
    return lines if whole.startswith("|") else [text for line in lines for text in sentences(line)]


def _introduces(statement: Statement, item: Statement) -> bool:
    if statement.marker:
        return bool(item.marker) and item.indent > statement.indent
    return bool(item.marker) and statement.text.rstrip("*_").endswith(":")
