"""What an audit finds, and the edit that would put it right."""

from dataclasses import dataclass
from typing import Literal

from pipeline.instructions.sentences import RuleSentence
from pipeline.store.proposal_kinds import Removal, Rewrite
from pipeline.store.records import Evidence, Proposal
from pipeline.text.literal import one_line

Kind = Literal[
    "secret", "dead-reference", "duplicate", "conflict", "not-loaded", "ignored", "friction", "over-budget", "setting"
]
UNSAVED = "P0"


@dataclass(frozen=True)
class Finding:
    kind: Kind
    file: str
    line: int
    detail: str
    rule: str = ""
    advice: str = ""
    """What to do about it, in a few words."""
    related: tuple[str, ...] = ()
    """`file:line` of the other rule, or the id of an open conflict."""
    evidence: tuple[Evidence, ...] = ()
    fixes: tuple[Proposal, ...] = ()
    """Until they are saved their id is `UNSAVED`. They never quote a session, so `forget` need not know them."""


def quoted(text: str) -> str:
    return f"“{one_line(text, 120)}”"


def rewriting(sentence: RuleSentence, new: str, reason: str) -> tuple[Proposal, ...]:
    """Put `new` in place of one sentence, or with no `new` take it out. A line that carries a list stays."""
    before, after = sentence.whole[: sentence.offset], sentence.whole[sentence.offset + len(sentence.text) :]
    text = " ".join(filter(None, (before.strip(), new, after.strip())))
    ends_inside_markup = any(sentence.text.count(mark) % 2 for mark in ("**", "`"))
    if (not text and sentence.has_children) or (not new and ends_inside_markup):
        return ()
    kind = (Rewrite if text else Removal)(old=sentence.whole, line=sentence.statement.start + 1)
    return (Proposal(id=UNSAVED, kind=kind, target=sentence.source.name, text=text, reason=reason),)
