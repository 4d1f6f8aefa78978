"""Where secrets stand in a text.

One pass finds every hint, such as `ghp_` or `password`; only there is a pattern tried.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from pipeline.text.lazy import regex
from pipeline.text.scan import Literals
from pipeline.text.secret_values import (
    could_be_key,
    could_be_password,
    could_be_password_in_prose,
    is_key_but_no_hash,
    is_word_with_number,
)
from pipeline.text.token_prefixes import TOKEN_PREFIXES

VERSION = 2
"""Raise it when the patterns find more: what is stored is then redacted again."""
LONGEST_CONTEXT = 300

_KEY_KINDS = ("api", "access", "private", "secret", "account", "auth", "signing", "encryption", "license", "master")
_PASSWORDS = (
    *("password", "passwd", "passphrase", "passcode", "mot de passe", "passwort", "kennwort", "contraseña"),
    *("contrasena", "senha", "palavra-passe", "parola d'ordine", "пароль", "пароля", "паролем", "密码", "密碼", "口令"),
    *("パスワード", "暗証番号", "비밀번호", "비번", "패스워드"),
)
_TOKENS = (
    *("jeton", "clé", "clef", "clave", "chave", "chiave", "schlüssel", "geheimnis", "segredo", "segreto", "токен"),
    *(
        "ключ",
        "секрет",
        "密钥",
        "秘钥",
        "金鑰",
        "令牌",
        "トークン",
        "キー",
        "シークレット",
        "토큰",
        "키",
        "암호",
        "시크릿",
    ),
)
_SHORT_PASSWORDS = ("pass", "pwd", "pw", "mdp")  # each has other meanings, or is part of other words
_SECRET_NAMES = (
    *_PASSWORDS,
    *("secret", "token", "credential", "credentials"),
    *(f"{kind}{joint}key" for kind in _KEY_KINDS for joint in ("", "_", "-", " ")),
)
_LITERAL = r"(?![$<\[{(*]|\d+:\d+\}|(?i:true|false|null|none|undefined|string|required)\b)"
_QUOTED = rf""""(?![ ,]){_LITERAL}(?P<double>[^"\n]{{4,}})"|'(?![ ,]){_LITERAL}(?P<single>[^'\n]{{4,}})'"""
_VALUE = rf"""(?:{_QUOTED}|\\?["'`]?{_LITERAL}(?P<bare>[^\s"'`\\]{{4,}}))"""
_NOT_A_WORD = r"""(?=\\?["']|[^\s\[]{0,40}[\d!@#%^&*])"""
_NOT_A_PASSWORD = r"\w+(?:ed|ing|ect|lid|ory|nal|ly|ble|ways|ready)\b"  # expired, missing, incorrect, invalid
_SETTING = r"_(?:STORE|FILE|PATH|DIR|NAME|TYPE|TTL|LIMIT|EXPIRY|HEADER|ENDPOINT)="  # about a secret, not one
_JUMBLE = r"(?:\d[A-Za-z]+\d+[A-Za-z]+\d|[a-z][A-Z]{2,}[a-z]{1,2}[A-Z\d]|[A-Z]\d[A-Z][a-z\d]|[a-z]\d+[A-Z][A-Z\d])"
_RANDOM = r"(?=[\w+=-]{0,40}\d)(?=[\w+=-]{0,40}[a-z])(?=[\w+=-]{0,40}[A-Z])[A-Za-z0-9+][\w+/=-]{19,}"
_CANDIDATE = r"[!#-&(-_a-~À-ɏ]"  # no space or quote, and no script that is written without spaces
_ARGUMENT = rf"""\\?["']?{_LITERAL}(?!-)(?P<argument>(?<=')[^'\n]{{3,}}(?=')|[^\s"'`\\;|]{{3,}})"""
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?"
_NAME_ENDS = r"""(?:[_-]?(?i:prod|production|staging|dev|test|value|base|\d))?[*_`"'\\\]]{0,4}"""
_SIGN = r"""[ \t]*(?:=>|:=|->|[:=：→>]|(?<= )\||(?<=["']),)[*_]{0,2}\s{0,12}"""
_IS = (
    r"(?i: (?:is|was|to|as|be|now|est|es|é|è|ist|lautet|auf|на|это|[-–—])(?: now)?:?\s+"
    r"| ?(?:是|为|為|改成|改为|设置为|は|を|는|은|를|을)[:：]? ?)"
)
_NEXT = rf"""[\\"'`*“「«]{{0,3}}(?P<candidate>{_CANDIDATE}{{6,300}}+)"""
_NOT_A_PORT = r"(?![\d:]{2,11}\s|[a-z-]+\s+-[a-tv-z])"
_READS_A_SECRET = (
    r"(?:sudo (?:-\w+ )*-k?S|(?:sudo )?chpasswd|gh secret set"
    r"|[^\n|;&]{0,150}(?:--password-stdin|--with-token|secret put))"
)
_STANDS_ALONE = r"(?:(?<![A-Za-z]pass)(?<![A-Za-z]PASS)(?<=[Ss]{2})|(?<![Ss]))"

_Hints = tuple[str, ...]

# A pattern continues from the end of one of its hints. A named group marks the secret; without one, the hint goes too.
_CERTAIN: tuple[tuple[_Hints, str], ...] = (
    (("-----begin ",), r"[A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z0-9 ]*-----|\Z)"),
    (("eyj",), r"(?<=eyJ)(?<![A-Za-z0-9]eyJ)[\w-]{8,1000}+\.[\w-]{8,}(?:\.[\w-]*)?"),
    (("sk-",), r"(?<![A-Za-z0-9-]sk-)(?=[\w-]{0,60}[A-Z\d])[\w-]{20,}"),
    (("sk_live_", "sk_test_", "rk_live_", "rk_test_", "sk_prod_", "rk_prod_", "whsec_"), r"\w{12,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "lin_api_", "sb_secret_"), r"\w{20,}"),
    (("akia", "asia"), r"(?<=AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("aiza", "ya29.", "gocspx-", "glpat-", "pypi-ag", "hvs.", "age-secret-key-"), r"[\w-]{18,}"),
    (("xoxa-", "xoxb-", "xoxc-", "xoxd-", "xoxp-", "xoxr-", "xoxs-", "xapp-"), r"[\w-]{10,}"),
    (
        ("npm_", "hf_", "api_org_", "gsk_", "dop_v1_", "shpat_", "sbp_", "xai-", "pplx-", "r8_", "ntn_", "sk_"),
        r"[A-Za-z0-9]{28,}",
    ),
    (TOKEN_PREFIXES, rf"(?=[\w+/.-]{{0,60}}{_JUMBLE})[\w=+/.-]{{15,}}[\w=]"),
    (("akcp", "absk", "ezak", "eztk", "eaaa", "eaac", "eaam"), r"(?<=[A-Z]{3}.)(?<![\w+/].{4})[\w+/=-]{50,}"),
    ((".atlasv1.", "flyv1 ", "bedrock-api-key-"), r"[\w+/=,-]{40,}"),
    (("a3-",), r"(?<=A3-)[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),
    (("dapi",), r"(?<!\w.{4})[0-9a-f]{32}\b"),
    (("sg.",), r"(?<=SG\.)[\w-]{16,}\.[\w-]{16,}"),
    (
        ("hooks.slack.com/services/", "hooks.slack.com/workflows/", "hooks.slack.com/triggers/", ".com/api/webhooks/"),
        r"(?P<path>[\w/-]{12,})",
    ),
    (("://",), r"[^\s/:@\x22]{0,200}:(?![$\[])(?P<password>[^\s/]{1,300})@|(?P<token>[\w-]{24,300})@"),
    (("bearer ",), r" *(?=[\w.~+/=-]{0,60}[\dA-Z])(?P<token>[\w.~+/=-]{12,})"),
    (("authorization",), r"""["']?: *["']?(?:(?i:basic|token) +)?(?P<token>[\w.~+/=-]{16,})"""),
    (("cookie: ",), r"""(?=[\w.-]{1,80}=)(?P<cookies>[^\n"']{12,})"""),
    (("?sig=", "&sig=", "signature=", "?key=", "&key="), r"(?P<token>[\w%+/=-]{20,})"),
    (("curl ",), r"""(?:[^\n]{0,300}? )?(?:-u|--user)[ =]["']?[^\s:]+:(?![$\[])(?P<password>[^\s"']+)"""),
    (("curl ",), rf"""(?:{_SAME_COMMAND} )?(?:-[a-zA-Z]*u ?|--user[ =])\\?["']?(?P<token>[\w.-]{{16,}}):(?![\w$\[])"""),
    (("curl ",), rf"""(?:{_SAME_COMMAND} )?-[a-zA-Z]*u ?["']?[\w.@-]*:(?![$\[/<])(?P<password>[^\s"'\\]+)"""),
    ((" login ", "mongo", "twine upload "), rf"(?:{_SAME_COMMAND} )?-p[ =]{_NOT_A_PORT}{_ARGUMENT}"),
    (("redis-cli", "valkey-cli"), rf"{_SAME_COMMAND} (?:-a|--pass|(?i:auth)) {_ARGUMENT}"),
    (("sqlcmd", "mosquitto_", "ipmitool"), rf"{_SAME_COMMAND} -P ?{_ARGUMENT}"),
    (("ldapsearch", "ldapadd", "ldapmodify"), rf"{_SAME_COMMAND} -w {_ARGUMENT}"),
    (("zip ",), rf"(?:{_SAME_COMMAND} )?-P {_ARGUMENT}"),
    (("7z ", "7za ", "7zz ", "rar "), rf"[aextlu] (?:{_SAME_COMMAND} )?-h?p{_ARGUMENT}"),
    (("ssh-keygen ",), rf"(?:{_SAME_COMMAND} )?-[NP] {_ARGUMENT}"),
    (("openssl enc ",), rf"(?:{_SAME_COMMAND} )?-[kK] {_ARGUMENT}"),
    (("smbclient ",), rf"(?:{_SAME_COMMAND} )?-U ?[^\s%]{{1,80}}%{_ARGUMENT}"),
    (("htpasswd -",), rf"[a-zA-Z]*b[a-zA-Z]* \S+ \S+ {_ARGUMENT}"),
    (("gh secret set ",), rf"{_SAME_COMMAND} (?:-b|--body)[ =]{_ARGUMENT}"),
    (("-storepass ", "-keypass ", "--passphrase ", "-pass pass:", "-passin pass:", "-passout pass:"), _ARGUMENT),
    (("identified by ", "with password ", "encrypted password ", "login password "), rf"(?=\\?'){_ARGUMENT}"),
    (("echo ", "printf "), rf"""(?:-n |["']?%s\S* )?{_ARGUMENT}["']? ?\| ?{_READS_A_SECRET}"""),
    (("sudo -s",), rf"(?<=S)[^\n|;&]{{0,100}}<<< ?{_ARGUMENT}"),
    (("mysql", "mariadb"), r"""\w{0,20}+[^\n|;&]{0,200}? -p["']?(?![$\[])(?P<password>[^\s"']{4,})"""),
    (("sshpass -p", "--password"), rf" ?(?![-=]){_VALUE}"),
    (("_key=", "_pass=", "_pwd=", "_auth=", ";pwd="), rf"(?:(?<=[A-Z]=)|(?<=;[Pp]wd=)){_VALUE}"),
    (("pin",), r"(?<![A-Za-z]...)(?i: code| number)?(?: is:? | ?[:=] ?)(?P<digits>\d{4,8})(?![\w-]|\.\d)"),
    (("export ", "$env:"), rf"""\w+ ?= ?["']?(?P<value>{_RANDOM})"""),
    (_SECRET_NAMES, rf"(?!{_SETTING})(?:_[A-Z_]{{1,30}})?=(?!=){_VALUE}"),
    (_SECRET_NAMES, rf"""\\?["']? ?[:=](?!=) *{_NOT_A_WORD}{_VALUE}"""),
    (_SECRET_NAMES, rf"(?: for \S+)? (?:is|est):? {_NOT_A_WORD}{_VALUE}"),
    (_SECRET_NAMES, rf" (?P<value>{_RANDOM})"),
    (_PASSWORDS, rf" (?:is|est):? (?!{_NOT_A_PASSWORD}){_LITERAL}(?P<word>[^\s\[,]{{6,}})"),
    (_PASSWORDS, rf" ?: *{_LITERAL}(?!{_NOT_A_PASSWORD})(?P<word>[^\s\[]{{6,}})[ \t]*(?:\n|\Z)"),
)
_KEY_WORDS = (*_SECRET_NAMES, *_TOKENS)
_LOGINS = ("login", "log in", "sign in", "creds", "credentials", "identifiants", "zugangsdaten", "логин", "账号")
_NEARBY = (
    rf"(?=[^\n]{{0,90}}\d|[^\n]{{0,60}}[:：]\s)"
    rf"(?P<nearby>(?:(?![.?!] )[^\n|;&。}}]){{0,60}}(?:(?<=[:：])\s+(?:```\w*\s+)?)?{_CANDIDATE}*)"
)

# Here the context is not enough, so the value has to pass a test. Each word of the group `nearby` is a candidate.
_LIKELY: tuple[tuple[_Hints, str, Callable[[str], bool]], ...] = (
    (_PASSWORDS, rf"{_NAME_ENDS}(?:{_SIGN}|{_IS}){_NEXT}", could_be_password),
    (_PASSWORDS, rf"{_NAME_ENDS}(?:[ \t]{{1,3}}|(?<![ -~])){_NEXT}", could_be_password_in_prose),
    (_PASSWORDS, rf": [|>]-?\s+{_NEXT}", could_be_password),
    (("requirepass ", "masterauth ", "securestring ", "vault login "), _NEXT, could_be_password),
    (("rabbitmqctl add_user ", "net user "), rf"\S+ {_NEXT}", could_be_password),
    (("net use ",), rf"{_SAME_COMMAND} (?i:/user):\S+ {_NEXT}", could_be_password),
    (
        ("sqlplus ", "expdp ", "impdp ", "oracle:thin:"),
        r"""(?:-\w+ )*["']?\w+/(?P<password>[^\s@"']{6,})""",
        could_be_password,
    ),
    (("auth=", "auth = ", "basicauth"), rf"""\(["'][^"'\n]+["'], ?(?=["']){_NEXT}""", could_be_password),
    (("://",), r"(?P<token>[\w-]{12,23})@", is_key_but_no_hash),
    (("http -a ", "https -a ", "--auth "), rf"""["']?[\w.@-]+:{_NEXT}""", could_be_password),
    (("create secret ",), rf"(?:{_SAME_COMMAND})--from-literal[= ][\w.-]+={_NEXT}", could_be_password),
    (("config:set ", "secrets set "), rf"\w+={_NEXT}", could_be_key),
    (("auth", "creds"), rf"{_NAME_ENDS} ?[:=] ?{_NEXT}", is_key_but_no_hash),
    (
        _LOGINS,
        rf"""(?:[ :]{{1,2}}(?:\w+:? ){{0,3}}[\w.@-]+(?: / |:)|\(["'][^"'\n]+["'], ?(?=["'])){_NEXT}""",
        is_word_with_number,
    ),
    (_KEY_WORDS, rf"""{_NAME_ENDS}(?:{_SIGN}|{_IS}|(?<=[-_]secret) |(?<=[-_]token) ){_NEXT}""", is_word_with_number),
    (_KEY_WORDS, rf"\r?\n{_NEXT}(?=\s*\Z)", is_key_but_no_hash),
    (_PASSWORDS, rf"(?![A-Za-z_/.-]){_NEARBY}", is_word_with_number),
    (_SHORT_PASSWORDS, rf"{_STANDS_ALONE}{_NAME_ENDS}(?:{_SIGN}| is | ){_NEXT}", is_word_with_number),
    (("_pass", "_pwd", "_pw"), rf"{_NAME_ENDS} *[:=] *{_NEXT}", could_be_password),
    ((*_KEY_WORDS, "_key", "_pat"), rf"{_NAME_ENDS}(?:{_SIGN}|{_IS}){_NEXT}", could_be_key),
    (_KEY_WORDS, rf"{_NAME_ENDS} (?=\S{{24}}|(?<=--token )){_NEXT}", could_be_key),
    (
        (*_KEY_WORDS, " key ", " key:", "creds", "login ", "log in "),
        rf"(?:(?<=[ :])|s?(?![A-Za-z_/.-])){_NEARBY}",
        is_key_but_no_hash,
    ),
    ((*_KEY_WORDS, "_key", "_pass"), rf"""["']?,?\s+["']?value["']?[:=] ?{_NEXT}""", could_be_password),
)
_PATTERNS = (*((hints, pattern, None) for hints, pattern in _CERTAIN), *_LIKELY)
_ALL_HINTS = dict.fromkeys(["@", *(hint for hints, _, _ in _PATTERNS for hint in hints)])
_ASCII_HINTS = [hint for hint in _ALL_HINTS if hint.isascii()]
_OTHER_HINTS = [hint for hint in _ALL_HINTS if not hint.isascii()]
_find_ascii_hints = Literals(_ASCII_HINTS).places
_OTHER_FORMS = [form for hint in _OTHER_HINTS for form in (hint, hint.title(), hint.upper())]
_has_other_hint = Literals([form.encode().lower().decode() for form in _OTHER_FORMS]).occur_in
# The value comes first: "X is the password".
_NAMED_AFTER = regex(
    rf"""(?<!{_CANDIDATE})({_CANDIDATE}{{6,}}?)["'`]? (?:is|as|for|comme|como|come|als|ist|est|es) """
    r"(?:the|my|our|your|le|la|das|mein)? ?(?:\w+ ){0,2}\Z"
)
_NAMES = frozenset(_KEY_WORDS)
# So it does in "bob:X is the login" and "bob:X@host".
_PAIR_NAMED_AFTER = regex(rf"\w:({_CANDIDATE}{{6,}}) (?:is|are|as) (?:the|my|our) (?:\w+ ){{0,2}}\Z")
_PAIR_BEFORE_HOST = regex(r"(?<![\w/:.-])(?!npm:|mailto:|From:|To:)[\w.-]+:([^\s/:@\"'`]{6,})\Z")
_HOST = regex(r"(?!sha\d)(?:[a-z][\w-]*(?:[.:/(]\w|(?!\S))|\d+(?:\.\d+){3})")
_WORD_STARTS = frozenset((*TOKEN_PREFIXES, "sk_"))


@cache
def _patterns_after(hint: str) -> list[tuple[re.Pattern[str], Callable[[str], bool] | None]]:
    return [(re.compile(pattern), test) for hints, pattern, test in _PATTERNS if hint in hints]


def secret_spans(text: str) -> list[tuple[int, int]]:
    hints = [(_ASCII_HINTS[index], start, end) for index, start, end in _find_ascii_hints(text)]
    if not text.isascii() and _has_other_hint(text):
        others = re.finditer("|".join(_OTHER_HINTS), text, re.IGNORECASE)
        hints += [(found[0].lower(), *found.span()) for found in others]
    spans: list[tuple[int, int]] = []
    for hint, start, end in hints:
        if spans and spans[-1][0] <= start and end < spans[-1][1] - LONGEST_CONTEXT:
            continue  # deep inside a secret already found
        if hint in _WORD_STARTS and start and text[start - 1].isalnum() and text[start - 1].isascii():
            continue
        for pattern, test in _patterns_after(hint):
            if not (found := pattern.match(text, end)):
                continue
            if test:
                spans += _passing(text, *found.span(found.lastgroup or 0), test)
            else:
                spans.append(found.span(found.lastgroup) if found.lastgroup else (start, found.end()))
        if hint in _NAMES and text[start - 1 : start] == " ":
            named = _NAMED_AFTER.search(text, max(0, start - 100), start)
            if named:
                spans += _passing(
                    text, *named.span(1), is_word_with_number if hint in _PASSWORDS else is_key_but_no_hash
                )
        before = _PAIR_NAMED_AFTER if hint in _LOGINS else hint == "@" and _HOST.match(text, end) and _PAIR_BEFORE_HOST
        if before and (pair := before.search(text, max(0, start - 100), start)):
            spans += _passing(text, *pair.span(1), is_word_with_number)
    return spans


_WORD = regex(rf"{_CANDIDATE}{{6,}}")


def _passing(text: str, start: int, end: int, test: Callable[[str], bool]) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(text, start, end):
        whole = word[0].partition("</")[0].partition("\\")[0].rstrip(".,;:)]}*?")
        value = whole.lstrip("(*:=>")
        if test(value):
            yield word.start() + len(whole) - len(value), word.start() + len(whole)
