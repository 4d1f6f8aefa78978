"""Normalizes the wording of a rule, and separates a rule from its reason."""

import re
from functools import lru_cache

from pipeline.text.lazy import regex
from pipeline.text.words import terms

_PATH = r"`?[\w.*-]*/"
# What is written, and what it is read as. Nothing, for words that one wording has and another leaves out.
_READ_AS = {
    "": r"from now on|going forward|in (?:the )?future|next time|make sure(?: to| that)?|be sure to|remember to"
    r"|(?:don't|do not|never) forget to|(?:needs?|have|has) to|(?:in|for) this (?:project|repo|repository|codebase)"
    r"|(?:is|are) (?:required|mandatory)|pass(?= `?-)|(?:when|where)(?:ever)? possible"
    r"|(?:(?<=main )|(?<=master )|(?<=develop ))branch"
    rf"|(?:generated )?(?:files?|code|anything) (?:in|under|inside)(?= {_PATH})",
    "remove": r"delet(?:e|es|ing)",
    "commit": r"check in(?= (?:secrets|credentials|generated))",
    "hardcode": r"hard[- ]cod(?:e|ed|ing)",
    "PR": r"pull requests?|prs",
    "docs": r"documentation",
    "dependency": r"dependencies|deps",
    "library": r"libraries",
    "folder": r"director(?:y|ies)",
    "edit": r"(?:(?:hand|manually)[- ])?(?:modify(?:ing)?|edit(?:ing)?|touch(?:ing)?)"
    rf"|chang(?:e|ing)(?= (?:it|them|the|files?|anything)\b| {_PATH})",
    "chars": r"characters?|columns(?<=\d columns)",
    "max": r"maximum|at most|(?:under|below|within|up to|(?:less|fewer|no more|no longer) than)(?= \d)",
    "min": r"minimum|at least",
    "lines": r"line[- ](?:length|width)",
}
_REWORDED = regex(r"(?<![\w`./-])(?:" + "|".join(f"({w})" for w in _READ_AS.values()) + r")(?![\w`/-])", re.I)
_MAY_BE_REWORDED = regex(r"(?<![\w`./-])(?:" + "|".join(_READ_AS.values()) + ")")
"""For text in lower case. Without groups or ignoring case, it is three times as quick."""
_READINGS = tuple(_READ_AS)
_RECAST = [
    (regex(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"\b(?:keep|limit)\b(?=.* (?:max|min|small|short|minimal|simple|concise|focused)\b)", ""),
        (r"\b(?:always )?keep (.{1,60}?) (?:out of|away from|off) ", r"never \1 in "),
        (r"\b(?:always )?keep (.{1,60}?) free (?:of|from) ([^.,;]+)", r"never \2 in \1"),
        (r"\b(never|not|don't) (?:put|include|add) (?=[^,;]* in )", r"\1 "),
        (rf"\b(?:keep|place|store)\b(?=[^,;]* (?:in|under) {_PATH})", "put"),
        (
            rf"^([\w -]+?) (?:(?:must|should) (?:be|go|live)|go(?:es)?|lives?|belongs?)(?= (?:in|under) {_PATH})",
            r"put \1",
        ),
        (rf"\bunder(?= {_PATH})", "in"),
        (r"\b(edit\b[^,;]{0,60}?) (?:by hand|manually)\b", r"\1"),
        (r"^(\S+) (?:is|are) [\w -]{1,40}[,;:] (?:so )?((?:never|don't|do not) \w+) (?:it|them)\b", r"\2 \1"),
    ]
]
_MAY_BE_RECAST = regex(r"/|keep|limit|(?:never|not|n't) (?:put|include|add|\w+ (?:it|them))|by hand|manually")
"""In lower case, a part of each pattern above. It is much quicker to look for."""
_AFTERTHOUGHT = regex(r"[.;] | [-–—]+ |, (?:as|so|since|always) | because | to (?:avoid|prevent|ensure) ", re.I)
_OPPOSITE_TEXT = """
absolute/relative keep/remove enable/disable allow/forbid named/default uppercase/lowercase singular/plural
parallel/sequentially foreground/background multiple/single rebase/merge camelCase/PascalCase
"""
OPPOSITES = _OPPOSITE_TEXT.split()
_OPPOSITE_TERMS = {frozenset(terms(pair)) for pair in OPPOSITES}


@lru_cache(maxsize=16384)
def plain(rule: str) -> str:
    """The rule with synonyms and equivalent phrasings replaced by one standard form."""
    rule = rule.replace("’", "'")
    if _MAY_BE_REWORDED.search(rule.lower()):
        rule = _REWORDED.sub(lambda found: _READINGS[(found.lastindex or 1) - 1], rule)
    for pattern, replacement in _RECAST if _MAY_BE_RECAST.search(rule.lower()) else ():
        rule = pattern.sub(replacement, rule)
    return rule


def gist(rule: str) -> str:
    """The rule without the reason or remark that follows it."""
    head = _AFTERTHOUGHT.split(rule, maxsplit=1)[0]
    return head if head.count("`") % 2 == 0 and len(terms(head)) > 1 else rule


def with_one_opposite(asked: frozenset[str]) -> set[frozenset[str]]:
    """The same terms with one of them turned into its opposite."""
    return {asked ^ pair for pair in _OPPOSITE_TERMS if len(asked & pair) == 1}
