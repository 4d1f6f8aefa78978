"""A page of a given width, written from top to bottom."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from insight_forge_tui.drawing.lines import Line, fit, ruled, width_of, with_code, wrap

_GUTTER = 3
_FIRST_SCREEN = 9


class Page:
    def __init__(self, width: int, *, full: bool = False) -> None:
        self.width = width
        self.full = full
        """The reader asked for everything, so nothing is abridged."""
        self.compact = False
        """The window is low, so gaps are left out and fields cut, to keep the first quote in sight."""
        self.context_lines = 1
        """For each of the messages around a quote."""
        self.lines: list[Line] = []

    def text(self, text: str | Line, style: str = "", *, lead: Line | None = None, hang: Line | None = None) -> None:
        """A paragraph. `lead` starts its first line and `hang`, by default blank, the others."""
        lead = lead or []
        hang = hang or [(" " * width_of(lead), "")]
        lines = wrap(with_code(text, style) if isinstance(text, str) else text, self.width - width_of(lead))
        self.lines += [(hang if index else lead) + line for index, line in enumerate(lines)]

    def line(self, line: Line) -> None:
        """One line, cut if it is too long."""
        self.lines.append(fit(line, self.width))

    def gap(self) -> None:
        if self.lines and self.lines[-1] and not (self.compact and len(self.lines) < _FIRST_SCREEN):
            self.lines.append([])

    def heading(self, title: str, note: str = "", style: str = "heading") -> None:
        self.gap()
        self.lines.append(ruled([(f"{title} ", style), (f"{note} " if note else "", "muted")], self.width))

    def warning(self, text: str) -> None:
        self.text(text, "warn", lead=[("▲ ", "warn")])

    def fields(self, fields: Mapping[str, str | Line], labels: int = 12) -> None:
        """Labelled values, aligned; empty ones are left out."""
        for label, value in fields.items():
            lead = [(label.ljust(labels), "muted")]
            if value and self.compact:
                self.line(lead + (with_code(value) if isinstance(value, str) else value))
            elif value:
                self.text(value, lead=lead)

    def split(self, least: int, right: int = 0) -> tuple["Page", "Page"]:
        """Two pages to write on and then `join`: side by side if this one is `least` wide, else one under the other."""
        if self.width < least:
            return Page(self.width, full=self.full), Page(self.width, full=self.full)
        right = right or (self.width - _GUTTER) // 2
        return Page(self.width - _GUTTER - right, full=self.full), Page(right, full=self.full)

    def join(self, pages: Sequence["Page"]) -> None:
        left, right = pages
        self.gap()
        if left.width == self.width:
            self.lines += left.lines
            self.gap()
            self.lines += right.lines
        else:
            blank: Line = []
            rows = zip_longest(left.lines, right.lines, fillvalue=blank)
            self.lines += [[*fit(a, left.width), (" " * _GUTTER, ""), *b] for a, b in rows]
