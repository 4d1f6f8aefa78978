"""Regular expressions with a time limit, for patterns from a project's files: `re` cannot be interrupted."""

import math
import re
import time
from collections.abc import Iterator
from typing import Any

from pipeline.errors import ForgeError
from pipeline.text.literal import one_line

BUDGET_SECONDS = 5.0
_MOST_COPIES = 100_000


class BoundedPattern:
    """Stands in for `re.Pattern`. All its searches together may take the budget."""

    def __init__(self, pattern: str, name: str) -> None:
        import regex

        re.compile(pattern)  # the syntax is that of `re`, and so are the error messages
        # What must repeat is compiled into that many copies, and one more.
        counts = (int(count or 1) + 1 for count in re.findall(r"\{\s*(\d+)|\)\s*\+", pattern))
        if math.prod(counts) > _MOST_COPIES:
            raise re.error("its repeats are too large")
        self._compiled = regex.compile(pattern, regex.MULTILINE)
        self._name = name
        self._left = BUDGET_SECONDS

    def search(self, text: str, start: int = 0) -> Any:
        began = time.thread_time()
        try:
            return self._compiled.search(text, start, timeout=max(self._left, 0))
        except TimeoutError:
            raise ForgeError(
                f"The pattern of {one_line(self._name, 60)} in rules.yaml is too slow. Simplify it."
            ) from None
        finally:
            self._left -= time.thread_time() - began

    def finditer(self, text: str) -> Iterator[Any]:
        start = 0
        while start <= len(text) and (found := self.search(text, start)):
            yield found
            start = max(found.end(), found.start() + 1)
