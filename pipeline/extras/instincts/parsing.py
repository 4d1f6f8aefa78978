"""Reads instinct files: Markdown with YAML front matter, any number to a file, or a JSON list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec

from pipeline.errors import BrokenFile, ForgeError
from pipeline.extras.instincts.traits import slug
from pipeline.store.views.document import Unreadable
from pipeline.store.views.yaml_syntax import compose, read_yaml
from pipeline.text.literal import one_line
from pipeline.text.redact import redact

SIZE_LIMIT = 1 << 20
MOST_INSTINCTS = 1000
LONGEST_RULE = 1000
SOURCE = "insight-forge"
_SUFFIXES = (".md", ".yaml", ".yml", ".json")
_KEY = re.compile(r"""["']?[\w-]+["']?\s*:(?:\s|$)""")
_HEADING = re.compile(r"#{1,6}\s+(.*?)[\s:#]*$")
_BULLET = re.compile(r"^\s*[-*+]\s+")
_FIELDS = ("id", "trigger", "domain", "confidence", "source", "action")


@dataclass(frozen=True)
class Imported:
    """Redacted, and each text on one line."""

    file: str
    action: str
    trigger: str
    domain: str
    confidence: float | None
    source: str


def read_instincts(path: Path) -> list[Imported]:
    """Every instinct in a file, or in the files under a folder. One that is malformed refuses them all."""
    if not path.is_dir() and not path.is_file():
        raise ForgeError(f"{path} is not a file or folder. Name an instinct file; addresses are not fetched.")
    found = (file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file())
    files = sorted(islice(found, MOST_INSTINCTS + 1)) if path.is_dir() else [path]
    if sum(file.stat().st_size for file in files) > SIZE_LIMIT:
        raise ForgeError(f"{path} holds more than {SIZE_LIMIT >> 20} MB, the limit for an import. Split it.")
    items = [item for file in files for item in _read_file(file)]
    if not items:
        raise ForgeError(f"{path} holds no instinct file ({', '.join(_SUFFIXES)}). Check the path.")
    if len(items) > MOST_INSTINCTS:
        raise ForgeError(f"{path} holds more than {MOST_INSTINCTS} instincts, the limit for an import. Split it.")
    return items


def _read_file(path: Path) -> list[Imported]:
    try:
        text = read_yaml(path)
        records = list(_json_records(text) if text.lstrip().startswith(("[", "{")) else _markdown_records(text))
        if not records:
            raise Unreadable(1, "no instinct here; each starts with front matter between two `---` lines")
        return [_checked(path.name, line, fields) for line, fields in records]
    except Unreadable as error:
        raise BrokenFile(path, error.line, one_line(redact(error.cause), 200)) from None


def _json_records(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        value = msgspec.json.decode(text, type=list[dict[str, object]] | dict[str, object])
    except (ValueError, RecursionError) as error:
        raise Unreadable(1, f"not a JSON list of instincts: {error}") from None
    for record in value if isinstance(value, list) else [value]:
        given = {name: record[name] for name in _FIELDS if record.get(name) is not None}
        if wrong := [name for name, inner in given.items() if isinstance(inner, list | dict)]:
            raise Unreadable(1, f"`{wrong[0]}` must be a single value")
        yield 1, {name: str(inner) for name, inner in given.items()}


def _markdown_records(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = text.split("\n")
    rules = [index for index, line in enumerate(lines) if line.rstrip() == "---"]
    heads: list[tuple[int, int]] = []
    for start, end in zip(rules, [*rules[1:], len(lines)], strict=False):
        first = next((line for line in lines[start + 1 : end] if line.strip() and not line.startswith("#")), "")
        # Any other `---` closes front matter, or is a ruled line in the text.
        if _KEY.match(first) and not (heads and heads[-1][1] == start):
            if end == len(lines):
                raise Unreadable(start + 1, "this front matter is not closed by a `---` line")
            heads.append((start, end))
    ends = [start for start, _ in heads[1:]] + [len(lines)]
    if stray := next((i for i in range(heads[0][0]) if _is_action(lines[i])), 0) if heads else 0:
        raise Unreadable(stray + 1, "this action has no front matter above it")
    for (start, end), stop in zip(heads, ends, strict=False):
        fields = _front_matter("\n".join(lines[start + 1 : end]), start + 1)
        yield start + 1, {"action": _action(lines[end + 1 : stop], end + 1)} | fields


def _front_matter(text: str, above: int) -> dict[str, str]:
    try:
        root = compose(text)
    except Unreadable as error:
        raise Unreadable(above + error.line, error.cause) from None
    if root is None or root.id != "mapping":
        raise Unreadable(above + 1, "front matter must be `name: value` lines")
    fields: dict[str, str] = {}
    for key, node in root.value:
        if (name := str(key.value).lower()) in _FIELDS:
            if node.id != "scalar" or name in fields:
                raise Unreadable(above + key.start_mark.line + 1, f"`{name}` must have a single value")
            fields[name] = "" if node.tag.endswith(":null") else node.value
    return fields


def _is_action(line: str) -> bool:
    heading = _HEADING.match(line[:200])
    return heading is not None and heading[1].lower() == "action"


def _action(body: list[str], above: int) -> str:
    """The text under `## Action`, or else all that comes before the first section."""
    starts = [index for index, line in enumerate(body) if _is_action(line)]
    if len(starts) > 1:
        raise Unreadable(above + starts[1] + 1, "a second action needs front matter of its own")
    kept, fenced = [], False
    for line in body[starts[0] + 1 :] if starts else body:
        fenced ^= line.lstrip().startswith("```")
        if not fenced and _HEADING.match(line[:200]):
            if starts or line.startswith("##"):
                break
        elif line.strip() != "---" and not line.lstrip().startswith("```"):
            kept.append(line if fenced else _BULLET.sub("", line))
    return "\n".join(kept)


def _checked(file: str, line: int, fields: dict[str, str]) -> Imported:
    name, action, trigger, domain = (
        one_line(redact(fields.get(key, ""))) for key in ("id", "action", "trigger", "domain")
    )
    if not name:
        raise Unreadable(line, "an instinct needs an `id`")
    if not action:
        raise Unreadable(line, f"{name} has no text under `## Action`")
    if max(len(action), len(trigger)) > LONGEST_RULE:
        raise Unreadable(line, f"{name} is longer than {LONGEST_RULE} characters")
    confidence = None
    if given := fields.get("confidence", "").strip():
        if not re.fullmatch(r"0?\.[0-9]+|0|1(?:\.0*)?", given):
            raise Unreadable(line, f"the confidence of {name} must be a number from 0 to 1, such as 0.7")
        confidence = float(given)
    return Imported(file, action, trigger, slug(domain, 3), confidence, fields.get("source", ""))
