"""Printing. Results go to stdout and diagnostics to stderr; all text is made safe for the terminal here."""

import os
import re
from typing import Any

import click
import msgspec

from pipeline.text.invisible import escaped_in_json
from pipeline.text.literal import visible

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_RAW_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")


def styled(text: str, **style: Any) -> str:
    text = visible(text)
    return click.style(text, **style) if style and not os.environ.get("NO_COLOR") else text


def say(text: str = "", **style: Any) -> None:
    click.echo(styled(text, **style))


def warn(text: str) -> None:
    click.echo(visible(text), err=True)


def say_json(value: object) -> None:
    text = escaped_in_json(msgspec.json.format(msgspec.json.encode(value))).decode()
    click.echo(_RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def pick(record: object, *names: str) -> dict[str, object]:
    """The named attributes, as the fields of a JSON object."""
    return {name: getattr(record, name) for name in names}


def say_diff(diff: str) -> None:
    for line in visible(diff).removesuffix("\n").split("\n"):
        colour = _DIFF_COLOURS.get(line[:1])
        say(line, **{"fg": colour} if colour else {})


def say_fields(fields: dict[str, object]) -> None:
    """Labelled values, aligned; empty ones are left out."""
    shown = {label: value for label, value in fields.items() if value or value == 0}
    width = max(map(len, shown), default=0)
    for label, value in shown.items():
        text = ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
        click.echo(f"  {styled(label.ljust(width), dim=True)}  {styled(text)}")
