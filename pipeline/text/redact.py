"""Removes secrets from text. Redacting twice changes nothing more."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pipeline.text.invisible import without_invisible
from pipeline.text.known_secrets import known_secrets, remember
from pipeline.text.secret_patterns import LONGEST_CONTEXT, secret_spans
from pipeline.text.secret_values import is_lone_key

MASK = "[REDACTED]"
_COLOUR = re.compile(r"[\x1b␛]\[[0-9;?]*[A-Za-z]")  # as grep puts in the middle of a token, raw or made visible
_removed: ContextVar[set[str] | None] = ContextVar("removed", default=None)


def redact(text: str) -> str:
    """Mask the secrets that a pattern finds, and any value that was a secret elsewhere."""
    return without_known(redact_evident(text))


def redact_evident(text: str) -> str:
    """Mask only the secrets that a pattern finds, which gives the same result on every machine."""
    if not text.isascii():
        text = text.encode(errors="replace").decode()  # an undecodable argument leaves surrogates
        if (plain := without_invisible(text)) != text and secret_spans(plain):
            text = plain
    if ("\x1b" in text or "␛" in text) and secret_spans(plain := _COLOUR.sub("", text)):
        text = plain
    while spans := secret_spans(text):
        _note(text[start:end].rstrip(";,.&|)") for start, end in spans)
        parts, position = [], 0
        for start, end in sorted(spans):
            if start >= position:
                parts += [text[position:start], MASK]
            position = max(position, end)
        masked = "".join([*parts, text[position:]])
        if masked == text:
            break
        text = masked
    return text


def clip(text: str, limit: int) -> str:
    """The start of a text, redacted even where the cut falls in a secret. The ledger removes known values itself."""
    if is_lone_key(text):
        _note([text])
        return MASK
    return redact_evident(text[: limit + LONGEST_CONTEXT])[:limit]


def without_known(text: str) -> str:
    return without_values(text, known_secrets().values_in(text.encode(errors="replace")))


def without_values(text: str, values: Iterable[str]) -> str:
    for value in sorted(values, key=lambda value: (-len(value), value)):
        text = text.replace(value, MASK)
    return text


@contextmanager
def removed_values() -> Iterator[set[str]]:
    """Collects the values that are redacted inside the block."""
    values: set[str] = set()
    token = _removed.set(values)
    try:
        yield values
    finally:
        _removed.reset(token)


@contextmanager
def remembering_secrets() -> Iterator[None]:
    """The values that are redacted inside the block are known from then on."""
    with removed_values() as values:
        yield
    remember(values)


def _note(values: Iterable[str]) -> None:
    if (removed := _removed.get()) is not None:
        removed.update(values)


def unmasked(text: str, source: str) -> str:
    """The passage of `source` that reads as `text` once redacted, or else `text` itself."""
    if MASK not in text or text in source:
        return text
    found = re.search(
        r"[^\r\n]+?".join(map(re.escape, text.split(MASK))) + r"(?:(?<=\n)|(?=\r?$))", source, re.MULTILINE
    )
    return found[0] if found else text
