"""What the wording of a turn shows for certain, and its title."""

from pipeline.stages.mining.rulebook import Role, Rulebook, normal
from pipeline.store.events import Turn
from pipeline.text.brief import short_paths
from pipeline.text.lazy import regex
from pipeline.text.literal import one_line
from pipeline.text.words import terms

_CLIENT_COMMANDS = frozenset(
    """add-dir agents branch clear compact config context copy cost doctor effort exit export fast fork help hooks ide
    login logout mcp memory model new permissions plugin plugins quit reload-plugins remote-control rename resume rewind
    skills stats status statusline theme usage voice""".split()  # noqa: SIM905
)
_OPENING = 80
_FIRST_SENTENCES = 200
_REDIRECTING = regex(
    r"\b(?:instead|rather than|never ?mind|changed my mind|not what i|let'?s not)\b|じゃなく|ではなく|代わりに|말고"
)
_FORBIDDING = regex(r"(?:^|[.,!;] |please |just )(?:don'?t|do not) (?!worry|know|forget|think)(\w+(?: \w+)?)")
_POINTING = regex(r"\b(?:this|that|it|these|those)\b")
_AMENDING = regex(r"\b(?:also|as well|i meant?|misspoke|typo|forgot|fyi|btw|by the way|to be clear|make sure)\b")
_NO_REFUSAL = ("wait", "hold", "hang", "why", "again", "dude", "ugh", "wtf", "待って", "等", "잠깐")
_DELIBERATING = regex(
    r"(?i)\b(?:should|shall|(?:do )?you (?:want|prefer)|would you (?:like|rather)|want me to|(?:do|can|may) (?:we|i)"
    r"|proceed|approach|on (?:fait|met|garde|part)|veux|voulez|souhaite[sz]|préf[èé]re[sz]|soll(?:en)?|möchte(?:st|n)"
    r"|quieres?|prefieres?|quer|prefere)\b"
    r"|(?:^|[.:—] )(?:add|apply|commit|create|delete|include|keep|merge|open|push|remove|rename|run|use) [^.?]*\?"
    r"|(?<![生在功敗現])しますか|しましょう|進め|方針|よいですか|いいですか|よろしい|할까요|하시겠|要不要|是否要|希望"
)
_RECOMMENDED = regex(r"(?i)\((?:recomm[ae]nd|recomend|empfohlen)|[(（](?:推奨|おすすめ|推荐|추천|권장)")
_NUMBERED = regex(r"(?i)^(?:option |#)?[1-9](?:$|[-,. ](?!\d\d))|^option [a-d]\b")
_UNDECIDED = regex(r"(?i)^(?:you decide|up to you|let me|(?:i'?m )?not sure|(?:i )?don'?t know|other$|お任せ|おまかせ)")
_FOR_NOW = regex(
    r"(?i)\b(?:stash\w*|unstaged|for (?:now|when|later)|until|temporar\w+|back(?:ed|ing)? ?up|debug\w*|mutation"
    r"|(?:separate|another|other|own|new) (?:pr|branch|commit))\b"
)
_HEDGED = regex(r"\b(?:if|whether|maybe|might|could|wonder|not|never|how|when|to|i)\b[^.,;]*$|n't\b")
_COURTESY = regex(r"(?i)^(?:(?:(?:hey|hi)(?: \w+)?,|ok(?:ay)?|so|now|and|please|(?:can|could) you)[ ,.!]+)+")
_LINK = regex(r"\[([^\]\n]*)\]\([^)\s]*\)?")
_URL = regex(r"https?://(?:[^\s/]+/)*?((?:[^\s/?#]+/)?[^\s/?#]+)/?(?:[?#]\S*)?(?!\S)")
_ATTACHMENT = regex(r"\[Image #\d+\]|\\(?=\n)")


def is_client_command(turn: Turn) -> bool:
    """Whether the client handles it alone, as it does `/context`."""
    if turn.text in ("exit", "quit"):
        return True
    return turn.text.startswith("/") and turn.text[1:40].partition(" ")[0] in _CLIENT_COMMANDS


def asks(text: str) -> bool:
    return "?" in text or "？" in text


def opens_with(rules: Rulebook, role: Role, text: str) -> bool:
    """Whether a phrase of this role comes early, with nothing before it that makes it a maybe or a report."""
    found = rules.first(role, text)
    return found is not None and found[1].start() < _OPENING and not _HEDGED.search(normal(text)[: found[1].start()])


def decides(answer: Turn) -> bool:
    """Whether it picks an option of a question about what to do. Agents also ask for symptoms and facts."""
    text, labels = answer.text, [option.partition(" (")[0].lower() for option in answer.options]
    picks = text in answer.options or (
        not asks(text) and (text.lower().startswith(tuple(filter(None, labels))) or _NUMBERED.search(text))
    )
    if not picks or _UNDECIDED.search(text):
        return False
    return any(map(_RECOMMENDED.search, answer.options)) or bool(_DELIBERATING.search(answer.question))


def redirects(text: str, rules: Rulebook, doing: str, trigger: str) -> bool:
    """It takes two signs of three: the agent was stopped, the turn opens with a no, its words turn something down.

    People also stop an agent to add or correct a detail, and say no to answer its question.
    """
    if not (opening_no := rules.says("correction", text)) and not trigger:
        return False
    said = normal(text[:_FIRST_SENTENCES])
    if _AMENDING.search(said):
        return False
    if said.startswith(_NO_REFUSAL) or (said.startswith("actually") and trigger != "refusal"):
        opening_no = False
    turns_down = bool(_REDIRECTING.search(said)) or _forbids(said, doing)
    return bool(trigger) + opening_no + turns_down >= 2


def _forbids(said: str, doing: str) -> bool:
    """A "don't" about anything but what the agent was doing only sets a limit to the same task."""
    found = _FORBIDDING.search(said)
    return found is not None and bool(_POINTING.search(found[1]) or {*terms(found[1])} & {*terms(doing)})


def is_for_now(text: str) -> bool:
    """Whether it speaks of work that is put aside, or that was never meant to stay."""
    return bool(_FOR_NOW.search(text))


def headline(text: str, limit: int) -> str:
    """The start of a turn on one line, with links and long paths cut to their last two parts."""
    text = text[: 3 * limit]
    if "[" in text or "\\" in text:
        text = _ATTACHMENT.sub("", _LINK.sub(r"\1", text))
    if "://" in text:
        text = _URL.sub(r"\1", text)
    return one_line(short_paths(text), limit)


def without_courtesy(text: str) -> str:
    """Without an opening such as "ok, can you please"."""
    return _COURTESY.sub("", text) or text
