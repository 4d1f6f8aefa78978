"""What passes to and from any client: the prompt's signs, the JSON answer, and why a call gave none."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.clients.process import Finished
from pipeline.errors import ForgeError
from pipeline.text.invisible import without_invisible
from pipeline.text.literal import one_line
from pipeline.text.redact import redact

Schema = dict[str, Any]

_FENCED = re.compile(r"^```(?:json)?[ \t\r]*\n(.*)^```", re.DOTALL | re.MULTILINE)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@|\$(?=[\w:-])")
_STAND_INS = {"@": "＠", "$": "＄"}
_ORIGINALS = str.maketrans({stand_in: sign for sign, stand_in in _STAND_INS.items()})
_LIMIT = re.compile(
    r"\b429\b|too many requests|quota|credit balance|out of (?:credits|extra usage)"
    r"|(?:rate|usage|session|weekly|hour|spend\w*)[ _-]limit|hit your (?:\w+ )?limit",
    re.I,
)
_REFUSAL = re.compile(r"(?:usage|content|cyber)[ _](?:polic|filter)|\bflagged\b|safety reasons", re.I)
_BUSY = re.compile(r"\b(?:503|529)\b|overloaded|at capacity|high demand", re.I)


@dataclass
class Exchange:
    """What a client reported of one call. It is filled in even if the answer proves unusable."""

    answer: str = ""
    """As the model wrote it."""
    tokens: int | None = None
    dollars: float | None = None


@dataclass(frozen=True)
class Request:
    """One question, as a client's own module gets it."""

    prompt: str
    schema: Schema
    model_flags: list[str]
    scratch: Path
    run: Callable[[list[str]], Finished]
    """Starts the client in `scratch` with these arguments and the prompt."""
    exchange: Exchange


def without_mentions(text: str) -> str:
    """Even with every tool off, Claude Code attaches the file behind `@path`, and Codex the skill behind `$name`."""
    return _MENTION.sub(lambda found: _STAND_INS[found[0]], without_invisible(text))


def _with_mentions(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: without_invisible(value.translate(_ORIGINALS)) if isinstance(value, str) else value
        for name, value in fields.items()
    }


def strict_object(**properties: Schema) -> Schema:
    """An object's schema in the strict form that Codex demands."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def parse_json(text: str, source: str) -> Any:
    try:
        return json.loads(text, object_hook=_with_mentions)
    except (ValueError, RecursionError) as error:
        raise ForgeError(f"{source} is not valid JSON ({error}). Ask the model again, or correct it.") from None


def parse_answer(text: str, source: str) -> dict[str, Any]:
    """A model's JSON object, which it may have put in a code fence."""
    fenced = _FENCED.search(text)
    answer = parse_json(fenced[1] if fenced else text, source)
    if not isinstance(answer, dict):
        raise ForgeError(f"{source} is not a JSON object. Ask the model again, or correct it.")
    return answer


def parse_reply(client: str, text: str, exchange: Exchange) -> dict[str, Any]:
    """The answer in a call that succeeded. A model that declines replies in prose."""
    exchange.answer = text
    if not text.strip():
        raise ForgeError(f"{client} gave an empty answer. Try again.")
    if not (text.lstrip().startswith(("{", "[")) or _FENCED.search(text)):
        raise failure(client, text, refused=True)
    return parse_answer(text, f"The answer of {client}")


def failure(client: str, said: str, *, limited: bool = False, refused: bool = False) -> ForgeError:
    """The client's own words, and what to do about them."""
    words = one_line(redact(without_invisible(said)), 400).rstrip(".")
    if limited or _LIMIT.search(said):
        return ForgeError(f"{client} is at a rate limit or usage limit: {words}. Try again when the limit resets.")
    if refused or _REFUSAL.search(said):
        return ForgeError(f"{client} refused to answer: {words}. Try another model or client.")
    cure = "Try again later." if _BUSY.search(said) else "Check that it is up to date and logged in."
    return ForgeError(f"{client} failed: {words}. {cure}")


def error_line(done: Finished, prompt: str) -> str:
    """The line that says why a client stopped. Its log may repeat the prompt, which quotes errors of its own."""
    log = (done.errors or done.output).replace(prompt.strip(), "")
    lines = redact(log).strip().splitlines() or [f"exit status {done.code}"]
    starts = [number for number, line in enumerate(lines) if line.lower().startswith("error")]
    if not starts:
        return lines[-1]
    # An API's error may be printed as JSON over several lines.
    return " ".join(lines[starts[-1] :]) if lines[starts[-1]].endswith("{") else lines[starts[-1]]
