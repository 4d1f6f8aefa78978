"""Removes secrets from text. Redacting twice changes nothing more."""

import re
from functools import cache

MASK = "[REDACTED]"
_CLIP_SLACK = 300  # a secret that straddles a cut must still be recognised

_SECRET_NAME = r"(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|secret|account|auth|signing|encryption|license|master)[_-]?key)"  # noqa: E501
_SECRET_WORDS = ("passw", "passphrase", "secret", "token", "credential", "key")
_NOT_LITERAL = r"(?![$<\[{(*]|(?:true|false|null|none|undefined|string|str|required)\b)"
_VALUE = rf"""(?:"{_NOT_LITERAL}(?P<a>[^"\n]{{4,}})"|'{_NOT_LITERAL}(?P<b>[^'\n]{{4,}})'|\\?["']?{_NOT_LITERAL}(?P<c>[^\s"'`\\]{{4,}}))"""  # noqa: E501
_LOOKS_RANDOM = r"(?=[^\s]*[\d!@#%^&*])"

# Each pattern runs only when one of its lower-case hints occurs. A named group marks the part to hide.
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("private key",), r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)"),
    (("eyj",), r"\beyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?"),
    (("sk-",), r"(?<![A-Za-z0-9-])sk-(?=[\w-]*[A-Z\d])[\w-]{20,}"),
    (("k_live_", "k_test_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_\w{12,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"(?:gh[pousr]|github_pat)_\w{20,}"),
    (("akia", "asia"), r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("aiza", "ya29.", "gocspx-"), r"(?:AIza|ya29\.|GOCSPX-)[\w-]{20,}"),
    (("xox", "xapp-"), r"\b(?:xox[a-z]|xapp)-[\w-]{10,}"),
    (("glpat-", "pypi-", "hvs."), r"\b(?:glpat-|pypi-Ag|hvs\.)[\w-]{18,}"),
    (("npm_", "hf_", "gsk_", "dop_v1_", "shpat_"), r"\b(?:npm|hf|gsk|dop_v1|shpat)_[A-Za-z0-9]{28,}"),
    (("sg.",), r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    (("hooks.slack", "/webhooks/"), r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<a>[\w/-]+)"),
    (("://",), r"://[^\s/:@]*:(?![$\[])(?P<a>[^\s/]+)@|://(?P<b>[\w-]{24,})@"),
    (("bearer ", "authorization"), r"(?i)(?:bearer|authorization\W{1,4}(?:basic|token)) +(?P<a>[\w.~+/=-]{12,})"),
    (("curl ",), r"""\s(?:-u|--user)[ =]["']?[^\s:]+:(?![$\[])(?P<a>[^\s"']+)"""),
    (("mysql", "sshpass"), r"""(?:mysql\w*\b[^\n|;&]{0,200}? -p|sshpass -p ?)["']?(?![$\[])(?P<a>[^\s"']{4,})"""),
    (("key=", "pass=", "pwd=", "auth="), rf"(?:_KEY|_PASS|_PWD|_AUTH|\bPwd)={_VALUE}"),
    (_SECRET_WORDS, rf"(?i){_SECRET_NAME}(?:_[a-z]+)?=(?!=){_VALUE}"),
    (_SECRET_WORDS, rf"""(?i){_SECRET_NAME}\\?["']? ?[:=] *(?:(?=\\?["'])|{_LOOKS_RANDOM}){_VALUE}"""),
    (_SECRET_WORDS, rf"(?i)--[a-z-]{{0,20}}{_SECRET_NAME} (?!-){_LOOKS_RANDOM}{_VALUE}"),
    (("passw",), rf"(?i)passw(?:or)?d: *{_NOT_LITERAL}(?P<a>\S{{6,}})[ \t]*(?:\n|\Z)"),
    (
        (*_SECRET_WORDS, "mot de passe"),
        rf"""(?i)(?:{_SECRET_NAME}|api key|mot de passe)(?: for \S+)? (?:is|est):? (?:(?=["'])|`?{_LOOKS_RANDOM}){_VALUE}""",  # noqa: E501
    ),
)
_HINTS = tuple(dict.fromkeys(hint for hints, _ in _PATTERNS for hint in hints))


@cache
def _patterns_for(hints: tuple[str, ...]) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for own, pattern in _PATTERNS if not set(own).isdisjoint(hints)]


def _mask(found: re.Match[str]) -> str:
    if found.lastgroup is None:
        return MASK
    start, end = found.span(found.lastgroup)
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]


def redact(text: str) -> str:
    lowered = text.lower()
    for pattern in _patterns_for(tuple([hint for hint in _HINTS if hint in lowered])):
        text = pattern.sub(_mask, text)
    return text


def clip(text: str, limit: int) -> str:
    """The redacted start of a text."""
    return redact(text[: limit + _CLIP_SLACK])[:limit]
