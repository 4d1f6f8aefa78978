"""The tests that a line must pass to be offered as a finished rule. Whatever fails one is a lead."""

from string import ascii_lowercase

from pipeline.stages.mining.cues import RULE_LIKE, STANDING
from pipeline.stages.mining.model import model
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import english_words, is_english, lifts_a_safeguard, states_a_fact
from pipeline.text.lazy import regex
from pipeline.text.words import terms

_MOST_WORDS = 28
_MOST_COMMAS = 2
_MOST_UNSPACED = 40
_CODE = regex(r"`[^`]*`|\"[^\"]*\"|\S*[/_@\d]\S*|\S+\.\w\S*")
_OCCASION_FIRST = regex(r"(?i)^(?:before|after|when|whenever|in|for|on) [^,]{3,50}, ")
_NO_VERB = regex(
    r"(?i)^(?:always|never|don't|do not) (?:\w{3,}(?:ing|[^e]ed)|the|an?|any|to|i|you|we)\b"
    r"|^use (?:\S+ ){1,3}to (?:the|an?) "
)
_OF_THE_MOMENT = regex(
    r"(?i)\b(?:now|today|tonight|yet|still|here is|over there|at all|the (?:other|same one|rest)|let'?s|etc|or so)\b"
    r"|(?<!unless )(?<!until )(?<!when )(?<!if )\bi(?:'\w+)?\b|\bwe(?:'ll| will| need| (?:don'?t|do not) need| are)\b"
    r"|\bthe (?:file|folder|name|plan|issue|line|one|thing|change|function|skill)s?(?:[,.]| and\b)"
    r"|\b(?:for|with|to|on|of|\w+ing) (?:it|them)\b|\bonce more\b|^no (?:use|do|don'?t|just)\b|\bmy other\b|^my\b"
    r"|(?: is| are|'s) (?:down|being)\b|\bany (?:code|files), "
)
_UNFINISHED = regex(r"\?(?!\w)|\w\.\.+(?!/)|\*\*|\]\(|→| <- | -> ")
_ASKS_ABROAD = regex(r"(?:[てで]|ください|こと|ように|줘|세요|마)[.。]$")
_ENDS_IN_A_VERB = regex("[\u3040-\u30ff\uac00-\ud7af]")
_POINTS_ABROAD = regex(
    r"[こそあ]の(?!プロジェクト|リポジトリ)|ここ|さっき|上記|以下|[这這那](?![个個]?(?:项目|專案))|이번|여기"
    # "You always…" is a complaint.
    r"|(?i:\b(?:tu(?! dois)|tú|você|voce|ты|вы|du(?= \w+st\b))\b|^siempre (?:te |\w+s\b))"
)
_URGES_ABROAD = regex(r"必ず|絶対|반드시|절대|務必|务必")
"""Said of one task as readily as of a rule."""
_LANGUAGE_OF_A_KIND = regex(r"は(?:日本|英)語で")
_ONE_MEANS = regex(r"(?:Don't|Do not|Never|Always) use \w{2,}\.|We use \w{2,}(?: here)?\.|Use (?:\w{2,}s|(\w{2,}))\.")
_SLIP = regex(r"[a-z][A-Z]{2}[a-z]{2}|\b([a-z]+) \1\b")
_PLAIN_WORD = regex(r"(?<![\w'-])[A-Za-z][a-z]*(?![\w'-])")


def is_ready(line: str, rules: Rulebook, *, dictated: bool = False, restated: bool = False) -> bool:
    """For a line as `as_rule` gives it. One that was `dictated` for an instruction file may state any fact."""
    if not _is_whole(line) or lifts_a_safeguard(line) or rules.says("tentative", line):
        return False
    if not is_english(line):
        return _is_a_rule_abroad(line, rules, restated)
    prose = _CODE.sub("X", line)
    instructs = rules.says("request", _OCCASION_FIRST.sub("", line)) or states_a_fact(line) or dictated
    # "Use tabs" names a tool or a style. "Use pagination" leaves out where.
    complete = len(terms(line)) > 1 or prose != line or _is_one_means(line)
    return instructs and complete and not (_NO_VERB.match(line) or _OF_THE_MOMENT.search(prose) or has_a_slip(prose))


def _is_whole(line: str) -> bool:
    paired = line.count("(") == line.count(")") and not (line.count('"') % 2 or line.count("`") % 2)
    short = len(line.split()) <= _MOST_WORDS and line.count(", ") <= _MOST_COMMAS
    return paired and short and (line[0].isalpha() or line[0] in "`./") and not _UNFINISHED.search(line)


def _is_one_means(line: str) -> bool:
    """Whether its only word is what not to use, a kind of thing, or a name that is no English word."""
    found = _ONE_MEANS.fullmatch(line)
    return bool(found and (found[1] or "").lower() not in english_words())


def _is_a_rule_abroad(line: str, rules: Rulebook, restated: bool) -> bool:
    """Its grammar is not known, so it must be short, and say that it lasts or be said again in another session."""
    if _POINTS_ABROAD.search(line) or (_ENDS_IN_A_VERB.search(line) and not _ASKS_ABROAD.search(line)):
        return False  # Japanese and Korean end on the request
    short = len(line) <= _MOST_UNSPACED or (line.count(" ") > 3 and len(line) <= 2 * _MOST_UNSPACED)
    if restated or _LANGUAGE_OF_A_KIND.search(line):
        return short and any(rule.weight > RULE_LIKE for rule in rules.fired("lesson", line))
    return short and any(rule.weight >= STANDING for rule in rules.fired("lesson", _URGES_ABROAD.sub("", line)))


def has_a_slip(prose: str) -> bool:
    """Whether a word is doubled, has a stray capital, or is one swapped, missing or extra letter from English."""
    if _SLIP.search(prose):
        return True
    for word in _PLAIN_WORD.findall(prose):
        if len(word) == 1 and word not in "aAIX":
            return True
        word = word.lower()
        if word.startswith(("re", "un")) and word[2:] in english_words():
            continue
        if len(word) > 3 and word not in english_words() and word not in model().jargon:
            cuts = [(word[:at], word[at:]) for at in range(1, len(word))]
            near = [start + rest[1:2] + rest[0] + rest[2:] for start, rest in cuts]
            near += [start + rest[1:] for start, rest in cuts[:-1]]
            near += [start + letter + rest for start, rest in cuts for letter in ascii_lowercase]
            if not english_words().isdisjoint(near):
                return True
    return False
