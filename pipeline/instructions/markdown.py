"""The one reader of instruction files: their headings, lists, rules and imports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

from pipeline.instructions.phrasing import is_ban_lead, is_retired, standing_alone
from pipeline.text.lazy import regex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_AFTER_AT = regex(r"@((?:\\ |[^\s`])+)")
_IMPORT = regex(r"(?<!\S)[*_]{0,3}" + _AFTER_AT.pattern)
_MAY_HIDE_AN_IMPORT = regex(r"[`<>\\]|~~~|^(?:    |\t|---)", re.MULTILINE)
_LONE_TAG = regex(r"</?[a-zA-Z][\w:-]*(?: [^<>]*)?>\s*")
_CODE_SPAN = regex(r"(?<!`)(`++).*?(?<!`)\1(?!`)")
_TAG_NAME = regex(r"<(/?)([\w-]++)[^<>]*(?<!/)>")
_STRUCK = regex(r"[*_]{0,3}~~(?:[^~]|~(?!~))+~~[*_.]*(?: ?\([^()]*\)\.?)?")
_LONGEST_STATEMENT = 20_000
_LONGEST_TITLE = 40


@dataclass
class Statement:
    """A list item, paragraph or table row. Lines count from 0, and `end` is exclusive."""

    text: str
    start: int
    end: int
    marker: str = ""
    indent: int = 0
    prefix: str = ""
    """What precedes `text` on its first line."""
    breaks: list[int] = field(default_factory=list)
    """Where in `text` a space stands for the end of a line."""
    leads: tuple[str, ...] = ()
    """The items, the paragraph and a tag such as `<forbidden>` that introduce it, nearest first."""
    headings: tuple[str, ...] = ()
    """The headings over it, nearest first."""
    has_children: bool = False
    in_force: bool = True
    """False if it is struck through, or stands in an `<example>` tag or under "Retired rules"."""

    @cached_property
    def meaning(self) -> str:
        """As it would have to be said on its own: "Force push." under "Never:" is "Do not force push."."""
        return standing_alone(self.text, self.leads + self.headings, listed=bool(self.marker))


@dataclass
class SectionBlock:
    """A part of a section that is not nested in another."""

    kind: str
    """markdown-it's name for it, such as `paragraph`, `bullet_list` or `fence`; or `markup`."""
    start: int
    end: int
    statements: list[Statement] = field(default_factory=list)


@dataclass
class Section:
    title: str
    level: int
    start: int
    end: int
    """The line after its last own content, before any subsection."""
    parent: "Section | None" = None
    blocks: list[SectionBlock] = field(default_factory=list)

    @property
    def statements(self) -> list[Statement]:
        return [statement for block in self.blocks for statement in block.statements]

    @cached_property
    def headings(self) -> tuple[str, ...]:
        """Its title, then those of the sections that hold it."""
        return (self.title, *self.parent.headings) if self.parent else ()

    @cached_property
    def is_retired(self) -> bool:
        return any(map(is_retired, self.headings))


@dataclass
class Markup:
    """A comment, or a tag on a line of its own."""

    text: str
    start: int
    end: int


@dataclass
class Outline:
    sections: list[Section]
    """The first one has no title: it is whatever precedes the first heading."""
    front_matter: str
    unclosed: int | None = None
    """Where a code fence or comment opens and never closes; nothing after it counts."""
    markup: list[Markup] = field(default_factory=list)

    @property
    def statements(self) -> list[Statement]:
        return [statement for section in self.sections for statement in section.statements]

    @property
    def imports(self) -> list[str]:
        texts = (text for section in self.sections for text in (section.title, *(s.text for s in section.statements)))
        return [name for text in texts for name in imports_in(text)]


def imports_in(text: str) -> list[str]:
    names = _IMPORT.findall(without_code(text)) if "@" in text else []
    return list(map(_imported_name, names))


def imports_of(text: str) -> list[str]:
    """A whole file's. Most imports stand at its top, before anything that could hide one, and need no parser."""
    before, at, after = text.removeprefix("\ufeff").rpartition("@")
    top = before + at + after.partition("\n")[0]
    return outline(text).imports if _MAY_HIDE_AN_IMPORT.search(top) else imports_in(top)


def possible_imports(text: str) -> list[str]:
    """Whatever follows an `@`, even in code. It takes no parsing, and holds every import."""
    return list(map(_imported_name, _AFTER_AT.findall(text)))


def _imported_name(written: str) -> str:
    return written.replace("\\ ", " ").partition("#")[0].rstrip(".,;:)*_")


def without_code(text: str) -> str:
    return _CODE_SPAN.sub("", text) if "`" in text else text


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, only a newline ends one, as for git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


@lru_cache(maxsize=64)
def outline(text: str) -> Outline:
    """Callers share the result, and must not change it."""
    lines = [line.rstrip().replace("\r", " ") for line in split_lines(text.removeprefix("\ufeff"))]
    body = lines.index("---", 1) + 1 if lines[:1] == ["---"] and "---" in lines[1:] else 0
    reader = _Reader(lines, Outline([Section("", 0, body, body)], "\n".join(lines[1 : max(1, body - 1)])))
    tokens: list[Token] = []
    parser = _parser()
    parser.block.parse("\n" * body + "".join(f"{line}\n" for line in lines[body:]), parser, {}, tokens)
    for token, following in zip(tokens, [*tokens[1:], *tokens[-1:]], strict=True):
        reader.read(token, following.content)
    return reader.outline


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # People indent lists freely, so the reader decides what is indented code.
    parser = MarkdownIt("commonmark").enable("table").disable(["code", "reference"])
    parser.block.ruler.at("html_block", _markup_rule, {"alt": ["paragraph", "blockquote"]})
    return parser


def _markup_rule(state: "StateBlock", start: int, limit: int, silent: bool) -> bool:
    """Replaces CommonMark's HTML block, which would swallow the Markdown that agents read between two tags."""
    first = state.bMarks[start] + state.tShift[start]
    end = start + 1
    if state.src.startswith("<!--", first):
        while end < limit and state.src.find("-->", state.bMarks[end - 1], state.eMarks[end - 1]) < 0:
            end += 1
        if end == start + 1 and state.src[first : state.eMarks[start]].rpartition("-->")[2][:4] not in ("", "<!--"):
            return False
    elif not _LONE_TAG.fullmatch(state.src, first, state.eMarks[start]):
        return False
    if not silent:
        token = state.push("markup", "", 0)
        token.map, token.content, state.line = [start, end], state.src[first : state.eMarks[end - 1]], end
    return True


class _Reader:
    """Builds an outline from markdown-it's tokens."""

    def __init__(self, lines: list[str], outline: Outline) -> None:
        self.lines, self.outline = lines, outline
        self.items: list[Statement | None] = []
        """For each open list item, its first paragraph."""
        self.marker = ""
        self.lead: Statement | None = None
        self.in_example = False
        self.banning_tag = ""

    def read(self, token: "Token", content: str) -> None:
        if token.type == "list_item_close":
            self.items.pop()
            self.marker = ""
        if token.map is None or token.type == "inline":
            return
        kind, (start, end) = token.type.removesuffix("_open"), token.map
        while end > start + 1 and not self.lines[end - 1]:
            end -= 1
        if token.level == 0:
            if kind in ("paragraph", "heading") and self.lines[start].startswith(("    ", "\t")):
                kind = "code"
            if kind == "heading":
                self._open_section(content, int(token.tag[1]), start, end)
            else:
                self._open_block(kind, start, end)
        if kind == "list_item":
            self.items.append(None)
            self.marker = token.info + token.markup
        elif kind == "paragraph" or (kind == "heading" and token.level):
            self._add(content, start)
        elif kind == "tr":
            self._add(self.lines[start], start)
        elif kind == "markup":
            self._note_markup(Markup(token.content, start, end))
        elif kind == "fence" and token.level == 0 and token.content.count("\n") == token.map[1] - start - 1:
            self.outline.unclosed = start

    def _open_section(self, title: str, level: int, start: int, end: int) -> None:
        parent = self.outline.sections[-1]
        while parent.parent and parent.level >= level:
            parent = parent.parent
        self.outline.sections.append(Section(" ".join(title.split()), level, start, end, parent))
        self.lead, self.banning_tag = None, ""

    def _open_block(self, kind: str, start: int, end: int) -> None:
        section = self.outline.sections[-1]
        above = section.blocks[-1] if section.blocks else None
        if not kind.endswith("_list"):
            self.lead = None
        elif above and above.kind == "paragraph" and _introduces(above.statements[-1].text):
            self.lead = above.statements[-1]
        section.blocks.append(SectionBlock(kind, start, end))
        if kind != "hr":
            section.end = end

    def _note_markup(self, markup: Markup) -> None:
        self.outline.markup.append(markup)
        if markup.text.startswith("<!--") and "-->" not in markup.text:
            self.outline.unclosed = markup.start
        elif re.match(r"</?[\w-]*example", markup.text):
            self.in_example = markup.text[1] != "/"
        elif (tag := _TAG_NAME.match(markup.text)) and is_ban_lead(name := re.sub("[_-]", " ", tag[2])):
            self.banning_tag = "" if tag[1] else name

    def _add(self, content: str, start: int) -> None:
        section = self.outline.sections[-1]
        above = [statement for statement in (*reversed(self.items), self.lead) if statement]
        for statement in _statements(content, start):
            line = self.lines[statement.start]
            first = statement.text[: statement.breaks[0]] if statement.breaks else statement.text
            statement.prefix = line[: max(0, line.rfind(first))]
            statement.indent = len(line) - len(line.lstrip())
            statement.headings = section.headings
            is_example = self.in_example or first.startswith("<example")
            self.in_example = is_example and "</example" not in statement.text
            statement.in_force = not (is_example or section.is_retired or _STRUCK.fullmatch(statement.text))
            statement.leads = tuple(filter(None, (*(lead.text for lead in above), self.banning_tag)))
            if self.marker:
                statement.marker, self.marker, self.items[-1] = self.marker, "", statement
                if above:
                    above[0].has_children = True
            section.blocks[-1].statements.append(statement)


def _statements(content: str, start: int) -> Iterator[Statement]:
    """A paragraph as one line of text. Rows of a loose table, and parts of an endless paragraph, stand apart."""
    first, *rest = (line.strip() for line in content.split("\n"))
    current = Statement(first, start, start + 1)
    for number, line in enumerate(rest, start + 1):
        if line.startswith("|") or len(current.text) > _LONGEST_STATEMENT:
            yield current
            current = Statement(line, number, number + 1)
        else:
            current.breaks.append(len(current.text))
            current.text, current.end = f"{current.text} {line}", number + 1
    yield current


def _introduces(paragraph: str) -> bool:
    words = paragraph.rstrip("*_")
    is_title = len(words) < _LONGEST_TITLE and not words.endswith(".")
    return (
        is_title or words.endswith((":", "：")) or re.search(r"(?i)\b(?:of these|the following)\b", words) is not None
    )
