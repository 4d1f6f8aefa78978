"""Tells a written rule from its label."""

import re

from pipeline.text.wording import gist, plain, turned_round

__all__ = ["gist", "label_of", "plain", "turned_round"]

_LABEL = re.compile(r"\*\*([^*`]{1,40})(?::\*\*|\*\*:) +(?=\S)")


def label_of(text: str) -> str:
    """The bold words before a colon that open it."""
    found = _LABEL.match(text)
    return found[1] if found else ""
