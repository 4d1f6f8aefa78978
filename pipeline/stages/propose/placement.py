"""Finds the place in an instruction file where a new rule belongs.

In order of preference: a list of like rules under a fitting heading, the end of a section on the rule's subject, or a
new section. A line or heading that the proposal names comes before all of these.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from pipeline.instructions.managed import Span, closed_spans, generated_notice, manual_span
from pipeline.instructions.markdown import Outline, Section, SectionBlock, Statement
from pipeline.instructions.phrasing import EMPHATIC, IMPERATIVE
from pipeline.stages.propose.topics import GENERAL, Fit, Subject, names_rules
from pipeline.text.lazy import regex
from pipeline.text.literal import markdown_literal

# "`make test` - runs the tests", "Feature", "[Guide](guide.md)", "[ ] Tests pass"
_CATALOGUE_ITEM = regex(r"\W{0,2}`[^`]+`\W{0,2}(?: ?[-–—:→(]| for |$)|\[|[^:]{1,30}: `[^`]+`\W*$|[!-~]+(?: \S+)?$")
# "Run one test: `make one`"
_LABELLED_CODE = regex(r"[^:`]{1,40}: `")
_APPENDIX = regex(
    r"\W*(?:references?|see also|licen[cs]e|(?:useful )?links|(?:additional )?resources|further reading)\W*", re.I
)
_DEEPEST_HEADING = 6


class Insertion(NamedTuple):
    line: int
    lines: list[str]
    """What to insert before that line, without line ends."""


def place(
    outline: Outline, lines: list[str], rule: str, *, heading: str = "", after: str = "", before_line: int | None = None
) -> Insertion:
    """`before_line` bounds the part of the file that the agent loads."""
    file, subject = _OpenParts(outline, lines, before_line), Subject(rule)
    if after and (insertion := _after(file, after, rule)):
        return insertion
    if heading:
        return _under_heading(file, heading, subject, rule)
    fitting = [(fit, section) for section in file.sections if (fit := file.fit(section, subject))]
    fitting.sort(key=lambda pair: (-pair[0], pair[1] is file.top, not names_rules(pair[1].title), pair[1].level))
    for _, section in fitting:
        if block := next((b for b in file.blocks(section) if _lists_like_rules(file, b, section, subject)), None):
            return _next_item(block, lines, rule)
    for fit, section in fitting:
        is_fitting = fit > Fit.GENERAL or (names_rules(section.title) and not file.children(section))
        if any(block.kind == "ordered_list" for block in section.blocks):  # only a heading on its own subject will do
            is_fitting = subject.fit(section.title) > Fit.GENERAL
        if is_fitting and section is not file.top and (insertion := _at_end(file, section, rule)):
            return insertion
    return _new_section(file, [section for fit, section in fitting if fit == Fit.GENERAL], subject, rule)


def open_headings(outline: Outline, lines: list[str]) -> list[Section]:
    """The sections that `place` can be sent to by name."""
    named: dict[tuple[str, ...], Section] = {}
    for section in _OpenParts(outline, lines, None).sections[1:]:
        named.setdefault(tuple(_bare(section.title)), section)
    return [section for section in named.values() if section.title]


class _OpenParts:
    """The parts of a file that its owner writes and that the agent loads."""

    def __init__(self, outline: Outline, lines: list[str], before_line: int | None) -> None:
        self.outline, self.lines = outline, lines
        self.spans = closed_spans(outline, len(lines))
        self.end = min(bound for bound in (before_line, outline.unclosed, len(lines)) if bound is not None)
        self.manual = manual_span(outline, len(lines)) if generated_notice(outline, len(lines)) else None
        if self.manual:
            self.spans.append(Span(0, self.manual.start))
            self.end = min(self.end, self.manual.end)
        headed = [section for section in outline.sections[1:] if self.is_open(section.start, section.start + 1)]
        self.sections = [outline.sections[0], *headed]
        has_title = bool(headed) and headed[0].level == 1 and not names_rules(headed[0].title)
        is_sole = bool(headed) and all(section.level > headed[0].level == 1 for section in headed[1:])
        self.top = headed[0] if has_title or (is_sole and headed[0].level == 1) else outline.sections[0]
        """The section under the file's title."""

    def is_open(self, start: int, end: int) -> bool:
        return end <= self.end and not any(start < span.end and span.start < end for span in self.spans)

    def blocks(self, section: Section) -> list[SectionBlock]:
        return [b for b in section.blocks if b.kind not in ("hr", "markup") and self.is_open(b.start, b.end)]

    def children(self, section: Section) -> list[Section]:
        return [other for other in self.sections if other.parent is section]

    def fit(self, section: Section, subject: Subject) -> Fit:
        if section is self.top or not section.level:
            return Fit.GENERAL if subject.may_stand_under(section.title) or self._is_name(section) else Fit.NONE
        above = section.parent
        while above and above.level and above is not self.top:
            if self.is_open(above.start, above.start + 1) and not subject.may_stand_under(above.title):
                return Fit.NONE
            above = above.parent
        fit = subject.fit(section.title)
        # "Rules" under "Git" is about Git.
        return max(fit, subject.fit(section.parent.title)) if fit and section.parent else fit

    def _is_name(self, title: Section) -> bool:
        """The title names the project, and is not the first of several topics."""
        return not any(section.level == 1 and section is not title for section in self.sections)

    def end_of(self, section: Section) -> int:
        """Where the next section starts that is not a part of this one."""
        later = (s.start for s in self.outline.sections if s.start > section.start and s.level <= section.level)
        return next(later, len(self.lines))

    def last_gap(self, limit: int, level: int) -> int:
        """The last line up to `limit` at which a heading of this level splits no section and no closed part."""
        limit, first = min(limit, self.end), self.outline.sections[0].start
        bounds = {self.end, len(self.lines)} if self.manual or self.end == self.outline.unclosed else {len(self.lines)}
        bounds |= {s.start for s in self.outline.sections[1:] if s.level <= level} | {span.start for span in self.spans}
        free = (at for at in bounds if at <= limit and not any(s.start < at < s.end for s in self.spans))
        return max(first, max(free, default=first))


def _items(block: SectionBlock) -> list[Statement]:
    listed = [statement for statement in block.statements if statement.marker]
    return [statement for statement in listed if statement.indent <= listed[0].indent + 1]


def _is_plain_list(block: SectionBlock) -> bool:
    """Its items mean what they say, unlike those under "Never:"."""
    items = _items(block)
    return block.kind.endswith("_list") and bool(items) and all(item.meaning == item.text for item in items)


def _is_among_steps(block: SectionBlock, section: Section) -> bool:
    """It is numbered, or is a step's details that are indented too little for Markdown to nest them.

    Under "Rules" too, numbers may be those of a procedure, and words cannot tell.
    """
    numbered = [own for own in section.blocks if own.kind == "ordered_list"]
    if not numbered or block.start < numbered[0].start:
        return False
    return block.start <= numbered[-1].start or _items(block)[0].indent > 0


def _lists_like_rules(file: _OpenParts, block: SectionBlock, section: Section, subject: Subject) -> bool:
    items = _items(block)
    if not _is_plain_list(block) or _is_among_steps(block, section):
        return False
    lead = next(iter(items[0].leads), "")
    if lead and not (subject.fit(lead) or (subject.may_stand_under(lead) and names_rules(lead))):
        return False
    is_whole_file = section is file.top and section is file.sections[-1]
    titled = names_rules(lead or section.title) or is_whole_file
    rules = sum(_is_rule(item.text) for item in items)
    others = sum(not _is_rule(item.text) and bool(_CATALOGUE_ITEM.match(item.text)) for item in items)
    in_sentences = all(item.text.endswith(".") for item in items)  # as our own lines are, whatever their verb
    if titled or ((rules or in_sentences) and subject.fit(section.title) > Fit.GENERAL):
        return 2 * others <= len(items)
    return 2 * rules >= len(items)


@lru_cache(maxsize=4096)
def _is_rule(text: str) -> bool:
    plain = text.replace("**", "")
    if plain.startswith("[") or _LABELLED_CODE.match(plain):
        return False
    return bool(EMPHATIC.search(plain) or (not plain.startswith("`") and IMPERATIVE.search(plain)))


def _after(file: _OpenParts, text: str, rule: str) -> Insertion | None:
    """As the next item or paragraph, unless that parts a list from its lead-in or puts the rule among bans or steps."""
    blocks = ((section, block) for section in file.sections for block in file.blocks(section))
    found = [(section, block, own) for section, block in blocks for own in block.statements if own.text == text]
    if len(found) != 1:
        return None
    section, block, anchor = found[0]
    if block.kind == "paragraph":
        is_lead = any(own.leads[-1:] == (text,) for own in file.outline.statements) or text.rstrip("*_").endswith(":")
        return None if is_lead else _spaced(file.lines, block.end, [rule])
    items = _items(block)
    if not _is_plain_list(block):
        return None
    if _is_among_steps(block, section) and not names_rules(next(iter(items[0].leads), section.title)):
        return None
    following = next((item for item in items if item.start > anchor.start), None)
    if following is None or block.kind == "ordered_list":  # the items keep their numbers
        return _next_item(block, file.lines, rule)
    gap = [] if file.lines[following.start - 1].strip() else [""]
    return Insertion(following.start, [f"{' ' * following.indent}{following.marker} {rule}", *gap])


def _under_heading(file: _OpenParts, heading: str, subject: Subject, rule: str) -> Insertion:
    """In the open section of that name, or else in a new one. `Git > Reviews` names a part of the section `Git`."""
    section = _named(file.sections[1:], heading)
    if section is None:
        above, _, name = heading.rpartition(" > ")
        parent = _named(file.sections[1:], above) if above else None
        section = _named(file.children(parent) if parent else file.sections[1:], name)
        if section is None:
            return _new_section(file, [], subject, rule, markdown_literal(name), parent)
    blocks = file.blocks(section)
    if block := next((b for b in blocks if _lists_like_rules(file, b, section, subject)), None):
        return _next_item(block, file.lines, rule)
    # Where the section ends under a bold line or a colon, only its start is clear of them.
    start = section.blocks[0].start if section.blocks else section.end
    return _at_end(file, section, rule) or _spaced(file.lines, start, [rule])


def _named(sections: list[Section], title: str) -> Section | None:
    return next((section for section in sections if _bare(section.title) == _bare(title)), None)


def _bare(title: str) -> list[str]:
    """Without case, emphasis, emoji or a number in front."""
    return re.findall(r"[^\W_]+[+#]*", re.sub(r"^\W*\d+[.)] ", "", title).casefold()) or [title]


def _next_item(block: SectionBlock, lines: list[str], rule: str) -> Insertion:
    first, last = _items(block)[0], _items(block)[-1]
    marker = last.marker
    if marker[0].isdigit() and (first is last or first.marker != marker):
        marker = f"{int(marker[:-1]) + 1}{marker[-1]}"
    gap = [""] if first is not last and not lines[last.start - 1].strip() else []
    below = [""] if block.end < len(lines) and lines[block.end].strip() and lines[block.end][0] not in "#<" else []
    return Insertion(block.end, [*gap, f"{' ' * last.indent}{marker} {rule}", *below])


def _at_end(file: _OpenParts, section: Section, rule: str) -> Insertion | None:
    blocks = file.blocks(section)
    if not blocks:
        heading_end = section.blocks[0].start if section.blocks else section.end
        return _spaced(file.lines, heading_end, [f"{_bullet(file)} {rule}"]) if heading_end <= file.end else None
    paragraphs = [block.statements[-1].text for block in blocks if block.kind == "paragraph"]
    # A bold line works as a subheading, and a last colon waits for what follows.
    if any(text.startswith("**") and text.rstrip(":").endswith("**") for text in paragraphs):
        return None
    if blocks[-1].kind == "paragraph" and paragraphs[-1].endswith(":"):
        return None
    # A bullet after bullets would become one of them.
    as_prose = blocks[-1].kind in ("bullet_list", "paragraph")
    return _spaced(file.lines, blocks[-1].end, [rule if as_prose else f"{_bullet(file)} {rule}"])


def _new_section(
    file: _OpenParts,
    general: list[Section],
    subject: Subject,
    rule: str,
    heading: str = "",
    parent: Section | None = None,
) -> Insertion:
    headed = [section for section in file.sections[1:] if section is not file.top]
    level, limit = min((section.level for section in headed), default=2), len(file.lines)
    title = subject.topic.heading
    holders = (s for s in general if s is not file.top and names_rules(s.title) and file.children(s))
    if parent and parent.level < _DEEPEST_HEADING:
        level, limit = min((s.level for s in file.children(parent)), default=parent.level + 1), file.end_of(parent)
    elif holder := next(holders, None):
        level, limit = file.children(holder)[0].level, file.end_of(holder)
        title = "General" if subject.topic is GENERAL else title
    else:
        for section in reversed([section for section in headed if section.level == level]):
            if not _APPENDIX.fullmatch(section.title):
                break
            limit = section.start
    if any(section.title.casefold() == title.casefold() for section in file.outline.sections):
        title = "General rules" if subject.topic is GENERAL else f"{title} rules"
    at = file.last_gap(limit, level)
    above = next((block for s in reversed(file.sections) if s.start < at for block in reversed(s.blocks)), None)
    if parent and above and above.kind == "hr" and file.is_open(above.start, above.end):  # it closes the parent
        at = above.start
    if at <= file.top.start and file.top.blocks and file.end < len(file.lines) and file.top.blocks[0].start <= file.end:
        # The first section alone is longer than what is loaded.
        return _spaced(file.lines, file.top.blocks[0].start, [rule])
    return _spaced(file.lines, at, [f"{'#' * level} {heading or title}", "", f"{_bullet(file)} {rule}"])


def _bullet(file: _OpenParts) -> str:
    return next((s.marker for s in file.outline.statements if s.marker in ("-", "*", "+")), "-")


def _spaced(lines: list[str], at: int, block: list[str]) -> Insertion:
    above = [""] if at and lines[at - 1].strip() else []
    below = [""] if at < len(lines) and lines[at].strip() else []
    return Insertion(at, above + block + below)
