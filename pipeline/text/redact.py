"""Removes secrets from text. Redacting twice changes nothing more.

One pass finds every hint, such as `ghp_` or `password`; only there is a pattern tried.
"""

import re
from functools import cache

from pipeline.text.scan import Literals

MASK = "[REDACTED]"
_CLIP_SLACK = 300  # a secret that straddles a cut must still be recognised
_COLOUR = re.compile(r"[\x1b␛]\[[0-9;?]*[A-Za-z]")  # as grep puts in the middle of a token, raw or made visible

_KEY_KINDS = ("api", "access", "private", "secret", "account", "auth", "signing", "encryption", "license", "master")
_PASSWORDS = ("password", "passwd", "passphrase", "mot de passe")
_SECRET_NAMES = (
    *_PASSWORDS,
    *("secret", "token", "credential", "credentials"),
    *(f"{kind}{joint}key" for kind in _KEY_KINDS for joint in ("", "_", "-", " ")),
)
_LITERAL = r"(?![$<\[{(*]|(?i:true|false|null|none|undefined|string|required)\b)"
_QUOTED = rf""""{_LITERAL}(?P<double>[^"\n]{{4,}})"|'{_LITERAL}(?P<single>[^'\n]{{4,}})'"""
_VALUE = rf"""(?:{_QUOTED}|\\?["'`]?{_LITERAL}(?P<bare>[^\s"'`\\]{{4,}}))"""
_NOT_A_WORD = r"""(?=\\?["']|[^\s\[]{0,40}[\d!@#%^&*])"""
_NOT_A_PASSWORD = r"\w+(?:ed|ing|ect|lid|ory|nal|ly|ble|ways|ready)\b"  # expired, missing, incorrect, invalid
_SETTING = r"_(?:STORE|FILE|PATH|DIR|NAME|TYPE|TTL|LIMIT|EXPIRY|HEADER|ENDPOINT)="  # about a secret, not one
_RANDOM = r"(?=[\w+=-]{0,40}\d)(?=[\w+=-]{0,40}[a-z])(?=[\w+=-]{0,40}[A-Z])[A-Za-z0-9+][\w+/=-]{19,}"

# A pattern continues from the end of one of its hints. A named group marks the secret; without one, the hint goes too.
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("-----begin ",), r"[A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z0-9 ]*-----|\Z)"),
    (("eyj",), r"(?<=eyJ)(?<![A-Za-z0-9]eyJ)[\w-]{8,1000}+\.[\w-]{8,}(?:\.[\w-]*)?"),
    (("sk-",), r"(?<![A-Za-z0-9-]sk-)(?=[\w-]{0,60}[A-Z\d])[\w-]{20,}"),
    (("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"\w{12,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "lin_api_", "sb_secret_"), r"\w{20,}"),
    (("akia", "asia"), r"(?<=AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("aiza", "ya29.", "gocspx-", "glpat-", "pypi-ag", "hvs.", "age-secret-key-"), r"[\w-]{18,}"),
    (("xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-"), r"[\w-]{10,}"),
    (("npm_", "hf_", "gsk_", "dop_v1_", "shpat_", "sbp_", "xai-", "pplx-", "r8_", "ntn_", "sk_"), r"[A-Za-z0-9]{28,}"),
    (("sg.",), r"(?<=SG\.)[\w-]{16,}\.[\w-]{16,}"),
    (("hooks.slack.com/services/", ".com/api/webhooks/"), r"(?P<path>[\w/-]{12,})"),
    (("://",), r"[^\s/:@]{0,200}:(?![$\[])(?P<password>[^\s/]{1,300})@|(?P<token>[\w-]{24,300})@"),
    (("bearer ",), r" *(?=[\w.~+/=-]{0,60}[\dA-Z])(?P<token>[\w.~+/=-]{12,})"),
    (("authorization",), r"""["']?: *["']?(?:(?i:basic|token) +)?(?P<token>[\w.~+/=-]{16,})"""),
    (("cookie: ",), r"""(?=[\w.-]{1,80}=)(?P<cookies>[^\n"']{12,})"""),
    (("?sig=", "&sig=", "signature=", "?key=", "&key="), r"(?P<token>[\w%+/=-]{20,})"),
    (("curl ",), r"""(?:[^\n]{0,300}? )?(?:-u|--user)[ =]["']?[^\s:]+:(?![$\[])(?P<password>[^\s"']+)"""),
    (("mysql",), r"""\w{0,20}+[^\n|;&]{0,200}? -p["']?(?![$\[])(?P<password>[^\s"']{4,})"""),
    (("sshpass -p", "--password"), rf" ?(?![-=]){_VALUE}"),
    (("_key=", "_pass=", "_pwd=", "_auth=", ";pwd="), rf"(?:(?<=[A-Z]=)|(?<=;[Pp]wd=)){_VALUE}"),
    (("export ", "$env:"), rf"""\w+ ?= ?["']?(?P<value>{_RANDOM})"""),
    (_SECRET_NAMES, rf"(?!{_SETTING})(?:_[A-Z_]{{1,30}})?=(?!=){_VALUE}"),
    (_SECRET_NAMES, rf"""\\?["']? ?[:=](?!=) *{_NOT_A_WORD}{_VALUE}"""),
    (_SECRET_NAMES, rf"(?: for \S+)? (?:is|est):? {_NOT_A_WORD}{_VALUE}"),
    (_SECRET_NAMES, rf" (?P<value>{_RANDOM})"),
    (_PASSWORDS, rf" (?:is|est):? (?!{_NOT_A_PASSWORD}){_LITERAL}(?P<word>[^\s\[,]{{6,}})"),
    (_PASSWORDS, rf" ?: *{_LITERAL}(?!{_NOT_A_PASSWORD})(?P<word>[^\s\[]{{6,}})[ \t]*(?:\n|\Z)"),
)
_HINTS = tuple(dict.fromkeys(hint for hints, _ in _PATTERNS for hint in hints))
_find_hints = Literals(_HINTS).places


@cache
def _patterns_after(hint: int) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for hints, pattern in _PATTERNS if _HINTS[hint] in hints]


def _secrets(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for hint, start, end in _find_hints(text):
        if spans and spans[-1][0] <= start and end < spans[-1][1] - _CLIP_SLACK:
            continue  # deep inside a secret already found
        for pattern in _patterns_after(hint):
            if found := pattern.match(text, end):
                spans.append(found.span(found.lastgroup) if found.lastgroup else (start, found.end()))
    return spans


def redact(text: str) -> str:
    if not text.isascii():
        text = text.encode(errors="replace").decode()  # an undecodable argument leaves surrogates
    if ("\x1b" in text or "␛" in text) and _secrets(plain := _COLOUR.sub("", text)):
        text = plain
    while spans := _secrets(text):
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
    """The redacted start of a text."""
    return redact(text[: limit + _CLIP_SLACK])[:limit]
