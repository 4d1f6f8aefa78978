"""The fuzzy match behind the filter."""

import re
from collections.abc import Callable


def fuzzy(query: str) -> Callable[[str], bool]:
    """Each word of the query must have its letters, in order, within one word of the text."""
    patterns = [
        re.compile(first + "".join(rf"[^\s{letter}]{{0,20}}+{letter}" for letter in rest), re.IGNORECASE)
        for first, *rest in (map(re.escape, word) for word in query.split())
    ]
    return lambda text: all(pattern.search(text) for pattern in patterns)
