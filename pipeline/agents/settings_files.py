"""Reads a client's settings, in which any value may be missing or of the wrong type."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any


def read_settings(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    """Nothing, if the client could not read it either."""
    try:
        settings = parse(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def commented_json(text: str) -> Any:
    """JSON with comments and trailing commas."""
    for extra in (r"//[^\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*+[\]}])"):
        text = re.sub(rf'("(?>(?:[^"\\]|\\.)*)"?)|{extra}', r"\1", text, flags=re.DOTALL)
    return json.loads(text)


def value_of(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
