"""What the person typed, as a packet shows it and as a citation may quote it."""

import re
from dataclasses import dataclass
from unicodedata import normalize

from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.clauses import Clause
from pipeline.store.events import Action, Break, Call, Turn
from pipeline.store.records import QUOTE_LIMIT, Evidence
from pipeline.text.literal import one_line

GAP = "[…]"
_LINE_BREAK = "⏎"
_SHOWN_LENGTH = 900
_CONTEXT_LENGTH = 90
_LOOK_BACK = 3
_BLOCK_EDGE = re.compile(r"```|</\w")
_ELLIPSIS = re.compile(r"\[…\]|…|\.\.\.")
_LOOK_ALIKES = {sign: f"[{alike}]" for alike in ("'‘’\"“”", "@＠", "$＄") for sign in alike} | {" ": r"\s+"}


@dataclass(frozen=True)
class Typed:
    """A turn's own lines, without what was pasted."""

    transcript: Transcript
    turn: Turn
    clauses: list[str]
    passages: list[str]
    """Runs of typed lines, verbatim."""
    context: str
    """What the turn answers, where it would make no sense without."""

    @property
    def text(self) -> str:
        text = f" {GAP} ".join(f" {_LINE_BREAK} ".join(filter(str.strip, p.split("\n"))) for p in self.passages)
        cut_before = not self.turn.text.lstrip().startswith(self.passages[0])
        cut_after = not self.turn.text.rstrip().endswith(self.passages[-1])
        text = one_line(f"{GAP * cut_before} {text} {GAP * cut_after}")
        if len(text) <= _SHOWN_LENGTH:
            return text
        return f"{text[: _SHOWN_LENGTH * 2 // 3]} {GAP} {text[-_SHOWN_LENGTH // 3 :]}"

    def cite(self, words: str) -> Evidence | None:
        """The person's own clause around these words, or None if they did not type them."""
        pieces = [piece for piece in _ELLIPSIS.split(words) if piece.strip()]
        spans = [self._locate(piece) for piece in pieces]
        found = [span for span in spans if span]
        if not found or len(found) < len(spans):
            return None
        passage, start, end = max(found, key=lambda span: span[2] - span[1])
        wide_start, wide_end = start, end
        for clause in self.clauses:
            at = passage.find(clause, max(0, start - len(clause) + 1))
            if 0 <= at < end:
                wide_start, wide_end = min(wide_start, at), max(wide_end, at + len(clause))
        if wide_end - wide_start <= QUOTE_LIMIT:
            start, end = wide_start, wide_end
        return self.transcript.cite(self.turn, passage[start:end], "user")

    def _locate(self, words: str) -> tuple[str, int, int] | None:
        pattern = loose_pattern(words)
        return next(((p, *found.span()) for p in self.passages if (found := pattern.search(p)) and found[0]), None)


def loose_pattern(words: str) -> re.Pattern[str]:
    """Matches these words whatever a model did to their case, spacing, accents' encoding and quotation marks."""
    parts = words[:QUOTE_LIMIT].replace(_LINE_BREAK, " ").strip(" .。").split()
    text = " ".join(parts)
    forms = dict.fromkeys([text, normalize("NFC", text), normalize("NFD", text)])
    pattern = "|".join("".join(_LOOK_ALIKES.get(char) or re.escape(char) for char in form) for form in forms)
    return re.compile(pattern or "(?!)", re.IGNORECASE)


def typed_turns(history: History, clauses: list[Clause]) -> dict[str, Typed]:
    """By event id, in the order of the history. Nobody typed the prompts of scripts."""
    by_turn: dict[str, list[str]] = {}
    for clause in clauses:
        if not clause.turn.scripted:
            by_turn.setdefault(clause.turn.id, []).append(clause.text)
    typed = {}
    for transcript in history.transcripts:
        for position, turn in enumerate(transcript.events):
            if type(turn) is Turn and turn.id in by_turn and (passages := _passages(turn.text, by_turn[turn.id])):
                typed[turn.id] = Typed(transcript, turn, by_turn[turn.id], passages, _context(transcript, position))
    return typed


def _passages(text: str, clauses: list[str]) -> list[str]:
    """The lines that hold these clauses; neighbours are joined."""
    spans: list[tuple[int, int]] = []
    position = 0
    for clause in clauses:
        if (at := text.find(clause, position)) < 0:
            continue
        position = at + len(clause)
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", position)
        end = len(text) if end < 0 else end
        if end - start > _SHOWN_LENGTH or _BLOCK_EDGE.search(text, start, end):  # the line may hold a paste
            start, end = at, position
        if spans and not text[spans[-1][1] : start].strip():
            start = spans.pop()[0]
        spans.append((start, end))
    return [text[start:end].strip() for start, end in spans]


def _context(transcript: Transcript, position: int) -> str:
    recent = transcript.events[max(0, position - _LOOK_BACK) : position + 1]
    turn = recent[-1]
    if isinstance(turn, Turn) and turn.question:
        return f"asked: {one_line(turn.question, _CONTEXT_LENGTH)}"
    stopped = False
    for event in reversed(recent[:-1]):
        match event:
            case Break():
                stopped = True
            case Call() if stopped or event.status == "declined":
                return f"stopped at: {one_line(event.command, _CONTEXT_LENGTH)}"
            case Action() if stopped or event.declined:
                return f"stopped at: {event.kind} {one_line(event.detail[-_CONTEXT_LENGTH:])}"
            case _:
                break
    return "stopped" if stopped else ""
