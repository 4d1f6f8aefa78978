"""Plain orders about the work, such as "don't use lodash". The model knows too few words to be left alone with them."""

from pipeline.stages.mining.wording import as_rule, english_words, is_generic
from pipeline.text.lazy import regex
from pipeline.text.words import stems, words

_RULED_OUT_BY = frozenset({"#one-off", "#the-case-in-hand", "%question", "%not English", "%length 5", "%length 6"})
_ORDER = regex(
    r"(?:Use|Prefer|Avoid|Only|No|Don't|Do not|Keep(?! \w+ing\b)|Stop(?= \w+ing\b)) "
    r"|(?:Every|All) .*\b(?:needs?|must|should|go(?:es)?) |\w+ .* before (?:editing|coding|implementing)"
)
_OPENINGS_WITHOUT_A_CUE = frozenset(f"^{verb}" for verb in stems("keep only every all write put name run store place"))
_MEANS = regex(r"(?:(?:Don't use|Do not use|Stop using) (?!the |an? )|(?:Use|Prefer|Avoid|Only use) (\S{4,}))")
_OF_CODE = frozenset(
    stems(
        "function class method variable var module library directory global exception ternary ternaries callback "
        "inheritance json yaml repository answer reply editing coding implementing"
    )
)


def is_an_order(sentence: str, traits: list[str]) -> bool:
    """A ban, a means or a manner, which names something of the work rather than of the product or the moment."""
    of_the_work = "#process" in traits
    if not _RULED_OUT_BY.isdisjoint(traits) or ("#product" in traits and (not of_the_work or " the " in sentence)):
        return False
    if "#lesson" not in traits and _OPENINGS_WITHOUT_A_CUE.isdisjoint(traits):
        return False  # most sentences end here, before the slow rewording
    rule, needs_edit = as_rule(sentence)
    if needs_edit or not (_ORDER.match(rule) or is_generic(rule)):
        return False
    return of_the_work or not _OF_CODE.isdisjoint(stems(rule)) or _names_a_tool(rule)


def _names_a_tool(rule: str) -> bool:
    """It bans a means outright, or asks for one whose name is code or no English word."""
    found = _MEANS.match(rule)
    return bool(found and (not found[1] or found[1][0] == "`" or not english_words().issuperset(words(found[1]))))
