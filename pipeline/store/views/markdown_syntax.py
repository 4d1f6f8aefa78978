"""The Markdown files in `logic/`: a `## H01: title` heading and `- **Label**: value` lines for each entry."""

from collections.abc import Iterable

from pipeline.store.records import Record
from pipeline.store.views.document import Block, Field, Plain, Unreadable
from pipeline.store.views.layout import FileLayout
from pipeline.text.lazy import regex
from pipeline.text.literal import markdown_literal

_HEADING = regex(r"## +([A-Z]\d+) *:?(.*)")
_IDS = regex(r"(?>(?:[A-Za-z0-9][A-Za-z0-9-]*+(?:, |\Z))*)")
"""Most lists hold only these, which need no escaping."""
_FENCE = regex(r"```+[^`]*$|~~~")
_FIELD = regex(r"[-*+] +\*\*(.+?)(?:\*\*:|:\*\*)(.*)")
_NEW_BLOCK = regex(r"(?:[-*+]|#{1,6}|1[.)])(?:\s|$)|>|<!--|(?:[-*_] *){3,}$")


def _continues(line: str) -> bool:
    """As in Markdown, a wrapped value need not be indented: it ends at a blank line or a new block."""
    return bool(line.strip()) and not line.lstrip().startswith("<!--") and not _NEW_BLOCK.match(line)


class MarkdownSyntax:
    def comment(self, text: str) -> str:
        return f"<!-- {text} -->"

    def plain(self, value: object) -> Plain:
        if isinstance(value, tuple):
            listed = ", ".join(value)
            return f"[{listed if _IDS.fullmatch(listed) else ', '.join(map(markdown_literal, value))}]"
        return markdown_literal(str(value or ""))

    def value(self, value: object) -> str:
        return f" {self.plain(value)}".rstrip()

    def new_field(self, block: Block, label: str, value: object) -> str:
        return f"- **{label}**:{self.value(value)}\n"

    def render(self, view: FileLayout, records: Iterable[Record]) -> bytes:
        return self.append(view, f"# {view.heading}\n", list(records)).encode()

    def append(self, view: FileLayout, text: str, records: list[Record]) -> str:
        lines = [text]
        for record in records:
            for label, attribute in view.fields.items():
                lead = f"\n## {record.id}:" if label == "title" else f"- **{label}**:"
                lines.append(f"{lead}{self.value(getattr(record, attribute))}\n")
        return "".join(lines)

    def parse(self, view: FileLayout, text: str) -> list[Block]:
        blocks: list[Block] = []
        block: Block | None = None
        last: Field | None = None
        end = fenced = 0
        for number, line in enumerate(text.split("\n")[:-1], 1):
            start, end = end, end + len(line) + 1
            if _FENCE.match(line):
                fenced = 0 if fenced else number
            if fenced:
                last = None
            elif heading := _HEADING.match(line):
                block, last = Block(heading[1], number, start, end), None
                block.fields["title"] = Field(heading[2].strip(), number, start + heading.start(2), end - 1)
                blocks.append(block)
            elif line.startswith(("# ", "## ")):
                block = last = None
            elif found := _FIELD.match(line):
                if block is None:
                    raise Unreadable(number, f"this field needs a heading such as `## {view.prefix}99: title` above it")
                if found[1] in block.fields and found[1] in view.fields:
                    raise Unreadable(
                        number, f"`{found[1]}` appears twice under {block.id}; is a `## ` heading missing?"
                    )
                last = block.fields[found[1]] = Field(found[2].strip(), number, start + found.start(2), end - 1)
                block.end = end
            elif block and last and _continues(line):
                last.value, last.end, block.end = f"{last.value} {line.strip()}".strip(), end - 1, end
            else:
                last = None
        if fenced:
            raise Unreadable(fenced, "this code fence is never closed")
        return blocks
