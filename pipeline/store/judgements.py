"""What a model said of the instruction files. Lines are kept by their text, so a judgement lapses when they change."""

from typing import Literal

from msgspec import Struct

Edit = Literal["add", "said", "sharpen", "overrule", "friction"]
RemarkKind = Literal["repeats", "contradicts", "move", "remove"]


class WrittenLine(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A list item or paragraph, or else a single line such as a heading or code."""

    file: str
    number: int
    """Where it stood, counted from 1, which decides between identical lines."""
    text: str
    meaning: str
    """The text with the ban of its lead-in or heading folded in."""


class Placement(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """How a lesson stands to the files: where it would be added, or the line that says it or gives way to it."""

    edit: Edit = "add"
    file: str = ""
    heading: str = ""
    after: str = ""
    """The list item or paragraph that an addition follows."""
    line: WrittenLine | None = None

    @property
    def replaced(self) -> WrittenLine | None:
        return None if self.edit == "said" else self.line


class Remark(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A fault of a written line, or for `move` and `remove` of the section that it heads."""

    kind: RemarkKind
    line: WrittenLine
    other: WrittenLine | None = None
    why: str = ""
    paths: tuple[str, ...] = ()
