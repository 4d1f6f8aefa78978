"""Brings two wordings of one rule to the same words, and tells a rule from its label and its reason."""

import re

from pipeline.text.words import terms

# What is written, and what it is read as. Nothing, for a word that one wording has and another leaves out.
_READ_AS = {
    "": r"(?:requires?|required|mandatory|includes?|put|introduce|pass(?= `?-)"
    r"|exactly|strictly|whenever|possible|opening|making)",
    "remove": r"delet(?:e|es|ing)",
    "update": r"upgrade",
    "commit": r"check in(?= (?:secrets|credentials|generated))",
    "hardcode": r"hard[- ]cod(?:e|ed|ing)",
    "PR": r"pull requests?|prs",
    "docs": r"documentation",
    "dependency": r"dependencies|deps",
    "library": r"libraries",
    "folder": r"director(?:y|ies)",
    "edit": r"modify(?:ing)?",
    "chars": r"characters?|columns",
    "max": r"maximum|at most|(?:under|below|within|up to|(?:less|fewer|no more|no longer) than)(?= \d)",
    "min": r"minimum|at least",
    "lines": r"line[- ](?:length|width)",
}
_REWORDED = re.compile(r"(?<![\w`./-])(?:" + "|".join(f"({w})" for w in _READ_AS.values()) + r")(?![\w`/-])", re.I)
_READINGS = tuple(_READ_AS)
_KEEP_IT = re.compile(r"\b(?:keep|limit)\b(?=.* (?:max|min|small|short|minimal|simple|concise|focused)\b)", re.I)
_KEEP_OUT = re.compile(r"\bkeep (.{1,60}?) (?:out of|away from|off) ", re.IGNORECASE)
_LABEL = re.compile(r"\*\*([^*`]{1,40})(?::\*\*|\*\*:) +(?=\S)")
_AFTERTHOUGHT = re.compile(r"[.;] | [-–—]+ |, (?:as|so|since|always) | because | to (?:avoid|prevent|ensure) ", re.I)
_NARROWING = re.compile(
    r"\b(?:in|inside|for|on|when|if|during|from|to) (?:(?:the|an?|all|any) )?\S+|^.*(?= (?:must|should) )", re.I
)
_PLACE = re.compile(r"\b(?:in|inside|under) `([^`]*/[^`]*)`", re.IGNORECASE)
_OPPOSITE_TEXT = """
absolute/relative keep/remove enable/disable allow/forbid named/default uppercase/lowercase singular/plural
parallel/sequentially foreground/background multiple/single rebase/merge camelCase/PascalCase
"""
_OPPOSITES = {frozenset(terms(pair)) for pair in _OPPOSITE_TEXT.split()}


def plain(rule: str) -> str:
    rule = _KEEP_OUT.sub(r"never \1 in ", rule)
    return _KEEP_IT.sub("", _REWORDED.sub(lambda found: _READINGS[(found.lastindex or 1) - 1], rule))


def label_of(text: str) -> str:
    """The bold words before a colon that open it."""
    found = _LABEL.match(text)
    return found[1] if found else ""


def gist(rule: str) -> str:
    """Without the reason or the second thought that follows."""
    head = _AFTERTHOUGHT.split(rule, maxsplit=1)[0]
    return head if head.count("`") % 2 == 0 and len(terms(head)) > 1 else rule


def narrowed_by(rule: str, extra: frozenset[str]) -> bool:
    """One of these terms says where or when it holds, as "tests" does in "never log secrets in tests"."""
    return any(extra.intersection(terms(word)) for word in _NARROWING.findall(rule))


def placed_apart(rule: str, other: str) -> bool:
    """It names a folder that the other does not, though the other may use the folder's name as a word."""
    return any(place not in other for place in _PLACE.findall(rule))


def turned_round(asked: frozenset[str]) -> set[frozenset[str]]:
    """The same terms with one of them turned into its opposite."""
    return {asked ^ pair for pair in _OPPOSITES if len(asked & pair) == 1}
