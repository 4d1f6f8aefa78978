"""The parts of an instruction file that a tool writes, and would write again over any edit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.instructions.markdown import Markup, Outline, without_code
from pipeline.text.lazy import regex

_OPENS = frozenset({"begin", "start", "starts", ">>>", "[[[", "#region"})
_CLOSES = frozenset({"end", "ends", "stop", "<<<", "/", "#endregion"})
_WORD = regex(r">>>|<<<|\[\[\[(?!end)|#(?:end)?region|(?<=<!--) ?/|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_INLINE_MARK = regex(r"<!--[^<>]{1,200}-->|^\[(?://|comment)\]: .*")
_HEADING_MARK = regex(r"^\W*(?:BEGIN|START|END)\b|\b(?:BEGIN|START|END)\W*$|>>>|<<<")
_TAG = regex(r"<(/?)([\w:-]+)")
_FOR_PEOPLE = regex(r"\b(?:manual (?:additions|edits)|(?:custom|user) (?:rules|content|additions|notes))\b", re.I)
_MANUAL_BELOW = regex(r"<!--\s*manual\b|.*\bbelow\b.*\b(?:preserved|kept)\b", re.IGNORECASE)
_LINTER = regex(r"prettier-ignore|markdownlint|cspell|vale ", re.IGNORECASE)
_NOTICE = regex(
    r"\b(?:do not|don['’]t|never) (?:\w+ )?(?:edit|modify)\b|\b(?:auto(?:matically)?[- ]?|@)generated\b|@generated"
    r"|\bgenerated(?::| (?:by|from|with|file)\b)|\bmanaged by\b|\b(?:will be|are|is|gets?) overwritten\b",
    re.IGNORECASE,
)
_NOTICE_IN_PROSE = regex(
    r"\W*(?:(?:note|warning|important)\W+)?(?:auto[- ]?generated(?: file| from| by|\W*$|\W+do not)"
    r"|generated (?:file|by|from)\b.*(?:do not edit|overwrit)"
    r"|do not (?:edit|modify)(?: this file|\W+(?:this|generated)|\W*$)"
    r"|this (?:file|document) (?:is|was) (?:auto\w*[- ]?generated|managed by"
    r"|generated (?:from|.*(?:not edit|overwrit))))",
    re.IGNORECASE,
)
_SECTION_NOTICE_IN_PROSE = regex(
    r"\W*_?(?:(?:note|warning|important)\W+)?(?:do not (?:edit|modify) this section"
    r"|(?:this|the following) section (?:is|was) (?:auto\w*[- ]?generated|generated (?:by|from|auto)|managed by))",
    re.IGNORECASE,
)
_HEAD_LINES = 12
_MOST_OPEN = 50


class Span(NamedTuple):
    """Lines that take no new rule. `end` is exclusive."""

    start: int
    end: int
    managed: bool = True
    """False for a person's own markup, such as `<details>`, whose lines may still be changed."""


def closed_spans(outline: Outline, line_count: int) -> list[Span]:
    spans = [*_comment_pairs(outline, line_count), *_tag_pairs(outline)]
    sections = [*_marked_sections(outline, line_count), *_announced_sections(outline, line_count)]
    retired = [Span(section.start, section.end, managed=False) for section in outline.sections if section.is_retired]
    return spans + [span for span in sections if not _within(spans, span.start)] + retired


def managed_spans(outline: Outline, line_count: int) -> list[Span]:
    """The lines that a tool writes, in a file that also has lines for people."""
    manual = manual_span(outline, line_count) if generated_notice(outline, line_count) else None
    spans = [span for span in closed_spans(outline, line_count) if span.managed]
    return [*spans, Span(0, manual.start)] if manual else spans


def generated_notice(outline: Outline, line_count: int) -> str:
    """The words at the head of the file which say that a tool writes all of it; else nothing."""
    pairs = [*_comment_pairs(outline, line_count), *_tag_pairs(outline)]
    head = min([_HEAD_LINES + outline.sections[0].start, *(s.start for s in outline.sections[2:3])])
    notices = [(m.start, m.text) for m in outline.markup if _NOTICE.search(m.text) and not _is_about_section(m)]
    for section in outline.sections[:2]:
        texts = [(section.start, section.title), *((s.start, s.text) for s in section.statements if not s.marker)]
        notices += [(line, text) for line, text in texts if _NOTICE_IN_PROSE.match(text[:300])]
    found = (text for line, text in notices if line < head and not _within(pairs, line))
    return " ".join(next(found, "").removeprefix("<!--").removesuffix("-->").split())


def manual_span(outline: Outline, line_count: int) -> Span | None:
    """The lines that a generated file sets aside for people, between two markers or below one."""
    marked = {markup.start for markup in outline.markup if _FOR_PEOPLE.search(markup.text)}
    pairs = (span for span in _pairs(list(_marks(outline)), line_count) if span.start in marked)
    between = [Span(span.start + 1, span.end - 1, False) for span in pairs if span.end > span.start + 1]
    below = [Span(markup.end, line_count, False) for markup in outline.markup if _MANUAL_BELOW.match(markup.text[:300])]
    return next(iter(between + below), None)


def _within(spans: list[Span], line: int) -> bool:
    return any(span.start <= line < span.end for span in spans)


def _is_about_section(markup: Markup) -> bool:
    return re.search(r"\b(?:section|block|below|table)\b", markup.text, re.IGNORECASE) is not None


def _marks(outline: Outline) -> Iterator[Markup]:
    yield from (markup for markup in outline.markup if markup.text.startswith("<!--"))
    for section in outline.sections:
        if _HEADING_MARK.search(section.title):
            yield Markup(section.title, section.start, section.start + 1)
        for statement in section.statements:
            for text in _INLINE_MARK.findall(without_code(statement.text)):
                yield Markup(text, statement.start, statement.end)


def _comment_pairs(outline: Outline, line_count: int) -> Iterator[Span]:
    marks = [mark for mark in _marks(outline) if not (_FOR_PEOPLE.search(mark.text) or _LINTER.search(mark.text))]
    return _pairs(marks, line_count)


def _pairs(marks: list[Markup], line_count: int) -> Iterator[Span]:
    """An end marker closes the earlier marker that shares most of its words."""
    waiting: list[tuple[Markup, set[str]]] = []
    for mark in sorted(marks, key=lambda mark: mark.start):
        ordered = [word.strip().lower() for word in _WORD.findall(mark.text[:300])]
        words = set(ordered)
        if _CLOSES & words and next(word for word in ordered if word in _OPENS | _CLOSES) in _CLOSES:
            fits = [(len(words & other), bool(other & _OPENS), at) for at, (_, other) in enumerate(waiting)]
            shared, opens, at = max(fits, default=(0, False, 0))
            if shared or opens:
                yield Span(waiting[at][0].start, mark.end)
                del waiting[at:]
                continue
        waiting = [*waiting[-_MOST_OPEN:], (mark, words)]
    for mark, words in waiting:
        if words & _OPENS and _NOTICE.search(mark.text):
            yield Span(mark.start, line_count)


def _tag_pairs(outline: Outline) -> Iterator[Span]:
    waiting: dict[str, list[int]] = {}
    for markup in outline.markup:
        if tag := _TAG.match(markup.text):
            closes, name = tag.groups()
            if not closes:
                waiting.setdefault(name, []).append(markup.start)
            elif waiting.get(name):
                # Tools put their own name in the tag: `<acme-guidelines>`, not `<rules>`.
                yield Span(waiting[name].pop(), markup.end, managed="-" in name or ":" in name)


def _announced_sections(outline: Outline, line_count: int) -> Iterator[Span]:
    """Sections whose first words say that a tool writes them."""
    for own in outline.sections[1:]:
        if any(not s.marker and _SECTION_NOTICE_IN_PROSE.match(s.text[:300]) for s in own.statements[:1]):
            after = (s.start for s in outline.sections if s.start > own.start and s.level <= max(own.level, 2))
            yield Span(own.start, next(after, line_count))


def _marked_sections(outline: Outline, line_count: int) -> Iterator[Span]:
    """Sections with a "do not edit" comment and no end marker."""
    for markup in outline.markup:
        if _MANUAL_BELOW.match(markup.text[:300]):
            continue
        if _NOTICE.search(markup.text) and (_is_about_section(markup) or markup.start >= _HEAD_LINES):
            own = [section for section in outline.sections if section.start <= markup.end + 1][-1]
            after = (s.start for s in outline.sections if s.start > own.start and s.level <= max(own.level, 2))
            below = re.search(r"below this|everything below", markup.text, re.IGNORECASE)
            under_heading = own.level > 1 and own.blocks[:1] and own.blocks[0].start == markup.start
            yield Span(own.start if under_heading else markup.start, line_count if below else next(after, line_count))
