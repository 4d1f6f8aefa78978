"""The rules, headings and imports of an instruction file."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)\s*$")
_BULLET = re.compile(r"(\s*)([-*+]|\d+[.)])\s+")
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s`])+)")
_LONE_TAG = re.compile(r"\s*</?[a-zA-Z][\w-]*(?: [^<>]*)?>\s*")
_CODE_SPAN = re.compile(r"(?<!`)(`++).*?(?<!`)\1(?!`)")
_LONGEST_STATEMENT = 20_000


@dataclass
class Statement:
    """A list item or paragraph. Lines count from 0, and `end` is exclusive."""

    text: str
    start: int
    end: int
    marker: str = ""
    indent: int = 0
    breaks: list[int] = field(default_factory=list)
    """Where in `text` a space stands for the end of a line."""


@dataclass
class Section:
    title: str
    level: int
    start: int
    end: int
    """The line after its last own content, before any subsection."""
    statements: list[Statement] = field(default_factory=list)


@dataclass
class Outline:
    sections: list[Section]
    """The first one has no title: it is whatever precedes the first heading."""
    front_matter: str
    unclosed: int | None
    """Where a code fence or comment opens and never closes; nothing after it counts."""

    @property
    def statements(self) -> list[Statement]:
        return [statement for section in self.sections for statement in section.statements]

    @property
    def imports(self) -> list[str]:
        return [name for statement in self.statements for name in imports_in(statement.text)]


def imports_in(text: str) -> list[str]:
    names = _IMPORT.findall(_CODE_SPAN.sub("", text)) if "@" in text else []
    return [name.replace("\\ ", " ").rstrip(".,;:)") for name in names]


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, only a newline ends one, as for git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


@lru_cache(maxsize=16)
def outline(text: str) -> Outline:
    """Callers share the result, and must not change it."""
    lines = [line.rstrip("\r\n") for line in split_lines(text.removeprefix("\ufeff"))]
    body = lines.index("---", 1) + 1 if lines[:1] == ["---"] and "---" in lines[1:] else 0
    sections = [Section("", 0, body, body)]
    closer, opened = "", 0
    current: Statement | None = None
    for number, line in enumerate(lines[body:], body):
        section = sections[-1]
        if closer:
            if (
                closer in line
                if closer == "-->"
                else line.strip().startswith(closer) and not line.strip().strip(closer[0])
            ):
                closer, section.end = "", number + 1
            continue
        fence = _FENCE.match(line)
        if (fence and fence[1] not in line[fence.end() :]) or (line.startswith("<!--") and "-->" not in line):
            closer, opened, current = fence[1] if fence else "-->", number, None
            continue
        if not line.strip():
            current = None
            continue
        if heading := _HEADING.match(line):
            sections.append(Section(heading[2].rstrip("# \t"), len(heading[1]), number, number + 1))
            current = None
        elif underline := _UNDERLINE.match(line):
            if current and not current.marker:
                section.statements.pop()
                section.end = section.statements[-1].end if section.statements else current.start
                sections.append(Section(current.text, 1 if "=" in underline[1] else 2, current.start, number + 1))
            current = None
        else:
            current, section.end = _statement(section, current, line, number), number + 1
    return Outline(sections, "\n".join(lines[1 : max(1, body - 1)]), opened if closer else None)


def _statement(section: Section, current: Statement | None, line: str, number: int) -> Statement | None:
    if (line.startswith("<!--") and line.rstrip().endswith("-->")) or _LONE_TAG.fullmatch(line):
        return None
    if bullet := _BULLET.match(line):
        current = Statement(line[bullet.end() :].strip(), number, number + 1, bullet[2], len(bullet[1]))
    elif current is None or len(current.text) > _LONGEST_STATEMENT or line.lstrip().startswith("|"):
        current = Statement(line.strip(), number, number + 1)
    else:
        current.breaks.append(len(current.text))
        current.text, current.end = f"{current.text} {line.strip()}", number + 1
        return current
    section.statements.append(current)
    return current
