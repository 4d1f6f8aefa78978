"""Turns a person's clause into a line that can stand alone in an instruction file."""

import re

from pipeline.text.literal import one_line

_LEAD_IN = re.compile(
    r"^(?:(?:no|nope|non|yes|yeah|oui|ok|okay|wait|stop|actually|again|important|note)\s*[,.:!-]+\s*"
    r"|(?:also|and|but|so|then|now|please|pls|just|next time|from now on|going forward|remember to|remember|let'?s"
    r"|(?:can|could|would) (?:you|we)|(?:you|we) (?:should|must|need to|have to)|i (?:want|need|told) you to|i said"
    r"|désormais|dorénavant)\b[,:]?\s+)+",
    re.IGNORECASE,
)
_TRAILER = re.compile(r"(?:[,\s]+(?:please|pls|as well|too|thanks|i said))*[\s.!?;,]*$", re.IGNORECASE)
_DANGLING = re.compile(
    r"^(?:\S+\s+){0,3}(?:it|this|that|these|those|them)\b|^(?:why|what|how|did|is|are|do we|i)\b", re.IGNORECASE
)


def as_rule(clause: str) -> tuple[str, bool]:
    """The rule, and whether the person must reword it before it can be applied."""
    core = _TRAILER.sub("", _LEAD_IN.sub("", one_line(clause)))
    if not core or _DANGLING.search(core):
        return one_line(clause), True
    first = core.split()[0]
    opening = core[0].upper() if first.replace("'", "").rstrip(",").isalpha() else core[0]
    return opening + core[1:] + ("" if core.endswith(("。", "！", "？")) else "."), False
