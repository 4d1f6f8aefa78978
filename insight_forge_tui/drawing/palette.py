"""What each named style looks like, in the current theme's colours."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual.markup import parse_style
from textual.strip import Strip
from textual.style import Style

from insight_forge_tui.drawing.lines import Line, Span, fit

_STRIPS_KEPT = 512
STYLES = {
    "strong": "bold",
    "muted": "$foreground 64%",
    "faint": "$foreground 42%",
    "rule": "$foreground 18%",
    "heading": "bold $text-secondary",
    "accent": "$text-primary",
    "code": "$text-accent",
    "info": "$text-secondary",
    "good": "$text-success",
    "warn": "$text-warning",
    "bad": "$text-error",
    "key": "bold $text-primary",
    "cursor": "on $primary 16%",
    "tab": "bold $background on $primary",
    "added": "on $success 13%",
    "removed": "on $error 13%",
    "added-word": "bold on $success 28%",
    "removed-word": "bold on $error 28%",
}


class Palette:
    def __init__(self, base: Style, variables: dict[str, str]) -> None:
        self.base = base
        self.variables = variables
        self._styles: dict[str, RichStyle] = {}
        self._cached_strip = lru_cache(_STRIPS_KEPT)(self._strip)

    def strip(self, line: Line, width: int) -> Strip:
        return self._cached_strip(tuple(line), width)

    def _strip(self, line: tuple[Span, ...], width: int) -> Strip:
        return Strip([Segment(text, self._style(style)) for text, style in fit(list(line), width) if text], width)

    def _parse(self, markup: str) -> Style:
        # Textual tokenizes every variable that it is given, and a theme has hundreds.
        return parse_style(markup, {word[1:]: self.variables[word[1:]] for word in markup.split() if word[0] == "$"})

    def _style(self, names: str) -> RichStyle:
        if names not in self._styles:
            style = self.base
            for name in names.split():
                style += self._parse(STYLES[name])
            self._styles[names] = style.rich_style
        return self._styles[names]
