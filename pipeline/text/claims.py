"""Reads a rule as the things that it asks for and forbids, keeping every word that could matter, in order."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from pipeline.text.invisible import without_invisible
from pipeline.text.lazy import regex
from pipeline.text.wording import plain
from pipeline.text.words import stem

Words = tuple[str, ...]

NEGATION = regex(
    r"(?<![\w`/-])(?:never|do(?:es)?n['’]?t|not|no|avoid|stop(?! and)|without|instead of|rather than|cannot"
    r"|(?:should|must|can)n?['’]t|jamais|pas|sans|évite[rz]?|au lieu de)(?![\w-])"
    r"(?!\s+(?:forget|hesitate|only|just|matter|oublie))|不要|禁止",
    re.IGNORECASE,
)
PREFERENCE = regex(r"\b((?:prefer|favou?r)\b.{1,80}?)\bover\b", re.IGNORECASE)
FORBIDDEN = regex(r"\s(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|not allowed)\b", re.IGNORECASE)
PRECONDITION = regex(r"\b(?:without|before|until|sans)\b", re.IGNORECASE)
LAST_OF_LIST = regex(r"\b(?:or|nor|ou|ni)\b", re.IGNORECASE)
NEW_CLAIM = regex(r"\b(?:use|always|prefer|just|only|instead|but|run|ask|utilise)\b", re.IGNORECASE)
CHOICES = {
    "npm pnpm yarn bun": "install package dependency manager manage management",
    "pip poetry uv pipenv": "install package dependency manager manage management python",
    "tabs spaces": "indent indentation",
    "single double": "string literal",
    "jest vitest mocha": "test runner framework",
    "pytest unittest": "test runner framework",
}
"""Rival tools, and the words for their job, which a rule that picks one may leave out."""

_CODE = regex(r"`([^`]+)`")
_CODE_PLACEHOLDER = regex("\0(\\d+)\0")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = regex(rf"[{_UNSPACED}]|[^\s,;()\[\]\"“”«»!?。，、！？{_UNSPACED}]+|,")
_PROSE = regex(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_PART = regex(
    r"([,;:.!]\s+|\s[-–—]+\s|\s(?=(?:but|because|so that|to (?:avoid|prevent)|and (?:always|never|don't|do not))\s))",
    re.IGNORECASE,
)
_REASON = regex(
    r"(?:because|since|as (?:it|they)|so that|to (?:avoid|prevent)|otherwise|it|it's|they|they're|parce|car)\s"
    r"(?!.*\b(?:must|should|always|never|only|unless|except|fine|ok|okay|allowed)\b)",
    re.IGNORECASE,
)
_CONDITION = regex(
    r"(?:(?:and|not|never|always) )?(?:in|inside|on|for|under|at|with|during|when|whenever|while|if|once|before|after"
    r"|until|unless|except|only|but|dans|pour|si|quand|sauf|en|para|cuando|em|bei|im|wenn)\s"
    r"|.*\b(?:only\W*$|(?:fine|ok|okay|exceptions?|exempt)\b)",
    re.IGNORECASE,
)
_LEAD = regex(r"^\W*(?:(?:no|yes|ok|again|important|critical|note|rule|warning|remember)\**[,:!]\**\s+)+", re.I)
_IGNORED_TEXT = """
a an the always please ever do does should must shall you we your our be is are use uses using prefer favor favour
every each any also again here instead directly strictly exactly really have has need needs require requires ensure
toujours utilise utilisez utiliser ne le la les
"""
_IGNORED = frozenset(_IGNORED_TEXT.split())
_SAME_WORD = {
    **dict.fromkeys(["on", "inside", "within", "for"], "in"),
    "into": "to",
    "whenever": "when",
    "nor": "or",
    **{name: str(value) for value, name in enumerate(["two", "three", "four", "five", "six", "seven", "eight"], 2)},
}
_NOT_INFLECTED = frozenset(["https", "ftps", "staging", "windows", "rails", "pandas", "requests", "typing", "news"])
SCOPE = frozenset(map(stem, ["in", "when", "if", "unless", "except", "during", "before", "after"]))
_LONGEST_READ = 2000
_LONGEST_READ_IF_CUT = 250


class Claim(NamedTuple):
    banned: bool
    words: Words


class ParsedRule(NamedTuple):
    claims: tuple[Claim, ...]
    code: frozenset[str]
    """What stands in backticks, which must match to the letter."""
    ranks: bool
    """It prefers one thing to another, and forbids neither."""


@cache
def word(token: str) -> str:
    """A word of prose loses its case and ending. A path, flag, number or identifier stays as it is."""
    if not _PROSE.fullmatch(token) or (token[0].islower() and not token.islower()):
        return token
    lower = token.casefold()
    return _SAME_WORD.get(lower) or (lower if lower in _NOT_INFLECTED else stem(lower))


_JOBS = {word(tool): frozenset(map(word, job.split())) for tools, job in CHOICES.items() for tool in tools.split()}


@lru_cache(maxsize=65536)
def read(rule: str) -> ParsedRule:
    # What was cut off may have changed the meaning, so such a text is taken word for word.
    if len(rule) > (_LONGEST_READ_IF_CUT if rule.endswith("…") else _LONGEST_READ) or "\0" in rule:
        return ParsedRule((Claim(False, tuple(rule.split())),), frozenset(), False)
    code: list[str] = []

    def placeholder(span: re.Match[str]) -> str:
        code.append(span[1])
        return f"\0{len(code) - 1}\0" if " " in span[1] or "/" not in span[1] else span[1]  # `plain` looks for paths

    text = _LEAD.sub("", plain(_CODE.sub(placeholder, without_invisible(rule))))
    text, ranks = PREFERENCE.subn(r"\1 not", re.sub(r"(?<![/*])\*\*(?![/*])", "", text).strip())
    parts, conditions = _parts(text)
    claims = [claim for part in parts for claim in _claims(f"{part} {conditions}" if conditions else part, code)]
    claims = _with_shared_scope([claim for claim in claims if claim.words])
    return ParsedRule(
        tuple(c if c.banned else Claim(False, without_job(c.words)) for c in claims), frozenset(code), ranks > 0
    )


def _parts(text: str) -> tuple[list[str], str]:
    """The parts that each demand something, and the conditions that hold for all of them. Reasons are left out."""
    pieces = _PART.split(text)
    parts: list[str] = []
    conditions = []
    for at in range(0, len(pieces), 2):
        piece, following = pieces[at], pieces[at + 1] if at + 1 < len(pieces) else ""
        if parts and _REASON.match(piece):
            continue
        is_label = following.startswith(":") and not NEGATION.search(piece)
        if len(pieces) > 1 and (is_label or _CONDITION.match(piece)):
            conditions.append(piece)
        elif parts and (pieces[at - 1][0] == ":" or (pieces[at - 1][0] == "," and _continues_a_list(pieces[at::2]))):
            parts[-1] += f" , {piece}"
        else:
            parts.append(piece)
    return (parts, " ".join(conditions)) if parts else ([text], "")


def _continues_a_list(pieces: list[str]) -> bool:
    """Whether the first piece continues a list, as "b" does in "never a, b or c", or is a step after "then"."""
    for piece in pieces[:10]:
        if piece.lower().startswith(("then ", "and then ")):
            return True
        if NEW_CLAIM.search(piece) or NEGATION.search(piece):
            break
        if LAST_OF_LIST.search(piece) or " and " in f" {piece}":
            return True
    return False


def _claims(part: str, code: list[str]) -> Iterator[Claim]:
    if FORBIDDEN.search(part):
        part = "never " + FORBIDDEN.sub("", part)
    negation = NEGATION.search(part)
    if negation is None:
        yield Claim(False, _words(part, code))
        return
    asked, forbidden = _words(part[: negation.start()], code), part[negation.end() :]
    marker = negation[0].lower()
    action, *needed = PRECONDITION.split(forbidden, maxsplit=1)
    if asked and marker in ("without", "sans"):  # the opposite of "never commit without asking"
        yield Claim(True, (*_words(forbidden, code), word("before"), *asked))
    elif asked and (marker in ("instead of", "rather than", "au lieu de") or _is_contrast(part, negation)):
        yield from (Claim(False, asked), Claim(True, _words(forbidden, code)))
    elif asked and asked[0] in SCOPE:  # "in tests never sleep"
        yield Claim(True, (*_words(forbidden, code), *asked))
    elif asked and (marker in ("no", "stop") or SCOPE.intersection(asked[-2:]) - {"in"}):  # "ask if not sure"
        yield Claim(False, _words(part, code))
    elif needed:  # "never push before testing" is "test before pushing"
        yield Claim(False, (*_words(needed[0], code), word("before"), *asked, *_words(action, code)))
    else:
        items = [_words(item, code) for item in re.split(r",| n?or ", forbidden)]
        if not asked and all(len(item) <= 1 for item in items):
            yield from (Claim(True, item) for item in items)
        else:
            yield Claim(True, (*asked, *_words(forbidden, code)))


def _is_contrast(part: str, negation: re.Match[str]) -> bool:
    """As in "use uv not pip", and not in "tests must not sleep"."""
    before = part[: negation.start()].lower().split()
    return negation[0].lower() in ("not", "never") and not {"use", "prefer", "favor", "favour"}.isdisjoint(before[:2])


def _words(text: str, code: list[str]) -> Words:
    found: list[str] = []
    tokens = _TOKEN.findall(text.lstrip().removeprefix("and "))
    for at, raw in enumerate(tokens):
        token = raw.rstrip(".:").strip("'") or raw.strip(":")[1:]
        if "\0" in token:
            found += map(word, _CODE_PLACEHOLDER.sub(lambda match: code[int(match[1])], token).split())
        elif token and token != "," and (token.lower() not in _IGNORED or _is_a_name(tokens, at)):
            found.append(word(token))
    if len(found) > 1 and found[0] == "run":  # which adds nothing to a command
        commands = {word(span.split()[0]) for span in code if span.strip()}.union(_JOBS, ["git", "mak", "just"])
        return tuple(found[1:] if found[1] in commands else found)
    return tuple(found)


def _is_a_name(tokens: list[str], at: int) -> bool:
    """A small word may be the very thing that is meant, as in "never use any in tests" and "take plan A"."""
    before, own, after = (tokens[i].rstrip(".") if 0 <= i < len(tokens) else "" for i in (at - 1, at, at + 1))
    if own == "A":
        return at > 0
    if own == "any":
        return after in ("", ",", "in", "for", "as", "or", "type", "types")
    return before.lower() in ("use", "using") and own in ("do", "require", "each", "should", "ensure", "using")


def _with_shared_scope(claims: list[Claim]) -> list[Claim]:
    """In "use a, not b in tests" and "use a in tests, not b", both halves hold only in tests."""
    if len(claims) != 2 or claims[0].banned == claims[1].banned:
        return claims
    cuts = [next((at for at, own in enumerate(c.words) if at and own in SCOPE), len(c.words)) for c in claims]
    first, second = (claim.words[cut:] for claim, cut in zip(claims, cuts, strict=True))
    if cuts[1] > cuts[0] or (first and second):
        return claims
    return [Claim(claim.banned, claim.words[:cut] + first + second) for claim, cut in zip(claims, cuts, strict=True)]


def without_job(words: Words) -> Words:
    """Of "install packages with pnpm", only the tool is left. A subcommand, as in "pnpm install", stays."""
    at = next((at for at, own in enumerate(words) if own in _JOBS), None)
    if at is None or _JOBS[words[at]].intersection(words[at + 1 : at + 2]):
        return words
    job = _JOBS[words[at]]
    links = ("in", "to", "with", "as")
    return tuple(
        own
        for before, own, after in zip(("", *words), words, (*words[1:], ""), strict=False)
        if own not in job and not (own in links and (after in job or (before in job and own == "with")))
    )
