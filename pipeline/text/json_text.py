"""Edits valid JSON as text, so that every other byte of somebody's file stays as it was."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_GAP = re.compile(r"[\s,:\ufeff]*")


class Value(NamedTuple):
    start: int
    value: Any
    end: int


def value_at(text: str, at: int = 0) -> Value:
    start = _past_gap(text, at)
    return Value(start, *json.JSONDecoder().raw_decode(text, start))


def children(text: str, parent: Value) -> Iterator[Value]:
    """A list's items, or an object's keys and values in turn."""
    at = parent.start + 1
    while _past_gap(text, at) < parent.end - 1:
        yield (child := value_at(text, at))
        at = child.end


def member(text: str, parent: Value, name: str) -> Value | None:
    own = list(children(text, parent)) if isinstance(parent.value, dict) else []
    return {key.value: value for key, value in zip(own[::2], own[1::2], strict=True)}.get(name)


def appended(text: str, parent: Value, addition: dict[str, Any] | list[Any]) -> str:
    """`addition`'s content becomes the last of `parent`, laid out like the rest. `removed` takes it back exactly."""
    own = list(children(text, parent))
    at = own[-1].end if own else parent.start + 1
    if "\n" not in text[parent.start : parent.end]:
        content = (" " if own else "") + json.dumps(addition)[1:-1]
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        step = found[1] if (found := re.search(r"\n([ \t]+)", text)) else "  "
        line = text[text.rfind("\n", 0, parent.start) + 1 :]
        margin = newline + line[: len(line) - len(line.lstrip(" \t"))]
        content = "".join(margin + line for line in json.dumps(addition, indent=step).split("\n")[1:-1])
    return text[:at] + ("," if own else "") + content + text[at:]


def removed(text: str, parent: Value, child: Value) -> str:
    """Without one item of a list, or one value of an object and its key."""
    own = list(children(text, parent))
    last = [value.start for value in own].index(child.start)
    first = last - 1 if isinstance(parent.value, dict) else last
    if first:
        return text[: own[first - 1].end] + text[child.end :]
    if own[last + 1 :]:
        return text[: own[first].start] + text[own[last + 1].start :]
    return text[: parent.start + 1] + text[child.end :]


def _past_gap(text: str, at: int) -> int:
    found = _GAP.match(text, at)
    return found.end() if found else at
