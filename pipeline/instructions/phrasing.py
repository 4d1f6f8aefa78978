"""Tells a rule from a description, and folds a negating lead-in or heading into the items under it."""

import re
from collections.abc import Iterable

from pipeline.agents.registry import AGENTS
from pipeline.text.lazy import regex

_VERBS = """
add adhere allow amend apply ask assert assume avoid branch bump bypass call capitalize catch change check choose clean
close commit confirm consult convert copy create declare define delete deploy describe disable dispatch do document drop
duplicate edit enable end ensure escape explain export expose extract favor favour fix focus follow force format group
guess handle hardcode ignore implement import include indent inline install introduce keep leave limit lint log maintain
make mark match mention merge mimic minimize mirror mix mock modify move mutate name no only open organize pass pin
place prefer prefix preserve propagate publish push put raise read rebase rebuild refactor regenerate rely remove rename
replace reply report require respect respond restart return reuse review rewrite run sanitize separate set sign skip
sort specify split squash start stick store suppress swallow tag throw touch treat try update upgrade use utilise
utiliser utilisez validate verify wait wrap write
"""
IMPERATIVE = regex(rf"(?:^|[:,;—] )(?:we |please )?(?:{'|'.join(_VERBS.split())})\s", re.IGNORECASE)
EMPHATIC = regex(
    r"\b(?:always|never|must|should|don['’]t|do not|forbidden|not allowed|maximum|toujours|jamais)\b|不要|禁止|必须",
    re.IGNORECASE,
)
_SENTENCE_END = regex(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+(?=[A-Z])")
_DECORATION = regex(r"^[\W\d_]*(?:(?:important|critical|warning|note)\W+)?|\([^()]*\)", re.IGNORECASE)
_THESE = r"(?:(?:any|either) of )?(?:these|this|the following|the below)"
_NOT = r"(?:(?:do|must|should|shall|may|can|will) ?(?:n[o'’]?ts?|never)|never(?: ever)?|not to|under no circumstances?)"
_WHO = (
    rf"(?:(?:\w+ ){{0,3}}?(?:you|agents?|we|{'|'.join(AGENTS)}|assistants?|ai)"
    r"|things(?: to)?|what(?: to)?|hard|absolute|please)"
)
# "Never do any of these without asking", "Don'ts", "What not to do"
_BANS_ACTIONS = regex(
    rf"(?:{_WHO} )?(?:{_NOT}(?: do)?|do none of)(?: {_THESE}(?: things| actions)?| list| rules)?"
    r"(?P<condition>,? (?:without|unless|when|while|in|on|during|before|after|under) .+)?",
    re.IGNORECASE,
)
# "Never commit these files", "Do not use"
_BANS_OBJECTS = regex(
    rf"(?:{_WHO} )?{_NOT} (?!forget|fail|hesitate|miss|neglect)(?P<verb>\w+(?: (?:to|on|in|from))?)"
    rf"(?: {_THESE}(?: \w+){{0,2}}?)?(?P<condition> (?:without|unless|directly|by hand|manually)\b.*)?",
    re.IGNORECASE,
)
# "Forbidden commands", "Patterns to avoid", "The following are not allowed"
_BANS_THINGS = regex(
    rf"(?:(?:\w+ ){{0,3}}to |always )?avoid(?: doing)?(?: {_THESE}(?: \w+)?)?|(?:\w+ )?anti-?patterns?(?: to avoid)?"
    r"|bad(?: practices)?|wrong|(?:(?:\w+ ){1,4}(?:is|are) )?(?:strictly )?"
    r"(?:forbidden|prohibited|banned|disallowed|not allowed|not permitted|off[- ]limits)(?: \w+)?"
    r"|(?:\w+ )?(?:[àa] éviter|[àa] ne (?:pas|jamais) faire|interdit(?:e?s?|ions)|(?:pro|proh)ibid[oa]s?|(?:a )?evitar"
    r"|vietat[oi]|da evitare|verbote?ne?|verbote|(?:zu )?vermeiden|запрещено|нельзя)"
    r"|(?:禁止|严禁)(?:事项|事項)?|不要做|やってはいけないこと|금지(?: ?사항)?",
    re.IGNORECASE,
)
_ALLOWS = regex(r"\b(?:do|dos|always|instead|good|correct|right|allowed|exceptions?|prefer\w*|ask)\b", re.I)
_SAYS_ITS_OWN_SIDE = regex(
    r"\W*(?:avoid|no|always|prefer|only|ne|pas|não|non|не)\b|✅"
    r"|.*\b(?:never|do not|don['’]t|must|should|instead(?! of)|jamais|nunca|nicht|nie|niemals|keine?n?|никогда)\b"
    r"|.*(?:不要|禁止|ない|금지|말 것)",
    re.IGNORECASE,
)
_RETIRED = regex(
    r"\W*(?:deprecated|obsolete|outdated|retired|superseded|former) (?:rules|instructions|guidelines)\b"
    r"|.*\b(?:rules|instructions|guidelines|conventions)\b.*\bno longer (?:appl|in force|valid)",
    re.IGNORECASE,
)
_LONGEST_LEAD = 200


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def standing_alone(text: str, leads: Iterable[str], *, listed: bool) -> str:
    """`text` with the ban folded in that one of its `leads` (lead-ins and headings, nearest first) puts on it."""
    bare = text.lstrip("❌🚫⛔ ")
    opening = sentences(bare)[0].replace("**", "")
    acts = IMPERATIVE.match(opening) is not None
    if opening.endswith(":") or _SAYS_ITS_OWN_SIDE.match(opening) or not (listed or acts):
        return text
    for lead in leads:
        words = _lead_words(lead)
        if found := _BANS_ACTIONS.fullmatch(words):
            is_thing = not acts and re.match(r"`|\w+ing\b", opening)
            return _joined("Avoid" if is_thing else "Do not", bare, found["condition"])
        if _BANS_THINGS.fullmatch(words):
            return _joined("Do not" if acts else "Avoid", bare)
        if listed and not acts and (found := _BANS_OBJECTS.fullmatch(words)):
            return _joined(f"Do not {found['verb'].lower()}", bare, found["condition"])
        # Only a mere title, such as "Git" under "Don't", passes a ban on.
        if len(words.split()) > 3 or _ALLOWS.search(words) or EMPHATIC.search(words):
            break
    return _joined("Do not", bare) if bare != text and acts else text


def is_ban_lead(lead: str) -> bool:
    words = _lead_words(lead)
    return any(pattern.fullmatch(words) for pattern in (_BANS_ACTIONS, _BANS_THINGS, _BANS_OBJECTS))


def is_retired(title: str) -> bool:
    """Whether a heading says that the rules under it have ended."""
    return _RETIRED.match(title[:_LONGEST_LEAD]) is not None


def _lead_words(lead: str) -> str:
    last = sentences(lead[-_LONGEST_LEAD:].replace("*", ""))[-1]
    return re.sub(r"[\W_]+$", "", " ".join(_DECORATION.sub("", last).split()))


def _joined(ban: str, item: str, condition: str | None = None) -> str:
    first, *rest = sentences(item.replace("**", ""))
    if re.match(r"[A-Z][a-z]+\b", first):
        first = first[0].lower() + first[1:]
    if condition:
        first = f"{first.rstrip('.')}{condition}."
    return " ".join([f"{ban} {first}", *rest])
