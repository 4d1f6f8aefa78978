"""Turns a person's words into a line that can stand alone in an instruction file."""

import re
from functools import cache, lru_cache
from pathlib import Path

from pipeline.text.lazy import regex
from pipeline.text.literal import one_line
from pipeline.text.stance import polarities
from pipeline.text.words import terms, words

_LEAD_IN = regex(
    r"^(?:[-*•]\s+|(?:no|nope|non|yes|yeah|yep|oui|ok|okay|wait|stop|actually|again|important|note|good|great|nice"
    r"|cool|perfect|thanks|looks good|lgtm|btw|fyi|hey|hm+|oh|ah|ugh|well|sorry|sure|reminder)\s*[,.:!-]+\s*"
    r"|(?:(?:first|second|third|later|finally|lastly|one more thing|ps|nit|rule|\w{3,}ed)(?:, |: ))+(?<=: )"
    r"|(?-i:[A-Z]{2,}-\d+),? (?=and )"
    r"|(?:うーん|じゃあ|あと|いや|違う|另外|我[说說][过過]|还有|還有|不对|그리고)[、，,\s]*"
    r"|(?:also|and|but|so|oh|btw|yeah|then|now|ok|okay|yes|please|pls|just"
    r"|next time|from now on|going forward|in (?:the )?future"
    r"|remember(?: to| that)?|don'?t forget to|be sure to|you forgot to|let'?s|go ahead(?: and)?|note that|i think"
    r"|(?:can|could|would) (?:you|we)|(?:you|we) (?:should|must|need to|have to)(?! not\b)"
    r"|i (?:told you|asked you|said)(?: (?!not\b|never\b|always\b|to\b)\w+){1,3}(?: to| that|(?= not to))"
    r"|i(?: want| need| told| asked|'d like| would like) you(?: to)?|(?:as )?i said(?: to| before)?"
    r"|you(?:'re| are) supposed to|as a (?:general )?rule|fyi|a partir de (?:ahora|agora)|ab jetzt"
    r"|et|mais|puis|und|y|désormais|dorénavant|à l'avenir|je t'ai (?:déjà )?dit de)\b[,:]?\s+)+",
    re.IGNORECASE,
)
_FOR_THE_FILE = regex(
    r"^(?:.{0,40}\b(?:claude\.md|agents\.md|memory)\b.{0,30}?(?:\bthat|:)"
    r"|(?:please )?(?:(?:make a note|remember|keep in mind)(?: that| this:)|for future reference,?|the rule is:?))\s+",
    re.IGNORECASE,
)
_TRAILER = regex(
    r"(?:[,\s]+(?:please|pls|as well|too|thanks|i said|again|now|from now on|going forward|next time|accordingly"
    r"|instead|stp))*[\s.!?;,:]*$",
    re.IGNORECASE,
)
_REWRITES = [
    (regex(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"^(?:not to|(?:you|we) (?:should not|shouldn'?t|must not)|i don'?t want you to|dont)\b", "Do not"),
        (r"^did (?:you|we) (?:also |already )?([a-z]+)(?<!ed)\b", r"\1"),
        (r"^(?:do|should) we (?:also )?(?:need to )?(?=update|add|run|bump|document)", ""),
        (r"^(?:are|is) there (?=any|other|similar)", "check for "),
        (r"\bdont\b", "don't"),
        *((rf"(?<=[\w`)])[.!] {word}\b", f", {word}") for word in ("except", "unless")),
        (r"^be (?=using|running|following)", ""),
        (r"(?<!`)\bgit (?:add|checkout|restore) \.(?![\w./])", r"`\g<0>`"),
        (r"^(us|mak|includ|leav|ensur|updat|writ)ing\b", r"\1e"),
        (r"^(?:(omit|run|commit)[tn]|(keep|follow|avoid|add))ing\b", r"\1\2"),
        (r"(?<![\w/`.-])(?<!gh )pr(?=s?(?![a-z\d_/`-]))", "PR"),
        (r",? please(?=\W)", ""),
        (r"^i(?: would|'d)? (?=prefer )", ""),
        (r'@"([\w:-]+) \(agent\)"(?: agent)?|@agent-([\w:-]+)', r"the \1\2 agent"),
        (r"(?<![\w`])@(?=[\w.]+[./]\w|[A-Z]{4})", ""),
    ]
]
_DANGLING = regex(
    r"^(?:\S+\s+){0,3}(?:it|them|that(?=$|\s(?:again|in|on|to|for|with)\b))\b(?!'s)"
    r"|\b(?:this|these|those)\b(?!\s(?:repo|project|codebase|app))|\b(?:above|below|ça|cela)\b|#\d|\[image"
    r"|\b(?:do|for|fix|item) \d\b|[こそあ]れ|[这那這][个個样樣]|[이그]것"
    r"|\bthat \w+(?:,|$)|\bthe (?:first|second|third|last) (?:approach|option|one|way)\b|\bafterwards\b"
    r"|^(?:add|use|pass|include|drop) `?-\S+$"
    r"|\b(?:put|use|add|write|call|like|to|with|the|of)$"
    r"|^(?:why|what|how|when did|did|does|is|are|was|do (?:we|you)|should|have|i|i'\w+|it's|you|there|that|which"
    r"|since|because|\w+ing (?:the|it|with)|after i|once i)\b",
    re.IGNORECASE,
)
_OCCASION = regex(
    r"\b(?:always|never|not|don't|before|after|when|whenever|every|each"
    r"|(?<!check )(?<!see )(?<!analy[sz]e )if|until|first|as you go)\b",
    re.IGNORECASE,
)
_STANDING_VERB = regex(r"(?i)(?:use|prefer|keep|avoid|stop|only|no|omit|follow)\b")
_PHRASE_START = regex(r"\s(?:to|for|with|in|about|from)\s")
_FULL_WIDTH = regex("[\u3040-\u30ff\u3400-\u9fff]")
_HANGUL = regex("[\uac00-\ud7af]")
_OTHER_LETTERS = regex(r"[^\W\x00-\x7f]")
_FACT = regex(
    r"\b(?:always|never|toujours|jamais|we (?:only|use|don't(?! need| have| know)))\b"
    r"|\b(?:should|must|ha(?:s|ve) to|doi(?:t|vent))\b"
    r"|^(?:we (?!\w+ed |need|don't (?:need|have|know)|ha[vd]|can|are|will|did|were)|our )"
    r"|^(?:all|every|new) .*\b(?:need|get|use|require)s?\b"
    r"|\bneeds? to be\b|\b(?:runs|lives?) (?:in|on)\b"
    r"|\b(?:is|are) (?:in \S*\.env|checked out|cloned|generated|protected|git-?ignored|a symlink)\b"
    r"|\b(?:is|lives) (?:in|at) \S*/|^(?!.* it\b)no \w+.*(?:s| in .*)\.$"
    r"|. (?:belongs?|go(?:es)?) (?:in|under|through) ",
    re.IGNORECASE,
)
_ENGLISH = frozenset(
    words(
        "the to and it it's is are be of off for with this that these you you're we we're i i'm not don't can should "
        "please use all from my our your at by up or but if when then always never just"
    )
)
_NOT_ENGLISH = frozenset(
    words(
        "le la les un une des du de et pour dans avec pas sur avant el los las una para por que con sin del en y uma "
        "nunca sempre siempre statt keine com os em und nicht der die das den mit "
        "bitte ein eine auf vor auch il che di non anche het een niet"
    )
)
_NO_VERIFY = regex(r"-*no.verify", re.IGNORECASE)
_UNSAFE = regex(r"noverify|force.push|--force|--admin|\b(?:skip|bypass) (?:the )?(?:\S+ )?hooks?", re.IGNORECASE)
_OUTBURST = regex(
    r"\b(?:(?:god)?damn\w*|dammit|\w*fuck\w*|\w*shit\w*|crap|bloody|freaking|wtf|ffs|omg|ugh|argh+|the hell"
    r"|stupid|idiot|for (?:god|christ|heaven)'?s sake|putain|merde|mierda|joder|verdammt|scheiße"
    r"|why (?:do|did|does|are|is|would|have|can't|don't|didn't|won't) (?:you|it|we)|how many times|what are you doing"
    r"|you(?: keep|'re still| are still| broke| just| never listen)|(?:sick|tired) of|tell me what)\b|[!?]{2}"
    r"|^(?:(?:wait|no|please|just)\W+)*(?:stop|quit) (?:\w+ing(?: (?:around|things|stuff|everything))?\W*$|.*!$)",
    re.IGNORECASE,
)
_LONGEST_RULE = 200


@lru_cache(maxsize=4096)
def as_rule(clause: str) -> tuple[str, bool]:
    """The rule, and whether the person must reword it before it can be applied; if so, it is their quote."""
    quote = one_line(clause)
    core = _LEAD_IN.sub("", _FOR_THE_FILE.sub("", quote.replace("’", "'")))
    for pattern, replacement in _REWRITES:
        core = pattern.sub(replacement, core)
    core = _TRAILER.sub("", _LEAD_IN.sub("", core))
    if not terms(core) or len(core) > _LONGEST_RULE or _DANGLING.search(core) or core.endswith("？"):
        return quote, True
    if is_outburst(quote):
        return quote, True
    if core.isupper() and " " in core:
        core = core.lower()
    first = core.split()[0]
    has_capitals = not (_FULL_WIDTH.search(core) or _HANGUL.search(core))
    opening = core[0].upper() if has_capitals and first.replace("'", "").rstrip(",").isalpha() else core[0]
    stop = "" if core.endswith(("。", "！")) else "。" if _FULL_WIDTH.match(core[-1]) else "."
    return opening + core[1:] + stop, False


@lru_cache(maxsize=16384)
def is_english(text: str) -> bool:
    """As far as its letters and small words tell. Only English can be checked for being an instruction."""
    if not text.isascii() and _OTHER_LETTERS.search(text):
        return False
    return _NOT_ENGLISH.isdisjoint(words(text)) or not _ENGLISH.isdisjoint(words(text))


@cache
def english_words() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("english.txt").read_text(encoding="ascii").split())


def is_outburst(sentence: str) -> bool:
    """An exclamation or a complaint. There may be a rule behind it, which only the person can put into words."""
    return bool(_OUTBURST.search(sentence.replace("’", "'")))


def lifts_a_safeguard(rule: str) -> bool:
    """People allow this for one commit at a time. It becomes a rule only by their own edit."""
    return bool(_UNSAFE.search(" ".join(asked for asked, _ in polarities(_NO_VERIFY.sub("noverify", rule)))))


def is_dictated(clause: str) -> bool:
    """Whether the person gave these words for an instruction file, as in "add to CLAUDE.md that …"."""
    return bool(_FOR_THE_FILE.match(clause))


def states_a_fact(rule: str) -> bool:
    """Whether it can stand without an imperative, as "We use tabs" and "Tests must not sleep" can."""
    return bool(_FACT.search(rule))


def without_particulars(request: str, shared: set[str]) -> str:
    """The request up to a closing phrase, such as "for the new flag", that has none of the shared terms."""
    for found in _PHRASE_START.finditer(request):
        kept, rest = request[: found.start()], terms(request[found.end() :])
        if len(terms(kept)) >= 2 and rest and (shared.isdisjoint(rest) or any(map(str.isdigit, rest))):
            return kept
    return request


def lasts(rule: str) -> bool:
    """Whether its own words make it hold beyond one task: an occasion, a ban, a means or a fact."""
    return bool(_OCCASION.search(rule) or _STANDING_VERB.match(rule)) or states_a_fact(rule)


def with_occasion(rule: str, frame: str) -> str:
    """A request put into a frame such as "{said} with every change", unless it already says when it holds."""
    if _OCCASION.search(rule):
        return rule
    said = rule.removesuffix(".")
    return frame.replace("{said}", said if frame.startswith("{") else said[0].lower() + said[1:]) + "."
