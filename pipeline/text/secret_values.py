"""Whether a value looks like a secret. The less its context says, the more the value itself must."""

import re

from pipeline.text.lazy import regex

_NOT_A_VALUE = regex(
    r"^[$<\[{(*%/~.@#\\-]|://|\$[{(]|\w\(|\[REDACTED|\.\.\.|::|@\d+\.\d|@[\w-]+\.[a-z]{2}"
    r"|\.(?:[a-z]{1,4}|jsonl?|swift|local|example)(?:[:#][\dL,:-]+)?$|^[a-z_.-]+/[\w.-]*[a-z]{3}"
)
_TERM = regex(
    r"(?i:(?:sha|md|aes|rsa|[hrep]s|hmac|base|utf|argon|pbkdf|oauth|ed|x|ecdsa|secp|pkcs|rfc|iso|cve|tls|ssl|ipv|http"
    r"|u?int|float|uuidv?|fido|auth|chacha|poly|blake|win|arm|amd|python|node|v)\d+[a-z]{0,3}\d?"
    r"|\d+(?:[a-z]{1,3}|bits?|chars?|bytes?|days?|hours?|password))"
)
_SEPARATORS = regex(r"[-_./:=,+|]")
_WORDS = regex(r"(?:[A-Z]?[a-z]{3,}|[A-Z]{2,5}(?![a-z])|[A-Z][a-z]|^[a-z]{2}|V(?=\d))")
_RUNS = regex(r"\d+|[^\W\d_]+")
_HASH = regex(r"(?:sha\d+[:-].*|[A-Za-z_:]+[:=@-][0-9a-f:-]+|0x[0-9a-fA-F]+|[0-9a-f-]+|[0-9A-F-]+)")
_PLACEHOLDER = regex(r"(?i:your|example|placeholder|xxxx|changeme|dummy|fake)")
_CHOSEN = regex(
    r"(?!.*[a-z]V\d+$)[A-Za-z@$]{4,}[!@#$%&*]?\d[A-Za-z\d]*[!@#$%&*?]*"
    r"|(?=.*\d)(?=.*[A-Z])(?=.*[a-z])[\w-]+[!@#$%^&*][\w!@#$%^&*-]*"
)
_LONE = regex(r"(?=[\w!@#$%^&*-]{10,200}\Z)(?=.*\d)(?=.*[a-z])(?=.*[A-Z]).*", re.ASCII)
_SYMBOL = regex(r"[!@#$%^&*?]\w|\w[@#$%^&]")


def could_be_password(value: str) -> bool:
    """A word with a digit or symbol in it, or a long number; not a path, a call or a term such as `argon2id`."""
    if len(value) < 6 or _NOT_A_VALUE.search(value):
        return False
    if value.isdecimal():
        return True
    parts = [part for part in _SEPARATORS.split(value) if not _TERM.fullmatch(part)]
    if not any(character.isalpha() for part in parts for character in part):
        return False
    return any(_SYMBOL.search(part) or re.search(r"\d", part) or _is_jumbled(part) for part in parts)


def could_be_key(value: str) -> bool:
    """Some stretch of it is no word, name or version."""
    return len(value) >= 8 and could_be_password(value) and any(map(_is_jumbled, _SEPARATORS.split(value)))


def is_key_but_no_hash(value: str) -> bool:
    """Hexadecimal is taken for a hash or an id, except in two lengths that keys often have and commits do not."""
    is_hash = _HASH.fullmatch(value) and not (value.isalnum() and len(value) in (32, 48))
    return not is_hash and could_be_key(value)


def is_word_with_number(value: str) -> bool:
    """Like `Winter2031`, as people choose passwords; not like `step-2` or `h1`."""
    return (bool(_CHOSEN.fullmatch(value)) and could_be_password(value)) or is_key_but_no_hash(value)


def could_be_password_in_prose(value: str) -> bool:
    """For the word right after "password", which may just as well go on with the sentence."""
    return could_be_password(value) and not re.fullmatch(r"[A-Z]+-\d+|[a-z\d_-]*[_-][a-z]+|\w+[=:].*", value)


def is_lone_key(text: str) -> bool:
    """A whole message that is one random word, as the answer to "What is the password?" is."""
    return " " not in text and bool(_LONE.fullmatch(text)) and is_key_but_no_hash(text)


def is_distinctive(value: str) -> bool:
    """Whether it can be removed wherever it stands, without taking ordinary words and names along."""
    if not re.fullmatch(r"[!#-&(-\[\]-_a-~]{8,300}", value) or _PLACEHOLDER.search(value):
        return False
    return could_be_key(value) or is_word_with_number(value)


def _is_jumbled(part: str) -> bool:
    if len(part) < 7 or _TERM.fullmatch(part):
        return False
    rest = _WORDS.sub("", part)
    if part.isalpha():
        return len(part) >= 16 and (len(rest) * 4 >= len(part) or len(re.findall("[a-z][A-Z]", part)) * 4 >= len(part))
    if sum(map(str.isalpha, rest)) < 2 and not _SYMBOL.search(part):
        return len(_RUNS.findall(part)) >= 5
    return len(_RUNS.findall(part)) >= 3 or (len(part) >= 12 and any(map(str.isdigit, part)))
