"""The sentences of the instruction files, each with what its surroundings add to its meaning."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from pipeline.instructions.loading import shown, shown_text
from pipeline.instructions.markdown import Statement
from pipeline.instructions.phrasing import EMPHATIC as EMPHATIC
from pipeline.instructions.phrasing import IMPERATIVE, sentences
from pipeline.instructions.survey import Surveyed
from pipeline.text.stance import Stance, stance
from pipeline.text.wording import gist, plain

KEEP_MARK = "<!-- audit: keep -->"
_LONGEST_RULE = 600
_LABEL = re.compile(r"^\W*(?:(?:important|critical|note|rule|warning|remember)\W*:\W*)?", re.IGNORECASE)
_BOLD_LABEL = re.compile(r"\*\*([^*`]{1,40})(?::\*\*|\*\*:) +(?=\S)")
_DEMAND = re.compile(r"^(?:every|each|all|new) .{1,40} (?:needs?|requires?) | required\b", re.IGNORECASE)
_NO_RULE = re.compile(r"[:?]$|\b(?:no need|need not|(?:not|n['’]t) (?:need|have to|required))\b", re.IGNORECASE)
# A table's row, a checklist's item and a numbered title.
_RESTATES = re.compile(r"\||\[[ xX]\] |\*\*\d+\. [^*]+\*\*$")
_REFERS_BACK = re.compile(
    r".*\b(?:instead(?! of)|too\W*$|as well\W*$)|Instead|(?:Must|Should|This|These|It|They|Then|Otherwise|Only \w+s)\b"
)
_RULE_LIST = re.compile(r"\b(?:rules|guidelines|conventions|principles|practices|standards)\b", re.IGNORECASE)
_CONDITION = re.compile(
    r"^\W*(?!in general|for (?:all|every))(?:when|if|for|in|on|during|adding|creating|option|step|phase|example)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class RuleSentence:
    """One sentence."""

    source: Surveyed
    statement: Statement
    whole: str
    """The list item or paragraph that holds it, redacted."""
    text: str
    offset: int
    """Where `text` starts in `whole`."""

    @property
    def lead(self) -> str:
        """The line that introduces its list, if any."""
        return next(iter(self.statement.leads), "")

    @property
    def heading(self) -> str:
        return next(iter(self.statement.headings), "")

    @property
    def has_children(self) -> bool:
        return self.statement.has_children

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
    def is_needed_by_what_follows(self) -> bool:
        """It is the title of what follows, or what follows refers to it."""
        rest = self.whole[self.offset + len(self.text) :].strip()
        return bool(rest and (_REFERS_BACK.match(rest) or (self.text.startswith("**") and self.text.endswith("**"))))

    @cached_property
    def negated(self) -> bool:
        """An item under "Don't:" is a ban, though its own words do not say so."""
        return self.offset == 0 and self.statement.meaning != self.statement.text

    @cached_property
    def meaning(self) -> str:
        """The sentence as it would have to be said on its own."""
        if self.negated:
            return sentences(shown(self.statement.meaning))[0]
        bare = self.text.replace("**", "").replace("__", "")
        return bare if bare.startswith("`") else _LABEL.sub("", bare)

    @cached_property
    def label(self) -> str:
        """As in "**Tests:** mock nothing". It may limit where the rule holds, or be a mere title."""
        label = found[1] if (found := _BOLD_LABEL.match(self.text)) else ""
        tells = IMPERATIVE.match(f"{label} ") or EMPHATIC.search(label) or stance(label).banned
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
        return bool(IMPERATIVE.search(self.meaning) or EMPHATIC.search(self.meaning) or _DEMAND.search(self.meaning))

    @cached_property
    def setting(self) -> str:
        """What it holds for, if it stands under a condition or is a step of a procedure; else empty."""
        if self.offset and (_CONDITION.match(self.whole) or _REFERS_BACK.match(self.text)):
            return self.whole
        if condition := next(filter(_CONDITION.match, (self.lead, self.heading)), None):
            return condition
        is_step = self.statement.marker[:1].isdigit() or (self.lead and self.statement.indent)
        stands_alone = EMPHATIC.search(self.meaning) or _RULE_LIST.search(
            f"{self.heading} {self.lead}" if self.statement.indent else self.lead or self.heading
        )
        return f"{self.heading} {self.lead}".strip() if is_step and not stands_alone else ""

    @cached_property
    def readers(self) -> frozenset[str]:
        return frozenset(a for a, last in self.source.readers.items() if last is None or self.statement.end <= last)


def sentences_in(files: list[Surveyed]) -> list[RuleSentence]:
    return [sentence for own in files for sentence in _written(own)]


def _written(source: Surveyed) -> Iterator[RuleSentence]:
    for statement in source.file.outline.statements:
        if not statement.in_force or KEEP_MARK in statement.text:
            continue
        whole, offset = shown_text(statement), 0
        for text in _sentences(statement, whole):
            offset = whole.index(text, offset)
            yield RuleSentence(source, statement, whole, text, offset)
            offset += len(text)


def _sentences(statement: Statement, whole: str) -> list[str]:
    """People also write a rule to a line, with no full stop. A table's row stays whole."""
    starts = [at + 1 for at in statement.breaks if whole == statement.text]
    own = [
        at
        for at in starts
        if whole[at].isupper()
        and whole[at + 1 : at + 2].islower()
        and (IMPERATIVE.match(whole[at : at + 30]) or EMPHATIC.match(whole, at))
    ]
    lines = [whole[start:end].rstrip() for start, end in pairwise([0, *own, len(whole)])]
    return lines if whole.startswith("|") else [text for line in lines for text in sentences(line)]
