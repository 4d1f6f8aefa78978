"""A lesson as found in the history, before it is matched with what is already staged."""

from dataclasses import dataclass

from pipeline.store.records import Evidence, Form, ObservationType, Provenance


@dataclass(frozen=True, kw_only=True)
class Candidate:
    key: str = ""
    """Names a mined lesson while its evidence grows. When two lessons turn out to be one, one of the keys goes."""
    rule: str
    type: ObservationType
    form: Form
    provenance: Provenance
    evidence: tuple[Evidence, ...]
    score: float
    """From 0 to 1: it orders the queue, and never promotes."""
    reasons: tuple[str, ...]
    worthy: bool
    needs_edit: bool = False
    context: str = ""
    category: str = ""
    remedies: tuple[Evidence, ...] = ()
    failing: str = ""
