"""Secrets that stand in an instruction file."""

from collections.abc import Iterator

from pipeline.instructions.sentences import KEEP_MARK
from pipeline.instructions.survey import Surveyed
from pipeline.stages.audit.findings import Finding
from pipeline.text.invisible import without_invisible
from pipeline.text.secret_patterns import secret_spans
from pipeline.text.secret_values import is_distinctive

_ADVICE = "Take it out by hand, and name the variable or store that holds it. If it is real, change it."
_JUDGED_LENGTH = 100


def exposed_secrets(own: Surveyed) -> Iterator[Finding]:
    """A finding quotes nothing of the line. It has no fix, since the journal would keep what the fix removed."""
    text = without_invisible(own.file.text.encode(errors="replace").decode())
    # Redaction errs towards hiding; a finding fails a build, so `password: pass` and the like are left alone.
    found = {
        text.count("\n", 0, start)
        for start, end in secret_spans(text)
        if any(is_distinctive(word[:_JUDGED_LENGTH]) for word in text[start:end].split())
    }
    if not found:
        return
    kept = {number for number, line in enumerate(text.split("\n")) if KEEP_MARK in line}
    kept.update(n for s in own.file.outline.statements if KEEP_MARK in s.text for n in range(s.start, s.end))
    reach = "everyone who has the project" if own.audience == "team" else "the model of every agent that loads it"
    detail = f"This line holds what looks like a password, key or token, and the file goes to {reach}."
    for line in sorted(found - kept):
        yield Finding("secret", own.name, line + 1, detail, advice=_ADVICE)
