"""Where councils are kept, and what the latest one concluded."""

import re
from dataclasses import dataclass
from pathlib import Path

from pipeline.extras.council.prompts import RULINGS, VERDICT_FILE
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line, visible
from pipeline.text.redact import clip

_ANSWER_LENGTH = 8000
_HEADLINE = re.compile(rf"^\W*verdict\W+({'|'.join(RULINGS)})\b[*_`.:,;—– -]*(.*)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class CouncilVerdict:
    date: str
    ruling: str
    """One of `RULINGS`, or empty if the text names none."""
    reason: str
    text: str
    path: Path

    @property
    def headline(self) -> str:
        return f"{self.ruling or 'no ruling'} ({self.date}): {self.reason}"


def council_folders(base: KnowledgeBase, entry_id: str) -> list[str]:
    """Names within the knowledge base, oldest first. A second council on one day is numbered."""
    own = re.compile(rf"{re.escape(entry_id)}-(\d{{4}}-\d\d-\d\d)(?:-(\d{{1,6}}))?")
    found = [named for path in base.path("council").glob(f"{entry_id}-*") if (named := own.fullmatch(path.name))]
    return [f"council/{named[0]}" for named in sorted(found, key=lambda named: (named[1], int(named[2] or 1)))]


def date_of(folder: str) -> str:
    return folder.partition("-")[2][:10]


def read_answer(base: KnowledgeBase, name: str) -> str:
    """A model's answer as somebody saved it; empty if there is none."""
    if not (path := base.path(name)).is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return visible(clip(file.read(2 * _ANSWER_LENGTH), _ANSWER_LENGTH)).strip()


def council_verdict(base: KnowledgeBase, entry_id: str) -> CouncilVerdict | None:
    """The latest verdict on an entry, safe to show."""
    for folder in reversed(council_folders(base, entry_id)):
        if text := read_answer(base, name := f"{folder}/{VERDICT_FILE}"):
            found = _HEADLINE.search(text)
            ruling, reason = (found[1].lower(), found[2] or text[found.end() :]) if found else ("", text)
            return CouncilVerdict(date_of(folder), ruling, one_line(reason, 200), text, base.path(name))
    return None
