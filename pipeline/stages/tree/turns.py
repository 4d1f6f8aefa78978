"""What the wording of a turn shows for certain, and its title."""

from pipeline.stages.mining.rulebook import Role, Rulebook, normal
from pipeline.store.events import Turn
from pipeline.text.brief import short_paths
from pipeline.text.lazy import regex
from pipeline.text.literal import one_line

_CLIENT_COMMANDS = frozenset(
    """add-dir agents branch clear compact config context copy cost doctor effort exit export fast fork help hooks ide
    login logout mcp memory model new permissions plugin plugins quit reload-plugins remote-control rename resume rewind
    skills stats status statusline theme usage voice""".split()  # noqa: SIM905
)
_OPENING = 80
_REDIRECTING = regex(
    r"\b(?:instead|rather than|never ?mind|changed my mind|not what i|i meant|let'?s not)\b"
    r"|(?:^|[.,!;] |please |just )(?:don'?t|do not)\b(?! (?:worry|know|forget|think))"
    r"|じゃなく|ではなく|代わりに|不要|말고"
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


def redirects(text: str, rules: Rulebook, *, stopped: bool) -> bool:
    """It takes two signs of three: the agent was stopped, the turn opens with a no, its words turn something down.

    People also stop an agent to add a detail, and say no to answer its question.
    """
    opening_no = rules.says("correction", text) and not normal(text).startswith(("wait", "hold", "hang", "why"))
    return (stopped and opening_no) or ((stopped or opening_no) and bool(_REDIRECTING.search(normal(text))))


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
