"""The tests that a line must pass to be offered as a finished rule. Whatever fails one is a lead."""

from functools import cache
from pathlib import Path
from string import ascii_lowercase

from pipeline.stages.mining.cues import RULE_LIKE
from pipeline.stages.mining.model import model
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import is_english, lifts_a_safeguard, states_a_fact
from pipeline.text.lazy import regex
from pipeline.text.words import stem, terms

_MOST_WORDS = 28
_MOST_COMMAS = 2
_MOST_UNSPACED = 40
_CODE = regex(r"`[^`]*`|\"[^\"]*\"|\S*[/_@\d]\S*|\S+\.\w\S*")
_OCCASION_FIRST = regex(r"(?i)^(?:before|after|when|whenever|in|for|on) [^,]{3,50}, ")
_NO_VERB = regex(r"(?i)^(?:always|never|don't|do not) (?:\w{3,}(?:ing|[^e]ed)|the|an?|any|to|i|you|we)\b")
_OF_THE_MOMENT = regex(
    r"(?i)\b(?:now|today|tonight|yet|still|here is|over there|at all|the (?:other|same one|rest)|let'?s|etc|or so)\b"
    r"|(?<!unless )(?<!until )(?<!when )(?<!if )\bi(?:'\w+)?\b|\bwe(?:'ll| will| need| (?:don'?t|do not) need| are)\b"
    r"|\bthe (?:file|folder|name|plan|issue|line|one|thing|change|function|skill)s?(?:[,.]| and\b)"
    r"|\b(?:for|with|to|on|of|\w+ing) (?:it|them)\b|\bonce more\b|^no (?:use|do|don'?t|just)\b"
)
_UNFINISHED = regex(r"\?(?!\w)|\w\.\.+(?!/)|\*\*|→| <- | -> ")
_ASKS_ABROAD = regex(r"(?:[てで]|ください|こと|ように|줘|세요|마)[.。]$")
_ENDS_IN_A_VERB = regex("[\u3040-\u30ff\uac00-\ud7af]")
_PLAIN_WORD = regex(r"(?<![\w'-])[A-Za-z][a-z]*(?![\w'-])")


def is_ready(line: str, rules: Rulebook, *, dictated: bool = False) -> bool:
    """For a line as `as_rule` gives it. One that was `dictated` for an instruction file may state any fact."""
    if not _is_whole(line) or lifts_a_safeguard(line) or rules.says("tentative", line):
        return False
    if not is_english(line):
        return _is_a_rule_abroad(line, rules)
    prose = _CODE.sub("X", line)
    instructs = rules.says("request", _OCCASION_FIRST.sub("", line)) or states_a_fact(line) or dictated
    # "Use tabs" names a tool or a style. "Use pagination" leaves out where.
    complete = len(terms(line)) > 1 or prose != line or rules.says("process", line)
    return instructs and complete and not (_NO_VERB.match(line) or _OF_THE_MOMENT.search(prose) or has_a_slip(prose))


def _is_whole(line: str) -> bool:
    paired = line.count("(") == line.count(")") and not (line.count('"') % 2 or line.count("`") % 2)
    short = len(line.split()) <= _MOST_WORDS and line.count(", ") <= _MOST_COMMAS
    return paired and short and (line[0].isalpha() or line[0] in "`./") and not _UNFINISHED.search(line)


def _is_a_rule_abroad(line: str, rules: Rulebook) -> bool:
    """Its grammar is not known, so it must be short and have a plain cue. Japanese and Korean end on the request."""
    if _ENDS_IN_A_VERB.search(line) and not _ASKS_ABROAD.search(line):
        return False
    short = len(line) <= _MOST_UNSPACED or (line.count(" ") > 3 and len(line) <= 2 * _MOST_UNSPACED)
    return short and any(rule.weight > RULE_LIKE for rule in rules.fired("lesson", line))


def has_a_slip(prose: str) -> bool:
    """Whether a word is unknown, and one swapped, missing or extra letter away from an English one."""
    for word in _PLAIN_WORD.findall(prose):
        if len(word) == 1 and word not in "aAIX":
            return True
        word = word.lower()
        if len(word) > 3 and stem(word) not in model().working and word not in _english():
            cuts = [(word[:at], word[at:]) for at in range(1, len(word))]
            near = [start + rest[1:2] + rest[0] + rest[2:] for start, rest in cuts]
            near += [start + rest[1:] for start, rest in cuts[:-1]]
            near += [start + letter + rest for start, rest in cuts for letter in ascii_lowercase]
            if not _english().isdisjoint(near):
                return True
    return False


@cache
def _english() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("english.txt").read_text(encoding="ascii").split())
